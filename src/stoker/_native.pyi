"""The C++ core. Results typed `bytes` are arrays of int64. A column has one entry a row, or one for all rows."""

from collections.abc import Callable, Sequence
from typing import Any

from numpy.typing import NDArray

_Column = NDArray[Any]
# Row, instruction (or -1), cause, and the errno of a system call (or 0, or -1 if an allocation failed).
_Failure = tuple[int, int, str, int]
_Field = tuple[str, str, list[_Field]]  # name, kind, members

OPERATIONS: list[str]
CACHE_BLOCK_BYTES: int

class Memory:
    """Bytes at an address, with the buffer protocol. `owner` keeps them alive."""

    def __init__(self, address: int, size: int, owner: object) -> None: ...
    def __buffer__(self, flags: int, /) -> memoryview: ...

class ContentStore:
    """Bytes by key, up to a budget, shared with the processes that are forked later. Nothing is evicted.

    With the budget and the descriptor of another process's store, it is that store. The descriptor is duplicated.
    """

    def __init__(self, budget: int, descriptor: int = -1) -> None: ...
    @property
    def budget(self) -> int: ...
    def find_descriptor(self) -> int:
        """-1 if it has none, so that only forked processes can share it."""

    @property
    def address(self) -> int: ...
    def find(self, key: int) -> int:
        """The value's address, or 0."""

    def insert(self, key: int, prefix: bytes, address: int, size: int) -> None:
        """Keeps `prefix` and then the bytes at the address, if there is room."""

    def counts(self) -> dict[str, int]:
        """`hits`, `misses`, `entries` and `bytes`, over all processes that share it."""

class TileCache:
    """The windows of one JPEG that have been decoded."""

    @property
    def address(self) -> int: ...
    @property
    def decoded_pixels(self) -> int: ...

class Program:
    """Columns are numbered: first `constants`, then those that each run is given."""

    def __init__(self, constants: list[_Column]) -> None: ...
    def add(
        self,
        primitive: str,
        dtype: int,
        shape: Sequence[int],
        inputs: Sequence[int],
        parameters: Sequence[int],
        lengths: Sequence[int],
        guard: int,
    ) -> None: ...
    def set_outputs(self, tensors: Sequence[int]) -> None: ...

MAX_WHOLLY_DIGESTED: int

class RecordContents:
    @property
    def digests(self) -> bytes:
        """A uint32 for each row, as in a listing. 0 if nothing was read."""

    @property
    def versions(self) -> bytes:
        """For each row, that of its local file, or 0."""

    @property
    def short_rows(self) -> list[tuple[int, int]]:
        """The rows whose record ends before their range does, each with the record's length."""

    @property
    def rows_into_zeros(self) -> list[int]:
        """With `is_indexed`, the rows whose record ends in zeros and is followed by no other."""

class RecordFormat:
    """A kind of file that holds many records, each with the same number of fields."""

    @staticmethod
    def tfrecord(features: Sequence[tuple[str, int]]) -> RecordFormat:
        """A field for each feature, given by its name and its type in `stoker.tfrecord`."""

    @staticmethod
    def recordio() -> RecordFormat:
        """The fields are the image and its labels."""

    @staticmethod
    def tar() -> RecordFormat:
        """A record is the header and contents of a regular file that is not hidden. The field is the contents."""

    def list_records(
        self, location: object, start: int, limit: int
    ) -> tuple[bytes, bytes, bytes, bytes, list[tuple[int, int, int, bytes, bytes]], int]:
        """Lists up to `limit` records (-1: all).

        Gives their offsets, lengths and digests, for tar their names (each ended by a NUL) and remarks (kind, offset,
        length, name and a link's target), and the version of a local file before it was read.
        `location` is a path as bytes, or a `RemoteFile`.
        A damaged range is one record with a negative length. A file that cannot be read raises RuntimeError.
        """

class RowRunner:
    def __call__(self, row: int) -> None:
        """Runs a deferred row without the GIL, with the columns as they are now. Does nothing once the run is over."""

