"""Writes record files byte by byte, so that tests can make odd ones, and reads them through pipelines."""

import importlib.metadata
import io
import struct
import subprocess
import sys
import tarfile

import numpy as np

import stoker

MAGIC = struct.pack("<I", 0xCED7230A)


def _crc_table():
    table = np.arange(256, dtype=np.uint32)
    for _ in range(8):
        table = table >> 1 ^ (table & 1) * np.uint32(0x82F63B78)
    return table.tolist()


def _with_checksum(data, table=tuple(_crc_table())):  # noqa: B008
    state = 0xFFFFFFFF
    for byte in data:
        state = table[(state ^ byte) & 255] ^ state >> 8
    crc = state ^ 0xFFFFFFFF
    return data + struct.pack("<I", ((crc >> 15 | crc << 17) + 0xA282EAD8) % 2**32)


def tfrecord(payload, claimed_length=None):
    return _with_checksum(struct.pack("<Q", claimed_length or len(payload))) + _with_checksum(payload)


def varint(number):
    number %= 2**64
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def field(number, body):
    return varint(number * 8 + 2) + varint(len(body)) + body


def example(**features):
    """Each feature is an encoded tf.train.Feature."""
    return field(1, b"".join(field(1, field(1, name.encode()) + field(2, body)) for name, body in features.items()))


def strings(*values):
    return field(1, b"".join(field(1, value) for value in values))


def int64s(*values):
    return field(3, field(1, b"".join(map(varint, values))))


def recordio(image, labels):
    """The magic number is taken out wherever it is aligned, and ends a part."""
    many = np.ndim(labels) > 0
    body = struct.pack("<IfQQ", len(labels) if many else 0, 0 if many else labels, 0, 0)
    body += (np.float32(labels).tobytes() if many else b"") + image
    cuts = [4 * int(i) for i in np.flatnonzero(np.frombuffer(body, "S4", len(body) // 4) == MAGIC)]
    parts = [body[start + 4 : end] for start, end in zip([-4, *cuts], [*cuts, len(body)], strict=True)]
    places = [1, *[2] * (len(cuts) - 1), 3] if cuts else [0]
    return b"".join(
        MAGIC + struct.pack("<I", place << 29 | len(part)) + part + bytes(-len(part) % 4)
        for place, part in zip(places, parts, strict=True)
    )


def tar(members, kind=tarfile.USTAR_FORMAT):
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode="w", format=kind) as archive:
        for name, data in members:
            header = tarfile.TarInfo(name)
            header.size = len(data)
            archive.addfile(header, io.BytesIO(data))
    return content.getvalue()


def dali_tool(name):
    """It lies in the environment that DALI was installed in, which the tests' own may only borrow from."""
    package = importlib.metadata.distribution("nvidia-dali-cuda130")
    return next(str(file.locate().resolve()) for file in package.files if file.name == name)


def run_dali_tool(name, *paths):
    subprocess.run([sys.executable, dali_tool(name), *paths], check=True, capture_output=True)


def pipeline(reader, batch_size=1, lib=stoker, options=None, **arguments):
    pipe = lib.Pipeline(batch_size, 2, None, seed=1, prefetch_queue_depth=1, **(options or {}))
    with pipe:
        outputs = getattr(lib.fn.readers, reader)(name="reader", **arguments)
        outputs = list(outputs.values()) if isinstance(outputs, dict) else outputs
        pipe.set_outputs(*(outputs if isinstance(outputs, list) else [outputs]))
    pipe.build()
    return pipe


def read_all(reader, lib=stoker, **arguments):
    """For each sample of an epoch, its outputs or its `DataError`."""
    pipe, samples = pipeline(reader, lib=lib, **arguments), []
    for _ in range(pipe.epoch_size("reader")):
        try:
            samples.append([np.array(output.at(0)) for output in pipe.run()])
        except stoker.DataError as error:
            samples.append(error)
    return samples


def described(samples):
    return [[(str(array.dtype), array.shape, array.tobytes()) for array in sample] for sample in samples]
