use crate::{Encoding, Half, Halves, Inst, NotEncodable, ReadError, Role, Select, Subtarget};

fn subtarget(name: &str) -> Subtarget {
    Subtarget::named(name).unwrap()
}

fn read(name: &str, text: &str) -> Result<Inst, ReadError> {
    Inst::read(text, &subtarget(name), &|_| None)
}

/// What an instruction writes and reads, as in `v0 vcc = v1.h exec`.
fn accesses(name: &str, text: &str) -> String {
    let inst = read(name, text).unwrap();
    let [defs, uses] = [inst.defs(), inst.uses(&subtarget(name))].map(|accesses| {
        let words = accesses.iter().map(|access| match access.halves {
            Halves::LO => format!("{}.l", access.registers),
            Halves::HI => format!("{}.h", access.registers),
            _ => access.registers.to_string(),
        });
        words.collect::<Vec<_>>().join(" ")
    });
    format!("{defs} = {uses}")
}

#[test]
fn defs_and_uses_include_what_the_text_does_not_name() {
    for (name, text, expected) in [
        ("gfx900", "v_addc_co_u32_e32 v1, vcc, 0, v2, vcc", "v1 vcc = v2 vcc exec"),
        ("gfx1030", "v_fmac_f32_e32 v0, v1, v2", "v0 = v1 v2 v0 exec_lo"),
        ("gfx1030", "v_cmpx_lt_u32_e32 v1, v2", "exec_lo = v1 v2 exec_lo"),
        ("gfx900", "s_and_saveexec_b64 s[0:1], vcc", "s[0:1] exec = vcc exec"),
        ("gfx900", "v_div_fmas_f32 v0, v1, v2, v3", "v0 = v1 v2 v3 vcc exec"),
        ("gfx803", "ds_write_b16 v0, v1", " = v0 v1.l exec m0"),
        ("gfx900", "global_load_short_d16_hi v2, v[0:1], off", "v2.h = v[0:1] exec"),
        ("gfx90a", "global_load_short_d16_hi v2, v[0:1], off", "v2 = v[0:1] exec"),
        ("gfx900", "buffer_atomic_cmpswap v[2:3], off, s[0:3], 0 glc", "v2 = v[2:3] s[0:3] exec"),
        ("gfx90a", "v_pk_add_f32 v[0:1], v[2:3], v[4:5] op_sel_hi:[1,0]", "v[0:1] = v[2:3] v4 exec"),
        ("gfx1100", "v_dual_mov_b32 v0, s1 :: v_dual_cndmask_b32 v3, v4, v5", "v0 v3 = s1 v4 v5 vcc_lo exec_lo"),
    ] {
        assert_eq!(accesses(name, text), expected, "{text}");
    }
}

#[test]
fn three_spellings_of_a_high_half_give_one_select() {
    for (name, text) in [
        ("gfx1100", "v_add_f16_e32 v0.l, v1.h, v2.l"),
        ("gfx1030", "v_add_nc_u16 v0, v1, v2 op_sel:[1,0,0]"),
        ("gfx803", "v_add_f16_sdwa v0, v1, v2 dst_sel:DWORD dst_unused:UNUSED_PAD src0_sel:WORD_1 src1_sel:DWORD"),
    ] {
        assert_eq!(read(name, text).unwrap().operand(Role::Src(0)).unwrap().select, Select::Word(Half::Hi), "{text}");
    }
}

#[test]
fn a_mnemonic_means_what_it_does_on_the_subtarget() {
    assert!(read("gfx803", "v_add_u32_e32 v0, vcc, v1, v2").unwrap().operand(Role::Sdst).is_some());
    assert!(read("gfx900", "v_add_u32_e32 v0, v1, v2").unwrap().operand(Role::Sdst).is_none());
    assert_eq!(read("gfx900", "v_add_f32 v0, v1, s2").unwrap().encoding, Encoding::VOP3);
    assert_eq!(read("gfx803", "v_xor3_b32 v0, v1, v2, v3").unwrap_err().to_string(), "gfx803 has no v_xor3_b32");
    assert_eq!(
        read("gfx1030", "v_xor_nc_num_i32 v0, v1, v2"),
        Err(ReadError::UnknownMnemonic("v_xor_nc_num_i32".into()))
    );
}

#[test]
fn a_word_that_is_not_understood_is_an_error() {
    assert_eq!(read("gfx900", "ds_write_b32 v0, v1 gds"), Err(ReadError::Modifier("gds".into())));
    assert_eq!(read("gfx900", "v_mov_b32 v0, v[1:2]"), Err(ReadError::Operand("v[1:2]".into())));
    assert_eq!(read("gfx900", "s_mov_b32 s0, v1"), Err(ReadError::Operand("v1".into())));
    assert_eq!(read("gfx900", "v_mov_b32 v0, v1, v2"), Err(ReadError::OperandCount));
}

#[test]
fn what_cannot_be_encoded_is_told_apart() {
    let check = |name, text| read(name, text).unwrap().check_encodable(&subtarget(name));
    assert_eq!(check("gfx1030", "v_fma_f32 v0, 0x41200000, v1, v2"), Ok(()));
    assert_eq!(check("gfx900", "v_fma_f32 v0, 0x40000000, v1, v2"), Ok(()));
    assert_eq!(
        check("gfx900", "v_fma_f32 v0, 0x41200000, v1, v2"),
        Err(NotEncodable::Lacks { subtarget: "gfx900", what: "literals in VOP3" })
    );
    assert_eq!(check("gfx942", "s_mov_b64 s[0:1], 0x100000001"), Err(NotEncodable::WideLiteral));
}

#[test]
fn a_line_is_read_without_its_subtarget() {
    for text in ["v_cmp_eq_u32_e64 s4, v1, v2", "v_cmp_eq_u32_e64 s[4:5], v1, v2", "s_add_u32 s4, s4, f@rel32@lo+4"] {
        assert_eq!(Inst::read_for_any_subtarget(text).unwrap().defs()[0].registers.first, 4, "{text}");
    }
}
