"""`plugin.ray.distribute`, which takes what either front end makes, and so lies above them."""

import sys
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, TypeVar, overload

import ray

from stoker._core.callers import annotate_call, warn_user
from stoker._frontends.dali.pipeline.pipeline import Pipeline
from stoker._frontends.dali.plugin.ray.driver import distribute_pipeline
from stoker._runtime.actors.actor import Actor
from stoker._runtime.actors.pool import require_connection
from stoker._runtime.options import Count, check

if TYPE_CHECKING:
    from stoker._frontends.vision.loading.loader import DataLoader

Loader = TypeVar("Loader", bound="DataLoader[Any]")


def _is_loader(value: object) -> bool:
    """Also for torch's own. It imports nothing, since a pipeline needs no torch."""
    return isinstance(value, getattr(sys.modules.get("torch.utils.data"), "DataLoader", ()))


def _check_options(count: int, options: Mapping[str, Any]) -> None:
    require_connection()
    ray.remote(Actor).options(**options)  # Ray checks them now, although the actors start later
    if (needed := count * (options["num_cpus"] or 0)) > (present := ray.cluster_resources().get("CPU", 0)):
        warn_user(f"The actors need {needed} CPUs and the Ray cluster has {present:g}, so some wait until it grows")


@overload
def distribute(
    make_pipeline: Callable[[], Pipeline], num_actors: int, *, actor_options: Mapping[str, Any] | None = None
) -> Pipeline: ...


@overload
def distribute(
    make_pipeline: Loader | Callable[[], Loader], num_actors: int, *, actor_options: Mapping[str, Any] | None = None
) -> Loader: ...


def distribute(make_pipeline: Any, num_actors: int, *, actor_options: Mapping[str, Any] | None = None) -> Any:
    """A pipeline or a `DataLoader` whose batches are made by Ray actors. They are those of a local run, in its order.

    Iterators, samplers and checkpoints work as usual. If an actor dies or its host vanishes, the others make its
    batches again, and it is replaced when there is room. Only the actors read the samples. Call `ray.init` first.

    Args:
        make_pipeline: A function without arguments that returns the pipeline, such as a `functools.partial` of a
            `pipeline_def` function. It is called here and in every actor, each of which has its `num_threads`.

            Or a `stoker.DataLoader` over a data set with indices. The result is a copy with the same data set, sampler
            and generator, whose actors take the place of `num_workers`. Its data set and functions must be picklable.
        num_actors: How many share the work.
        actor_options: For Ray's `options()`, such as `resources`. `num_cpus` is a pipeline's `num_threads` by default.
            For a loader it is 1, and an actor runs a compiled data set on that many threads.
    """
    with annotate_call("distribute"):
        count = check("num_actors", num_actors or 0, Count)
    made = make_pipeline
    if not _is_loader(made):
        made = make_pipeline() if callable(make_pipeline) else None
    if isinstance(made, Pipeline):
        _check_options(count, options := {"num_cpus": made.num_threads, **(actor_options or {})})
        return distribute_pipeline(made, make_pipeline, count, options)
    if not _is_loader(made):
        raise TypeError(
            "distribute: make_pipeline must be a function without arguments that returns a Pipeline, or a "
            "stoker.DataLoader"
        )
    from stoker._frontends.vision.loading.cluster import distribute_loader

    loader = distribute_loader(made, count, options := {"num_cpus": 1, **(actor_options or {})})
    _check_options(count, options)
    return loader
