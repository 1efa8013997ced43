"""`LazyImage`, which turns into the plain image that it stands for when anything may write to its pixels."""

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ClassVar

import PIL.Image

from stoker._lazy.image import operations
from stoker._lazy.image.recipes import CHANNELS, Recipe
from stoker._lazy.report import current_report, report_forced

_LATER = "Crop and resize before it, so that less is decoded and computed"


class _PixelAccess:
    """What `load` returns. Most callers drop it, so it needs no pixels until it is used."""

    def __init__(self, image: "LazyImage") -> None:
        self._image: Any = image

    @functools.cached_property
    def _real(self) -> Any:
        if isinstance(self._image, LazyImage):
            self._image._force("access to single pixels")
        return self._image.load()

    def __getitem__(self, position: Any) -> Any:
        return self._real[position]

    def __setitem__(self, position: Any, color: Any) -> None:
        self._real[position] = color

    def __getattr__(self, name: str) -> Any:
        return getattr(self._real, name)


def _note(name: str) -> Any:
    """A method that adds a step to the recipe if `operations` has one for its arguments, and else is Pillow's."""
    plan = getattr(operations, name)

    @functools.wraps(getattr(PIL.Image.Image, name))
    def method(self: "LazyImage", *arguments: Any, **options: Any) -> Any:
        if (recipe := self._get_recipe()) is not None:
            # Pillow converts the transparent colour along with the pixels.
            is_special = name == "convert" and "transparency" in vars(self).get("info", ())
            if not is_special and (result := plan(recipe, *arguments, **options)) is not None:
                return self._derive(result)
            self._force(f"{name}() with these arguments", "Pillow runs it. See the docs for the calls that are fused")
        return getattr(self, name)(*arguments, **options)

    return method


def _force_first(name: str) -> Any:
    """A method that is the plain image's."""

    def method(self: "LazyImage", *arguments: Any, **options: Any) -> Any:
        self._force(f"{name}()")
        return getattr(self, name)(*arguments, **options)

    return method


def _copy_info(info: dict[Any, Any]) -> dict[Any, Any]:
    return {key: value.copy() if isinstance(value, list) else value for key, value in info.items()}


def make_core(recipe: Recipe) -> Any:
    """A new copy of the pixels, in the form that Pillow's `Image.im` has."""
    pixels = recipe.compute()
    image = PIL.Image.new(recipe.mode, recipe.size, None)
    image.frombytes(pixels, "raw", "RGBX" if pixels.shape[2] == 4 else recipe.mode)
    if recipe.mode == "P" and recipe.palette is not None:
        image.putpalette(recipe.palette[1], recipe.palette[0])
        image.load()
    return image.im


class LazyImage(PIL.Image.Image):
    """A PIL image whose pixels are a recipe.

    All of Pillow reaches pixels through `im`. Reading that computes them, and changes this object's class to the plain
    one. So only the methods that are noted here need to know of laziness.
    """

    _plain_class: ClassVar[type] = PIL.Image.Image
    _recipe: Recipe | None = None
    # Makes `info` when it is first used, if that attribute is missing.
    _read_info: Callable[[], dict[Any, Any]]

    @staticmethod
    def from_recipe(recipe: Recipe, read_info: Callable[[], dict[Any, Any]] = dict) -> "LazyImage":
        image = LazyImage()
        del image.info
        image._recipe, image._read_info, image._mode, image._size = recipe, read_info, recipe.mode, recipe.size
        return image

    def _get_recipe(self) -> Recipe | None:
        """None if the image has had to become plain."""
        if self.palette is not None and self.palette.dirty:
            self._force("a change of the palette")
            return None
        return self._recipe

    def _derive(self, recipe: Recipe) -> "LazyImage":
        """An image with other pixels, and this one's notes and palette."""
        if "info" in vars(self):
            image = LazyImage.from_recipe(recipe)
            image.info = _copy_info(self.info)
        else:
            image = LazyImage.from_recipe(recipe, self._read_info)
        if recipe.mode == "P" and self.palette is not None:
            image.palette = self.palette.copy()
        return image

    def _become_plain(self, core: Any) -> None:
        if "info" not in vars(self):
            self.info = self._read_info()
        self._im, self.__class__ = core, self._plain_class
        for name in ("_recipe", "_read_info"):
            vars(self).pop(name, None)

    def _force(self, what: str, advice: str = _LATER) -> None:
        recipe = self._recipe
        if recipe is not None and current_report() is not None:
            report_forced(f"{what} on an image of {recipe.mode} pixels", advice)
        self._become_plain(recipe and make_core(recipe))

    if not TYPE_CHECKING:

        def __getattr__(self, name):
            if name != "info":
                raise AttributeError(f"{self._plain_class.__name__!r} object has no attribute {name!r}")
            self.info = self._read_info()
            return self.info

    @property
    def im(self) -> Any:
        self._force("a call of Pillow's that is not fused")
        return self.im

    @im.setter
    def im(self, core: Any) -> None:
        self._become_plain(core)

    def load(self) -> Any:
        return self.load() if self._get_recipe() is None else _PixelAccess(self)

    def close(self) -> None:
        self._become_plain(None)
        self.close()

    def copy(self) -> PIL.Image.Image:
        recipe = self._get_recipe()
        return self.copy() if recipe is None else self._derive(recipe)

    __copy__ = copy
    convert = _note("convert")
    putpalette, __reduce_ex__ = _force_first("putpalette"), _force_first("__reduce_ex__")

    def __eq__(self, other: object) -> bool:
        for image in (self, other):
            if isinstance(image, LazyImage):
                image._force("a comparison")
        return self == other

    def tobytes(self, encoder_name: str = "raw", *args: Any) -> bytes:
        """Also serves `np.asarray`. It gives a copy, so the image stays lazy."""
        if (recipe := self._get_recipe()) is not None:
            if encoder_name == "raw" and not args and (pixels := recipe.compute()).shape[2] == CHANNELS[recipe.mode]:
                return pixels.tobytes()
            self._force("tobytes()")
        return self.tobytes(encoder_name, *args)
