//! The catalogue, toggles of each width, and `gcndbg workarounds`.

use std::process::Command;

use gcndbg_sessions::Catalogue;
use rayon::prelude::*;
use serde_json::Value;

use crate::fixtures::{PACK_COMBINE, PACK_SELECTOR, pack_bytes, unsafe_folding};
use crate::in_memory::Debugger;
use crate::support::{BINARY, Kernel, Ran, Scratch, gcndbg, text};

pub fn verdict(kernel: &Kernel, options: &[&str]) -> String {
    text(&kernel.gcndbg(&[&["check", "--json"], options].concat()).json()["verdict"]).into()
}

fn assembly(kernel: &Kernel, workaround: &str) -> String {
    let ran = kernel.gcndbg(&["asm", "--with", workaround]);
    assert_eq!(ran.err, "");
    ran.done()
}

/// The names of those that have this effect, in order.
pub fn with_effect(kernel: &Kernel, options: &[&str], effect: &str) -> Vec<String> {
    let printed: Value =
        serde_json::from_str(&kernel.gcndbg(&[&["workarounds", "--json"], options].concat()).done()).unwrap();
    let all = printed["workarounds"].as_array().unwrap().iter();
    all.filter(|each| each["effect"] == effect).map(|each| text(&each["name"]).into()).collect()
}

/// One kernel as `@a`, and again as `@b`.
fn twins() -> Scratch {
    let module = std::fs::read_to_string(pack_bytes().path).unwrap().replace("target triple", ";");
    Scratch::new(&["@a", "@b"].map(|name| module.replace("@pack_bytes", name)).concat(), "-mcpu=gfx1030")
}

#[test]
fn llvm_accepts_each_entry_and_its_llc_spelling_gives_the_same_code() {
    Catalogue::default().entries.par_iter().for_each(|entry| {
        let on = |cpu| Kernel::data("mixed.ll", &format!("-mtriple=amdgcn-amd-amdhsa -mcpu={cpu}"));
        let runs = ["gfx900", "gfx90a", "gfx1100"]
            .into_iter()
            .map(|cpu| (on(cpu), on(cpu).gcndbg(&["asm", "--with", &entry.name])));
        let (kernel, ran) = runs.min_by_key(|(_, ran)| ran.err.len()).unwrap();
        if entry.llc().starts_with('-') {
            let stock = kernel.with(&entry.llc()).llc(&[]);
            assert!(ran.err.is_empty() && stock.err.is_empty() && ran.done() == stock.done(), "{}", entry.name);
        } else {
            let edited = Scratch::new(
                &kernel.gcndbg(&["asm", "--emit-llvm", "--with", &entry.name]).done(),
                &kernel.flags.join(" "),
            );
            assert_eq!(ran.done(), edited.kernel.llc(&[]).done(), "{}", entry.name);
        }
    });
}

#[test]
fn stripping_a_promise_changes_the_code_and_the_meaning() {
    let kernel = Kernel::episode("bool-range/kernel.ll", "-mcpu=gfx900");
    assert!(!kernel.llc(&[]).done().contains("v_and_b32") && assembly(&kernel, "strip-range").contains("v_and_b32"));
    assert_eq!(with_effect(&kernel, &["--launch", &kernel.beside("launch.toml")], "fixes")[0], "strip-range");

    for (workaround, ty, body, returns) in [
        (
            "strip-noundef",
            "i32",
            "%a = load i32, ptr %p, !noundef !{}, !range !{i32 0, i32 256}\n%b = freeze i32 %a\n%r = and i32 %b, 255",
            "v_and_b32",
        ),
        ("strip-wrap-flags", "i32", "%a = shl nuw i32 %x, 8\n%r = lshr i32 %a, 8", "v_and_b32"),
        ("strip-fast-math", "float", "%r = fdiv fast float 1.0, %x", "v_div_fixup"),
    ] {
        let scratch = Scratch::new(
            &format!("define {ty} @f({ty} %x, ptr %p) {{\n{body}\nret {ty} %r\n}}"),
            "-mcpu=gfx900 -passes=instcombine",
        );
        let plain = scratch.kernel.gcndbg(&["asm"]).done();
        assert!(
            !plain.contains(returns) && assembly(&scratch.kernel, workaround).contains(returns),
            "{workaround}: {plain}"
        );
    }
}

#[test]
fn an_extension_of_half_bits_keeps_its_mask() {
    let kernel = Kernel::episode("f16-zext/kernel.ll", "-mcpu=gfx803");
    assert!(!kernel.llc(&[]).done().contains("0xffff") && assembly(&kernel, "mask-f16-zext").contains("0xffff"));
    assert_eq!(verdict(&kernel, &["--with", "mask-f16-zext"]), "right");
}

#[test]
fn lds_accesses_are_not_merged_and_keep_no_offset() {
    let kernel = Kernel::episode("si-ds-offset/kernel-inbounds.ll", "-mcpu=tahiti -mattr=+unsafe-ds-offset-folding");
    assert!(kernel.llc(&[]).done().contains("ds_read2_b32"));
    assert!(
        assembly(&kernel, "no-lds-merging").contains("offset:12")
            && !assembly(&kernel, "no-lds-merging").contains("ds_read2")
    );
    assert!(!assembly(&kernel, "no-ds-offset-folding").contains("offset"));
    let cures = with_effect(&kernel, &["--launch", &kernel.beside("launch-inbounds.toml")], "fixes");
    assert!(cures.contains(&"no-ds-offset-folding".into()) && !cures.contains(&"no-lds-merging".into()), "{cures:?}");
}

