//! Kernels of a chosen size: a chain of blocks, each of which mixes the values before it and may leave early.

use fastrand::Rng;

const OPERATIONS: [&str; 8] = ["add", "xor", "mul", "sub", "and", "shl", "or", "lshr"];
/// How many values back an operand may lie.
const REACH: usize = 12;
/// One value in this many is stored, and followed by a load.
const VALUES_PER_ACCESS: usize = 10;
/// The work-items of the one workgroup that runs a chain.
pub const WORK_ITEMS: usize = 64;
/// The dwords that it reads through `%in`.
pub const INPUT_DWORDS: usize = 256;

#[derive(Clone, Copy)]
pub struct Chain {
    pub blocks: usize,
    pub values_per_block: usize,
}

impl Chain {
    /// The bytes that it needs behind `%out`.
    pub fn output_bytes(self) -> usize {
        4 * WORK_ITEMS * (self.blocks * self.values_per_block + 2)
    }

    /// A kernel that takes `%in` and `%out`. `middle` is IR to put halfway through, which may use those and `%lane`.
    pub fn kernel(self, name: &str, seed: u64, middle: &str) -> String {
        let mut rng = Rng::with_seed(seed);
        let mut text = format!(
            "define amdgpu_kernel void @{name}(ptr addrspace(1) %in, ptr addrspace(1) %out) {{
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %own = getelementptr i32, ptr addrspace(1) %out, i32 %lane
  %v0 = add i32 %lane, 1
"
        );
        let mut last = 0;
        for block in 0..self.blocks {
            for position in 0..=self.values_per_block {
                if block == self.blocks / 2 && position == self.values_per_block / 2 {
                    text += middle;
                }
                let other = last - rng.usize(..=last.min(REACH));
                let operation = OPERATIONS[rng.usize(..OPERATIONS.len())];
                // The last draws of a block are not used. Without them, each seed would give another kernel.
                if position == self.values_per_block {
                    break;
                }
                text += &next_value(last, other, operation, &mut rng);
                last += 1;
            }
            let unlikely = 12_345 + block;
            text += &format!(
                "  %c{block} = icmp eq i32 %v{last}, {unlikely}
  br i1 %c{block}, label %done, label %l{block}
l{block}:
"
            );
        }
        text + "  br label %done\ndone:\n  ret void\n}\n"
    }
}

/// The IR for the value after the one numbered `last`, made of that and the one numbered `other`.
fn next_value(last: usize, other: usize, operation: &str, rng: &mut Rng) -> String {
    let next = last + 1;
    if next % VALUES_PER_ACCESS == 1 {
        let slot = WORK_ITEMS * next;
        return format!(
            "  %a{next} = getelementptr i32, ptr addrspace(1) %own, i32 {slot}
  store i32 %v{last}, ptr addrspace(1) %a{next}
  %m{next} = urem i32 %v{other}, {INPUT_DWORDS}
  %p{next} = getelementptr i32, ptr addrspace(1) %in, i32 %m{next}
  %v{next} = load i32, ptr addrspace(1) %p{next}
"
        );
    }
    match operation {
        "shl" | "lshr" => format!("  %v{next} = {operation} i32 %v{last}, {}\n", rng.u8(1..8)),
        _ => format!("  %v{next} = {operation} i32 %v{last}, %v{other}\n"),
    }
}
