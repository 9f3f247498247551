//! What `steps` and `show` print.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::fixtures::{PACK_COMBINE, pack_bytes};
use crate::support::{Kernel, gcndbg, text};

#[test]
fn steps_come_in_order_with_the_keys_of_the_contract() {
    let steps = pack_bytes().steps(&["--passes", "default<O1>"]);
    let mut stages: Vec<_> = (steps.iter().filter(|step| step.get("rule").is_none()))
        .map(|step| {
            if text(&step["id"]).contains("/opt.") {
                "middle end"
            } else {
                step["phase"].as_str().unwrap_or(text(&step["kind"]))
            }
        })
        .collect();
    stages.dedup();
    let phases =
        ["build", "combine1", "legalize-types", "legalize-vectors", "legalize", "combine2", "select", "schedule"];
    assert_eq!(stages[..11], [&["middle end", "ir-pass", "machine-pass"][..], &phases].concat());
    assert_eq!(stages.last(), Some(&"emit"));
    for step in &steps {
        assert!(step["id"].is_string() && step["changed"].is_boolean() && step.get("function").is_some(), "{step}");
        assert_eq!(step["pass"].is_null(), step["kind"] == "emit");
        assert_eq!(step["visit"].is_u64(), step["kind"] == "dag-combine");
        assert!(step["kind"] != "dag-combine" || step["node"].is_string() && !text(&step["rule"]).is_empty(), "{step}");
    }
    assert!(steps.iter().any(|step| step["pass"] == "instcombine" && step["changed"] == true));
}

#[test]
fn a_combine_is_shown_with_its_node_rule_replacement_and_number() {
    let shown = pack_bytes().gcndbg(&["show", "--step", PACK_COMBINE]).done();
    let visit = &pack_bytes().steps(&[]).into_iter().find(|step| step["id"] == PACK_COMBINE).unwrap()["visit"];
    for part in
        [": i32 = or", "performOrCombine › matchPERM", ": i32 = AMDGPUISD::PERM", &format!("dagcombine {visit}\n")]
    {
        assert!(shown.split("The DAG after").next().unwrap().contains(part), "no {part} in {shown}");
    }
}

#[test]
fn a_pass_is_shown_as_a_diff_and_the_last_step_as_the_assembly() {
    let kernel = pack_bytes();
    let shown = kernel.gcndbg(&["show", "--step", "@pack_bytes/load-store-vectorizer"]).done();
    assert!(
        shown.contains("\n-  %x = load i32") && shown.contains("= load <2 x i32>") && shown.contains("\n   ret void"),
        "{shown}"
    );
    assert!(kernel.gcndbg(&["show", "--step", "emit"]).done().ends_with(&kernel.llc(&[]).done()));
}

#[test]
fn dot_has_a_box_for_each_end_of_each_edge() {
    let dot = pack_bytes().gcndbg(&["show", "--step", PACK_COMBINE, "--dot"]).done();
    assert!(dot.starts_with("digraph") && dot.contains("AMDGPUISD::PERM"));
    let lines = || dot.lines().map(|line| line.split_whitespace().collect::<Vec<_>>());
    let boxes: BTreeSet<_> = lines()
        .filter(|words| words.get(1).is_some_and(|word| word.starts_with("[label")))
        .map(|words| words[0])
        .collect();
    let ends: BTreeSet<_> =
        lines().filter(|words| words.get(1) == Some(&"->")).flat_map(|words| [words[0], words[2]]).collect();
    assert!(ends.len() > 10 && ends.is_subset(&boxes));
    pack_bytes().gcndbg(&["show", "--step", "emit", "--dot"]).refused("has no DAG");
    pack_bytes().gcndbg(&["show", "--step", "nowhere"]).refused("there is no step");
}

fn program(step: &str) -> Value {
    Kernel::data("mixed.ll", "-mcpu=gfx900").gcndbg(&["show", "--json", "--step", step]).json()["after"].clone()
}

