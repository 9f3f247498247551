//! What LLVM 23 and 24 write in AMDGPU modules that LLVM 22 refuses or misreads.
//!
//! The triple, float literals, named barriers and `denormal_fpenv` have grammars of their own, and so have modules of their own.

/// How something that is new is written for the linked LLVM.
pub enum Respelling {
    /// These tokens become that text.
    Tokens { newer: &'static str, older: &'static str },
    /// An attribute that is dropped, with its argument in parentheses.
    Argumented(&'static str),
    /// A string attribute that is now true by its presence.
    Switch(&'static str),
    /// An instruction's flags that are dropped. Each only makes poison or allows an approximation.
    Flags { opcode: &'static str, dropped: &'static [&'static str] },
    /// A field of debug information that is dropped.
    Field(&'static str),
    /// A location in `memory(…)` that stands for several.
    Location { newer: &'static str, older: &'static [&'static str] },
}

impl Respelling {
    pub fn newer(&self) -> &'static str {
        match *self {
            Self::Tokens { newer, .. } | Self::Location { newer, .. } | Self::Flags { opcode: newer, .. } => newer,
            Self::Argumented(newer) | Self::Switch(newer) | Self::Field(newer) => newer,
        }
    }
}

const fn tokens(newer: &'static str, older: &'static str) -> Respelling {
    Respelling::Tokens { newer, older }
}

const FAST_MATH: &[&str] = &["fast", "nnan", "ninf", "nsz", "arcp", "contract", "afn", "reassoc"];

/// No two begin with the same token.
pub static RESPELLINGS: &[Respelling] = &[
    // These hints and promises become string attributes, since a group of attributes may not be left empty.
    tokens("flatten", r#""flatten""#),
    tokens("nofreeobj", r#""nofreeobj""#),
    tokens("noipa", r#""noipa""#),
    tokens("nooutline", r#""nooutline""#),
    Respelling::Argumented("dead_on_return"),
    Respelling::Argumented("prefalign"),
    Respelling::Switch(r#""uniform-work-group-size""#),
    Respelling::Location { newer: "target_mem:", older: &["target_mem0:", "target_mem1:"] },
    Respelling::Flags { opcode: "addrspacecast", dropped: &["nonnull"] },
    Respelling::Flags { opcode: "sitofp", dropped: FAST_MATH },
    Respelling::Flags { opcode: "uitofp", dropped: FAST_MATH },
    Respelling::Field("dialect:"),
    tokens("!atomic.ignore.denormal.mode", "!amdgpu.ignore.denormal.mode"),
    // A loop's hint has its value in its name.
    tokens(r#"!"llvm.loop.distribute.enable"}"#, r#"!"llvm.loop.distribute.enable", i1 true}"#),
    tokens(r#"!"llvm.loop.distribute.disable"}"#, r#"!"llvm.loop.distribute.enable", i1 false}"#),
    tokens(r#"!"llvm.loop.vectorize.enable"}"#, r#"!"llvm.loop.vectorize.enable", i1 true}"#),
    tokens(r#"!"llvm.loop.vectorize.disable"}"#, r#"!"llvm.loop.vectorize.enable", i1 false}"#),
    tokens(r#"!"llvm.loop.vectorize.predicate.enable"}"#, r#"!"llvm.loop.vectorize.predicate.enable", i1 true}"#),
    tokens(r#"!"llvm.loop.vectorize.predicate.disable"}"#, r#"!"llvm.loop.vectorize.predicate.enable", i1 false}"#),
    tokens(r#"!"llvm.loop.vectorize.scalable.enable"}"#, r#"!"llvm.loop.vectorize.scalable.enable", i1 true}"#),
    tokens(r#"!"llvm.loop.vectorize.scalable.disable"}"#, r#"!"llvm.loop.vectorize.scalable.enable", i1 false}"#),
    // These intrinsics have become overloaded.
    tokens("@llvm.amdgcn.permlane.bcast.i32", "@llvm.amdgcn.permlane.bcast"),
    tokens("@llvm.amdgcn.permlane.down.i32", "@llvm.amdgcn.permlane.down"),
    tokens("@llvm.amdgcn.permlane.up.i32", "@llvm.amdgcn.permlane.up"),
    tokens("@llvm.amdgcn.permlane.xor.i32", "@llvm.amdgcn.permlane.xor"),
    tokens("@llvm.returnaddress.p0", "@llvm.returnaddress"),
];

/// How an intrinsic's operands have changed.
pub enum Operands {
    /// The one at this position may now be a narrower integer than i64, which is taken as unsigned.
    Narrowed(usize),
    /// There are now only `count`. Those at `positions` of the older list are gone, and mean what `i1 false` did.
    Removed { count: usize, positions: &'static [usize] },
    /// There are now `count`. The one at `position` is new, and no subtarget of the linked LLVM reads it.
    Added { count: usize, position: usize },
}

const WITHOUT_NEGATIONS: Operands = Operands::Removed { count: 6, positions: &[0, 2] };
const WITH_FIFTH_GROUP: Operands = Operands::Added { count: 6, position: 4 };

pub const CHANGED_INTRINSICS: [(&str, Operands); 9] = [
    ("llvm.amdgcn.make.buffer.rsrc", Operands::Narrowed(2)),
    ("llvm.amdgcn.tensor.load.to.lds", WITH_FIFTH_GROUP),
    ("llvm.amdgcn.tensor.store.from.lds", WITH_FIFTH_GROUP),
    ("llvm.amdgcn.wmma.bf16.16x16x32.bf16", WITHOUT_NEGATIONS),
    ("llvm.amdgcn.wmma.bf16f32.16x16x32.bf16", WITHOUT_NEGATIONS),
    ("llvm.amdgcn.wmma.f16.16x16x32.f16", WITHOUT_NEGATIONS),
    ("llvm.amdgcn.wmma.f32.16x16x32.bf16", WITHOUT_NEGATIONS),
    ("llvm.amdgcn.wmma.f32.16x16x32.f16", WITHOUT_NEGATIONS),
    ("llvm.amdgcn.wmma.f32.16x16x4.f32", WITHOUT_NEGATIONS),
];

/// The intrinsics that the linked LLVM lacks and the judge knows.
pub const NEW_INTRINSICS: [&str; 21] = [
    "llvm.amdgcn.asyncmark",
    "llvm.amdgcn.av.load.b8",
    "llvm.amdgcn.av.load.b16",
    "llvm.amdgcn.av.load.b32",
    "llvm.amdgcn.av.load.b64",
    "llvm.amdgcn.av.load.b128",
    "llvm.amdgcn.av.store.b8",
    "llvm.amdgcn.av.store.b16",
    "llvm.amdgcn.av.store.b32",
    "llvm.amdgcn.av.store.b64",
    "llvm.amdgcn.av.store.b128",
    "llvm.amdgcn.global.load.async.lds",
    "llvm.amdgcn.load.async.to.lds",
    "llvm.amdgcn.ptr.s.buffer.load",
    "llvm.amdgcn.raw.buffer.load.async.lds",
    "llvm.amdgcn.raw.ptr.buffer.load.async.lds",
    "llvm.amdgcn.s.prefetch.inst",
    "llvm.amdgcn.s.wait.event",
    "llvm.amdgcn.struct.buffer.load.async.lds",
    "llvm.amdgcn.struct.ptr.buffer.load.async.lds",
    "llvm.amdgcn.wait.asyncmark",
];

/// The module flags that have taken the place of a subtarget feature: 1 turns it on, and 0 off.
pub const FEATURE_FLAGS: [(&str, &str); 2] = [("amdgpu.sramecc", "sramecc"), ("amdgpu.xnack", "xnack")];

/// The function attributes that have taken the place of a subtarget feature.
pub const FEATURE_ATTRIBUTES: [(&str, &str); 1] = [("amdgpu-tg-split", "tgsplit")];
