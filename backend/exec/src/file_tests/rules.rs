//! Runs the file tests of the checks that need no run. `tests/rules/README.md` describes the format.

use std::collections::BTreeSet;

use gcndbg_isa::expression::integer;
use gcndbg_isa::{CodeObject, Subtarget, Xnack};

use super::gcn_format::subtarget;
use crate::checks::listing::Interface;
use crate::checks::{self, Listing, hazards};

#[derive(Default)]
struct Test {
    name: String,
    subtargets: Vec<Subtarget>,
    xnack: Xnack,
    interface: Interface,
    /// Each line, with its weaker form if it is a guard.
    lines: Vec<(String, Option<String>)>,
    expected: Option<String>,
}

#[test]
fn rule_files_are_clean_as_written_and_not_with_a_weaker_guard() {
    let mut failures = Vec::new();
    let mut tested_rows = BTreeSet::new();
    for test in super::files("rules", "test").iter().flat_map(|(path, text)| read(&path.display().to_string(), text)) {
        let guards = (0..test.lines.len()).filter(|&line| test.lines[line].1.is_some());
        assert_eq!(
            guards.clone().next().is_some(),
            test.expected.is_some(),
            "{}: a guard and `expect` go together",
            test.name
        );
        assert!(!test.subtargets.is_empty(), "{}: it has no `on` line", test.name);
        for weakened in guards.map(Some).chain([None]) {
            for subtarget in &test.subtargets {
                let assembly = test.assembly(weakened);
                let code = CodeObject::from_assembly(&assembly, &[]).unwrap();
                let mut listing = Listing::of_code(&code, &[0], subtarget);
                listing.interface = test.interface;
                let found: Vec<_> =
                    checks::of_listing(&listing, test.xnack).into_iter().map(|each| each.text).collect();
                let unread: Vec<_> = listing.unread().map(|line| line.text).collect();
                let holds = match (weakened, &test.expected) {
                    (Some(_), Some(expected)) => found.iter().any(|text| text.contains(expected)),
                    _ => found.is_empty(),
                };
                if !holds || !unread.is_empty() {
                    failures.push(format!(
                        "{}, on {}, with {weakened:?} weakened: {found:?}, unread {unread:?}",
                        test.name, subtarget.name
                    ));
                }
                tested_rows.extend(hazards::rows_broken(&listing, test.xnack));
            }
        }
    }
    assert!(failures.is_empty(), "{} failed:\n{}", failures.len(), failures.join("\n"));
    let untested: Vec<_> = hazards::row_names().enumerate().filter(|(row, _)| !tested_rows.contains(row)).collect();
    assert!(untested.is_empty(), "no test in tests/rules breaks these rows: {untested:#?}");
}

impl Test {
    fn assembly(&self, weakened: Option<usize>) -> String {
        let line = |(position, (text, weaker)): (usize, &(String, Option<String>))| {
            format!("{}\n", weaker.as_ref().filter(|_| Some(position) == weakened).unwrap_or(text))
        };
        format!("test:\n{}s_endpgm\n", self.lines.iter().enumerate().map(line).collect::<String>())
    }
}

fn read(file: &str, text: &str) -> Vec<Test> {
    let mut tests = Vec::<Test>::new();
    for (line, number) in text.lines().zip(1..) {
        match (line.split_once(' ').unwrap_or((line, "")), tests.last_mut()) {
            ((";" | "source", _) | ("", ""), _) => {}
            (("test", name), _) => tests.push(Test { name: format!("{file}:{number}: {name}"), ..Test::default() }),
            (("on", names), Some(test)) => {
                test.subtargets = names.split(' ').map(|name| subtarget(name).unwrap()).collect()
            }
            (("xnack", ""), Some(test)) => test.xnack = Xnack::On,
            (("function", ""), Some(test)) => test.interface = Interface::Function,
            (("expect", text), Some(test)) => test.expected = Some(text.into()),
            (("", code), Some(test)) => test.lines.push((code.into(), None)),
            (("?", code), Some(test)) => test.lines.push((code.into(), Some(weaker(code.trim())))),
            (("!", code), Some(test)) => test.lines.push((code.into(), Some(String::new()))),
            _ => panic!("{file}:{number}: cannot read `{line}`"),
        }
    }
    tests
}

fn weaker(guard: &str) -> String {
    match guard.strip_prefix("s_nop ").and_then(integer) {
        Some(count @ 1..) => format!("s_nop {}", count - 1),
        _ => String::new(),
    }
}
