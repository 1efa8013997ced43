"""Says how to get a framework that is missing."""

import importlib


def require(module: str, title: str, *, plugin: str, extra: str) -> None:
    try:
        importlib.import_module(module)
    except ModuleNotFoundError as error:
        if error.name != module:
            raise
        raise ModuleNotFoundError(
            f"{plugin} needs {title}, which the `{extra}` extra installs: pip install 'stoker[{extra}]'", name=module
        ) from None