class Workers:
    """Threads and a buffer pool.

    Work with a lower `priority` goes first, and None runs it on the calling thread. `poll` is called now and then
    during the wait, and may raise to abandon the work.
    """

    def __init__(self, threads: int) -> None: ...
    def tick(self) -> None:
        """Counts a batch, so that buffers that are no longer used age out."""

    def run(
        self,
        program: Program,
        rows: int,
        wanted: _Column,
        columns: list[_Column],
        priority: int | None,
        poll: Callable[[], None],
        allocate: Callable[[int, int], Any] | None = None,
        counters: _Column | None = None,
        deferred: Sequence[int] = (),
        run_deferred: Callable[[RowRunner], None] | None = None,
    ) -> tuple[list[tuple[Any, bytes]], list[_Failure], list[_Failure]]:
        """Returns the `Memory` of each output's samples, back to back, and their shapes; the failures; the warnings.

        The nanoseconds that each instruction takes in some of the rows are added to `counters`. The threads leave
        out the `deferred` rows. Meanwhile, `run_deferred` must run each of those once, on any threads.
        """

    def read_files(
        self,
        root: bytes,
        names: _Column,
        starts: _Column,
        ends: _Column,
        priority: int | None,
        poll: Callable[[], None],
        offsets: _Column | None = None,
        lengths: _Column | int | None = None,
        fetched: _Column | None = None,
        limit: int = 0,
    ) -> tuple[object, bytes, bytes, list[_Failure]]:
        """Returns the contents' owner, their addresses (aligned to 64 bytes) and their sizes.

        A row's path is `names[start:end]`, after `root` unless it is absolute. It is read from its offset (or 0), for
        its length (or -1: to the end). A range that the file does not hold fails before anything is allocated.
        Where `fetched` is not 0, the row's length of bytes at that address stand for its file.
        With a `limit`, a whole local file of more bytes is left unread, and has the size -1. For JPEG, PNG and WebP
        the limit is eight times as high.
        """

    def read_records(
        self,
        format: RecordFormat,
        is_indexed: bool,
        root: bytes,
        names: _Column,
        starts: _Column,
        ends: _Column,
        priority: int | None,
        poll: Callable[[], None],
        offsets: _Column,
        lengths: _Column,
        fetched: _Column | None = None,
    ) -> tuple[RecordContents, bytes, bytes, list[_Failure]]:
        """Like `read_files`, but with an address (of any alignment) and a size for each field of each row.

        The size is -1 for a field that is missing, and for all those of a row that fails or has length 0.
        """

    def concatenate(self, addresses: _Column, sizes: _Column) -> Any:
        """`Memory` with a copy of each piece, back to back."""

def list_primitives() -> list[str]: ...
def describe_primitive(name: str) -> list[_Field]:
    """The signature of a `STOKER_PRIMITIVE`.

    The kinds `tensor`, `bool`, `int`, `float` and `array` have no members. An `enum` has its enumerators, a `struct`
    its fields, and a `tuple` its items. A `list` or an `optional` has one member, for the type that it holds.
    """

def allocate(size: int) -> Any:
    """Recycled `Memory`, aligned to 64 bytes."""

def address_of(array: NDArray[Any] | bytes | memoryview) -> int: ...
def check_jpeg(address: int, size: int) -> bool:
    """Whether the seek index knows the file to be sound, after a first pass if need be. If not, decoding tells."""

def is_known_sound(address: int, size: int) -> bool:
    """Whether the seek index has this PNG or WebP, which was then decoded to its end without a fault."""

def check_png(address: int, size: int) -> bool:
    """See `png::check`."""

def read_ordinary_jpeg_header(file: bytes) -> tuple[int, int, int, int] | None:
    """Height, width, channels and the header's size. None for anything unusual, which is left to Pillow."""

def read_image_headers(addresses: _Column, sizes: _Column) -> tuple[bytes, list[tuple[int, str]]]:
    """The six fields of `codecs::Header` for each file. The format is 0 for one that no native codec reads."""

def decode_image(
    address: int, size: int, color: int, allow_truncated: bool, only_regular_png: bool = False
) -> tuple[tuple[Any, tuple[int, int, int], tuple[int, int, int]] | None, str]:
    """The whole image's `Memory`, shape and strides, and a warning that may be empty. Or None, and the cause.

    With `only_regular_png` it decodes as `png::decode_regular` does.
    """

