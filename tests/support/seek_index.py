from stoker._io.codecs.seek_index import start_seek_index


def use_index(mib=8, folder=""):
    """Replaces the process's seek index by an empty one."""
    start_seek_index({"STOKER_SEEK_INDEX_MIB": str(mib), "STOKER_SEEK_INDEX_DIR": str(folder)})
