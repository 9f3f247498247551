//! Reads the subset of LLVM IR's text that the file tests use, so that they need no LLVM.
//!
//! Each instruction is on one line, and each value and block has a name. An intrinsic needs no declaration, and is named
//! without the types that it is overloaded on. Text outside the subset makes it panic.

use std::collections::{HashMap, VecDeque};

use gcndbg_passes::Flags;
use gcndbg_passes::ir::{
    AtomicOrdering, Attributes, Block, Detail, Function, Global, Instruction, KERNEL_CONVENTIONS, Module, Opcode,
    Predicate, RmwOp, Type, Value,
};

use crate::layout;
use crate::ops::Rounding;

pub fn module(text: &str) -> Module {
    let mut module = Module { data_layout: String::new(), globals: Vec::new(), functions: Vec::new() };
    let mut lines = text.lines().map(Line::new).filter(|line| !line.tokens.is_empty());
    while let Some(mut line) = lines.next() {
        if line.accept("define") {
            let body = lines.by_ref().take_while(|line| line.peek() != "}").collect();
            module.functions.push(function(line, body));
        } else if line.accept("declare") {
            module.functions.push(function(line, Vec::new()));
        } else {
            module.globals.push(line.global());
        }
    }
    let mut intrinsics = Vec::new();
    for operand in module.functions.iter().flat_map(Function::instructions).flat_map(|each| &each.operands) {
        if let Value::Global(name) = operand
            && (name.starts_with("llvm.") || name == crate::runtime::call::caller::WORK_ITEM_NUMBER)
        {
            intrinsics.push(Function { intrinsic: Some(name.clone()), ..declaration(name, Type::Void) });
        }
    }
    module.functions.extend(intrinsics);
    module
}

pub fn ty(text: &str) -> Type {
    Line::new(text).ty()
}

fn declaration(name: &str, result: Type) -> Function {
    Function {
        name: name.into(),
        intrinsic: None,
        calling_convention: 0,
        linkage: gcndbg_passes::ir::Linkage::Kept,
        attributes: Attributes::default(),
        result,
        parameters: Vec::new(),
        is_variadic: false,
        pointees: Vec::new(),
        metadata: Vec::new(),
        blocks: Vec::new(),
    }
}

/// The body, which a declaration lacks, begins with a label. Each parameter has a name.
fn function(mut header: Line, body: Vec<Line>) -> Function {
    let calling_convention = if header.accept("amdgpu_kernel") { KERNEL_CONVENTIONS[1] } else { 0 };
    let result = header.ty();
    let mut function = Function { calling_convention, ..declaration(&header.next()[1..], result) };
    let mut locals = HashMap::new();
    header.list("(", ")", |line| {
        if line.accept("...") {
            function.is_variadic = true;
            return;
        }
        function.parameters.push(line.ty());
        function.pointees.push(None);
        function.attributes.parameters.push(line.attributes());
        locals.insert(line.next().to_owned(), Value::Argument(locals.len() as u32));
    });
    while !matches!(header.peek(), "{" | "") {
        let name = header.next();
        assert!(header.accept("="), "an attribute has no value");
        function.attributes.function.push(format!("{name}={}", header.next()));
    }

    let (labels, instructions): (Vec<_>, Vec<_>) = body.iter().partition(|line| line.label().is_some());
    locals.extend(
        labels.iter().zip(0..).map(|(line, index)| (format!("%{}", line.label().unwrap()), Value::Block(index))),
    );
    locals
        .extend(instructions.iter().zip(0..).map(|(line, index)| (line.peek().to_owned(), Value::Instruction(index))));
    for line in body {
        match line.label() {
            Some(label) => function.blocks.push(Block { name: label.into(), instructions: Vec::new() }),
            None => {
                let instruction = Line { locals: Some(&locals), ..line }.instruction();
                function.blocks.last_mut().unwrap().instructions.push(instruction);
            }
        }
    }
    function
}

/// The tokens of a line that have not been read yet. Commas are left out.
struct Line<'a> {
    text: &'a str,
    tokens: VecDeque<&'a str>,
    locals: Option<&'a HashMap<String, Value>>,
}