def copy_view(target: NDArray[Any], source: NDArray[Any]) -> None:
    """Copies a strided array into a contiguous one of the same size."""

def copy_window(
    target: NDArray[Any],
    source: NDArray[Any],
    source_height: int,
    source_width: int,
    top: int,
    left: int,
    height: int,
    width: int,
    border: int,
    fill: NDArray[Any],
) -> None:
    """Runs the Copy primitive on an HW or HWC array. `fill` has one row, with a number for each channel."""

def convert_frame(
    pixels: NDArray[Any],
    first: NDArray[Any],
    second: NDArray[Any],
    third: NDArray[Any],
    matrix: NDArray[Any],
    top: int,
    left: int,
    interpolate: bool,
) -> None:
    """Fills HWC bytes with a window of three planes, mixed by a 3 x 4 matrix. The last two may have half the size."""

def check_entropy_hook(version: int = ..., slot: int = ...) -> str:
    """Why the seek index cannot work with this libjpeg-turbo, or else "". Tests describe other libraries."""

def start_seek_index(budget: int, folder: bytes, descriptor: int = -1, group: str | None = None) -> None:
    """Replaces the process's index. A budget of 0 bytes means none, and an empty path no folder.

    With a group, it also finds the entries of this user's other processes that have the same group and folder.
    There may be an index only if `check_entropy_hook` has passed.
    """

def describe_seek_index() -> tuple[int, bytes, int, str | None]:
    """The arguments with which another process can join this one's index."""

def join_seek_group(looks_again: bool = False) -> tuple[int, str]:
    """Meets the group, as any lookup does. Returns the number of other members, and why any are left out, or ""."""

def seek_index_counts() -> dict[str, int]:
    """As `ContentStore.counts`."""

def read_cache_entries(
    requests: Sequence[tuple[bytes, int, int]], oldest_check: float
) -> list[tuple[Any, int, str, float, float] | None]:
    """For each path, start and end: the bytes or None, and the entry's size, version, last check and last use.

    native/runtime/cache_entries.h describes this and the next.
    """

def write_cache_entries(
    requests: Sequence[tuple[bytes, int, str, float, int, int, int, bool]], oldest_check: float
) -> list[tuple[int, int, int]]:
    """A request is a path, the object's size, version and time of check, a start, an address, a length, and whether
    the entry may grow. A result is the bytes added, the bytes freed, and an errno.
    """

def allocate_scratch(size: int) -> Any:
    """Like `allocate`, from the pool of the calling thread's intermediates, for memory that it soon drops."""

def map_file(descriptor: int, size: int) -> Memory:
    """A shared mapping. Unlike Python's, it keeps no descriptor open."""

def fingerprint(address: int, size: int, seed: int) -> int: ...
def run_sample(program: Program, values: list[Any], slots: list[int], output: object, counters: object) -> bool:
    """Runs one row on this thread, with the values in those slots as its columns. False if it fails or warns."""

def run_calls(functions: tuple[Callable[..., Any], ...], code: bytes, values: list[Any]) -> None:
    """Calls each function on some of the values, and stores its result among them.

    For each, `code` has these int32: the number of arguments, their slots, whether the result is a list for several
    slots, and its first slot.
    """

def take_errno() -> int:
    """Returns this thread's `errno`, and clears it."""

def work_clock() -> float:
    """Seconds, which count the time that this thread's jobs took on all threads instead of its wait for them."""

def query_versions(root: bytes, names: _Column, starts: _Column, ends: _Column) -> bytes:
    """For files as in `read_files`, a number that changes when one is written or touched. 0 if it cannot be opened."""

def read_thrift(data: Any) -> tuple[dict[int, Any], int]:
    """The struct in Thrift's compact protocol with which an array of bytes starts, by field numbers, and its length.

    A string gives only whether it has any bytes, and a float None. Data that ends too soon raises `IndexError`, and
    other damage `ValueError`.
    """

def derive_key(key: int, number: int) -> int: ...
def permute(key: int, indices: _Column, count: int) -> bytes: ...
def instruction_sets() -> list[str]: ...
def instruction_set() -> str: ...
def select_instruction_set(name: str) -> None: ...
