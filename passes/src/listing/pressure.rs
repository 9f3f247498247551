//! Register pressure: how many dwords of each file are live at each line of machine IR or assembly.
//!
//! It is plain liveness over the [`Cfg`], by dword, so the unused parts of a tuple do not count. A line needs the more of
//! what is live before it, and of what is live after it together with its results.
//!
//! Alignment, reserved registers and what a call clobbers are not counted. A write under EXEC counts as a whole one. So a
//! function may need a few registers more than its peak.

use std::collections::BTreeMap;
use std::fmt::{self, Display, Formatter};
use std::ops::Range;

use fixedbitset::FixedBitSet;
use gcndbg_isa::RegisterFile;
use serde::Serialize;

use super::accesses::{Accesses, Dword, Owner, Registers};
use super::{Cfg, Listing, Notation};

/// A number of dwords in each file.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
pub struct Pressure {
    pub vgpr: usize,
    pub agpr: usize,
    pub sgpr: usize,
}

/// What is live where in one function.
pub struct Liveness {
    /// Each instruction's line and pressure, in order.
    pub lines: Vec<(usize, Pressure)>,
    /// One for each of `lines`.
    accesses: Vec<Accesses>,
    /// One for each block of the [`Cfg`].
    blocks: Vec<BlockLiveness>,
    registers: Registers,
    /// For each dword, the positions in `lines` that write it.
    writers: Vec<Vec<usize>>,
}

struct BlockLiveness {
    /// The positions of its instructions in [`Liveness::lines`].
    positions: Range<usize>,
    /// The dwords that are live at its end.
    live_out: FixedBitSet,
}

/// A register that is live, or some dwords of it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct LiveValue<'a> {
    pub name: &'a str,
    pub file: RegisterFile,
    pub dwords: usize,
    /// The line and the opcode of its nearest write above. `None` for what the function starts with.
    pub made_by: Option<(usize, &'a str)>,
}

/// A set of dwords, with their number in each file.
#[derive(Clone)]
struct LiveSet<'a> {
    dwords: FixedBitSet,
    pressure: Pressure,
    registers: &'a Registers,
}

impl Pressure {
    /// The VGPRs and the AGPRs together.
    pub fn vector(self) -> usize {
        self.vgpr + self.agpr
    }

    /// A key that sorts by the vector registers, and then by the SGPRs.
    fn rank(self) -> (usize, usize) {
        (self.vector(), self.sgpr)
    }

    /// The greater in each file.
    pub fn max(self, other: Self) -> Self {
        Self { vgpr: self.vgpr.max(other.vgpr), agpr: self.agpr.max(other.agpr), sgpr: self.sgpr.max(other.sgpr) }
    }

    pub fn of_file(&mut self, file: RegisterFile) -> &mut usize {
        match file {
            RegisterFile::Vgpr => &mut self.vgpr,
            RegisterFile::Agpr => &mut self.agpr,
            RegisterFile::Sgpr => &mut self.sgpr,
        }
    }
}

impl Display for Pressure {
    /// As in `12 VGPRs, 1 SGPR`. A file with none is left out.
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let files = [(self.vgpr, "VGPR"), (self.agpr, "AGPR"), (self.sgpr, "SGPR")];
        let words = |(count, file)| format!("{count} {file}{}", if count == 1 { "" } else { "s" });
        let parts: Vec<_> = files.into_iter().filter(|(count, _)| *count > 0).map(words).collect();
        if parts.is_empty() { f.write_str("no registers") } else { f.write_str(&parts.join(", ")) }
    }
}

impl Liveness {
    /// An error says why the function's registers cannot be counted.
    pub fn new(listing: &Listing, cfg: &Cfg) -> Result<Self, String> {
        let text: Vec<_> = listing.text.lines().collect();
        let numbers: Vec<_> = cfg.blocks.iter().flat_map(|block| block.instructions.iter().copied()).collect();
        let mut registers = Registers::default();
        let accesses: Vec<_> = match listing.notation {
            Notation::Ir => return Err("IR has no registers".into()),
            Notation::Assembly => numbers.iter().map(|&line| registers.of_gcn(text[line])).collect::<Result<_, _>>()?,
            Notation::MachineIr => {
                numbers.iter().try_for_each(|&line| registers.declare(text[line]))?;
                numbers.iter().map(|&line| registers.of_machine_ir(text[line])).collect()
            }
        };
        let mut writers = vec![Vec::new(); registers.dwords.len()];
        for (position, own) in accesses.iter().enumerate() {
            own.written.iter().for_each(|&dword| writers[dword].push(position));
        }
        let mut blocks = Vec::new();
        let mut first = 0;
        for block in &cfg.blocks {
            let end = first + block.instructions.len();
            let live_out = FixedBitSet::with_capacity(registers.dwords.len());
            blocks.push(BlockLiveness { positions: first..end, live_out });
            first = end;
        }
        let mut liveness = Self { lines: Vec::new(), accesses, blocks, registers, writers };
        liveness.add_phi_operands(cfg);
        liveness.solve_live_outs(cfg);
        liveness.lines = numbers.into_iter().zip(liveness.pressures()).collect();
        Ok(liveness)
    }

