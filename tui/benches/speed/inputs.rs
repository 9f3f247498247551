//! Modules of several shapes. Each ends with the same miscompiled kernel, so that each can be bisected.

use std::fmt::Write;

const MISCOMPILE: &str = include_str!("../../../examples/perm-ashr-sign-byte/kernel.ll");

/// What the miscompile leaves in the assembly.
pub const WRONG_CODE: &str = "0x4010606";

pub fn all() -> Vec<(&'static str, String)> {
    let module = |functions: String| format!("{MISCOMPILE}\n{functions}");
    let before = |functions: String| MISCOMPILE.replacen("define", &format!("{functions}\ndefine"), 1);
    vec![
        ("one small kernel", module(String::new())),
        ("400 kernels", before((0..400).map(|number| kernel(number, 3, 20)).collect())),
        ("one block of 10,000 instructions", before(kernel(0, 1, 10_000))),
        ("one kernel of 300 blocks", before(kernel(0, 300, 25))),
    ]
}

/// A chain of blocks, each of which mixes the values before it, loads and stores, and may leave early.
fn kernel(number: usize, blocks: usize, length: usize) -> String {
    const OPERATIONS: [&str; 8] = ["add", "xor", "mul", "sub", "and", "shl", "or", "lshr"];
    let mut random = 0x2545_f491_4f6c_dd1d_u64 ^ number as u64;
    let mut below = |bound: usize| {
        random = random.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (random >> 33) as usize % bound
    };
    let mut text = format!("define amdgpu_kernel void @k{number}(ptr addrspace(1) %p) {{\n");
    text += "  %v0 = call i32 @llvm.amdgcn.workitem.id.x()\n  %at = getelementptr i32, ptr addrspace(1) %p, i32 %v0\n";
    let mut last = 0;
    for block in 0..blocks {
        for _ in 0..length {
            let (other, next, operation) = (last - below(last.min(12) + 1), last + 1, OPERATIONS[below(8)]);
            let _ = match (next % 10, operation) {
                (1, _) => writeln!(
                    text,
                    "  %a{next} = getelementptr i32, ptr addrspace(1) %at, i32 {next}\n  store i32 %v{last}, ptr addrspace(1) %a{next}\n  \
                     %b{next} = getelementptr i32, ptr addrspace(1) %p, i32 %v{other}\n  %v{next} = load i32, ptr addrspace(1) %b{next}"
                ),
                (_, "shl" | "lshr") => writeln!(text, "  %v{next} = {operation} i32 %v{last}, {}", 1 + below(7)),
                _ => writeln!(text, "  %v{next} = {operation} i32 %v{last}, %v{other}"),
            };
            last = next;
        }
        let _ = writeln!(
            text,
            "  %c{block} = icmp eq i32 %v{last}, {block}\n  br i1 %c{block}, label %done, label %l{block}\nl{block}:"
        );
    }
    text + &format!("  store i32 %v{last}, ptr addrspace(1) %p\n  br label %done\ndone:\n  ret void\n}}\n")
}
