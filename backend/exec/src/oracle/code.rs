//! The code that is judged, and how it is loaded.

use gcndbg_isa::{
    CODE_BASE, CodeLine, CodeObject, DataRegion, Encoded, External, LARGEST_VARIABLE, LoadError, Refusal, Subtarget,
    address_after,
};
use gcndbg_passes::ir::{Global, Module};

use crate::emulator::is_same_operation;
use crate::layout::{self, LOCAL};
use crate::runtime::dispatch::HOST_VARIABLES;
use crate::runtime::finding::{Finding, FindingKind};

/// The address of the functions that nothing defines. There is no instruction at it.
const UNDEFINED_FUNCTION: u64 = CODE_BASE - 4;

/// What a compiler has made of a module. A string converts to one that is only text.
#[derive(Clone, Copy)]
pub struct Code<'a> {
    /// The assembly, or the listing of a code object.
    pub text: &'a str,
    /// What LLVM's MC layer has made of it. Without that, the text is judged as it stands.
    pub encoded: Option<&'a Encoded>,
}

/// A variable that the module declares and does not define.
struct HostVariable<'a> {
    name: &'a str,
    address: u64,
    size: u64,
}

impl<'a, Text: AsRef<str> + ?Sized> From<&'a Text> for Code<'a> {
    fn from(text: &'a Text) -> Self {
        Self { text: text.as_ref(), encoded: None }
    }
}

impl<'a> Code<'a> {
    /// The instructions that the assembler has refused.
    pub(super) fn refusals(&self) -> &'a [Refusal] {
        if let Some(Encoded::Refused(refusals)) = self.encoded { refusals } else { &[] }
    }

    /// Lays it out in memory. `module` says what the code may use without defining it. Such a variable is the host's, and holds zeros.
    pub(super) fn load(&self, module: &'a Module) -> Result<CodeObject<'a>, LoadError> {
        let host_variables = host_variables(module)?;
        let declared = module.functions.iter().filter(|function| function.blocks.is_empty());
        let mut externals: Vec<_> = declared.map(|function| (function.name.as_str(), UNDEFINED_FUNCTION)).collect();
        externals.extend(host_variables.iter().map(|variable| (variable.name, variable.address)));

        let mut object = self.linked(&externals)?;
        for HostVariable { name, address, size } in host_variables {
            if object.address_of(name) == Some(address) {
                object.data.push(DataRegion {
                    name: Some(name),
                    address,
                    size,
                    is_writable: true,
                    contents: Vec::new(),
                });
            }
        }
        Ok(object)
    }

    /// The same where there is no module to say what the code uses.
    pub(super) fn load_alone(&self) -> Result<CodeObject<'a>, LoadError> {
        self.linked(&[])
    }

    fn linked(&self, externals: &[External<'a>]) -> Result<CodeObject<'a>, LoadError> {
        match self.encoded {
            Some(Encoded::Given(disassembly)) => CodeObject::from_disassembly(disassembly, None, externals),
            Some(Encoded::Assembled(disassembly)) => {
                CodeObject::from_disassembly(disassembly, Some(self.text), externals)
            }
            Some(Encoded::Refused(_) | Encoded::TextOnly(_)) | None => CodeObject::from_assembly(self.text, externals),
        }
    }
}

/// Places the host's variables one after another.
fn host_variables(module: &Module) -> Result<Vec<HostVariable<'_>>, LoadError> {
    let mut variables = Vec::new();
    let mut address = HOST_VARIABLES;
    let is_hosts = |global: &&Global| global.initializer.is_none() && global.address_space != LOCAL;
    for global in module.globals.iter().filter(is_hosts) {
        let size = layout::size(&global.value_type);
        if size > LARGEST_VARIABLE {
            return Err(LoadError::TooLarge(size));
        }
        variables.push(HostVariable { name: global.name.as_str(), address, size });
        address = address_after(address, size);
    }
    Ok(variables)
}

/// The reason of a verdict on code that has failed to load.
pub(super) fn cannot_load(what: LoadError) -> String {
    format!("gcndbg cannot load {what}")
}

/// The line at which a function begins, by its position.
pub(super) fn entry_of(name: &str, object: &CodeObject) -> Option<usize> {
    object.line_at(object.address_of(name)?)
}

/// The name of the function that begins at the line with this position. It is empty if none does.
pub(super) fn function_at<'a>(entry: usize, object: &CodeObject<'a>) -> &'a str {
    object.functions.iter().find(|&&(start, _)| start == entry).map_or("", |&(_, name)| name)
}

/// An instruction that the assembler has refused. That may be only for a newer release's syntax.
pub(super) fn refused(refusal: &Refusal) -> Finding {
    let text = format!("line {} cannot be encoded: {}", refusal.line, refusal.message);
    Finding { is_disputed: true, ..Finding::new(FindingKind::Encoding, [Some(refusal.line)], text) }
}

/// Says that the fault of a kernel lies in its encoding, and names its first line that decodes to something else.
pub(super) fn encoding_fault(object: &CodeObject, kernel: &str, subtarget: &Subtarget) -> Finding {
    let start = entry_of(kernel, object).unwrap_or(0);
    let (before, from_kernel) = object.lines.split_at(start);
    let read = |text: &str, address| object.inst_at(text, address, subtarget, &|_| Some(0)).ok();
    let differs = |line: &&CodeLine| {
        let [written, decoded] = [line.text, line.decoded].map(|text| read(text, line.address));
        written.zip(decoded).is_some_and(|(written, decoded)| !is_same_operation(&written, &decoded))
    };
    let mut words = "The text of the assembly is right, so the fault is in its encoding".to_owned();
    let line = from_kernel.iter().chain(before).filter(|line| line.text != line.decoded).find(differs);
    if let Some(line) = line {
        words += &format!(": line {}, `{}`, decodes as `{}`", line.number, line.text, line.decoded);
    }
    Finding::new(FindingKind::Encoding, [line.map(|line| line.number)], words)
}
