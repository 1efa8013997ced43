"""From a stage's operators to a scheduled program of columns and primitives."""

from collections.abc import Container, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from stoker._compiler.compile import compile
from stoker._compiler.frames import lower_by_frame, runs_by_frame
from stoker._compiler.placement import HasKernel
from stoker._compiler.program import Graph, Program
from stoker._compiler.stages import Stage
from stoker._core.trouble import is_machine_trouble
from stoker._ir.columns import Column, Condition, cast, require
from stoker._ir.nodes import MERGE, Branch, Node, Port, RandomKey
from stoker._ir.primitives import Tensor
from stoker._ir.scope import Scope
from stoker._ir.tensors import TensorType, load_batch, scalar_of


def lower_node(node: Node, inputs: Sequence[Any], arguments: Mapping[str, Any]) -> Any:
    """Runs an operator's body, and adds the user's file and line to its errors."""
    try:
        return node.operator.lower(inputs, arguments)
    except (TypeError, ValueError, NotImplementedError, OSError) as error:
        if is_machine_trouble(error) and getattr(error, "errno", None):  # a new error would lose the number
            error.add_note(node.describe("the system could not serve this call"))
            raise
        kind = ValueError if isinstance(error, ValueError) else type(error)
        raise kind(node.describe(error)).with_traceback(error.__traceback__) from None


def compile_stage(
    stage: Stage,
    types: Sequence[TensorType | None],
    keys: Mapping[Node, RandomKey],
    data: Container[Node],
    optimize: bool,
    has_kernel: HasKernel | None = None,
    gpu_index: int = 0,
) -> Program:
    """Lowers a stage to primitives, and compiles them.

    Args:
        types: The types of the stage's inputs. None marks an input from a branch that no sample took. The nodes that
            depend on such an input are left out, up to the merge of that branch.
        data: The nodes whose results depend on the samples' contents.
        has_kernel: Tells whether the GPU can compute a tensor. None compiles for the CPU only.
    """
    with Scope(share_tensors=optimize, gpu_index=gpu_index).enter() as scope:
        inputs = [Column(None, from_data=port.node in data) for port in stage.inputs]
        tensors = {
            port: load_batch(batch, kind) for port, batch, kind in zip(stage.inputs, inputs, types, strict=True) if kind
        }
        for port, tensor in tensors.items():
            tensor.on_gpu = has_kernel is not None and port.node.device != "cpu"
        guards: dict[Branch | None, Condition] = {None: True}

        def guard_of(branch: Branch | None) -> Condition:
            if branch not in guards:
                assert branch is not None
                scope.guard = around = guard_of(branch.parent)
                holds = cast(scalar_of(tensors[branch.predicate], "a condition"), bool)
                guards[branch] = around & (holds if branch.taken else np.logical_not(holds))
            return guards[branch]

        for node in stage.nodes:
            if missing := [port for port in node.ports_read() if port not in tensors]:
                sides = [port for port in node.inputs[1:] if port not in missing]
                if node.operator.name == MERGE and sides and missing[0] in node.inputs[1:] and len(missing) == 1:
                    tensors[Port(node)] = tensors[sides[0]]
                continue
            scope.origin, scope.random_key = node, keys.get(node)
            scope.on_gpu = has_kernel is not None and node.device != "cpu"
            scope.guard = guard_of(node.branch)
            for branch in node.find_foreign_branches():
                computed, scope.guard = guard_of(branch), guard_of(node.branch)
                require(computed, "it reads a node that was made in a branch which this sample did not take")
            if runs_by_frame(node, tensors):
                results = lower_by_frame(node, tensors, partial(compile_stage, optimize=optimize))
            else:
                arguments = {name: tensors[v] if isinstance(v, Port) else v for name, v in node.arguments.items()}
                results = lower_node(node, [tensors[port] for port in node.inputs], arguments)
            for output, tensor in enumerate([results] if isinstance(results, Tensor) else results):
                tensors[Port(node, output)] = tensor

        graph = Graph(inputs, [tensors[port] for port in stage.outputs if port in tensors], scope.checks)
        program = compile(graph, optimize=optimize, has_kernel=has_kernel)
        made = iter(program.outputs)
        program.outputs = [next(made) if port in tensors else None for port in stage.outputs]
        return program
