"""The states of torch's, Python's and NumPy's random generators, as text."""

import base64
import copy
import ctypes
import json
import random
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch

from stoker._frontends.vision.loading.attributes import has_type

_TORCH_KINDS = {"torch": "cpu", "torch.cuda": "cuda"}
_KINDS = torch.Generator, random.Random, np.random.RandomState, np.random.Generator
_MT19937_BYTES = 625 * 4  # its words and its position


def is_generator(value: object) -> bool:
    return has_type(value, _KINDS) and not has_type(value, random.SystemRandom)


def list_global_generators() -> dict[str, Any]:
    return {"torch": torch.default_generator, "random": vars(random)["_inst"], "numpy": vars(np.random.mtrand)["_rand"]}


def _pack(array: Any) -> dict[str, str]:
    return {"dtype": array.dtype.str, "bytes": base64.b64encode(array.tobytes()).decode()}


def _unpack(fields: dict[str, Any]) -> Any:
    return np.frombuffer(base64.b64decode(fields["bytes"]), fields["dtype"]) if "dtype" in fields else fields


def dump_generator(generator: Any) -> str:
    """Its kind, a colon and its state."""
    if isinstance(generator, torch.Generator):
        kind = "torch.cuda:" if generator.device.type == "cuda" else "torch:"
        return kind + base64.b64encode(generator.get_state().numpy().tobytes()).decode()
    if isinstance(generator, random.Random):
        version, words, gauss = random.Random.getstate(generator)  # a subclass's may have any form
        return "Random:" + json.dumps([version, np.array(words, np.uint32), gauss], default=_pack)
    if isinstance(generator, np.random.RandomState):
        return "RandomState:" + json.dumps(generator.get_state(legacy=False), default=_pack)
    return "Generator:" + json.dumps(generator.bit_generator.state, default=_pack)


def load_generator(text: str, generator: Any = None) -> Any:
    """Sets the state of that generator, or of a new one, and returns it."""
    kind, _, body = text.partition(":")
    if kind in _TORCH_KINDS:
        generator = generator or torch.Generator(_TORCH_KINDS[kind])
        return generator.set_state(torch.frombuffer(bytearray(base64.b64decode(body)), dtype=torch.uint8))
    state = json.loads(body, object_hook=_unpack)
    if kind == "Random":
        generator = generator or random.Random()
        random.Random.setstate(generator, (state[0], tuple(state[1].tolist()), state[2]))
        return generator
    if generator is None:
        bits = {cls.__name__: cls for cls in np.random.BitGenerator.__subclasses__()}[state["bit_generator"]]
        generator = {"RandomState": np.random.RandomState, "Generator": np.random.Generator}[kind](bits())
    if kind == "RandomState":
        generator.set_state(state)
    else:
        generator.bit_generator.state = state
    return generator


def make_stand_in(generator: Any) -> Any:
    """A generator that takes the same states. It is of the base class, since a subclass may resist copying."""
    if isinstance(generator, torch.Generator):
        return generator.clone_state()
    if isinstance(generator, random.Random):
        return random.Random(0)
    base = np.random.RandomState if isinstance(generator, np.random.RandomState) else np.random.Generator
    return base(copy.deepcopy(generator._bit_generator))


def _read_memory(owner: object, view: Any) -> bytes:
    return bytes(view)


def _watch_memory(owner: object, address: int, size: int) -> Callable[[], object]:
    """It keeps the memory's owner alive."""
    return partial(_read_memory, owner, (ctypes.c_char * size).from_address(address))


def watch_generator(generator: Any) -> Callable[[], object]:
    """A function whose result changes with each draw.

    It is called for each batch, and Python and NumPy take ten times as long to copy their states word by word.
    """
    if isinstance(generator, torch.Generator):
        return lambda: generator.get_state().numpy().tobytes()
    if type(generator) is random.Random:
        header, size = object.__basicsize__, random.Random.__mro__[1].__basicsize__
        return _watch_memory(generator, id(generator) + header, size - header)
    if isinstance(generator, random.Random):
        return partial(random.Random.getstate, generator)
    bits = generator._bit_generator
    if type(bits) is np.random.MT19937:
        return _watch_memory(bits, bits.ctypes.state_address, _MT19937_BYTES)
    return lambda: repr(bits.state)
