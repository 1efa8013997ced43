"""One pass over a loader's sampler, which can be started again and brought to where it was."""

import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from typing import Any, NamedTuple

import torch

from stoker import _native
from stoker._frontends.vision.loading.digests import digest_indices
from stoker._frontends.vision.loading.generators import watch_generator
from stoker._frontends.vision.loading.samplers import get_index_sampler, get_process_rank, may_draw_lazily
from stoker._frontends.vision.loading.seeding import draw_seed
from stoker._frontends.vision.loading.variables import ABSENT, History, Variables, is_whole_number
from stoker._runtime.interrupts import call_deferring_ctrl_c, call_with_cleanup, is_interrupt

_END = object()
_INTERRUPTED = (
    "DataLoader: an interrupt has ended the sampler, and it gives another order when it is started again. "
    "Start a new loop"
)


class Sampling(NamedTuple):
    """An epoch's indices, the key that its random numbers are derived from, and the generator of its workers' seed.

    Attributes:
        restart: Gives the indices once more, if starting to sample again would not, from the same generators' states.
    """

    indices: Iterator[Any]
    key: int
    seeder: torch.Generator
    restart: Callable[[], Iterator[Any]] | None = None


def start_sampling(loader: Any) -> Sampling:
    """Draws in torch's order, so that a seed gives the same shuffle as there."""
    indices, key = iter(get_index_sampler(loader)), draw_seed(loader.generator)
    if (rank := get_process_rank()) is not None:
        key = _native.derive_key(key, rank) >> 1
    return Sampling(indices, key, torch.Generator().manual_seed(key))


class Sampled(NamedTuple):
    """One batch of indices.

    Attributes:
        item: As in a `Request`.
        batches: How many the sampler has given in this epoch, with this one. The same goes for `samples` and `digest`.
    """

    indices: list[Any]
    item: Any = None
    batches: int = 0
    samples: int = 0
    digest: int = 0


