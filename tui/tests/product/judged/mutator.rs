//! Changes one instruction of some assembly at random.

use std::collections::BTreeMap;
use std::io::Write;
use std::process::{Command, Stdio};

use fastrand::Rng;
use gcndbg_passes::gcn::{self, LineKind};
use regex::Regex;

use super::Subject;

/// What a mutant changes.
#[derive(Debug, Clone, Copy)]
pub enum Kind {
    Opcode,
    Operand,
    Modifier,
    DroppedWait,
    /// It deletes any other instruction.
    Deletion,
}

/// The instructions that are never changed. They bear only on speed, or on the rules that `timing.rs` is about.
const UNCHECKED: &str = "^(s_barrier|s_nop|s_delay_alu|s_clause|s_wait_alu|s_waitcnt_depctr|s_sendmsg|s_(inc|dec)perf|s_sleep|s_setprio|s_inst_pref|s_set_inst|s_endpgm|buffer_(wb|inv|gl)|global_(wb|inv))";
/// Each kind of wait, with the loads that it is for.
const WAITS: [(&str, &str); 4] = [
    ("^s_wait.*(vm|load)cnt", "^(global|flat|buffer|scratch)_(load|atomic)"),
    ("^s_wait.*lgkmcnt", "^(s_load|s_buffer_load|flat_load|ds_(read|load|.*rtn|.*permute|swizzle))"),
    ("^s_wait.*dscnt", "^(flat_load|ds_(load|.*rtn|.*permute|swizzle))"),
    ("^s_wait.*kmcnt", "^s_(buffer_)?load"),
];

pub struct Mutator<'a> {
    rng: Rng,
    /// The kernel's instructions, each with its line.
    pub code: Vec<(usize, &'a str)>,
    /// The mnemonics that the module uses with operands of each shape.
    alike: BTreeMap<String, Vec<&'a str>>,
    number: Regex,
}

impl<'a> Mutator<'a> {
    pub fn new(assembly: &'a str, kernel: &str, seed: u64) -> Self {
        let unchecked = Regex::new(UNCHECKED).unwrap();
        let mut function = "";
        let number = Regex::new(r"\b(?:([sva])\[(\d+):(\d+)\]|([sva]|)(0x[0-9a-f]+|\d+)\b)").unwrap();
        let mut mutator = Self { rng: Rng::with_seed(seed), code: Vec::new(), alike: BTreeMap::new(), number };
        for line in gcn::code_lines(assembly) {
            let text = line.text.split(';').next().unwrap().trim_end();
            match line.kind {
                LineKind::Function => function = line.function(),
                LineKind::Instruction if !unchecked.is_match(text) => {
                    mutator.code.extend((function == kernel).then_some((line.number, text)));
                    mutator.alike.entry(mutator.shape(text)).or_default().push(text.split(' ').next().unwrap());
                }
                _ => {}
            }
        }
        mutator
    }

    fn shape(&self, text: &str) -> String {
        format!("{}{}", &text[..2], text.matches(',').count())
    }

    fn covers_a_load(&self, line: usize, text: &str) -> bool {
        let earlier = self.code.iter().rev().skip_while(|(number, _)| *number >= line).map(|(_, text)| *text);
        WAITS.map(|(wait, load)| [wait, load].map(|pattern| Regex::new(pattern).unwrap())).iter().any(|[wait, load]| {
            let mut outstanding = earlier.clone().take_while(|text| !(wait.is_match(text) && drains(text)));
            wait.is_match(text) && outstanding.any(|text| load.is_match(text))
        })
    }

    /// A change of this kind that LLVM's assembler accepts: a line, its text, and what takes its place.
    pub fn valid_change(&mut self, kind: Kind, subject: &Subject) -> Option<(usize, &'a str, String)> {
        (0..400).filter_map(|_| self.mutate(kind)).take(20).find(|(.., new)| assembles(new, subject))
    }

