//! LLVM IR as data. Values refer to each other by position, so a module can be run without looking up names.

mod keywords;

use serde::{Deserialize, Serialize};

pub use self::keywords::{AtomicOrdering, Opcode, Predicate, RmwOp};
use crate::{Flags, Name, Origin};

/// The user's module before any pass, with what LLVM made of the options that bear on its meaning.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Unit {
    pub module: Module,
    pub triple: String,
    pub code_object_version: u32,
    /// Whether `-fp-contract=fast` allows what the `contract` flag does, everywhere.
    pub contracts: bool,
    /// Whether the middle end runs first, which may infer attributes that the code then relies on.
    pub optimized: bool,
    /// The release of the LLVM whose defaults and calling conventions hold.
    pub release: u32,
    /// For each function that is defined, by name.
    pub subtargets: Vec<(Name, Subtarget)>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Subtarget {
    pub cpu: String,
    /// The processor's own features and those that are turned on, with commas between them.
    pub features: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Module {
    pub data_layout: String,
    pub globals: Vec<Global>,
    pub functions: Vec<Function>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Global {
    pub name: Name,
    pub address_space: u32,
    pub value_type: Type,
    pub align: u32,
    pub constant: bool,
    /// Whether nothing outside the module can see it.
    pub internal: bool,
    /// Whether the host may give it other contents than its initializer before a launch.
    pub externally_initialized: bool,
    pub initializer: Option<Value>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Function {
    pub name: Name,
    /// An intrinsic's name without the types that it is overloaded on.
    pub intrinsic: Option<Name>,
    /// LLVM's number for the convention.
    pub calling_convention: u32,
    pub linkage: Linkage,
    pub attributes: Attributes,
    pub result: Type,
    pub parameters: Vec<Type>,
    /// Whether it takes any number of arguments after those.
    pub is_variadic: bool,
    /// For each parameter that is `byref`, `byval` or `sret`, the type that it points to.
    pub pointees: Vec<Option<Type>>,
    pub metadata: Metadata,
    /// Empty for a declaration.
    pub blocks: Vec<Block>,
}

/// What a function's linkage lets the compiler do.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Linkage {
    /// It must be emitted: `external` and `weak`.
    Kept,
    /// It may be dropped if it is unused: `linkonce` and `available_externally`.
    Discardable,
    /// That too, and its calls may be changed, since all are known: `internal` and `private`.
    Local,
}

/// LLVM's numbers for `spir_kernel` and `amdgpu_kernel`.
pub const KERNEL_CONVENTIONS: [u32; 2] = [76, 91];

impl Function {
    pub fn is_kernel(&self) -> bool {
        KERNEL_CONVENTIONS.contains(&self.calling_convention) && !self.blocks.is_empty()
    }

    /// In the order in which [`Value::Instruction`] counts them.
    pub fn instructions(&self) -> impl Iterator<Item = &Instruction> {
        self.blocks.iter().flat_map(|block| &block.instructions)
    }
}

/// Each attachment, with those of its operands that are constants.
pub type Metadata = Vec<(Name, Vec<Value>)>;

/// The attributes of a function or a call, each as LLVM prints it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Attributes {
    pub function: Vec<String>,
    pub result: Vec<String>,
    pub parameters: Vec<Vec<String>>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Block {
    pub name: Name,
    pub instructions: Vec<Instruction>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Instruction {
    pub opcode: Opcode,
    pub result: Type,
    /// In LLVM's order: a call's callee is last.
    pub operands: Vec<Value>,
    pub flags: Flags,
    pub detail: Detail,
    pub metadata: Metadata,
    pub origin: Origin,
}

/// What an instruction holds besides its operands.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Detail {
    None,
    Predicate(Predicate),
    Alloca {
        allocated: Type,
        align: u32,
    },
    /// A load, store, fence or atomic. `operation` is that of an `atomicrmw`, if it is a known one.
    Memory {
        align: u32,
        volatile: bool,
        ordering: Option<AtomicOrdering>,
        /// What its `syncscope` names. It is empty for the whole system.
        scope: Name,
        /// The address spaces that a fence's `amdgpu-synchronize-as` names. It is empty for all.
        synchronizes: Vec<Name>,
        operation: Option<RmwOp>,
    },
    ElementPointer {
        source: Type,
    },
    /// The block that each operand of a phi comes from.
    Incoming(Vec<Value>),
    /// The value that leads to each of a switch's successors after the default.
    Cases(Vec<Value>),
    /// A shuffle's mask, with -1 for poison.
    Mask(Vec<i32>),
    Indices(Vec<u32>),
    Call(Box<Attributes>),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Value {
    Argument(u32),
    /// Instructions are counted through the whole function.
    Instruction(u32),
    Block(u32),
    /// A variable or a function. An alias is given as what it stands for.
    Global(Name),
    /// An integer or a float as its bits, lowest word first.
    Bits(Type, Vec<u64>),
    Zero(Type),
    Undef(Type),
    Poison(Type),
    Aggregate(Type, Vec<Value>),
    Expression(Box<Instruction>),
    /// Inline assembly, metadata and the like, as LLVM prints it.
    Other(String),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Type {
    Void,
    Integer(u32),
    Half,
    Bfloat,
    Float,
    Double,
    Pointer {
        address_space: u32,
    },
    Vector(u32, Box<Type>),
    Array(u64, Box<Type>),
    Struct {
        packed: bool,
        fields: Vec<Type>,
    },
    /// Any other type, as LLVM prints it.
    Other(String),
}