class SamplerPass:
    """Asks the sampler for batches, and watches which generators it draws from.

    Attributes:
        start: The variables before the sampler was first asked.
        last: The newest batch.
        has_ended: Whether the sampler has said that there is no more.
        is_over: Whether it has ended, or has raised an error.
        lazy: The generators that it has drawn from after the first batch.
        shared: Those that other code has drawn from between two of its draws.
    """

    sampling: Sampling

    def __init__(self, loader: Any, history: History) -> None:
        self._loader, self._history = weakref.proxy(loader), history
        self._is_batched = loader._auto_collation
        self.is_watched = loader._seeds_samples and may_draw_lazily(loader)
        variables = self.find_variables()
        self.start, self._first_objects = variables.read(), variables.attributes
        self.last = Sampled([])
        self.has_ended = self.is_over = False
        self.lazy: set[str] = set()
        self.shared: set[str] = set()
        self._items: Iterator[Any] | None = None
        self._watched: dict[str, Callable[[], object]] = {}
        self._left: dict[str, object] = {}  # each generator as the sampler's last draw has left it
        self._settled = self._left  # the same, before the call that is under way
        self._found: dict[str, object] = {}  # and as the last call of the sampler has found it
        self._spoiled: dict[str, object] = {}  # the same, for those that an unfinished call has drawn from
        self._is_midway = False  # from when the sampler is asked until its answer is in `last`
        self._held: list[Any] = []  # that answer

    def find_variables(self) -> Variables:
        return Variables(self._loader, self._history)

    def note_changes(self) -> Variables:
        variables = self.find_variables()
        self.start = dict.fromkeys(variables.attributes | variables.generators, ABSENT) | self.start
        variables.note_changes(self.start, self._first_objects)
        return variables

    def list_unsettled(self) -> set[str]:
        """The variables that an unfinished call of the sampler may have changed, and that a replay gets right."""
        if not self._is_midway:
            return set()
        if not self.is_watched:
            return self.find_variables().generators.keys() - {"torch"}
        spoiled = self._spoiled | self._list_spoiled()
        return {name for name, found in spoiled.items() if found == self._settled.get(name)} | {*self._history.changed}

    def _list_spoiled(self) -> dict[str, object]:
        now = self._peek()
        return {name: found for name, found in self._found.items() if now.get(name) != found}

    def _watch(self, generators: Mapping[str, Any]) -> None:
        self._watched = {name: watch_generator(generator) for name, generator in generators.items()}
        self._left = self._peek()

    def _peek(self) -> dict[str, object]:
        return {name: peek() for name, peek in self._watched.items()}

    def _follow(self, last: Sampled, item: Any) -> Sampled:
        if not self._is_batched:
            indices, item = [item], None
        elif type(item) is list or isinstance(item, Iterator):
            indices, item = list(item), None
        else:
            indices = list(item) if isinstance(item, Iterable) else [item]
        digest = digest_indices(indices, last.digest)
        return Sampled(indices, item, last.batches + 1, last.samples + len(indices), digest)

    def _ask_first(self) -> Any:
        earlier = self.find_variables()
        before = earlier.read_attributes()
        self._watch(earlier.generators if self.is_watched else {})
        self._found = self._left
        self._history.epochs += 1
        if not hasattr(self, "sampling"):
            self.sampling = self._loader._start_sampling()
            items = self.sampling.indices
        else:
            items = self.sampling.restart() if self.sampling.restart else self._loader._start_sampling().indices
        item, self._items = next(items, _END), items
        if self.is_watched:
            self._note_draws(is_lazy=False)
            variables = self.note_changes()
            variables.note_carried(earlier, before)
            self._watch(variables.generators)
        return item

    def _ask(self, held: list[Any]) -> Any:
        """Leaves the answer in `held`, which spares a restart if an interrupt comes after the sampler has returned."""
        if self._items is None:
            self._is_midway = True
            return self._ask_first()
        if held:
            self._found = self._spoiled
        else:
            asking = map(next, [self._items], [_END])
            self._found, self._settled, self._is_midway = self._peek() if self.is_watched else {}, self._left, True
            held += asking
        if self.is_watched:
            self._note_draws(is_lazy=held[0] is not _END)
        return held[0]

    def _note_draws(self, *, is_lazy: bool) -> None:
        for name, found in self._found.items():
            if (now := self._watched[name]()) != found:
                self._history.drawn.add(name)
                if is_lazy:
                    self.lazy.add(name)
                    self.shared |= {name} if found != self._settled[name] else set()
                self._left = self._left | {name: now}

    def _use_deferred(self) -> bool:
        """Whether the sampler has just drawn from a generator whose loaded state was not set. Then it starts there."""
        deferred, is_used = self._history.deferred, False
        for name in deferred.keys() & self._history.drawn:
            text, peeked = deferred[name]
            if self._found.get(name) == peeked:
                self.start[name], self._spoiled[name], is_used = text, None, True
            del deferred[name]
        return is_used

    def _repeat(self) -> None:
        self.find_variables().write(self.start)
        self._items, again = None, Sampled([])
        while again.batches < self.last.batches and (item := self._ask([])) is not _END:
            again = self._follow(again, item)
        if (again.batches, again.digest) != (self.last.batches, self.last.digest):
            self._items = None
            raise RuntimeError(_INTERRUPTED)

    def _recover(self) -> None:
        """An exception ends a generator, so the sampler starts again. What other code has changed since is kept."""
        before, kept = self.note_changes().read(), set[str]()
        counters = {name for name in self._history.changed if is_whole_number(before.get(name, ""))}

        def repeat() -> None:
            self._repeat()
            variables, now = self.find_variables(), self._peek()
            own = {name for name, found in self._spoiled.items() if found in (None, now.get(name))}
            own |= {name for name, text in variables.read_attributes().items() if text != self.start.get(name)}
            own |= set() if self.is_watched else variables.generators.keys() - {"torch", *variables.foreign}
            kept.update(own | counters if self.last.batches else before)

        def put_back() -> None:
            self._found = {}
            self.find_variables().write({name: text for name, text in before.items() if name not in kept})

        call_with_cleanup(repeat, put_back)
        self._spoiled = {}

    def _advance(self, keep: Callable[[Sampled], None]) -> None:
        item = self._ask(self._held)
        if self._history.deferred and self._use_deferred():
            self._held = []
            self._recover()
            item = self._ask(self._held)
        if item is _END:
            if self.is_watched:
                self.note_changes()
            self.has_ended = self.is_over = True
        else:
            if type(item) is not list and isinstance(item, Iterator):
                self._held = []  # it can be read only once
            keep(sampled := self._follow(self.last, item))
            self.last = sampled
        self._is_midway, self._held, self._spoiled = False, [], {}

    def advance(self, keep: Callable[[Sampled], None]) -> None:
        """Gives the next batch to `keep`, unless the sampler ends. After an interrupt it may give that one again."""
        if self._is_midway and not self._held:
            self._recover()
        try:
            if self.shared or self._history.carried:  # it could not be started again
                call_deferring_ctrl_c(partial(self._advance, keep))
            else:
                self._advance(keep)
        except BaseException as error:
            if self._is_midway:
                self._spoiled, self._found = self._list_spoiled() | self._spoiled, {}
                if not is_interrupt(error):
                    self.is_over, self._is_midway = True, False
            raise

    def replay(self, start: Mapping[str, str], run: Callable[[], None], is_kept: Callable[[str, str], bool]) -> None:
        """Calls `run`, which advances, with the variables that the epoch once began with.

        Afterwards each variable is put back, unless `is_kept` says otherwise for its name and its new value.
        """

        def put_back(before: Mapping[str, str]) -> None:
            now = (variables := self.find_variables()).read()
            names = [name for name in start if name in before and not is_kept(name, now.get(name, ABSENT))]
            variables.write({name: before[name] for name in names})

        def start_and_run() -> None:
            self.find_variables().write(start)
            self.start = self.find_variables().read()
            run()

        call_with_cleanup(start_and_run, partial(put_back, self.start))
