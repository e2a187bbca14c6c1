//! The constant folder, which runs an opcode's formulas on numbers.

use super::flags::Flags;
use super::formula::Formula;
use super::memory::Memory;
use super::opcode::{Clause, MAX_OPERANDS, OpInfo, Role, SizeVariables};
use super::primitive::Primitive;
use super::types::MAX_LANES;
use super::word::Word;

/// Computes opcodes on constants.
///
/// In each method, `sizes` are the opcode's size variables, or the one size of all its unsized types, and
/// `operand(index, lane)` gives the operands' bits.
#[derive(Debug, Default)]
pub struct Folder<W = u64> {
    pub(crate) values: Vec<W>,
    /// What opcodes that read and write work on.
    pub memory: Memory,
}

impl<W: Word> Folder<W> {
    /// Lane `lane` of the result, or `None` for an opcode that has a signature alone.
    ///
    /// Outside the opcode's domain the result is some fixed value: see [`Folder::is_defined`].
    pub fn fold(
        &mut self,
        info: &OpInfo,
        sizes: impl Into<SizeVariables>,
        lane: u8,
        operand: impl Fn(usize, u8) -> W,
    ) -> Option<W> {
        let meaning = info.meaning.as_ref()?;
        let first = self.run(meaning, sizes.into(), lane, operand);
        Some(if info.result.lanes.is_none() { first } else { self.values[meaning.results[lane as usize] as usize] })
    }

    /// Whether that lane is defined, for an instruction with `flags`.
    pub fn is_defined(
        &mut self,
        info: &OpInfo,
        flags: Flags,
        sizes: impl Into<SizeVariables>,
        lane: u8,
        operand: impl Fn(usize, u8) -> W,
    ) -> bool {
        let sizes = sizes.into();
        info.domains_under(flags).all(|domain| self.run(domain, sizes, lane, &operand) != W::default())
    }

    /// Whether a `traps where` holds in that lane.
    pub fn traps(
        &mut self,
        info: &OpInfo,
        sizes: impl Into<SizeVariables>,
        lane: u8,
        operand: impl Fn(usize, u8) -> W,
    ) -> bool {
        let sizes = sizes.into();
        info.clause(Clause::Traps).any(|test| self.run(test, sizes, lane, &operand) != W::default())
    }

    /// Like [`Folder::fold`], but `None` where the result is undefined, or an operand that it reads is not known. A
    /// selection reads only the operand that it picks.
    pub fn evaluate(
        &mut self,
        info: &OpInfo,
        flags: Flags,
        sizes: impl Into<SizeVariables>,
        lane: u8,
        operand: impl Fn(usize, u8) -> Option<W>,
    ) -> Option<W> {
        let sizes = sizes.into();
        match info.role {
            Role::Gather => return operand(lane.into(), 0),
            Role::Select if info.domains.is_empty() => {
                let probe = [operand(0, lane)?, 1.into(), 0.into()];
                let picks_first = self.fold(info, sizes, lane, |index, _| probe[index])? == probe[1];
                return operand(if picks_first { 1 } else { 2 }, lane);
            }
            Role::Compute | Role::Move | Role::Select | Role::Freeze => {}
        }
        let mut bits = [[W::default(); MAX_LANES]; MAX_OPERANDS];
        for (index, ty) in info.operands.iter().enumerate() {
            for at in ty.lanes_read(lane) {
                bits[index][at as usize] = operand(index, at)?;
            }
        }
        let operand = |index: usize, lane: u8| bits[index][lane as usize];
        let is_defined = self.is_defined(info, flags, sizes, lane, operand);
        self.fold(info, sizes, lane, operand).filter(|_| is_defined)
    }

    fn run(&mut self, formula: &Formula, sizes: SizeVariables, lane: u8, operand: impl Fn(usize, u8) -> W) -> W {
        let apply = |primitive: Primitive, from, to, operands: [W; 3]| match primitive.touches_memory() {
            true => W::truncate(self.memory.access(primitive, from, operands.map(Into::into))),
            false => W::apply(primitive, from, to, operands),
        };
        let input = |index: u16, at: Option<u8>| operand(index.into(), at.unwrap_or(lane));
        formula.run_with(&mut self.values, |variable| sizes.bits(variable), input, apply)
    }
}
