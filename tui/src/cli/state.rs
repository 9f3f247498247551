//! A wave's registers before one line of the final code, for `gcndbg show --line`.

use std::fmt::{self, Display, Formatter};
use std::num::NonZeroUsize;

use anyhow::{Context, Error, Result, ensure};
use gcndbg_driver::Cancel;
use gcndbg_exec::WorkgroupChoice;
use gcndbg_exec::history::{End, Held, Register, StepId};
use gcndbg_passes::gcn;
use gcndbg_sessions::Investigation;
use gcndbg_sessions::run::CodeRun;
use serde_json::{Map, Value, json};

use crate::describe;

const LANES_IN_A_ROW: usize = 8;

pub struct State {
    run: CodeRun,
    step: StepId,
    text: String,
}

impl State {
    /// The investigation has its verdict. `wave` counts through the launch.
    pub fn before(
        investigation: &mut Investigation,
        line: usize,
        wave: Option<usize>,
        visit: NonZeroUsize,
    ) -> Result<Self> {
        let assembly = investigation.recording().output().context("there is no code to run")?.text().into_owned();
        let instruction = gcn::instructions(&assembly).find(|own| own.number + 1 == line);
        let text = instruction.with_context(|| format!("line {line} of the assembly is no instruction"))?.code().into();
        let function = gcn::function_at(&assembly, line - 1).map(String::from);
        let choice = wave.map_or(WorkgroupChoice::FirstAtLine(line), WorkgroupChoice::OfWave);
        let record = investigation.code_run(function, choice).context("there is no code to run")?;
        let run = record(&Cancel::default()).map_err(Error::msg)?;

        let history = &run.history;
        let first_at_line = || (0..history.waves.len()).find(|&wave| history.visits(wave, line).next().is_some());
        let wave = wave.map(|wave| wave - history.first_wave).or_else(first_at_line).unwrap_or(0);
        let number = history.first_wave + wave;
        ensure!(wave < history.waves.len(), "the run ends before wave {number} begins");
        let visits: Vec<_> = history.visits(wave, line).collect();
        let so_far = if history.end == End::Finished { "" } else { " before the run ends" };
        let too_few = || format!("wave {number} runs line {line} {}{so_far}", describe::times(visits.len()));
        let step = *visits.get(visit.get() - 1).with_context(too_few)?;
        Ok(Self { run, step, text })
    }

    fn wave(&self) -> usize {
        self.run.history.steps[self.step].wave
    }

    fn registers(&self) -> impl Iterator<Item = (Register, Held)> {
        let history = &self.run.history;
        let held = |register| (register, history.held(self.wave(), register, self.step));
        history.registers(self.wave()).into_iter().map(held)
    }

    pub fn as_json(&self) -> Value {
        let history = &self.run.history;
        let hex = |dword: &u32| json!(format!("{dword:#010x}"));
        let entry = |(register, held): (Register, Held)| {
            let value =
                if register.is_vector() { held.contents.iter().map(hex).collect() } else { hex(&held.contents[0]) };
            (register.to_string(), value)
        };
        let never_set = self.registers().filter(|(_, held)| held.set_lanes == 0);
        let in_flight = history.in_flight(self.step).into_iter();
        let special = history.special_registers(self.wave(), self.step);
        let digits = 2 + history.subtarget.wave_size / 4;
        json!({
            "wave": history.first_wave + self.wave(),
            "workgroup": history.workgroup,
            "exec": format!("{:#0digits$x}", special.exec),
            "vcc": format!("{:#0digits$x}", special.vcc.unwrap_or_default()),
            "scc": special.scc.unwrap_or_default(),
            "mode": hex(&special.mode),
            "in_flight": Map::from_iter(in_flight.map(|(counter, count)| (counter.to_string(), json!(count)))),
            "registers": Map::from_iter(self.registers().map(entry)),
            "never_set": Vec::from_iter(never_set.map(|(register, _)| register.to_string())),
        })
    }
}

impl Display for State {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let history = &self.run.history;
        let number = history.first_wave + self.wave();
        let line = history.steps[self.step].line;
        writeln!(f, "Wave {number}, of {}, before line {line}: {}", self.run.workgroup_in_words(), self.text.trim())?;
        writeln!(f, "{}\n", describe::wave_state(history, self.wave(), self.step).join("  "))?;
        for (register, held) in self.registers().filter(|(_, held)| held.set_lanes != 0) {
            let word = |(lane, dword): (usize, &u32)| match held.set_lanes >> lane & 1 {
                1 => format!("{dword:08x}"),
                _ => "--------".into(),
            };
            let words: Vec<_> = held.contents.iter().enumerate().map(word).collect();
            for (row, words) in words.chunks(LANES_IN_A_ROW).enumerate() {
                let name = if row == 0 { register.to_string() } else { String::new() };
                writeln!(f, "{name:<8} {}", words.join(" "))?;
            }
        }
        Ok(())
    }
}
