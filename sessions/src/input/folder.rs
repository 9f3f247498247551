//! The folders in which front ends leave a kernel's IR beside the code that they have made of it.

use std::fmt::{self, Display, Formatter};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use gcndbg_passes::{Assembly, Options, names};
use serde::Deserialize;

use super::{Conversion, Input, InputError, Module, assembly, read_bytes};

/// How a front end's files end: the IR that its backend gets, and the assembly.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Layout {
    ir: &'static str,
    assembly: &'static str,
}

const TRITON: Layout = Layout { ir: ".llir", assembly: ".amdgcn" };
const TRITON_OBJECT: &str = ".hsaco";
const IREE: Layout = Layout { ir: ".optimized.ll", assembly: ".rocmasm" };
/// Such a pair counts only in a folder that the user names, since any llc leaves one.
const PLAIN: Layout = Layout { ir: ".ll", assembly: ".s" };
/// IREE's assembly begins with the llc command that gives it.
const IREE_COMMAND: &str = "; llc -mtriple=";

/// One module of a folder.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct FolderEntry {
    ir: PathBuf,
    assembly: PathBuf,
    pub kernels: Vec<String>,
    pub cpu: Option<String>,
    /// What tells one tuning of a kernel from another.
    tuning: String,
}

/// What Triton records of a compilation, in `NAME.json`.
#[derive(Deserialize)]
struct TritonMetadata {
    name: String,
    arch: String,
    num_warps: u32,
    num_stages: u32,
    warp_size: u32,
    /// Bytes of dynamic LDS.
    shared: u32,
    enable_fp_fusion: bool,
    triton_version: Option<String>,
}

impl TritonMetadata {
    /// Nothing if there is no such file, as in Triton's dump folder.
    fn beside(path: &Path) -> Result<Option<Self>, InputError> {
        let json = path.with_extension("json");
        if !json.exists()
            || [TRITON.ir, TRITON.assembly, TRITON_OBJECT].iter().all(|ending| stem(path, ending).is_none())
        {
            return Ok(None);
        }
        let damaged = |error| InputError::Conversion(format!("{} is not as Triton writes it: {error}", json.display()));
        serde_json::from_str(&super::read_text(&json)?).map_err(damaged)
    }
}

impl FolderEntry {
    /// Those in this folder or, as in the root of Triton's cache, in the folders within it.
    pub fn all_in(folder: &Path) -> Result<Vec<Self>, InputError> {
        let contents = |folder: &Path| {
            let entries = folder.read_dir()?.map(|entry| Ok(entry?.path()));
            entries.collect::<std::io::Result<Vec<_>>>()
        };
        let pair = |path: &PathBuf| Self::of_layouts(path, &[TRITON, IREE, PLAIN]);
        let own = contents(folder)?;
        let mut entries: Vec<_> = own.iter().filter_map(pair).collect();
        if entries.is_empty() {
            entries =
                own.iter().filter_map(|inner| contents(inner).ok()).flatten().filter_map(|path| pair(&path)).collect();
        }
        if entries.is_empty() {
            return Err(InputError::Conversion(
                "this folder holds no IR beside its AMDGPU assembly, as Triton's cache does (NAME.llir and NAME.amdgcn) \
                 and IREE's dump (NAME.optimized.ll and NAME.rocmasm)"
                    .into(),
            ));
        }
        entries.iter_mut().for_each(Self::summarize);
        entries.sort_by(|one, other| (&one.kernels, one).cmp(&(&other.kernels, other)));
        Ok(entries)
    }

    /// Those that have the kernel and are for the subtarget, where the user names either. A subtarget that none is for
    /// picks nothing out, since it is one to compile for.
    pub fn narrow(mut entries: Vec<Self>, kernel: Option<&str>, cpu: Option<&str>) -> Result<Vec<Self>, InputError> {
        if let Some(wanted) = kernel {
            let all: Vec<_> = entries.iter().flat_map(|entry| &entry.kernels).map(String::as_str).collect();
            let found = names::select(&all, wanted).map_err(|why| InputError::Conversion(format!("it has {why}")))?;
            let found: Vec<_> = found.into_iter().map(|position| all[position].to_owned()).collect();
            entries.retain(|entry| entry.kernels.iter().any(|own| found.contains(own)));
        }
        if cpu.is_some() && entries.iter().any(|entry| entry.cpu.as_deref() == cpu) {
            entries.retain(|entry| entry.cpu.as_deref() == cpu);
        }
        Ok(entries)
    }

