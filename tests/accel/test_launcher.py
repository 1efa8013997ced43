"""`python -m stoker.accel`, with `python` itself as the oracle."""

import os
import py_compile
import subprocess
import sys

import pytest

from tests.accel.support import Report
from tests.support.stores import free_port

pytestmark = pytest.mark.slow

SHOW = """
import atexit, pickle, sys
class Own: pass
names = {key: value for key, value in globals().items() if key.startswith("__")}
print(sys.argv, sys.path, sys.modules["__main__"].__dict__ is globals(), "torch" in sys.modules)
print(sorted(names), __name__, names.get("__file__"), __package__, __spec__ and __spec__.name, __doc__)
print(type(__loader__).__name__, type(__builtins__).__name__)
atexit.register(lambda: print(sys.argv, pickle.loads(pickle.dumps(Own))))
"""
FILES = {
    "folder/show.py": SHOW,
    "package/__init__.py": "",
    "package/__main__.py": SHOW + "sys.exit(7)",
    "fail.py": "def fail():\n    {}[1]\ntry:\n    fail()\nexcept KeyError as error:\n    raise OSError(3) from error",
    "hook.py": "import sys, traceback\nsys.excepthook = lambda *error: traceback.print_tb(error[2])\n1 / 0",
    "interrupt.py": "raise KeyboardInterrupt",
    "syntax.py": "print(1)\ndef (",
}


def run(*arguments, **options):
    done = subprocess.run(
        [sys.executable, *map(str, arguments)], capture_output=True, text=True, timeout=300, **options
    )
    return done.returncode, done.stdout, done.stderr


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    root = tmp_path_factory.mktemp("programs")
    for name, content in FILES.items():
        (root / name).parent.mkdir(exist_ok=True)
        (root / name).write_text(content)
    (root / "link.py").symlink_to("folder/show.py")
    py_compile.compile(root / "folder/show.py", root / "compiled.pyc")
    return root


@pytest.mark.parametrize(
    "program",
    [
        ["./folder/show.py", "--report", "--", "-m", ""],
        ["link.py"],
        ["compiled.pyc"],
        ["package", "a"],
        ["-m", "package", "--help"],
        ["-c", SHOW, "a"],
        ["-mfail"],
        ["-m", "missing"],
        *([name] for name in ("fail.py", "hook.py", "interrupt.py", "syntax.py", "missing.py")),
    ],
    ids=lambda program: " ".join(program)[:16],
)
def test_a_program_runs_as_under_python(programs, program):
    assert run("-m", "stoker.accel", *program, cwd=programs) == run(*program, cwd=programs)


@pytest.mark.parametrize(("arguments", "problem"), [(["--report"], "name a script"), (["--rep", "a.py"], "--rep")])
def test_bad_arguments_are_refused(arguments, problem):
    status, _, errors = run("-m", "stoker.accel", *arguments)
    assert status == 2
    assert problem in errors.splitlines()[-1]


WORKERS = """
import multiprocessing, pathlib, sys
from cv2 import imread
from PIL import Image

def read(path):
    return imread(path).shape, Image.open(path).crop((0, 0, 9, 9)).tobytes()

if __name__ == "__main__":
    paths = sorted(pathlib.Path(sys.argv[1]).glob("*/*"))
    for method in ("fork", "spawn", "forkserver"):
        with multiprocessing.get_context(method).Pool(1) as pool:  # it ends its worker by a signal
            assert pool.map(read, paths[:3]) == list(map(read, paths[:3]))
    print("torch" in sys.modules)
    sys.exit(3)
"""


def test_it_reaches_workers_under_every_start_method_and_reports_their_share(tmp_path, tmp_path_factory, large_jpegs):
    (tmp_path / "workers.py").write_text(WORKERS)
    scratch = tmp_path_factory.mktemp("t")  # a fork server's socket needs a short path
    command = "-m", "stoker.accel", "--report", "--verify", tmp_path / "workers.py", large_jpegs
    status, output, errors = run(*command, env=os.environ | {"TMPDIR": str(scratch)})
    assert (status, output) == (3, "False\n"), errors
    report = Report(errors)
    assert errors.count("stoker.accel\n") == 1 and "in 3 other process(es)" in errors
    assert report.count("Fused", "cv2.imread") == report.count("Fused", "decoding, crop") == 18
    assert "Verified: 17 calls, of which none differed" in errors  # a process checks its first 8
    assert not list(scratch.glob("stoker*"))


LOADER = """
import os, pathlib, sys
import numpy as np, torch
from PIL import Image

class Corners(list):
    def __getitem__(self, index):
        return np.array(Image.open(super().__getitem__(index)).crop((0, 0, 9, 9)))

if __name__ == "__main__":
    dataset = Corners(pathlib.Path(sys.argv[1]).glob("*/*"))
    options = {"num_workers": 1, "multiprocessing_context": "spawn", "persistent_workers": True}
    loader = torch.utils.data.DataLoader(dataset, 4, **options)
    print(os.environ["WORLD_SIZE"], [len(batch) for batch in loader])
"""


def test_under_torchrun_with_a_spawned_worker(tmp_path, large_jpegs):
    (tmp_path / "train.py").write_text(LOADER)
    addresses = "--master-addr", "127.0.0.1", "--local-addr", "127.0.0.1", "--master-port", free_port()
    program = "-m", "stoker.accel", "--report", tmp_path / "train.py", large_jpegs
    status, output, errors = run("-m", "torch.distributed.run", *addresses, *program)
    assert (status, output) == (0, "1 [4, 4]\n"), errors
    assert "stoker.accel, rank 0" in errors
    assert Report(errors).count("Fused", "decoding, crop") == 8
    assert Report(errors).count("Fell back", r"DataLoader over Corners: .* own code \(.*train.py:14\)") == 2
