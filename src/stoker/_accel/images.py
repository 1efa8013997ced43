"""Makes `PIL.Image.open` give lazy images on every thread."""

from types import ModuleType

import PIL

from stoker._accel.patches import Patcher, Patches
from stoker._lazy.image.patching import set_lazy_by_default


def has_tested_pillow(patches: Patches) -> bool:
    return patches.check_version("Pillow", PIL.__version__, ("13",), "Image.open gives plain images")


def _patch_pillow(module: ModuleType, patches: Patches) -> None:
    if has_tested_pillow(patches):
        set_lazy_by_default(True)
        patches.on_undo(set_lazy_by_default, False)


PATCHERS: dict[str, Patcher] = {"PIL.Image": _patch_pillow}
