"""Iterators whose steps are dictionaries of PyTorch tensors."""

from collections.abc import Sequence
from typing import Any, ClassVar

import torch

from stoker._backends.triton.batch import DeviceBatch
from stoker._core.batch import Batch
from stoker._frontends.dali.graph.building import annotate_errors
from stoker._frontends.dali.pipeline.pipeline import Pipeline
from stoker._frontends.dali.plugin import options
from stoker._frontends.dali.plugin.arrays import require_one_shape
from stoker._frontends.dali.plugin.base_iterator import LastBatchPolicy, _DaliBaseIterator
from stoker._frontends.dali.plugin.pytorch import tensors

_DENSE, _LIST, _COO = _FORMS = ("dense", "sparse_list", "sparse_coo")
_RAGGED_ADVICE = ", or use DALIRaggedIterator with SPARSE_LIST_TAG"


def _move_to_device(tensor: torch.Tensor, pipe: Pipeline, device: str) -> torch.Tensor:
    """Moves a GPU output to the GPU, if the pipeline ran on the CPU only because Triton is missing."""
    if device == "gpu" and not tensor.is_cuda and torch.cuda.is_available():
        return tensor.to("cuda" if pipe.device_id is None else f"cuda:{pipe.device_id}")
    return tensor


class _TorchIterator(_DaliBaseIterator):
    def __init__(self, pipelines: Any, output_map: Any, output_types: Sequence[str] | None, *settings: Any) -> None:
        with annotate_errors(type(self).__name__):
            pipes = options.check_pipelines(pipelines)
        counts = [pipe.num_outputs for pipe in pipes]
        with annotate_errors(type(self).__name__):
            self.output_map = options.check_output_map(output_map, counts)
            self.__forms = [_DENSE] * counts[0] if output_types is None else list(output_types)
            if len(self.__forms) != counts[0] or not all(form in _FORMS for form in self.__forms):
                raise ValueError(f"output_types={output_types!r} needs one of {_FORMS} for each of {counts[0]} outputs")
        self._output_categories = set(self.output_map)
        super().__init__(pipes, *settings)

    def _to_framework(self, pipe: Pipeline, batches: list[Batch]) -> dict[str, Any]:
        entry: dict[str, Any] = {}
        seen: set[int] = set()
        for name, form, node, batch in zip(self.output_map, self.__forms, pipe._output_nodes(), batches, strict=True):
            # An output that is returned twice gets memory of its own, since either tensor may be written to.
            address = int((batch.device_addresses if isinstance(batch, DeviceBatch) else batch.addresses)[0])
            copy = address in seen
            seen.add(address)
            if form == _LIST:
                entry[name] = [_move_to_device(tensor, pipe, node.device) for tensor in tensors.to_list(batch, copy)]
            elif form == _COO:
                entry[name] = _move_to_device(tensors.to_sparse(batch), pipe, node.device)
            else:
                require_one_shape(batch, f"{type(self).__name__}: output {name!r}", _RAGGED_ADVICE)
                entry[name] = _move_to_device(tensors.to_dense(batch, copy), pipe, node.device)
        return entry


class DALIGenericIterator(_TorchIterator):
    """Each step is a list with a dictionary of tensors for each pipeline.

    The tensors share the batch's memory, and stay valid for as long as they are referenced. After an error, such as
    a `DataError`, the next call goes on with the next step. With neither `reader_name` nor `size`, an epoch lasts
    until an external source ends, which for a reader is never.

    Args:
        pipelines: One or several, with the same batch size.
        output_map: A name for each output.
        size: The samples in an epoch, of all pipelines together. They are only counted: the stream is not realigned.
        reader_name: The `name` of the reader whose epochs to follow. Each then starts at its own first sample.
        auto_reset: True or "yes" calls `reset` at each epoch's end. A new `for` loop does that in any case.
        fill_last_batch: Deprecated. True means `LastBatchPolicy.FILL`, and False `PARTIAL`.
        dynamic_shape: Has no effect, since shapes may always change from batch to batch.
        last_batch_padded: With `size`, whether the reader has `pad_last_batch`.
        last_batch_policy: How an epoch ends. With `reader_name`, FILL and DROP give all shards the same number of
            steps, and PARTIAL gives each sample exactly once and never an empty batch.
        prepare_first_batch: Starts making batches at once, instead of at the first step.
    """

    def __init__(
        self,
        pipelines: Pipeline | Sequence[Pipeline],
        output_map: Sequence[str],
        size: int = -1,
        reader_name: str | None = None,
        auto_reset: str | bool | None = False,
        fill_last_batch: bool | None = None,
        dynamic_shape: bool | None = False,
        last_batch_padded: bool = False,
        last_batch_policy: LastBatchPolicy = LastBatchPolicy.FILL,
        prepare_first_batch: bool = True,
    ) -> None:
        ending = (auto_reset, fill_last_batch, last_batch_padded, last_batch_policy)
        super().__init__(pipelines, output_map, None, size, reader_name, *ending, prepare_first_batch)


class DALIClassificationIterator(DALIGenericIterator):
    """A `DALIGenericIterator` over two outputs, called "data" and "label"."""

    def __init__(
        self,
        pipelines: Pipeline | Sequence[Pipeline],
        size: int = -1,
        reader_name: str | None = None,
        auto_reset: str | bool | None = False,
        fill_last_batch: bool | None = None,
        dynamic_shape: bool | None = False,
        last_batch_padded: bool = False,
        last_batch_policy: LastBatchPolicy = LastBatchPolicy.FILL,
        prepare_first_batch: bool = True,
    ) -> None:
        ending = (auto_reset, fill_last_batch, dynamic_shape, last_batch_padded, last_batch_policy)
        super().__init__(pipelines, ["data", "label"], size, reader_name, *ending, prepare_first_batch)


class DALIRaggedIterator(_TorchIterator):
    """Like `DALIGenericIterator`, whose arguments it shares, for outputs whose samples differ in shape.

    Args:
        output_types: For each output, `DENSE_TAG` (one tensor, the default), `SPARSE_LIST_TAG` (a list with a tensor
            for each sample) or `SPARSE_COO_TAG` (one sparse tensor).
    """

    DENSE_TAG: ClassVar[str] = _DENSE
    SPARSE_LIST_TAG: ClassVar[str] = _LIST
    SPARSE_COO_TAG: ClassVar[str] = _COO

    def __init__(
        self,
        pipelines: Pipeline | Sequence[Pipeline],
        output_map: Sequence[str],
        size: int = -1,
        reader_name: str | None = None,
        output_types: Sequence[str] | None = None,
        auto_reset: str | bool | None = False,
        fill_last_batch: bool | None = None,
        dynamic_shape: bool | None = False,
        last_batch_padded: bool = False,
        last_batch_policy: LastBatchPolicy = LastBatchPolicy.FILL,
        prepare_first_batch: bool = True,
    ) -> None:
        ending = (auto_reset, fill_last_batch, last_batch_padded, last_batch_policy)
        super().__init__(pipelines, output_map, output_types, size, reader_name, *ending, prepare_first_batch)
