import os

from stoker import _native
from stoker._io.codecs.seek_index import start_seek_index


def make_group():
    """A name that no other process has."""
    return os.urandom(8).hex()


def use_index(mib=8, folder="", group=None):
    """Replaces the process's seek index by an empty one, which by default no other process shares."""
    settings = {"MIB": str(mib), "DIR": str(folder), "GROUP": group or make_group()}
    start_seek_index({f"STOKER_SEEK_INDEX_{name}": value for name, value in settings.items()})
    _native.join_seek_group()  # now, or a test that counts descriptors might see it take one
