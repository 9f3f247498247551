//! Sorts the lines of an assembly file into instructions, labels, data and kernel descriptors.

use rustc_hash::FxHashMap;

use super::expression::integer;

#[derive(Default)]
pub struct Listing<'a> {
    pub instructions: Vec<Line<'a>>,
    /// The instruction that each label in the code stands before.
    pub labels: FxHashMap<&'a str, usize>,
    /// The first instruction of each function.
    pub functions: Vec<usize>,
    pub assignments: FxHashMap<&'a str, &'a str>,
    pub variables: Vec<Variable<'a>>,
    /// LDS that the linker is to place, with its size.
    pub local_variables: Vec<(&'a str, u64)>,
    /// The fields of each `.amdhsa_kernel` or `.amd_kernel_code_t`.
    pub descriptors: FxHashMap<&'a str, FxHashMap<&'a str, &'a str>>,
    /// The words in `.AMDGPU.config` before each function: a register's number and its value in turn.
    pub configurations: FxHashMap<&'a str, Vec<&'a str>>,
    /// The subtarget that it says it is for.
    pub cpu: Option<&'a str>,
}

#[derive(Debug, Clone, Copy)]
pub struct Line<'a> {
    /// Counted from 1.
    pub number: usize,
    pub text: &'a str,
}

pub struct Variable<'a> {
    pub name: &'a str,
    pub data: Vec<Datum<'a>>,
}

pub enum Datum<'a> {
    /// An expression of this many bytes.
    Value(u64, &'a str),
    Bytes(Vec<u8>),
    Repeated(u64, u8),
}

