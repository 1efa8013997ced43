"""Hands a kernel's source to Triton."""

import dataclasses
import functools
import hashlib
import linecache
import textwrap
import threading
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
import triton
import triton.language as tl
from triton.language.extra import libdevice

from stoker._backends.triton.availability import is_interpreted

# Every intermediate keeps its rounding, as on the CPU.
OPTIONS = {"num_warps": 4, "num_stages": 1, "enable_fp_fusion": False}

# A grid's second axis is limited. The number is even, so that each part of a table is aligned like the first.
_MAX_ROWS = 65534
_HEAD = "def kernel(table, BY: tl.constexpr, BX: tl.constexpr):\n"
# The interpreter patches Triton's modules while it runs, and two threads should not compile one kernel.
lock = threading.RLock()


class _NumpyLibrary:
    """The interpreter has no libdevice."""

    def __getattr__(self, name: str) -> Callable[..., Any]:
        from triton.runtime.interpreter import TensorHandle

        function = getattr(np, name)

        def call(*operands: Any) -> Any:
            shaped = max(operands, key=lambda operand: len(operand.shape))
            data = function(*(operand.handle.data for operand in operands))
            kind = tl.block_type(shaped.dtype, list(data.shape)) if shaped.shape else shaped.dtype
            return tl.tensor(TensorHandle(data, shaped.dtype), kind)

        return call


class _InterpretedFolds:
    """Interpreted `sum` and the like. Triton's own are for hardware if it was imported without the interpreter."""

    def __getattr__(self, name: str) -> Any:
        from triton.runtime.interpreter import InterpretedFunction

        return InterpretedFunction(getattr(tl, name).fn)


@functools.lru_cache(maxsize=1024)
def make_jit_function(source: str, interpreted: bool) -> Any:
    text = _HEAD + textwrap.indent(source, "    ") + "\n"
    name = f"/stoker/kernel_{hashlib.sha256(text.encode()).hexdigest()[:16]}.py"
    # Triton reads a function's source back through this cache, so no file is needed.
    linecache.cache[name] = len(text), None, text.splitlines(keepends=True), name
    scope: dict[str, Any] = {"__name__": __name__, "tl": tl, "library": libdevice, "folds": tl}
    if interpreted:
        from triton.runtime.interpreter import interpreter_builder as builder

        # It would compute each integer operation again in 64 bits, for a check that only debugging turns on.
        builder.options = dataclasses.replace(builder.options, sanitize_overflow=False)
        scope |= {"library": _NumpyLibrary(), "folds": _InterpretedFolds()}
    exec(compile(text, name, "exec"), scope)
    return triton.jit(scope["kernel"])


def launch(source: str, table: torch.Tensor, rows: int, tiles: int, tile_shape: tuple[int, int]) -> None:
    """Launches the kernel on torch's current stream."""
    with lock:
        for first in range(0, rows, _MAX_ROWS):
            part = table[first * (len(table) // rows) :] if first else table
            make_jit_function(source, is_interpreted())[tiles, min(rows - first, _MAX_ROWS)](
                part, *tile_shape, **OPTIONS
            )
