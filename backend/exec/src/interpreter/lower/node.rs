//! The generic nodes of a DAG and the generic instructions of GlobalISel, in terms of the IR's own operations.
//!
//! A name is LLVM's opcode in lower case. GlobalISel has no float types, so an operation says what it takes as a float.

use gcndbg_passes::Flags;
use gcndbg_passes::ir::{Detail, Instruction, Type, Value};

use super::shape::{as_floats, as_integers, floats, integers, like, width};
use super::{Lowered, Lowering, Operand};
use crate::layout;

pub struct Node<'a> {
    /// The target's own begin with `hw.`, and intrinsics with `llvm.`.
    pub name: &'a str,
    pub flags: Flags,
    /// Its predicate, its mask or the like.
    pub word: &'a str,
    pub results: &'a [Type],
}

/// Those that differ from the IR's only in name.
#[rustfmt::skip]
const INTEGER: [(&str, &str); 26] = [
    ("add", "add"), ("sub", "sub"), ("mul", "mul"), ("sdiv", "sdiv"), ("udiv", "udiv"), ("srem", "srem"), ("urem", "urem"),
    ("and ptrmask", "and"), ("or", "or"), ("xor", "xor"), ("shl", "shl"), ("srl lshr", "lshr"), ("sra ashr", "ashr"),
    ("fshl", "fshl"), ("fshr", "fshr"), ("smin", "smin"), ("smax", "smax"), ("umin", "umin"), ("umax", "umax"),
    ("uaddsat", "uadd.sat"), ("saddsat", "sadd.sat"), ("usubsat", "usub.sat"), ("ssubsat", "ssub.sat"),
    ("ushlsat", "ushl.sat"), ("sshlsat", "sshl.sat"), ("ptradd ptr_add", "add"),
];
#[rustfmt::skip]
const FLOAT: [(&str, &str); 31] = [
    ("fadd", "fadd"), ("fsub", "fsub"), ("fmul hw.fmul_w_chain", "fmul"), ("fdiv", "fdiv"), ("frem", "frem"),
    ("fma hw.fma_w_chain", "fma"), ("fmuladd", "fmuladd"), ("fneg", "fneg"), ("fabs", "fabs"), ("fsqrt", "sqrt"),
    ("fcanonicalize", "canonicalize"), ("fminnum_ieee", "minnum"), ("fmaxnum_ieee", "maxnum"),
    ("fminnum fminimumnum", "minimumnum"), ("fmaxnum fmaximumnum", "maximumnum"), ("fminimum", "minimum"),
    ("fmaximum", "maximum"), ("ffloor", "floor"), ("fceil", "ceil"), ("ftrunc intrinsic_trunc", "trunc"),
    ("frint fnearbyint froundeven intrinsic_roundeven", "rint"), ("fround intrinsic_round", "round"), ("fexp", "exp"),
    ("fexp2", "exp2"), ("fexp10", "exp10"), ("flog", "log"), ("flog2", "log2"), ("flog10", "log10"), ("fsin", "sin"),
    ("fcos", "cos"), ("fpow", "pow"),
];

pub(super) fn named<'a>(table: &[(&str, &'a str)], name: &str) -> Option<&'a str> {
    table.iter().find(|(names, _)| names.split(' ').any(|own| own == name)).map(|(_, meaning)| *meaning)
}