impl Datum<'_> {
    pub fn size(&self) -> u64 {
        match self {
            Self::Value(size, _) | Self::Repeated(size, _) => *size,
            Self::Bytes(bytes) => bytes.len() as u64,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Section {
    Code,
    Data,
    Configuration,
    Other,
}

impl<'a> Listing<'a> {
    pub fn parse(text: &'a str) -> Self {
        let (mut listing, mut section) = (Self::default(), Section::Code);
        let (mut function, mut configuration) = ("", Vec::new());
        let mut lines = text.lines().map(without_comment).zip(1..);
        while let Some((mut line, number)) = lines.next() {
            if let Some((label, rest)) = split_label(line) {
                if section == Section::Data {
                    listing.variables.push(Variable { name: label, data: Vec::new() });
                } else if section == Section::Code {
                    listing.labels.insert(label, listing.instructions.len());
                    if !configuration.is_empty() || !(label.starts_with(".L") || label.starts_with("BB")) {
                        function = label;
                        listing.functions.push(listing.instructions.len());
                        listing.configurations.insert(label, std::mem::take(&mut configuration));
                    }
                }
                line = rest;
            }
            let (word, rest) =
                line.split_once(char::is_whitespace).map_or((line, ""), |(word, rest)| (word, rest.trim()));
            let (first, others) =
                rest.split_once(',').map_or((rest, ""), |(first, others)| (first.trim(), others.trim()));
            let (name, size) =
                (first.trim_matches('"'), others.split(',').next().and_then(integer).unwrap_or(0) as u64);
            let mut block = |end: &'static str| {
                lines.by_ref().map(|(line, _)| line).take_while(move |line| !line.starts_with(end)).collect::<Vec<_>>()
            };
            match word {
                "" => {}
                ".text" | ".hsatext" | ".data" | ".bss" | ".rodata" => section = Section::named(word),
                ".section" => section = Section::named(name),
                ".set" => _ = listing.assignments.insert(name, others),
                _ if rest.starts_with("= ") => _ = listing.assignments.insert(word, &rest[2..]),
                ".amdgpu_lds" => listing.local_variables.push((name, size)),
                ".comm" | ".lcomm" => listing.variables.push(Variable { name, data: vec![Datum::Repeated(size, 0)] }),
                ".amdgcn_target" | ".amd_amdgpu_isa" => {
                    listing.cpu = name.find("gfx").and_then(|start| name[start..].split([':', '+']).next());
                }
                ".amdhsa_kernel" => {
                    let fields =
                        block(".end_amdhsa_kernel").into_iter().filter_map(|line| line.split_once(char::is_whitespace));
                    listing.descriptors.insert(name, fields.collect());
                }
                ".amd_kernel_code_t" => {
                    let fields = block(".end_amd_kernel_code_t").into_iter().filter_map(|line| line.split_once(" = "));
                    listing.descriptors.insert(function, fields.collect());
                }
                ".amdgpu_metadata" | ".amd_amdgpu_hsa_metadata" | ".amdgpu_pal_metadata" => _ = block(".end_amd"),
                ".long" if section == Section::Configuration => configuration.push(rest),
                _ if section == Section::Data => {
                    listing.variables.last_mut().into_iter().for_each(|last| last.data.extend(data(word, rest)))
                }
                // Raw words among the code are instructions too, though not ones that can be run here.
                _ if section == Section::Code && (!word.starts_with('.') || word == ".long") => {
                    listing.instructions.push(Line { number, text: line })
                }
                _ => {}
            }
        }
        listing
    }

    /// The instructions of the function that one lies in.
    pub fn function_around(&self, instruction: usize) -> std::ops::Range<usize> {
        let next = self.functions.partition_point(|&start| start <= instruction);
        next.checked_sub(1).map_or(0, |own| self.functions[own])
            ..self.functions.get(next).copied().unwrap_or(self.instructions.len())
    }
}

impl Section {
    fn named(name: &str) -> Self {
        match name {
            ".AMDGPU.config" => Self::Configuration,
            _ if name.starts_with(".text") || name == ".hsatext" => Self::Code,
            _ if [".debug", ".note", ".AMDGPU", ".eh_frame", ".comment"]
                .iter()
                .any(|start| name.starts_with(start)) =>
            {
                Self::Other
            }
            _ => Self::Data,
        }
    }
}

fn without_comment(line: &str) -> &str {
    let (mut quoted, mut escaped) = (false, false);
    let end = line.bytes().enumerate().position(|(at, byte)| {
        quoted ^= byte == b'"' && !escaped;
        escaped = byte == b'\\' && !escaped;
        !quoted && (byte == b';' || (byte == b'/' && line[at..].starts_with("//")))
    });
    line[..end.unwrap_or(line.len())].trim()
}

fn split_label(line: &str) -> Option<(&str, &str)> {
    let (label, rest) = match line.strip_prefix('"') {
        Some(quoted) => quoted.split_once("\":")?,
        None => line.split_once(':').filter(|(label, _)| !label.contains(char::is_whitespace))?,
    };
    Some((label, rest.trim()))
}

fn data<'a>(directive: &str, operands: &'a str) -> Vec<Datum<'a>> {
    let values = |size| operands.split(',').map(|value| Datum::Value(size, value)).collect();
    let numbers: Vec<_> = operands.split(',').filter_map(|number| integer(number.trim())).collect();
    match (directive, &numbers[..]) {
        (".byte", _) => values(1),
        (".short", _) => values(2),
        (".long", _) => values(4),
        (".quad", _) => values(8),
        (".ascii", _) => vec![Datum::Bytes(unescape(operands))],
        (".asciz", _) => vec![Datum::Bytes(unescape(operands)), Datum::Repeated(1, 0)],
        (".zero" | ".space", [count, rest @ ..]) => {
            vec![Datum::Repeated(*count as u64, rest.first().map_or(0, |&byte| byte as u8))]
        }
        (".fill", &[count, 1, byte]) => vec![Datum::Repeated(count as u64, byte as u8)],
        _ => Vec::new(),
    }
}

fn unescape(quoted: &str) -> Vec<u8> {
    let inner = quoted.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or_default();
    let (mut bytes, mut rest) = (Vec::new(), inner.as_bytes());
    while !rest.is_empty() {
        let byte;
        (byte, rest) = match rest {
            [b'\\', a @ b'0'..=b'3', b @ b'0'..=b'7', c @ b'0'..=b'7', rest @ ..] => {
                ((a & 7) << 6 | (b & 7) << 3 | c & 7, rest)
            }
            [b'\\', letter, rest @ ..] => {
                (b"btnfr".iter().position(|known| known == letter).map_or(*letter, |at| b"\x08\t\n\x0c\r"[at]), rest)
            }
            _ => (rest[0], &rest[1..]),
        };
        bytes.push(byte);
    }
    bytes
}
