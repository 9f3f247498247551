//! Lowers a function to micro-ops on scalar registers.
//!
//! A value is a list of registers, one for each of its [leaves](layout::leaves). `add nsw <2 x i32> %a, %b` becomes two
//! additions, each followed by a guard that makes its result poison where it overflows. Since the IR is in SSA form,
//! shuffles and the like only rearrange those lists, and cost nothing when they run.
//!
//! What is not modelled becomes a micro-op that stops the run, so it does no harm in code that no lane reaches.

mod alu;
mod amdgcn;
mod barrier;
mod blocks;
mod buffer;
mod builder;
mod call;
mod conversion;
mod cross_lane;
mod elements;
mod float;
mod formula;
mod inline_asm;
mod instruction;
mod integer;
mod intrinsic;
mod matrix;
mod memory;
mod node;
mod pointer;
mod promises;
mod repack;
mod texel;
mod whole_wave;

pub use self::formula::{Formula, Input};
pub use self::node::{Node, NodeDetail};

use gcndbg_passes::Flags;
use gcndbg_passes::ir::{Function, Instruction, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::code::{Code, MicroOp, Reg, Site, Target};
use super::opcode::Unmodelled;
use super::program::Program;
use super::read::attributes::{self, FloatSettings, Promises};
use super::shadow::{Environment, LITERAL, LaneValue, Nondeterminism, Shadow};
use crate::layout::{self, CONSTANT, Leaf};
use crate::ops::Ty;
use crate::runtime::attributes::is_byval;
use crate::runtime::kernel::Kernel;

type Lowered<T = Vec<Reg>> = Result<T, Unmodelled>;

struct Lowering<'a> {
    program: &'a Program,
    function: &'a Function,
    float_settings: FloatSettings,
    instructions: Vec<&'a Instruction>,
    /// The registers of each argument, and of each instruction's result.
    arguments: Vec<Vec<Reg>>,
    values: Vec<Vec<Reg>>,
    /// The instructions that run in whole-wave mode, and each `set.inactive` that they read.
    whole_wave: FxHashSet<usize>,
    code: Code,
    constants: FxHashMap<(u64, Shadow), Reg>,
    /// The instruction that is being lowered.
    site: Site,
}

/// A value with its type.
#[derive(Clone)]
struct Operand {
    regs: Vec<Reg>,
    ty: Type,
}

/// What an instruction says of its operation, besides the opcode.
#[derive(Clone, Copy, Default)]
struct Qualifiers {
    flags: Flags,
    /// The error that `!fpmath` allows.
    fpmath_ulps: u32,
    environment: Environment,
}

/// `index` is the function's position in the module.
pub fn lower(program: &Program, index: usize) -> Code {
    let mut lowering = Lowering::new(program, index);
    lowering.instructions = lowering.function.instructions().collect();
    lowering.values = vec![Vec::new(); lowering.instructions.len()];
    lowering.whole_wave = lowering.find_whole_wave().unwrap_or_default();
    match lowering.parameters(index) {
        Ok(()) => lowering.blocks(index),
        Err(why) => lowering.emit(MicroOp::Unmodelled(why.describe(|| "one of the parameters".into()))),
    }
    lowering.code
}

impl<'a> Lowering<'a> {
    fn new(program: &'a Program, index: usize) -> Self {
        let function = program.function(index);
        let mut float_settings = FloatSettings::of(function);
        if program.unit.contracts {
            float_settings.flags |= Flags::CONTRACT;
        }
        let mut lowering = Self {
            program,
            function,
            float_settings,
            instructions: Vec::new(),
            arguments: Vec::new(),
            values: Vec::new(),
            whole_wave: FxHashSet::default(),
            code: Code::default(),
            constants: FxHashMap::default(),
            site: program.site(index, 0),
        };
        // This is `Reg::ZERO`.
        lowering.number(0);
        lowering
    }

    /// Gives each argument its registers. A kernel loads them from the kernarg segment, whose address is its only parameter.
    fn parameters(&mut self, index: usize) -> Lowered<()> {
        let function = self.function;
        if function.is_kernel() {
            let segment = self.fresh();
            for parameter in Kernel::new(&self.program.unit, index).map_err(|why| why.to_string())?.parameters {
                let address = self.displaced(segment, CONSTANT, parameter.offset);
                let value = if parameter.by_reference {
                    vec![address]
                } else {
                    self.plain_load(Target::Pointer(address, CONSTANT), &parameter.ty)?
                };
                self.arguments.push(value);
            }
        } else {
            self.arguments = function.parameters.iter().map(|ty| self.fresh_value(ty)).collect::<Lowered<_>>()?;
            self.code.parameters = self.code.registers;
        }
        for (number, ty) in function.parameters.iter().enumerate() {
            let mut argument = Operand { regs: self.arguments[number].clone(), ty: ty.clone() };
            let attributes = &function.attributes.parameters[number];
            if let Some(pointee) = &function.pointees[number]
                && is_byval(attributes)
            {
                argument.regs = vec![self.private_copy(&argument, pointee)?];
            }
            self.arguments[number] = self.promised(argument, &Promises::of_attributes(attributes))?;
        }
        Ok(())
    }

