//! Where operands are kept. Up to three that each read one lane fit in their instruction, and the rest go to an arena.

use std::ops::{Deref, Range};

use rules_runtime::FirstOperands;
use rules_runtime::internal::STATE_OPERANDS;
use rules_runtime::{Operand, Value};

use crate::arena::append;

/// What an instruction holds of its operands.
#[derive(Clone, Copy, Debug)]
pub struct Held {
    pub first_three: FirstOperands,
    /// Their place in [`Arena::lists`], or else [`NO_LIST`].
    list: u32,
}

const NO_LIST: u32 = u32::MAX;

/// The operands that do not fit in their instructions.
#[derive(Clone, Debug, Default)]
pub struct Arena {
    operands: Vec<Operand>,
    lists: Vec<Range<u32>>,
}

/// An instruction's operands, as a slice.
pub enum Operands<'a> {
    Copied([Operand; STATE_OPERANDS], usize),
    Borrowed(&'a [Operand]),
}

impl Deref for Operands<'_> {
    type Target = [Operand];

    #[inline]
    fn deref(&self) -> &[Operand] {
        match self {
            Operands::Copied(operands, count) => &operands[..*count],
            Operands::Borrowed(operands) => operands,
        }
    }
}

impl Arena {
    #[inline(always)]
    pub fn hold(&mut self, user: Value, operands: &[Operand]) -> Held {
        let first_three = FirstOperands::new(user, operands.iter().copied());
        Held { first_three, list: if first_three.is_whole() { NO_LIST } else { self.add_list(operands) } }
    }

    fn add_list(&mut self, operands: &[Operand]) -> u32 {
        let start = append(&mut self.operands, operands);
        append(&mut self.lists, std::slice::from_ref(&(start..start + operands.len() as u32)))
    }

    #[inline]
    fn list(&self, held: &Held) -> Option<&[Operand]> {
        self.lists.get(held.list as usize).map(|list| &self.operands[list.start as usize..list.end as usize])
    }

    #[inline]
    pub fn count(&self, held: &Held) -> usize {
        self.list(held).map_or(held.first_three.count(), <[Operand]>::len)
    }

    #[inline]
    pub fn get(&self, held: &Held, index: usize) -> Operand {
        self.list(held).map_or_else(|| held.first_three.operand(index), |list| list[index])
    }

    #[inline]
    pub fn each<'a>(&'a self, held: &'a Held) -> impl Iterator<Item = Operand> {
        let list = self.list(held);
        (0..self.count(held)).map(move |index| list.map_or_else(|| held.first_three.operand(index), |list| list[index]))
    }

    #[inline]
    pub fn all(&self, held: &Held) -> Operands<'_> {
        let copied =
            || Operands::Copied(std::array::from_fn(|at| held.first_three.operand(at)), held.first_three.count());
        self.list(held).map_or_else(copied, Operands::Borrowed)
    }

    #[inline]
    pub fn set(&mut self, held: &mut Held, index: usize, operand: Operand) {
        if held.list != NO_LIST || operand.swizzle.count() != 1 {
            self.set_in_list(held, index, operand);
        }
        held.first_three.set(index, operand);
    }

    #[inline(always)]
    pub fn rename(&mut self, held: &mut Held, mut successor: impl FnMut(Value) -> Value) {
        held.first_three.rename(&mut successor);
        if let Some(list) = self.lists.get(held.list as usize) {
            for operand in &mut self.operands[list.start as usize..list.end as usize] {
                operand.value = successor(operand.value);
            }
        }
    }

    fn set_in_list(&mut self, held: &mut Held, index: usize, operand: Operand) {
        if let Operands::Copied(operands, count) = self.all(held) {
            held.list = self.add_list(&operands[..count]);
        }
        let list = &self.lists[held.list as usize];
        self.operands[list.start as usize..list.end as usize][index] = operand;
    }
}
