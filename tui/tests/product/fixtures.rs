//! The kernels that tests share. None depends on a bug in LLVM, so each gives the same after an upgrade.
//!
//! Where a test needs a fault, it plants one:
//!
//! | The test needs | It takes |
//! |---|---|
//! | A step for a pattern, a command or a person to find | [`pack_bytes`] or [`high_half`], and calls a sound step bad |
//! | A step for the built-in judge to find | [`broken_promise`] |
//! | The verdict `wrong` | [`unsafe_folding`], or assembly that it has edited |
//! | A compilation that fails | [`unallocatable`] |

use std::path::Path;
use std::sync::LazyLock;

use gcndbg_generator::random::RandomKernel;

use crate::support::Kernel;

/// A small kernel that is compiled right. One combine turns its shifts and masks into a `v_perm_b32`.
pub fn pack_bytes() -> Kernel {
    Kernel::data("pack-bytes/kernel.ll", "-mcpu=gfx1030")
}

/// That combine's id.
pub const PACK_COMBINE: &str = "@pack_bytes/amdgpu-isel/%entry/combine1/or@%r";
/// The byte selector of that `v_perm_b32`. It is in the code exactly if the combine has applied.
pub const PACK_SELECTOR: &str = "0x4030606";

/// A loop of MFMAs, an exchange through LDS between two waves, and a store by every other lane. Word `i` of its input is `i`.
pub fn tiles() -> Kernel {
    Kernel::data("tiles/kernel.ll", "-mcpu=gfx90a")
}

/// Its code, with an `and` that keeps too few bits on line [`TILES_FAULT`].
pub fn faulty_tiles_code() -> String {
    let code = std::fs::read_to_string(tiles().beside("code.s")).unwrap();
    code.replace("v_and_b32_e32 v3, 7, v3", "v_and_b32_e32 v3, 3, v3")
}

pub const TILES_FAULT: usize = 31;

/// A small kernel that is compiled right, in which one pass makes an SDWA instruction.
pub fn high_half() -> Kernel {
    Kernel::data("high-half.ll", "-mcpu=gfx900")
}

/// That pass's id.
pub const SDWA_PASS: &str = "@high_half/si-peephole-sdwa";

/// A kernel whose launch breaks the `!range` of a load. One sound combine relies on that range and so changes the
/// result, which makes it the culprit under `--despite-undefined`.
pub fn broken_promise() -> Kernel {
    Kernel::data("broken-promise/kernel.ll", "-mcpu=gfx1030")
}

/// That combine's id. It turns `ashr` into `lshr`.
pub const PROMISE_COMBINE: &str = "@scale_down/amdgpu-isel/%entry/combine1/sra@%r";

/// The options with which the built-in judge finds the fault in [`broken_promise`].
pub fn despite_the_promise() -> [&'static str; 3] {
    let launch = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data/broken-promise/launch.toml");
    ["--launch", launch, "--despite-undefined"]
}

/// A defined kernel whose code is `wrong`, because a feature tells LLVM to do what is unsafe on that subtarget.
/// The workaround `no-ds-offset-folding` cures it.
pub fn unsafe_folding() -> Kernel {
    Kernel::data("unsafe-folding/kernel.ll", UNSAFE_FOLDING_FLAGS)
}

pub const UNSAFE_FOLDING_FLAGS: &str = "-mcpu=tahiti -mattr=+unsafe-ds-offset-folding";
/// The id of the selection that folds the offset. It cannot be turned off.
pub const FOLDING_STEP: &str = "@biased_load/amdgpu-isel/%entry/select/load@%found";

/// A kernel on which instruction selection fails, since its inline assembly asks for a register that does not exist.
pub fn unallocatable() -> Kernel {
    Kernel::data("unallocatable.ll", "-mcpu=gfx900")
}

/// The random kernels of the first seeds, one for each subtarget, as files.
pub fn generated() -> &'static [Kernel] {
    static KERNELS: LazyLock<Vec<Kernel>> = LazyLock::new(|| (0..9).map(write_random_kernel).collect());
    &KERNELS
}

fn write_random_kernel(seed: u64) -> Kernel {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR"));
    let random = RandomKernel::new(seed);
    let kernel = Kernel::new(folder.join(format!("generated-{seed}.ll")), &random.target.flags());
    // Another run of the tests may be reading the file.
    let file = tempfile::NamedTempFile::new_in(folder).unwrap();
    std::fs::write(&file, random.for_gpu()).unwrap();
    file.persist(&kernel.path).unwrap();
    kernel
}
