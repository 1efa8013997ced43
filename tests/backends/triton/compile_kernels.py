"""Compiles each kernel that arrives on a line for sm_80 and sm_90, and answers with the error or with null."""

import json
import sys

import triton
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource

from stoker._backends.triton import jit

SIGNATURE = {"table": "*i64", "BY": "constexpr", "BX": "constexpr"}


def compiled(source, tile_shape, architecture):
    constants = dict(zip(("BY", "BX"), tile_shape, strict=True))
    kernel = ASTSource(jit.make_jit_function(source, False), SIGNATURE, constants)
    return triton.compile(kernel, GPUTarget("cuda", architecture, 32), jit.OPTIONS)


if __name__ == "__main__":
    answers, sys.stdout = sys.stdout, sys.stderr
    for line in sys.stdin:
        try:
            assert all(compiled(*json.loads(line), architecture).asm["cubin"] for architecture in (80, 90))
            problem = None
        except Exception as error:
            problem = f"{error!r}\n{error.__cause__!r}"
        print(json.dumps(problem), file=answers, flush=True)
