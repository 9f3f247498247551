//! Reads a node as LLVM prints it, as in `t5: i32,ch = load<(load (s32) from %ir.p)> # D:1 t0, t4, undef:i64`.
//!
//! A node without operands is printed inside its users, with no number. Each such text gets a number of its own, above all
//! of LLVM's.

use std::sync::LazyLock;

use compact_str::format_compact;
use gcndbg_passes::dag::{Detail, Extension, Node, NodeId, Value, value_bits};
use gcndbg_passes::{Flags, Name};
use regex::Regex;
use rustc_hash::FxHashMap;

use super::leaves::Leaves;
use crate::machine::access;
use crate::text::{items, split_outside};

/// An opcode, and what follows it.
static OPCODE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^(?:<<[^>]*>>|[\w.]+(?:::\w+)?)").expect("it is tested"));
/// The start of a node inside its user: an opcode, and the types of its results.
static INLINE: LazyLock<Regex> = LazyLock::new(|| {
    let ty = r"(?:ch|glue|Untyped|(?:v\d+)?(?:i|f|bf)\d+)";
    Regex::new(&format!(r"^([\w.]+(?:::\w+)?):({ty}(?:,{ty})*)")).expect("it is tested")
});
/// The text of inline assembly, whose commas part no operands.
static ASSEMBLY: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\w+Symbol:i\d+'.*?', MDNode").expect("it is tested"));

pub struct NodeReader<'a, 'b> {
    leaves: &'b mut Leaves<'a>,
    /// The number of each node without operands, by its text.
    numbers: FxHashMap<String, NodeId>,
    inline: Vec<Node>,
    first_inline: u32,
    /// The types of each node's results.
    types: FxHashMap<NodeId, Vec<Name>>,
}

