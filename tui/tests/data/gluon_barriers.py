"""Compiles Gluon kernels that use gfx1250's named barriers and barriers in LDS into TRITON_CACHE_DIR. It needs no GPU."""

import triton
from triton.backends.compiler import GPUTarget
from triton.experimental import gluon
from triton.experimental.gluon import language as gl
from triton.experimental.gluon._runtime import GluonASTSource
from triton.experimental.gluon.language.amd.cdna5 import async_copy, mbarrier, tdm

WAVES = gl.constexpr(4)
ITEMS = gl.constexpr(128)
ROWS = gl.constexpr(gl.BlockedLayout([1, 1], [1, 32], [4, 1], [1, 0]))
COLUMNS = gl.constexpr(gl.BlockedLayout([1, 1], [32, 1], [1, 4], [0, 1]))
PLAIN = gl.constexpr(gl.SwizzledSharedLayout(1, 1, 1, [1, 0]))


@gluon.jit
def offsets(layout: gl.constexpr) -> gl.tensor:
    """Those of the elements of a tile of 32 by 32."""
    row = gl.arange(0, 32, gl.SliceLayout(1, layout))
    column = gl.arange(0, 32, gl.SliceLayout(0, layout))
    return row[:, None] * 32 + column[None, :]


@gluon.jit
def new_barrier(members: gl.constexpr) -> gl.shared_memory_descriptor:
    barrier = gl.allocate_shared_memory(gl.int64, [1], mbarrier.MBarrierLayout())
    mbarrier.init(barrier, members)
    return barrier


@gluon.jit
def exchange(source: gl.tensor, target: gl.tensor) -> None:
    """Moves a tile between the waves of one partition, which meet at a named barrier."""
    tile = gl.convert_layout(gl.load(source + offsets(ROWS)), COLUMNS)
    gl.store(target + offsets(COLUMNS), tile * 3)


@gluon.jit
def named_barriers(source: gl.tensor, target: gl.tensor) -> None:
    gl.warp_specialize([(exchange, (source, target)), (exchange, (source + 1024, target + 1024))], [WAVES])


@gluon.jit
def consume(target: gl.tensor, tiles: gl.tensor, stage: gl.tuple) -> None:
    tile, full, empty = stage
    for index in range(tiles):
        mbarrier.wait(full, index & 1)
        gl.store(target + index * 1024 + offsets(COLUMNS), tile.load(COLUMNS) * 3)
        mbarrier.arrive(empty)


@gluon.jit
def produce_by_stores(source: gl.tensor, tiles: gl.tensor, stage: gl.tuple) -> None:
    tile, full, empty = stage
    for index in range(tiles):
        tile.store(gl.load(source + index * 1024 + offsets(ROWS)))
        mbarrier.arrive(full)
        mbarrier.wait(empty, index & 1)


@gluon.jit
def produce_by_async_copies(source: gl.tensor, tiles: gl.tensor, stage: gl.tuple) -> None:
    tile, full, empty = stage
    for index in range(tiles):
        async_copy.global_to_shared(tile, source + index * 1024 + offsets(ROWS))
        async_copy.mbarrier_arrive(full)
        mbarrier.wait(empty, index & 1)


@gluon.jit
def produce_by_tensor_copies(source: gl.tensor, tiles: gl.tensor, stage: gl.tuple) -> None:
    tile, full, empty = stage
    descriptor = tdm.make_tensor_descriptor(source, [tiles * 32, 32], [32, 1], [32, 32], PLAIN)
    for index in range(tiles):
        tdm.async_load(descriptor, [index * 32, 0], tile, mbarrier=full)
        mbarrier.wait(empty, index & 1)


@gluon.jit
def new_stage(arrivals: gl.constexpr) -> gl.tuple:
    """A tile in LDS, and the barriers that say when it is full and when it is empty."""
    return gl.allocate_shared_memory(gl.float32, [32, 32], PLAIN), new_barrier(arrivals), new_barrier(ITEMS)


@gluon.jit
def stores(source: gl.tensor, target: gl.tensor, tiles: gl.tensor) -> None:
    stage = new_stage(ITEMS)
    gl.warp_specialize([(consume, (target, tiles, stage)), (produce_by_stores, (source, tiles, stage))], [WAVES])


@gluon.jit
def async_copies(source: gl.tensor, target: gl.tensor, tiles: gl.tensor) -> None:
    stage = new_stage(ITEMS)
    gl.warp_specialize([(consume, (target, tiles, stage)), (produce_by_async_copies, (source, tiles, stage))], [WAVES])


@gluon.jit
def tensor_copies(source: gl.tensor, target: gl.tensor, tiles: gl.tensor) -> None:
    stage = new_stage(WAVES)
    gl.warp_specialize([(consume, (target, tiles, stage)), (produce_by_tensor_copies, (source, tiles, stage))], [WAVES])


def main() -> None:
    gfx1250 = GPUTarget("hip", "gfx1250", 32)
    pointers = {"source": "*fp32", "target": "*fp32"}
    triton.compile(GluonASTSource(named_barriers, pointers), target=gfx1250)
    for kernel in [stores, async_copies, tensor_copies]:
        triton.compile(GluonASTSource(kernel, pointers | {"tiles": "i32"}), target=gfx1250)


if __name__ == "__main__":
    main()
