//! Malformed nodes. An LLVM with assertions stops where one is made. A packaged one fails much later, or not at all.

use std::collections::BTreeSet;

use super::edit::State;
use super::{Edit, Node, NodeId, Value};
use crate::{Phase, StepIndex, StepRef};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Flaw {
    /// The one that made the node, or left it so.
    pub step: StepIndex,
    pub node: NodeId,
    pub what: String,
}

const SAME_TYPED: [(&[&str], usize); 3] = [
    (&["fneg", "fabs", "fsqrt", "fcanonicalize", "abs", "bswap", "bitreverse", "ctpop", "ctlz", "cttz", "freeze"], 1),
    (
        &[
            "add", "sub", "mul", "and", "or", "xor", "sdiv", "udiv", "srem", "urem", "mulhs", "mulhu", "smin", "smax",
            "umin", "umax", "fadd", "fsub", "fmul", "fdiv", "frem", "fminnum", "fmaxnum", "uaddsat", "usubsat",
            "saddsat", "ssubsat",
        ],
        2,
    ),
    (&["fma", "fmad"], 3),
];

/// The first in the DAG that `build` begins.
pub fn first_flaw(build: StepRef) -> Option<Flaw> {
    let (mut state, mut types_are_legal) = (State::default(), false);
    for phase in build.phases_of_dag() {
        let name = phase.phase()?.1;
        let is_type_legalizer = name == Phase::LegalizeTypes;
        // These two change nodes in bulk, and vector legalization may leave types for another round.
        types_are_legal &= !is_type_legalizer && name != Phase::LegalizeVectors;
        for (step, edits) in phase.edits_by_step() {
            let mut touched = BTreeSet::new();
            for edit in edits {
                if let Edit::Put(id, _) | Edit::Rewire { user: id, .. } = edit {
                    touched.insert(id);
                }
                state.apply(edit);
            }
            if is_type_legalizer || (name == Phase::LegalizeVectors && !phase.ending().changed) {
                types_are_legal = true;
                touched.extend(state.ids());
            }
            let flaw = |node: NodeId| {
                Some(Flaw {
                    step: step.index,
                    node,
                    what: flaw(state.node(node)?, &state, types_are_legal && name != Phase::Select)?,
                })
            };
            if let Some(flaw) = touched.into_iter().filter(|_| !step.ending().failed).find_map(flaw) {
                return Some(flaw);
            }
        }
    }
    None
}

/// The number of elements, which is 0 for a scalar, and their width.
fn shape(ty: &str) -> (u32, u32) {
    let (length, element) =
        ty.strip_prefix('v').and_then(|rest| Some(rest.split_at(rest.find(['i', 'f', 'b'])?))).unwrap_or(("0", ty));
    (length.parse().unwrap_or(0), element.trim_start_matches(char::is_alphabetic).parse().unwrap_or(0))
}

