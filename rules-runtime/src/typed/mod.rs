//! IRs with types, attributes, effects and several results.
//!
//! The driver knows only instructions with one result, whose operands are all that they depend on. So a function is
//! read into that form, rewritten there, and then told of the changes:
//!
//! | the IR has | the driver sees |
//! |---|---|
//! | An attribute | A constant operand, of a type that no value has |
//! | Several results | One instruction for each, with all the operands |
//! | No result | A result of the type `nothing` |
//! | A read or a write | One more operand, the state of memory. A write gives the next state |
//! | Whatever else may see memory: a trap, a call, the end of a block | An effect that reads the state, so the write stays |

mod function;
mod memory;
mod reader;
mod traits;
mod write;

pub use function::Typed;
pub use memory::{STATE as MEMORY_STATE, Sight, Threaded, thread as thread_memory};
pub use reader::Reader;
pub use traits::{Instruction, NewInstruction, TypedIr, Unknown};
