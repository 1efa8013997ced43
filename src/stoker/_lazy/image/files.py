"""Makes the images that Pillow opens lazy. Pillow judges any unusual header, so it accepts what it always does."""

import functools
import io
import os
from typing import Any

import numpy as np
import PIL.Image
import PIL.ImageFile
from PIL.JpegImagePlugin import JpegImageFile

from stoker import _native
from stoker._core.batch import Array
from stoker._core.errors import BadSampleError, SuspectImageError
from stoker._io.codecs import native
from stoker._io.codecs.jpeg import has_end_marker
from stoker._io.codecs.opened import expose_trouble
from stoker._lazy.contexts import warn_of_suspect
from stoker._lazy.image.encoded import make_jpeg_recipe, make_sequential_recipe
from stoker._lazy.image.image import LazyImage, copy_pixels, read_palette
from stoker._lazy.image.recipes import CHANNELS, Recipe
from stoker._lazy.report import Event, call_reported, report_forced

# The plug-ins for these formats leave an image alone once it is loaded, until the caller seeks.
FORMATS = ("JPEG", "MPO", "PNG", "WEBP", "BMP", "PPM")
# Up to this size, Pillow finishes a step in less time than it takes to plan one.
_MAX_PLAIN_PIXELS = 64 * 64
_MAX_SMALL_FILE = 2**19
_COLORS: dict[str, native.Color] = {"RGB": "rgb", "L": "stored", "P": "indices"}
# Where Pillow notes a WebP's loaded frame. Unless that is set, it decodes the file again over any change to the pixels.
_LOADED_FRAME = "_WebPImageFile__loaded"


def _get_descriptor(file: Any) -> int | None:
    return file.fileno() if type(file) is io.BufferedReader and type(file.raw) is io.FileIO else None


def _read_file(file: Any) -> bytes | Array:
    descriptor = _get_descriptor(file)
    if descriptor is None or (size := os.fstat(descriptor).st_size) <= _MAX_SMALL_FILE:
        file.seek(0)
        return bytes(file.read())
    # Fresh pages would cost as much as reading into them.
    content = np.frombuffer(_native.allocate(size), np.uint8)
    file.seek(0)
    return content[: file.readinto(content)]


class _LazyFile(LazyImage):
    """Mixed into a plug-in's class. It has no recipe until it is loaded."""

    fp: Any
    tile: list[Any]

    def _get_recipe(self) -> Recipe | None:
        if self._recipe is None:
            if self.format in ("JPEG", "MPO"):
                self._recipe = self._read_jpeg()
            elif self.format == "PNG":
                self._recipe = self._read_png()
            elif self.format == "WEBP":
                self._recipe = self._read_webp()
            return self._recipe or self._load_with_pillow()
        return super()._get_recipe()

    def _read_content(self) -> bytes | Array | None:
        """None if `draft` or the like has changed what is to be decoded."""
        file: Any = self
        return None if file.decoderconfig or len(self.tile) != 1 else _read_file(self.fp)

    def _read_jpeg(self) -> Recipe | None:
        """None leaves the file to Pillow, which decides whether damage is an error, and raises its own."""
        if self.fp is None or (content := self._read_content()) is None or not has_end_marker(content):
            return None
        try:
            recipe = make_jpeg_recipe(content, self.mode, self.size)
        except SuspectImageError as error:
            warn_of_suspect(os.fsdecode(getattr(self, "filename", "") or ""), str(error))
            return None
        except OSError:
            return None
        self._release_file()
        return recipe

    def _release_file(self) -> None:
        file: Any = self
        if self.fp and file._exclusive_fp and self._close_exclusive_fp_after_loading:
            self.fp.close()
        self.fp, self.tile, self.readonly = None, [], 0

    def _open_sequential(self, content: bytes | Array) -> Recipe | None:
        """None leaves the file to Pillow."""
        try:
            header = native.read_header(content)
            if header is None or (header.width, header.height) != self.size or header.sample_bytes != 1:
                return None
            if (recipe := make_sequential_recipe(content, self.mode, self.size)) is not None:
                return recipe
            pixels, _ = native.decode(content, _COLORS[self.mode], only_regular=self.format == "PNG")
        except BadSampleError:
            return None
        return Recipe.from_array(pixels, self.mode) if pixels.shape[2] == CHANNELS[self.mode] else None

    def _read_webp(self) -> Recipe | None:
        content = vars(self).pop("_webp_content", None)
        if content is None or (recipe := self._open_sequential(content)) is None:
            return None
        self._release_file()
        self.info.update(timestamp=0, duration=0)
        vars(self)[_LOADED_FRAME] = 0
        return recipe

    def _become_plain(self, core: Any) -> None:
        vars(self).pop("_webp_content", None)
        super()._become_plain(core)

    def _read_png(self) -> Recipe | None:
        if self.fp is None or "bbox" in self.info or (content := self._read_content()) is None:
            return None
        if (recipe := self._open_sequential(content)) is None:
            return None
        # Pillow still reads the palette and the notes that follow the pixels, but into a stand-in of one pixel.
        stand_in: Any = object.__new__(self._plain_class)
        vars(stand_in).update(vars(self), _size=(1, 1))
        stand_in.load_prepare()
        self.fp.seek(self.tile[0].offset)
        stand_in.load_end()
        _LazyFile._release_file(stand_in)
        recipe.palette = read_palette(stand_in)
        vars(self).update(vars(stand_in) | {"_size": self.size, "_im": None})
        return recipe

    def _load_with_pillow(self) -> Recipe | None:
        """Nobody else has seen the memory that Pillow decodes into, so the recipe can own it."""
        lazy_class = type(self)
        self._become_plain(None)
        why = "only sound JPEG, PNG and WebP files are decoded natively, and not after draft() or with 16 bits"
        with expose_trouble():
            call_reported(lambda: Event("fallback", f"Pillow's decoder, for {self.format}", "", why), self.load)
        if self.readonly or self.mode not in CHANNELS:
            return None  # it maps the file, which may change
        recipe = copy_pixels(self, is_private=True)
        self._recipe, self._im, self.__class__ = recipe, None, lazy_class
        return recipe

    def seek(self, frame: int) -> None:
        if frame != self.tell():
            self._force("seek()")
            self.seek(frame)

    def verify(self) -> None:
        self._force("verify()")
        self.verify()


