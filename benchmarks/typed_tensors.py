"""What a tensor's type costs: the time of common expressions, beside a plain tensor's and torchvision's."""

import timeit

import torch
from torchvision import tv_tensors as theirs

from stoker import tv_tensors as ours

TARGET = 0.7  # of the time that torchvision's typed tensors take
ATTRIBUTES = ("x.shape", "x.dtype", "x.ndim", "x.device")
OPERATIONS = ("x + 1", "x[0]", "x.clone()", "x.add_(0)")


def main():
    plain = torch.zeros(3, 8, 8)
    tensors = (plain, ours.Image(plain), theirs.Image(plain))
    print(f"{'':12}{'plain, ns':>10}{'stoker':>10}{'torchvision':>13}{'stoker / torchvision':>22}")
    for expression in (*ATTRIBUTES, *OPERATIONS):
        calls = 5000 if expression in ATTRIBUTES else 500
        timers = [timeit.Timer(expression, globals={"x": tensor}) for tensor in tensors]
        rounds = [[timer.timeit(calls) / calls for timer in timers] for _ in range(20)]
        base, stoker, torchvision = map(min, zip(*rounds, strict=True))
        ratio = stoker / torchvision
        verdict = f"   target: under {TARGET}, {'met' if ratio < TARGET else 'MISSED'}" * (expression in ATTRIBUTES)
        times = f"{base * 1e9:10.0f}{stoker / base:9.2f}x{torchvision / base:12.2f}x"
        print(f"{expression:12}{times}{ratio:22.2f}{verdict}")


if __name__ == "__main__":
    main()