    fn accesses_of(&self, block: usize) -> &[Accesses] {
        &self.accesses[self.blocks[block].positions.clone()]
    }

    /// Makes what each phi reads live at the end of the predecessor that it comes from.
    fn add_phi_operands(&mut self, cfg: &Cfg) {
        for (position, block) in cfg.blocks.iter().enumerate() {
            let incoming: Vec<_> = self.accesses_of(position).iter().flat_map(|each| each.incoming.clone()).collect();
            for (name, dwords) in incoming {
                if let Some(&from) = block.predecessors.iter().find(|&&each| cfg.blocks[each].name == name) {
                    self.blocks[from].live_out.extend(dwords);
                }
            }
        }
    }

    /// Carries what is live back through the blocks, until no live-out set grows.
    fn solve_live_outs(&mut self, cfg: &Cfg) {
        let mut is_due = vec![true; cfg.blocks.len()];
        while let Some(block) = is_due.iter().rposition(|&is_due| is_due) {
            is_due[block] = false;
            let mut live = self.blocks[block].live_out.clone();
            for accesses in self.accesses_of(block).iter().rev() {
                accesses.overwritten.iter().for_each(|&dword| live.remove(dword));
                live.extend(accesses.read.iter().copied());
            }
            for &predecessor in &cfg.blocks[block].predecessors {
                let at_end = &mut self.blocks[predecessor].live_out;
                is_due[predecessor] |= !live.is_subset(at_end);
                at_end.union_with(&live);
            }
        }
    }

    fn pressures(&self) -> Vec<Pressure> {
        let of_block = |block| {
            let mut live = self.live_at_end(block);
            let backwards: Vec<_> = self.accesses_of(block).iter().rev().map(|each| live.go_back_over(each)).collect();
            backwards.into_iter().rev()
        };
        (0..self.blocks.len()).flat_map(of_block).collect()
    }

    fn live_at_end(&self, block: usize) -> LiveSet<'_> {
        let dwords = FixedBitSet::with_capacity(self.registers.dwords.len());
        let mut live = LiveSet { dwords, pressure: Pressure::default(), registers: &self.registers };
        self.blocks[block].live_out.ones().for_each(|dword| live.set(dword, true));
        live
    }

    /// The greatest in each file, wherever that is.
    pub fn peak(&self) -> Pressure {
        self.lines.iter().fold(Pressure::default(), |peak, (_, own)| peak.max(*own))
    }

    /// The first line with the most vector registers, and among those with the most SGPRs.
    pub fn peak_line(&self) -> Option<usize> {
        self.lines.iter().rev().max_by_key(|(_, pressure)| pressure.rank()).map(|(line, _)| *line)
    }

    pub fn at(&self, line: usize) -> Option<Pressure> {
        Some(self.lines[self.lines.binary_search_by_key(&line, |(own, _)| *own).ok()?].1)
    }

    /// What is live at the first instruction from a line on: before it, or after it if that is more.
    pub fn live_at(&self, line: usize) -> Vec<LiveValue<'_>> {
        let position = self.lines.partition_point(|(own, _)| *own < line);
        let Some(own) = self.accesses.get(position) else { return Vec::new() };
        let block = self.blocks.partition_point(|block| block.positions.end <= position);
        let mut live = self.live_at_end(block);
        for later in self.accesses[position + 1..self.blocks[block].positions.end].iter().rev() {
            live.go_back_over(later);
        }
        own.written.iter().for_each(|&dword| live.set(dword, true));
        let after = live.clone();
        live.go_back_over(own);
        if after.pressure.rank() > live.pressure.rank() {
            self.values_of(&after.dwords, position + 1)
        } else {
            self.values_of(&live.dwords, position)
        }
    }

    /// The registers of the dwords that are live before this position in `lines`.
    fn values_of(&self, dwords: &FixedBitSet, end: usize) -> Vec<LiveValue<'_>> {
        let mut values = BTreeMap::new();
        for dword in dwords.ones() {
            let Owner { register, file } = self.registers.dwords[dword];
            let name = &self.registers.names[register];
            let new = || LiveValue { name, file, dwords: 0, made_by: self.writer_above(dword, end) };
            values.entry(register).or_insert_with(new).dwords += 1;
        }
        let mut values = Vec::from_iter(values.into_values());
        // The numbers of registers are in order if the shorter come first.
        values.sort_by_key(|value| (value.file, value.name.len(), value.name));
        values
    }

    fn writer_above(&self, dword: Dword, end: usize) -> Option<(usize, &str)> {
        let writers = &self.writers[dword];
        let writer = *writers[..writers.partition_point(|&writer| writer < end)].last()?;
        Some((self.lines[writer].0, &self.accesses[writer].opcode))
    }
}

