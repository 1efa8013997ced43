"""A loader's worker inside an actor, and the form in which its batches travel."""

import pickle
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import torch
from torch.utils.data._utils import worker
from torch.utils.data._utils.collate import default_collate_fn_map

from stoker._core.batch import Array
from stoker._core.decode_options import DecodeOptions
from stoker._frontends.vision.loading.actors.classes import pickle_for_actor, unpickle_in_actor
from stoker._frontends.vision.loading.delivery import Answer
from stoker._frontends.vision.loading.making import BatchMaker, MakerOptions
from stoker._frontends.vision.loading.pickling import pickle_batch
from stoker._frontends.vision.loading.requests import Request, Response
from stoker._frontends.vision.loading.seeding import seed_stream
from stoker._lazy.image.switches import PillowHandover
from stoker._runtime.actors.actor import Identity, pickle_error
from stoker._runtime.interrupts import is_interrupt
from stoker._runtime.user_code.arrays import copy_to_pool
from stoker._runtime.workers.remote_errors import PickledError

# By their settings. An image cache must outlast the loop whose options have brought it.
_decode_options: dict[tuple[int, bool], DecodeOptions] = {}


class _TorchHandover:
    """An actor that unpickles one has the settings of torch that shape a batch, as a forked worker would."""

    def __reduce__(self) -> tuple[Any, ...]:
        return _adopt, (torch.get_default_dtype(), dict(default_collate_fn_map))


def _adopt(dtype: torch.dtype, collation: dict[Any, Any]) -> None:
    torch.set_default_dtype(dtype)
    default_collate_fn_map.clear()
    default_collate_fn_map.update(collation)


def pickle_work(dataset: Any, options: MakerOptions, init: Callable[[int], None] | None) -> bytes:
    """All that a `LoaderServer` needs, as it is now."""
    try:
        return pickle_for_actor((PillowHandover(), _TorchHandover(), dataset, options, init))
    except Exception as error:
        if is_interrupt(error) or isinstance(error, MemoryError):
            raise
        raise TypeError(
            f"distribute: the data set, collate_fn and worker_init_fn are sent to the actors, but: {error}. Open "
            "files, connections and locks at their first use or in worker_init_fn"
        ) from error


class SerializedResponse(NamedTuple):
    """A response, and its batch as a pickle with the large buffers apart, which Ray stores as they are."""

    response: Response
    body: bytes = b""
    buffers: tuple[Array, ...] = ()
    error: PickledError | None = None

    def deserialize(self, place: int) -> Answer:
        """Copies the buffers: Ray's object store is read-only, and would fill up with the batches that users hold."""
        response = self.response
        if (error := response.error if self.error is None else self.error.unpickle()) is None:
            response.batch = pickle.loads(self.body, buffers=[copy_to_pool(buffer).data for buffer in self.buffers])
        return Answer(place, response, error)


class LoaderServer:
    """Answers one request at a time, since the user's code draws from the process's generators."""

    info = None

    def __init__(self, pickled: bytes, seed: int, identity: Identity) -> None:
        (_, _, dataset, options, init), self._reduce = unpickle_in_actor(pickled)
        seed += identity.serial
        self._worker_info = worker.WorkerInfo(
            id=identity.number, num_workers=identity.actors, seed=seed, dataset=dataset
        )
        worker._worker_info = self._worker_info
        torch.set_num_threads(1)
        seed_stream(seed, options.rank)
        if init is not None:
            init(identity.number)
        given = options.decode_options
        kept = _decode_options.setdefault((given.copy_bytes, given.scaled_decoding), given)
        self._maker = BatchMaker(dataset, options._replace(decode_options=kept), is_worker=True)

    def make(self, request: Request) -> SerializedResponse:
        worker._worker_info = self._worker_info  # an earlier loop's server may still be in use
        try:
            response = self._maker.make(request)
            body, buffers = pickle_batch(response.batch, self._reduce)
        except Exception as error:
            return SerializedResponse(Response(), error=pickle_error(error))
        return SerializedResponse(replace(response, batch=None), body, tuple(buffers))
