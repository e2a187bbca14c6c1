//! Giving the user the instructions that were built, in the order of the function.

use super::code::Entry;
use super::{Emit, MachineInstruction, Other, Register, Run, Target};
use crate::ir::{AnyIr, Def, Layout, Value};
use crate::matching::Finder;

/// What is held back, since more results of one instruction or more phis may follow.
struct Held<'a, T: Target> {
    other: Option<&'a Entry<T>>,
    results: Vec<(u32, Register<T>)>,
    /// The instructions that take those results to other classes.
    followers: Vec<&'a Entry<T>>,
}

impl<I: AnyIr, T: Target, M: Finder<I>> Run<'_, I, T, M> {
    #[inline(never)]
    pub(super) fn hand_over<E: Emit<T>>(&self, layout: &Layout, emit: &mut E) -> Result<(), E::Error> {
        let mut rest = &self.selector.code.entries[..];
        let mut held = Held { other: None, results: Vec::new(), followers: Vec::new() };
        for (block, &end) in layout.blocks.iter().zip(&self.selector.block_ends) {
            emit.block(block.id);
            while let Some(last) = rest.last().filter(|last| last.node < end) {
                let count = rest.iter().rev().take_while(|entry| entry.node == last.node).count();
                let group;
                (rest, group) = rest.split_at(rest.len() - count);
                match group.iter().position(|entry| entry.instruction.is_none()) {
                    Some(at) => self.hold(group.split_at(at), &mut held, emit)?,
                    None => {
                        self.release(&mut held, true, emit)?;
                        group.iter().for_each(|entry| self.give(entry, emit));
                    }
                }
            }
            self.release(&mut held, true, emit)?;
        }
        Ok(())
    }

    #[inline(always)]
    fn value_of(&self, entry: &Entry<T>) -> Value {
        self.selector.nodes.all[entry.node as usize].value
    }

    /// Takes the entries of one value. The first of `rest` is for [`Emit::other`].
    #[inline]
    fn hold<'a, E: Emit<T>>(
        &self,
        (before, rest): (&'a [Entry<T>], &'a [Entry<T>]),
        held: &mut Held<'a, T>,
        emit: &mut E,
    ) -> Result<(), E::Error> {
        let (first_node, value) = (rest[0].node as usize, self.value_of(&rest[0]));
        if held.other.is_none_or(|first| !self.is_further_result(self.value_of(first), value)) {
            let is_in_head = self.ir.def(value) == Def::Phi || self.ir.origin(value).0.is_none();
            self.release(held, !is_in_head, emit)?;
            before.iter().for_each(|entry| self.give(entry, emit));
            held.other = rest.first();
        }
        held.followers.extend(&rest[1..]);
        if self.has_result(value) {
            for node in first_node..first_node + usize::from(self.lane_count(value)) {
                held.results.push((self.ir.origin(value).1.unwrap_or(u32::MAX), self.given_register(node)?));
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn release<E: Emit<T>>(&self, held: &mut Held<'_, T>, with_followers: bool, emit: &mut E) -> Result<(), E::Error> {
        if let Some(entry) = held.other.take() {
            let (instruction, operands) =
                (self.ir.origin(self.value_of(entry)).0, self.selector.code.operands_of(entry));
            emit.other(&Other { instruction, results: &held.results, operands })?;
            held.results.clear();
        }
        if with_followers && !held.followers.is_empty() {
            held.followers.drain(..).for_each(|entry| self.give(entry, emit));
        }
        Ok(())
    }

    #[inline(always)]
    fn give(&self, entry: &Entry<T>, emit: &mut impl Emit<T>) {
        if let Some((op, result)) = entry.instruction {
            let (operands, replaces) = (self.selector.code.operands_of(entry), self.ir.origin(self.value_of(entry)).0);
            emit.instruction(&MachineInstruction { op, result, operands, replaces });
        }
    }

    /// Whether `next` is one more result of the instruction that `first` stands for.
    fn is_further_result(&self, first: Value, next: Value) -> bool {
        match (self.ir.origin(first).0, self.ir.origin(next).0) {
            (Some(_), None) => {
                self.ir.def(next) == Def::Opaque && self.ir.each_operand(next).any(|it| it.value == first)
            }
            (own, other) => own.is_some() && own == other,
        }
    }
}
