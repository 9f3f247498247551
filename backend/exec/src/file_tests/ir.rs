//! Runs the file tests of the interpreter.
//!
//! A test's lines become the body of a kernel, which first loads each given value and at last stores each expected one.
//! What is stored keeps its shadow, so a test can expect poison or undef as well as bits.

use std::collections::BTreeSet;
use std::sync::{Arc, LazyLock};

use gcndbg_isa::Subtarget;
use gcndbg_passes::ir::{self, Function, Module, Opcode, Unit};
use rayon::prelude::*;

use super::gcn_format::Value;
use super::ir_format::{self, Binding, Scalar, Test};
use super::ir_text;
use crate::interpreter::read::intrinsic;
use crate::interpreter::shadow::{LaneValue, Nondeterminism, Shadow};
use crate::interpreter::{self, Expected, NoSupply, Program, Work};
use crate::layout::{self, Leaf};
use crate::runtime::dispatch::Allocation;
use crate::runtime::kernel::Kernel;
use crate::runtime::launch::{Argument, Buffer, Launch};
use crate::runtime::pages::split;

const MEMORY_BYTES: usize = 4096;
/// The room for one value of one work-item, in the buffers of given and of expected values.
const SLOT_BYTES: usize = 128;
const EXPECTED: Allocation = Allocation::Argument(2);
const STEP_LIMIT: u64 = 100_000;

/// The interpreter does not model these, and a run that comes to one stops.
const UNMODELLED_OPCODES: [Opcode; 12] = {
    use Opcode::*;
    [
        IndirectBr,
        Invoke,
        Resume,
        CallBr,
        LandingPad,
        CleanupRet,
        CatchRet,
        CatchSwitch,
        CatchPad,
        CleanupPad,
        VaArg,
        Unknown,
    ]
};

/// For each test, its module if it has passed, and otherwise why it has failed.
static RUNS: LazyLock<Vec<Result<Module, String>>> = LazyLock::new(|| {
    let files = super::files("ir", "test");
    let tests: Vec<_> =
        files.iter().flat_map(|(path, text)| ir_format::read(&path.display().to_string(), text)).collect();
    tests.par_iter().map(|test| run(test).map_err(|why| format!("{}: {why}", test.name))).collect()
});

#[test]
fn ir_files_give_their_expected_values() {
    let failures: Vec<_> = RUNS.iter().filter_map(|run| run.as_ref().err().cloned()).collect();
    assert!(failures.is_empty(), "{} tests failed:\n{}", failures.len(), failures.join("\n"));
}

#[test]
fn ir_files_have_every_opcode_and_every_intrinsic() {
    let functions = || RUNS.iter().flatten().flat_map(|module| &module.functions);
    let mut tested: BTreeSet<_> = functions().flat_map(Function::instructions).map(|each| each.opcode.name()).collect();
    tested.extend(functions().filter_map(|function| function.intrinsic.as_deref()));
    let opcodes = Opcode::ALL.iter().filter(|opcode| !UNMODELLED_OPCODES.contains(opcode)).map(|opcode| opcode.name());
    let all = opcodes.chain(intrinsic::rows().map(|(name, _)| name));
    let untested: Vec<_> = all.filter(|name| !tested.contains(name)).collect();
    assert!(untested.is_empty(), "no passing test in tests/ir has these {}: {}", untested.len(), untested.join(" "));
}

fn run(test: &Test) -> Result<Module, String> {
    let subtarget = Subtarget::named(&test.processor).ok_or("its processor is not modelled")?;
    let module = ir_text::module(&module_text(test));
    let chosen =
        ir::Subtarget { cpu: test.processor.clone(), features: format!("wavefrontsize{}", subtarget.wave_size) };
    let unit = Arc::new(Unit {
        module: module.clone(),
        triple: "amdgcn-amd-amdhsa".into(),
        code_object_version: 5,
        contracts: false,
        optimized: false,
        release: 22,
        subtargets: vec![("test".into(), chosen)],
    });
    let kernel = Kernel::new(&unit, 0).map_err(|why| why.to_string())?;
    let size = test.workgroup_size();
    let items = size * test.groups;
    let buffers = [vec![0; MEMORY_BYTES], given_bytes(test, items), vec![0; SLOT_BYTES * test.expected.len() * items]];
    let launch = Launch {
        kernel: None,
        grid: [items as u32, 1, 1],
        workgroup: [size as u32, 1, 1],
        only: Vec::new(),
        lds: None,
        arguments: buffers.map(|bytes| Argument::Buffer(Buffer::of(bytes))).into(),
        exec: None,
        heap: None,
        variables: Default::default(),
    };
    let limit = Work { steps: STEP_LIMIT, effort: u64::MAX, ..Work::default() };
    let outcome = interpreter::run(&Program::new(unit, subtarget), &kernel, &launch, &mut NoSupply, limit);
    check_ending(test, &outcome)?;
    for (position, binding) in test.expected.iter().enumerate() {
        for item in 0..binding.values.len() {
            let slot = SLOT_BYTES * (item * test.expected.len() + position);
            for (leaf, scalar) in scalars(binding, item) {
                let actual = stored(&outcome, slot, &leaf).ok_or("a work-item has not come to the end")?;
                if !accepts(scalar, actual, &leaf, item) {
                    return Err(format!("{} of work-item {item} is {actual:x?} at bit {}", binding.name, leaf.bit));
                }
            }
        }
    }
    Ok(module)
}

