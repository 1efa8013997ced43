"""`LazyImage`, which turns into the plain image that it stands for when anything may write to its pixels."""

import functools
import threading
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar, cast

import numpy as np
import PIL.Image
import PIL.ImagePalette

from stoker._core.batch import Array
from stoker._lazy import pillow
from stoker._lazy.image.operations import UNUSUAL, colors, filters, geometry
from stoker._lazy.image.recipes import CHANNELS, Recipe
from stoker._lazy.image.retention import watchlist
from stoker._lazy.report import report_forced

F = TypeVar("F", bound=Callable[..., Any])

# Bytes of source for each pixel, beyond which an image takes more memory lazy than plain.
_OVERSIZED = 4
_BLANK = {name: value for name, value in vars(PIL.Image.Image()).items() if name != "info"}
_LATER = "Crop and resize before it, so that less is decoded and computed"
_FUSED_CONVERSIONS = 'Conversions to "RGB" and "L" without a matrix are fused. Crop and resize before any other'


def _get_lock(image: object) -> Any:
    return vars(image).get("_lock") or vars(image).setdefault("_lock", threading.RLock())


def atomic(method: F) -> F:
    """Threads may read one image at once, as with Pillow. So none may make it plain while another is in a method."""
    name = method.__name__

    @functools.wraps(method)
    def call(self: Any, *arguments: Any, **options: Any) -> Any:
        with _get_lock(self):
            if isinstance(self, LazyImage):
                return method(self, *arguments, **options)
        return getattr(self, name)(*arguments, **options)

    return cast(F, call)


def _force(image: object, *reason: str) -> None:
    with _get_lock(image):
        if isinstance(image, LazyImage):
            image._force(*reason)


class _PixelAccess:
    """What `load` returns. Most callers drop it, so it needs no pixels until it is used."""

    def __init__(self, image: "LazyImage") -> None:
        self._image: Any = image

    @functools.cached_property
    def _real(self) -> Any:
        _force(self._image, "access to single pixels", "Index np.asarray(image) instead, after cropping")
        return self._image.load()

    def __getitem__(self, position: Any) -> Any:
        return self._real[position]

    def __setitem__(self, position: Any, color: Any) -> None:
        self._real[position] = color

    def __getattr__(self, name: str) -> Any:
        return getattr(self._real, name)


def _note(plan: Callable[..., Recipe | None], advice: str) -> Any:
    """A method that adds a step to the recipe if `plan` has one for its arguments, and else is Pillow's."""
    name = plan.__name__

    @atomic
    @functools.wraps(getattr(PIL.Image.Image, name))
    def method(self: "LazyImage", *arguments: Any, **options: Any) -> Any:
        if (recipe := self._get_recipe()) is not None:
            try:
                result = plan(recipe, *arguments, **options)
            except UNUSUAL:
                result = None
            if result is not None:
                return derive(self, result)
            self._force(f"{name}() with these arguments", advice)
        return getattr(self, name)(*arguments, **options)

    return method


def _measure(name: str) -> Any:
    """A method that only reads all pixels, and so can run on a passing copy while the image stays lazy."""

    @atomic
    @functools.wraps(getattr(PIL.Image.Image, name))
    def method(self: "LazyImage", *arguments: Any, **options: Any) -> Any:
        if (recipe := self._get_recipe()) is None:
            return getattr(self, name)(*arguments, **options)
        if (operation := recipe.operation).step is colors.TO_GREY:
            operation.sources[0].compute()  # whoever measures the grey goes on with the colours
        return getattr(_view_pixels(recipe), name)(*arguments, **options)

    return method


def _force_first(name: str) -> Any:
    """A method that is the plain image's."""

    def method(self: "LazyImage", *arguments: Any, **options: Any) -> Any:
        _force(self, f"{name}()")
        return getattr(self, name)(*arguments, **options)

    return method


