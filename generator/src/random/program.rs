//! A kernel's text, for the GPU and for the host.
//!
//! The parts write `GLOBAL` and `PRIVATE` for address spaces, since the two machines number them differently.

use super::builder::Builder;
use super::control::DEEPEST_NESTING;
use super::{FIRST_CROWDED_SEED, INPUT_BYTES, OUTPUT_BYTES, Target};

pub struct Program {
    /// The instructions that both machines run.
    body: String,
    /// The instructions that only the GPU runs.
    tail: String,
    /// The definitions of the functions that the body calls.
    functions: String,
    /// The kernel's own on the GPU.
    attributes: String,
}

impl Program {
    pub fn new(seed: u64, target: Target) -> Self {
        let mut builder = Builder::new(seed, target);
        let length = builder.rng.usize(4..28);
        let mut attributes = String::new();
        if seed >= FIRST_CROWDED_SEED {
            let [vgprs, sgprs] = [[32, 40, 64], [48, 56, 96]].map(|budgets| builder.pick(&budgets));
            attributes = format!(r#""amdgpu-num-vgpr"="{vgprs}" "amdgpu-num-sgpr"="{sgprs}" "#);
            builder.hold_values();
            builder.region(length, DEEPEST_NESTING);
            builder.release_held();
        } else {
            builder.region(length, DEEPEST_NESTING);
        }
        builder.store_unused(0);
        let body = std::mem::take(&mut builder.text);

        builder.store_to("%mine.more");
        for _ in 0..builder.rng.usize(..4) {
            builder.gpu_operation();
        }
        builder.store_unused(0);
        Self { body, tail: builder.text, functions: builder.functions, attributes }
    }

    pub fn for_gpu(&self) -> String {
        let attributes = &self.attributes;
        let start = format!(
            r#"target triple = "amdgcn-amd-amdhsa"
@tile = internal addrspace(3) global [1024 x i64] poison
define amdgpu_kernel void @k(ptr GLOBAL noalias %in, ptr GLOBAL noalias %out, ptr GLOBAL noalias %more) {attributes}{{
entry:
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %mine.more = getelementptr [{OUTPUT_BYTES} x i8], ptr GLOBAL %more, i32 %id
"#
        );
        self.text(&start, &self.tail).replace("GLOBAL", "addrspace(1)").replace("PRIVATE", "addrspace(5)")
    }

    pub fn for_host(&self, input: &[u8]) -> String {
        let input_size = input.len();
        let work_items = input_size / INPUT_BYTES;
        let output_size = work_items * OUTPUT_BYTES;
        let bytes: String = input.iter().map(|byte| format!("\\{byte:02X}")).collect();
        let calls: String =
            (0..work_items).map(|id| format!("  call void @k(ptr @in, ptr @out, i32 {id})\n")).collect();
        let start = format!(
            r#"@in = global [{input_size} x i8] c"{bytes}", align 64
@out = global [{output_size} x i8] zeroinitializer, align 64
declare i64 @write(i32, ptr, i64)
define i32 @main() {{
{calls}  call i64 @write(i32 1, ptr @out, i64 {output_size})
  ret i32 0
}}
define void @k(ptr %in, ptr %out, i32 %id) {{
entry:
"#
        );
        self.text(&start, "").replace("GLOBAL", "addrspace(0)").replace("PRIVATE", "addrspace(0)")
    }

    /// The whole module. `start` opens the function and defines `%in`, `%out` and `%id`.
    fn text(&self, start: &str, tail: &str) -> String {
        let Self { body, functions, .. } = self;
        format!(
            "{start}  %array = alloca [8 x i32], align 4, PRIVATE
  store [8 x i32] [i32 9, i32 8, i32 7, i32 6, i32 5, i32 4, i32 3, i32 2], ptr PRIVATE %array
  %mine.in = getelementptr [{INPUT_BYTES} x i8], ptr GLOBAL %in, i32 %id
  %mine.out = getelementptr [{OUTPUT_BYTES} x i8], ptr GLOBAL %out, i32 %id
{body}{tail}  ret void
}}
{functions}"
        )
    }
}
