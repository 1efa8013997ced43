"""A mean filter in C++, as an operator. Importing this compiles mean_filter.cpp."""

import ctypes
import os
import subprocess
import tempfile
from pathlib import Path

import stoker

with tempfile.TemporaryDirectory() as folder:
    source, library = Path(__file__).with_name("mean_filter.cpp"), Path(folder, "mean_filter.so")
    flags = ["-std=c++17", "-O3", "-shared", "-fPIC", "-I", stoker.get_include()]
    subprocess.run([os.environ.get("CXX", "c++"), *flags, source, "-o", library], check=True)
    mean_filter = stoker.native_operator(ctypes.CDLL(str(library)).mean_filter, parameters={"radius": 1})
