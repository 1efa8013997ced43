"""The back end that runs primitives on CPU threads."""

import os

from stoker import _native

if _requested := os.environ.get("STOKER_INSTRUCTION_SET"):
    try:
        _native.select_instruction_set(_requested)
    except ValueError as _error:
        raise ValueError(f"STOKER_INSTRUCTION_SET: {_error}") from None
