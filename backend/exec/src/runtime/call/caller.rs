//! Makes up the kernel through which the interpreter calls a function. For `signext i8 @f(i32 %x, ptr %p)` it is:
//!
//! ```text
//! define amdgpu_kernel void @"f's caller"(ptr addrspace(1) %xs, ptr %buffer) {
//!   %number = call i64 @gcndbg.work.item.number()
//!   %x = load i32, ptr addrspace(1) (getelementptr i32, %xs, %number)
//!   %p = getelementptr inbounds [SPACING x i8], ptr %buffer, i64 %number
//!   %result = call i8 @f(i32 %x, ptr %p)
//!   store i32 (sext %result), ptr addrspace(1) (getelementptr i32, RESULTS, %number)
//!   ret void
//! }
//! ```

use gcndbg_passes::ir::{Attributes, Block, Detail, Function, Instruction, Linkage, Module, Opcode, Type, Unit, Value};
use gcndbg_passes::{Flags, Name};

use super::convention::AMDGPU_KERNEL;
use super::{Call, Extension, Source, Spread, StackObject};
use crate::layout::{self, GLOBAL, PRIVATE};
use crate::runtime::attributes;
use crate::runtime::dispatch::RESULTS;

/// The interpreter's own intrinsic, which numbers the work-items of a launch.
pub const WORK_ITEM_NUMBER: &str = "gcndbg.work.item.number";
/// The name under which `llvm.memcpy` is declared, since the module may have it with other types.
const COPY: &str = "gcndbg.copy";

const I64: Type = Type::Integer(64);
const BUFFER: Type = Type::Pointer { address_space: GLOBAL };
const STACK_POINTER: Type = Type::Pointer { address_space: PRIVATE };

struct Builder<'a> {
    callee: &'a Function,
    instructions: Vec<Instruction>,
    /// The work-item's number.
    number: Value,
    /// What messages call the instructions that are added next.
    origin: Name,
}

/// Adds the kernel that makes this call of the function at `callee`, and returns its position.
pub fn add(unit: &mut Unit, callee: usize, call: &Call) -> usize {
    declare_intrinsics(&mut unit.module);
    let callee = &unit.module.functions[callee];
    let caller = caller(callee, call);
    let subtarget = unit.subtargets.iter().find(|(name, _)| *name == callee.name).map(|(_, own)| own.clone());
    unit.subtargets.extend(subtarget.map(|own| (caller.name.clone(), own)));
    unit.module.functions.push(caller);
    unit.module.functions.len() - 1
}

fn declare_intrinsics(module: &mut Module) {
    if module.functions.iter().any(|function| function.name == WORK_ITEM_NUMBER) {
        return;
    }
    let declared = |name: &str, intrinsic: &str, result, parameters| Function {
        intrinsic: Some(intrinsic.into()),
        ..declaration(name.into(), result, parameters)
    };
    module.functions.push(declared(WORK_ITEM_NUMBER, WORK_ITEM_NUMBER, I64, Vec::new()));
    module.functions.push(declared(COPY, "llvm.memcpy", Type::Void, vec![BUFFER, STACK_POINTER, I64]));
}

/// It has the callee's attributes, so its launches keep their promises.
fn caller(callee: &Function, call: &Call) -> Function {
    let parameter = |(ty, source): (&Type, &Source)| if source.listed_type().is_some() { BUFFER } else { ty.clone() };
    let sources = || call.arguments.iter().map(|argument| &argument.source);
    let parameters = callee.parameters.iter().zip(sources()).map(parameter).collect();
    let mut caller = declaration(format!("{}'s caller", callee.name).into(), Type::Void, parameters);
    caller.calling_convention = AMDGPU_KERNEL;
    caller.attributes.function = callee.attributes.function.clone();
    caller.metadata = callee.metadata.clone();
    for (position, source) in sources().enumerate() {
        if source.listed_type().is_none() {
            caller.attributes.parameters[position] = callee.attributes.parameters[position].clone();
        }
    }
    caller.blocks = vec![Block { name: "entry".into(), instructions: body(callee, call) }];
    caller
}

fn declaration(name: Name, result: Type, parameters: Vec<Type>) -> Function {
    Function {
        name,
        intrinsic: None,
        calling_convention: 0,
        linkage: Linkage::Local,
        attributes: no_attributes(parameters.len()),
        result,
        pointees: vec![None; parameters.len()],
        parameters,
        metadata: Vec::new(),
        is_variadic: false,
        blocks: Vec::new(),
    }
}

fn no_attributes(parameters: usize) -> Attributes {
    Attributes { parameters: vec![Vec::new(); parameters], ..Attributes::default() }
}

