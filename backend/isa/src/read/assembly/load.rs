//! Makes a [`CodeObject`] from assembly text, without an assembler.
//!
//! An instruction is given 4 bytes, or 8 if it has a relocation. That is not its true size, but code depends on sizes
//! only between an `s_getpc_b64` and the relocated literals after it, and there it is true.

use rustc_hash::FxHashMap;

use super::data::{self, Datum};
use super::{Label, Line, Section, Statement, lines, split_argument, target_id};
use crate::code_object::{DescriptorSource, Metadata, ir_name};
use crate::expression::integer;
use crate::{
    CODE_BASE, CodeLine, CodeObject, DATA_BASE, DataRegion, DeclaredTarget, External, LARGEST_VARIABLE, LoadError,
    Xnack, address_after,
};

/// The state of a pass over the lines.
#[derive(Default)]
struct Loader<'a> {
    object: CodeObject<'a>,
    code_size: u64,
    variables: Vec<(&'a str, Vec<Datum<'a>>)>,
    /// The words of `.AMDGPU.config` that await their function.
    config: Vec<&'a str>,
    /// The kernel whose descriptor is being read.
    described: &'a str,
    processor: Option<&'a str>,
}

impl<'a> CodeObject<'a> {
    pub fn from_assembly(text: &'a str, externals: &[External<'a>]) -> Result<Self, LoadError> {
        let Loader { mut object, variables, .. } = Loader::of(text);
        object.metadata = Metadata::of_assembly(text);
        let mut address = DATA_BASE;
        for (name, data) in &variables {
            let size = data.iter().map(Datum::size).fold(0, u64::saturating_add);
            if size > LARGEST_VARIABLE {
                return Err(LoadError::TooLarge(size));
            }
            object.symbols.addresses.insert((*name).into(), address);
            object.data.push(DataRegion {
                name: Some(ir_name(name)),
                address,
                size,
                is_writable: true,
                contents: Vec::new(),
            });
            address = address_after(address, size);
        }
        object.link(externals);
        // A variable may hold the address of a later one, so contents come last.
        for (region, (name, data)) in object.data.iter_mut().zip(&variables) {
            let runs = data::contents(name, data, &object.symbols)?;
            region.contents = runs.into_iter().map(|(offset, bytes)| (offset, bytes.into())).collect();
        }
        Ok(object)
    }
}

impl DeclaredTarget {
    pub fn of_assembly(text: &str) -> Self {
        let loader = Loader::of(text);
        Self::of(&loader.object, loader.processor)
    }
}

impl<'a> Loader<'a> {
    fn of(text: &'a str) -> Self {
        let mut loader = Self::default();
        for line in lines(text) {
            if let Some(label) = line.label {
                loader.label(label, line.section);
            }
            loader.statement(&line);
        }
        loader
    }

    fn label(&mut self, label: Label<'a>, section: Section) {
        match section {
            Section::Code => _ = self.object.symbols.addresses.insert(label.name.into(), CODE_BASE + self.code_size),
            Section::Data => self.variables.push((label.name, Vec::new())),
            Section::Config | Section::Other => {}
        }
        if label.begins_function {
            self.object.functions.push((self.object.lines.len(), ir_name(label.name)));
            self.described = label.name;
            if !self.config.is_empty() {
                let words = std::mem::take(&mut self.config);
                self.object.descriptors.insert(label.name, DescriptorSource::ConfigDirectives(words));
            }
        }
    }

    fn statement(&mut self, line: &Line<'a>) {
        if let Some(id) = target_id(line.statement) {
            self.processor = id.split([':', '+']).next();
            let setting = id.split(':').find_map(|setting| setting.strip_prefix("xnack"));
            self.object.xnack = setting.map_or(Xnack::Any, |sign| if sign == "+" { Xnack::On } else { Xnack::Off });
        }
        match (line.statement, line.section) {
            (Statement::Instruction(text), Section::Code) => self.instruction(line.number, text),
            (Statement::Assignment { name, value }, _) => _ = self.object.symbols.assignments.insert(name, value),
            (Statement::DescriptorField { name, value }, _) => {
                if let Some(DescriptorSource::Directives(fields)) = self.object.descriptors.get_mut(self.described) {
                    fields.insert(name, value);
                }
            }
            (Statement::Directive { name, arguments }, _) => self.directive(line, name, arguments),
            _ => {}
        }
    }

    fn directive(&mut self, line: &Line<'a>, name: &str, arguments: &'a str) {
        let (symbol, others) = split_argument(arguments);
        let size = || integer(split_argument(others).0).unwrap_or(0) as u64;
        match (name, line.section) {
            (".amdhsa_kernel" | ".amd_kernel_code_t", _) => {
                if !symbol.is_empty() {
                    self.described = symbol;
                }
                self.object.descriptors.insert(self.described, DescriptorSource::Directives(FxHashMap::default()));
            }
            (".amdgpu_lds", _) => self.object.declare_lds_variable(symbol, size()),
            (".comm" | ".lcomm", _) => self.variables.push((symbol, vec![Datum::Repeated(size(), 0)])),
            (".long", Section::Config) => self.config.push(arguments),
            // Only an assembler can tell what these put among the instructions, so a run must stop at them.
            (
                ".long" | ".quad" | ".rept" | ".irp" | ".irpc" | ".if" | ".ifdef" | ".ifndef" | ".macro",
                Section::Code,
            ) => self.instruction(line.number, super::without_comment(line.text)),
            (_, Section::Data) => {
                if let Some((_, data)) = self.variables.last_mut() {
                    data.extend(Datum::read(name, arguments));
                }
            }
            _ => {}
        }
    }

    fn instruction(&mut self, number: usize, text: &'a str) {
        let address = CODE_BASE + self.code_size;
        self.object.lines.push(CodeLine { number, address, text, decoded: text, is_padding: false });
        let has_relocation = text.contains('@');
        self.code_size += if has_relocation { 8 } else { 4 };
    }
}
