"""A transformation whose strength is given as a magnitude bin."""

import inspect
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np

from stoker._core.batch import Array
from stoker._frontends.dali.auto_aug.bins import SignedBin, check_integer, signed_bin
from stoker._frontends.dali.auto_aug.choices import look_up_parameter
from stoker._frontends.dali.auto_aug.select import enable_conditionals
from stoker._frontends.dali.capture import do_not_convert
from stoker._frontends.dali.graph.building import annotate_errors
from stoker._frontends.dali.graph.constants import add_array, to_constant_array
from stoker._frontends.dali.graph.data_node import DataNode

MagnitudeRange: TypeAlias = tuple[float, float] | Array

_UNCHANGED: Any = object()


def _list_extra_arguments(op: Callable[..., Any]) -> dict[str, bool]:
    """Lists the arguments after the data and the parameter, and whether each is required."""
    parameters = list(inspect.signature(op).parameters.values())
    if sum(p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD) for p in parameters) < 2:
        raise TypeError(f"an augmentation must take the data and a parameter by position, but {op!r} does not")
    return {p.name: p.default is p.empty for p in parameters[2:] if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)}


@do_not_convert
class Augmentation:
    """What the decorator `augmentation` makes of a function. Its attributes are the decorator's arguments."""

    def __init__(
        self,
        op: Callable[..., DataNode],
        mag_range: MagnitudeRange | None = None,
        randomly_negate: bool | None = None,
        mag_to_param: Callable[[Any], Any] | None = None,
        param_device: str | None = None,
        name: str | None = None,
    ) -> None:
        if isinstance(op, Augmentation):
            raise TypeError(f"{op.name} is an augmentation already: change it with its method `augmentation`")
        if not callable(op):
            raise TypeError(f"an augmentation must be made of a function, not of {op!r}")
        if param_device not in (None, "cpu", "gpu", "auto"):
            raise ValueError(f"param_device must be 'cpu', 'gpu' or 'auto', but param_device={param_device!r}")
        if isinstance(mag_range, np.ndarray):
            usable = mag_range.ndim > 0 and len(mag_range) > 0
        else:
            usable = mag_range is None or np.shape(mag_range) == (2,)
        if not usable:
            raise ValueError(f"mag_range must be two ends or a NumPy array of magnitudes, but mag_range={mag_range!r}")
        self._op = op
        self._arguments = _list_extra_arguments(op)
        self._options: dict[str, Any] = {
            "mag_range": mag_range,
            "mag_to_param": mag_to_param,
            "randomly_negate": randomly_negate,
            "param_device": param_device,
            "name": name,
        }
        self.__doc__ = op.__doc__

    @property
    def op(self) -> Callable[..., DataNode]:
        return self._op

    @property
    def mag_range(self) -> MagnitudeRange | None:
        mag_range: MagnitudeRange | None = self._options["mag_range"]
        return mag_range

    @property
    def randomly_negate(self) -> bool:
        return bool(self._options["randomly_negate"])

    @property
    def mag_to_param(self) -> Callable[[Any], Any]:
        return self._options["mag_to_param"] or np.array

    @property
    def param_device(self) -> str:
        return self._options["param_device"] or "cpu"

    @property
    def name(self) -> str:
        return str(self._options["name"] or getattr(self._op, "__name__", type(self._op).__name__))

    def __repr__(self) -> str:
        given = "".join(f", {name}={value!r}" for name, value in self._options.items() if value is not None)
        return f"Augmentation({self._op!r}{given})"

    def augmentation(
        self,
        mag_range: MagnitudeRange | None = _UNCHANGED,
        randomly_negate: bool | None = _UNCHANGED,
        mag_to_param: Callable[[Any], Any] | None = _UNCHANGED,
        param_device: str | None = _UNCHANGED,
        name: str | None = _UNCHANGED,
        augmentation_cls: "type[Augmentation] | None" = None,
    ) -> "Augmentation":
        """A copy in which the given options are replaced. None resets an option to its default."""
        changes = zip(self._options, (mag_range, mag_to_param, randomly_negate, param_device, name), strict=True)
        options: dict[str, Any] = self._options | {
            option: value for option, value in changes if value is not _UNCHANGED
        }
        return (augmentation_cls or type(self))(self._op, **options)

    def __call__(
        self,
        data: DataNode,
        *,
        magnitude_bin: int | DataNode | SignedBin | None = None,
        num_magnitude_bins: int | None = None,
        **kwargs: Any,
    ) -> DataNode:
        """Calls the function with the data and the parameter of each sample's magnitude bin.

        Args:
            data: What to transform.
            magnitude_bin: From 0 to `num_magnitude_bins - 1`. If it needs a sign and has none, one is drawn.
            num_magnitude_bins: How many evenly spaced magnitudes `mag_range` stands for.
            kwargs: Those that the function names in its signature are passed on.
        """
        with annotate_errors(self.name):
            if missing := [name for name, required in self._arguments.items() if required and name not in kwargs]:
                raise TypeError(f"it needs the keyword argument(s) {', '.join(missing)}")
            parameter = None if self.mag_range is None else self._make_parameter(magnitude_bin, num_magnitude_bins)
        device = getattr(data, "device", "cpu") if self.param_device == "auto" else self.param_device
        if parameter is not None and device == "gpu":
            parameter = parameter.gpu()
        arguments = {name: value for name, value in kwargs.items() if name in self._arguments}
        result: DataNode = enable_conditionals(self._op)(data, parameter, **arguments)
        return result

    def _list_magnitudes(self, count: int | None) -> Array:
        mag_range = self.mag_range
        assert mag_range is not None
        if not isinstance(mag_range, np.ndarray):
            low, high = mag_range
            return np.linspace(low, high, check_integer("num_magnitude_bins", count, 1), dtype=np.float32)
        if count is not None and count != len(mag_range):
            raise ValueError(f"mag_range lists {len(mag_range)} magnitudes, but num_magnitude_bins={count}")
        return mag_range

    def _make_table(self, magnitudes: Array, signs: Sequence[int]) -> Array:
        """Computes the parameter for each magnitude and sign."""
        entries = [np.asarray(self.mag_to_param(m if sign > 0 else -m)) for m in magnitudes for sign in signs]
        if len(kinds := dict.fromkeys(f"{entry.dtype} of shape {entry.shape}" for entry in entries)) > 1:
            raise ValueError(f"mag_to_param must always give one type and shape, but gives {' and '.join(kinds)}")
        return to_constant_array(np.stack(entries)).reshape(len(magnitudes), len(signs), *entries[0].shape)

    def _make_parameter(self, magnitude_bin: int | DataNode | SignedBin | None, count: int | None) -> DataNode:
        if magnitude_bin is None:
            raise TypeError("it has a mag_range, so it needs magnitude_bin")
        magnitudes = self._list_magnitudes(count)
        if self.randomly_negate and not isinstance(magnitude_bin, SignedBin):
            magnitude_bin = signed_bin(magnitude_bin)
        sign = None
        if isinstance(magnitude_bin, SignedBin):
            sign = magnitude_bin.random_sign if self.randomly_negate else None
            magnitude_bin = magnitude_bin.bin
        if not isinstance(magnitude_bin, DataNode):
            index = check_integer("magnitude_bin", magnitude_bin, 0, len(magnitudes) - 1)
            magnitudes, magnitude_bin = magnitudes[index : index + 1], 0
            if sign is None:
                return DataNode(add_array(self._make_table(magnitudes, [1])[0, 0, ...]))
        table = self._make_table(magnitudes, [1] if sign is None else [1, -1])
        parameter: DataNode = look_up_parameter(magnitude_bin, sign, table=table, device="cpu")
        return parameter