def _copy_info(info: dict[Any, Any]) -> dict[Any, Any]:
    return {key: value.copy() if isinstance(value, list) else value for key, value in info.items()}


def _make_image(pixels: Array, recipe: Recipe) -> PIL.Image.Image:
    """A plain image with a copy of the pixels, and the recipe's mode and palette."""
    image = PIL.Image.new(recipe.mode, (pixels.shape[1], pixels.shape[0]), None)
    image.frombytes(pixels, "raw", "RGBX" if pixels.shape[2] == 4 else recipe.mode)
    if recipe.mode == "P" and recipe.palette is not None:
        image.putpalette(recipe.palette[1], recipe.palette[0])
        image.load()
    return image


def _view_pixels(recipe: Recipe) -> PIL.Image.Image:
    """A plain image for reading, which shares the recipe's memory if Pillow can."""
    if recipe.mode == "L":
        return PIL.Image.frombuffer("L", recipe.size, recipe.compute(), "raw", "L", 0, 1)
    return _make_image(recipe.compute(), recipe)


def get_recipe(image: object) -> Recipe | None:
    """Loads a lazy image. None if it is not one, or has had to become plain."""
    if not isinstance(image, LazyImage):
        return None
    recipe: Recipe | None = vars(image).get("_recipe")
    if recipe is not None and image.palette is None:
        return recipe
    with _get_lock(image):
        return image._get_recipe() if isinstance(image, LazyImage) else None


def require_recipe(image: PIL.Image.Image) -> Recipe:
    """For an image that had a recipe a moment ago. Another thread may have made it plain since."""
    return vars(image).get("_recipe") or copy_pixels(image)


def copy_pixels(image: PIL.Image.Image, *, is_private: bool = False) -> Recipe:
    """The recipe of a plain image in one of the modes of `CHANNELS`. If nobody else has it, its memory is shared."""
    pixels = pillow.to_array(image)
    recipe = Recipe.from_array(pixels if is_private else pixels.copy(), image.mode)
    recipe.palette = read_palette(image)
    return recipe


def read_palette(image: PIL.Image.Image) -> tuple[str, bytes] | None:
    """A loaded, plain image's, as a recipe holds it."""
    if image.mode != "P" or image.palette is None:
        return None
    image.load()
    mode = image.im.getpalettemode()
    return mode, image.im.getpalette(mode, mode)


