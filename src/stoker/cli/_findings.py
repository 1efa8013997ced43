"""What `stoker check` can find."""

from enum import Enum
from typing import NamedTuple


class Kind(Enum):
    """A kind of finding. Its value is the heading in the report, which says what it means for training."""

    BAD = "Bad, and cannot be loaded"
    SUSPECT = 'Possibly damaged; loaded with a warning, and skipped by on_error="skip"'
    OUTSIDE = "Images outside the class folders, which fn.readers.file and ImageFolder leave out"
    NESTED = "Images deeper than class/file, which ImageFolder takes and fn.readers.file leaves out"
    UNLISTED = "Images that are left out by default, because of their extensions"
    OTHER = "Other files, which are left out"
    AUDIO = "Audio, which fn.readers.file takes along with the images unless it has file_filters"
    EMPTY = "Folders without images, which as classes still take a label"
    HIDDEN = "Hidden, and left out"
    MISNAMED = "Wrong extension; decoded by content"
    ROTATED = "Rotated or mirrored by EXIF; fn.decoders turn them upright, and stoker.datasets do not"
    CMYK = "CMYK; converted to RGB without a colour profile"
    DEEP = "More than 8 bits; scaled to the output's type"
    NUMBERS = "Floats, or signed or wide integers; fn.decoders need a dtype that holds their values"
    BANDS = "Bands that are no colours; fn.decoders keep them all only with output_type=ANY_DATA"
    ALPHA = "With an alpha channel, which is dropped"
    ANIMATED = "Several frames; only the first is read"
    UNENDED = "JPEG without its end marker; complete otherwise"
    HUGE = "Huge, and slow to decode"
    TINY = "Tiny"


class Finding(NamedTuple):
    kind: Kind
    path: str
    detail: str = ""
