//! Room for the stages to recurse.

use std::io;

use crate::limits;

/// The stages recurse as deep as the limits allow, which the caller's stack need not hold.
pub fn on_deep_stack<T: Send>(stages: impl FnOnce() -> T + Send) -> io::Result<T> {
    std::thread::scope(|scope| {
        let worker = std::thread::Builder::new().stack_size(limits::STACK_BYTES).spawn_scoped(scope, stages)?;
        Ok(worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    })
}
