"""Pillow's built-in font, as bitmaps."""

import sys
from functools import lru_cache

import numpy as np

from stoker._ir.primitives import Font

# The characters that the font has beyond ASCII.
_SIGNS = "\xa9\xab\xb0\xb1\xb4\xb7\xbb\u2018\u2019\u201c\u201d\u2026\u2039\u203a\u2044\u2122\ufb01\ufb02"
_LINE_SPACING = 4


@lru_cache(maxsize=16)
def load_default_font(size: int) -> Font:
    from PIL import Image, ImageDraw, ImageFont

    font = ImageFont.load_default(size)
    if not isinstance(font, ImageFont.FreeTypeFont):
        raise OSError("text needs a Pillow that was built with FreeType, as the one on PyPI is")
    glyphs, bitmaps, offset = [], [], 0
    # No font has the last code point, so that gives the box for a missing character.
    for code_point in (*range(32, 127), *map(ord, _SIGNS), sys.maxunicode):
        character = chr(code_point)
        left, top, right, bottom = map(int, font.getbbox(character))
        bitmap = Image.new("L", (right - left, bottom - top))
        ImageDraw.Draw(bitmap).text((-left, -top), character, 255, font)
        glyphs += [code_point, offset, *bitmap.size, left, top, round(font.getlength(character))]
        bitmaps.append(np.asarray(bitmap).ravel())
        offset += bitmaps[-1].size
    line_height = int(font.getbbox("A")[3]) + _LINE_SPACING
    return Font(np.array([glyphs], np.int32), np.concatenate(bitmaps)[None], line_height)
