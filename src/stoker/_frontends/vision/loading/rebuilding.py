"""Keeps a loader's engine and options when a trainer builds another loader from its attributes."""

import functools
import sys
import weakref
from collections.abc import Callable
from typing import Any

import torch.utils.data

from stoker._core.callers import warn_user
from stoker._frontends.vision.loading.options import OWN_OPTIONS, get_own_options
from stoker._frontends.vision.loading.trainers import follow_sampler, unwrap_batches

_OVERRIDABLE = "__iter__", "__len__", "_get_iterator", "_index_sampler", "_auto_collation"


class OriginMark(str):
    """A loader's `pin_memory_device`, which also tells which loader that is.

    Trainers pass on only the arguments that torch's loader has. This is the one that no code compares by identity.
    """

    get_loader: Callable[[], Any]

    def __reduce__(self) -> tuple[Any, ...]:
        return str, (str(self),)


def mark_origin(value: Any, loader: Any) -> Any:
    if not isinstance(value, str):
        return value
    mark = OriginMark(value)
    mark.get_loader = weakref.ref(loader)
    return mark


def find_origin(pin_memory_device: Any) -> Any:
    """The loader that this value was taken from, or None."""
    return pin_memory_device.get_loader() if isinstance(pin_memory_device, OriginMark) else None


def inherit_options(loader: Any, origin: Any, given: dict[str, Any]) -> dict[str, Any]:
    """Lightning rebuilds a subclass whose `__init__` takes `**kwargs` with torch's arguments alone."""
    is_rebuilt = type(origin) is type(loader) and origin.dataset is loader.dataset
    if not is_rebuilt or type(loader).__init__ is _get_base(loader).__init__:
        return given
    return get_own_options(origin) | {name: value for name, value in given.items() if value != OWN_OPTIONS[name]}


def _get_base(loader: Any) -> Any:
    """stoker's `DataLoader`, whose module imports this one."""
    return next(cls for cls in type(loader).__mro__ if "_set_options" in vars(cls))


def _convert(rebuilt: Any, origin: Any) -> Any:
    """One of stoker's loaders, with torch's arguments from `rebuilt` and the others from `origin`."""
    base = _get_base(origin)
    if lost := [name for name in _OVERRIDABLE if getattr(type(origin), name) is not getattr(base, name)]:
        warn_user(f"DataLoader: accelerate builds a new loader, which lacks {type(origin).__name__}.{lost[0]}")
    loader = base.__new__(base)
    vars(loader).update(vars(rebuilt))
    loader._set_options(**get_own_options(origin))
    loader._cluster = origin._cluster
    loader._history.has_warned = True  # accelerate takes a state after each batch, wanted or not
    return loader


def _wrap_adapter_init(init: Callable[..., None]) -> Callable[..., None]:
    @functools.wraps(init)
    def init_with_engine(adapter: Any, *arguments: Any, **keywords: Any) -> None:
        init(adapter, *arguments, **keywords)
        if (origin := find_origin(keywords.get("pin_memory_device"))) is None:
            return
        if type(adapter.base_dataloader) is not torch.utils.data.DataLoader:
            warn_user(
                f"DataLoader: accelerate uses a {type(adapter.base_dataloader).__name__} in place of stoker's engine "
                "and options. Leave out use_stateful_dataloader: stoker's loader has a state_dict() of its own"
            )
            return
        adapter.base_dataloader = loader = _convert(adapter.base_dataloader, origin)
        vars(loader)["batch_sampler"] = unwrap_batches(loader.batch_sampler, adapter)
        loader._adopt_sampler()
        if loader.num_workers and not loader.in_order:
            # accelerate asks for the state after each batch, and this loader has none in the middle of an epoch.
            adapter._update_state_dict, adapter.state_dict = lambda: None, loader.state_dict
        else:
            adapter.dl_state_dict = loader.state_dict()

    init_with_engine.keeps_engine = True  # type: ignore[attr-defined]
    return init_with_engine


def _has_state(adapter: Any) -> bool:
    return hasattr(adapter.base_dataloader, "_set_options") and hasattr(adapter, "iteration")


def _keep_iteration(cls: Any) -> None:
    """accelerate counts epochs, and gives that count to `set_epoch`. From 0 again, it would repeat the first ones."""
    update, load = cls._update_state_dict, cls.load_state_dict

    @functools.wraps(update)
    def update_with_iteration(adapter: Any) -> None:
        update(adapter)
        if _has_state(adapter):
            adapter.dl_state_dict["_iteration"] = adapter.iteration + adapter.end_of_dataloader

    @functools.wraps(load)
    def load_with_iteration(adapter: Any, state_dict: Any) -> None:
        load(adapter, state_dict)
        if _has_state(adapter):
            adapter.dl_state_dict = dict(state_dict)
            if isinstance(iteration := state_dict.get("_iteration", state_dict.get("sampler_epoch")), int):
                adapter.iteration = iteration

    cls._update_state_dict, cls.load_state_dict = update_with_iteration, load_with_iteration


def hook_accelerate() -> None:
    """accelerate wraps a new loader of torch's class, and has no way to ask for another. Other loaders are left alone.

    It is called when the mark is read, so nothing is patched until a library takes one of stoker's loaders apart.
    """
    module = sys.modules.get("accelerate.data_loader")
    adapter = getattr(module, "DataLoaderAdapter", None)
    if adapter is not None and not hasattr(adapter.__init__, "keeps_engine"):
        adapter.__init__ = _wrap_adapter_init(adapter.__init__)
        if not hasattr(adapter.load_state_dict, "__wrapped__"):
            _keep_iteration(adapter)
            follow_sampler(vars(module)["DataLoaderStateMixin"])
