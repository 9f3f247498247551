//! Dumps as listings.

use gcndbg_passes::machine::is_instruction_line;
use gcndbg_passes::{InstructionLine, Name, Snapshot};

use crate::log::dump::{definitions, machine_lines};

pub fn of_machine_function(text: &str, function: &Name) -> Snapshot {
    let lines: Vec<_> = machine_lines(text).skip_while(|line| line.is_empty()).collect();
    let instructions = (0..lines.len()).filter(|&line| is_instruction_line(lines[line]));
    let instructions = instructions.map(|line| InstructionLine { line, function: function.clone(), origin: None });
    Snapshot { instructions: instructions.collect(), listing: joined(&lines), machine: true, program: None }
}

/// The text is a module, a function, or only some blocks, whose instructions then have no positions.
pub fn of_ir(text: &str) -> Snapshot {
    let text = text.trim_start_matches('\n');
    let mut instructions = Vec::new();
    // The offset and the line at which the latest definition begins.
    let mut offset = 0;
    let mut first_line = 0;
    for definition in definitions(text) {
        first_line += text[offset..definition.range.start].lines().count();
        offset = definition.range.start;
        let own = (first_line..).zip(definition.text.lines()).filter(|(_, line)| is_ir_instruction(line));
        instructions.extend(own.map(|(line, _)| InstructionLine {
            line,
            function: definition.name.into(),
            origin: None,
        }));
    }
    Snapshot { listing: joined(&[text]), instructions, machine: false, program: None }
}

fn joined(lines: &[&str]) -> String {
    lines.join("\n").trim_end().to_owned() + "\n"
}

/// The cases of a switch and its closing bracket have lines of their own, which are no instructions.
fn is_ir_instruction(line: &str) -> bool {
    line.strip_prefix("  ").is_some_and(|rest| !rest.starts_with([' ', ']', ';']))
}
