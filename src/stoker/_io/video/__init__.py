"""Video files, through PyAV. Import this package where it is first used, since PyAV is optional."""

try:
    import av  # noqa: F401
except ImportError as error:
    raise ImportError("reading video needs PyAV, which is the extra `video`: pip install 'stoker[video]'") from error
