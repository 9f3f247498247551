//! Reads the launch in a folder that AMD's kerncap has captured through HSA.
//!
//! The format is that of `kerncap.hip` in AMDResearch/intellikit 0.1.0. It saves memory after the kernel has run. A pointer
//! argument gets the region that it points into. A pointer within a struct or within memory leads nowhere.

use std::io;
use std::path::Path;

use gcndbg_exec::{Argument, Buffer, LaunchPlan, Piece};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::disk;

#[derive(Deserialize)]
struct Dispatch {
    mangled_name: String,
    /// In work-items.
    grid: [u32; 3],
    block: [u32; 3],
}

#[derive(Deserialize)]
struct Metadata {
    kernarg_slots: Vec<Slot>,
}

/// An entry of `.args` in the code object's metadata.
#[derive(Deserialize)]
struct Slot {
    offset: usize,
    size: usize,
    value_kind: ValueKind,
}

#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "snake_case")]
enum ValueKind {
    ByValue,
    GlobalBuffer,
    DynamicSharedPointer,
    Sampler,
    Image,
    Pipe,
    Queue,
    /// The runtime's own.
    #[serde(other)]
    Hidden,
}

#[derive(Deserialize)]
struct Regions {
    regions: Vec<Region>,
}

#[derive(Deserialize)]
struct Region {
    base: u64,
    size: u64,
}

/// `folder` is the capture, or the reproducer that has it.
pub fn read(folder: &Path) -> io::Result<LaunchPlan> {
    let inner = folder.join("capture");
    let folder = if inner.is_dir() { &inner } else { folder };
    if !folder.join("dispatch.json").exists() {
        return Err(io::Error::other(
            "it is a folder with no dispatch.json, so kerncap has not captured it through HSA",
        ));
    }
    let dispatch: Dispatch = json(folder, "dispatch.json")?;
    let Metadata { kernarg_slots } = json(folder, "metadata.json")?;
    let Regions { regions } = json(folder, "memory_regions.json")?;
    let kernarg = disk::read_bytes(&folder.join("kernarg.bin")).map_err(|error| named("kernarg.bin", error))?;

    let mut arguments = Vec::new();
    for Slot { offset, size, value_kind } in kernarg_slots {
        if value_kind == ValueKind::Hidden {
            continue;
        }
        let bytes = kernarg.get(offset..).and_then(|rest| rest.get(..size));
        let bytes = bytes.ok_or_else(|| named("kernarg.bin", "it is shorter than metadata.json says"))?;
        arguments.push(match (value_kind, bytes.try_into().map(u64::from_le_bytes)) {
            (ValueKind::GlobalBuffer, Ok(address @ 1..)) => Argument::Buffer(buffer_at(address, &regions, folder)?),
            (ValueKind::DynamicSharedPointer, _) => Argument::Generated,
            _ => Argument::Bytes(bytes.into()),
        });
    }
    let Dispatch { mangled_name, grid, block } = dispatch;
    Ok(LaunchPlan {
        kernel: Some(mangled_name),
        grid: Some(grid),
        workgroup: Some(block),
        arguments,
        ..LaunchPlan::default()
    })
}

/// It is empty if no region has the address, which does no harm to a kernel that leaves the pointer alone.
fn buffer_at(address: u64, regions: &[Region], folder: &Path) -> io::Result<Buffer> {
    let Some(region) = regions.iter().find(|region| address.wrapping_sub(region.base) < region.size) else {
        return Ok(Buffer::default());
    };
    let name = format!("memory/region_{:x}.bin", region.base);
    let bytes = disk::map(&folder.join(&name)).map_err(|error| named(&name, error))?;
    let whole = Piece { offset: -((address - region.base) as i64), bytes };
    Ok(Buffer { start: whole.offset, end: whole.end(), pieces: vec![whole], fill: 0 })
}

fn json<T: DeserializeOwned>(folder: &Path, name: &str) -> io::Result<T> {
    let text = disk::read_text(&folder.join(name)).map_err(|error| named(name, error))?;
    serde_json::from_str(&text).map_err(|error| named(name, error))
}

fn named(file: &str, error: impl std::fmt::Display) -> io::Error {
    io::Error::other(format!("{file}: {error}"))
}
