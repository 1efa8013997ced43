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
    """Installed for as long as any thread wants them. A call that is interrupted can be repeated."""

    def __init__(self) -> None:
        self._users: set[object] = set()
        self._lock, self.by_default = threading.Lock(), False
        self._is_installed: bool | None = False  # None while that is only partly so
        self._wrapped: dict[tuple[Any, str], Any] = {}
        os.register_at_fork(after_in_child=lambda: setattr(self, "_lock", threading.Lock()))

    def _install(self) -> None:
        from PIL import WebPImagePlugin  # noqa: F401 (it registers itself)

        PIL.Image.preinit()
        for name in PIL.Image.OPEN.keys() & FORMATS:
            factory, accept = PIL.Image.OPEN[name]
            PIL.Image.OPEN[name] = _LazyOpener(factory), accept
        for module, replacement in REPLACEMENTS:
            name = replacement.__name__
            function = self._wrapped[module, name] = _wrap_function(getattr(module, name), replacement)
            setattr(module, name, function)

    def _remove(self) -> None:
        for name, (factory, accept) in list(PIL.Image.OPEN.items()):
            if isinstance(factory, _LazyOpener):
                PIL.Image.OPEN[name] = factory.factory, accept
        for (module, name), function in self._wrapped.items():
            if getattr(module, name) is function:
                setattr(module, name, function.__wrapped__)
        self._wrapped.clear()

    def set_user(self, user: object, is_wanted: bool) -> None:
        with self._lock:
            self._users.add(user) if is_wanted else self._users.discard(user)
            was_installed, installs = self._is_installed, bool(self._users)
            if was_installed is not installs:
                self._is_installed = None
                if was_installed is not False:
                    self._remove()
                if installs:
                    self._install()
                self._is_installed = installs


_patches = _Patches()


def set_lazy_by_default(on: bool) -> None:
    """For every thread, outside `use_lazy_images`."""
    if on != _patches.by_default:
        _patches.by_default = on
        _patches.set_user(None, on)


@contextmanager
def use_lazy_images(on: bool = True) -> Iterator[None]:
    """Other threads go on getting plain images, and Pillow is as it was afterwards."""
    user, token = object(), _is_on.set(on)
    try:
        _patches.set_user(user, on)
        yield
    finally:
        try:
            _patches.set_user(user, False)
        except BaseException:
            _patches.set_user(user, False)  # after an interrupt
            raise
        finally:
            _is_on.reset(token)