fn instructions(function: &Value) -> Vec<&Value> {
    function["blocks"].as_array().unwrap().iter().flat_map(|block| block["instructions"].as_array().unwrap()).collect()
}

#[test]
fn ir_is_available_as_data() {
    let module = &program("module/pre-isel-intrinsic-lowering")["program"]["ir"];
    let all: Vec<_> = module["functions"].as_array().unwrap().iter().flat_map(instructions).collect();
    let from = |origin: &str| *all.iter().find(|instruction| instruction["origin"] == origin).unwrap();
    assert_eq!(from("%next")["flags"], "NUW | NSW");
    assert_eq!(from("%next")["operands"], json!([{ "instruction": 4 }, { "bits": [{ "integer": 32 }, [1]] }]));
    assert_eq!(from("%product")["flags"], "NNAN | CONTRACT");
    assert_eq!(from("%total")["operands"][0], json!({ "bits": [{ "integer": 128 }, [1, 1]] }));
    assert_eq!(from("%total")["detail"], json!({ "incoming": [{ "block": 0 }, { "block": 4 }] }));
    assert_eq!(from("%sum")["operands"][1]["aggregate"][1][2], json!({ "bits": ["half", [0x3e00]] }));
    assert_eq!(from("%turned")["detail"], json!({ "mask": [2, 0, 1] }));
    assert_eq!(from("%more")["detail"], json!({ "predicate": "ult" }));
    assert_eq!(from("%value")["metadata"][0][0], "range");
    assert_eq!(from("%value")["metadata"][0][1][1]["bits"][1], json!([100]));
    assert_eq!(
        from("%old")["detail"]["memory"],
        json!({
            "align": 4, "volatile": false, "ordering": "monotonic", "operation": "add",
            "scope": "workgroup", "synchronizes": [],
        })
    );
    assert_eq!(from("i11")["detail"]["cases"][1]["bits"][1], json!([7]));
    assert_eq!(module["functions"][1]["attributes"]["parameters"], json!([["noalias"], []]));
    assert_eq!(module["globals"][1]["initializer"]["aggregate"][1][3]["bits"][1], json!([0xffff]));
}

#[test]
fn dags_and_machine_ir_are_available_as_data() {
    let dag = program("@walk/amdgpu-isel/%NodeBlock/build");
    let load = &dag["nodes"].as_array().unwrap().iter().find(|each| each["node"]["opcode"] == "load").unwrap()["node"];
    let access = &load["detail"]["memory"]["accesses"][0];
    assert_eq!(
        (&load["origin"], &access["ranges"], &access["address_space"]),
        (&json!("%value"), &json!([[0, 100]]), &json!(1))
    );

    let function = &program("@walk/amdgpu-isel")["program"]["machine"];
    let atomic = instructions(function).into_iter().find(|each| text(&each["opcode"]).starts_with("DS_ADD")).unwrap();
    assert_eq!((&atomic["origin"], &atomic["memory"][0]["ordering"]), (&json!("%old"), &json!("monotonic")));
    assert_eq!(atomic["operands"][0]["register"]["class"], "vgpr_32");
}

#[test]
fn names_from_the_input_cannot_command_the_terminal() {
    let folder = tempfile::tempdir().unwrap();
    let kernel = Kernel::new(folder.path().join("k.ll"), "-mcpu=gfx900");
    std::fs::write(&kernel.path, r#"define void @"a\1B[2J/b"() { ret void }"#).unwrap();
    let shown = kernel.gcndbg(&["show", "--step", "@a=1b=5b2J=2fb/amdgpu-isel"]).done();
    assert!(shown.contains(r"@a\u{1b}[2J/b") && !shown.contains('\x1b'), "{shown}");
}

#[test]
fn completions_offer_the_commands_and_options_that_the_help_has() {
    for shell in ["bash", "fish", "zsh"] {
        let script = gcndbg(&["completions", shell]).done();
        assert!(script.contains("blame") && script.contains("write-launch"), "{script}");
        assert!(!script.contains(gcndbg_sessions::reduce::QUESTION), "{script}");
    }
}
