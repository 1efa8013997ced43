"""Makes the images that Pillow opens lazy. Pillow reads the header, and so accepts and refuses what it always does."""

import functools
from typing import Any

import PIL.Image
import PIL.ImageFile

from stoker._lazy import pillow
from stoker._lazy.image.image import LazyImage
from stoker._lazy.image.jpeg import open_jpeg
from stoker._lazy.image.recipes import CHANNELS, Recipe
from stoker._lazy.report import report_forced

# The plug-ins for these formats leave an image alone once it is loaded, until the caller seeks.
FORMATS = ("JPEG", "MPO", "PNG", "WEBP", "BMP", "PPM")
# Up to this size, Pillow finishes a step in less time than it takes to plan one.
_MAX_PLAIN_PIXELS = 64 * 64
_END_OF_IMAGE, _START_OF_SCAN = b"\xff\xd9", b"\xff\xda"


class _LazyFile(LazyImage):
    """Mixed into a plug-in's class. It has no recipe until it is loaded."""

    fp: Any
    tile: list[Any]

    def _get_recipe(self) -> Recipe | None:
        if self._recipe is None:
            self._recipe = self._read_jpeg() if self.format in ("JPEG", "MPO") else None
            return self._recipe or self._load_with_pillow()
        return super()._get_recipe()

    def _read_jpeg(self) -> Recipe | None:
        """None leaves the file to Pillow, which decides whether damage is an error, and raises its own."""
        file: Any = self
        if self.fp is None or file.decoderconfig or len(self.tile) != 1:
            return None
        self.fp.seek(0)
        content = bytes(self.fp.read())
        if not content.endswith(_END_OF_IMAGE) and content.rfind(_END_OF_IMAGE) < content.rfind(_START_OF_SCAN):
            return None
        try:
            recipe = open_jpeg(content, self.mode, self.size)
        except OSError:
            return None
        if file._exclusive_fp and self._close_exclusive_fp_after_loading:
            self.fp.close()
        self.fp, self.tile, self.readonly = None, [], 0
        return recipe

    def _load_with_pillow(self) -> Recipe | None:
        """Nobody else has seen the memory that Pillow decodes into, so the recipe can own it."""
        lazy_class = type(self)
        self._become_plain(None)
        self.load()
        if self.readonly or self.mode not in CHANNELS:
            return None  # it maps the file, which may change
        recipe = own_pixels(self)
        self._recipe, self._im, self.__class__ = recipe, None, lazy_class
        return recipe

    def seek(self, frame: int) -> None:
        if frame != self.tell():
            self._force("seek()")
            self.seek(frame)

    def verify(self) -> None:
        self._force("verify()")
        self.verify()


def own_pixels(image: PIL.Image.Image) -> Recipe:
    """The recipe of a loaded image in one of the modes of `CHANNELS`, which nobody will change."""
    recipe = Recipe.from_array(pillow.to_array(image), image.mode)
    if image.mode == "P" and image.palette is not None:
        mode = image.im.getpalettemode()
        recipe.palette = mode, bytes(image.getpalette(mode) or ())
    return recipe


@functools.cache
def _make_lazy_class(plain: type) -> type:
    return type(plain)(f"Lazy{plain.__name__}", (_LazyFile, plain), {"_plain_class": plain, "__module__": __name__})


def make_lazy(image: PIL.ImageFile.ImageFile) -> PIL.ImageFile.ImageFile:
    """Changes an image that has just been opened in place, unless there is nothing to gain."""
    width, height = image.size
    if width * height <= _MAX_PLAIN_PIXELS or isinstance(image, LazyImage):
        return image
    is_animated = image.format != "MPO" and getattr(image, "is_animated", False)
    if image.format not in FORMATS or image.mode not in CHANNELS or is_animated:
        kind = "an animated" if is_animated else "a"
        report_forced(f"{kind} {image.format} file of mode {image.mode}", "Pillow handles it. RGB JPEG is the fastest")
    elif type(image).__module__.startswith("PIL."):
        image.__class__ = _make_lazy_class(type(image))
    return image
