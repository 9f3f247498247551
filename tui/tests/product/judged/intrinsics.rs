//! Goes through LLVM's own list of the target's intrinsics, so that the manual's list of those that are not modelled is exact.

use std::collections::BTreeMap;
use std::process::Command;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use gcndbg_driver::protocol::Goal;
use gcndbg_driver::{Cancel, Compiler, Worker};
use gcndbg_exec::{Verdict, knows_intrinsic};
use gcndbg_passes::{Options, Source, Toggles};
use rayon::prelude::*;
use regex::Regex;
use serde_json::Value;

use super::Subject;
use crate::support::{Ran, repository, text, worker};
use crate::tally::Tally;

const PREFIX: &str = "llvm.amdgcn.";
/// A kernel is judged on the first of these that LLVM compiles it for.
const SUBTARGETS: [&str; 6] = ["gfx1250", "gfx950", "gfx1201", "gfx1100", "gfx90a", "tahiti"];
/// On a subtarget that lacks them, LLVM never ends on some intrinsics.
const PATIENCE: Duration = Duration::from_secs(10);
const IMAGE: &str = "<8 x i32>";
/// The type of an image atomic on floats, by a word of its name.
const IMAGE_FLOATS: [(&str, &str); 5] =
    [("f16", "<2 x half>"), ("bf16", "<2 x bfloat>"), ("flt", "float"), ("fmin", "float"), ("fmax", "float")];
/// A number that is a format on each subtarget.
const TYPED_FORMAT: u32 = 20;

static INTRINSICS: LazyLock<Vec<Intrinsic>> = LazyLock::new(|| {
    let include = Ran::of(Command::new("llvm-config-22").arg("--includedir")).done();
    let include = include.trim();
    let mut tblgen = Command::new("llvm-tblgen-22");
    let records =
        Ran::of(tblgen.args(["--dump-json", "-I", include, &format!("{include}/llvm/IR/Intrinsics.td")])).json();
    let all = list(&records["!instanceof"]["Intrinsic"]).iter().map(|name| &records[text(name)]);
    all.filter(|record| record["TargetPrefix"] == "amdgcn").map(|record| Intrinsic::of(record, &records)).collect()
});

/// An overloaded type has been given a common one. A type is `None` if no kernel can be made with it.
struct Intrinsic {
    name: String,
    is_image: bool,
    results: Vec<Option<String>>,
    parameters: Vec<Option<String>>,
    /// By their positions.
    immediates: BTreeMap<usize, u32>,
}

fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap()
}

impl Intrinsic {
    fn of(record: &Value, records: &Value) -> Self {
        let defined = |reference: &Value| &records[text(&reference["def"])];
        let is_a = |record: &Value, class: &str| list(&record["!superclasses"]).iter().any(|own| own == class);
        let mut overloaded = Vec::<Option<String>>::new();
        let mut type_of = |reference: &Value| {
            let record = defined(reference);
            if let Some(number) = record["Number"].as_u64() {
                return overloaded[number as usize].clone();
            }
            if is_a(record, "LLVMQualPointerType") {
                return Some(format!("ptr addrspace({})", list(&record["Sig"]).get(1).unwrap_or(&0.into())));
            }
            let ty = spelled(text(&record["VT"]["def"]));
            if is_a(record, "LLVMAnyType") {
                overloaded.push(ty.clone());
            }
            ty
        };
        let [mut results, mut parameters]: [Vec<_>; 2] =
            ["RetTypes", "ParamTypes"].map(|key| list(&record[key]).iter().map(&mut type_of).collect());
        let properties = list(&record["IntrProperties"]).iter().map(defined);
        let immediates =
            properties.filter(|each| is_a(each, "ImmArg")).map(|each| each["ArgNo"].as_u64().unwrap() as usize - 1);
        let name = match text(&record["LLVMName"]) {
            "" => text(&record["!name"]).replacen("int", "llvm", 1).replace('_', "."),
            stated => stated.into(),
        };
        let mut immediates: BTreeMap<_, _> = immediates.map(|index| (index, 0)).collect();
        let is_image = is_a(record, "AMDGPUImageDimIntrinsic");
        if is_image {
            parameters[record["RsrcArg"].as_u64().unwrap() as usize] = Some(IMAGE.into());
            let data = name.split('.').find_map(|word| IMAGE_FLOATS.into_iter().find(|(own, _)| *own == word));
            if let Some((_, ty)) = data {
                results = vec![Some(ty.into())];
                parameters[0] = Some(ty.into());
            }
            // The first is `dmask`, unless there are only the two sets of flags.
            if immediates.len() > 2 {
                immediates.first_entry().unwrap().insert(1);
            }
        } else if name.split('.').any(|word| word == "tbuffer") {
            immediates.first_entry().unwrap().insert(TYPED_FORMAT);
        }
        Self { name, is_image, results, parameters, immediates }
    }

