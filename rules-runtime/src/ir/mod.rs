//! How the driver and generated code see a user's IR.

mod any;
pub mod arena;
mod dominators;
mod first_operands;
mod hash;
mod layout;
mod operand;
mod outline;
mod print;
mod reads;
mod scalar;
mod traits;

pub use any::AnyIr;
pub use dominators::Dominators;
pub use first_operands::{FirstOperands, STATE_OPERANDS};
pub(crate) use hash::{hash_constant, mix};
pub use layout::Layout;
pub use operand::{Operand, Swizzle, Value};
pub use outline::Outline;
pub use print::{Keyword, Printable, Printer};
pub(crate) use reads::{each_read, later_operands, source_of_copy};
pub use scalar::{Node, ScalarIr};
pub use traits::{Def, Ir};
