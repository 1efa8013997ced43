"""A compiled program as text."""

from collections import Counter
from collections.abc import Iterator, Sequence

from stoker._compiler.program import Program, Segment
from stoker._ir import primitives as p
from stoker._ir.columns import Column, is_known, is_same


def _describe_primitive(tensor: p.Tensor) -> str:
    match primitive := tensor.primitive:
        case p.Decode(extent=extent):
            return "the whole image" if all(map(is_same, extent, tensor.shape)) else "a window"
        case p.Slice():
            return "read in place"
        case p.Copy(source, origin, border, affine=affine):
            pads = not all(is_known(start, 0) for start in origin) or not all(map(is_same, source.shape, tensor.shape))
            return ", ".join([f"{border.name.lower()} padding"] * pads + ["normalized"] * (affine is not None))
        case p.Expression(root):
            counts = Counter(part.operation for part in root.in_order() if isinstance(part, p.Term))
            return "one pass: " + ", ".join(name if n == 1 else f"{n} x {name}" for name, n in counts.items())
        case p.Resample(samplings=(sampling, _)) if not isinstance(sampling.filter, Column):
            name = p.Filter(int(sampling.filter)).name.lower()
            return name + ", padded as it reads" * (primitive.padding is not None) + ", mirrored" * primitive.mirrored
        case p.Random():
            return "normal" if primitive.normal else "uniform"
    return primitive.describe_options()


def _describe_segment(segment: Segment) -> str:
    planning = f"plan {len(segment.columns)} columns for the batch"
    if segment.on_gpu and segment.tensors:
        return f"{planning}, then on the GPU, in {len(segment.launches)} launch{'es' * (len(segment.launches) != 1)}:"
    return planning + (", then for each sample:" if segment.tensors else "")


def _describe_transfer(tensor: p.Tensor, segment: Segment, planned: set[object]) -> str:
    if isinstance(tensor.primitive, p.Load) and tensor.on_gpu != segment.on_gpu:
        return "downloaded" if tensor.on_gpu else "uploaded"
    if tensor in segment.uploaded:
        return "into pinned memory, uploaded"
    return "downloaded for planning" if segment.on_gpu and segment.outputs.get(tensor) in planned else ""


def explain(program: Program, input_names: Sequence[str]) -> Iterator[str]:
    """Lines that list each segment's primitives. Scalars that come from planning are left out."""
    batches = dict(zip(program.inputs, input_names, strict=True))
    names: dict[p.Tensor, str] = {}
    conditions: dict[Column, int] = {}
    columns = [column for segment in program.segments for column in segment.columns]
    addresses = {t.primitive.addresses for s in program.segments for t in s.tensors if isinstance(t.primitive, p.Load)}
    planned: set[object] = {v for c in columns if c not in addresses for v in c.arguments if isinstance(v, Column)}
    for segment in program.segments:
        loads = set(segment.loads.values())
        yield _describe_segment(segment)
        for source, load in segment.loads.items():
            is_due = source in names and not any(source in earlier.uploaded for earlier in program.segments)
            if is_due and (transfer := _describe_transfer(load, segment, set())):
                yield f"  {names[source]} is {transfer}"
        for tensor in segment.tensors:
            primitive = tensor.primitive
            if tensor in loads or (
                isinstance(primitive, p.Table) and tensor.fixed_size == 1 and tensor not in segment.outputs
            ):
                continue
            names[tensor] = f"t{len(names)}"
            operands = [names[source] for source in primitive.inputs() if source in names]
            if isinstance(primitive, p.Load):
                operands = [batches.get(primitive.batch, "frames")]
            shape = ", ".join("?" if isinstance(size, Column) else str(size) for size in tensor.shape)
            notes = [
                _describe_primitive(tensor),
                "output" if tensor in segment.outputs else "",
                _describe_transfer(tensor, segment, planned),
            ]
            if isinstance(tensor.guard, Column):
                notes.append(f"only in branch {conditions.setdefault(tensor.guard, len(conditions) + 1)}")
            if tensor.origin is not None:
                notes.append(f"from {tensor.origin.operator.name}")
            line = (
                f"{names[tensor]} = {primitive.name}({', '.join(operands)}) -> {tensor.dtype}[{shape}] {tensor.layout}"
            )
            yield f"  {line:<64} {'; '.join(filter(None, notes))}".rstrip()
