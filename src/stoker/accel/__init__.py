"""Runs programs written for torch, torchvision, Pillow and OpenCV on stoker, with no edit.

python -m stoker.accel train.py ARGS
"""

from stoker._accel.activation import install, load_ipython_extension, uninstall, unload_ipython_extension
from stoker._core.public import publish as _publish

__all__ = ["install", "load_ipython_extension", "uninstall", "unload_ipython_extension"]

_publish(__name__)