fn body(callee: &Function, call: &Call) -> Vec<Instruction> {
    let mut builder = Builder { callee, instructions: Vec::new(), number: constant(0), origin: "entry".into() };
    builder.number = builder.call(WORK_ITEM_NUMBER, I64, Vec::new());
    let mut arguments = Vec::new();
    for (position, argument) in call.arguments.iter().enumerate() {
        builder.origin = format!("argument {position}").into();
        arguments.push(builder.argument(position, &argument.source));
    }
    builder.origin = "the result".into();
    let result = builder.call(&callee.name, callee.result.clone(), arguments.clone());
    builder.store_result(result, call);
    for (position, (argument, pointer)) in call.arguments.iter().zip(arguments).enumerate() {
        if let Source::OnStack(StackObject { ty, is_copied_back: true, .. }) = &argument.source {
            builder.origin = format!("argument {position}").into();
            let listed = builder.own_element(Value::Argument(position as u32), ty);
            builder.call(COPY, Type::Void, vec![listed, pointer, constant(layout::size(ty))]);
        }
    }
    builder.add(Opcode::Ret, Type::Void, Vec::new(), Detail::None);
    builder.instructions
}

fn constant(value: u64) -> Value {
    Value::Bits(I64, vec![value])
}

fn plain_access() -> Detail {
    Detail::Memory {
        align: 1,
        volatile: false,
        ordering: None,
        scope: Default::default(),
        synchronizes: Vec::new(),
        operation: None,
    }
}

impl Builder<'_> {
    fn argument(&mut self, position: usize, source: &Source) -> Value {
        let given = Value::Argument(position as u32);
        match source {
            Source::Uniform => {
                self.reserve_dereferenceable(&given, position);
                given
            }
            Source::PerWorkItem(ty) => {
                let value = self.load_own(given, ty);
                if let Some(range) = attributes::range(&self.callee.attributes.parameters[position])
                    && layout::bits(layout::element(ty)) <= u64::BITS.into()
                {
                    let bounds = range.map(|bound| Value::Bits(layout::element(ty).clone(), vec![bound]));
                    self.last().metadata.push(("range".into(), bounds.into()));
                }
                value
            }
            Source::Pointer(Spread { spacing, period }) => {
                let part = self.add(Opcode::And, I64, vec![self.number.clone(), constant(period - 1)], Detail::None);
                let pointer = self.within_buffer(given, position, *spacing, part);
                self.reserve_dereferenceable(&pointer, position);
                pointer
            }
            Source::OnStack(StackObject { ty, align, .. }) => {
                let detail = Detail::Alloca { allocated: ty.clone(), align: *align as u32 };
                let copy = self.add(Opcode::Alloca, STACK_POINTER, vec![constant(1)], detail);
                let value = self.load_own(given, ty);
                self.add(Opcode::Store, Type::Void, vec![value, copy.clone()], plain_access());
                copy
            }
        }
    }

    /// Makes a generated buffer hold the bytes that a pointer promises, since the code may load them where the IR does not.
    fn reserve_dereferenceable(&mut self, pointer: &Value, position: usize) {
        let stated = attributes::dereferenceable(&self.callee.attributes.parameters[position]);
        if let Some(bytes) = stated.max(self.callee.pointees[position].as_ref().map(layout::size)) {
            self.within_buffer(pointer.clone(), position, bytes, constant(1));
        }
    }

    /// The pointer for the parameter at `position`, moved on by `count` times `bytes`. A generated buffer grows to there.
    fn within_buffer(&mut self, pointer: Value, position: usize, bytes: u64, count: Value) -> Value {
        let detail = Detail::ElementPointer { source: Type::Array(bytes, Type::Integer(8).into()) };
        let ty = self.callee.parameters[position].clone();
        let moved = self.add(Opcode::GetElementPtr, ty, vec![pointer, count], detail);
        self.last().flags = Flags::INBOUNDS;
        moved
    }

    fn store_result(&mut self, mut result: Value, call: &Call) {
        let ty = &call.result.ty;
        if *ty == Type::Void {
            return;
        }
        if *ty != self.callee.result {
            let opcode = if call.result.extension == Some(Extension::Sign) { Opcode::SExt } else { Opcode::ZExt };
            result = self.add(opcode, ty.clone(), vec![result], Detail::None);
        }
        let place = self.own_element(Value::Bits(BUFFER, vec![RESULTS]), ty);
        self.add(Opcode::Store, Type::Void, vec![result, place], plain_access());
    }

    fn load_own(&mut self, list: Value, ty: &Type) -> Value {
        let place = self.own_element(list, ty);
        self.add(Opcode::Load, ty.clone(), vec![place], plain_access())
    }

    /// The address of the work-item's element in a list.
    fn own_element(&mut self, list: Value, ty: &Type) -> Value {
        let detail = Detail::ElementPointer { source: ty.clone() };
        self.add(Opcode::GetElementPtr, BUFFER, vec![list, self.number.clone()], detail)
    }

    fn call(&mut self, function: &str, result: Type, mut operands: Vec<Value>) -> Value {
        let detail = Detail::Call(no_attributes(operands.len()).into());
        operands.push(Value::Global(function.into()));
        self.add(Opcode::Call, result, operands, detail)
    }

    fn add(&mut self, opcode: Opcode, result: Type, operands: Vec<Value>, detail: Detail) -> Value {
        let origin = Some(self.origin.clone());
        let flags = Flags::empty();
        self.instructions.push(Instruction { opcode, result, operands, flags, detail, metadata: Vec::new(), origin });
        Value::Instruction(self.instructions.len() as u32 - 1)
    }

    fn last(&mut self) -> &mut Instruction {
        self.instructions.last_mut().expect("one has just been added")
    }
}
