"""A Triton kernel of your own in a pipeline: it darkens the corners of each image.

The function gets tensors that are ready on torch's current stream, which is the pipeline's. Triton launches on that
stream too, so nothing has to be synchronized. Without a GPU, try it with TRITON_INTERPRET=1.

    python examples/gpu_kernel.py FOLDER
"""

import sys

import torch
import triton
import triton.language as tl

from stoker import fn, pipeline_def
from stoker.plugin.pytorch.fn import torch_python_function

BLOCK = 1024


@triton.jit(do_not_specialize=["height", "width"])
def darken_corners(source, target, height, width, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    inside = at < height * width * 3
    y, x = (at // 3 // width + 0.5) / height - 0.5, (at // 3 % width + 0.5) / width - 0.5
    level = tl.load(source + at, mask=inside) * (1 - x * x - y * y)
    tl.store(target + at, (level + 0.5).to(tl.uint8), mask=inside)


def vignette(image):
    result = torch.empty_like(image)
    darken_corners[(triton.cdiv(image.numel(), BLOCK),)](image, result, *image.shape[:2], BLOCK)
    return result


@pipeline_def(batch_size=4, require_gpu=True)
def define(folder, size=224):
    files, _ = fn.readers.file(file_root=folder)
    images = fn.resize(fn.decoders.image(files, device="mixed"), size=[size, size])
    return images, torch_python_function(images, function=vignette, output_layouts="HWC")


if __name__ == "__main__":
    before, after = (torch.from_dlpack(output).float().mean().item() for output in define(sys.argv[1]).run())
    print(f"The mean level went from {before:.1f} to {after:.1f}.")
