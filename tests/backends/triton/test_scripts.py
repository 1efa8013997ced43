import os
import re
import subprocess
import sys

import pytest

from tests.support.on_gpu import HAS_GPU
from tests.support.paths import ROOT


def output_of(*command, **options):
    result = subprocess.run([sys.executable, *command], capture_output=True, text=True, timeout=600, **options)
    assert result.returncode == 0, result.stderr
    return result.stdout


def test_the_example_of_a_kernel(tmp_path, photo_folder):
    code = f"""
import runpy, torch
pipe = runpy.run_path({str(ROOT / "examples/gpu_kernel.py")!r})["define"]({str(photo_folder)!r}, 16, batch_size=1)
before, after = (torch.from_dlpack(output)[0].float().cpu() for output in pipe.run())
side = (torch.arange(16) + 0.5) / 16 - 0.5
print((before * (1 - side[:, None, None] ** 2 - side[:, None] ** 2) - after).abs().max().item())
"""
    assert float(output_of("-c", code)) <= 0.501


@pytest.mark.skipif(HAS_GPU, reason="it is about a machine without one")
def test_looking_for_a_gpu_imports_no_torch():
    code = """
import sys, stoker
stoker.pipeline_def(lambda: stoker.fn.random.uniform().gpu())(batch_size=1).run()
print("torch" in sys.modules, "triton" in sys.modules)
"""
    environment = {name: value for name, value in os.environ.items() if name != "TRITON_INTERPRET"}
    assert re.fullmatch("False False\n", output_of("-c", code, env=environment))