impl Lowering<'_> {
    pub(super) fn node(&mut self, node: &Node, operands: &[Operand]) -> Lowered<Vec<Operand>> {
        let (name, to) = (node.name, node.results.first().unwrap_or(&Type::Void));
        if let Some(operation) = named(&INTEGER, name) {
            let each = operands
                .iter()
                .map(|operand| self.resized(operand, to, if name.starts_with("ptr") { "sext" } else { "zext" }));
            let operands = each.collect::<Lowered<Vec<_>>>()?;
            return Ok(vec![self.flagged(operation, node, &operands, &integers(to))?]);
        } else if let Some(operation) = named(&FLOAT, name) {
            return Ok(vec![self.flagged(
                operation,
                node,
                &operands.iter().map(as_floats).collect::<Vec<_>>(),
                &floats(to),
            )?]);
        } else if name.starts_with("hw.") || name.starts_with("llvm.") {
            return self.target_node(node, operands);
        }
        let single = match self.rearrangement(node, operands, to)? {
            None => self.real_node(node, operands, to)?,
            found => found,
        };
        single.map_or_else(|| self.integer_node(node, operands, to), |value| Ok(vec![value]))
    }

    fn rearrangement(&mut self, node: &Node, operands: &[Operand], to: &Type) -> Lowered<Option<Operand>> {
        let (element, step) = (layout::element(to), u64::from(width(to)));
        let given = |this: &Self, index: &Operand| {
            this.known(index).map_or(Value::Block(0), |bits| Value::Bits(Type::Void, vec![bits]))
        };
        Ok(Some(match (node.name, operands) {
            ("bitcast" | "ptrtoint" | "inttoptr" | "freeze" | "constant_fold_barrier", [value]) => {
                self.slice(value, 0, to)?
            }
            (name, [value, ..]) if name.starts_with("assert") => self.slice(value, 0, to)?,
            ("truncate" | "trunc" | "zero_extend" | "zext", [value]) => self.resized(value, to, "zext")?,
            ("sign_extend" | "sext", [value]) => self.resized(value, to, "sext")?,
            ("any_extend" | "anyext", [value]) => self.any_extended(value, to)?,
            ("sign_extend_inreg" | "sext_inreg", [value, bits]) => {
                let narrow = self.resized(value, &like(to, Type::Integer(self.known(bits)? as u32)), "zext")?;
                self.resized(&narrow, to, "sext")?
            }
            ("zero_extend_vector_inreg" | "sign_extend_vector_inreg" | "any_extend_vector_inreg", [value]) => {
                let low = self.slice(value, 0, &like(to, layout::element(&value.ty).clone()))?;
                return self.rearrangement(
                    &Node { name: node.name.trim_end_matches("_vector_inreg"), ..*node },
                    &[low],
                    to,
                );
            }
            ("build_pair" | "merge_values" | "concat_vectors", _) => self.concatenated(operands, to)?,
            ("build_vector" | "build_vector_trunc" | "scalar_to_vector", _) => {
                let mut parts =
                    operands.iter().map(|each| self.slice(each, 0, element)).collect::<Lowered<Vec<_>>>()?;
                parts.push(self.dirt(to)?);
                self.concatenated(&parts, to)?
            }
            ("extract_element", [value, index]) => self.slice(value, self.known(index)? * layout::bits(to), to)?,
            ("extract_subvector", [value, index]) => self.slice(value, self.known(index)? * step, to)?,
            ("extract", [value, bit]) => self.slice(value, self.known(bit)?, to)?,
            ("insert_subvector" | "insert", [whole, part, at]) => {
                let start = self.known(at)? * if node.name == "insert" { 1 } else { step };
                let end = start + layout::bits(&part.ty);
                let [below, above] = [(0, start), (end, layout::bits(to).saturating_sub(end))]
                    .map(|(bit, bits)| self.slice(whole, bit, &Type::Integer(bits as u32)));
                self.concatenated(&[below?, part.clone(), above?], to)?
            }
            ("extract_vector_elt", [vector, index]) => {
                let regs = self.indexed(vector, None, index, &given(self, index))?;
                self.any_extended(&Operand { regs, ty: layout::element(&vector.ty).clone() }, to)?
            }
            ("insert_vector_elt", [vector, value, index]) => {
                let value = self.slice(value, 0, element)?;
                Operand { regs: self.indexed(vector, Some(&value), index, &given(self, index))?, ty: to.clone() }
            }
            ("vector_shuffle" | "shuffle_vector", [first, second]) => {
                let (all, dirt): (Vec<_>, _) =
                    (first.elements().chain(second.elements()).collect(), self.dirt(element)?);
                let pick = |index: &str| {
                    index.trim().parse().ok().and_then(|index: usize| all.get(index)).unwrap_or(&dirt).regs.clone()
                };
                Operand { regs: node.word.split(',').flat_map(pick).collect(), ty: to.clone() }
            }
            ("select" | "vselect", [condition, yes, no]) => self.chosen(condition, yes, no)?,
            ("select_cc", [a, b, yes, no]) => {
                let condition = self.compared(node, a, b)?;
                self.chosen(&condition, yes, no)?
            }
            ("setcc" | "icmp" | "fcmp" | "fsetcc" | "fsetccs", [a, b]) => self.compared(node, a, b)?,
            ("addrspacecast" | "addrspace_cast", [value, from, into]) => {
                let [from, into] = [from, into].map(|space| {
                    self.known(space).map(|space| like(to, Type::Pointer { address_space: space as u32 }))
                });
                self.apply("addrspacecast", &[&Operand { regs: value.regs.clone(), ty: from? }], &into?)?
            }
            ("get_rounding", _) => self.apply("get.rounding", &[], to)?,
            ("set_rounding", [rounding]) => self.apply("set.rounding", &[rounding], to)?,
            _ => return Ok(None),
        }))
    }

    fn real_node(&mut self, node: &Node, operands: &[Operand], to: &Type) -> Lowered<Option<Operand>> {
        let (name, Some(first)) = (node.name, operands.first()) else { return Ok(None) };
        let (a, real) = (as_floats(first), floats(to));
        let small = if name.contains("bf16") { Type::Bfloat } else { Type::Half };
        let (operation, operands, to) = match (name, operands) {
            ("fp_round" | "fptrunc", _) if width(to) == width(&a.ty) => return Ok(Some(a)),
            ("fp_round" | "fptrunc" | "fp_extend" | "fpext", _) => ("fptrunc", vec![a], real),
            ("fp16_to_fp" | "bf16_to_fp", _) => ("fpext", vec![self.slice(first, 0, &small)?], real),
            ("fp_to_fp16" | "fp_to_bf16", _) => ("fptrunc", vec![a], small),
            ("sint_to_fp" | "sitofp", _) => ("sitofp", vec![first.clone()], real),
            ("uint_to_fp" | "uitofp", _) => ("uitofp", vec![first.clone()], real),
            ("fp_to_sint" | "fptosi", _) => ("fptosi", vec![a], to.clone()),
            ("fp_to_uint" | "fptoui", _) => ("fptoui", vec![a], to.clone()),
            ("fp_to_sint_sat" | "fptosi_sat" | "fp_to_uint_sat" | "fptoui_sat", [_, bits @ ..]) => {
                let bits = bits.first().map_or(Ok(width(to).into()), |bits| self.known(bits))?;
                let (operation, extension) =
                    if name.contains("si") { ("fptosi.sat", "sext") } else { ("fptoui.sat", "zext") };
                let narrow = self.apply(operation, &[&a], &like(to, Type::Integer(bits as u32)))?;
                return self.resized(&narrow, to, extension).map(Some);
            }
            ("lround" | "llround" | "lrint" | "llrint", _) => (name, vec![a], to.clone()),
            ("intrinsic_lrint" | "intrinsic_llrint", _) => ("lrint", vec![a], to.clone()),
            ("fldexp", [_, exponent]) => ("ldexp", vec![a, exponent.clone()], real),
            ("fpowi", [_, exponent]) => ("powi", vec![a, exponent.clone()], real),
            ("is_fpclass", [_, mask]) => ("is.fpclass", vec![a, mask.clone()], like(to, Type::Integer(1))),
            ("fmad", [_, b, c]) => ("fadd", vec![self.apply("fmul", &[&a, &as_floats(b)], &real)?, as_floats(c)], real),
            ("fcopysign", [_, sign]) => {
                let zero = self.splat(&integers(&sign.ty), 0)?;
                let is_negative = self.apply("slt", &[&as_integers(sign), &zero], &like(&sign.ty, Type::Integer(1)))?;
                let positive = self.apply("fabs", &[&a], &real)?;
                let negative = self.apply("fneg", &[&positive], &real)?;
                return self.chosen(&is_negative, &negative, &positive).map(Some);
            }
            ("fptrunc_round" | "intrinsic_fptrunc_round", [_, rounding]) => {
                let words = ["towardzero", "tonearest\"", "upward", "downward"];
                let word = words.get(self.known(rounding)? as usize).ok_or(name)?;
                return self.flagged("fptrunc.round", &Node { word, ..*node }, &[a], &real).map(Some);
            }
            _ if name.starts_with("vecreduce_") => {
                let operation = name.trim_start_matches("vecreduce_").trim_start_matches("seq_");
                let operands: Vec<_> =
                    operands.iter().map(if operation.starts_with('f') { as_floats } else { as_integers }).collect();
                let total = self.flagged(
                    &format!("vector.reduce.{operation}"),
                    node,
                    &operands,
                    layout::element(&operands[0].ty),
                )?;
                return self.any_extended(&total, to).map(Some);
            }
            _ => return Ok(None),
        };
        self.flagged(operation, node, &operands, &to).map(Some)
    }

    fn integer_node(&mut self, node: &Node, operands: &[Operand], to: &Type) -> Lowered<Vec<Operand>> {
        let (name, ty) = (node.name, &operands.first().ok_or(node.name)?.ty);
        let is_signed = name.starts_with('s') || name.ends_with('s');
        let (sign, extension) = if is_signed { ("s", "sext") } else { ("u", "zext") };
        let (bits, flags, double) = (width(ty), like(ty, Type::Integer(1)), like(ty, Type::Integer(2 * width(ty))));
        Ok(match (name, operands) {
            ("unmerge_values", [whole]) => (0..)
                .zip(node.results)
                .map(|(index, ty)| self.slice(whole, index * layout::bits(ty), ty))
                .collect::<Lowered<_>>()?,
            ("ffrexp", [a]) => {
                let exponent = node.results.get(1).ok_or(name)?;
                vec![
                    self.apply("frexp.mantissa", &[&as_floats(a)], &floats(ty))?,
                    self.apply("frexp.exponent", &[&as_floats(a)], exponent)?,
                ]
            }
            (
                "bswap" | "bitreverse" | "ctpop" | "abs" | "ctlz" | "cttz" | "ctlz_zero_undef" | "cttz_zero_undef",
                [a],
            ) => {
                let zero_is_poison = self.splat(&Type::Integer(1), name.ends_with("undef").into())?;
                let count = self.apply(name.trim_end_matches("_zero_undef"), &[a, &zero_is_poison], ty)?;
                vec![self.resized(&count, to, "zext")?]
            }
            ("parity", [a]) => {
                let (count, one) = (self.apply("ctpop", &[a], ty)?, self.splat(ty, 1)?);
                vec![self.apply("and", &[&count, &one], ty)?]
            }
            ("rotl" | "rotr", [a, amount]) => self
                .node(&Node { name: &name.replace("rot", "fsh"), ..*node }, &[a.clone(), a.clone(), amount.clone()])?,
            ("scmp" | "ucmp", [a, b]) => vec![self.apply(name, &[a, b], to)?],
            ("sdivrem" | "udivrem", [a, b]) => ["div", "rem"]
                .into_iter()
                .map(|part| self.apply(&format!("{sign}{part}"), &[a, b], ty))
                .collect::<Lowered<_>>()?,
            ("abds" | "abdu", [a, b]) => {
                let [most, least] = ["max", "min"].map(|end| self.apply(&format!("{sign}{end}"), &[a, b], ty));
                vec![self.apply("sub", &[&most?, &least?], ty)?]
            }
            (
                "mulhu" | "mulhs" | "umulh" | "smulh" | "umul_lohi" | "smul_lohi" | "avgflooru" | "avgfloors"
                | "avgceilu" | "avgceils",
                [a, b],
            ) => {
                let (a, b, is_mean) = (
                    self.resized(a, &double, extension)?,
                    self.resized(b, &double, extension)?,
                    name.starts_with("avg"),
                );
                let (whole, up) = (
                    self.apply(if is_mean { "add" } else { "mul" }, &[&a, &b], &double)?,
                    self.splat(&double, name.contains("ceil").into())?,
                );
                let (whole, shift) = (
                    self.apply("add", &[&whole, &up], &double)?,
                    self.splat(&double, if is_mean { 1 } else { bits.into() })?,
                );
                let high = self.apply("lshr", &[&whole, &shift], &double)?;
                [whole, high]
                    .iter()
                    .skip(usize::from(!name.ends_with("lohi")))
                    .map(|part| self.resized(part, ty, "zext"))
                    .collect::<Lowered<_>>()?
            }
            ("uaddo" | "saddo" | "usubo" | "ssubo" | "umulo" | "smulo", [a, b]) => {
                let both = Type::Struct { packed: true, fields: vec![ty.clone(), flags.clone()] };
                let mut regs = self.apply(&format!("{}.with.overflow", &name[..4]), &[a, b], &both)?.regs;
                let overflow = Operand { regs: regs.split_off(a.regs.len()), ty: flags };
                vec![Operand { regs, ty: ty.clone() }, overflow]
            }
            ("uaddo_carry" | "usubo_carry" | "uadde" | "usube", [a, b, carry]) => {
                let carry = self.resized(carry, &flags, "zext")?;
                let (step, carry) =
                    (Node { name: &format!("{}o", &name[..4]), ..*node }, self.resized(&carry, ty, "zext")?);
                let first = self.integer_node(&step, &[a.clone(), b.clone()], to)?;
                let second = self.integer_node(&step, &[first[0].clone(), carry], to)?;
                vec![second[0].clone(), self.apply("or", &[&first[1], &second[1]], &flags)?]
            }
            ("ubfx" | "sbfx", [a, first, count]) => {
                let (first, count, all) =
                    (self.resized(first, ty, "zext")?, self.resized(count, ty, "zext")?, self.splat(ty, bits.into())?);
                let (low, unused) = (self.apply("lshr", &[a, &first], ty)?, self.apply("sub", &[&all, &count], ty)?);
                let top = self.apply("shl", &[&low, &unused], ty)?;
                let (field, zero) =
                    (self.apply(if is_signed { "ashr" } else { "lshr" }, &[&top, &unused], ty)?, self.splat(ty, 0)?);
                let is_empty = self.apply("eq", &[&count, &zero], &flags)?;
                vec![self.chosen(&is_empty, &zero, &field)?]
            }
            _ => return Err(name.into()),
        })
    }

    /// An instruction or an intrinsic of the IR, with the node's flags and word.
    pub(super) fn flagged(&mut self, name: &str, node: &Node, operands: &[Operand], to: &Type) -> Lowered<Operand> {
        Ok(Operand { regs: self.intrinsic(name, &instruction(node, to), operands)?, ty: to.clone() })
    }

    pub(super) fn apply(&mut self, name: &str, operands: &[&Operand], to: &Type) -> Lowered<Operand> {
        let operands: Vec<_> = operands.iter().copied().cloned().collect();
        self.flagged(name, &Node { name, flags: Flags::empty(), word: "", results: &[] }, &operands, to)
    }

    /// The word is a predicate of the IR's, or one of the DAG's condition codes without its `set`.
    pub(super) fn compared(&mut self, node: &Node, a: &Operand, b: &Operand) -> Lowered<Operand> {
        let (word, ty) = (node.word.trim_end_matches('2'), like(&a.ty, Type::Integer(1)));
        let is_real = node.name == "fcmp" || layout::format(layout::element(&a.ty)).is_some();
        let predicate = match (word, is_real) {
            ("o", _) => "ord".into(),
            ("uo", _) => "uno".into(),
            // Where it says nothing of NaN, the target takes these.
            ("ne", true) => "une".into(),
            ("eq" | "gt" | "ge" | "lt" | "le", true) => format!("o{word}"),
            ("gt" | "ge" | "lt" | "le", false) => format!("s{word}"),
            _ => word.into(),
        };
        if !is_real {
            return self.apply(&predicate, &[a, b], &ty);
        }
        let instruction = instruction(node, &ty);
        let regs = self.elementwise(&[as_floats(a), as_floats(b)], &ty, |this, pair, _| {
            this.real_comparison(&predicate, &instruction, pair)
        })?;
        Ok(Operand { regs, ty })
    }

    fn chosen(&mut self, condition: &Operand, yes: &Operand, no: &Operand) -> Lowered<Operand> {
        let (bits, leaves) =
            (self.resized(condition, &like(&condition.ty, Type::Integer(1)), "zext")?.regs, layout::leaves(&yes.ty)?);
        let each = (leaves.len() / bits.len()).max(1);
        let pairs = yes
            .regs
            .iter()
            .zip(self.slice(no, 0, &yes.ty)?.regs)
            .zip(leaves)
            .zip(bits.iter().flat_map(|bit| vec![*bit; each]));
        Ok(Operand {
            regs: pairs.map(|(((&yes, no), leaf), bit)| self.select(bit, yes, no, leaf.ty)).collect(),
            ty: yes.ty.clone(),
        })
    }
}

fn instruction(node: &Node, result: &Type) -> Instruction {
    let (operands, detail) = (vec![Value::Other(node.word.into())], Detail::None);
    Instruction {
        opcode: gcndbg_passes::ir::Opcode::Call,
        result: result.clone(),
        operands,
        flags: node.flags,
        detail,
        metadata: Vec::new(),
        origin: None,
    }
}