def _parse_header(header: bytes) -> JpegImageFile:
    return JpegImageFile(io.BytesIO(header))


class _UnparsedJpeg(_LazyFile, JpegImageFile):
    """A JPEG whose header Pillow parses only when something other than its mode and size is asked for."""

    _plain_class = JpegImageFile

    def __init__(self, file: Any, filename: Any, content: bytes, mode: str, size: tuple[int, int], end: int) -> None:
        self.fp, self.filename, self._exclusive_fp = file, filename, False
        self._mode, self._size, self._im, self.palette = mode, size, None, None
        self._unparsed = content, (header := content[:end])
        self._read_info = lambda: _parse_header(header).info

    def _parse(self) -> None:
        if unparsed := vars(self).get("_unparsed"):
            for name, value in vars(_parse_header(unparsed[1])).items():
                vars(self).setdefault(name, value)
            vars(self).pop("_unparsed", None)

    def __getattr__(self, name: str) -> Any:
        if not name.startswith("__"):
            _UnparsedJpeg._parse(self)
        if name not in vars(self):
            raise AttributeError(f"'JpegImageFile' object has no attribute {name!r}")
        return vars(self)[name]

    def _read_content(self) -> bytes | Array | None:
        return self._unparsed[0] if "_unparsed" in vars(self) else super()._read_content()

    def _become_plain(self, core: Any) -> None:
        self._parse()
        super()._become_plain(core)

    def draft(self, mode: Any, size: Any) -> Any:
        self._parse()
        return super().draft(mode, size)


def open_ordinary_jpeg(file: Any, filename: Any) -> LazyImage | None:
    """What `make_lazy` makes of Pillow's image, or None. It reads the whole file, so it takes only small ones."""
    if type(file) is io.BytesIO:
        content = file.getvalue()
    elif (descriptor := _get_descriptor(file)) is not None and (
        size := os.fstat(descriptor).st_size
    ) <= _MAX_SMALL_FILE:
        content = os.pread(descriptor, size, 0)
    else:
        return None
    height, width, channels, end = _native.read_ordinary_jpeg_header(content) or (0, 0, 0, 0)
    if height * width <= _MAX_PLAIN_PIXELS:
        return None
    return _UnparsedJpeg(file, filename, content, "RGB" if channels == 3 else "L", (width, height), end)


@functools.cache
def _make_lazy_class(plain: type) -> type:
    return type(plain)(f"Lazy{plain.__name__}", (_LazyFile, plain), {"_plain_class": plain, "__module__": __name__})


def _keep_still_webp(image: Any) -> None:
    """Pillow reads a WebP on opening, after which the file may go. A lone frame of an animation is left to Pillow."""
    content = _read_file(image.fp)
    if _LOADED_FRAME in vars(image) and not native.is_webp_animation(content):
        image._webp_content = content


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
        if image.format == "WEBP":
            _keep_still_webp(image)
        image.__class__ = _make_lazy_class(type(image))
    return image