impl<'a, 'b> NodeReader<'a, 'b> {
    /// A reader for a block, of which these are all the lines.
    pub fn new<'l>(leaves: &'b mut Leaves<'a>, lines: impl Iterator<Item = &'l str>) -> Self {
        let number =
            |line: &str| line.split(' ').find_map(|word| word.strip_prefix('t')?.strip_suffix(':')?.parse().ok());
        let first_inline = lines.filter_map(number).max().map_or(0, |last: u32| last + 1);
        Self { leaves, numbers: FxHashMap::default(), inline: Vec::new(), first_inline, types: FxHashMap::default() }
    }

    /// The node without operands that has this number.
    pub fn inline(&self, id: NodeId) -> Option<&Node> {
        self.inline.get(id.0.checked_sub(self.first_inline)? as usize)
    }

    /// Nothing for a line that is no node.
    pub fn read(&mut self, line: &str) -> Option<(NodeId, Node)> {
        let (number, rest) = line.strip_prefix('t')?.split_once(": ")?;
        let id = NodeId(number.parse().ok()?);
        let (types, rest) = rest.split_once(" = ")?;
        let (opcode, rest) = rest.split_at(OPCODE.find(rest)?.end());
        let (flags, rest) = flags(rest);
        let (suffix, rest) = match rest.bytes().next() {
            Some(b'<' | b'[') => split_outside(rest, " ").map_or((rest, ""), |(suffix, _)| rest.split_at(suffix.len())),
            _ => ("", rest),
        };
        let (divergent, list) = rest.strip_prefix(" # D:1").map_or((false, rest), |list| (true, list));
        let operands = self.operands(list.trim_start());
        if operands.is_empty() && opcode != "EntryToken" {
            // What follows a comma is the node's place in the source.
            let details = format!("{suffix}{list}");
            let details = split_outside(&details, ", ").map_or(&*details, |(details, _)| details);
            let id = self.number_of(&format!("{opcode}:{types}{details}"))?;
            return Some((id, self.inline(id)?.clone()));
        }
        let suffix = suffix.trim_end_matches(',');
        let mut node = Node { operands, flags, divergent, suffix: suffix.into(), ..self.bare(opcode, types) };
        node.detail = self.detail(&node).unwrap_or(Detail::None);
        self.types.insert(id, node.types.clone());
        Some((id, node))
    }

    fn bare(&mut self, opcode: &str, types: &str) -> Node {
        Node {
            opcode: opcode.into(),
            machine: self.leaves.is_machine_opcode(opcode),
            types: types.split(',').map(Into::into).collect(),
            operands: Vec::new(),
            flags: Flags::empty(),
            divergent: false,
            // Only the compiler could tell.
            legal: true,
            detail: Detail::None,
            suffix: "".into(),
            origin: None,
        }
    }

    /// The list ends before the node's place in the source.
    fn operands(&mut self, list: &str) -> Vec<Value> {
        let mut all = Vec::new();
        match list.contains("', MDNode").then(|| ASSEMBLY.find(list)).flatten() {
            Some(assembly) => {
                let end = assembly.end() - ", MDNode".len();
                all.extend(items(&list[..assembly.start()], ", "));
                all.push(&list[assembly.start()..end]);
                all.extend(items(&list[end + ", ".len()..], ", "));
            }
            None => all = items(list, ", "),
        }
        all.into_iter().map_while(|text| self.operand(text)).collect()
    }

    fn operand(&mut self, text: &str) -> Option<Value> {
        let numbered = || {
            let text = text.strip_prefix('t')?;
            let (node, result) = text.split_once(':').unwrap_or((text, "0"));
            Some(Value { node: NodeId(node.parse().ok()?), result: result.parse().ok()? })
        };
        numbered().or_else(|| Some(Value { node: self.number_of(text)?, result: 0 }))
    }

    /// The number for a node inside its user, as in `Constant:i32<8>`.
    fn number_of(&mut self, text: &str) -> Option<NodeId> {
        if let Some(&id) = self.numbers.get(text) {
            return Some(id);
        }
        let (head, [opcode, types]) = INLINE.captures(text)?.extract();
        let (flags, suffix) = flags(&text[head.len()..]);
        let mut node = Node { flags, suffix: suffix.replace(" # D:1", "").into(), ..self.bare(opcode, types) };
        self.leaves.complete(&mut node);
        let id = NodeId(self.first_inline + self.inline.len() as u32);
        self.types.insert(id, node.types.clone());
        self.inline.push(node);
        self.numbers.insert(text.into(), id);
        Some(id)
    }

    /// That of a node with operands.
    fn detail(&self, node: &Node) -> Option<Detail> {
        if let Some(spaces) = node.suffix.strip_prefix('[') {
            let (from, to) = spaces.strip_suffix(']')?.split_once(" -> ")?;
            return Some(Detail::AddressSpaces { from: from.parse().ok()?, to: to.parse().ok()? });
        }
        let inner = node.suffix.strip_prefix('<')?.strip_suffix('>')?;
        if let Some(list) = inner.strip_prefix("Mem:") {
            let accesses = items(list, " ").into_iter().map(access::read).collect::<Option<_>>()?;
            return Some(Detail::Memory { accesses, stored_type: None, extension: None });
        }
        match node.opcode.as_str() {
            "AssertAlign" => Some(Detail::Align(inner.parse().ok()?)),
            "vector_shuffle" => Some(Detail::Mask(inner.split(',').map(|index| index.parse().unwrap_or(-1)).collect())),
            _ => self.memory(node, inner),
        }
    }

    /// Of text such as `(load (s8) from %ir.p), zext from i8`.
    fn memory(&self, node: &Node, text: &str) -> Option<Detail> {
        let (access, change) = split_outside(text, ", ").unwrap_or((text, ""));
        let access = access::read(access)?;
        let (how, stated) = change.rsplit_once(' ').unzip();
        let extension = match how {
            Some("anyext from") => Some(Extension::Any),
            Some("sext from") => Some(Extension::Sign),
            Some("zext from") => Some(Extension::Zero),
            _ => None,
        };
        // Otherwise it is that of the value which is loaded or stored, if that has the size of the access.
        let stored = || self.types.get(&node.operands.get(1)?.node)?.get(node.operands[1].result as usize);
        let of_value = node.types.first().filter(|ty| *ty != "ch").or_else(stored);
        let has_size = |ty: &&Name| value_bits(ty).map(|bits| bits.div_ceil(8).into()) == access.bytes;
        let is_whole = matches!(node.opcode.as_str(), "load" | "store");
        let by_size = || Some(format_compact!("i{}", 8 * access.bytes?));
        let stored_type =
            stated.map(Into::into).or(of_value.filter(|ty| is_whole || has_size(ty)).cloned()).or_else(by_size);
        Some(Detail::Memory { accesses: vec![access], stored_type, extension })
    }
}

/// The flags at the start of the text, each after a space, and what follows them.
fn flags(mut text: &str) -> (Flags, &str) {
    let mut flags = Flags::empty();
    while let Some(rest) = text.strip_prefix(' ') {
        let (word, after) = rest.split_at(rest.find(|each: char| !each.is_ascii_lowercase()).unwrap_or(rest.len()));
        if word.is_empty() || !(after.is_empty() || after.starts_with([' ', '<', '[', ','])) {
            break;
        }
        flags |= Flags::named(word).unwrap_or_default();
        text = after;
    }
    (flags, text)
}
