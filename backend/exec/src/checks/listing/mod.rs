//! The instructions that can be reached from some entries, with the ways from each to the next.
//!
//! Checks that need no run follow every way, whether or not some input takes it. A way goes into a callee and back, as far as
//! [`jumps`] can tell where a call goes. It ends at an instruction that cannot be read.

mod jumps;

use std::hash::Hash;

use gcndbg_isa::{CodeObject, Control, Inst, Role, Semantics, Subtarget, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use self::jumps::Addresses;
use crate::runtime::call::convention::RETURN_ADDRESS;

pub struct Listing<'a> {
    pub subtarget: Subtarget,
    pub lines: Vec<Line<'a>>,
    /// Where ways begin: at the entries that were asked for, in callees, and after calls.
    pub starts: Vec<usize>,
    /// That of the first start.
    pub interface: Interface,
    /// By function, the lines to which it returns.
    returns: FxHashMap<usize, Vec<usize>>,
}

/// What a function owes to code that is not in the listing.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Interface {
    /// Nothing: it is a kernel, or there is no IR to say what it is.
    #[default]
    None,
    /// It is called by one of LLVM's conventions.
    Function,
    /// It is a shader that leaves its results in registers, for the epilog which a driver puts after it.
    ShaderPart,
}

pub struct Line<'a> {
    /// In the assembly, counted from 1. Machine IR has none.
    pub number: Option<usize>,
    pub text: &'a str,
    /// `None` if it cannot be read, or reached.
    pub inst: Option<Inst>,
    pub flow: Flow,
    /// The position of its function's first line.
    pub function: usize,
}

/// Where a wave goes after a line. Targets are positions in the listing.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Flow {
    Next,
    Branch {
        target: usize,
        is_conditional: bool,
    },
    /// The callee is `None` if it is not known.
    Call(Option<usize>),
    /// Also any other jump whose target is not known.
    Return,
    End,
    /// No wave comes here.
    Unreachable,
}

/// How far a [walk](Listing::walk) has come on one way.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Way<State> {
    at: usize,
    /// The line after the last call that it has gone into.
    return_to: Option<usize>,
    state: State,
}

impl Line<'_> {
    /// What messages call it, as in "line 12, `s_endpgm`,".
    pub fn label(&self) -> String {
        match self.number {
            Some(number) => format!("line {number}, `{}`,", self.text),
            None => format!("`{}`", self.text),
        }
    }
}

impl<'a> Listing<'a> {
    /// The functions around these lines of the code, and those that they lead to.
    pub fn of_code(code: &CodeObject<'a>, entries: &[usize], subtarget: &Subtarget) -> Self {
        let mut lines = Vec::new();
        // From a function's first line in the code to its first in the listing.
        let mut firsts = FxHashMap::default();
        let mut wanted = entries.to_vec();
        while let Some(line) = wanted.pop() {
            let function = code.function_around(line);
            if firsts.contains_key(&function.start) {
                continue;
            }
            let first = lines.len();
            firsts.insert(function.start, first);
            let mut addresses = Addresses::default();
            for line in function.clone() {
                let inst = read(code, line, subtarget);
                let flow = inst.as_ref().map_or(Flow::Next, |inst| flow_of(inst, line, code, &mut addresses));
                wanted.extend(flow.target().filter(|target| !function.contains(target)));
                let own = &code.lines[line];
                lines.push(Line { number: Some(own.number), text: own.text, inst, flow, function: first });
            }
        }
        let position = |line: usize| {
            let start = code.function_around(line).start;
            firsts[&start] + line - start
        };
        for line in &mut lines {
            if let Flow::Branch { target, .. } | Flow::Call(Some(target)) = &mut line.flow {
                *target = position(*target);
            }
        }
        Self::new(lines, entries.iter().copied().map(position).collect(), subtarget)
    }

    /// Finds the further starts and the returns, and marks the lines that no way from the entries reaches.
    pub fn new(lines: Vec<Line<'a>>, entries: Vec<usize>, subtarget: &Subtarget) -> Self {
        let mut listing = Self {
            subtarget: *subtarget,
            lines,
            starts: entries,
            interface: Interface::None,
            returns: FxHashMap::default(),
        };
        let mut is_reached = vec![false; listing.lines.len()];
        let mut pending = listing.starts.clone();
        while let Some(at) = pending.pop() {
            if std::mem::replace(&mut is_reached[at], true) {
                continue;
            }
            let next = listing.next(at);
            let Line { flow, ref inst, .. } = listing.lines[at];
            if matches!(flow, Flow::Call(_)) || inst.is_none() {
                listing.starts.extend(next);
                pending.extend(next);
            }
            if let Flow::Call(Some(callee)) = flow {
                listing.returns.entry(listing.lines[callee].function).or_default().extend(next);
            }
            pending.extend(listing.onward(at));
        }
        for (line, _) in listing.lines.iter_mut().zip(is_reached).filter(|(_, is_reached)| !is_reached) {
            line.inst = None;
            line.flow = Flow::Unreachable;
        }
        listing
    }

