//! The intrinsics of split barriers, named barriers and barriers in LDS.

use gcndbg_isa::{BarrierId, NamedBarrierOp, feature};
use gcndbg_passes::ir::Type;

use super::{Lowered, Lowering, Operand};
use crate::interpreter::code::{MicroOp, Reg};
use crate::interpreter::shadow::Nondeterminism;
use crate::layout::{self, NAMED_BARRIER_BYTES};
use crate::runtime::barriers::NULL_BARRIER;

impl Lowering<'_> {
    /// A signal or a wait. A signal's result, if it has one, is whether it is the first.
    pub fn split_barrier(&mut self, op: NamedBarrierOp, id: &Operand, to: &Type) -> Lowered {
        let waits = op == NamedBarrierOp::Wait;
        match BarrierId::of(self.known(id)?).ok_or("this barrier")? {
            BarrierId::Workgroup => self.emit(MicroOp::Barrier { signals: !waits, waits }),
            BarrierId::Cluster => self.emit(MicroOp::ClusterBarrier),
            BarrierId::Named(id) => {
                let barrier = if waits { Reg::ZERO } else { self.barrier_with_id(id)? };
                self.named_barrier(op, barrier, Reg::ZERO)?;
            }
        }
        self.unspecified(to, Nondeterminism::AtomicOrder)
    }

    pub fn named_barrier(&mut self, op: NamedBarrierOp, barrier: Reg, members: Reg) -> Lowered {
        if !self.program.subtarget.has(feature::GFX1250) {
            return Err("a barrier that this subtarget lacks".into());
        }
        self.effect(MicroOp::NamedBarrier { op, barrier, members })
    }

    pub fn arrive_in_lds(&mut self, barrier: &Operand, count: Option<&Operand>, to: &Type) -> Lowered {
        let count = count.map_or_else(|| self.number(1), |count| count.regs[0]);
        self.emit(MicroOp::ArriveInLds { barrier: barrier.regs[0], count });
        self.unspecified(to, Nondeterminism::AtomicOrder)
    }

    /// A pointer to the named barrier with this id. The compiler gives the ids, so they are known only if one variable has all.
    fn barrier_with_id(&mut self, id: u64) -> Lowered<Reg> {
        if id == NULL_BARRIER {
            return Ok(Reg::ZERO);
        }
        let globals = self.program.unit.module.globals.iter();
        let variables: Vec<_> = globals.filter(|global| layout::is_of_named_barriers(&global.value_type)).collect();
        let [variable] = variables[..] else {
            return Err("a named barrier's number, unless the module has just one variable of those".into());
        };
        Ok(self.number(self.program.symbol(&variable.name)?.address + (id - 1) * NAMED_BARRIER_BYTES))
    }
}
