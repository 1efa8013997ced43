"""DALI's Numba operator has another calling convention than ours. Importing it says so."""

raise ImportError(
    "stoker has no numba_function. stoker.native_operator runs a Numba function inside the pipeline, without the GIL: "
    "see help(stoker.native_operator)"
)
