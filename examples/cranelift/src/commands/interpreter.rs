//! Running calls in Cranelift's interpreter.

use cranelift_codegen::data_value::DataValue;
use cranelift_codegen::ir::{Function, LibCall};
use cranelift_interpreter::environment::FunctionStore;
use cranelift_interpreter::interpreter::{self, InterpreterError, InterpreterState, LibCallValues};
use cranelift_interpreter::step::{ControlFlow, CraneliftTrap};
use cranelift_reader::Invocation;

use super::catch;
use super::test::{Outcome, Runner};

/// The most instructions that one call may run.
const FUEL: u64 = 200_000;
/// The interpreter recurses with each call, even a tail call, and each instruction can be one. Unused pages cost nothing.
const STACK_BYTES: usize = FUEL as usize * 8192;
/// The interpreter fills a function's stack slots as it enters.
const MAX_FRAME_BYTES: u64 = 1 << 24;

pub struct Interpreter;

impl Runner for Interpreter {
    fn run(&self, functions: &[Function], calls: &[&Invocation]) -> Vec<Outcome> {
        let refuse = |reason: &str| calls.iter().map(|_| Outcome::Unsupported(reason.to_owned())).collect();
        let frame = |function: &Function| function.sized_stack_slots.values().map(|slot| u64::from(slot.size)).sum();
        if functions.iter().map(frame).any(|bytes: u64| bytes > MAX_FRAME_BYTES) {
            return refuse(&format!("a function has more than {MAX_FRAME_BYTES} bytes of stack slots"));
        }
        let mut store = FunctionStore::default();
        for function in functions {
            if store.index_of(&function.name.to_string()).is_some() {
                return refuse("two functions of the file have one name");
            }
            store.add(function.name.to_string(), function);
        }
        let run_all = || calls.iter().map(|invocation| call(store.clone(), invocation)).collect();
        std::thread::scope(|scope| {
            match std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, run_all) {
                Ok(thread) => thread.join().expect("the interpreter's panics are caught"),
                Err(error) => refuse(&format!("the interpreter cannot start: {error}")),
            }
        })
    }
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
