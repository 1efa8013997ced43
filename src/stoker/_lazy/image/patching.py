"""Makes `PIL.Image.open` give lazy images, and Pillow's functions keep them lazy, on one thread or on all."""

import functools
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import PIL.Image
from PIL.JpegImagePlugin import jpeg_factory

from stoker._lazy.image.files import FORMATS, make_lazy, open_ordinary_jpeg
from stoker._lazy.image.functions import REPLACEMENTS
from stoker._lazy.image.operations import UNUSUAL

_is_on: ContextVar[bool] = ContextVar("lazy_images")


class _LazyOpener:
    """Wraps a plug-in's entry in Pillow's registry, so it also serves code that imported `open` by name."""

    def __init__(self, factory: Callable[..., Any]) -> None:
        self.factory = factory

    def __call__(self, file: Any, filename: Any) -> Any:
        if not _is_on.get(_patches.by_default):
            return self.factory(file, filename)
        if self.factory is jpeg_factory and (image := open_ordinary_jpeg(file, filename)) is not None:
            return image
        return make_lazy(self.factory(file, filename))


@functools.lru_cache(len(REPLACEMENTS))
def _wrap_function(original: Callable[..., Any], replacement: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(original)
    def function(*arguments: Any, **options: Any) -> Any:
        try:
            result = replacement(*arguments, **options)
        except UNUSUAL:
            result = None
        return original(*arguments, **options) if result is None else result

    return function


class _Patches:
    """Installed for as long as any thread wants them."""

    def __init__(self) -> None:
        self._users, self._lock, self.by_default = 0, threading.Lock(), False
        self._wrapped: list[tuple[Any, str, Any]] = []
        os.register_at_fork(after_in_child=lambda: setattr(self, "_lock", threading.Lock()))

    def acquire(self) -> None:
        with self._lock:
            self._users += 1
            if self._users == 1:
                from PIL import WebPImagePlugin  # noqa: F401 (it registers itself)

                PIL.Image.preinit()
                for name in PIL.Image.OPEN.keys() & FORMATS:
                    factory, accept = PIL.Image.OPEN[name]
                    PIL.Image.OPEN[name] = _LazyOpener(factory), accept
                for module, replacement in REPLACEMENTS:
                    name = replacement.__name__
                    setattr(module, name, function := _wrap_function(getattr(module, name), replacement))
                    self._wrapped.append((module, name, function))

    def release(self) -> None:
        with self._lock:
            self._users -= 1
            if self._users == 0:
                for name, (factory, accept) in list(PIL.Image.OPEN.items()):
                    if isinstance(factory, _LazyOpener):
                        PIL.Image.OPEN[name] = factory.factory, accept
                while self._wrapped:
                    module, name, function = self._wrapped.pop()
                    if getattr(module, name) is function:
                        setattr(module, name, function.__wrapped__)


_patches = _Patches()


def set_lazy_by_default(on: bool) -> None:
    """For every thread, outside `use_lazy_images`."""
    if on != _patches.by_default:
        _patches.by_default = on
        _patches.acquire() if on else _patches.release()


@contextmanager
def use_lazy_images(on: bool = True) -> Iterator[None]:
    """Other threads go on getting plain images, and Pillow is as it was afterwards."""
    if on:
        _patches.acquire()
    token = _is_on.set(on)
    try:
        yield
    finally:
        _is_on.reset(token)
        if on:
            _patches.release()