    /// Each lane loads its own operands, and stores its result.
    fn kernel(&self) -> Option<String> {
        let mut body = String::new();
        let mut arguments = Vec::new();
        for (index, ty) in self.parameters.iter().enumerate() {
            let ty = ty.as_deref()?;
            let value = match ty {
                _ if self.immediates.contains_key(&index) => self.immediates[&index].to_string(),
                IMAGE if self.is_image => "%image".into(),
                "ptr addrspace(0)" => "%flat".into(),
                "ptr addrspace(1)" => "%global".into(),
                "ptr addrspace(3)" => "%local".into(),
                "ptr addrspace(8)" => "%resource".into(),
                _ => {
                    body += &format!(
                        "%p{index} = getelementptr [16 x [128 x i8]], ptr addrspace(1) %in, i32 %id, i32 {index}\n"
                    );
                    body += &format!("%a{index} = load {ty}, ptr addrspace(1) %p{index}\n");
                    if self.is_image && ty == "i32" {
                        // Most coordinates are to lie within the image.
                        body += &format!("%c{index} = and i32 %a{index}, 63\n");
                        format!("%c{index}")
                    } else {
                        format!("%a{index}")
                    }
                }
            };
            arguments.push(format!("{ty} {value}"));
        }
        let call = format!("@{}({})", self.name, arguments.join(", "));
        let results = self.results.iter().map(Option::as_deref).collect::<Option<Vec<_>>>()?;
        let ty = if let [only] = results[..] { only.into() } else { format!("{{{}}}", results.join(", ")) };
        body += &match results[..] {
            [] => format!("call void {call}\nstore i32 %id, ptr addrspace(1) %to"),
            _ => format!("%r = call {ty} {call}\nstore {ty} %r, ptr addrspace(1) %to"),
        };
        Some(format!(
            "@lds = addrspace(3) global [64 x <4 x i32>] poison
             define amdgpu_kernel void @k(ptr addrspace(1) %in, ptr addrspace(1) %out, ptr addrspace(1) %data,
                                          ptr addrspace(8) %resource, {IMAGE} %image) \"amdgpu-flat-work-group-size\"=\"64,64\" {{
               %id = call i32 @llvm.amdgcn.workitem.id.x()
               %to = getelementptr [128 x i8], ptr addrspace(1) %out, i32 %id
               %global = getelementptr <4 x i32>, ptr addrspace(1) %data, i32 %id
               %flat = addrspacecast ptr addrspace(1) %global to ptr
               %local = getelementptr <4 x i32>, ptr addrspace(3) @lds, i32 %id
               {body}
               ret void
             }}"
        ))
    }

    /// Its kernel on the first subtarget that has it, with the code.
    fn compiled(&self) -> Option<(Subject, String)> {
        let source = Arc::new(Source::new("intrinsic.ll", self.kernel()?));
        // LLVM compiles image atomics for gfx950, which has none.
        SUBTARGETS.into_iter().filter(|&cpu| cpu != "gfx950" || !self.is_image).find_map(|cpu| {
            let options = Options { cpu: Some(cpu.into()), ..Options::default() };
            let subject = Subject {
                source: Arc::clone(&source),
                options,
                launch: None,
                front_end: Default::default(),
                log: None,
            };
            let worker = Worker { time_limit: PATIENCE, ..worker() };
            let compiler = Compiler::new(worker, Arc::clone(&source), subject.options.clone());
            let job = compiler.job(Goal::Assembly, Toggles::default());
            let outcome = compiler.run(job, &Cancel::default(), |_| {});
            let code = outcome.ok()?.ok()?.text().into();
            Some((subject, code))
        })
    }
}

/// A value type such as `v4f32`, as IR writes it.
fn spelled(value_type: &str) -> Option<String> {
    static VECTOR: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"^v(\d+)(.+)").unwrap());
    if let Some(parts) = VECTOR.captures(value_type) {
        return Some(format!("<{} x {}>", &parts[1], spelled(&parts[2])?));
    }
    let ty = match value_type {
        "Any" | "iAny" => "i32",
        "fAny" | "f32" => "float",
        "pAny" => "ptr addrspace(1)",
        "f16" => "half",
        "bf16" => "bfloat",
        "f64" => "double",
        "i1" | "i8" | "i16" | "i32" | "i64" => value_type,
        _ => return None,
    };
    Some(ty.into())
}

#[test]
fn the_manual_lists_exactly_the_intrinsics_that_are_not_modelled() {
    let manual = std::fs::read_to_string(repository().join("docs/not-modelled.md")).unwrap();
    let (_, section) = manual.split_once("## Intrinsics").unwrap();
    let rows = section.lines().filter(|line| line.starts_with('|'));
    let listed: Vec<_> = rows.flat_map(|row| row.split('`').skip(1).step_by(2)).collect();
    let pattern =
        |name: &str| Regex::new(&format!("^{}$", format!("{PREFIX}{name}").replace('.', r"\.").replace('*', ".*")));
    let patterns: Vec<_> = listed.iter().map(|name| pattern(name).unwrap()).collect();

    let names = || INTRINSICS.iter().map(|intrinsic| intrinsic.name.as_str());
    let is_listed = |name: &str| patterns.iter().any(|pattern| pattern.is_match(name));
    let misplaced: Vec<_> = names().filter(|name| is_listed(name) == knows_intrinsic(name)).collect();
    assert!(misplaced.is_empty(), "the manual is wrong about {}", misplaced.join(" "));
    let stale: Vec<_> = patterns.iter().filter(|pattern| !names().any(|name| pattern.is_match(name))).collect();
    assert!(stale.is_empty(), "LLVM has no {stale:?}");
}

#[test]
fn a_kernel_for_each_modelled_intrinsic_gets_its_verdict() {
    let tally = Tally::default();
    let modelled = INTRINSICS.par_iter().filter(|intrinsic| knows_intrinsic(&intrinsic.name));
    let others = modelled.filter_map(|intrinsic| {
        let Some((subject, code)) = intrinsic.compiled() else {
            tally.add("intrinsics", "need other types or immediates");
            return None;
        };
        let judgement = subject.checker().judge(&code, |_| true, &|| false).worst;
        tally.add("intrinsics", judgement.verdict.name());
        let is_remarkable = judgement.verdict == Verdict::Wrong || judgement.reason.contains("not model");
        is_remarkable.then(|| format!("{} {}: {}\n", intrinsic.name, judgement.verdict.name(), judgement.reason))
    });
    let others: String = others.collect();
    insta::assert_snapshot!(format!("{tally}\n{others}"));
}
