"""Fuses a data set's reading, decoding and transforms into one program, or says why that cannot be done."""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import torch

from stoker._core.trouble import is_machine_trouble
from stoker._frontends.vision.datasets.base import JointTransform, StandardTransform, VisionDataset
from stoker._frontends.vision.datasets.files import SampleReader
from stoker._frontends.vision.datasets.installed import adapt_dataset
from stoker._frontends.vision.datasets.records.base import RecordDataset
from stoker._frontends.vision.datasets.video import VideoFolder
from stoker._frontends.vision.loading.annotations import (
    AnnotatedFiles,
    list_point_outputs,
    split_transforms,
    trace_steps,
)
from stoker._frontends.vision.loading.array_pipelines import batch_pipeline, trace_pipeline
from stoker._frontends.vision.loading.indices import list_members
from stoker._frontends.vision.tracing.chains import (
    apply,
    find_nested_graph_break,
    flatten_steps,
    make_guard,
    name_of,
)
from stoker._frontends.vision.tracing.outputs import prepare_output
from stoker._frontends.vision.twins.unpatched import translate_for_engine
from stoker._io.locations import is_url
from stoker._ir.columns import Column
from stoker._ir.primitives import Tensor
from stoker._ir.scope import Scope, current_scope
from stoker._ir.tensors import TensorType, load_batch, scalar_of
from stoker._lazy.arrays.batches import BatchedPipeline
from stoker._lazy.branches import switch
from stoker._lazy.kinds import TENSORS, Kind
from stoker._lazy.trace import Trace
from stoker._lazy.tracers import GraphBreak, ImageTracer, PointsTracer, Tracer
from stoker._lazy.trees import flatten

# Each is a branch of one program.
_MAX_TRANSFORMS = 16
_PATHS_PROBED = 64


def separate_transforms(dataset: Any) -> StandardTransform | JointTransform | str:
    if isinstance(member := adapt_dataset(dataset), VisionDataset):
        return member._separate_transforms()
    return f"{type(dataset).__name__}.__getitem__ is not stoker's"


def _trace_transform(transform: Any, image: Any) -> Any:
    return (trace_pipeline if isinstance(transform, BatchedPipeline) else apply)(transform, image)


class TracedOutputs(NamedTuple):
    """What leaves the program.

    Attributes:
        values: Its outputs.
        structure: That around `leaves`.
        gpu: The one that it uses, if any.
        leaves: The sample's values. Boxes take two of the outputs, and what is only passed on takes none.
    """

    values: list[ImageTracer]
    structure: Any
    gpu: int | None
    leaves: list[Tracer]