impl LiveSet<'_> {
    fn set(&mut self, dword: Dword, is_live: bool) {
        let count = self.pressure.of_file(self.registers.dwords[dword].file);
        *count = *count + usize::from(is_live) - usize::from(self.dwords.contains(dword));
        self.dwords.set(dword, is_live);
    }

    /// Goes from after an instruction to before it, and returns its pressure.
    fn go_back_over(&mut self, accesses: &Accesses) -> Pressure {
        let unused: Vec<_> = accesses.written.iter().copied().filter(|&dword| !self.dwords.contains(dword)).collect();
        unused.iter().for_each(|&dword| self.set(dword, true));
        let after = self.pressure;
        unused.iter().chain(&accesses.overwritten).for_each(|&dword| self.set(dword, false));
        accesses.read.iter().for_each(|&dword| self.set(dword, true));
        after.max(self.pressure)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn liveness(notation: Notation, lines: &[&str]) -> Result<Liveness, String> {
        let listing = Listing { notation, text: lines.join("\n") };
        Liveness::new(&listing, &listing.cfgs()[0])
    }

    fn vgprs(liveness: &Liveness) -> Vec<usize> {
        liveness.lines.iter().map(|(_, pressure)| pressure.vgpr).collect()
    }

    #[test]
    fn only_the_used_parts_of_a_tuple_are_live() {
        let lines = [
            "bb.0:",
            "  %0:vreg_128 = GLOBAL_LOAD_DWORDX4 undef %9:vreg_64, 0, 0, implicit $exec :: (load (s128) from %ir.5)",
            "  undef %1.sub0:vreg_64 = V_MOV_B32_e32 0, implicit $exec",
            "  %1.sub1:vreg_64 = COPY %0.sub3:vreg_128",
            "  DBG_VALUE %0:vreg_128, $noreg",
            "  DS_WRITE_B64 $vgpr7, %1:vreg_64, 0, 0, implicit $exec",
        ];
        assert_eq!(vgprs(&liveness(Notation::MachineIr, &lines).unwrap()), [5, 3, 3, 3, 3]);
    }

    #[test]
    fn a_value_is_live_round_its_loop_and_a_phi_reads_in_its_predecessor() {
        let lines = [
            "bb.0:",
            "  successors: %bb.1",
            "  %0:vreg_64 = IMPLICIT_DEF",
            "  %1:vgpr_32 = V_MOV_B32_e32 0, implicit $exec",
            "bb.1:",
            "  successors: %bb.1",
            "  %2:vgpr_32 = PHI %1:vgpr_32, %bb.0, %3:vgpr_32, %bb.1",
            "  %3:vgpr_32 = V_ADD3_U32_e64 %2:vgpr_32, %0.sub0:vreg_64, %0.sub1:vreg_64, implicit $exec",
            "  %4:areg_128 = IMPLICIT_DEF",
        ];
        let liveness = liveness(Notation::MachineIr, &lines).unwrap();
        assert_eq!(vgprs(&liveness), [2, 3, 3, 3, 3]);
        assert_eq!((liveness.peak(), liveness.peak_line()), (Pressure { vgpr: 3, agpr: 4, sgpr: 0 }, Some(8)));
        let live: Vec<_> =
            liveness.live_at(8).iter().map(|each| (each.name, each.dwords, each.made_by.unwrap().0)).collect();
        assert_eq!(live, [("%0", 2, 2), ("%3", 1, 7), ("%4", 4, 8)]);
    }

    #[test]
    fn a_write_of_one_lane_keeps_a_register_live() {
        let lines = [
            "\t.text\n\t.type k,@function\nk:",
            "\tv_mov_b32_e32 v1, 0",
            "\tv_mov_b32_e32 v2, 0",
            "\tv_writelane_b32 v1, s4, 0",
            "\tv_add_co_u32_e32 v2, vcc, 1, v1",
            "\tds_write_b32 v1, v2",
        ];
        let liveness = liveness(Notation::Assembly, &lines).unwrap();
        assert_eq!((vgprs(&liveness), liveness.peak().sgpr), (vec![1, 2, 1, 2, 2], 1));
    }

    #[test]
    fn generic_registers_are_counted_once_they_have_banks() {
        let of =
            |class| liveness(Notation::MachineIr, &["bb.0:", &format!("  %0:{class}(<4 x s16>) = G_IMPLICIT_DEF")]);
        assert_eq!(of("sgpr").unwrap().peak().sgpr, 2);
        assert_eq!(of("_").err().unwrap(), "%0 has no register bank yet");
    }
}
