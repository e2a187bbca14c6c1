//! Instructions as text, by the `syntax` of their opcodes and forms.

use std::fmt::{self, Display, Formatter};

use super::{MachineOperand, Register, Selection, Target};
use crate::semantics::{Kind, float};

type Name<'a, T> = &'a dyn Fn(Register<T>, &mut Formatter<'_>) -> fmt::Result;

impl<T: Target, M> Selection<T, M> {
    /// An instruction in the `syntax` of its opcode, or else as its name, its result and its operands. `name` gives the
    /// text of a register. A signed immediate or a finite float is in decimal, and any other above 64 in hexadecimal.
    pub fn assembly<N: Display>(
        &self,
        op: T::Op,
        result: Option<Register<T>>,
        operands: &[MachineOperand<T>],
        name: impl Fn(Register<T>) -> N,
    ) -> impl Display {
        fmt::from_fn(move |f| self.write(op, result, operands, &|register, f| name(register).fmt(f), f))
    }

    /// The operands of an instruction, each as its entries: a form together with its own operands.
    pub fn split<'a>(&self, mut entries: &'a [MachineOperand<T>]) -> impl Iterator<Item = &'a [MachineOperand<T>]> {
        std::iter::from_fn(move || {
            let (mut length, mut missing) = (0, 1);
            while missing > 0 {
                let own =
                    if let MachineOperand::Form(form) = *entries.get(length)? { self.info(form).operands } else { 0 };
                (length, missing) = (length + 1, missing + usize::from(own) - 1);
            }
            entries.split_off(..length)
        })
    }

    /// One of those as text.
    pub fn operand_text<N: Display>(
        &self,
        entries: &[MachineOperand<T>],
        name: impl Fn(Register<T>) -> N,
    ) -> impl Display {
        fmt::from_fn(move |f| self.write_operand(entries, &|register, f| name(register).fmt(f), f))
    }

    /// The name of an opcode or form.
    pub fn op_name(&self, op: T::Op) -> &str {
        &self.info(op).name
    }

    /// The name of a class.
    pub fn class_name(&self, class: T::Class) -> &str {
        &self.target.classes[usize::from(T::__class_index(class))].name
    }

    fn info(&self, op: T::Op) -> &super::MachineOpInfo {
        &self.target.opcodes[usize::from(T::__op_index(op))]
    }

    fn write(
        &self,
        op: T::Op,
        result: Option<Register<T>>,
        operands: &[MachineOperand<T>],
        name: Name<'_, T>,
        f: &mut Formatter<'_>,
    ) -> fmt::Result {
        let mut rest = &*self.info(op).syntax;
        while let Some((text, after)) = rest.split_once('$') {
            let (mark, after) = after.split_at(1);
            f.write_str(text)?;
            match (mark, usize::from_str_radix(mark, 16)) {
                (_, Ok(index)) => self.write_operand(self.split(operands).nth(index).ok_or(fmt::Error)?, name, f)?,
                ("r", _) => name(result.ok_or(fmt::Error)?, f)?,
                _ => f.write_str(mark)?,
            }
            rest = after;
        }
        f.write_str(rest)
    }

    fn write_operand(&self, entries: &[MachineOperand<T>], name: Name<'_, T>, f: &mut Formatter<'_>) -> fmt::Result {
        match *entries.first().ok_or(fmt::Error)? {
            MachineOperand::Register(register) => name(register, f),
            MachineOperand::Form(form) => self.write(form, None, &entries[1..], name, f),
            MachineOperand::Immediate(class, bits) => {
                let class = &self.target.classes[usize::from(T::__class_index(class))];
                let number = (class.ty == Some(Kind::Float)).then(|| float::decode(bits, class.bits));
                match class.ty {
                    _ if let Some(number) = number.filter(|it| it.is_finite()) => match class.bits {
                        64 => write!(f, "{number:?}"),
                        _ => write!(f, "{:?}", number as f32),
                    },
                    Some(Kind::Int) => write!(f, "{}", bits as i64),
                    _ if bits <= 64 => write!(f, "{bits}"),
                    _ => write!(f, "{bits:#x}"),
                }
            }
        }
    }
}
