//! The commands, and what they share.

pub mod assemble;
pub mod bench;
pub mod compare;
pub mod emulator;
mod files;
pub mod interpreter;
pub mod opt;
pub mod test;

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

use cranelift_codegen::ir::Function;
use cranelift_codegen::settings::{self, Flags};
use cranelift_rules::Optimiser;

pub use files::unreadable;

/// The exit status. Of several, the greatest counts.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Status {
    Success = 0,
    Failure = 1,
    Unreadable = 2,
}

/// Cranelift's verifier, for no target.
fn verify(function: &Function) -> Result<(), String> {
    let flags = Flags::new(settings::builder());
    catch(|| cranelift_codegen::verify_function(function, &flags))?.map_err(|errors| errors.to_string().trim().into())
}

/// What the rules make of a function that the verifier accepts, or else what has gone wrong.
fn optimise(optimiser: &mut Optimiser, function: &Function) -> Result<Function, String> {
    let mut function = function.clone();
    optimiser.run(&mut function).map_err(|error| error.to_string())?;
    verify(&function).map_err(|errors| format!("the verifier rejects it after the rules:\n{errors}"))?;
    Ok(function)
}

/// Turns a panic into its message. Cranelift's reader, passes and interpreter panic on some of what they lack.
fn catch<T>(work: impl FnOnce() -> T) -> Result<T, String> {
    thread_local!(static IS_CAUGHT: Cell<bool> = const { Cell::new(false) });
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let report = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            if !IS_CAUGHT.get() {
                report(panic);
            }
        }));
    });
    IS_CAUGHT.set(true);
    let outcome = panic::catch_unwind(AssertUnwindSafe(work));
    IS_CAUGHT.set(false);
    outcome.map_err(|payload| {
        let text = payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref::<&str>().copied());
        text.unwrap_or("a panic").to_owned()
    })
}
