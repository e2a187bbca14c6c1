//! Running calls in Cranelift's interpreter.

use cranelift_codegen::data_value::DataValue;
use cranelift_codegen::ir::{AbiParam, Function, Inst, InstructionData, LibCall, Opcode, TrapCode};
use cranelift_interpreter::environment::FunctionStore;
use cranelift_interpreter::interpreter::{self, InterpreterError, InterpreterState, LibCallValues};
use cranelift_interpreter::step::{ControlFlow, CraneliftTrap};
use cranelift_reader::Invocation;

use super::catch;
use super::test::{Outcome, Runner, are_equal, name_in_calls};

/// The most instructions that one call may run.
const FUEL: u64 = 200_000;
/// The interpreter recurses with each call, even a tail call, and each instruction can be one. Unused pages cost nothing.
const STACK_BYTES: usize = FUEL as usize * 8192;
/// The interpreter fills a function's stack slots as it enters.
const MAX_FRAME_BYTES: u64 = 1 << 24;

pub struct Interpreter;

impl Runner for Interpreter {
    fn run(&mut self, functions: &[Function], calls: &[&Invocation]) -> Vec<Outcome> {
        let refuse = |reason: &str| calls.iter().map(|_| Outcome::Unsupported(reason.to_owned())).collect();
        let frame = |function: &Function| function.sized_stack_slots.values().map(|slot| u64::from(slot.size)).sum();
        if functions.iter().map(frame).any(|bytes: u64| bytes > MAX_FRAME_BYTES) {
            return refuse(&format!("a function has more than {MAX_FRAME_BYTES} bytes of stack slots"));
        }
        let mut store = FunctionStore::default();
        for function in functions {
            if store.index_of(&format!("%{}", name_in_calls(function))).is_some() {
                return refuse("two functions of the file have one name");
            }
            store.add(format!("%{}", name_in_calls(function)), function);
        }
        let run_all = || calls.iter().map(|invocation| call(store.clone(), invocation)).collect();
        std::thread::scope(|scope| {
            match std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, run_all) {
                Ok(thread) => thread.join().expect("the interpreter's panics are caught"),
                Err(error) => refuse(&format!("the interpreter cannot start: {error}")),
            }
        })
    }

    fn doubt(&self, function: &Function, outcome: &Outcome, expected: &[DataValue]) -> Option<&'static str> {
        let (dfg, layout) = (&function.dfg, &function.layout);
        let has = |test: &dyn Fn(Inst) -> bool| layout.blocks().flat_map(|block| layout.block_insts(block)).any(test);
        let is = |inst: Inst, opcode: Opcode| dfg.insts[inst].opcode() == opcode;
        let leaves_its_slot = |inst: Inst| {
            matches!(dfg.insts[inst], InstructionData::StackAddr { stack_slot, offset, .. }
                if i64::from(offset) >= function.sized_stack_slots[stack_slot].size.into())
        };
        let makes_vector = |inst: Inst| {
            is(inst, Opcode::Bitcast)
                && dfg.value_type(dfg.first_result(inst)).is_vector()
                && !dfg.value_type(dfg.inst_args(inst)[0]).is_vector()
        };
        let traps = |code| matches!(outcome, Outcome::Traps(trap) if *trap == CraneliftTrap::User(code).to_string());
        match outcome {
            _ if traps(TrapCode::INTEGER_OVERFLOW)
                && has(&|it| is(it, Opcode::Srem))
                && !has(&|it| is(it, Opcode::Sdiv)) =>
            {
                Some("the interpreter traps on `srem` of the least integer by -1, which is 0")
            }
            _ if traps(TrapCode::HEAP_OUT_OF_BOUNDS) && has(&leaves_its_slot) => {
                Some("it reaches past a stack slot, so it depends on a back end's frame")
            }
            Outcome::Returns(_) if has(&makes_vector) => {
                Some("the interpreter loses lanes in a `bitcast` of a scalar to a vector")
            }
            Outcome::Returns(values) if differ_only_in_nans(&function.signature.returns, values, expected) => {
                Some("it returns another NaN, and processors differ in those")
            }
            _ => None,
        }
    }
}

fn differ_only_in_nans(types: &[AbiParam], ours: &[DataValue], theirs: &[DataValue]) -> bool {
    let as_one_nan = |values: &[DataValue]| -> Vec<Option<Vec<u8>>> {
        let lanes = types.iter().zip(values).flat_map(|(AbiParam { value_type: ty, .. }, value)| {
            let mut bytes = [0; 16];
            value.write_to_slice_le(&mut bytes);
            let is_nan = |lane: &[u8]| match DataValue::read_from_slice_le(lane, ty.lane_type()) {
                DataValue::F32(it) => it.is_nan(),
                DataValue::F64(it) => it.is_nan(),
                _ => false,
            };
            let lanes = bytes.chunks(ty.lane_type().bytes() as usize).take(ty.lane_count() as usize);
            Vec::from_iter(lanes.map(|lane| (!is_nan(lane)).then(|| lane.to_vec())))
        });
        lanes.collect()
    };
    !are_equal(ours, theirs) && as_one_nan(ours) == as_one_nan(theirs)
}

fn call(store: FunctionStore<'_>, Invocation { func, args }: &Invocation) -> Outcome {
    let state = InterpreterState::default().with_function_store(store).with_libcall_handler(library_call);
    let mut interpreter = interpreter::Interpreter::new(state).with_fuel(Some(FUEL));
    Outcome::Unsupported(match catch(|| interpreter.call_by_name(&format!("%{func}"), args)) {
        Ok(Ok(ControlFlow::Return(values))) => return Outcome::Returns(values.to_vec()),
        Ok(Ok(ControlFlow::Trap(trap))) => return Outcome::Traps(trap.to_string()),
        Ok(Ok(_)) => unreachable!("a call returns or traps"),
        Ok(Err(InterpreterError::FuelExhausted)) => format!("it runs more than {FUEL} instructions"),
        Ok(Err(InterpreterError::StepError(error))) => format!("the interpreter fails: {error}"),
        Ok(Err(error)) => format!("the interpreter fails: {error}"),
        Err(panic) => format!("the interpreter panics: {}", panic.lines().next().unwrap_or_default()),
    })
}

fn library_call(name: LibCall, arguments: LibCallValues) -> Result<LibCallValues, CraneliftTrap> {
    use DataValue::{F32, F64};
    let result = match (name, &arguments[..]) {
        (LibCall::CeilF32, [F32(x)]) => F32(x.ceil()),
        (LibCall::CeilF64, [F64(x)]) => F64(x.ceil()),
        (LibCall::FloorF32, [F32(x)]) => F32(x.floor()),
        (LibCall::FloorF64, [F64(x)]) => F64(x.floor()),
        (LibCall::TruncF32, [F32(x)]) => F32(x.trunc()),
        (LibCall::TruncF64, [F64(x)]) => F64(x.trunc()),
        // The handler's type has room only for a trap, and this is none.
        _ => unimplemented!("the library call {name}"),
    };
    Ok([result].into_iter().collect())
}
