"""A state machine that disturbs a run at random, and compares what it delivers with an undisturbed run's list."""

import contextlib
import copy
import errno
import json
import os
import re
import resource
import signal
import time
import traceback
from collections import deque
from pathlib import Path

import numpy as np
import psutil

import stoker
from tests.support import images
from tests.support.interrupts import interrupt_at

FILES = 23
_MOST_SPOILT = 3


def _encode(number):
    return images.encode(np.full((4, 4, 3), number + 1, np.uint8), "PNG")


def _replace(path, content):
    """At once, so that no reader sees a part."""
    (new := Path(path).parents[1] / "new").write_bytes(content)
    new.replace(path)


def write_files(folder):
    (folder / "class").mkdir(parents=True)
    paths = [str(folder / "class" / f"{number:02}.png") for number in range(FILES)]
    for number, path in enumerate(paths):
        _replace(path, _encode(number))
    return paths


@contextlib.contextmanager
def _without_descriptors():
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (3, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)


def _find_number(name):
    """In a file's path, or in the name of a sample whose file the loader does not know."""
    return int(re.findall(r"\d+", name)[-1])


def _list_samples(parts):
    """Each sample's number and draw. It checks that the image is its label's."""
    samples = []
    for pixels, labels, draws, _ in parts:
        for image, label, draw in zip(pixels, labels, draws, strict=True):
            assert (image == label.item() + 1).all(), f"label {label} came with image {image.max() - 1}"
            samples.append((label.item(), draw.item()))
    return samples


class Expectation:
    """The batches of a run that nothing disturbs, over sound files, without workers."""

    def __init__(self, subject, paths):
        self._subject, self._paths, self._runs = copy.copy(subject), paths, {}

    def get_batch(self, epoch, step):
        """None at an epoch's end."""
        seed, number = epoch
        if seed not in self._runs:
            self._runs[seed] = self._subject.run_undisturbed(self._paths, seed), [[]]
        upcoming, epochs = self._runs[seed]
        while number >= len(epochs) or (number == len(epochs) - 1 and step >= len(epochs[number])):
            if (batch := next(upcoming)) is None:
                epochs.append([])
            else:
                epochs[-1].append(_list_samples(self._subject.to_parts(batch)))
            self._check_whole(epochs)
        return epochs[number][step] if step < len(epochs[number]) else None

    def _check_whole(self, epochs):
        """Each pass over the files has each of them once."""
        if self._subject.is_exact:
            numbers = [number for batches in epochs for batch in batches for number, _ in batch]
            assert epochs[-1] or len(numbers) == FILES * (len(epochs) - 1)
            for start in range(0, len(numbers) - FILES + 1, FILES):
                assert sorted(numbers[start : start + FILES]) == list(range(FILES))


