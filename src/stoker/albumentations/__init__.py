"""The transforms of Albumentations 2.0.8, with no need for it or for OpenCV."""

from stoker._frontends.albumentations import compiled as _compiled  # noqa: F401  (it lets data sets take pipelines)
from stoker._frontends.albumentations.base import BasicTransform, DualTransform, ImageOnlyTransform  # noqa: F401
from stoker._frontends.albumentations.compose import Compose as Compose
from stoker._frontends.albumentations.containers import *  # noqa: F403
from stoker._frontends.albumentations.legacy import *  # noqa: F403
from stoker._frontends.albumentations.targets import *  # noqa: F403
from stoker._frontends.albumentations.transforms.color import *  # noqa: F403
from stoker._frontends.albumentations.transforms.dropout import *  # noqa: F403
from stoker._frontends.albumentations.transforms.filters import *  # noqa: F403
from stoker._frontends.albumentations.transforms.moves import *  # noqa: F403
from stoker._frontends.albumentations.transforms.resizing import *  # noqa: F403
from stoker._frontends.albumentations.transforms.warps import *  # noqa: F403
