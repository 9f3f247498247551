//! Modules of several shapes and sizes. Each has the same miscompile, halfway through.

use gcndbg_generator::chain::{Chain, INPUT_DWORDS, WORK_ITEMS};

const MISCOMPILE: &str = include_str!("../../../examples/perm-ashr-sign-byte/kernel.ll");

const TRIPLE: &str = "target triple = \"amdgcn-amd-amdhsa\"\n";

const EMPTY: Chain = Chain { blocks: 1, values_per_block: 0 };
const SMALL: Chain = Chain { blocks: 3, values_per_block: 20 };

/// What the miscompile leaves in the assembly.
pub const WRONG_CODE: &str = "0x4010606";

pub struct Input {
    pub name: String,
    pub module: String,
    /// For one workgroup of the kernel that is miscompiled.
    pub launch: String,
}

pub fn all() -> Vec<Input> {
    vec![
        input("One small kernel", 1, EMPTY),
        input("40 kernels", 40, SMALL),
        input("400 kernels", 400, SMALL),
        input("One block of 1,000 values", 1, Chain { blocks: 1, values_per_block: 1_000 }),
        input("One block of 10,000 values", 1, Chain { blocks: 1, values_per_block: 10_000 }),
        input("30 blocks", 1, Chain { blocks: 30, values_per_block: 25 }),
        input("300 blocks", 1, Chain { blocks: 300, values_per_block: 25 }),
    ]
}

/// A module of this many kernels, none of which is miscompiled.
pub fn right_kernels(count: usize) -> String {
    let kernels: String = (0..count).map(|number| kernel(number, SMALL, false)).collect();
    format!("{TRIPLE}{kernels}")
}

/// A module of the user's, with the miscompile as one more kernel.
pub fn with_miscompile(name: &str, module: &str) -> Input {
    Input { name: name.into(), module: format!("{module}\n{}", kernel(0, EMPTY, true)), launch: launch(0, EMPTY) }
}

fn input(name: &str, kernels: usize, chain: Chain) -> Input {
    let faulty = kernels / 2;
    let module: String = (0..kernels).map(|number| kernel(number, chain, number == faulty)).collect();
    Input { name: name.into(), module: format!("{TRIPLE}{module}"), launch: launch(faulty, chain) }
}

fn kernel(number: usize, chain: Chain, is_faulty: bool) -> String {
    let miscompile = &MISCOMPILE[MISCOMPILE.find("  %src").unwrap()..MISCOMPILE.find("  ret void").unwrap()];
    chain.kernel(&format!("bench{number}"), number as u64, if is_faulty { miscompile } else { "" })
}

fn launch(number: usize, chain: Chain) -> String {
    let noise: Vec<_> = (1..=INPUT_DWORDS as u32).map(|index| index.wrapping_mul(0x9e37_79b9)).collect();
    let sizes = format!("grid = [{WORK_ITEMS}]\nworkgroup = [{WORK_ITEMS}]");
    format!("kernel = 'bench{number}'\n{sizes}\n[[arg]]\nu32 = {noise:?}\n[[arg]]\nzeros = {}", chain.output_bytes())
}
