"""The recipe of a PNG or a WebP. Their decoders can stop after a window's last row, but must start at the top."""

from typing import ClassVar

from stoker._core.batch import Array
from stoker._io.codecs import native
from stoker._lazy.image.jpeg import make_decoding
from stoker._lazy.image.recipes import Recipe

# After an image has had a second view, so many further ones are decoded whole at once.
_PROBE_INTERVAL = 64


class _SequentialRecipe(Recipe):
    """The first view decodes its window, and a second one the whole image, which makes the first decode a waste."""

    __slots__ = ()
    whole_decodes_left: ClassVar[int] = 0  # it bears only on speed, so threads may race

    def compute(self) -> Array:
        if self._was_used and not self.is_computed:
            _SequentialRecipe.whole_decodes_left = _PROBE_INTERVAL
        return super().compute()


def defer_decoding(content: bytes | Array, mode: str, size: tuple[int, int]) -> Recipe | None:
    """For a file with up to 8 bits. None unless it is known to be sound: only decoding it whole can tell."""
    if not native.is_known_sound(content):
        return None
    operation = make_decoding(content, mode, size, 1, 1, False, is_jpeg=False)
    recipe = _SequentialRecipe(operation, mode, size, len(content))
    if _SequentialRecipe.whole_decodes_left > 0:
        _SequentialRecipe.whole_decodes_left -= 1
        recipe.compute()
    return recipe
