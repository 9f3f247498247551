//! Modules of several shapes and sizes. Each has the same miscompile, halfway through.

use std::fmt::Write;

const MISCOMPILE: &str = include_str!("../../../examples/perm-ashr-sign-byte/kernel.ll");

const TRIPLE: &str = "target triple = \"amdgcn-amd-amdhsa\"\n";

/// What the miscompile leaves in the assembly.
pub const WRONG_CODE: &str = "0x4010606";

pub struct Input {
    pub name: String,
    pub module: String,
    /// For one workgroup of the kernel that is miscompiled.
    pub launch: String,
}

pub fn all() -> Vec<Input> {
    let shapes = [
        ("One small kernel", 1, 1, 0),
        ("40 kernels", 40, 3, 20),
        ("400 kernels", 400, 3, 20),
        ("One block of 1,000 values", 1, 1, 1_000),
        ("One block of 10,000 values", 1, 1, 10_000),
        ("30 blocks", 1, 30, 25),
        ("300 blocks", 1, 300, 25),
    ];
    let input = |(name, kernels, blocks, length): (&str, usize, usize, usize)| Input {
        name: name.into(),
        module: (0..kernels)
            .fold(TRIPLE.to_owned(), |module, number| module + &kernel(number, blocks, length, number == kernels / 2)),
        launch: launch(kernels / 2, blocks * length),
    };
    shapes.map(input).into()
}

/// A module of the user's, with the miscompile as one more kernel.
pub fn with_miscompile(name: &str, module: &str) -> Input {
    Input { name: name.into(), module: format!("{module}\n{}", kernel(0, 1, 0, true)), launch: launch(0, 0) }
}

fn launch(number: usize, values: usize) -> String {
    let words: Vec<_> = (1..=256_u32).map(|index| index.wrapping_mul(0x9e37_79b9)).collect();
    format!(
        "kernel = 'bench{number}'\ngrid = [64]\nworkgroup = [64]\n[[arg]]\nu32 = {words:?}\n[[arg]]\nzeros = {}",
        256 * (values + 2)
    )
}

/// A chain of blocks, each of which mixes the values before it, loads and stores, and may leave early.
fn kernel(number: usize, blocks: usize, length: usize, is_faulty: bool) -> String {
    const OPERATIONS: [&str; 8] = ["add", "xor", "mul", "sub", "and", "shl", "or", "lshr"];
    let mut rng = fastrand::Rng::with_seed(number as u64);
    let body = MISCOMPILE.split_once("  %src").and_then(|(_, rest)| rest.split_once("  ret void")).unwrap().0;
    let mut text =
        format!("define amdgpu_kernel void @bench{number}(ptr addrspace(1) %in, ptr addrspace(1) %out) {{\n");
    text += "  %lane = call i32 @llvm.amdgcn.workitem.id.x()\n  %own = getelementptr i32, ptr addrspace(1) %out, i32 %lane\n";
    text += "  %v0 = add i32 %lane, 1\n";
    let mut last = 0;
    for block in 0..blocks {
        for position in 0..=length {
            if is_faulty && (block, position) == (blocks / 2, length / 2) {
                text += &format!("  %src{body}");
            }
            let (other, next, operation) =
                (last - rng.usize(..=last.min(12)), last + 1, rng.choice(OPERATIONS).unwrap());
            let _ = match (next % 10, operation) {
                _ if position == length => break,
                (1, _) => writeln!(
                    text,
                    "  %a{next} = getelementptr i32, ptr addrspace(1) %own, i32 {}\n  store i32 %v{last}, ptr addrspace(1) %a{next}\n  \
                     %m{next} = urem i32 %v{other}, 256\n  %p{next} = getelementptr i32, ptr addrspace(1) %in, i32 %m{next}\n  \
                     %v{next} = load i32, ptr addrspace(1) %p{next}",
                    64 * next
                ),
                (_, "shl" | "lshr") => writeln!(text, "  %v{next} = {operation} i32 %v{last}, {}", rng.u8(1..8)),
                _ => writeln!(text, "  %v{next} = {operation} i32 %v{last}, %v{other}"),
            };
            last = next;
        }
        let _ = writeln!(
            text,
            "  %c{block} = icmp eq i32 %v{last}, {}\n  br i1 %c{block}, label %done, label %l{block}\nl{block}:",
            12_345 + block
        );
    }
    text + "  br label %done\ndone:\n  ret void\n}\n"
}
