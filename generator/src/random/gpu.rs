//! The operations that the host cannot run: those across lanes, on LDS and on bfloat, and amdgcn intrinsics.

use super::builder::Builder;
use super::types::{F32, I32, Value, float, int};

// The values of `dpp_ctrl`. Those below `DPP_QUAD_PERMS` are quad permutations, and a shift adds its distance less 1.
const DPP_QUAD_PERMS: u32 = 0x100;
const DPP_ROW_SHL_1: u32 = 0x101;
const DPP_ROW_SHR_1: u32 = 0x111;
const DPP_ROW_ROR_1: u32 = 0x121;
const DPP_ROW_MIRROR: u32 = 0x140;
const DPP_ROW_HALF_MIRROR: u32 = 0x141;

/// The offsets of `ds_swizzle` below this are the bit masks and the quad permutations.
const SWIZZLE_PATTERNS: u32 = 0x8100;

impl Builder {
    pub fn gpu_operation(&mut self) {
        let generation = self.target.generation;
        let a = self.value(I32);
        let b = self.operand(I32);
        let number = |value: u32| Value { name: value.to_string(), ty: I32 };
        let value = match self.rng.u8(..12) {
            0 => self.call(I32, "amdgcn.readfirstlane", &[a]),
            1 => {
                let lane = number(self.rng.u32(..32));
                self.call(I32, "amdgcn.readlane", &[a, lane])
            }
            2 => {
                let condition = self.emit(int(1), format!("icmp slt {a}, {}", b.name));
                self.call(int(64), "amdgcn.ballot", &[condition])
            }
            3 if generation >= 8 => self.call(I32, "amdgcn.ds.bpermute", &[b, a]),
            4 if generation >= 8 => {
                let controls = [
                    self.rng.u32(..DPP_QUAD_PERMS),
                    DPP_ROW_SHL_1 + self.rng.u32(..15),
                    DPP_ROW_SHR_1 + self.rng.u32(..15),
                    DPP_ROW_ROR_1 + self.rng.u32(..15),
                    DPP_ROW_MIRROR,
                    DPP_ROW_HALF_MIRROR,
                ];
                let [control, rows, banks] =
                    [self.pick(&controls), self.pick(&[15, 15, 5]), self.pick(&[15, 15, 6])].map(number);
                let zeroes = Value { name: self.rng.bool().to_string(), ty: int(1) };
                let moved = self.call(I32, "amdgcn.update.dpp", &[b, a.clone(), control, rows, banks, zeroes]);
                let name = self.pick(&["add", "sub", "and", "xor"]);
                self.emit(I32, format!("{name} {moved}, {}", a.name))
            }
            3..6 => {
                let pattern = number(self.rng.u32(..SWIZZLE_PATTERNS));
                self.call(I32, "amdgcn.ds.swizzle", &[a, pattern])
            }
            6 => {
                let name = self.pick(&["amdgcn.wave.reduce.umin", "amdgcn.wave.reduce.max", "amdgcn.wave.reduce.or"]);
                self.call(I32, name, &[a, number(1)])
            }
            7 => {
                let name = self.pick(&[
                    "amdgcn.lerp",
                    "amdgcn.sad.u8",
                    "amdgcn.sad.u16",
                    "amdgcn.alignbyte",
                    "amdgcn.msad.u8",
                ]);
                let c = self.operand(I32);
                self.call(I32, name, &[a, b, c])
            }
            8 => {
                let name =
                    self.pick(&["amdgcn.rcp", "amdgcn.rsq", "amdgcn.fract", "amdgcn.frexp.mant", "exp2", "log", "exp"]);
                let x = self.value(F32);
                let result = self.call(F32, name, &[x]);
                // The last bits of an approximation may differ, so it is stored at once and nothing is computed from
                // it.
                self.offer(result);
                return self.store_unused(0);
            }
            9 if generation >= 8 && !self.target.global_isel => {
                let x = self.value(F32);
                let y = self.value(F32);
                let narrow = float(16, "bfloat");
                let [x, y] = [x, y].map(|wide| self.emit(narrow, format!("fptrunc {wide} to bfloat")));
                let product = self.emit(narrow, format!("fmul {x}, {}", y.name));
                self.emit(F32, format!("fpext {product} to float"))
            }
            kind => self.through_lds(a, kind == 10),
        };
        self.offer(value);
    }

    /// Each work-item reads what another has stored, or what all have done to one slot.
    fn through_lds(&mut self, value: Value, is_atomic: bool) -> Value {
        const BARRIER: &str = "fence syncscope(\"workgroup\") release\n  call void @llvm.amdgcn.s.barrier()\n  fence syncscope(\"workgroup\") acquire";
        let distance = self.rng.u32(..32);
        let update = self.pick(&["add", "sub", "xor", "and", "umax", "min"]);
        let other = self.emit(
            I32,
            if is_atomic { format!("and i32 %id, {}", distance % 4) } else { format!("xor i32 %id, {distance}") },
        );
        let [own, other] = ["%id", &other.name]
            .map(|index| self.emit(I32, format!("getelementptr i64, ptr addrspace(3) @tile, i32 {index}")).name);
        self.line(format!("{BARRIER}\n  store {value}, ptr addrspace(3) {own}\n  {BARRIER}"));
        if is_atomic {
            self.line(format!(
                "atomicrmw {update} ptr addrspace(3) {other}, {value} syncscope(\"workgroup\") monotonic\n  {BARRIER}"
            ));
        }
        self.emit(I32, format!("load i32, ptr addrspace(3) {other}"))
    }
}