fn flaw(node: &Node, state: &State, types_are_legal: bool) -> Option<String> {
    let type_of = |value: &Value| state.node(value.node)?.types.get(value.result as usize).map(|ty| ty.as_str());
    // A node whose operand is gone is dead.
    let operands: Vec<_> = node.operands.iter().map(type_of).collect::<Option<_>>()?;
    let (opcode, result) = (node.opcode.as_str(), node.types.first()?.as_str());
    let wanted = match opcode {
        _ if node.machine => return None,
        "select" | "vselect" | "setcc" | "insert_vector_elt" => Some(3),
        "shl" | "srl" | "sra" | "rotl" | "rotr" | "extract_vector_elt" => Some(2),
        "truncate" | "zero_extend" | "sign_extend" | "any_extend" | "bitcast" => Some(1),
        "BUILD_VECTOR" => Some(shape(result).0 as usize),
        _ => SAME_TYPED.iter().find(|(opcodes, _)| opcodes.contains(&opcode)).map(|(_, count)| *count),
    };
    let bits = |ty| shape(ty).0.max(1) * shape(ty).1;
    let what = match (opcode, &operands[..]) {
        _ if wanted.is_some_and(|wanted| wanted != operands.len()) => {
            format!("has {} operands, and takes {}", operands.len(), wanted?)
        }
        ("select", [condition, ..]) if shape(condition).0 > 0 => {
            format!("has a {condition} condition, which only a vselect may have")
        }
        ("vselect", [mask, ..])
            if shape(mask).0 != shape(result).0 || ![1, shape(result).1].contains(&shape(mask).1) =>
        {
            format!("has a {mask} mask, which does not fit {result}")
        }
        ("select" | "vselect", [_, yes, no]) if *yes != result || *no != result => {
            format!("gives {result} from {yes} and {no}")
        }
        ("setcc", [a, b, _]) if a != b || shape(a).0 != shape(result).0 => format!("gives {result} from {a} and {b}"),
        ("shl" | "srl" | "sra" | "rotl" | "rotr" | "insert_vector_elt", [value, ..]) if *value != result => {
            format!("gives {result} from {value}")
        }
        ("bitcast", [from]) if bits(from) != bits(result) => format!("gives {result} from {from}"),
        ("truncate" | "zero_extend" | "sign_extend" | "any_extend", [from])
            if shape(from).0 != shape(result).0
                || (if opcode == "truncate" { bits(from) < bits(result) } else { bits(from) > bits(result) }) =>
        {
            format!("gives {result} from {from}")
        }
        _ if SAME_TYPED.iter().any(|(opcodes, _)| opcodes.contains(&opcode))
            && operands.iter().any(|ty| *ty != result) =>
        {
            format!("gives {result} from {}", operands.join(" and "))
        }
        _ if types_are_legal && !node.legal && !node.is_inline() => {
            format!("gives {}, after the types were made legal", node.types.join(","))
        }
        _ => return None,
    };
    Some(format!("this {opcode} {what}"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::dag::tests::node;
    use crate::{Compilation, Ending, Record, Rewrite, Step, StepKind, Subject, Tick};

    /// A compare of two `v2i8`, and then a harmless combine and one that makes this node, before or after type legalization.
    fn flaw_of(made: Box<Node>, phase: Phase) -> Option<(String, String)> {
        let mut compilation = Compilation::default();
        let begin = |place: &str, subject| Record::Begin(Step { place: place.into(), tick: Tick(0), subject });
        let in_phase = |phase: Phase| begin(phase.name(), Subject::Phase { block: "%b".into(), phase });
        let put = |id, node| Record::Edits([Edit::Put(NodeId(id), node)].iter().collect());
        let (opcode, defines, visited, rule, visit, rule_number, replacements) = Default::default();
        let combine = Subject::Rewrite(Rewrite {
            kind: StepKind::DagCombine,
            opcode,
            defines,
            visited,
            rule,
            visit,
            rule_number,
            replacements,
        });
        let end = || Record::End(Ending { changed: true, ..Ending::default() });
        let mut records =
            vec![in_phase(Phase::Build), put(0, node("undef", "v2i8", &[])), put(1, node("setne", "ch", &[]))];
        records.extend([put(2, node("setcc", "v2i1", &[0, 0, 1])), put(3, node("setcc", "v2i32", &[0, 0, 1])), end()]);
        records
            .extend((phase == Phase::Combine2).then(|| [in_phase(Phase::LegalizeTypes), end()]).into_iter().flatten());
        records.extend([in_phase(phase), begin("first", combine.clone()), put(4, node("add", "v2i8", &[0, 0])), end()]);
        records.extend([begin("second", combine), put(5, made), end(), end()]);
        records.into_iter().for_each(|record| compilation.add(record));
        first_flaw(compilation.steps().next().unwrap())
            .map(|flaw| (compilation.get(flaw.step).unwrap().place().into(), flaw.what))
    }

    #[test]
    fn the_step_that_makes_a_malformed_node_is_named() {
        for (made, what) in [
            (node("select", "v2i8", &[2, 0, 0]), "this select has a v2i1 condition, which only a vselect may have"),
            (node("vselect", "v2i8", &[3, 0, 0]), "this vselect has a v2i32 mask, which does not fit v2i8"),
            (node("add", "v2i8", &[0]), "this add has 1 operands, and takes 2"),
            (node("xor", "v2i8", &[0, 2]), "this xor gives v2i8 from v2i8 and v2i1"),
            (node("sign_extend", "v2i8", &[3]), "this sign_extend gives v2i8 from v2i32"),
        ] {
            assert_eq!(flaw_of(made, Phase::Combine1), Some(("second".into(), what.into())));
        }
        assert_eq!(flaw_of(node("vselect", "v2i8", &[2, 0, 0]), Phase::Combine1), None);
    }

    #[test]
    fn an_illegal_type_is_a_flaw_only_after_legalization() {
        let illegal = || Box::new(Node { legal: false, ..*node("truncate", "v2i7", &[0]) });
        assert_eq!(flaw_of(illegal(), Phase::Combine1), None);
        assert!(flaw_of(illegal(), Phase::Combine2).unwrap().1.contains("after the types were made legal"));
    }
}
