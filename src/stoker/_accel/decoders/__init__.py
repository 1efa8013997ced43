"""Gives OpenCV's and torchvision's readers stoker's JPEG and PNG decoders.

They take only sound and ordinary files, where they are the faster. All else, and so every error, is the original's.
"""

from stoker._accel.decoders.opencv import patch_opencv
from stoker._accel.decoders.tensors import patch_torchvision
from stoker._accel.patches import Patcher

PATCHERS: dict[str, Patcher] = {"cv2": patch_opencv, "torchvision": patch_torchvision}