#[test]
fn the_extension_of_a_vector_compare_is_not_combined() {
    let kernel = Kernel::episode("sext-vcmp/kernel.ll", "-mcpu=gfx900");
    let with = ["--with", "no-vector-compare-sext"];
    let extends = |options| kernel.steps(options).iter().any(|step| text(&step["id"]).ends_with("/sign_extend@%mask"));
    assert!(extends(&[]) && !extends(&with) && assembly(&kernel, with[1]).contains("v_sub"));
    assert!(!kernel.llc(&[]).done().contains("v_sub"));
    assert_eq!(verdict(&kernel, &with), "right");
}

#[test]
fn each_width_of_toggle_holds_for_one_function_or_for_all() {
    let Scratch { kernel, .. } = &twins();
    for toggle in ["matchPERM", "performOrCombine › matchPERM", "opcode:or", "pass:amdgpu-isel"] {
        let wrong_in = |scope| {
            let code = assembly(kernel, &format!("{toggle}{scope}"));
            <[&str; 2]>::from(code.split_once("\nb:").unwrap()).map(|function| function.contains(PACK_SELECTOR))
        };
        assert_eq!(["", "@a", "@b"].map(wrong_in), [[false, false], [false, true], [true, false]], "{toggle}");
    }
    let wave_sizes = |toggle| assembly(kernel, toggle).matches("wavefront_size: 64").count();
    assert_eq!(["wave64", "wave64@b"].map(wave_sizes), [2, 1]);
}

#[test]
fn a_vetoed_rule_never_applies_and_other_rules_still_do() {
    for flags in ["-mcpu=gfx900", "-mcpu=gfx1100 -global-isel"] {
        let kernel = Kernel::data("mixed.ll", flags);
        let applied = |options: &[&str]| {
            let combines = kernel
                .steps(options)
                .into_iter()
                .filter(|step| text(&step["kind"]).ends_with("-combine") && step["changed"] == true);
            combines.map(|step| text(&step["rule"]).to_owned()).collect::<std::collections::BTreeSet<_>>()
        };
        let rules: Vec<_> = applied(&[]).into_iter().collect();
        rules[..8].par_iter().for_each(|rule| {
            let options = ["--with", rule.as_str()];
            let ran = kernel.gcndbg(&["asm", "--with", rule]);
            let left = applied(&options);
            assert!(!left.contains(rule) && !left.is_empty(), "{rule}");
            assert_eq!(ran.out, kernel.gcndbg(&["asm", "--record", "--with", rule]).out, "{rule}");
        });
    }
}

#[test]
fn a_toggle_that_matches_nothing_says_so_and_a_misspelt_one_is_refused() {
    let kernel = pack_bytes();
    for (flags, toggle) in [
        ("-mcpu=tahiti", "matchPERM"),
        ("-mcpu=tahiti", "no-sdwa"),
        ("", "matchPERM@other"),
        ("", "strip-range"),
        ("", "pass:lcm"),
    ] {
        let ran = kernel.with(flags).gcndbg(&["asm", "--with", toggle]);
        assert!(ran.status == 0 && ran.err.contains("matches nothing"), "{toggle}: {}", ran.err);
    }
    for (toggle, cause) in
        [("matchPREM", "nor a function"), ("no-swda", "nearest is no-sdwa"), ("feature:-swda", "nearest is sdwa")]
    {
        kernel.gcndbg(&["asm", "--with", toggle]).refused(cause);
    }
}

#[test]
fn users_extend_the_catalogue_and_sessions_do_not_need_it() {
    let scratch = twins();
    let entry = "[[workaround]]\nname = 'no-perm'\ndoes = 'Builds no v_perm_b32'\nchanges = ['rule:matchPERM']\n";
    let own = scratch.write("own.toml", entry);
    let saved = scratch.kernel.beside("a.gcndbg");
    assert!(
        with_effect(&scratch.kernel, &["--catalogue", &own, "--bad-asm", PACK_SELECTOR], "fixes")
            .contains(&"no-perm".into())
    );
    let cured = scratch.kernel.gcndbg(&["asm", "--catalogue", &own, "--with", "no-perm", "--save", &saved]).done();
    assert!(!cured.contains(PACK_SELECTOR), "{cured}");
    gcndbg(&["replay", &saved]).done();

    std::fs::create_dir(scratch.kernel.beside("gcndbg")).unwrap();
    let list = |entry: &str| {
        scratch.write("gcndbg/workarounds.toml", entry);
        Ran::of(Command::new(BINARY).arg("workarounds").env("XDG_CONFIG_HOME", scratch.kernel.beside("")))
    };
    assert!(list(entry).done().contains("no-perm: Builds no v_perm_b32"));
    list(&entry.replace("rule:", "rul:")).refused("line 4");

    scratch.kernel.gcndbg(&["asm", "--with", &format!("flag:-info-output-file={own}.out"), "--save", &saved]).done();
    gcndbg(&["replay", &saved]).refused("--trust");
}

#[test]
fn the_debugger_tries_them_and_widens_a_toggle() {
    let mut debugger = Debugger::open(&unsafe_folding(), 160, 50);
    debugger
        .press("x")
        .shows("✓ no-ds-offset-folding")
        .press("no-ds-offset Enter")
        .shows("with no-ds-offset-folding")
        .shows("✓ right");
    debugger.press("x").shows("● no-ds-offset-folding").press("Enter").shows("✗ wrong");

    let mut debugger = Debugger::open(&pack_bytes(), 160, 50);
    debugger
        .press("f matchPERM Enter X")
        .shows("every combine on this opcode")
        .press("↓ Enter")
        .shows("with rule:")
        .is_at(PACK_COMBINE);
    debugger.press("Space").shows("A workaround keeps").press("t tahiti Enter").shows("matches nothing");
    debugger.press("u u X feature Space everywhere Enter +precise-mem Enter").shows("with feature:+precise-memory");
}