@dataclass
class FusedDataset:
    """A data set whose members are all read in the same way, and whose transforms can all be compiled.

    Attributes:
        transforms: The distinct transforms of the members.
        members: By the id of each member that `locate` gives: the number of its transform, and its `target_transform`.
        has_twins: Whether some of the transforms stand for others, which may take what these refuse.
        has_records: Whether any member is a `RecordDataset`, whose targets come with its images.
        is_remote: Whether images seem to lie behind URLs.
        rests: By a transform's number, the steps of it that the program leaves out, if any.
    """

    reader: SampleReader | AnnotatedFiles
    transforms: list[Any]
    members: dict[int, tuple[int, Any]]
    size: int
    default_dtype: torch.dtype
    has_twins: bool
    rank: int
    has_records: bool
    is_remote: bool

    def __post_init__(self) -> None:
        self._snapshot = make_guard(*self.transforms)
        self.is_annotated = isinstance(self.reader, AnnotatedFiles)
        self.rests = [split_transforms(step)[1] if self.is_annotated else None for step in self.transforms]

    def matches(self, other: "FusedDataset") -> bool:
        return self == other and self._snapshot.holds()

    def trace_transforms(
        self, choice: Tensor, fetched: Sequence[Tensor], gpu: int | None, stacks: bool
    ) -> TracedOutputs:
        """Traces decoding and the transform that `choice` selects. With `gpu`, every transform runs there.

        Args:
            stacks: Whether `default_collate` will make tensors of arrays, which then need not leave the GPU.
        """
        on_gpu = TENSORS | Kind.ARRAY if stacks else TENSORS
        with Trace().enter() as trace:
            current_scope().on_gpu = False
            with trace.attribute_to("decoding"):
                sample: Any = self.reader.make_tracer(*fetched)
                number = scalar_of(choice, "the transform") if len(self.transforms) > 1 else 0
            if gpu is not None and not self.is_annotated:
                trace.use_gpu(gpu)
                sample = sample.replace(gpu=gpu)
            call = trace_steps if self.is_annotated else _trace_transform
            options = [(lambda: sample) if step is None else partial(call, step, sample) for step in self.transforms]
            leaves, structure = flatten(switch(number, options))
            results: list[ImageTracer] = []
            if self.is_annotated and trace.gpu is not None:
                raise GraphBreak("the transform moves a sample with annotations to a GPU")
            for leaf in leaves:
                if not isinstance(leaf, ImageTracer):
                    results += list_point_outputs(leaf) if isinstance(leaf, PointsTracer) else []
                    continue
                leaf = leaf if leaf.kind in on_gpu else leaf.replace(gpu=None)
                results.append(prepare_output(leaf, leaf.kind not in TENSORS, [result.tensor for result in results]))
            return TracedOutputs(results, structure, trace.gpu, leaves)

    def infer_outputs(self, choice: TensorType, gpu: int | None, stacks: bool) -> TracedOutputs:
        """Traces the transforms on placeholders, to learn the outputs' types before there is a graph."""
        with Scope(share_tensors=False).enter():
            first, *fetched = (load_batch(Column(None), kind) for kind in (choice, *self.reader.types))
            try:
                return self.trace_transforms(first, fetched, gpu, stacks)
            except Exception as error:
                if not self.has_twins or isinstance(error, GraphBreak) or is_machine_trouble(error):
                    raise
                raise GraphBreak(f"stoker's own transforms refuse it: {error}") from None


def _translate(transform: Any) -> Any:
    translated = translate_for_engine(transform)
    for step in flatten_steps([] if translated is None else [translated]):
        if reason := find_nested_graph_break(step):
            raise GraphBreak(f"the transform has {name_of(step)}: {reason}")
    return translated


def _is_remote(members: list[Any]) -> bool:
    """Judged by a few paths of each. Videos are left out, since many batches of clips would take too much memory."""
    for member in members:
        if isinstance(member, RecordDataset) and member._is_remote:
            return True
        if not isinstance(member, RecordDataset | VideoFolder):
            step = max(1, len(member) // max(2, _PATHS_PROBED // len(members)))
            with contextlib.suppress(TypeError, ValueError, LookupError):  # an odd sample fails in its turn
                if any(is_url(member._path(index)) for index in range(len(member) - 1, -1, -step)):
                    return True
    return False


def fuse_dataset(dataset: Any, rank: int = 0) -> FusedDataset:
    """Raises `GraphBreak`, with the reason, if the data set has to be called for each sample.

    Args:
        rank: As in a `Place`.
    """
    transform: Any
    pipelines: dict[tuple[int, Any], BatchedPipeline | None] = {}
    transforms: list[Any] = []
    numbered, media, has_twins = {}, [], False
    for member in (members := [*map(adapt_dataset, list_members(dataset))]):
        if isinstance(separate := separate_transforms(member), str):
            raise GraphBreak(separate)
        if isinstance(separate, JointTransform):
            reader, transform, change = AnnotatedFiles(separate.keys), separate.transform, None
        else:
            reader, change = member._sample_reader, separate.target_transform
            if (key := (id(separate.transform), type(member))) not in pipelines:
                pipelines[key] = batch_pipeline(separate.transform, member, reader, rank)
            transform = pipelines[key] or _translate(separate.transform)
            has_twins |= transform is not separate.transform
        if transform not in transforms:
            transforms.append(transform)
        numbered[id(member)] = transforms.index(transform), change
        media.append(reader)
    if any(reader != media[0] for reader in media):
        raise GraphBreak("the data set joins parts that are read in different ways")
    if len(transforms) > _MAX_TRANSFORMS:
        raise GraphBreak(f"the data set joins parts with more than {_MAX_TRANSFORMS} transforms")
    has_records, dtype = any(isinstance(member, RecordDataset) for member in members), torch.get_default_dtype()
    return FusedDataset(
        media[0], transforms, numbered, len(dataset), dtype, has_twins, rank, has_records, _is_remote(members)
    )
