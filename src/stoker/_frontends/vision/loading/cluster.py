"""What `plugin.ray.distribute` gives a loader. Its sampler, epochs and states stay here, as for a local one."""

import copy
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from torch.utils.data import IterableDataset

from stoker._core.stored import stored_as
from stoker._frontends.vision.loading.options import get_own_options

# Ray is optional, so what needs it is imported at its first use.
if TYPE_CHECKING:
    from stoker._frontends.vision.loading.actors.producer import ActorProducer
    from stoker._runtime.actors.pool import ActorPool


@stored_as("DataLoader/cluster")
class Cluster:
    """A loader's actors. All its loops share them, and so do the loaders that a trainer builds from it."""

    _pool: "ActorPool | None" = None

    def __init__(self, count: int, options: Mapping[str, Any]) -> None:
        self.count, self.options = count, options

    def __getstate__(self) -> dict[str, Any]:
        return {"count": self.count, "options": self.options}

    def _get_pool(self) -> "ActorPool":
        from stoker._runtime.actors.pool import ActorPool

        if self._pool is None:
            self._pool = ActorPool(self.count, self.options)
        return self._pool

    def describe(self) -> str:
        return f"on {self.count} Ray actor(s)" if self._pool is None else self._pool.describe()

    def get_producer(self, loader: Any) -> "ActorProducer":
        from stoker._frontends.vision.loading.actors.producer import ActorProducer

        if isinstance(idle := loader._idle, ActorProducer) and idle.is_current():
            return idle
        loader._events = None
        return ActorProducer(loader, self._get_pool, self.count, max(1, int(self.options["num_cpus"] or 0)))


def distribute_loader(loader: Any, actors: int, actor_options: Mapping[str, Any]) -> Any:
    if not hasattr(loader, "_set_options"):
        raise TypeError(
            f"distribute: this {type(loader).__name__} is not stoker's. Make a stoker.DataLoader with its arguments"
        )
    if isinstance(loader.dataset, IterableDataset):
        raise TypeError(
            "distribute: any actor must be able to make any batch, but an IterableDataset keeps its own place. Use a "
            "data set with indices"
        )
    if actor_options.get("max_concurrency") not in (None, 1):
        raise ValueError("distribute: a loader's actor makes one batch at a time, so leave out max_concurrency")
    remote = copy.copy(loader)
    remote._set_options(**get_own_options(loader))
    remote._restored, remote._cluster = loader._restored, Cluster(actors, actor_options)
    return remote
