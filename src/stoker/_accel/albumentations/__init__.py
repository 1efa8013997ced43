"""Makes Albumentations' transforms run as stoker's."""

from stoker._accel.albumentations.patchers import PATCHERS

__all__ = ["PATCHERS"]
