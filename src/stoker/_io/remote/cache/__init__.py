"""The optional disk cache under all remote reads. docs/remote.md gives its rules."""
