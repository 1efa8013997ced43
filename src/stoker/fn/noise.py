"""Random changes to single pixels."""

from stoker._calls import function
from stoker._operators import noise as _noise

gaussian = function(_noise.gaussian)
salt_and_pepper = function(_noise.salt_and_pepper)
shot = function(_noise.shot)
dropout = function(_noise.dropout)
invert = function(_noise.invert)

__all__ = ["dropout", "gaussian", "invert", "salt_and_pepper", "shot"]
