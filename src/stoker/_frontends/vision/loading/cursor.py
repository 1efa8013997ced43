"""An epoch's place in its sampler: gives its requests by number, and goes on from a state."""

import weakref
from collections.abc import Sized
from dataclasses import replace
from functools import partial
from typing import Any

from stoker._core.callers import warn_user
from stoker._frontends.vision.loading.announcing import Notice, find_notice
from stoker._frontends.vision.loading.digests import digest_indices_v1
from stoker._frontends.vision.loading.ordering import describe_scattering
from stoker._frontends.vision.loading.requests import Request
from stoker._frontends.vision.loading.resuming import (
    ANOTHER_READ_AHEAD,
    check_carried,
    check_other_rank,
    describe_other_order,
    describe_read_ahead,
    is_from_other_rank,
    select_for_rank,
)
from stoker._frontends.vision.loading.samplers import (
    draws_only_at_start,
    find_all_indices,
    get_sampler_epoch,
    has_unknown_samplers,
    is_distributed,
)
from stoker._frontends.vision.loading.sampling import Sampled, SamplerPass
from stoker._frontends.vision.loading.state import State
from stoker._frontends.vision.loading.substitutes import SubstitutePools, find_horizon
from stoker._frontends.vision.loading.variables import ABSENT
from stoker._runtime.evaluation import is_giving_up

_REACHES = 2**13, 2**16, 2**19, 2**22
_MAX_PASSES = 4  # how often a look ahead may go through the whole data set
_V1_READ_AHEAD = 64, 2048  # in batches and then samples: more than the loader that wrote such a state had asked for


def _choose_notice(loader: Any) -> Notice:
    """Only torch's samplers can be asked so far ahead without anybody noticing."""
    notice = find_notice(loader.dataset)
    if notice.is_for_blocks and (problem := describe_scattering(loader)):
        warn_user(f"DataLoader: {problem}")
        return Notice()
    return Notice() if has_unknown_samplers(loader) else notice


