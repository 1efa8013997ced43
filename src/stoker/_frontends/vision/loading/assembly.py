"""Turns what the engine has computed into the batch that torch's loader would give."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch.utils.data import default_collate

from stoker._backends.triton.batch import DeviceBatch
from stoker._core.batch import Batch
from stoker._frontends.vision.loading.annotations import build_leaf
from stoker._frontends.vision.loading.collation import has_users_collation
from stoker._frontends.vision.loading.fusion import FusedDataset, TracedOutputs
from stoker._frontends.vision.loading.requests import pin_batch
from stoker._frontends.vision.loading.seeding import COLLATION, SAMPLE, seed_call
from stoker._frontends.vision.tracing.outputs import stack_rows, to_torch, to_user_value
from stoker._lazy.kinds import TENSORS, Kind
from stoker._lazy.tracers import ImageTracer
from stoker._lazy.trees import flatten, unflatten
from stoker._runtime.evaluation import Result
from stoker._runtime.schedule import BatchSpec


def _to_collated(rows: Any, pixels: ImageTracer) -> torch.Tensor:
    if pixels.kind is not Kind.ARRAY:
        return to_torch(rows, pixels)
    rows = to_user_value(rows, pixels, None)
    return rows if isinstance(rows, torch.Tensor) else torch.from_numpy(rows)


class Assembler:
    """A result's first batch has each row's key in `targets`, and the others are the transform's outputs.

    Attributes:
        has_users_code: Whether `assemble` calls any. With `seeds`, it seeds the global generators for that.
    """

    def __init__(
        self,
        outputs: TracedOutputs,
        fused_dataset: FusedDataset,
        targets: dict[int, tuple[Any, Any]],
        collate: Callable[[Any], Any],
        pin_device: int | None,
        seeds: bool,
    ) -> None:
        self._outputs, self._targets, self._collate, self._pin_device = outputs, targets, collate, pin_device
        self._seed = seed_call if seeds else lambda *_: None
        self._is_annotated = fused_dataset.is_annotated
        # Strings are collated to whatever holds them, which in torch's loader is a tuple. Other data sets were
        # released with a list.
        self._column = tuple if fused_dataset.has_records else list
        self._stacks = self._can_stack()
        changes_targets = any(change is not None for _, change in fused_dataset.members.values())
        self.has_users_code = changes_targets or not self._stacks

    def _can_stack(self) -> bool:
        """What `_collate_inputs` takes for granted."""
        classes = tuple, list, dict, int, *(value.type for value in self._outputs.values)
        return self._collate is default_collate and not self._is_annotated and not has_users_collation(*classes)

    def is_current(self) -> bool:
        return self._stacks == self._can_stack()

    def _list_outputs(self, batches: Sequence[Batch]) -> list[list[Any]]:
        columns = [batch.tensors() if isinstance(batch, DeviceBatch) else batch.samples() for batch in batches]
        return [
            [to_user_value(*pair, None) for pair in zip(row, self._outputs.values, strict=True)]
            for row in zip(*columns, strict=True)
        ]

    def _list_inputs(self, batches: Sequence[Batch]) -> list[Any]:
        return [unflatten(row, self._outputs.structure) for row in self._list_outputs(batches)]

    def _list_annotated(self, result: Result, spec: BatchSpec) -> list[Any]:
        samples, keys = [], result.batches[0].dense().tolist()
        for row, outputs in enumerate(map(iter, self._list_outputs(result.batches[1:]))):
            target, rest = self._targets.pop(keys[row])
            leaves = [build_leaf(leaf, outputs, target) for leaf in self._outputs.leaves]
            sample = unflatten(leaves, self._outputs.structure)
            if rest is not None:
                self._seed(SAMPLE, spec.epoch, spec.offset + row)
            image, target = sample if rest is None else rest(*sample)
            samples.append((image, target))
        return samples

    def _call_collate(self, samples: list[Any]) -> Any:
        batch = self._collate(samples)
        return batch if self._pin_device is None else pin_batch(batch)

    def _collate_inputs(self, batches: Sequence[Batch]) -> Any:
        values, structure = self._outputs.values, self._outputs.structure
        wholes = [
            stack_rows(batch) if value.kind in TENSORS | Kind.ARRAY else None
            for value, batch in zip(values, batches, strict=True)
        ]
        if any(whole is None for whole in wholes):
            return default_collate(self._list_inputs(batches))
        # Collating the outputs' numbers shows what becomes of the structure around them.
        numbers, collated = flatten(default_collate([unflatten(range(len(wholes)), structure)]))
        tensors = [*map(_to_collated, wholes, values)]
        return unflatten([tensors[number] for number in numbers], collated)

    def _take_targets(self, result: Result, spec: BatchSpec | None) -> Any:
        targets = []
        for row, key in enumerate(result.batches[0].dense().tolist()):
            target, change = self._targets.pop(key)
            if change is not None:
                assert spec is not None
                self._seed(SAMPLE, spec.epoch, spec.offset + row)
                target = change(target)
            targets.append(target)
        return self._column(targets)

    def prepare(self, result: Result) -> None:
        """Pins all that does not wait for the user's code. It runs on the thread that has made the batch."""
        if self._pin_device is not None and self._stacks:
            result.prepared = [self._collate_inputs(result.batches[1:])]
            if not self.has_users_code:
                result.prepared.append(default_collate(self._take_targets(result, None)))
            with torch.cuda.device(self._pin_device):
                result.prepared = pin_batch(result.prepared)
            del result.batches[1:]

    def assemble(self, result: Result, spec: BatchSpec) -> Any:
        if result.prepared is not None and not self.has_users_code:
            return result.prepared
        if self._is_annotated:
            samples = self._list_annotated(result, spec)
            self._seed(COLLATION, spec.epoch, spec.offset)
            return self._call_collate(samples)
        targets, batches = self._take_targets(result, spec), result.batches[1:]
        if self.has_users_code:
            self._seed(COLLATION, spec.epoch, spec.offset)
        if result.prepared is not None:
            return [*result.prepared, pin_batch(default_collate(targets))]
        if self._stacks:
            return [self._collate_inputs(batches), default_collate(targets)]
        return self._call_collate(list(zip(self._list_inputs(batches), targets, strict=True)))
