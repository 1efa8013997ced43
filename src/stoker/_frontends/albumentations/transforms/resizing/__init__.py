"""The resizing family."""

__all__: list[str] = []