class Cursor:
    """Draws an epoch's key and starts its sampler. Any of its calls may be interrupted, and then be made again.

    Attributes:
        delivered: The number of the first batch that has not been delivered.
        seeder: What the workers' seed is drawn from.
        is_empty: Whether it started with no batch left.
    """

    def __init__(self, loader: Any, restored: State | None) -> None:
        """Raises `ValueError` if the sampler cannot go on from that state."""
        self._loader = weakref.proxy(loader)
        self._sampler_epoch, self._read_ahead = get_sampler_epoch(loader), describe_read_ahead(loader)
        self._pools = SubstitutePools(find_all_indices(loader)) if loader.on_error == "skip" else None
        self._notice = _choose_notice(loader)
        self._batches: dict[int, Sampled] = {}
        self.delivered = self._forgotten = self._reach = 0
        self._is_seeded, self._must_be_alone = loader._seeds_samples, False
        self._pass = SamplerPass(loader, loader._history)
        self._before = dict(self._pass.start)
        self._after: dict[str, str] | None = None
        self._resumed: State | None = None
        try:
            self._begin(loader, restored)
        except BaseException:
            self.undo()
            raise

    def _begin(self, loader: Any, restored: State | None) -> None:
        if restored is not None:
            if restored.epoch_variables is not None and restored.sampler_epoch == self._sampler_epoch:
                self._resume(loader, restored)
            else:
                check_carried(restored, self._before, self._loader)
        self.is_empty = not self._reach_batch(self.delivered)
        self.seeder = self._pass.sampling.seeder

    def _keep(self, sampled: Sampled) -> None:
        if self._pools is not None:
            self._pools.add(sampled.samples - len(sampled.indices), sampled.indices)
        if sampled.batches > self._forgotten:
            self._batches[sampled.batches - 1] = sampled

    def _reach_batch(self, number: int) -> bool:
        """Whether there is such a batch."""
        sampler = self._pass
        while sampler.last.batches <= number and not sampler.is_over:
            sampler.advance(self._keep)
        return sampler.last.batches > number

    def _reach_position(self, position: int) -> None:
        sampler = self._pass
        while sampler.last.samples < position and not sampler.is_over:
            sampler.advance(self._keep)
            if not sampler.last.indices:  # an endless sampler of empty batches
                break

    def _resume(self, loader: Any, state: State) -> None:
        self.delivered = self._forgotten = state.batches
        self._resumed = state
        self._reach, is_own = state.reach, not is_from_other_rank(state, self._loader)
        start = select_for_rank(state, state.epoch_variables or {}, self._loader)
        is_trusted = not is_own and is_distributed(self._loader)
        if is_trusted:
            check_other_rank(state, start, loader)

        def is_kept(name: str, text: str) -> bool:
            """The rest of the epoch needs a generator as the sampler has left it, if nothing else draws from it."""
            if name == "torch" and not self._pass.is_watched:
                return False
            if is_own and state.sampled is not None:
                return text == state.variables.get(name, text)
            return name != "torch" or name in self._pass.lazy or text == state.variables.get(name)

        run = self._pass_delivered if state.sampled is None else partial(self._pass_again, is_trusted=is_trusted)
        self._pass.replay(start, partial(run, state), is_kept)
        self._must_be_alone = state.sampled is not None and state.read_ahead != self._read_ahead

    def _pass_again(self, state: State, is_trusted: bool) -> None:
        sampler = self._pass
        self._reach_batch((state.sampled or 0) - (not state.has_ended))
        is_same = (sampler.last.batches, sampler.last.digest) == (state.sampled, state.digest)
        if not (is_same or is_trusted):
            raise ValueError(describe_other_order(state, self._loader))
        sampler.shared |= set(state.shared)

    def _pass_delivered(self, state: State) -> None:
        """The state does not tell how far ahead the sampler had been asked, but torch's generator may show it."""
        sampler, digest = self._pass, 0
        while sampler.last.batches < state.batches and self._reach_batch(sampler.last.batches):
            digest = digest_indices_v1(sampler.last.indices, digest)
        is_same = sampler.last.batches == state.batches and state.digest in (digest, sampler.last.digest)
        if not is_same and (sampler.lazy or not is_distributed(self._loader)):
            raise ValueError(describe_other_order(state, self._loader))
        self._reach_batch(0)  # even with none delivered, it must start from the epoch's variables
        batches, samples = _V1_READ_AHEAD
        end = sampler.last.samples + batches * len(sampler.last.indices) + samples
        variables = sampler.find_variables()
        while sampler.is_watched and "torch" in state.variables and not sampler.is_over:
            if sampler.last.samples >= end or variables.read_generators()["torch"] == state.variables["torch"]:
                break
            end -= not sampler.last.indices
            sampler.advance(self._keep)

    def list_unsettled(self) -> set[str]:
        return self._pass.list_unsettled()

    def get_unread_state(self) -> State | None:
        """The state that it has gone on from, until it delivers a batch."""
        return self._resumed if self._resumed and self._resumed.batches == self.delivered else None

    @property
    def state(self) -> State:
        """The epoch's part of the loader's state."""
        sampler, variables = self._pass, self._pass.note_changes()
        delivered = min(self.delivered, sampler.last.batches)
        state = State(
            epoch_variables=variables.select(sampler.start),
            sampler_epoch=self._sampler_epoch,
            batches=delivered,
            reach=self._reach,
        )
        if draws_only_at_start(self._loader):
            return replace(state, sampled=None, digest=self._batches[delivered - 1].digest if delivered else 0)
        return replace(
            state,
            sampled=sampler.last.batches,
            has_ended=sampler.has_ended,
            digest=sampler.last.digest,
            shared=sorted(sampler.shared),
            read_ahead=self._read_ahead,
        )

    def get_request(self, number: int) -> Request | None:
        """For any batch that has not been delivered. None is past the end."""
        while self._forgotten < self.delivered - 1:
            self._batches.pop(self._forgotten, None)
            self._forgotten += 1
        if not self._reach_batch(number):
            return None
        sampled, key, pool = self._batches[number], self._pass.sampling.key, None
        upcoming = self._list_upcoming(sampled)
        if (pools := self._pools) is not None and self._notice.is_for_blocks and not (pools.is_complete or self._reach):
            pool = [*sampled.indices, *upcoming]  # any others would cost a block each
        elif pools is not None:
            horizon = find_horizon(sampled.samples, self._reach)
            if not pools.is_complete:
                self._reach_position(horizon)
            pool = pools.draw(key, horizon, self._pass.last.samples) or None
        if self._must_be_alone and self._pass.shared:
            raise ValueError(ANOTHER_READ_AHEAD)
        position = (key >> 32 << 32) + sampled.samples - len(sampled.indices)
        return Request(
            sampled.indices, key & 0xFFFFFFFF, position, pool, sampled.item, self._is_seeded, upcoming=upcoming
        )

    def _list_upcoming(self, sampled: Sampled) -> list[int]:
        later = sampled.batches - 1 + (ahead := self._notice.count_steps(len(sampled.indices)))
        return self._notice.select(self._batches[later].indices) if ahead and self._reach_batch(later) else []

    def widen_substitutes(self, error: BaseException, number: int | None = None) -> bool:
        """Whether a batch that has given up skipping is worth another try, with substitutes from further ahead.

        A sampler may be endless, or follow the training, so it is read far ahead only when that is needed.
        """
        if self._pools is None or self._pools.is_complete or not is_giving_up(error):
            return False
        sampled = self._batches.get(self.delivered if number is None else number, self._pass.last)
        if self._notice.is_for_blocks and not self._reach:
            self._reach = _REACHES[0]
            return True
        has_all = self._pass.is_over and find_horizon(sampled.samples, self._reach) >= self._pass.last.samples
        dataset = self._loader.dataset
        is_far_enough = isinstance(dataset, Sized) and self._reach >= _MAX_PASSES * len(dataset)
        if has_all or is_far_enough or self._reach >= _REACHES[-1]:
            return False
        self._reach = next(reach for reach in _REACHES if reach > self._reach)
        return True

    def note_progress(self, steps: int) -> None:
        """For when the loop is about to have had so many batches. The sampler has been asked for them already."""

    def note_start(self) -> None:
        """Ends what `undo` takes back. It is for when the first batches have been asked for."""
        self._after = self._pass.find_variables().read()

    def undo(self) -> None:
        """Takes back what starting the epoch did to each variable that nothing else has changed since."""
        now = (variables := self._pass.find_variables()).read()
        after, made = self._after or now, [name for name, text in self._pass.start.items() if text == ABSENT]
        before = dict.fromkeys(made, ABSENT) | self._before
        variables.write({name: text for name, text in before.items() if now.get(name) == after.get(name)})
