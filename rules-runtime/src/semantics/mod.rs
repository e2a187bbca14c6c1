//! What opcodes compute: types, flags, primitives and the formulas that are made of them. No IR is known here.

mod dialect;
mod flags;
pub mod float;
mod float_role;
mod folder;
mod formula;
mod memory;
mod opcode;
mod primitive;
mod transfer;
mod types;
mod value_type;
pub mod word;

pub use dialect::{Dialect, Typing};
pub use flags::Flags;
pub use float_role::FloatRole;
pub use folder::Folder;
pub use formula::{Formula, Literal, Size, Term, WideBits};
pub use memory::{Memory, byte_count};
pub use opcode::{
    Access, AnyOpcode, Clause, Family, Form, MAX_OPERANDS, MAX_SIZE_VARIABLES, OpInfo, Opcode, Role, SizeVariables,
};
pub use primitive::Primitive;
pub use transfer::Transfer;
pub use types::{Kind, Lanes, MAX_LANES, Shape, Sizes, Type, mask, signed};
pub use value_type::{DeclaredNames, TypeClass, ValueType};
pub use word::Word;
