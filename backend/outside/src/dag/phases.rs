//! Cuts the debug output of instruction selection into the phases of each block.

use std::borrow::Cow;
use std::sync::LazyLock;

use gcndbg_passes::Phase;
use regex::{Captures, Regex};

/// How the dump after each phase is headed.
const HEADINGS: [(&str, Phase); 10] = [
    ("Initial", Phase::Build),
    ("Optimized lowered", Phase::Combine1),
    ("Type-legalized", Phase::LegalizeTypes),
    ("Optimized type-legalized", Phase::CombineAfterTypes),
    ("Vector-legalized", Phase::LegalizeVectors),
    ("Vector/type-legalized", Phase::LegalizeTypes),
    ("Optimized vector-legalized", Phase::CombineAfterVectors),
    ("Legalized", Phase::Legalize),
    ("Optimized legalized", Phase::Combine2),
    ("Selected", Phase::Select),
];
static HEADING: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^(.*) selection DAG: %bb\.(\d+) '.*?:(.*)'$").expect("it is tested"));
/// What `-dag-dump-verbose` adds to a node.
static VERBOSITY: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r" \[(ORD|ID|NoOfDbgValues)=-?\d+\]| # D:0").expect("it is tested"));
/// The text of inline assembly, which is printed as it is.
static ASSEMBLY: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?s)(Symbol:i\d+')(.*?)(', MDNode)").expect("it is tested"));

/// One phase of one block.
pub struct PrintedPhase<'a> {
    pub phase: Phase,
    pub block: i32,
    pub block_name: &'a str,
    /// What was printed while it ran.
    pub log: Vec<&'a str>,
    /// The nodes after it. The root is the last.
    pub nodes: Vec<&'a str>,
}

/// The output with each node on one line, and without what `-dag-dump-verbose` adds.
pub fn plain(debug: &str) -> Cow<'_, str> {
    let on_one_line = |found: &Captures| format!("{}{}{}", &found[1], escaped(&found[2]), &found[3]);
    let debug = ASSEMBLY.replace_all(debug, on_one_line);
    if debug.contains(" # D:0") { VERBOSITY.replace_all(&debug, "").into_owned().into() } else { debug }
}

/// As LLVM escapes a string in machine IR.
fn escaped(template: &str) -> String {
    template.replace('\n', "\\0A").replace('\t', "\\09")
}

/// The phases in [`plain`] output, in order.
pub fn read(debug: &str) -> Vec<PrintedPhase<'_>> {
    let mut all = Vec::new();
    let mut log = Vec::new();
    let mut lines = debug.lines();
    while let Some(line) = lines.next() {
        let heading = line.ends_with('\'').then(|| HEADING.captures(line)).flatten().and_then(|found| {
            let (_, [words, block, block_name]) = found.extract();
            Some((HEADINGS.iter().find(|(own, _)| *own == words)?.1, block.parse().ok()?, block_name))
        });
        match heading {
            Some((phase, block, block_name)) => {
                // The first line has the count of nodes.
                let nodes =
                    lines.by_ref().skip(1).take_while(|line| line.starts_with(' ')).map(str::trim_start).collect();
                all.push(PrintedPhase { phase, block, block_name, log: std::mem::take(&mut log), nodes });
            }
            None => log.push(line),
        }
    }
    all
}