    fn mutate(&mut self, kind: Kind) -> Option<(usize, &'a str, String)> {
        let (line, text) = self.rng.choice(self.code.iter().copied())?;
        let (mnemonic, operands) = text.split_once(' ')?;
        let changed = match kind {
            Kind::DroppedWait => {
                (mnemonic.starts_with("s_wait") && self.covers_a_load(line, text)).then(String::new)?
            }
            _ if mnemonic.starts_with("s_wait") => return None,
            Kind::Deletion => String::new(),
            Kind::Opcode => format!("{} {operands}", self.rng.choice(&self.alike[&self.shape(text)])?),
            Kind::Operand => {
                let found = self.rng.choice(
                    self.number
                        .captures_iter(operands.split(':').next()?)
                        .chain(self.number.captures_iter(operands).filter(|each| each.get(1).is_some()))
                        .collect::<Vec<_>>(),
                )?;
                let value = |index: usize| {
                    found[index]
                        .strip_prefix("0x")
                        .map_or(found[index].parse().ok(), |hex| u64::from_str_radix(hex, 16).ok())
                };
                let new = match found.get(1) {
                    Some(file) => {
                        format!("{}[{}:{}]", file.as_str(), value(2)? ^ 4, (value(2)? ^ 4) + value(3)? - value(2)?)
                    }
                    None if found[4].is_empty() => {
                        format!("{:#x}", value(5)? ^ 1 << self.rng.u32(..=value(5)?.max(4).ilog2()))
                    }
                    None => format!("{}{}", &found[4], value(5)? ^ self.rng.u64(1..4)),
                };
                let span = found.get(0)?.range();
                format!("{mnemonic} {}{new}{}", &operands[..span.start], &operands[span.end..])
            }
            Kind::Modifier => {
                let is_float =
                    mnemonic.starts_with("v_") && ["_f16", "_f32", "_f64"].iter().any(|ty| mnemonic.contains(ty));
                let (from, to) = self.rng.choice([
                    (", -v", ", v"),
                    (", v", if is_float { ", -v" } else { ", v" }),
                    ("|", ""),
                    (" clamp", ""),
                    ("sext(", "("),
                    ("WORD_1", "WORD_0"),
                    ("WORD_0", "WORD_1"),
                    ("BYTE_0", "BYTE_1"),
                    ("src0_sel:DWORD", "src0_sel:BYTE_0"),
                    ("_1 dst_unused:UNUSED_PAD", "_1 dst_unused:UNUSED_PRESERVE"),
                    (".h", ".l"),
                    (".l", ".h"),
                    (":[0,", ":[1,"),
                    (":[1,", ":[0,"),
                    (" offset:", " offset:1"),
                    (" offen", " idxen"),
                    (" bound_ctrl:1", ""),
                    ("row_mask:0xf", "row_mask:0xe"),
                ])?;
                let changed = if from == "|" { text.replace(from, to) } else { text.replacen(from, to, 1) };
                if changed.contains(", -v") { changed.replace("_e32", "_e64") } else { changed }
            }
        };
        (plain_spelling(&changed) != plain_spelling(text)).then_some((line, text, changed))
    }
}

fn drains(wait: &str) -> bool {
    wait.ends_with("0x0") || wait.contains("(0)")
}

/// Another encoding of an instruction is no change, and neither is a sign in a test for NaN.
fn plain_spelling(text: &str) -> String {
    let text = ["_e32", "_e64", "_sdwa"]
        .iter()
        .fold(text.replace("s_movk_i32", "s_mov_b32"), |text, suffix| text.replace(suffix, ""));
    if text.starts_with("v_cmp_o_") || text.starts_with("v_cmp_u_") { text.replace(['-', '|'], "") } else { text }
}

fn assembles(line: &str, subject: &Subject) -> bool {
    let options = &subject.options;
    let cpu = options.cpu.as_deref().unwrap();
    let true16 = if line.contains(".l") || line.contains(".h") { "+real-true16" } else { "-real-true16" };
    let mut assembler = Command::new("llvm-mc-22");
    assembler.args(["-triple=amdgcn", &format!("-mcpu={cpu}"), &format!("-mattr={true16},{}", options.features)]);
    let mut child = assembler.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    writeln!(child.stdin.take().unwrap(), "{line}").unwrap();
    child.wait().unwrap().success()
}

pub fn with_line(assembly: &str, number: usize, new: &str) -> String {
    let lines: Vec<_> = assembly.lines().enumerate().map(|(own, old)| if own == number { new } else { old }).collect();
    lines.join("\n")
}
