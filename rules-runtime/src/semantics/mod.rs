//! What opcodes compute: types, flags, primitives and the formulas that are made of them. No IR is known here.

mod flags;
pub mod float;
mod float_role;
mod formula;
mod opcode;
mod primitive;
mod types;

pub use flags::Flags;
pub use float_role::FloatRole;
pub use formula::{Formula, Literal, Size, Term};
pub use opcode::{AnyOpcode, Folder, MAX_OPERANDS, OpInfo, Opcode, Role};
pub use primitive::Primitive;
pub use types::{Kind, Lanes, MAX_LANES, Shape, Sizes, Type, mask, signed};
