"""Text for terminals, logs and notebooks."""

import html
import re
import unicodedata
from typing import Any

_JOINERS = "\u200c\u200d"  # part of the spelling of Persian words and of emoji
# In other schemes, a name without a password is no secret: abfs://container@account.
_LOGIN = re.compile(r"(?:(?<=http://)|(?<=https://)|(?<=://)(?=[^/\s@]*:))[^/\s]+@")
_SECRET_PARAMETER = re.compile(r"([?&][\w-]*(?:sig|signature|token|credential|key|secret|password)=)[^&\s'\":]+", re.I)


def hide_credentials(text: str) -> str:
    """Blanks out the login and the signature of each URL."""
    return _SECRET_PARAMETER.sub(r"\1***", _LOGIN.sub("***@", text)) if "://" in text else text


def make_showable(text: str) -> str:
    """Makes text that holds a file's name or a URL safe to show. Doing so twice changes nothing more.

    It hides credentials, and spells out what could move the cursor, reorder a line or fail to be encoded. Letters and
    spaces of every script stay.
    """
    text = hide_credentials(text)
    return text if text.isprintable() else "".join(map(_escape_character, text))


def _escape_character(character: str) -> str:
    if character.isprintable() or character in _JOINERS or unicodedata.category(character) == "Zs":
        return character
    return ascii(character)[1:-1]


class Printable:
    """Makes IPython and Jupyter show `str(self)`, with its lines and columns, in place of the `repr`."""

    __slots__ = ()

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(str(self))

    def _repr_html_(self) -> str:
        return f'<pre style="white-space: pre-wrap">{html.escape(str(self))}</pre>'


class Text(Printable, str):
    __slots__ = ()

    def __reduce_ex__(self, protocol: object) -> tuple[Any, ...]:
        return str, (str(self),)
