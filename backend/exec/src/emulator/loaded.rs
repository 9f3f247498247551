//! One kernel of a code object, as a runtime would have it ready to launch.

use gcndbg_isa::{CodeObject, Inst, ReadError, Subtarget, VgprMsbs, feature};

use super::Instruction;
use super::launch_state::{LaunchState, SetupError};
use crate::ops::buffer::Resource;
use crate::runtime::dispatch::SCRATCH;
use crate::runtime::kernel::Kernel;
use crate::runtime::stop::Stop;

pub const LDS_GRANULE: u64 = 256;
/// No variable gets more LDS than this, which is more than any subtarget has.
const LARGEST_LDS_VARIABLE: u64 = 1 << 20;

pub struct LoadedKernel<'a> {
    pub code: &'a CodeObject<'a>,
    pub signature: &'a Kernel,
    pub launch_state: LaunchState,
    /// The addresses of the LDS variables that the compiler has left to the linker.
    lds_variables: Vec<(&'a str, u64)>,
    /// Where those end, and dynamic LDS begins.
    pub lds_end: u64,
    /// Whether the caller of a function checks what that must preserve.
    pub checks_preserved: bool,
}

impl<'a> LoadedKernel<'a> {
    pub fn new(code: &'a CodeObject, signature: &'a Kernel) -> Result<Self, SetupError> {
        let launch_state = LaunchState::new(code, signature)?;
        let mut lds_end = launch_state.descriptor.group_segment_fixed_size.next_multiple_of(LDS_GRANULE);
        let mut lds_variables = Vec::new();
        for &(name, size) in code.lds_variables.iter().filter(|(_, size)| *size > 0) {
            lds_variables.push((name, lds_end));
            lds_end += size.min(LARGEST_LDS_VARIABLE).next_multiple_of(LDS_GRANULE);
        }
        // One without a size stands for dynamic LDS.
        lds_variables
            .extend(code.lds_variables.iter().filter(|(_, size)| *size == 0).map(|&(name, _)| (name, lds_end)));
        Ok(Self { code, signature, launch_state, lds_variables, lds_end, checks_preserved: true })
    }

    pub fn subtarget(&self) -> &Subtarget {
        &self.signature.subtarget
    }

    /// The value of a symbol that the linker defines, or the driver where there is no OS.
    pub fn linked(&self, name: &str) -> Option<i64> {
        let scratch = Resource::for_scratch(SCRATCH, self.subtarget());
        let patched = [("SCRATCH_RSRC_DWORD0", scratch[0].into()), ("SCRATCH_RSRC_DWORD1", scratch[1].into())];
        self.lds_variables.iter().chain(&patched).find(|(own, _)| *own == name).map(|(_, value)| *value as i64)
    }

    /// What messages call a line.
    pub fn label(&self, line: usize) -> String {
        let line = &self.code.lines[line];
        format!("line {}, `{}`,", line.number, line.text)
    }

    /// Reads and lowers a line. The error is what stops a run that comes to it.
    pub(super) fn decode(&self, line: usize) -> Result<Instruction, Stop> {
        self.lowered(line, self.code.inst(line, self.subtarget(), &|name| self.linked(name)), &self.label(line))
    }

    /// The same for a wave that comes to the line with other high bits than the lines above it set.
    #[cold]
    pub(super) fn decode_under(&self, line: usize, msbs: VgprMsbs) -> Result<Instruction, Stop> {
        let inst = self.code.inst(line, self.subtarget(), &|name| self.linked(name));
        self.lowered(line, inst.map(|inst| inst.with_vgpr_msbs(msbs)), &self.label(line))
    }

    /// Another instruction as it would be in the place of a line, if the subtarget has it.
    pub fn decode_as(&self, line: usize, text: &str) -> Option<Instruction> {
        let address = self.code.lines[line].address;
        let inst = self.code.inst_at(text, address, self.subtarget(), &|name| self.linked(name)).ok()?;
        self.lowered(line, Ok(self.code.in_place_of(line, inst, self.subtarget())), text).ok()
    }

    fn lowered(&self, line: usize, read: Result<Inst, ReadError>, label: &str) -> Result<Instruction, Stop> {
        if let Ok(Err(why)) = read.as_ref().map(|inst| inst.check_encodable(self.subtarget())) {
            return Err(Stop::Invalid(format!("{label} cannot be encoded: {why}")));
        }
        let read = read.map(|inst| inst.with_extended_literals(self.subtarget()));
        let vgpr_msbs = self.subtarget().has(feature::VGPR_MSBS).then(|| self.code.vgpr_msbs(line, self.subtarget()));
        let line = &self.code.lines[line];
        let instruction = Instruction::new(read, line.address, label, self.subtarget())?;
        Ok(Instruction { line_number: Some(line.number), vgpr_msbs, ..instruction })
    }
}
