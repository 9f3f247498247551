//! The expected bits are IEEE 754's, and the spellings those of the two releases' LangRef.

use super::*;

fn older(text: &str) -> String {
    String::from_utf8(downgrade(text.as_bytes()).text.unwrap_or(text.into())).unwrap()
}

#[test]
fn each_float_literal_keeps_its_bits() {
    for (newer, expected) in [
        ("float f0x3FB8AA3B", "float 0x3FF7154760000000"),
        ("float f0x00000001", "float 0x36A0000000000000"),
        ("float -inf", "float 0xFFF0000000000000"),
        ("float +qnan", "float 0x7FF8000000000000"),
        ("float -nan(0x3F)", "float 0xFFF80007E0000000"),
        ("float +snan(0x1)", "float 0x7FF0000020000000"),
        ("float 1.000000e-01", "float 0x3FB99999A0000000"),
        ("float -1.401300e-45", "float 0xB6A0000000000000"),
        ("float 0x1.8p3", "float 0x4028000000000000"),
        ("half f0x3C01", "half 0xH3C01"),
        ("half 1.000980e+00", "half 0xH3C01"),
        ("half +nan(0x1FF)", "half 0xH7FFF"),
        ("bfloat 1.007810e+00", "bfloat 0xR3F81"),
        ("bfloat -inf", "bfloat 0xRFF80"),
        ("double f0x3FF0000000000001", "double 0x3FF0000000000001"),
        ("double +snan(0x2)", "double 0x7FF0000000000002"),
    ] {
        assert_eq!(older(newer), expected);
    }
}

#[test]
fn a_literal_has_the_type_of_its_instruction() {
    assert_eq!(older("fmul <2 x half> %x, splat (half -inf)"), "fmul <2 x half> %x, splat (half 0xHFC00)");
    assert_eq!(older("phi half [ %a, %b ], [ +inf, %float ]"), "phi half [ %a, %b ], [ 0xH7C00, %float ]");
    assert_eq!(older("call float @f(half nofpclass(nan inf) +qnan)"), "call float @f(half nofpclass(nan inf) 0xH7E00)");
}

#[test]
fn what_llvm_22_reads_and_what_no_release_reads_stay() {
    for text in [
        "float 1.5, double 1.000000e-01, float 0x3FF7154760000000, half 0xH3C01, i32 -7",
        "float f0x3C01, half 1.0e+10, half 1.0e-30, fp128 +inf",
        "float ; -inf noipa denormal_fpenv(ieee)\n/* f0x3FB8AA3B */",
        r#"@s = constant [4 x float] c"-inf noipa", !0 = !{!"f0x3FB8AA3B"}, %"noipa", @noipa"#,
        "float\nf0x3FB8AA3B:\nflatten:\n  br label %f0x3FB8AA3B",
        r#"source_filename = "uniform-work-group-size""#,
        r#"attributes #0 = { "uniform-work-group-size"="false" } !0 = !{!"llvm.loop.vectorize.enable", i1 false}"#,
        "define void @f(ptr dead_on_return %p)",
        "%r = call ptr addrspace(8) @llvm.amdgcn.make.buffer.rsrc.p8.p1(ptr addrspace(1) %p, i16 0, i32 %n, i32 0)",
    ] {
        assert!(downgrade(text.as_bytes()).text.is_none(), "{text}");
    }
}

