"""Affine, perspective and elastic distortions."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from stoker._frontends.vision.direct import by_pillow, by_torch
from stoker._frontends.vision.functional.geometry import Interpolation
from stoker._frontends.vision.geometry import moves
from stoker._frontends.vision.geometry.arguments import Fill, check_sequence
from stoker._frontends.vision.interpolation import InterpolationMode, to_interpolation_mode
from stoker._frontends.vision.tracing.arithmetic import to_channel_tensor
from stoker._frontends.vision.tracing.functionals import functional
from stoker._frontends.vision.tracing.inputs import as_plain_tensor
from stoker._ir.columns import Planned, calculate, entry, equal, stack
from stoker._ir.terms import evaluate_term, term
from stoker._lazy.kinds import POINTS, SPATIAL, Kind
from stoker._lazy.planning import check, is_number
from stoker._lazy.tracers import ImageTracer, kind_of
from stoker._ops.geometry import matrices, pillow_matrices, rotation
from stoker._ops.geometry.perspective import solve_homography


def _resolve_center(inpt: Any, center: Any) -> Sequence[Planned]:
    return (inpt.size[1] / 2, inpt.size[0] / 2) if center is None else check_sequence(center, "center")


def _check_angle(angle: Any) -> Planned:
    if not is_number(angle):
        raise TypeError(f"angle must be a number, not {type(angle).__name__}")
    return angle


@functional(SPATIAL, varying=("angle", "translate", "scale", "shear", "center"), by_pillow=by_pillow.affine)
def affine(
    inpt: Any,
    angle: float,
    translate: Sequence[float],
    scale: float,
    shear: float | Sequence[float],
    interpolation: Interpolation = InterpolationMode.NEAREST,
    fill: Fill = None,
    center: Sequence[float] | None = None,
) -> Any:
    """Shears, turns clockwise and scales around `center`, and then moves by `translate`.

    Angles are in degrees, and pairs are (x, y). A single `shear` is along x. The size stays.
    """
    shears = (shear, 0.0) if is_number(shear) else check_sequence(shear, "shear", (1, 2))
    check(scale > 0, "scale must be positive, not {}", scale)
    pairs = shears[0], shears[-1], *_resolve_center(inpt, center), *check_sequence(translate, "translate")
    invert = pillow_matrices.make_inverse_affine if inpt.kind is Kind.PIL else matrices.make_inverse_affine
    matrix = calculate(invert, _check_angle(angle), scale, *pairs)
    return moves.warp(inpt, matrix, inpt.size, to_interpolation_mode(interpolation).value, fill)


@functional(SPATIAL, varying=("angle", "center"), by_pillow=by_pillow.rotate, by_torch=by_torch.rotate)
def rotate(
    inpt: Any,
    angle: float,
    interpolation: Interpolation = InterpolationMode.NEAREST,
    expand: bool = False,
    center: Sequence[float] | None = None,
    fill: Fill = None,
) -> Any:
    """Turns counter-clockwise by `angle` degrees around `center`, which is (x, y).

    With `expand`, the result grows to hold all of an input that is turned around its middle.
    """
    size, point, degrees = inpt.size, _resolve_center(inpt, center), _check_angle(angle)
    canvas: Any = pillow_matrices if inpt.kind is Kind.PIL else rotation
    if inpt.kind is Kind.PIL:
        matrix = calculate(pillow_matrices.make_rotation, degrees, *point)
    else:
        matrix = calculate(matrices.make_inverse_affine, -(degrees % 360), 1, 0, 0, *point, 0, 0)
    if expand:
        lengths = calculate(canvas.compute_enclosing_size, matrix, *size, centered=center is None)
        size = entry(lengths, 1), entry(lengths, 0)
        if inpt.kind in POINTS:
            matrix = calculate(rotation.align_with_corner, matrix, *inpt.size)
        else:
            matrix = calculate(canvas.grow_canvas, matrix, size[1] - inpt.size[1], size[0] - inpt.size[0])
    turns = center is None and equal(degrees % 180, 0) | (equal(degrees % 90, 0) & (expand or equal(*inpt.size)))
    return moves.warp(inpt, matrix, size, to_interpolation_mode(interpolation).value, fill, turns=turns)


def apply_perspective_by_peer(F: Any, inpt: Any, coefficients: Sequence[float], method: str, fill: Fill) -> Any:
    return F.perspective(inpt, None, None, F.InterpolationMode(method), fill, [*coefficients])


@functional(
    SPATIAL, varying=("coefficients",), by_pillow=by_pillow.apply_perspective, by_peer=apply_perspective_by_peer
)
def _apply_perspective(inpt: Any, coefficients: Sequence[Planned], method: str, fill: Fill) -> Any:
    matrix = calculate(matrices.from_entries, *coefficients)
    return moves.warp(inpt, matrix, inpt.size, method, fill, affine=False)


@functional(SPATIAL, on_real_values=True)
def perspective(
    inpt: Any,
    startpoints: Sequence[Sequence[float]] | None,
    endpoints: Sequence[Sequence[float]] | None,
    interpolation: Interpolation = InterpolationMode.BILINEAR,
    fill: Fill = None,
    coefficients: Sequence[Any] | None = None,
) -> Any:
    """Moves four (x, y) points to four others, and keeps straight lines straight.

    In place of the points, eight `coefficients` can be the 3 x 3 matrix that leads back, without its last 1.
    """
    if (startpoints is None or endpoints is None) == (coefficients is None):
        raise ValueError("perspective: give either startpoints and endpoints, or coefficients")
    if coefficients is None:
        starts, ends = (np.asarray(points, np.float64) for points in (startpoints, endpoints))
        if not starts.shape == ends.shape == (4, 2):
            raise ValueError(f"perspective: the points must have the shape (4, 2), not {starts.shape} and {ends.shape}")
        coefficients = solve_homography(starts[None], ends[None])[0].tolist()
        if not np.isfinite(coefficients).all():
            raise RuntimeError(f"perspective: no perspective leads from {startpoints} to {endpoints}")
    if len(coefficients) != 8:
        raise ValueError(f"perspective: coefficients must be 8 numbers, not {len(coefficients)}")
    flat = coefficients[0] * coefficients[4] - coefficients[1] * coefficients[3] if kind_of(inpt) in POINTS else 1
    if isinstance(flat, int | float) and not flat:
        raise RuntimeError(f"perspective: the coefficients {coefficients} have no inverse to move points with")
    return _apply_perspective(inpt, coefficients, to_interpolation_mode(interpolation).value, fill)


def _apply_displacement_by_peer(F: Any, inpt: Any, field: torch.Tensor, method: str, fill: Fill) -> Any:
    return F.elastic(inpt, field.permute(1, 2, 0)[None], F.InterpolationMode(method), fill)


@functional(SPATIAL, by_peer=_apply_displacement_by_peer)
def _apply_displacement(inpt: Any, field: ImageTracer, method: str, fill: Fill) -> Any:
    (height, width), shape = inpt.size, field.size
    problem = "displacement must have the shape [1, {}, {}, 2], and not be {} high and wide"
    check(equal(height, shape[0]) & equal(width, shape[1]), problem, height, width, stack(*shape))
    halves = to_channel_tensor([width / 2, height / 2], field, np.float32)
    return moves.displace(inpt, evaluate_term(term("multiply", field.tensor, halves)), method, fill)


@functional(SPATIAL, on_real_values=True, by_torch=by_torch.elastic)
def elastic(
    inpt: Any, displacement: Any, interpolation: Interpolation = InterpolationMode.BILINEAR, fill: Fill = None
) -> Any:
    """Reads each pixel at a distance: `displacement` has the shape (1, H, W, 2), with x and y in halves of the size."""
    if not isinstance(displacement, ImageTracer):
        if not isinstance(displacement, torch.Tensor):
            raise TypeError(f"elastic: displacement must be a tensor, not {type(displacement).__name__}")
        if displacement.ndim != 4 or displacement.shape[::3] != (1, 2):
            raise ValueError(f"elastic: displacement must have the shape (1, H, W, 2), not {tuple(displacement.shape)}")
        displacement = as_plain_tensor(displacement)[0].permute(2, 0, 1).float().contiguous()
    return _apply_displacement(inpt, displacement, to_interpolation_mode(interpolation).value, fill)


elastic_transform = elastic
