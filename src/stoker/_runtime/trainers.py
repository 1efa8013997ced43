"""What loaders and iterators need to know of the training libraries that call them, which stoker does not import."""

import inspect
import sys
from typing import Any

from stoker._core.callers import warn_user


def is_named(value: object, package: str, name: str) -> bool:
    """Whether it is an instance of the package's class with that name."""
    return any(cls.__name__ == name and cls.__module__.startswith(f"{package}.") for cls in type(value).__mro__)


def find_caller(package: str, name: str) -> Any:
    """The instance of such a class whose method has led to this call, or None."""
    frame = inspect.currentframe() if package in sys.modules else None
    while frame is not None:
        is_there = str(frame.f_globals.get("__name__")).startswith(f"{package}.")
        if is_there and is_named(owner := frame.f_locals.get("self"), package, name):
            return owner
        frame = frame.f_back
    return None


def recount_lightnings_steps(loader: object, steps: int, left: int) -> None:
    """If it is Lightning that has just loaded a state, tells it that `left` of the epoch's `steps` are still to come.

    It counts on from the checkpoint's number of steps, and ends the epoch when that reaches `len(loader)`. After a
    change of the global batch size it would cut the epoch short, or miss its end and the validation there. It reads
    the length before it loads the state, and has no public way to correct either number.
    """
    trainer = find_caller("lightning", "Trainer") or find_caller("pytorch_lightning", "Trainer")
    if trainer is None or trainer.train_dataloader is None:  # the user's own hook may load a state before that is set
        return
    try:
        loaders, progress = trainer.fit_loop._combined_loader, trainer.fit_loop.epoch_loop.batch_progress
        if loaders.flattened != [loader] or not progress.current.ready:
            return
        done = int(min(steps if progress.is_last_batch else steps - left, loaders.limits[0]))
        counts = {name: getattr(progress.current, name) for name in ("ready", "started", "processed", "completed")}
    except AttributeError:
        warn_user(
            "stoker cannot set the step count of this version of Lightning. If the global batch size has changed, "
            "this epoch will end too early or go without its validation"
        )
        return
    for name, count in counts.items():
        setattr(progress.current, name, count + done - counts["ready"])
