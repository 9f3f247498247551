//! Finds the lines that run in a mode which `s_setreg` turns on.

use gcndbg_isa::{BitField, HardwareRegister, Inst, Role, Value};

use super::Search;
use super::class::Class;

/// A value of a field of a hardware register.
pub struct Setting {
    pub register: HardwareRegister,
    pub field: BitField,
    pub value: u64,
}

impl Setting {
    /// For each line, whether some way comes to it with this setting.
    pub fn lines(&self, search: &Search) -> Vec<bool> {
        let listing = search.listing;
        let written = |at: usize| {
            let setreg = listing.lines[at].inst.as_ref().filter(|_| search.lines[at].is(Class::SETREG))?;
            self.is_made_by(setreg)
        };
        let mut holds = vec![false; listing.lines.len()];
        for start in (0..listing.lines.len()).filter(|&at| written(at) == Some(true)) {
            listing.walk(start, (), |at, ()| {
                let goes_on = written(at).is_none();
                holds[at] |= goes_on;
                goes_on.then_some(())
            });
        }
        holds
    }

    /// It is `None` if the instruction leaves the field alone. A value from an SGPR is taken to be another.
    fn is_made_by(&self, setreg: &Inst) -> Option<bool> {
        let Value::Hardware(written) = setreg.operand(Role::Dst)?.value else { return None };
        if written.register != self.register || self.field.get(written.bits.place(u64::MAX)) == 0 {
            return None;
        }
        Some(match setreg.operand(Role::Src(0))?.value {
            Value::Integer(value) | Value::Literal(value) => {
                self.field.get(written.bits.place(value as u64)) == self.value
            }
            _ => false,
        })
    }
}
