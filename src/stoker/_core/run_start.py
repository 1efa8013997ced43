"""When this run of the program began: the time at which it imported stoker."""

import time
from typing import Any

_start = time.time()


def get_run_start() -> float:
    return _start


class RunStartHandover:
    """A process that unpickles one belongs to the same run from then on, as a forked one does."""

    def __reduce__(self) -> tuple[Any, ...]:
        return _adopt, (_start,)


def _adopt(start: float) -> RunStartHandover:
    global _start
    _start = start
    return RunStartHandover()
