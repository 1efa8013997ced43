"""Tells the zeros that end a tar archive from zeros that have replaced members.

A writer ends an archive with two blocks of zeros, and fills it up to a multiple of its blocking factor. Any run of
zeros fits some factor, so only those count that the archive's writer is likely to have had.
"""

from collections.abc import Sequence

BLOCK = 512
DEFAULT_FACTORS = {1, 20}
_END_MARK = 2
_LARGE_POWERS = {2**power for power in range(5, 16)}
_ROUND_FACTORS = DEFAULT_FACTORS | _LARGE_POWERS | {*range(2, 20), 40, 50, 100, 126, 200, 250, 500, 1000, 2000}
_ODD_FACTORS = set(range(21, 4096))


def list_likely_factors(first_block: bytes, size: int) -> set[int]:
    magic, devices = first_block[257:263], first_block[329:345]
    is_plain = first_block[156:157] not in (b"x", b"g") or first_block.startswith(b"././@PaxHeader")
    # Python's tarfile has no option for it. GNU tar writes another magic, device numbers, or another extended header.
    if not first_block.strip(b"\0") or (magic == b"ustar\0" and not devices.strip(b"\0") and is_plain):
        return DEFAULT_FACTORS
    # A size that suits the writer's default speaks for a lost tail. That of bsdtar, which puts spaces there, is 1.
    if b" " in devices or size % (20 * BLOCK) == 0:
        return _ROUND_FACTORS
    return _ROUND_FACTORS | _ODD_FACTORS


def _find_factors(length: int, zeros: int, candidates: set[int]) -> set[int]:
    """The factors with which an archive of `length` bytes ends in `zeros` bytes of zeros."""
    spare = zeros - _END_MARK * BLOCK
    return {factor for factor in candidates if length % (factor * BLOCK) == 0 and 0 <= spare < factor * BLOCK}


def find_unexplained(runs: Sequence[tuple[int, int]], size: int, factors: set[int]) -> list[tuple[int, int]]:
    """Those runs of zeros, each an offset and a length, that do not look like the end of an archive."""
    if not runs:
        return []
    ends = [offset + length for offset, length in runs]
    archives = [(end - start, run[1]) for start, end, run in zip([0, *ends], ends, runs, strict=False)]
    # Archives that were joined have one factor, or each has a common one.
    if ends[-1] == size and set.intersection(*(_find_factors(*archive, factors) for archive in archives)):
        return []
    common = factors & (DEFAULT_FACTORS | _LARGE_POWERS)
    unexplained = [run for run, archive in zip(runs, archives, strict=True) if not _find_factors(*archive, common)]
    if unexplained and unexplained[-1] == runs[-1] and ends[-1] == size:
        if runs[-1][1] <= _END_MARK * BLOCK:  # too short to have held anything
            return unexplained[:-1]
        if _find_factors(size, runs[-1][1], factors):  # the file is one archive, so the other runs are holes
            return list(runs[:-1])
    return unexplained
