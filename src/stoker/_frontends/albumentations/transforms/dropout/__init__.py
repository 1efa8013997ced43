"""The dropout family."""

__all__: list[str] = []
