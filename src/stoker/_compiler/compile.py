"""The compiler's entry point: from a graph of primitives to a program."""

from stoker._compiler.passes import PASSES
from stoker._compiler.placement import HasKernel
from stoker._compiler.program import Graph, Program
from stoker._compiler.schedule import schedule


def compile(graph: Graph, *, optimize: bool = True, has_kernel: HasKernel | None = None) -> Program:
    """Optimizes the graph in place and schedules it. Call it inside the scope in which the graph was made.

    Args:
        has_kernel: Tells whether the GPU can compute a tensor. None compiles for the CPU only.
    """
    for run_pass in PASSES if optimize else ():
        run_pass(graph)
    return schedule(graph) if has_kernel is None else schedule(graph, has_kernel)
