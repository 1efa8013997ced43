"""Opens a file at a path or a URL. The modules for remote data are imported at the first URL."""

import io
import os

from stoker._core.trouble import raise_if_machine_trouble, retry_briefly
from stoker._io.locations import is_url


def open_binary(location: str) -> io.BufferedReader:
    if not is_url(location):
        return retry_briefly(lambda: open(location, "rb"))
    from stoker._io.remote import files

    return io.BufferedReader(files.RemoteDocument(location))


def exists(location: str) -> bool:
    if not is_url(location):
        try:
            retry_briefly(lambda: os.lstat(location))
        except (OSError, ValueError) as error:
            raise_if_machine_trouble(error, location)
            return False
        return True
    try:
        open_binary(location).close()
    except (FileNotFoundError, IsADirectoryError, PermissionError):
        return False
    return True