fn module_text(test: &Test) -> String {
    let slot = |buffer: &str, count: usize, position: usize| {
        let ty = format!("[{count} x [{SLOT_BYTES} x i8]]");
        format!("%{buffer}.{position} = getelementptr {ty}, ptr addrspace(1) %{buffer}, i32 %id, i32 {position}\n")
    };
    let mut text = format!(
        "define amdgpu_kernel void @test(ptr addrspace(1) %mem, ptr addrspace(1) %given, ptr addrspace(1) %expected) {} {{
         entry:
         %id.local = call i32 @llvm.amdgcn.workitem.id.x()
         %id.group = call i32 @llvm.amdgcn.workgroup.id.x()
         %id.first = mul i32 %id.group, {}
         %id = add i32 %id.first, %id.local\n",
        test.attributes,
        test.workgroup_size()
    );
    for (position, Binding { ty, name, .. }) in test.given.iter().enumerate() {
        text += &slot("given", test.given.len(), position);
        text += &format!("{name} = load {ty}, ptr addrspace(1) %given.{position}\n");
    }
    text += &test.body;
    for (position, Binding { ty, name, .. }) in test.expected.iter().enumerate() {
        text += &slot("expected", test.expected.len(), position);
        text += &format!("store {ty} {name}, ptr addrspace(1) %expected.{position}\n");
    }
    text + "ret void\n}\n" + &test.definitions
}

/// Each scalar of a value in one work-item, with where it lies. Lists that are too short repeat.
fn scalars(binding: &Binding, item: usize) -> impl Iterator<Item = (Leaf, &Scalar)> {
    let leaves = layout::leaves(&ir_text::ty(&binding.ty)).unwrap();
    leaves.into_iter().zip(binding.values[item % binding.values.len()].iter().cycle())
}

fn bits_of(value: &Value, item: usize) -> u64 {
    value.bits(&|name| (name == "id").then_some(item as i64)).unwrap_or_default()
}

fn given_bytes(test: &Test, items: usize) -> Vec<u8> {
    let mut bytes = vec![0; SLOT_BYTES * test.given.len() * items];
    for (number, slot) in bytes.chunks_mut(SLOT_BYTES).enumerate() {
        let item = number / test.given.len();
        for (leaf, scalar) in scalars(&test.given[number % test.given.len()], item) {
            let (Scalar::Exact(value) | Scalar::Approximate(value)) = scalar else {
                panic!("{}: only bits can be given", test.name)
            };
            layout::deposit(slot, &leaf, bits_of(value, item));
        }
    }
    bytes
}

fn check_ending(test: &Test, outcome: &Expected) -> Result<(), String> {
    let mut scalars = test.expected.iter().flat_map(|binding| binding.values.iter().flatten());
    // To store poison for the test to see is itself undefined.
    let stores_poison = scalars.any(|scalar| matches!(scalar, Scalar::Poison));
    let stop = outcome.stop.as_ref().map(|stop| format!("{stop:?}"));
    let endings =
        [(&test.undefined, &outcome.undefined), (&test.open_choice, &outcome.open_choice), (&test.stop, &stop)];
    for ending in endings {
        match ending {
            (None, None) => {}
            (None, Some(message)) if stores_poison && message.starts_with("poison reaches") => {}
            (Some(part), Some(message)) if message.contains(part) => {}
            (expected, actual) => return Err(format!("the run has ended with {actual:?}, and not {expected:?}")),
        }
    }
    Ok(())
}

/// What a scalar of the value in one slot has been stored as.
fn stored(outcome: &Expected, slot: usize, leaf: &Leaf) -> Option<LaneValue> {
    let (_, pages) = outcome.results.iter().find(|(allocation, _)| *allocation == EXPECTED)?;
    let mut value = LaneValue::default();
    for index in 0..leaf.bytes() {
        let (page, within) = split((slot + leaf.bit as usize / 8 + index) as i64);
        let byte = pages.get(page)?[within]?;
        value.bits |= u64::from(byte.value) << (8 * index);
        value.shadow = value.shadow.beside(Shadow::of_tag(byte.tag, index));
    }
    Some(value)
}

fn accepts(scalar: &Scalar, actual: LaneValue, leaf: &Leaf, item: usize) -> bool {
    let is_poison = actual.shadow.cause().is_some();
    let is_open = actual.shadow.open_mask() & leaf.ty.mask() != 0;
    let has = |value: &Value| value.accepts(actual.bits, leaf.ty.bits(), &|name| (name == "id").then_some(item as i64));
    let range = leaf.ty.format().and_then(|format| actual.range(format));
    match scalar {
        Scalar::Poison => is_poison,
        _ if is_poison => false,
        Scalar::Exact(value) => !is_open && has(value),
        Scalar::Approximate(value) => has(value),
        Scalar::Open(reason) => is_open && actual.shadow.nondeterminism() == *reason,
        Scalar::Between(low, high) => leaf.ty.format().zip(range).is_some_and(|(format, range)| {
            [low, high].map(|bound| format.rank(bits_of(bound, item))) == [range.low, range.high]
        }),
        Scalar::Nan(nan) => range.is_some_and(|range| range.nan == *nan && !range.has_numbers()),
        Scalar::Unbounded => range.is_none() && actual.shadow.nondeterminism() == Nondeterminism::Rounding,
    }
}
