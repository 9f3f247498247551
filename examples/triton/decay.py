"""Compiles a kernel that Triton 3.9 gets wrong into TRITON_CACHE_DIR. It needs no GPU."""

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource


@triton.jit
def decay(out: tl.tensor, logs: tl.tensor) -> None:
    """Takes the logarithm of a decay per step, and gives exp(-steps) for the steps that it lasts."""
    place = tl.arange(0, 256)
    steps = 1.0 / (0.0 - tl.load(logs + place))
    tl.store(out + place, tl.exp(-steps))


if __name__ == "__main__":
    triton.compile(ASTSource(decay, {"out": "*fp32", "logs": "*fp32"}), target=GPUTarget("hip", "gfx942", 64))
