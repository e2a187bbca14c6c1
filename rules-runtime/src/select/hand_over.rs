//! Giving the user the instructions that were built, in the order of the function.

use super::reduce::Entry;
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
    pub(super) fn hand_over<E: Emit<T>>(&self, layout: &Layout, emit: &mut E) -> Result<(), E::Error> {
        let mut groups = self.selector.code.entries.chunk_by(|a, b| a.value == b.value).rev().peekable();
        let (mut held, mut end) = (Held { other: None, results: Vec::new(), followers: Vec::new() }, 0);
        for (id, values) in layout.blocks() {
            emit.block(id);
            end += values.len() as u32;
            while let Some(group) = groups.next_if(|group| self.selector.graph.info(group[0].value).position < end) {
                let (value, at) = (group[0].value, group.iter().position(|entry| entry.instruction.is_none()));
                let (before, rest) = group.split_at(at.unwrap_or(group.len()));
                if at.is_none() || held.other.is_none_or(|first| !self.is_further_result(first.value, value)) {
                    let is_in_head =
                        at.is_some() && (self.ir.def(value) == Def::Phi || self.ir.origin(value).0.is_none());
                    self.release(&mut held, !is_in_head, emit)?;
                    before.iter().for_each(|entry| self.give(entry, emit));
                    held.other = rest.first();
                }
                held.followers.extend(rest.iter().skip(1));
                for lane in self.lanes(value).filter(|_| at.is_some() && self.has_result(value)) {
                    held.results.push((self.ir.origin(value).1.unwrap_or(u32::MAX), self.given_register(lane)?));
                }
            }
            self.release(&mut held, true, emit)?;
        }
        Ok(())
    }

    #[inline]
    fn release<E: Emit<T>>(&self, held: &mut Held<'_, T>, with_followers: bool, emit: &mut E) -> Result<(), E::Error> {
        if let Some(Entry { value, operands, .. }) = held.other.take() {
            let (instruction, operands) = (self.ir.origin(*value).0, &self.selector.code.operands[operands.clone()]);
            emit.other(&Other { instruction, results: &held.results, operands })?;
            held.results.clear();
        }
        if with_followers && !held.followers.is_empty() {
            held.followers.drain(..).for_each(|entry| self.give(entry, emit));
        }
        Ok(())
    }

    #[inline]
    fn give(&self, entry: &Entry<T>, emit: &mut impl Emit<T>) {
        if let Some((op, result)) = entry.instruction {
            let (operands, replaces) =
                (&self.selector.code.operands[entry.operands.clone()], self.ir.origin(entry.value).0);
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