    fn operand(&mut self, value: &Value) -> Lowered<Operand> {
        let ty = self.program.type_of(self.function, &self.instructions, value);
        let regs = match value {
            Value::Zero(_) => self.constant_leaves(&ty, |_| LaneValue::exact(0))?,
            Value::Undef(_) => self.unspecified(&ty, Nondeterminism::Undef)?,
            Value::Poison(_) => {
                self.constant_leaves(&ty, |leaf| LaneValue { bits: 0, shadow: Shadow::poison(LITERAL, leaf.ty) })?
            }
            Value::Argument(index) => self.arguments[*index as usize].clone(),
            Value::Instruction(index) => {
                // A value whose type is not modelled has no registers.
                layout::leaves(&ty)?;
                self.values[*index as usize].clone()
            }
            Value::Global(name) => vec![self.number(self.program.symbol(name)?.address)],
            Value::Bits(_, words) => {
                layout::leaves(&ty)?.iter().zip(words).map(|(leaf, word)| self.number(word & leaf.ty.mask())).collect()
            }
            Value::Aggregate(_, parts) => {
                parts.iter().map(|part| Ok(self.operand(part)?.regs)).collect::<Lowered<Vec<_>>>()?.concat()
            }
            Value::Expression(expression) => self.instruction(expression)?,
            Value::Block(_) | Value::Other(_) => Vec::new(),
        };
        Ok(Operand { regs, ty })
    }

    fn constant_leaves(&mut self, ty: &Type, value: impl Fn(&Leaf) -> LaneValue) -> Lowered {
        Ok(layout::leaves(ty)?.iter().map(|leaf| self.constant(value(leaf))).collect())
    }

    /// The register of a value that has only one.
    fn scalar(&mut self, value: &Value) -> Lowered<Reg> {
        Ok(self.operand(value)?.single()?.0)
    }

    /// Lowers an operation for each element in turn. Scalar operands go with each element of the vector ones.
    fn elementwise(
        &mut self,
        operands: &[Operand],
        result: &Type,
        mut each: impl FnMut(&mut Self, &[Operand], &Type) -> Lowered,
    ) -> Lowered {
        let count = operands.iter().map(|operand| layout::length(&operand.ty)).max().unwrap_or(1);
        let split: Vec<Vec<_>> = operands.iter().map(|operand| operand.elements().collect()).collect();
        let mut regs = Vec::new();
        for index in 0..count {
            let elements: Vec<_> = split.iter().map(|elements| elements[index % elements.len()].clone()).collect();
            regs.extend(each(self, &elements, layout::element(result))?);
        }
        Ok(regs)
    }
}

impl Operand {
    fn new(regs: Vec<Reg>, ty: &Type) -> Self {
        Self { regs, ty: ty.clone() }
    }

    /// The elements of a vector. A scalar is its own only element.
    fn elements(&self) -> impl Iterator<Item = Self> {
        let count = layout::length(&self.ty);
        let each = self.regs.len() / count;
        (0..count).map(move |index| Self::new(self.regs[index * each..][..each].into(), layout::element(&self.ty)))
    }

    /// The register and the type of a scalar of at most 64 bits.
    fn single(&self) -> Lowered<(Reg, Ty)> {
        match (&self.regs[..], scalar_type(&self.ty)) {
            (&[reg], Ok(ty)) => Ok((reg, ty)),
            _ => Err("an operand of more than 64 bits here".into()),
        }
    }
}

impl Qualifiers {
    fn of(instruction: &Instruction) -> Self {
        Self { fpmath_ulps: attributes::fpmath_ulps(instruction), ..Self::of_flags(instruction.flags) }
    }

    fn of_flags(flags: Flags) -> Self {
        Self { flags, ..Self::default() }
    }
}

fn scalar_type(ty: &Type) -> Lowered<Ty> {
    match layout::leaves(ty)?[..] {
        [leaf] => Ok(leaf.ty),
        _ => Err("a value of more than 64 bits here".into()),
    }
}
