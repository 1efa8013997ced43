"""The seeds of a run's shards. A resized run needs them all, but a state may hold only its own rank's.

The missing ones are taken to continue the known ones: to be equal, or to grow in equal steps. A new rank confirms that
if its own seed fits and its shard is not among the known ones. Only the ranks that hold shard 0's state and no such
evidence go on without it, since the others refuse if the rule is wrong, and a job cannot go on without them.
"""

import numbers
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from stoker._core.callers import warn_user

# The pipeline's seed, and then those of the operators that have their own.
Seeds = tuple[int, ...]
SeedTable = dict[int, Seeds]
# As in "0:42,7 1:43,7", which has two shards.
SEED_TABLE = re.compile(r"\d{1,9}:\d{1,20}(,\d{1,20})*( \d{1,9}:\d{1,20}(,\d{1,20})*)*")


class SeedUse(NamedTuple):
    """One of a pipeline's `Seeds`: what the user has given on this rank, and whether it orders samples or draws."""

    own: int | None
    orders: bool
    draws: bool


def format_table(table: SeedTable) -> str:
    return " ".join(f"{shard}:{','.join(map(str, seeds))}" for shard, seeds in sorted(table.items()))


def parse_table(text: str) -> SeedTable:
    entries = (entry.split(":") for entry in text.split())
    return {int(shard): tuple(map(int, seeds.split(","))) for shard, seeds in entries}


def check_seeds(seeds: Iterable[int] | None) -> list[int] | None:
    """Checks the argument of `load_state_dict`."""
    if seeds is None:
        return None
    listed = list(seeds) if isinstance(seeds, Iterable) else []
    if not listed or not all(isinstance(seed, numbers.Integral) and 0 <= int(seed) < 2**64 for seed in listed):
        raise ValueError(f"load_state_dict: seeds={seeds!r} must be a list with a seed, from 0, for each shard")
    return list(map(int, listed))


def _continue_seeds(known: Mapping[int, int], count: int) -> list[int] | None:
    """The seeds of so many shards, if the known ones are equal or grow in equal steps."""
    first, last = min(known), max(known)
    step = (known[last] - known[first]) // max(last - first, 1)
    seeds = [(known[first] + step * (shard - first)) % 2**64 for shard in range(count)]
    return seeds if all(seeds[shard] == seed for shard, seed in known.items()) else None


def _find_doubt(known: Mapping[int, int], guessed: Sequence[int] | None, own: int | None, rank: int, ranks: int) -> str:
    """Why this rank cannot rely on the guessed seeds. It is empty if it can."""
    if own is None:
        return "this pipeline has no seed to tell the others from"
    if guessed is None or guessed[rank] != own:
        return f"the seed {own} of shard {rank} shows that the ranks have different ones"
    if rank in known and (0 not in known or all(shard in known for shard in range(ranks))):
        return "no other rank is sure to notice if the ranks had different ones"
    return ""


def _find_told_columns(
    columns: Sequence[Mapping[int, int]], count: int, uses: Sequence[SeedUse], told: Sequence[int]
) -> set[int]:
    """Which of the `Seeds` the user's list stands for: those that order samples or are the pipeline's, and fit it."""
    if len(told) != count:
        raise ValueError(f"seeds has {len(told)} entries, but the run began with {count} shard(s)")
    ordering = [index for index, use in enumerate(uses) if use.orders] or [0]
    fitting = {index for index in (0, *ordering) if all(told[shard] == seed for shard, seed in columns[index].items())}
    if fitting.isdisjoint(ordering):
        shard, seed = next((shard, seed) for shard, seed in columns[ordering[0]].items() if told[shard] != seed)
        raise ValueError(f"seeds has {told[shard]} for shard {shard}, but the state says that it had {seed}")
    return fitting


def complete_table(
    table: SeedTable,
    count: int,
    uses: Sequence[SeedUse],
    told: Sequence[int] | None,
    rank: int,
    ranks: int,
    *,
    is_midway: bool,
) -> SeedTable:
    """The seeds of all `count` shards. It raises if samples could be lost, and warns if only random numbers change.

    Args:
        told: The user's `seeds`.
        rank: This pipeline's shard, of the new number of `ranks`.
        is_midway: Whether some, but not all, of an epoch's samples have been delivered.
    """
    if not table or max(table) >= count or any(len(seeds) != len(uses) for seeds in table.values()):
        raise ValueError("the checkpoint is damaged: its seeds is missing or wrong")
    columns = [{shard: seeds[index] for shard, seeds in table.items()} for index in range(len(uses))]
    told_columns = set() if told is None else _find_told_columns(columns, count, uses, told)
    completed, warning = [], ""
    for index, (known, use) in enumerate(zip(columns, uses, strict=True)):
        guessed = _continue_seeds(known, max(count, ranks))
        doubt = "" if len(known) == count else _find_doubt(known, guessed, use.own, rank, ranks)
        if told is not None and index in told_columns:
            guessed = list(told)
            if use.orders or use.own is None or rank >= count or told[rank] == use.own:
                doubt = ""
        problem = f"The state has the seeds of only {len(known)} of the run's {count} shards, and {doubt}"
        # Between epochs any order will do, as long as all ranks choose the same.
        if doubt and use.orders and (is_midway or 0 not in known):
            raise ValueError(f"{problem}. {_advise(known, count, use.own, rank)}")
        if doubt and (use.orders or use.draws):
            warning = f"{problem}. No sample is lost or repeated, but the others go on with new random numbers"
        fallback = guessed or [known[min(known)]] * count
        completed.append([known.get(shard, fallback[shard]) for shard in range(count)])
    if warning:
        warn_user(warning)
    return dict(enumerate(zip(*completed, strict=True)))


def _advise(known: Mapping[int, int], count: int, own: int | None, rank: int) -> str:
    advice = "So it cannot tell which samples have been delivered. On every rank, load the list of all ranks' states"
    if own is not None:
        likely = _continue_seeds({**known, rank: own}, max(count, rank + 1, 2))
        example = "[...]"
        if likely and abs(step := likely[1] - likely[0]) < 2**32:
            example = (
                f"[{likely[0]} + {step} * rank for rank in range({count})]" if step else f"[{likely[0]}] * {count}"
            )
        advice += f", or give the seed that each had, as in load_state_dict(state, seeds={example})"
    return f"{advice}. A state that is saved while torch.distributed is initialized holds all seeds"
