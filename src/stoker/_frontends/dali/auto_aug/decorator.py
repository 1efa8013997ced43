"""The decorator that turns a function into an `Augmentation`."""

from collections.abc import Callable
from typing import Any, overload

from stoker._frontends.dali.auto_aug.augmentation import Augmentation, MagnitudeRange
from stoker._frontends.dali.capture import do_not_convert
from stoker._frontends.dali.graph.data_node import DataNode

_Function = Callable[..., DataNode]


@overload
def augmentation(function: _Function, **options: Any) -> Augmentation: ...


@overload
def augmentation(function: None = None, **options: Any) -> Callable[[_Function], Augmentation]: ...


@do_not_convert  # type: ignore[misc]
def augmentation(
    function: _Function | None = None,
    *,
    mag_range: MagnitudeRange | None = None,
    randomly_negate: bool | None = None,
    mag_to_param: Callable[[Any], Any] | None = None,
    param_device: str | None = None,
    name: str | None = None,
    augmentation_cls: type[Augmentation] | None = None,
) -> Augmentation | Callable[[_Function], Augmentation]:
    """Decorates `function(data, parameter, ...)`, so that the automatic schemes can use it.

    The result is called with a magnitude bin, and works out each sample's parameter from that.

    Args:
        function: Takes two nodes and any keyword arguments, and returns a node.
        mag_range: The magnitudes of the first bin and the last, or a NumPy array with that of every bin. Without it,
            the parameter is None.
        randomly_negate: Whether half of the samples get the negative of the magnitude.
        mag_to_param: Turns a magnitude into the parameter, a number or an array of a fixed type and shape. It runs
            while the graph is built, so it cannot use nodes. By default the parameter is the magnitude.
        param_device: Where the parameter is: "cpu" (the default), "gpu", or "auto" for where the data is.
        name: By default the function's.
        augmentation_cls: A subclass of the augmentations' class to make instead.
    """

    def decorate(op: _Function) -> Augmentation:
        return (augmentation_cls or Augmentation)(
            op,
            mag_range=mag_range,
            randomly_negate=randomly_negate,
            mag_to_param=mag_to_param,
            param_device=param_device,
            name=name,
        )

    return decorate if function is None else decorate(function)