#[test]
fn attributes_flags_and_fields_are_respelled() {
    for (newer, expected) in [
        ("denormal_fpenv(float: preservesign)", r#""denormal-fp-math-f32"="preserve-sign,preserve-sign""#),
        (
            "denormal_fpenv(positivezero|dynamic, float: ieee)",
            r#""denormal-fp-math"="positive-zero,dynamic" "denormal-fp-math-f32"="ieee,ieee""#,
        ),
        (r#"attributes #0 = { "uniform-work-group-size" }"#, r#"attributes #0 = { "uniform-work-group-size"="true" }"#),
        ("(ptr dead_on_return(8) %p)", "(ptr  %p)"),
        ("memory(read, target_mem: none)", "memory(read, target_mem0: none, target_mem1: none)"),
        ("uitofp nnan nsz nneg i32 %x to float", "uitofp   nneg i32 %x to float"),
        ("(dialect: DW_LLVM_LANG_DIALECT_simt, file: !1)", "( file: !1)"),
        ("(file: !1, dialect: DW_LLVM_LANG_DIALECT_simt)", "(file: !1)"),
        (r#"!{!"llvm.loop.vectorize.disable" }"#, r#"!{!"llvm.loop.vectorize.enable", i1 false}"#),
    ] {
        assert_eq!(older(newer), expected);
    }
}

#[test]
fn changed_intrinsics_get_their_older_operands() {
    let resource = "ptr @llvm.amdgcn.make.buffer.rsrc.p7.p1.i32";
    let wmma = "<8 x float> @llvm.amdgcn.wmma.f32.16x16x4.f32.v8f32.v2f32";
    let tensor = "declare void @llvm.amdgcn.tensor.load.to.lds(<4 x i32>, <8 x i32>, <4 x i32>, <4 x i32>";
    for (newer, expected) in [
        (format!("{tensor}, <8 x i32>, i32 immarg)"), format!("{tensor}, i32 immarg)")),
        (format!("declare {resource}(ptr, i16, i32, i32)"), format!("declare {resource}(ptr, i16, i64, i32)")),
        (
            format!("%r = call {resource}(ptr %p, i16 0, i32 -1, i32 7)"),
            format!("%r = call {resource}(ptr %p, i16 0, i64 4294967295, i32 7)"),
        ),
        (
            format!("%r = tail call {resource}(ptr %p, i16 0, i32 range(i32 0, 9) %n, i32 7)"),
            format!("%widened.0 = zext i32 %n to i64 %r = tail call {resource}(ptr %p, i16 0, i64 %widened.0, i32 7)"),
        ),
        (
            format!("%d = call {wmma}(A %a, B <x, y>, i16 0, C %c, i1 true, i1 true)"),
            format!("%d = call {wmma}(i1 false, A %a, i1 false, B <x, y>, i16 0, C %c, i1 true, i1 true)"),
        ),
    ] {
        assert_eq!(older(&newer), expected);
    }
}

#[test]
fn a_triple_names_its_subtarget_both_ways() {
    for (subarch, cpu) in [("9.42", "gfx942"), ("9.0a", "gfx90a"), ("11.00", "gfx1100"), ("10.3", "gfx10-3-generic")] {
        let newer = format!("amdgpu{subarch}-amd-amdhsa");
        let found = downgrade(format!("target triple = \"{newer}\"").as_bytes());
        assert_eq!(found.text.unwrap(), b"target triple = \"amdgcn-amd-amdhsa\"");
        assert_eq!(found.triple.unwrap().cpu.unwrap(), cpu);
        assert_eq!(triple_with_subarch("amdgcn-amd-amdhsa", cpu).unwrap(), newer);
    }
    assert_eq!(NewerTriple::parse("amdgpu--"), Some(NewerTriple { older: "amdgcn--".into(), cpu: None }));
}

#[test]
fn older_attributes_are_upgraded_as_in_bitcode() {
    let newer = |attributes: &str| {
        let text = format!("attributes #0 = {{ {attributes} }}");
        String::from_utf8(upgrade(text.as_bytes()).unwrap()).unwrap()
    };
    assert!(newer(r#""denormal-fp-math-f32"="preserve-sign""#).contains("{ denormal_fpenv(float: preservesign) }"));
    assert!(
        newer(r#""denormal-fp-math-f32"="ieee" "denormal-fp-math"="positive-zero,ieee""#)
            .contains("{  denormal_fpenv(positivezero|ieee, float: ieee) }")
    );
    assert!(!newer(r#""uniform-work-group-size"="false""#).contains(r#""uniform"#));
}

#[test]
fn no_two_rows_begin_alike() {
    assert_eq!(BY_FIRST_TOKEN.len(), RESPELLINGS.len());
}

#[test]
fn a_new_intrinsic_is_kept_from_being_taken_for_an_old_one() {
    let newer = "call void @llvm.amdgcn.load.async.to.lds.p1()";
    let disguised = older(newer);
    let name = &disguised["call void @".len()..disguised.len() - 2];
    assert!(!name.starts_with("llvm.amdgcn."));
    assert_eq!(new_intrinsic(name), Some("llvm.amdgcn.load.async.to.lds"));
    assert_eq!(with_own_names(disguised.into()), newer.as_bytes());
}

#[test]
fn named_barriers_move_between_address_spaces_and_lds_stays() {
    let module = |space: u8| {
        format!(
            r#"@lds = addrspace(3) global i32 poison
               @pair = addrspace({space}) global [2 x target("amdgcn.named.barrier", 0)] poison
               call void @llvm.amdgcn.s.barrier.join(ptr addrspace({space}) getelementptr (i8, ptr addrspace({space}) @pair, i32 16))
               store i32 0, ptr addrspace(3) @lds
               declare void @llvm.amdgcn.s.barrier.init(ptr addrspace({space}), i32)"#
        )
    };
    assert_eq!(older(&module(15)), module(3));
    assert_eq!(upgrade(module(3).as_bytes()), Some(module(15).into_bytes()));
    assert!(downgrade(b"@other = addrspace(15) global i32 0").text.is_none());
}
