"""Decodes a whole JPEG: natively if it can, and else with Pillow, which also lets pass the damage that peers accept."""

from typing import Literal, NamedTuple

import numpy as np
from PIL import JpegImagePlugin

from stoker import _native
from stoker._core.batch import Array
from stoker._core.errors import BadSampleError, DataWarning
from stoker._core.profile import PYTHON_DECODING, call_timed
from stoker._core.trouble import raise_if_machine_trouble
from stoker._frontends.vision.io.chunks import walk_jpeg
from stoker._frontends.vision.io.pixels import NATIVE_DECODING, REVERSE_CHANNELS, check_size
from stoker._io.codecs import images, native
from stoker._io.codecs.jpeg import END_OF_IMAGE, has_end_marker
from stoker._io.codecs.memory_file import MemoryFile
from stoker._io.codecs.opened import expose_trouble
from stoker._io.codecs.pixels import apply_orientation
from stoker._lazy.contexts import allocate_result, collect_suspects, get_decode_options, report_suspect, warn_of_suspect
from stoker._lazy.image.encoded import make_decoding
from stoker._lazy.image.recipes import Recipe
from stoker._lazy.report import report_forced

Color = Literal["RGB", "BGR", "L"]

_FRAMES = frozenset(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}


class Jpeg(NamedTuple):
    """A file and its header. `channels` is 1 or 3, also for CMYK."""

    content: Array
    name: str
    height: int
    width: int
    channels: int
    is_native: bool

    @classmethod
    def open(cls, content: Array, name: str) -> "Jpeg":
        header = native.read_header(content)
        height, width, channels = images.peek(content, adjust_orientation=False) if header is None else header[:3]
        check_size(height, width)
        return cls(content, name, height, width, channels, header is not None)

    def is_cmyk(self) -> bool:
        return next((4 in body[5:6] for marker, body in walk_jpeg(self.content) if marker in _FRAMES), False)

    def decode(self, color: Color, reduction: int = 1, orientation: int = 1, fill: bool = False) -> Array:
        """Contiguous HWC, which the caller owns. With `fill`, what a truncated file lacks is grey, and not an error."""
        cause = None
        if self.is_native:
            try:
                pixels, warnings = self._decode_natively(color, reduction, orientation)
            except (OSError, BadSampleError) as error:
                raise_if_machine_trouble(error)
                cause = getattr(error, "cause", str(error))
                if not fill and not has_end_marker(self.content):
                    raise BadSampleError(cause) from None
            else:
                for warning in warnings:
                    report_suspect(self.name, warning)
                return pixels
        pixels = self._decode_with_pillow("L" if color == "L" else "RGB", reduction, fill, cause)
        return np.array(apply_orientation(pixels[..., ::-1] if color == "BGR" else pixels, orientation), order="C")

    def decode_inks(self, reduction: int = 1, fill: bool = False) -> Array:
        """The four channels of a CMYK file as they are stored, where 255 is no ink."""
        return ~self._decode_with_pillow("CMYK", reduction, fill, None)

    def _decode_natively(self, color: Color, reduction: int, orientation: int) -> tuple[Array, list[str]]:
        """The pixels, and any signs of damage. Only a program can reduce and cache, but starting one takes longer."""
        if reduction > 1 or get_decode_options().image_cache is not None:
            with collect_suspects(suspects := list[DataWarning](), is_strict=False):
                return self._decode_in_program(color, reduction, orientation), [one.cause for one in suspects]
        pixels, warning = call_timed(NATIVE_DECODING, native.decode, self.content, "gray" if color == "L" else "rgb")
        pixels = pixels[..., ::-1] if color == "BGR" else pixels
        pixels = pixels if orientation == 1 else apply_orientation(pixels, orientation)
        _native.copy_view(result := allocate_result(pixels.shape, pixels.dtype, is_for_batch=False), pixels)
        return result, [warning] if warning else []

    def _decode_in_program(self, color: Color, reduction: int, orientation: int) -> Array:
        height, width = -(-self.height // reduction), -(-self.width // reduction)
        if orientation >= 5:
            height, width = width, height
        mode, size = "L" if color == "L" else "RGB", (width, height)
        recipe = Recipe(make_decoding(self.content, mode, size, orientation, reduction, False), mode, size)
        recipe.path = self.name
        # The recipe ends here, so nothing else refers to its pixels.
        return (recipe.then(REVERSE_CHANNELS) if color == "BGR" else recipe).compute()

    def _decode_with_pillow(self, mode: str, reduction: int, fill: bool, damage: str | None) -> Array:
        report_forced("a damaged, CMYK or lossless JPEG", "Pillow decodes it. RGB JPEG is the fastest")
        file = MemoryFile(self.content.tobytes() + END_OF_IMAGE if fill else self.content)
        file.is_strict = True  # running out of data must fail even with Pillow's LOAD_TRUNCATED_IMAGES
        try:
            image = JpegImagePlugin.JpegImageFile(file)  # type: ignore[arg-type]
            if self.is_native:  # libjpeg neither converts nor reduces a lossless file
                image.draft(mode, (max(1, self.width // reduction), max(1, self.height // reduction)))
            with expose_trouble():
                call_timed(PYTHON_DECODING, image.load)
        except Exception as error:  # Pillow's parsers fail with almost any type
            raise_if_machine_trouble(error)
            raise BadSampleError(damage or f"damaged or unsupported JPEG: {error}") from error
        if damage:
            warn_of_suspect(self.name, f"decoded in spite of its fault: {damage}")
        return np.atleast_3d(np.asarray(image.convert(mode)))