def derive(parent: PIL.Image.Image, recipe: Recipe) -> "LazyImage":
    """An image with the recipe's pixels, and the parent's notes and palette."""
    attributes = vars(parent)
    image = LazyImage.from_recipe(recipe, attributes.get("_read_info", dict))
    if "info" in attributes:
        image.info = _copy_info(parent.info)
    if recipe.mode == "P":
        image.palette = PIL.ImagePalette.ImagePalette() if parent.palette is None else parent.palette.copy()
    return image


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
        image = object.__new__(LazyImage)
        image.__dict__ = _BLANK.copy()
        image._recipe, image._read_info, image._mode, image._size = recipe, read_info, recipe.mode, recipe.size
        if recipe.source_bytes > _OVERSIZED * recipe.size[0] * recipe.size[1]:
            watchlist.watch(image)
        return image

    def _get_recipe(self) -> Recipe | None:
        """None if the image has had to become plain."""
        if self.palette is not None and self.palette.dirty:
            self._force("a change of the palette", "Change the palette last")
            return None
        return self._recipe

    def _make_stand_in(self) -> PIL.Image.Image:
        """A plain image of one pixel, on which Pillow works out what a call does to the palette and the notes."""
        assert self._recipe is not None
        image = _make_image(np.zeros((1, 1, CHANNELS[self.mode]), np.uint8), self._recipe)
        image.info, image.palette = _copy_info(self.info), self.palette and self.palette.copy()
        return image

    def _become_plain(self, core: Any) -> None:
        if "info" not in vars(self):
            self.info = self._read_info()
        self._im, self.__class__ = core, self._plain_class
        for name in ("_recipe", "_read_info"):
            vars(self).pop(name, None)

    def _force(self, what: str, advice: str = _LATER) -> None:
        if (recipe := self._recipe) is None:
            self._become_plain(None)
            return
        what = f"{what} on an image of {recipe.mode} pixels"
        report_forced(what, advice, lambda: self._become_plain(_make_image(recipe.compute(), recipe).im))

    def _describe(self) -> str:
        kind = self._plain_class
        return f"<{kind.__module__}.{kind.__name__} image mode={self.mode} size={self.size[0]}x{self.size[1]}"

    def __repr__(self) -> str:
        return f"{self._describe()} at 0x{id(self):X}>"

    def _repr_pretty_(self, p: Any, cycle: bool) -> None:
        p.text(f"{self._describe()}>")

    if not TYPE_CHECKING:

        def __getattr__(self, name):
            if name != "info":
                raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")
            with _get_lock(self):
                return vars(self)["info"] if "info" in vars(self) else vars(self).setdefault("info", self._read_info())

    @property
    def im(self) -> Any:
        _force(self, "a call that is not fused")
        return self.im

    @im.setter
    def im(self, core: Any) -> None:
        self._become_plain(core)

    @atomic
    def load(self) -> Any:
        return self.load() if self._get_recipe() is None else _PixelAccess(self)

    @atomic
    def close(self) -> None:
        self._become_plain(None)
        self.close()

    @atomic
    def copy(self) -> PIL.Image.Image:
        recipe = self._get_recipe()
        return self.copy() if recipe is None else derive(self, recipe)

    __copy__ = copy
    _convert_pixels = _note(colors.convert, _FUSED_CONVERSIONS)
    point = _note(colors.point, "A table or a function that keeps the mode is fused")
    crop = _note(geometry.crop, "A tuple or a list that overlaps the image is fused")
    transpose = _note(geometry.transpose, "The members of Image.Transpose are fused")
    resize = _note(geometry.resize, "Leave out reducing_gap, and use a filter from NEAREST to LANCZOS")
    transform = _note(geometry.transform, "AFFINE, EXTENT and PERSPECTIVE are fused")
    filter = _note(filters.filter, "Kernels, blurs up to a radius of 32, and minimum, median and maximum are fused")
    histogram, getextrema, entropy, getbbox = map(_measure, ("histogram", "getextrema", "entropy", "getbbox"))
    putpalette, __reduce_ex__ = _force_first("putpalette"), _force_first("__reduce_ex__")

    @atomic
    @functools.wraps(PIL.Image.Image.convert)
    def convert(self, *arguments: Any, **options: Any) -> Any:
        result = LazyImage._convert_pixels.__wrapped__(self, *arguments, **options)
        if isinstance(result, LazyImage) and result.mode != self.mode and "transparency" in vars(self).get("info", ()):
            result.info = self._make_stand_in().convert(result.mode).info
        return result

    @atomic
    def getpalette(self, rawmode: str | None = "RGB") -> list[int] | None:
        return (self if self._get_recipe() is None else self._make_stand_in()).getpalette(rawmode)

    def __eq__(self, other: object) -> bool:
        for image in (self, other):
            if isinstance(image, LazyImage):
                _force(image, "a comparison")
        return self == other

    @atomic
    def tobytes(self, encoder_name: str = "raw", *args: Any) -> bytes:
        """Also serves `np.asarray`. It gives a copy, so the image stays lazy."""
        if (recipe := self._get_recipe()) is None:
            return self.tobytes(encoder_name, *args)
        if encoder_name != "raw" or args:
            return _view_pixels(recipe).tobytes(encoder_name, *args)
        if (pixels := recipe.compute()).shape[2] == CHANNELS[recipe.mode]:
            return pixels.tobytes()
        return PIL.Image.frombuffer("RGBX", recipe.size, pixels, "raw", "RGBX", 0, 1).tobytes("raw", "RGB")