class Machine:
    """The model is `epoch` and `step`, the place of the batch that is due.

    An epoch is the seed that the script has set last, and the number of epochs since.

    Attributes:
        spoilt: The files that are bad now.
        ever_spoilt: Those that the subject may have found bad. It reads ahead, so either version may arrive.
        always_spoilt: Those that it cannot have found sound.
        log: The steps so far, for a failure's report.
    """

    def __init__(self, subject, rng, folder):
        self.subject, self.rng, self.log = subject, rng, []
        self.expectation = Expectation(subject, write_files(folder / "sound"))
        self.paths = write_files(folder / "used")
        self.epoch, self.step, self.is_in_loop = (0, 0), 0, False
        self.spoilt, self.saved, self.held = deque(), [], deque(maxlen=3)
        self._start()

    def run(self, steps):
        weights = {
            self.next: 12,
            self.interrupt: 6,
            self.save: 2,
            self.restore: 1,
            self.change_workers: 0.4 if self.subject.with_processes else 1,
            self.spoil_file: 1,
            self.fork: 0.3,
            self.starve: 0.1,
            self.leave_loop: self.subject.has_epochs,
            self.kill_worker: self.subject.with_processes,
        }
        try:
            for action in self.rng.choices(list(weights), list(weights.values()), k=steps):
                self.log.append(f"{action.__name__} at {self.epoch}, {self.step}")
                action()
                self._check_held()
        except BaseException as error:
            error.add_note("\n".join([repr(self.subject), *self.log[-25:]]))
            raise

    def _start(self):
        self.subject.start(self.paths, workers := self.rng.randrange(3))
        self.log.append(f"  {workers} workers")
        self.ever_spoilt, self.always_spoilt = set(self.spoilt), set(self.spoilt)
        self.worker, self.was_killed, self.was_starved = None, False, False

    def _check_held(self):
        for batch, samples in self.held:
            assert _list_samples(self.subject.to_parts(batch)) == samples, "a held batch has changed"

    def _check_batch(self, batch, due):
        parts = self.subject.to_parts(batch)
        samples = _list_samples(parts)
        assert due is not None, f"{samples} came after the epoch's end"
        assert len(samples) == len(due), f"{samples} came in place of {due}"
        for (number, draw), (due_number, due_draw) in zip(samples, due, strict=True):
            is_substitute = self.subject.on_error == "skip" and due_number in self.ever_spoilt
            assert (number == due_number or is_substitute) and draw == due_draw, f"{samples} came in place of {due}"
            assert number not in self.always_spoilt
        self.held.append((batch, samples))
        self.worker = parts[0][3].flat[0].item()

    def _enter_loop(self):
        if not self.is_in_loop:
            self.subject.enter(self.epoch[0], is_at_end=self.expectation.get_batch(self.epoch, self.step) is None)
            self.is_in_loop = True

    def next(self, disturbance=None):
        due = self.expectation.get_batch(self.epoch, self.step)
        self._enter_loop()
        try:
            with disturbance or contextlib.nullcontext() as probe:
                batch = self.subject.take()
        except StopIteration:
            assert due is None, f"the epoch ended before {due}"
            self.epoch, self.step, self.is_in_loop = (self.epoch[0], self.epoch[1] + 1), 0, False
        except (stoker.DataError, OSError) as error:
            if self.was_starved and getattr(error, "errno", None) == errno.EMFILE:
                self.log.append("  no descriptor")
                self.step += self.subject.opens_files and error.filename in self.paths  # an error in the user's code
                return
            assert self.subject.on_error == "raise", error
            assert any(self.paths[number] in str(error) for number, _ in due or () if number in self.ever_spoilt), error
            self.log.append("  bad file")
            self.step += 1
        except RuntimeError:
            if not self.was_killed:
                raise
            self.log.append("  worker died")
            if self.rng.random() < 0.5:
                self.change_workers()
        else:
            if probe and probe.escaped:
                self.log.append(f"  interrupted at {probe.where}")
                return
            self._check_batch(batch, due)
            self.step += 1
            assert {_find_number(name) for name in self.subject.target.skipped} <= self.ever_spoilt

    def interrupt(self):
        self.next(interrupt_at(int(2 ** self.rng.uniform(0, 10)) - 1))

    def starve(self):
        self.was_starved = True
        self.next(_without_descriptors())

    def leave_loop(self):
        self._enter_loop()
        self.epoch, self.step, self.is_in_loop = self.subject.leave(self.epoch, self.step > 0), 0, False
        self._enter_loop()

    def save(self):
        self.saved.append((json.dumps(self.subject.save()), self.epoch, self.step))

    def _go_to(self, state, epoch, step):
        self.subject.restore(json.loads(state))
        self.epoch, self.step, self.is_in_loop = epoch, step, False
        self.log.append(f"  to {epoch}, {step}")

    def restore(self):
        if self.saved:
            self._go_to(*self.rng.choice(self.saved))

    def change_workers(self):
        self.save()
        self._start()
        self._go_to(*self.saved[-1])

    def spoil_file(self):
        if len(self.spoilt) == _MOST_SPOILT:
            _replace(self.paths[healed := self.spoilt.popleft()], _encode(healed))
            self.always_spoilt.discard(healed)
        number = self.rng.choice([number for number in range(FILES) if number not in self.spoilt])
        self.spoilt.append(number)
        self.ever_spoilt.add(number)
        _replace(self.paths[number], self.rng.choice([b"", b"text"]))

    def kill_worker(self):
        if self.worker not in [child.pid for child in psutil.Process().children()]:
            return
        self.was_killed = True
        # torch raises from its handler of SIGCHLD, wherever this thread is by then.
        with contextlib.suppress(RuntimeError, ChildProcessError):
            os.kill(self.worker, signal.SIGKILL)
            os.waitid(os.P_PID, self.worker, os.WEXITED | os.WNOWAIT)
            time.sleep(0.1)
        self.worker = None

    def fork(self):
        """The child waits until the parent has dropped its batches and made more, and then goes on by itself."""
        wait, signal_child = os.pipe()
        if (child := os.fork()) == 0:
            try:
                os.read(wait, 1)
                self._check_held()
                for _ in range(4):
                    self.next()
            except BaseException:
                traceback.print_exc()
                os._exit(1)
            os._exit(0)
        try:
            self.held.clear()
            for _ in range(6):
                self.next()
        finally:
            os.write(signal_child, b".")
            status = os.waitpid(child, 0)[1]
            os.close(wait)
            os.close(signal_child)
        assert status == 0, "the forked child failed"
