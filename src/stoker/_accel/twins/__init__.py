"""Makes torchvision's transforms and functionals run as stoker's. Importing this package imports no torch."""

from stoker._accel.twins.patchers import PATCHERS

__all__ = ["PATCHERS"]
