"""Compiles kernels that each need one of Triton's rarer features into TRITON_CACHE_DIR, for gfx1250. It needs no GPU."""

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource
from triton.language.extra import libdevice


@triton.jit
def tiles(source: tl.tensor, target: tl.tensor, rows: tl.tensor, width: tl.tensor) -> None:
    loaded = tl.make_tensor_descriptor(source, [rows, width], [width, 1], [16, 64])
    stored = tl.make_tensor_descriptor(target, [rows, width], [width, 1], [16, 64])
    corner = [tl.program_id(0) * 16, tl.program_id(1) * 64]
    stored.store(corner, loaded.load(corner) * 3)


@triton.jit
def squashes(source: tl.tensor, target: tl.tensor) -> None:
    index = tl.arange(0, 128)
    tl.store(target + index, libdevice.tanh(tl.load(source + index)) * 3)


@triton.jit
def prints(source: tl.tensor, target: tl.tensor) -> None:
    index = tl.arange(0, 128)
    values = tl.load(source + index)
    tl.device_print("values", values)
    tl.store(target + index, values * 3)


@triton.jit
def asserts(source: tl.tensor, target: tl.tensor) -> None:
    index = tl.arange(0, 128)
    values = tl.load(source + index)
    tl.device_assert(values < 1000, "small")
    tl.store(target + index, values * 3)


def main() -> None:
    gfx1250 = GPUTarget("hip", "gfx1250", 32)
    pointers = {"source": "*fp32", "target": "*fp32"}
    triton.compile(ASTSource(tiles, pointers | {"rows": "i32", "width": "i32"}), target=gfx1250)
    triton.compile(ASTSource(squashes, pointers), target=gfx1250)
    triton.compile(ASTSource(prints, pointers), target=gfx1250)
    triton.compile(ASTSource(asserts, pointers), target=gfx1250, options={"debug": True})


if __name__ == "__main__":
    main()
