"""The warps family."""

__all__: list[str] = []
