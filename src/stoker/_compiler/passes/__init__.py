"""The optimizations, in the order in which they run. None changes a result, unless `scaled_decoding` is on."""

from stoker._compiler.passes.expressions import fuse_expressions, tabulate_byte_expressions
from stoker._compiler.passes.memory import paint_in_place
from stoker._compiler.passes.mirroring import mirror_while_resampling
from stoker._compiler.passes.reduced_decoding import decode_no_finer_than_needed
from stoker._compiler.passes.views import (
    merge_slices,
    normalize_after_slicing,
    pad_while_resampling,
    read_slices_in_place,
)
from stoker._compiler.passes.windows import compute_only_what_is_read

PASSES = (
    read_slices_in_place,
    normalize_after_slicing,
    merge_slices,
    compute_only_what_is_read,
    mirror_while_resampling,
    pad_while_resampling,
    decode_no_finer_than_needed,
    fuse_expressions,
    tabulate_byte_expressions,
    paint_in_place,
)
