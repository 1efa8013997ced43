"""Which files stoker's decoders take. Each function raises `Declined` for the others."""

from stoker._accel.decoders.dispatch import Declined
from stoker._core.batch import Array
from stoker._frontends.vision.io.chunks import walk_png
from stoker._frontends.vision.io.jpeg import Jpeg
from stoker._frontends.vision.io.png import Png
from stoker._io.codecs import native
from stoker._io.codecs.jpeg import is_known_sound

SIGNATURE_BYTES = 3

# With the KiB below which the original has finished before stoker's call has paid for itself. A whole WebP takes as
# long either way, since all decode it with libwebp.
_FORMATS = {b"\xff\xd8\xff": ("JPEG", 16), b"\x89PN": ("PNG", 4)}
_UNUSUAL_JPEG = "a JPEG that is CMYK, damaged or otherwise outside the seek index"
_UNUSUAL_PNG = "a PNG with under 8 bits, or with chunks that could change the result"
_MAX_TINY_PIXELS = 64 * 64
_MAX_PNG_SIDE = 1_000_000  # libpng's
# stoker treats these as the peers do, as long as colours need not be converted to grey.
_PLAIN_CHUNKS = frozenset(b"IHDR PLTE IEND bKGD cHRM eXIf gAMA iCCP iTXt pHYs sBIT sRGB tEXt tIME zTXt".split())


def find_format(start: bytes, size: int) -> str:
    if start not in _FORMATS:
        raise Declined("stoker decodes only JPEG and PNG faster")
    kind, least = _FORMATS[start]
    if size < least * 2**10:
        raise Declined(f"the original is the faster for a {kind} under {least} KiB")
    return kind


def open_jpeg(content: Array) -> Jpeg:
    if not is_known_sound(content):
        raise Declined(_UNUSUAL_JPEG)
    file = Jpeg.open(content, "")
    if not file.is_native or file.is_cmyk():
        raise Declined(_UNUSUAL_JPEG)
    return file


def _has_plain_chunks(content: Array) -> bool:
    """The decoder checks the order and the contents of those that make pixels."""
    return all(
        chunk.kind == b"IDAT"
        or (chunk.kind in _PLAIN_CHUNKS and chunk.is_sound() and not (chunk.kind == b"IEND" and chunk.body))
        for chunk in walk_png(content)
    )


def open_png(content: Array, *, as_gray: bool) -> Png:
    height, width, *_ = native.read_header(content) or (0, 0)
    if height * width <= _MAX_TINY_PIXELS:
        raise Declined("the original is the faster for a PNG of up to 64 x 64 pixels")
    file = Png(content, "", only_regular=True)
    if max(height, width) > _MAX_PNG_SIDE or file.depth < 8 or not _has_plain_chunks(content):
        raise Declined(_UNUSUAL_PNG)
    if as_gray and file.has_color:
        raise Declined("a PNG whose colours have to be converted to grey")
    return file
