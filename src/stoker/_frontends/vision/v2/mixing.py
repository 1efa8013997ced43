"""Transforms of a collated batch, which mix each image and its label with the previous one's."""

import math
from typing import Any

import torch

from stoker._frontends.vision import tv_tensors
from stoker._frontends.vision.functional.mixing import cut_mix, mix_up
from stoker._frontends.vision.queries import has_any, query_size
from stoker._frontends.vision.tracing.inputs import as_plain_tensor
from stoker._frontends.vision.tracing.outputs import wrap_like
from stoker._frontends.vision.v2.labels import LabelsGetter, to_labels_getter
from stoker._frontends.vision.v2.transform import Transform
from stoker._lazy.kinds import PICTURES, POINTS, Kind
from stoker._lazy.trace import prefix_errors
from stoker._lazy.tracers import kind_of
from stoker._lazy.trees import flatten, unflatten


class _Mixing(Transform):
    _mixes_samples = True

    def __init__(
        self,
        *,
        alpha: float = 1.0,
        num_classes: int | None = None,
        labels_getter: str | LabelsGetter | None = "default",
    ) -> None:
        super().__init__()
        if not alpha > 0:
            raise ValueError(f"alpha must be positive, not {alpha!r}")
        self.alpha = float(alpha)
        self.num_classes = num_classes
        self._labels_getter = to_labels_getter(labels_getter)

    def _graph_break(self) -> str:
        return "it mixes the images of a batch"

    def _draw_own_share(self) -> float:
        concentration = torch.full((1,), self.alpha)
        return float(torch.distributions.Beta(concentration, concentration, validate_args=False).sample())

    def _count_classes(self, labels: Any) -> int | None:
        names = labels.categories if isinstance(labels, tv_tensors.Label) else None
        return len(names) if self.num_classes is None and names else self.num_classes

    def _check_labels(self, labels: Any, leaves: list[Any]) -> None:
        if not isinstance(labels, torch.Tensor) or not any(leaf is labels for leaf in leaves):
            raise ValueError(f"the labels must be a tensor of the sample, but a {type(labels).__name__} was found")
        shape, classes = tuple(as_plain_tensor(labels).shape), self._count_classes(labels)
        if len(shape) == 1 and classes is None:
            raise ValueError("num_classes is needed for labels that are class numbers")
        if len(shape) not in (1, 2) or (len(shape) == 2 and classes not in (None, shape[1])):
            raise ValueError(f"the labels must have the shape (N,) or (N, {classes or 'classes'}), not {shape}")

    def _run(self, sample: Any, several: bool) -> Any:
        leaves, structure = flatten(sample)
        with prefix_errors(type(self).__name__):
            if has_any(leaves, Kind.PIL | Kind.MASK | POINTS):
                raise ValueError("it takes batches of images or videos, and no PIL images, masks, boxes or key points")
            labels = self._labels_getter(sample)
            self._check_labels(labels, leaves)
            # Labels that are a plain tensor must not be mistaken for the images, even if they come first.
            others = [leaf for leaf in leaves if leaf is not labels]
            wanted = {
                id(leaf) for leaf, needed in zip(others, self._needs_transform_list(others), strict=True) if needed
            }
            params = self.make_params([leaf for leaf in others if id(leaf) in wanted])
            params = {"labels": labels, "batch_size": len(as_plain_tensor(labels)), **params}
            mixed = [self.transform(leaf, params) if leaf is labels or id(leaf) in wanted else leaf for leaf in leaves]
        return unflatten(mixed, structure)

    def _mix_labels(self, labels: torch.Tensor, own_share: float) -> torch.Tensor:
        shares = as_plain_tensor(labels)
        if shares.ndim == 1:
            shares = torch.nn.functional.one_hot(shares, self._count_classes(labels) or 0)
        shares = shares if shares.is_floating_point() else shares.float()
        return wrap_like(shares * own_share + shares.roll(1, 0) * (1.0 - own_share), type(labels), labels)

    def _is_batch(self, inpt: Any, params: dict[str, Any]) -> bool:
        if (kind := kind_of(inpt)) not in PICTURES:
            return False
        shape, axes, count = tuple(as_plain_tensor(inpt).shape), 5 if kind is Kind.VIDEO else 4, params["batch_size"]
        if len(shape) != axes or shape[0] != count:
            raise ValueError(f"it takes a batch with {axes} axes and {count} items, one a label, not the shape {shape}")
        return True


class MixUp(_Mixing):
    """Blends each float image of a batch with the one before it (arXiv:1710.09412), and their labels likewise.

    Args:
        alpha: An image's own share is drawn from Beta(alpha, alpha), once for the batch.
        num_classes: Needed for labels that are class numbers, unless they are a `Label` with categories. They come
            back with a share for each class.
        labels_getter: A function from the sample to its labels. By default they are the second item, or under a key
            with "label" in it, or a `Label`.
    """

    def make_params(self, flat_inputs: list[Any]) -> dict[str, Any]:
        return {"lam": self._draw_own_share()}

    def transform(self, inpt: Any, params: dict[str, Any]) -> Any:
        if inpt is params["labels"]:
            return self._mix_labels(inpt, params["lam"])
        if not self._is_batch(inpt, params):
            return inpt
        if not (dtype := as_plain_tensor(inpt).dtype).is_floating_point:
            raise RuntimeError(f"it takes floats, not {dtype}. Convert with ToDtype(torch.float32, scale=True) first")
        return mix_up(inpt, params["lam"])


def _draw_span(length: int, share: float) -> tuple[int, int]:
    center, reach = int(torch.randint(length, ())), int(share * length / 2)
    return max(center - reach, 0), min(center + reach, length)


class CutMix(_Mixing):
    """Pastes a random box into each image of a batch from the one before it (arXiv:1905.04899).

    The labels are mixed by area. The arguments are `MixUp`'s.
    """

    def make_params(self, flat_inputs: list[Any]) -> dict[str, Any]:
        side = math.sqrt(1.0 - self._draw_own_share())
        height, width = query_size(flat_inputs)
        (left, right), (top, bottom) = _draw_span(width, side), _draw_span(height, side)
        pasted = (right - left) * (bottom - top) / (width * height)
        return {"box": (left, top, right, bottom), "lam_adjusted": 1.0 - pasted}

    def transform(self, inpt: Any, params: dict[str, Any]) -> Any:
        if inpt is params["labels"]:
            return self._mix_labels(inpt, params["lam_adjusted"])
        return cut_mix(inpt, params["box"]) if self._is_batch(inpt, params) else inpt
