//! Puts the blocks that a loop or region pass has printed back into their function.
//!
//! LLVM numbers unnamed values in the order of the text. So a pass that adds or removes one renumbers the blocks that it
//! does not print, and then nothing can be put together.

use std::collections::{BTreeMap, HashSet};
use std::sync::LazyLock;

use regex::Regex;

use crate::log::dump::{fingerprint, label};

static NUMBERED_USE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"%(\d+)\b").expect("it is tested"));

#[derive(Clone)]
pub struct Block<'a> {
    /// It is empty for an entry block without a name.
    pub label: &'a str,
    /// The line of the label comes first.
    pub lines: Vec<&'a str>,
}

/// The blocks of a function, or of a dump that has only some. Each is listed once, though a loop's exit may be printed twice.
pub fn blocks(text: &str) -> Vec<Block<'_>> {
    let mut all: Vec<Block> = Vec::new();
    for line in text.lines() {
        if line.starts_with("  ") {
            match all.last_mut() {
                Some(block) => block.lines.push(line),
                None => all.push(Block { label: "", lines: vec![line] }),
            }
        } else if let Some(label) = label(line) {
            all.push(Block { label, lines: vec![line] });
        }
    }
    let mut seen = HashSet::new();
    all.retain(|block| seen.insert(block.label));
    all
}

/// The function with the blocks of one of its loops in place of those that have their labels.
pub fn with_loop(function: &str, printed: &str) -> Option<String> {
    let printed = blocks(printed);
    let mut all = blocks(function);
    let is_printed = |block: &Block| printed.iter().any(|own| own.label == block.label);
    let (replaced, others): (Vec<_>, Vec<_>) = all.iter().cloned().partition(is_printed);
    let [before, after] = [&replaced, &printed].map(|blocks| numbered_definitions(blocks));
    let mut uses = others.iter().flat_map(|block| &block.lines).flat_map(|line| NUMBERED_USE.captures_iter(line));
    if !before.keys().eq(after.keys()) || uses.any(|found| before.get(&found[1]) != after.get(&found[1])) {
        return None;
    }
    // A new block goes after the one that is printed before it.
    let mut next = all.len();
    for block in printed {
        match all.iter().position(|own| own.label == block.label) {
            Some(position) => {
                all[position] = block;
                next = position + 1;
            }
            None => {
                all.insert(next, block);
                next += 1;
            }
        }
    }
    with_body(function, &all)
}

/// The function with the blocks of its outermost region, which are all that can be reached. `later` is a dump of the
/// function that has the same blocks, and gives their order.
pub fn with_region(later: &str, printed: &str) -> Option<String> {
    let mut printed: BTreeMap<_, _> = blocks(printed).into_iter().map(|block| (block.label, block)).collect();
    let ordered: Option<Vec<_>> = blocks(later).iter().map(|block| printed.remove(block.label)).collect();
    with_body(later, &ordered.filter(|_| printed.is_empty())?)
}

/// A hash of the line that defines each unnamed value. That of an unnamed block is 0.
fn numbered_definitions<'a>(blocks: &[Block<'a>]) -> BTreeMap<&'a str, u64> {
    let is_number = |name: &str| name.parse::<u32>().is_ok();
    let labels = blocks.iter().map(|block| (block.label, 0));
    let value = |&line: &&'a str| Some((line.strip_prefix("  %")?.split_once(" = ")?.0, fingerprint([line])));
    let values = blocks.iter().flat_map(|block| &block.lines).filter_map(value);
    labels.chain(values).filter(|(name, _)| is_number(name)).collect()
}

fn with_body(function: &str, blocks: &[Block]) -> Option<String> {
    let (head, _) = function.split_once("{\n")?;
    let body: Vec<_> = blocks.iter().map(|block| block.lines.join("\n")).collect();
    Some(format!("{head}{{\n{}\n}}\n", body.join("\n\n")))
}

#[cfg(test)]
mod tests {
    use super::*;

    const FUNCTION: &str = "define i32 @f(i32 %n) {
  %1 = add i32 %n, 1
  br label %loop

loop:
  %2 = mul i32 %n, 3
  br i1 poison, label %loop, label %exit

exit:
  br label %rest

rest:
  ret i32 %1
}
";

    fn printed(preheader: &str, body: &str) -> String {
        format!(
            "; Preheader:\n{preheader}  br label %loop\n\n; Loop:\nloop:\n{body}  br i1 poison, label %loop, label %exit\n\n\
             ; Exit blocks\nexit:\n  br label %rest\n"
        )
    }

    #[test]
    fn a_hoisted_instruction_is_put_in_its_new_place() {
        let hoisted = printed("  %1 = add i32 %n, 1\n  %2 = mul i32 %n, 3\n", "");
        let expected = FUNCTION.replace(
            "  br label %loop\n\nloop:\n  %2 = mul i32 %n, 3\n",
            "  %2 = mul i32 %n, 3\n  br label %loop\n\nloop:\n",
        );
        assert_eq!(with_loop(FUNCTION, &hoisted), Some(expected));
    }

    #[test]
    fn nothing_is_put_together_where_the_other_blocks_may_be_renumbered() {
        assert_eq!(with_loop(FUNCTION, &printed("  %1 = add i32 %n, 1\n", "")), None);
        assert_eq!(with_loop(FUNCTION, &printed("  %1 = mul i32 %n, 3\n  %2 = add i32 %n, 1\n", "")), None);
    }
}
