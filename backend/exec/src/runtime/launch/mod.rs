//! One run of a kernel: its grid and its arguments.

mod file;
mod numpy;
mod plan;
mod write;

use std::sync::Arc;

use gcndbg_passes::ir::Type;
use serde::{Deserialize, Serialize};

use crate::layout;
use crate::ops::{Rounding, Ty};
use crate::runtime::dispatch::Allocation;
use crate::runtime::kernel::{self, Kernel};

pub use file::LaunchError;
pub use plan::{LaunchPlan, factorizations};
pub use write::WrittenLaunch;

const MOST_WORK_ITEMS: u64 = 1 << 22;

#[derive(Debug, Clone, PartialEq)]
pub struct Launch {
    pub kernel: Option<String>,
    /// In work-items.
    pub grid: [u32; 3],
    pub workgroup: [u32; 3],
    /// Bytes of dynamic LDS. Without a number it is as large as the kernel needs.
    pub lds: Option<u32>,
    pub arguments: Vec<Argument>,
    /// Without one, it is generated.
    pub heap: Option<Buffer>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Argument {
    Buffer(Buffer),
    /// As the file has it. It becomes bytes once its type is known.
    Number(#[serde(with = "as_text")] Number),
    Bytes(#[serde(with = "as_base64")] Vec<u8>),
    Generated,
}

#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(untagged, expecting = "expected a number")]
pub enum Number {
    Signed(i64),
    Unsigned(u64),
    Real(f64),
    Truth(bool),
}

/// It holds zeros wherever no piece lies.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Buffer {
    /// Its bounds, counted from the pointer that the kernel gets.
    pub start: i64,
    pub end: i64,
    /// In order, and apart.
    pub pieces: Vec<Piece>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Piece {
    pub offset: i64,
    /// Shared, since each command of a session and each verdict keeps its launch.
    #[serde(with = "as_base64")]
    pub bytes: Arc<Vec<u8>>,
}

impl Piece {
    pub fn end(&self) -> i64 {
        self.offset.saturating_add(self.bytes.len() as i64)
    }
}

impl Buffer {
    pub fn of(bytes: Vec<u8>) -> Self {
        Self { start: 0, end: bytes.len() as i64, pieces: vec![Piece { offset: 0, bytes: bytes.into() }] }
    }

    pub fn read<const N: usize>(&self, offset: i64) -> [u8; N] {
        let (mut bytes, end) = ([0; N], offset + N as i64);
        let first = self.pieces.partition_point(|piece| piece.end() <= offset);
        for piece in self.pieces[first..].iter().take_while(|piece| piece.offset < end) {
            let (from, to) = (piece.offset.max(offset), piece.end().min(end));
            let part = &piece.bytes[(from - piece.offset) as usize..(to - piece.offset) as usize];
            bytes[(from - offset) as usize..][..part.len()].copy_from_slice(part);
        }
        bytes
    }

    fn is_sound(&self) -> bool {
        let edges = self.pieces.iter().flat_map(|piece| [piece.offset, piece.end()]);
        let reach = crate::runtime::dispatch::REACH;
        [-reach, self.start].into_iter().chain(edges).chain([self.end, reach]).is_sorted()
    }
}

impl Number {
    /// An integer may be given as signed or as unsigned.
    fn bits(self, ty: Ty) -> Result<u64, String> {
        let whole = match self {
            Self::Signed(value) => value.into(),
            Self::Unsigned(value) => value.into(),
            Self::Truth(value) => value.into(),
            Self::Real(value) => match ty.format() {
                Some(format) => return Ok(format.encode(value, Rounding::Nearest)),
                None if value.fract() == 0.0 => value as i128,
                None => return Err(format!("{value} is no integer")),
            },
        };
        match ty.format() {
            Some(format) => Ok(format.encode(whole as f64, Rounding::Nearest)),
            None if [ty.signed(), ty.unsigned()].iter().any(|ty| ty.saturate(whole) == whole) => {
                Ok(whole as u64 & ty.mask())
            }
            None => Err(format!("{whole} does not fit {} bits", ty.bits())),
        }
    }
}

impl Launch {
    pub fn dimensions(&self) -> usize {
        self.grid.iter().rposition(|&size| size > 1).map_or(1, |axis| axis + 1)
    }

    pub fn is_complete(&self) -> bool {
        !self.arguments.contains(&Argument::Generated)
    }

    pub(crate) fn buffer(&self, place: &Allocation) -> Option<&Buffer> {
        match place {
            Allocation::Argument(index) => match &self.arguments[*index] {
                Argument::Buffer(buffer) => Some(buffer),
                _ => None,
            },
            Allocation::Heap => self.heap.as_ref(),
            Allocation::Variable(_) => None,
        }
    }

    /// The same with its numbers as bytes, or else why it does not suit the kernel.
    pub(crate) fn fitted(&self, kernel: &Kernel) -> Result<Self, String> {
        let plan = LaunchPlan::from(self.clone()).fitted(kernel)?;
        Ok(plan.with_sizes(self.grid, self.workgroup))
    }
}

/// Code may rely on each of these, so a launch that breaks one would prove nothing.
pub(crate) fn check_sizes(grid: [u32; 3], workgroup: [u32; 3], kernel: &Kernel) -> Result<(), String> {
    let product = |sizes: [u32; 3]| sizes.iter().fold(1_u64, |product, &size| product.saturating_mul(size.into()));
    let items = product(workgroup);
    let crate::runtime::kernel::FlatWorkgroupSize { min: least, max: most } = kernel.flat_workgroup_size;
    let axes = || grid.into_iter().zip(workgroup);
    let most_groups = kernel.max_num_workgroups();
    Err(match kernel.required_workgroup {
        _ if items == 0 || product(grid) == 0 => "a size of the grid or the workgroup is 0".into(),
        _ if product(grid) > MOST_WORK_ITEMS => format!("the grid is past the limit of {MOST_WORK_ITEMS} work-items"),
        Some(required) if required != workgroup => format!("the kernel requires a workgroup of {required:?}"),
        _ if items < least.into() || items > most.into() => {
            format!("the workgroup has {items} work-items, and the kernel allows {least} to {most}")
        }
        _ if kernel.has("uniform-work-group-size") && axes().any(|(grid, workgroup)| grid % workgroup != 0) => {
            "the kernel has uniform-work-group-size, so the grid, which counts work-items, must be a multiple of the \
             workgroup"
                .into()
        }
        _ if axes().zip(&most_groups).any(|((grid, workgroup), &most)| most > 0 && grid.div_ceil(workgroup) > most) => {
            format!("the kernel allows at most {most_groups:?} workgroups")
        }
        _ => return Ok(()),
    })
}

impl Argument {
    /// Turns a number into bytes.
    fn fit(&mut self, parameter: &kernel::Parameter, kernel: &Kernel) -> Result<(), String> {
        let size = layout::store_size(&parameter.ty) as usize;
        match (&*self, layout::leaves(&parameter.ty).as_deref()) {
            (Self::Buffer(buffer), _) if !buffer.is_sound() => Err("its pieces overlap, or lie outside it".into()),
            (Self::Buffer(buffer), _)
                if parameter.is_local() && (buffer.start < 0 || buffer.end as u64 > kernel.subtarget.lds_bytes()) =>
            {
                Err(format!("it does not fit the subtarget's {} bytes of LDS", kernel.subtarget.lds_bytes()))
            }
            (Self::Buffer(_), _)
                if !(parameter.is_global() || parameter.is_local() || parameter.ty == Type::Integer(64)) =>
            {
                Err("it is given a buffer, but is no pointer to global memory or LDS, and no i64".into())
            }
            (Self::Bytes(bytes), _) if !(size..=layout::size(&parameter.ty) as usize).contains(&bytes.len()) => {
                Err(format!("it is given {} bytes, and takes {size}", bytes.len()))
            }
            (Self::Number(number), Ok([leaf])) => {
                *self = Self::Bytes(number.bits(leaf.ty)?.to_le_bytes()[..size].into());
                Ok(())
            }
            (Self::Number(_), _) => Err(format!("it is no scalar of up to 64 bits: give its {size} bytes")),
            _ => Ok(()),
        }
    }
}

/// JSON has no NaN and no infinity.
mod as_text {
    use serde::de::Error;
    use serde::{Deserialize, Deserializer, Serializer};

    use super::Number;

    pub fn serialize<S: Serializer>(number: &Number, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(number)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Number, D::Error> {
        let text = String::deserialize(deserializer)?;
        toml::de::ValueDeserializer::parse(&text).and_then(Number::deserialize).map_err(Error::custom)
    }
}

mod as_base64 {
    use base64::prelude::{BASE64_STANDARD, Engine};
    use serde::de::Error;
    use serde::{Deserialize, Deserializer, Serializer};

    pub fn serialize<S: Serializer>(bytes: &[u8], serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&BASE64_STANDARD.encode(bytes))
    }

    pub fn deserialize<'de, D: Deserializer<'de>, T: From<Vec<u8>>>(deserializer: D) -> Result<T, D::Error> {
        BASE64_STANDARD.decode(String::deserialize(deserializer)?).map(T::from).map_err(Error::custom)
    }
}
