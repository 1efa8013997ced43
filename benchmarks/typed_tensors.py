"""What a tensor's type costs: the time of common expressions, as a multiple of a plain tensor's."""

import timeit

import torch
from torchvision import tv_tensors as theirs

from stoker import tv_tensors as ours

TARGET = 1.3
ATTRIBUTES = ("x.shape", "x.dtype", "x.ndim", "x.device")
OPERATIONS = ("x + 1", "x[0]", "x.clone()", "x.add_(0)")


def main():
    plain = torch.zeros(3, 8, 8)
    tensors = (plain, ours.Image(plain), theirs.Image(plain))
    print(f"{'':12}{'plain, ns':>10}{'stoker':>10}{'torchvision':>13}")
    for expression in (*ATTRIBUTES, *OPERATIONS):
        calls = 5000 if expression in ATTRIBUTES else 500
        timers = [timeit.Timer(expression, globals={"x": tensor}) for tensor in tensors]
        rounds = [[timer.timeit(calls) / calls for timer in timers] for _ in range(20)]
        base, stoker, torchvision = map(min, zip(*rounds, strict=True))
        target = f"   target: at most {TARGET}x" if expression in ATTRIBUTES else ""
        print(f"{expression:12}{base * 1e9:10.0f}{stoker / base:9.2f}x{torchvision / base:12.2f}x{target}")


if __name__ == "__main__":
    main()
