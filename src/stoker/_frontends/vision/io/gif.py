"""A GIF's frames as they are stored. Pillow decodes them, but composes them unlike torchvision and OpenCV."""

import io
import struct
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import PIL.Image

from stoker._core.batch import Array
from stoker._core.errors import BadSampleError
from stoker._frontends.vision.io.pixels import check_size

_RESTORE_BACKGROUND = 2


class Frame(NamedTuple):
    top: int
    left: int
    height: int
    width: int
    palette: Array
    transparent: int | None
    disposal: int
    interlaced: bool
    data: bytes

    def paint(self, canvas: Array) -> None:
        """Draws the opaque pixels, with an alpha of 255 if the canvas has that channel."""
        check_size(self.height, self.width)
        try:
            size, options = (self.width, self.height), (self.data[0], self.interlaced, -1)
            indices = np.asarray(PIL.Image.frombytes("L", size, self.data[1:], "gif", *options))
        except (ValueError, OSError) as error:
            raise BadSampleError(f"damaged GIF: {error}") from error
        window = canvas[self.top : self.top + self.height, self.left : self.left + self.width]
        indices = indices[: window.shape[0], : window.shape[1]]
        is_opaque = True if self.transparent is None else (indices != self.transparent)[..., None]
        np.copyto(window, self.palette[:, : canvas.shape[2]].take(indices, axis=0), where=is_opaque)


class Gif:
    def __init__(self, content: Array) -> None:
        self._file = io.BytesIO(content.data)
        width, height, flags, background = struct.unpack("<6xHHBBx", self._read(13))
        palette = self._read_palette(flags)
        self.background = np.zeros(3, np.uint8) if palette is None else palette[background, :3]
        self.frames = list(self._read_frames(palette))
        if not self.frames:
            raise BadSampleError("damaged GIF: it has no image")
        self.size = max(height, self.frames[0].height), max(width, self.frames[0].width)

    def _read(self, size: int) -> bytes:
        if len(block := self._file.read(size)) < size:
            raise BadSampleError("truncated GIF: the file ends before the image does")
        return block

    def _read_blocks(self) -> bytes:
        """A chain of blocks, each after its length, up to an empty one."""
        parts: list[bytes] = []
        while (length := self._read(1)) != b"\0":
            parts += length, self._read(length[0])
        return b"".join([*parts, length])

    def _read_palette(self, flags: int) -> Array | None:
        if not flags & 0x80:
            return None
        colors = np.frombuffer(self._read(6 << (flags & 7)).ljust(768, b"\0"), np.uint8).reshape(256, 3)
        return np.column_stack([colors, np.full(256, 255, np.uint8)])

    def _read_frames(self, shared_palette: Array | None) -> Iterator[Frame]:
        transparent, disposal = None, 0
        while (kind := self._read(1)) != b";":
            if kind == b"!":
                label, blocks = self._read(1), self._read_blocks()
                if label == b"\xf9" and blocks[0] == 4:
                    transparent, disposal = blocks[4] if blocks[1] & 1 else None, blocks[1] >> 2 & 7
            elif kind == b",":
                left, top, width, height, flags = struct.unpack("<4HB", self._read(9))
                palette = self._read_palette(flags) if flags & 0x80 else shared_palette
                if palette is None or not height * width:
                    raise BadSampleError("damaged GIF: a frame has no palette or no pixels")
                data = self._read(1) + self._read_blocks()
                yield Frame(top, left, height, width, palette, transparent, disposal, bool(flags & 0x40), data)
                transparent, disposal = None, 0
            else:
                raise BadSampleError(f"damaged GIF: a block starts with {kind!r}")

    def compose_frames(self) -> Array:
        """FHWC, as in torchvision, where a frame's disposal says what lies under that frame and not under the next."""
        check_size(len(self.frames) * self.size[0], self.size[1])
        canvases = np.empty((len(self.frames), *self.size, 3), np.uint8)
        for at, frame in enumerate(self.frames):
            canvases[at] = canvases[at - 1] if at and frame.disposal != _RESTORE_BACKGROUND else self.background
            frame.paint(canvases[at])
        return canvases

    def compose_first_frame(self) -> Array:
        """As in OpenCV: RGBA if any frame has a transparent colour, and else RGB."""
        check_size(*self.size)
        has_alpha = any(frame.transparent is not None for frame in self.frames)
        canvas = np.zeros((*self.size, 3 + has_alpha), np.uint8)
        canvas[..., :3] = self.background
        self.frames[0].paint(canvas)
        return canvas