impl<'a> Line<'a> {
    fn new(text: &'a str) -> Self {
        let is_separator = |c: char| c.is_whitespace() || c == ',';
        let is_punctuation = |c: char| "()[]{}<>=".contains(c);
        let mut tokens = VecDeque::new();
        let mut rest = text.trim_start_matches(is_separator);
        while !rest.is_empty() && !rest.starts_with(';') {
            let length = match rest.find('"') {
                // A string, or a metadata string.
                Some(open @ (0 | 1)) if !rest.starts_with(is_punctuation) => {
                    open + 2 + rest[open + 1..].find('"').unwrap()
                }
                _ => rest.find(|c| is_separator(c) || is_punctuation(c)).unwrap_or(rest.len()).max(1),
            };
            tokens.push_back(&rest[..length]);
            rest = rest[length..].trim_start_matches(is_separator);
        }
        Self { text, tokens, locals: None }
    }

    fn peek(&self) -> &'a str {
        self.tokens.front().copied().unwrap_or_default()
    }

    fn next(&mut self) -> &'a str {
        self.tokens.pop_front().unwrap_or_else(|| panic!("`{}` ends too early", self.text))
    }

    fn accept(&mut self, token: &str) -> bool {
        let is_there = self.peek() == token;
        if is_there {
            self.next();
        }
        is_there
    }

    fn expect(&mut self, token: &str) {
        assert!(self.accept(token), "`{}` has `{}` in place of `{token}`", self.text, self.peek());
    }

    /// Takes the next token if `read` makes something of it.
    fn keyword<T>(&mut self, read: impl Fn(&str) -> Option<T>) -> Option<T> {
        read(self.peek()).inspect(|_| _ = self.next())
    }

    fn number(&mut self) -> u32 {
        self.keyword(|token| token.parse().ok()).unwrap_or_else(|| panic!("`{}` lacks a number", self.text))
    }

    fn list<T>(&mut self, open: &str, close: &str, mut item: impl FnMut(&mut Self) -> T) -> Vec<T> {
        self.expect(open);
        std::iter::from_fn(|| (!self.accept(close)).then(|| item(self))).collect()
    }

    fn label(&self) -> Option<&'a str> {
        self.peek().strip_suffix(':')
    }

    fn address_space(&mut self) -> u32 {
        if self.accept("addrspace") { self.list("(", ")", Self::number)[0] } else { 0 }
    }

    fn ty(&mut self) -> Type {
        if self.peek() == "{" {
            return Type::Struct { packed: false, fields: self.list("{", "}", Self::ty) };
        }
        match self.next() {
            "void" | "label" | "metadata" => Type::Void,
            "half" => Type::Half,
            "bfloat" => Type::Bfloat,
            "float" => Type::Float,
            "double" => Type::Double,
            "ptr" => Type::Pointer { address_space: self.address_space() },
            open @ ("<" | "[") => {
                let length = self.number();
                self.expect("x");
                let element = self.ty().into();
                self.next();
                if open == "<" { Type::Vector(length, element) } else { Type::Array(length.into(), element) }
            }
            other => {
                Type::Integer(other[1..].parse().unwrap_or_else(|_| panic!("`{other}` in `{}` is no type", self.text)))
            }
        }
    }

    fn value(&mut self, ty: &Type) -> Value {
        let ty = ty.clone();
        match self.peek() {
            "<" => return Value::Aggregate(ty, self.list("<", ">", |line| line.typed().1)),
            "[" => return Value::Aggregate(ty, self.list("[", "]", |line| line.typed().1)),
            _ => {}
        }
        let token = self.next();
        match (token, token.split_at(1), layout::format(&ty)) {
            ("poison", ..) => Value::Poison(ty),
            ("undef", ..) => Value::Undef(ty),
            ("null" | "zeroinitializer", ..) => Value::Zero(ty),
            ("true" | "false", ..) => Value::Bits(ty, vec![(token == "true").into()]),
            (_, ("%", _), _) => {
                self.locals.unwrap().get(token).unwrap_or_else(|| panic!("{token} is not defined")).clone()
            }
            (_, ("@", name), _) => Value::Global(name.into()),
            (_, ("!", _), _) => Value::Other(token.into()),
            (.., Some(format)) => Value::Bits(ty, vec![format.encode(token.parse().unwrap(), Rounding::Nearest)]),
            (.., None) => {
                let number: i128 = token.parse().unwrap_or_else(|_| panic!("`{token}` in `{}` is no value", self.text));
                let words =
                    layout::leaves(&ty).unwrap().into_iter().map(|leaf| (number >> leaf.bit) as u64 & leaf.ty.mask());
                Value::Bits(ty.clone(), words.collect())
            }
        }
    }

    fn typed(&mut self) -> (Type, Value) {
        let ty = self.ty();
        let value = self.value(&ty);
        (ty, value)
    }

    /// Those of a parameter or an argument.
    fn attributes(&mut self) -> Vec<String> {
        let mut attributes = Vec::new();
        loop {
            attributes.push(match self.peek() {
                "noundef" | "nonnull" => self.next().into(),
                "align" => format!("{} {}", self.next(), self.next()),
                _ => return attributes,
            });
        }
    }

    /// As in `@table = addrspace(4) constant [2 x i32] [i32 1, i32 2]`.
    fn global(&mut self) -> Global {
        let name = self.next()[1..].into();
        self.expect("=");
        let address_space = self.address_space();
        let constant = self.next() == "constant";
        let (value_type, initializer) = self.typed();
        Global {
            name,
            address_space,
            value_type,
            align: 16,
            constant,
            internal: true,
            externally_initialized: false,
            initializer: Some(initializer),
        }
    }

    fn instruction(mut self) -> Instruction {
        let origin = self.keyword(|token| token.starts_with('%').then(|| token.into()));
        self.accept("=");
        let opcode = self.keyword(Opcode::named).unwrap_or_else(|| panic!("`{}` has no opcode", self.text));
        let mut flags: Flags =
            std::iter::from_fn(|| self.keyword(|word| Flags::from_name(&word.to_uppercase()))).collect();
        if flags.contains(Flags::INBOUNDS) {
            flags |= Flags::NUSW;
        }
        let mut operands = Vec::new();
        let (result, detail) = self.after_flags(opcode, &mut operands);
        assert!(self.tokens.is_empty(), "`{}` has `{}` left over", self.text, self.peek());
        Instruction { opcode, result, operands, flags, detail, metadata: Vec::new(), origin }
    }

    /// Reads one operand with its type, and returns the type.
    fn operand(&mut self, operands: &mut Vec<Value>) -> Type {
        let (ty, value) = self.typed();
        operands.push(value);
        ty
    }

    /// Reads the operands to the end of the line, and returns their types.
    fn all_operands(&mut self, operands: &mut Vec<Value>) -> Vec<Type> {
        std::iter::from_fn(|| (!self.tokens.is_empty()).then(|| self.operand(operands))).collect()
    }

    /// Reads the operands, and returns the type of the result and the detail.
    fn after_flags(&mut self, opcode: Opcode, operands: &mut Vec<Value>) -> (Type, Detail) {
        use Opcode::*;
        let like = |model: &Type, element: Type| match model {
            Type::Vector(length, _) => Type::Vector(*length, element.into()),
            _ => element,
        };
        match opcode {
            Call => self.call(operands),
            Load | Store | Fence | CmpXchg | AtomicRmw => self.access(opcode, operands),
            Ret | Unreachable | Br => {
                self.accept("void");
                self.all_operands(operands);
                // LLVM keeps the false successor before the true one.
                if operands.len() == 3 {
                    operands.swap(1, 2);
                }
                (Type::Void, Detail::None)
            }
            Switch => {
                self.operand(operands);
                self.operand(operands);
                let (cases, blocks): (Vec<_>, Vec<_>) =
                    self.list("[", "]", |line| (line.typed().1, line.typed().1)).into_iter().unzip();
                operands.extend(blocks);
                (Type::Void, Detail::Cases(cases))
            }
            Phi => {
                let ty = self.ty();
                let mut blocks = Vec::new();
                while self.accept("[") {
                    operands.push(self.value(&ty));
                    blocks.push(self.value(&Type::Void));
                    self.expect("]");
                }
                (ty, Detail::Incoming(blocks))
            }
            Alloca => {
                let allocated = self.ty();
                operands.push(Value::Bits(Type::Integer(32), vec![1]));
                let align = layout::align(&allocated) as u32;
                (Type::Pointer { address_space: self.address_space() }, Detail::Alloca { allocated, align })
            }
            GetElementPtr => {
                let source = self.ty();
                let types = self.all_operands(operands);
                let widest = types.iter().max_by_key(|ty| layout::length(ty)).unwrap();
                (like(widest, layout::element(&types[0]).clone()), Detail::ElementPointer { source })
            }
            Select => (self.all_operands(operands).remove(1), Detail::None),
            InsertElement => (self.all_operands(operands).remove(0), Detail::None),
            ExtractElement => (layout::element(&self.all_operands(operands)[0]).clone(), Detail::None),
            ShuffleVector => {
                let element = layout::element(&self.operand(operands)).clone();
                self.operand(operands);
                let (mask_type, Value::Aggregate(_, mask)) = self.typed() else {
                    panic!("`{}` has no mask", self.text)
                };
                let index = |value: &Value| if let Value::Bits(_, words) = value { words[0] as i32 } else { -1 };
                (like(&mask_type, element), Detail::Mask(mask.iter().map(index).collect()))
            }
            ExtractValue => {
                let aggregate = self.operand(operands);
                let index = self.number();
                (layout::field(&aggregate, index as usize).clone(), Detail::Indices(vec![index]))
            }
            InsertValue => {
                let aggregate = self.operand(operands);
                self.operand(operands);
                (aggregate, Detail::Indices(vec![self.number()]))
            }
            // The unary and binary instructions, the comparisons and the casts.
            _ => {
                let predicate = self.keyword(Predicate::named);
                let ty = self.operand(operands);
                if self.accept("to") {
                    return (self.ty(), Detail::None);
                }
                if !self.tokens.is_empty() {
                    operands.push(self.value(&ty));
                }
                match predicate {
                    Some(predicate) => (like(&ty, Type::Integer(1)), Detail::Predicate(predicate)),
                    None => (ty, Detail::None),
                }
            }
        }
    }

    fn call(&mut self, operands: &mut Vec<Value>) -> (Type, Detail) {
        let result = self.ty();
        let callee = if self.accept("asm") {
            self.accept("sideeffect");
            Value::Other(format!("ptr asm {}, {}", self.next(), self.next()))
        } else {
            self.value(&Type::Void)
        };
        let parameters = self.list("(", ")", |line| {
            let ty = line.ty();
            let attributes = line.attributes();
            operands.push(line.value(&ty));
            attributes
        });
        operands.push(callee);
        (result, Detail::Call(Box::new(Attributes { parameters, ..Attributes::default() })))
    }

    fn access(&mut self, opcode: Opcode, operands: &mut Vec<Value>) -> (Type, Detail) {
        self.accept("atomic");
        let volatile = self.accept("volatile");
        let operation = self.keyword(RmwOp::named);
        let loaded = if opcode == Opcode::Load { self.ty() } else { Type::Void };
        let mut last = Type::Void;
        while !matches!(self.peek(), "" | "align") && AtomicOrdering::named(self.peek()).is_none() {
            last = self.operand(operands);
        }
        let ordering = self.keyword(AtomicOrdering::named);
        // A `cmpxchg` has a second one, for when it fails.
        self.keyword(AtomicOrdering::named);
        let align = if self.accept("align") { self.number() } else { 1 };
        let result = match opcode {
            Opcode::AtomicRmw => last,
            Opcode::CmpXchg => Type::Struct { packed: false, fields: vec![last, Type::Integer(1)] },
            _ => loaded,
        };
        (
            result,
            Detail::Memory {
                align,
                volatile,
                ordering,
                scope: Default::default(),
                synchronizes: Vec::new(),
                operation,
            },
        )
    }
}
