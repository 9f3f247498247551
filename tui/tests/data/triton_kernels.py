"""Compiles two kernels into TRITON_CACHE_DIR, for the subtarget and wave size in the arguments. It needs no GPU."""

import sys

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource


@triton.jit
def row_softmax(out: tl.tensor, rows: tl.tensor, width: tl.tensor) -> None:
    column = tl.arange(0, 512)
    offset = tl.program_id(0) * width + column
    row = tl.load(rows + offset, mask=column < width, other=-float("inf"))
    weight = tl.exp(row - tl.max(row, axis=0))
    tl.store(out + offset, weight / tl.sum(weight, axis=0), mask=column < width)


@triton.jit
def scale_and_shift(values: tl.tensor, scale: tl.tensor, shift: tl.tensor) -> None:
    place = values + tl.arange(0, 256)
    tl.store(place, tl.load(place) * scale + shift)


def main(subtarget: str, wave_size: str) -> None:
    target = GPUTarget("hip", subtarget, int(wave_size))
    softmax = ASTSource(row_softmax, {"out": "*fp32", "rows": "*fp32", "width": "i32"})
    triton.compile(softmax, target=target, options={"num_warps": 2})
    affine = ASTSource(scale_and_shift, {"values": "*fp32", "scale": "fp32", "shift": "fp32"})
    triton.compile(affine, target=target)


if __name__ == "__main__":
    main(*sys.argv[1:])
