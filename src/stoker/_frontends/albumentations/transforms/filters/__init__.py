"""The filters family."""

__all__: list[str] = []