    /// The lines that can be reached and read, with their positions.
    pub fn instructions(&self) -> impl Iterator<Item = (usize, &Inst)> {
        self.lines.iter().enumerate().filter_map(|(at, line)| Some((at, line.inst.as_ref()?)))
    }

    /// The lines that can be reached, and cannot be read.
    pub fn unread(&self) -> impl Iterator<Item = &Line<'a>> {
        self.lines.iter().filter(|line| line.inst.is_none() && line.flow != Flow::Unreachable)
    }

    /// Whether the wave goes on from a line in code that takes all loads as complete. A tail call does not.
    pub fn hands_over(&self, at: usize) -> bool {
        let line = &self.lines[at];
        let target = || line.inst.as_ref()?.registers(Role::Src(0));
        match (self.interface, line.flow) {
            (Interface::Function, Flow::Return) => target().is_some_and(|pair| pair.first == RETURN_ADDRESS),
            (Interface::ShaderPart, Flow::Next) => self.next(at).is_none(),
            _ => false,
        }
    }

    /// The lines that may follow one, apart from those to which a function returns.
    pub fn onward(&self, at: usize) -> impl Iterator<Item = usize> + use<> {
        let flow = self.lines[at].flow;
        let goes_on = matches!(flow, Flow::Next | Flow::Branch { is_conditional: true, .. });
        self.next(at).filter(|_| goes_on).into_iter().chain(flow.target())
    }

    /// Follows each way from a line, for as long as `visit` gives the state with which to go on.
    pub fn walk<State: Copy + Eq + Hash>(
        &self,
        from: usize,
        state: State,
        mut visit: impl FnMut(usize, State) -> Option<State>,
    ) {
        let mut forks = Vec::new();
        // A way can come back to a line only through a fork, so only forks are remembered.
        let mut seen = FxHashSet::default();
        let mut straight_on = self.step(Way { at: from, return_to: None, state }, &mut forks);
        loop {
            let unseen_fork = || std::iter::from_fn(|| forks.pop()).find(|&fork| seen.insert(fork));
            let Some(way) = straight_on.take().or_else(unseen_fork) else { return };
            if self.lines[way.at].inst.is_some()
                && let Some(state) = visit(way.at, way.state)
            {
                straight_on = self.step(Way { state, ..way }, &mut forks);
            }
        }
    }

    /// Takes a way past its line. It is returned if it can only fall through, and otherwise added to `forks` once for
    /// each line to which it may go.
    #[inline]
    fn step<State: Copy>(&self, way: Way<State>, forks: &mut Vec<Way<State>>) -> Option<Way<State>> {
        let line = &self.lines[way.at];
        let to = |at, return_to| Way { at, return_to, state: way.state };
        match (line.flow, way.return_to) {
            (Flow::Next, _) => return self.next(way.at).map(|next| to(next, way.return_to)),
            (Flow::Call(callee), _) => forks.extend(callee.map(|callee| to(callee, self.next(way.at)))),
            (Flow::Return, Some(caller)) => forks.push(to(caller, None)),
            (Flow::Return, None) => {
                let callers = self.returns.get(&line.function).into_iter().flatten();
                forks.extend(callers.map(|&caller| to(caller, None)));
            }
            _ => forks.extend(self.onward(way.at).map(|next| to(next, way.return_to))),
        }
        None
    }

    /// The line after one, within its function.
    fn next(&self, at: usize) -> Option<usize> {
        (self.lines.get(at + 1)?.function == self.lines[at].function).then_some(at + 1)
    }
}

impl Flow {
    pub fn target(self) -> Option<usize> {
        match self {
            Self::Branch { target, .. } | Self::Call(Some(target)) => Some(target),
            _ => None,
        }
    }
}

/// The value of a symbol that a linker defines has no bearing on timing.
fn read(code: &CodeObject, line: usize, subtarget: &Subtarget) -> Option<Inst> {
    let inst = code.inst(line, subtarget, &|_| Some(0)).ok();
    inst.or_else(|| Inst::stand_in(code.lines[line].decoded, subtarget))
}

/// Its targets are lines of the code.
fn flow_of(inst: &Inst, line: usize, code: &CodeObject, addresses: &mut Addresses) -> Flow {
    let target = match inst.operand(Role::Src(0)).map(|operand| operand.value) {
        Some(Value::Address(address)) => Some(address),
        Some(Value::Registers(pair)) => addresses.held_by(pair),
        _ => None,
    };
    addresses.follow(inst, code.lines[line].address, code);
    let Semantics::Control(control) = inst.opcode.semantics else { return Flow::Next };
    match (control, target.and_then(|address| code.line_at(address))) {
        (Control::Branch(condition), Some(target)) => Flow::Branch { target, is_conditional: condition.is_some() },
        (Control::SetPc, Some(target)) => Flow::Branch { target, is_conditional: false },
        (Control::SetPc, None) => Flow::Return,
        (Control::SwapPc, callee) => Flow::Call(callee),
        (Control::Branch(None), None) => Flow::End,
        _ if inst.ends_wave() => Flow::End,
        _ => Flow::Next,
    }
}
