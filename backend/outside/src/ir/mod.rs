//! The IR after any pass, put together from dumps that each have only a part of it.
//!
//! A function pass prints its function, and a loop pass some of its [blocks]. Those take their places in the last dump of
//! the whole module. The numbers of their metadata and attribute groups mean nothing there, so a module that is to be run
//! loses those. It thus lacks promises such as `!range`, and a pass that makes a false one cannot be caught by it.

pub mod blocks;
pub mod lds;

use std::collections::HashSet;
use std::sync::LazyLock;

use regex::Regex;

use crate::log::dump::{Extent, definitions};
use crate::steps::{KeptDump, Steps};

static ATTACHMENT: LazyLock<Regex> = LazyLock::new(|| Regex::new(r",? ![-\w.]+ !\d+").expect("it is tested"));
static GROUP: LazyLock<Regex> = LazyLock::new(|| Regex::new(r" #\d+").expect("it is tested"));
static DEBUG_RECORD: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?m)^    #dbg_.*\n").expect("it is tested"));
/// A call that only takes metadata, and does nothing.
static METADATA_CALL: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"@llvm\.(dbg\.\w+|experimental\.noalias\.scope\.decl)\(.*\)").expect("it is tested"));
/// What a line of a module declares or defines, other than a function's body.
static DECLARED: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"^(?:declare [^@]*)?([@%](?:"[^"]*"|[-\w$.]+))(?: = |\()"#).expect("it is tested"));

/// A function as it stood at some moment.
#[derive(Default)]
pub struct FunctionText {
    /// It is empty if no dump has the function.
    pub text: String,
    /// The position of a later pass whose changes the text lacks, since its dump has only a part.
    pub lacks: Option<usize>,
}

/// A function after the first `end` passes.
pub fn function(steps: &Steps, name: &str, end: usize) -> FunctionText {
    let whole_in = |(position, dump): (usize, &KeptDump)| {
        let is_whole = dump.extent == Extent::Module || (dump.extent == Extent::Functions && dump.has(name));
        let text = is_whole.then(|| steps.text(dump).ok())??;
        Some((position, definitions(&text).iter().find(|each| each.name == name)?.text.to_owned()))
    };
    let Some((start, mut text)) = steps.dumps(end).rev().find_map(whole_in) else { return FunctionText::default() };
    let mut lacks = None;
    for (position, dump) in steps.dumps(end).filter(|(position, dump)| *position > start && dump.has(name)) {
        let printed = steps.text(dump).unwrap_or_default();
        let newer = match dump.extent {
            Extent::Loop if lacks.is_none() => blocks::with_loop(&text, &printed),
            Extent::Loop => None,
            Extent::Region => {
                let later = steps.dumps(steps.passes.len()).filter(|(own, _)| *own > position).find_map(whole_in);
                later.and_then(|(_, later)| blocks::with_region(&later, &printed))
            }
            Extent::Module | Extent::Functions | Extent::Machine => continue,
        };
        lacks = newer.is_none().then_some(position);
        text = newer.unwrap_or(text);
    }
    FunctionText { text, lacks }
}

/// The last dump of the whole module within the first `end` passes, with its pass's position.
pub fn last_module(steps: &Steps, end: usize) -> Result<Option<(usize, String)>, String> {
    let last = steps.dumps(end).rfind(|(_, dump)| dump.extent == Extent::Module);
    last.map(|(position, dump)| Ok((position, steps.text(dump)?))).transpose()
}

/// The module after the first `end` passes, to be read by a person. `input` gives it as it stood before all.
pub fn module_to_show(steps: &Steps, end: usize, input: impl FnOnce() -> String) -> Result<String, String> {
    with_later_functions(steps, end, input, |_, newer| Ok(newer.text))
}

/// The same, to be parsed and run.
pub fn module_to_run(steps: &Steps, end: usize, input: impl FnOnce() -> String) -> Result<String, String> {
    let own = &steps.passes[end.saturating_sub(1)].pass.function;
    let mut module = with_later_functions(steps, end, input, |older, newer| match newer.lacks {
        Some(position) if steps.passes[position].pass.function == *own => {
            Err(format!("the dump of {} has only a part of the function", steps.passes[position].id))
        }
        _ => without_numbers(&newer.text, older),
    })?;
    // A function pass may have added variables and declarations, which the next dump of the module shows.
    let next =
        steps.dumps(steps.passes.len()).find(|(position, dump)| *position >= end && dump.extent == Extent::Module);
    if let Some((_, dump)) = next {
        let declared = |line| Some(DECLARED.captures(line)?.get(1)?.as_str());
        let functions = definitions(&module).into_iter().map(|each| format!("@{}", each.name));
        let known: HashSet<_> = module.lines().filter_map(declared).map(String::from).chain(functions).collect();
        let next = steps.text(dump)?;
        let is_needed = |name: &str| !known.contains(name) && (name.starts_with('%') || module.contains(name));
        let added = next.lines().filter(|line| declared(line).is_some_and(is_needed));
        let added: String = added.map(|line| without_references(line) + "\n").collect();
        module += &added;
    }
    Ok(module)
}

/// The last dump of the module, in which `replace` is given each function that has a later dump, in both forms.
fn with_later_functions(
    steps: &Steps,
    end: usize,
    input: impl FnOnce() -> String,
    replace: impl Fn(&str, FunctionText) -> Result<String, String>,
) -> Result<String, String> {
    let (first, base) = last_module(steps, end)?.map_or_else(|| (0, input()), |(position, text)| (position + 1, text));
    let later = steps.dumps(end).filter(|(position, dump)| *position >= first && dump.extent != Extent::Machine);
    let changed: HashSet<_> = later.flat_map(|(_, dump)| &dump.functions).map(|name| name.as_str()).collect();
    let mut module = String::new();
    let mut copied = 0;
    for definition in definitions(&base).into_iter().filter(|each| changed.contains(each.name)) {
        let newer = function(steps, definition.name, end);
        if !newer.text.is_empty() {
            module += &base[copied..definition.range.start];
            module += &replace(definition.text, newer)?;
            copied = definition.range.end;
        }
    }
    Ok(module + &base[copied..])
}

/// A function that was printed on its own, without its references to what was not. Its header keeps those of the `older` one.
fn without_numbers(newer: &str, older: &str) -> Result<String, String> {
    let [(newer_head, body), (older_head, _)] = [newer, older].map(|text| text.split_once("{\n").unwrap_or((text, "")));
    let older_group = GROUP.find(older_head).map_or("", |group| group.as_str());
    let head = ATTACHMENT.replace_all(newer_head.trim_end(), "");
    let mut head = GROUP.replace(&head, older_group).into_owned();
    head.extend(ATTACHMENT.find_iter(older_head).map(|found| found.as_str()).filter(|each| !each.starts_with(" !dbg")));
    let body = DEBUG_RECORD.replace_all(body, "");
    let body = METADATA_CALL.replace_all(&body, "@llvm.donothing()");
    let body = without_references(&body);
    if body.split("metadata !").skip(1).any(|rest| rest.starts_with(|first: char| first.is_ascii_digit())) {
        return Err("the dump lacks metadata that a call takes. A log made with -print-module-scope has that".into());
    }
    Ok(format!("{head} {{\n{body}"))
}

/// The text without its attachments and its groups of attributes.
fn without_references(text: &str) -> String {
    GROUP.replace_all(&ATTACHMENT.replace_all(text, ""), "").into()
}
