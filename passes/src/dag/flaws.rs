//! Malformed nodes. An LLVM with assertions stops where one is made. A packaged one fails much later, or not at all.

use std::collections::BTreeSet;

use super::edit::State;
use super::read::{Dimensions, TypeRule};
use super::{Edit, Node, NodeId, Value};
use crate::{Phase, StepIndex, StepRef};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Flaw {
    /// The step that made the node, or left it so.
    pub step: StepIndex,
    pub node: NodeId,
    pub what: String,
}

/// The first flaw in the DAG that `build` begins.
pub fn first_flaw(build: StepRef) -> Option<Flaw> {
    let mut state = State::default();
    let mut types_are_legal = false;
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
            if step.ending().failed {
                continue;
            }
            let must_be_legal = types_are_legal && name != Phase::Select;
            for id in touched {
                if let Some(what) = state.node(id).and_then(|node| flaw(node, &state, must_be_legal)) {
                    return Some(Flaw { step: step.index, node: id, what });
                }
            }
        }
    }
    None
}

/// What is wrong with a node, as a sentence.
fn flaw(node: &Node, state: &State, types_are_legal: bool) -> Option<String> {
    if node.machine {
        return None;
    }
    let type_of = |value: &Value| state.node(value.node)?.types.get(value.result as usize).map(|ty| ty.as_str());
    // A node whose operand is gone is dead.
    let operands: Vec<_> = node.operands.iter().map(type_of).collect::<Option<_>>()?;
    let result = node.types.first()?;
    let is_illegal = types_are_legal && !node.legal && !node.is_inline();
    let illegal = || is_illegal.then(|| format!("gives {}, after the types were made legal", node.types.join(",")));
    let what = node.type_rule().and_then(|rule| breach(rule, result, &operands)).or_else(illegal)?;
    Some(format!("this {} {what}", node.opcode))
}

/// How a node with these types breaks its rule, if it does.
fn breach(rule: TypeRule, result: &str, operands: &[&str]) -> Option<String> {
    use TypeRule::*;
    let length = |ty| Dimensions::of(ty).length;
    let element_bits = |ty| Dimensions::of(ty).element_bits;
    let bits = |ty| Dimensions::of(ty).bits();
    let count = match rule {
        SameAsResult(count) | FirstAsResult(count) => count,
        Select | Vselect | Setcc => 3,
        ExtractVectorElt => 2,
        Bitcast | Truncate | Extend => 1,
        BuildVector => length(result) as usize,
    };
    let gives_from = |sources: &[&str]| format!("gives {result} from {}", sources.join(" and "));
    Some(match (rule, operands) {
        _ if operands.len() != count => format!("has {} operands, and takes {count}", operands.len()),
        (Select, &[condition, ..]) if length(condition) > 0 => {
            format!("has a {condition} condition, which only a vselect may have")
        }
        (Vselect, &[mask, ..])
            if length(mask) != length(result) || ![1, element_bits(result)].contains(&element_bits(mask)) =>
        {
            format!("has a {mask} mask, which does not fit {result}")
        }
        (Select | Vselect, &[_, yes, no]) if yes != result || no != result => gives_from(&[yes, no]),
        (Setcc, &[a, b, _]) if a != b || length(a) != length(result) => gives_from(&[a, b]),
        (FirstAsResult(_), &[first, ..]) if first != result => gives_from(&[first]),
        (Bitcast, &[from]) if bits(from) != bits(result) => gives_from(operands),
        (Truncate, &[from]) if length(from) != length(result) || bits(from) < bits(result) => gives_from(operands),
        (Extend, &[from]) if length(from) != length(result) || bits(from) > bits(result) => gives_from(operands),
        (SameAsResult(_), _) if operands.iter().any(|&ty| ty != result) => gives_from(operands),
        _ => return None,
    })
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
        let combine = Subject::Rewrite(Rewrite {
            kind: StepKind::DagCombine,
            opcode: "setcc".into(),
            defines: "t2: v2i1".into(),
            visited: None,
            rule: "visitSETCC".into(),
            visit: None,
            rule_number: None,
            replacements: Vec::new(),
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
