"""With a GPU these tests run on it. Otherwise they run on Triton's interpreter, and each kernel is also compiled."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from tests.support.on_gpu import HAS_GPU


def pytest_collection_modifyitems(items):
    for item in items:
        if Path(__file__).parent in item.path.parents:
            item.add_marker(pytest.mark.slow)


@pytest.fixture(scope="session")
def compile_kernel():
    """Triton cannot compile in a process in which it interprets."""
    environment = {name: value for name, value in os.environ.items() if name != "TRITON_INTERPRET"}
    command = [sys.executable, Path(__file__).with_name("compile_kernels.py")]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, env=environment, **pipes) as process:

        def compile_one(source, tile_shape):
            print(json.dumps([source, tile_shape]), file=process.stdin, flush=True)
            error = json.loads(process.stdout.readline())
            assert error is None, error

        yield compile_one


def as_strict_as_hardware(monkeypatch):
    """The interpreter reads from any address, and gives zeros where a GPU promises nothing."""
    from triton.runtime.interpreter import InterpreterBuilder

    load = InterpreterBuilder.create_masked_load

    def strict_load(self, pointers, mask, other, *options):
        loaded = load(self, pointers, mask, other, *options)
        assert not (pointers.data % np.uint64(loaded.data.itemsize))[mask.data].any(), "a misaligned load"
        if other is None:
            loaded.data = np.where(mask.data, loaded.data, loaded.data.dtype.type(93))
        return loaded

    monkeypatch.setattr(InterpreterBuilder, "create_masked_load", strict_load)


@pytest.fixture(autouse=True)
def launches(monkeypatch, request):
    """The source of each kernel that the test has launched."""
    from stoker._backends.triton import cuda, device, jit

    if not HAS_GPU:
        monkeypatch.setenv("TRITON_INTERPRET", "1")
        as_strict_as_hardware(monkeypatch)
    elif "nvimagecodec" not in request.node.name:
        monkeypatch.setattr(cuda.Cuda, "decodes", False)  # its pixels are not the host's
    sources, shapes, launch = [], {}, jit.launch
    on_hardware = {interpreted: wanted for wanted, interpreted in device._INTERPRETED_TILES.items()}

    def recording(source, table, rows, tiles, tile_shape):
        sources.append(source)
        shapes[source] = on_hardware.get(tile_shape, tile_shape)
        launch(source, table, rows, tiles, tile_shape)

    monkeypatch.setattr(jit, "launch", recording)
    compile_one = (
        None if HAS_GPU or os.environ.get("STOKER_SKIP_COMPILE") else request.getfixturevalue("compile_kernel")
    )
    yield sources
    for source, tile_shape in list(shapes.items()) if compile_one else ():
        compile_one(source, tile_shape)
