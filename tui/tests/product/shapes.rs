//! The sizes of a launch, and mismatches in the type of their data.

use crate::support::{Scratch, text};

/// Of its 128 work-items, two store to one place unless the workgroup is at most 2 high.
const TWO_ROWS: &str = r#"define amdgpu_kernel void @k(ptr addrspace(1) %out) "amdgpu-flat-work-group-size"="128,128" {
  %x = call i32 @llvm.amdgcn.workitem.id.x()
  %y = call i32 @llvm.amdgcn.workitem.id.y()
  %column = shl i32 %x, 1
  %index = add i32 %column, %y
  %mixed = mul i32 %y, 1000
  %value = add i32 %mixed, %x
  %place = getelementptr i32, ptr addrspace(1) %out, i32 %index
  store i32 %value, ptr addrspace(1) %place
  ret void
}"#;

const HALVES: &str = "define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in) {
  %item = call i32 @llvm.amdgcn.workitem.id.x()
  %from = getelementptr <2 x half>, ptr addrspace(1) %in, i32 %item
  %pair = load <2 x half>, ptr addrspace(1) %from
  %sum = fadd <2 x half> %pair, <half 1.0, half 2.0>
  %bits = bitcast <2 x half> %sum to i32
  %to = getelementptr i32, ptr addrspace(1) %out, i32 %item
  store i32 %bits, ptr addrspace(1) %to
  ret void
}";

#[test]
fn a_shape_that_races_gives_way_to_one_that_does_not_unless_it_is_given() {
    let scratch = Scratch::new(TWO_ROWS, "-mcpu=gfx942");
    let guessed = scratch.kernel.gcndbg(&["check"]).done();
    assert!(guessed.starts_with("right") && guessed.contains("the workgroup is 64×2"), "{guessed}");
    let given = scratch.kernel.gcndbg(&["check", "--workgroup", "16,8"]);
    assert!(given.status == 125 && given.out.starts_with("undefined"), "{given:?}");
}

#[test]
fn options_and_a_launch_file_each_give_a_part() {
    let scratch = Scratch::new(HALVES, "-mcpu=gfx942");
    let wrong =
        scratch.write("wrong.s", scratch.kernel.gcndbg(&["asm"]).done().replace("v_pk_add_f16", "v_pk_mul_f16"));
    let written = scratch.kernel.beside("written.toml");
    let sizes = |launch: &str, options: &[&str]| {
        let launch = scratch.write("launch.toml", launch);
        let arguments = ["check", "--asm", &wrong, "--launch", &launch, "--write-launch", &written];
        assert_eq!(scratch.kernel.gcndbg(&[&arguments, options].concat()).status, 1);
        let text = std::fs::read_to_string(&written).unwrap();
        let is_size = |line: &&str| line.starts_with("grid") || line.starts_with("workgroup");
        text.lines().filter(is_size).collect::<Vec<_>>().join(", ")
    };
    assert_eq!(sizes("workgroup = [48]", &["--grid", "48"]), "grid = [48], workgroup = [48]");
    assert_eq!(sizes("grid = [20]\nworkgroup = [48]", &["--workgroup", "20"]), "grid = [20], workgroup = [20]");
    scratch.kernel.gcndbg(&["check", "--workgroup", "64,64"]).refused("the kernel allows 1 to 1024");
    scratch.kernel.gcndbg(&["check", "--grid", "1,1,1,1"]).refused("one to three");
}

#[test]
fn on_gfx12_an_id_in_y_has_16_bits() {
    let by_row = HALVES.replace("workitem.id.x", "workgroup.id.y");
    let scratch = Scratch::new(&by_row, "-mcpu=gfx1201");
    let generated = scratch.kernel.gcndbg(&["check"]).done();
    assert!(generated.starts_with("right"), "{generated}");
    scratch.kernel.gcndbg(&["check", "--workgroup", "1", "--grid", "1,65537"]).refused("65536");
}

#[test]
fn halves_that_are_stored_as_an_integer_are_shown_as_halves() {
    let scratch = Scratch::new(HALVES, "-mcpu=gfx942");
    // The high half gets 2.5 for 2.0.
    let wrong = scratch.write("wrong.s", scratch.kernel.gcndbg(&["asm"]).done().replace("0x40003c00", "0x41003c00"));
    let launch = scratch.write("l.toml", "grid = [8]\nworkgroup = [8]\n[[arg]]\nzeros = 32\n[[arg]]\nzeros = 32");
    let arguments = ["check", "--asm", &wrong, "--launch", &launch];
    let report = scratch.kernel.gcndbg(&[&arguments[..], &["--json"]].concat()).json();
    assert_eq!(text(&report["mismatches"][0]["actual_value"]), "<1.0, 2.5>");
    assert_eq!(report["summaries"][0]["largest_error"]["difference"], 0.5);
    let shown = scratch.kernel.gcndbg(&arguments).out;
    for line in ["8 wrong half values, and the IR stores 16", "2.5 for 2.0", "1 in every 2, from 1 to 15"] {
        assert!(shown.contains(line), "{shown}");
    }
}

#[test]
fn work_items_that_store_a_computed_nan_to_one_place_do_not_race() {
    let module = "define amdgpu_kernel void @k(ptr addrspace(1) %out) {
  %item = call i32 @llvm.amdgcn.workitem.id.x()
  %bits = or i32 %item, 2143289344
  %nan = bitcast i32 %bits to float
  %sum = fadd float %nan, 1.0
  store float %sum, ptr addrspace(1) %out
  ret void
}";
    let verdict = |module: &str| {
        let scratch = Scratch::new(module, "-mcpu=gfx942");
        scratch.kernel.gcndbg(&["check", "--json", "--grid", "64", "--workgroup", "64"]).json()["verdict"].clone()
    };
    assert_eq!(verdict(module), "right");
    // Without the addition, each payload is defined, and they differ.
    assert_eq!(verdict(&module.replace("store float %sum", "store float %nan")), "undefined");
}