    /// The module with its shipped code as the code, and its front end's settings for any compilation.
    pub fn read(&self) -> Result<Module, InputError> {
        let Input::Module(mut module) = super::read(&self.ir, &Conversion::default())? else {
            return Err(InputError::Conversion(format!("{} is a session, and no IR", self.ir.display())));
        };
        if module.source.shipped.is_none() {
            self.describe(&mut module)?;
        }
        if let Some(shipped) = module.source.shipped.clone() {
            take_settings(&shipped, &mut module.options);
            assembly::take_assembly(shipped, &mut module.options);
        }
        Ok(*module)
    }

    pub(super) fn assembly(&self) -> &Path {
        &self.assembly
    }

    /// The entry whose IR is this file, if a front end has left it.
    pub(super) fn of_file(ir: &Path) -> Option<Self> {
        Self::of_layouts(ir, &[TRITON, IREE])
    }

    fn of_layouts(ir: &Path, layouts: &[Layout]) -> Option<Self> {
        let assembly =
            |layout: &Layout| Some(ir.with_file_name(format!("{}{}", stem(ir, layout.ir)?, layout.assembly)));
        let assembly = layouts.iter().filter_map(assembly).find(|assembly| assembly.is_file())?;
        Some(Self { ir: ir.into(), assembly, kernels: Vec::new(), cpu: None, tuning: String::new() })
    }

    /// One that cannot be read stays in the list, and gives its error once it is picked.
    fn summarize(&mut self) {
        if let Ok(Some(triton)) = TritonMetadata::beside(&self.ir) {
            self.tuning = format!("{} warps, {} stages", triton.num_warps, triton.num_stages);
            self.kernels = vec![triton.name];
            self.cpu = Some(triton.arch);
        } else if let Ok(bytes) = read_bytes(&self.assembly) {
            let text = String::from_utf8_lossy(&bytes);
            let declared = gcndbg_isa::DeclaredTarget::of_assembly(&text);
            self.kernels = declared.kernels;
            self.cpu = declared.processor;
        }
    }

    /// Adds what holds however the module is compiled: the shipped code, the subtarget, and the sizes of a launch.
    pub(super) fn describe(&self, module: &mut Module) -> Result<(), InputError> {
        let shipped = assembly::read_assembly(&self.assembly)?;
        module.options.cpu = gcndbg_isa::DeclaredTarget::of_assembly(&shipped.text).processor;
        module.source.shipped = Some(Arc::new(shipped));
        if let Some(triton) = TritonMetadata::beside(&self.ir)? {
            module.sizes.workgroup = Some([triton.num_warps.saturating_mul(triton.warp_size), 1, 1]);
            module.sizes.lds = Some(triton.shared);
        }
        Ok(())
    }
}

/// Adds who has made this assembly, as far as its file and its neighbours tell.
pub(super) fn attribute(assembly: &mut Assembly, path: &Path) -> Result<(), InputError> {
    if let Some(triton) = TritonMetadata::beside(path)? {
        assembly.shipped_by =
            Some(triton.triton_version.map_or("Triton".into(), |version| format!("Triton {version}")));
        assembly.contracts = Some(triton.enable_fp_fusion);
    } else if iree_command(&assembly.text).is_some() {
        assembly.shipped_by = Some("IREE".into());
    }
    Ok(())
}

/// The level, features and flags with which the front end has compiled.
fn take_settings(shipped: &Assembly, options: &mut Options) {
    if let Some(contracts) = shipped.contracts {
        options.opt_level = 3;
        options.front_end_flags.extend(contracts.then(|| Options::CONTRACT.into()));
    }
    for word in iree_command(&shipped.text).unwrap_or_default() {
        if let Some(features) = word.strip_prefix("-mattr=") {
            options.features = features.into();
        } else if let Some(Ok(level @ 0..=3)) = word.strip_prefix("-O").map(str::parse) {
            options.opt_level = level;
        }
    }
}

fn iree_command(assembly: &str) -> Option<Vec<String>> {
    shlex::split(assembly.lines().take(4).find(|line| line.starts_with(IREE_COMMAND))?)
}

fn stem<'a>(path: &'a Path, ending: &str) -> Option<&'a str> {
    path.file_name()?.to_str()?.strip_suffix(ending)
}

impl Display for FolderEntry {
    /// As in "matmul  gfx942, 4 warps, 2 stages  cache/ABC".
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let kernels: Vec<_> =
            self.kernels.iter().map(|name| names::readable(name).trim_start_matches('@').to_owned()).collect();
        let facts: Vec<_> = [self.cpu.as_deref().unwrap_or_default(), &self.tuning]
            .into_iter()
            .filter(|fact| !fact.is_empty())
            .collect();
        write!(f, "{}  {}  {}", kernels.join(", "), facts.join(", "), self.ir.parent().unwrap_or(&self.ir).display())
    }
}
