//! The trait that takes what is selected, and what passes through it.

use std::fmt;

use super::target::Target;
use crate::semantics::ValueType;

/// Builds a function of your own instructions, over virtual registers.
pub trait Emit<T: Target> {
    /// Why a function cannot be built.
    type Error: From<NoRegister>;

    /// Starts the block that has this id in the IR.
    fn block(&mut self, id: u32);

    /// Adds one of the target's instructions.
    fn instruction(&mut self, instruction: &MachineInstruction<'_, T>);

    /// Adds what no rule covers: a parameter, a phi, a branch, a call, or an opcode that the `select` block omits.
    fn other(&mut self, other: &Other<'_, T>) -> Result<(), Self::Error>;

    /// The class in which [`Emit::other`] wants an operand of an instruction that is no phi, such as one with a
    /// comparison for a branch. By default it gets a register.
    fn wants(&self, _instruction: u32, _operand: usize) -> Option<T::Class> {
        None
    }
}

/// A virtual register. One instruction, phi or parameter defines it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Register<T: Target> {
    /// Its number. Those of one function count from 0, across all classes.
    pub index: u32,
    /// Its class, which is never a subclass.
    pub class: T::Class,
}

/// An entry in the operands of an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MachineOperand<T: Target> {
    /// A register.
    Register(Register<T>),
    /// An immediate of this class. One of a signed type is extended with its sign, and any other with zeros.
    Immediate(T::Class, u64),
    /// A `form`. Its own operands are the entries that follow.
    Form(T::Op),
}

/// One of the target's instructions.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct MachineInstruction<'a, T: Target> {
    /// The opcode.
    pub op: T::Op,
    /// The register that it defines.
    pub result: Option<Register<T>>,
    /// Its operands as they are declared, without the state of memory.
    pub operands: &'a [MachineOperand<T>],
    /// The IR's instruction in whose place it stands, for a source location.
    pub replaces: Option<u32>,
}

/// An instruction of the IR that no rule covers, or a parameter.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Other<'a, T: Target> {
    /// The IR's instruction. A parameter of a typed function or block has none.
    pub instruction: Option<u32>,
    /// The IR's values that it defines, with their registers. A vector of an untyped IR has an entry for each lane.
    pub results: &'a [(u32, Register<T>)],
    /// Its operands in order, a vector lane by lane. Those of a phi are the values that it can take.
    pub operands: &'a [MachineOperand<T>],
}

/// A value that is needed in a class that it cannot be brought into, or that no register holds.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct NoRegister {
    /// The IR's number for the value.
    pub value: Option<u32>,
    /// Its type.
    pub ty: ValueType,
    /// The name of the class, if one was asked for.
    pub class: Option<String>,
}

impl fmt::Display for NoRegister {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.class {
            Some(class) => write!(f, "no rule brings a value of {} bits into the class `{class}`", self.ty.bits()),
            None if self.ty.lanes() > 1 => write!(f, "the target has no register for a vector"),
            None if self.ty.is_float() => {
                write!(f, "the target has no register for a float of {} bits", self.ty.bits())
            }
            None => write!(f, "the target has no register for a value of {} bits", self.ty.bits()),
        }
    }
}

impl std::error::Error for NoRegister {}
