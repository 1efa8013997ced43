"""A rank that shares the seek index. Each line of its input lists files to decode, and it prints a report."""

import json
import os
import signal
import sys
import zlib

import numpy as np

from stoker import _native, fn, pipeline_def


@pipeline_def(batch_size=1, num_threads=1, exec_pipelined=False)
def decoding():
    return fn.decoders.image_crop(fn.external_source(name="file"), crop=[50, 60])


def decode_files(pipe, paths):
    """The checksums of the pixels, and what the seek index has done since the last call."""
    images = [pipe.run(file=[np.fromfile(path, np.uint8)])[0].at(0) for path in paths]
    stats, checksums = pipe.stats(reset=True), [zlib.crc32(image.tobytes()) for image in images]
    return _native.seek_index_counts() | stats.seek_index | {"checksums": checksums, "text": str(stats)}


def decode_in_worker(paths):
    """As a loader's worker does, which ends with its epoch."""
    if (child := os.fork()) == 0:
        print(json.dumps(decode_files(decoding(), paths)), flush=True)
        os.kill(os.getpid(), signal.SIGKILL)
    os.waitpid(child, 0)


if __name__ == "__main__":
    pipe = decoding()
    for line in sys.stdin:
        if sys.argv[1:] == ["workers"]:
            decode_in_worker(json.loads(line))
        else:
            print(json.dumps(decode_files(pipe, json.loads(line))), flush=True)
