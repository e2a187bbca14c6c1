//! Instructions in the text form of shaders, for whole functions and for the messages that show a program.

use std::fmt::{self, Display, Formatter};

use super::{Operand, Swizzle};
use crate::semantics::{Flags, MAX_LANES, Shape};

/// An instruction without its result and operands. Blocks are given by number.
#[derive(Clone, Debug)]
pub enum Mnemonic<'a> {
    /// Arithmetic, by the name of its opcode.
    Op(Flags, &'a str),
    /// A constant with these lanes.
    Constant(&'a [u64]),
    /// The input in this slot.
    Input(u32),
    /// The output in this slot.
    Output(u32),
    /// A phi, with the block of each operand.
    Phi(Vec<usize>),
    /// A value of this name, of which nothing is known.
    Opaque(&'a str),
    /// An effect of this name.
    Effect(&'a str),
    /// A jump to a block.
    Jump(usize),
    /// A branch to the first block if its operand is true, or else to the second.
    Branch(usize, usize),
}

impl Mnemonic<'_> {
    /// Writes the instruction, without indentation or line end. `result` is the number and shape of its value.
    pub fn write(
        self,
        f: &mut Formatter<'_>,
        result: Option<(u32, Shape)>,
        mut operands: impl Iterator<Item: Display>,
    ) -> fmt::Result {
        result.map_or(Ok(()), |(number, shape)| write!(f, "%{number}:{shape} = "))?;
        match self {
            Mnemonic::Op(flags, name) => list(f, format_args!("{flags}{name}"), operands),
            Mnemonic::Constant(lanes) => {
                list(f, "const", lanes.iter().map(|lane| fmt::from_fn(move |f| write!(f, "{lane:#x}"))))
            }
            Mnemonic::Input(slot) => write!(f, "input {slot}"),
            Mnemonic::Output(slot) => list(f, format_args!("output {slot},"), operands),
            Mnemonic::Phi(blocks) => {
                let pairs = blocks.iter().zip(operands);
                list(f, "phi", pairs.map(|(block, operand)| fmt::from_fn(move |f| write!(f, "b{block}: {operand}"))))
            }
            Mnemonic::Opaque(name) => list(f, format_args!("opaque {name}"), operands),
            Mnemonic::Effect(name) => list(f, format_args!("effect {name}"), operands),
            Mnemonic::Jump(target) => write!(f, "jump b{target}"),
            Mnemonic::Branch(taken, other) => {
                operands.try_for_each(|condition| write!(f, "branch {condition}, b{taken}, b{other}"))
            }
        }
    }
}

/// An operand such as `%2.yx`, whose value has `shape`. One that reads all of its value in order has no swizzle.
pub fn operand_text(Operand { value, swizzle }: Operand, shape: Option<Shape>) -> impl Display {
    fmt::from_fn(move |f| match shape {
        Some(shape) if swizzle == Swizzle::identity(shape.lanes.clamp(1, MAX_LANES as u8)) => write!(f, "%{}", value.0),
        _ => write!(f, "%{}.{swizzle}", value.0),
    })
}

fn list(f: &mut Formatter<'_>, head: impl Display, items: impl Iterator<Item: Display>) -> fmt::Result {
    write!(f, "{head}")?;
    items.enumerate().try_for_each(|(index, item)| write!(f, "{} {item}", if index == 0 { "" } else { "," }))
}
