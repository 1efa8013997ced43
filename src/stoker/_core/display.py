"""Text that a notebook shows as it would be printed."""

import html
from typing import Any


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
