"""The main loop of a worker process."""

import faulthandler
import os
import pickle
import random
import sys
import threading
import time
from collections.abc import Callable
from typing import Any

import numpy as np

from stoker._runtime.user_code.calls import Raised, call_each
from stoker._runtime.workers.channel import Channel
from stoker._runtime.workers.remote_errors import PickledError


def _exit_with_parent(parent: int) -> None:
    """Exits when the parent is gone. A killed parent cannot stop its workers, and a busy worker would not notice."""
    while os.getppid() == parent:
        time.sleep(0.2)
    os._exit(0)


def _prepare_libraries(seed: int, prepared: set[str]) -> None:
    """Seeds torch and OpenCV and limits their threads. Runs before each request, as they may be imported late."""
    if "torch" in sys.modules and "torch" not in prepared:
        prepared.add("torch")
        sys.modules["torch"].set_num_threads(1)
        sys.modules["torch"].manual_seed(seed)
    if "cv2" in sys.modules and "cv2" not in prepared:
        prepared.add("cv2")
        sys.modules["cv2"].setNumThreads(1)
        sys.modules["cv2"].setRNGSeed(seed % 2**31)


def serve(socket: int, memory: int, parent: int, seed: int) -> None:
    """Answers requests until the parent closes the socket. The first request for a function includes its pickle."""
    for descriptor in (socket, memory):
        os.set_inheritable(descriptor, False)
    faulthandler.enable()
    threading.Thread(target=_exit_with_parent, args=(parent,), daemon=True).start()
    channel = Channel(socket, memory)
    functions: dict[int, Callable[..., Any]] = {}
    prepared: set[str] = set()
    while True:
        try:
            number, pickled, calls = channel.receive()
        except (EOFError, OSError):
            return
        try:
            if number not in functions:
                first = not functions
                functions[number] = pickle.loads(pickled)
                if first:
                    # After the user's modules are imported, since one of them may seed every process alike.
                    random.seed(seed)
                    np.random.seed(seed % 2**32)
            _prepare_libraries(seed, prepared)
            outcomes = call_each(functions[number], calls)
        except Exception as error:
            error.add_note("A worker process could not load the function. It must be able to import all that it uses.")
            outcomes = [Raised(error)]
        if isinstance(outcomes[-1], Raised):
            outcomes[-1] = PickledError.from_error(outcomes[-1].error)
        sys.stdout.flush()
        try:
            channel.send((number in functions, outcomes))
        except OSError:
            return
