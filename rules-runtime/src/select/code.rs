//! The instructions that were built for one function, until they are handed over.

use std::ops::Range;

use super::{MachineOperand, Register, Target};

/// Those of one value are in order, but the values are in reverse.
#[derive(Debug)]
pub(super) struct Code<T: Target> {
    pub entries: Vec<Entry<T>>,
    /// Those of the instruction in hand are the last, from `open` on.
    pub operands: Vec<MachineOperand<T>>,
    open: usize,
    /// For each instruction that waits for the result of the next: its operands so far, and its `first_limited`.
    waiting: Vec<(Range<usize>, usize)>,
    /// For the rules that are being built, the results so far.
    pub earlier: Vec<Option<Register<T>>>,
    /// The limited immediates of the instructions that are open, each with its node unless a rule has computed it.
    pub limited: Vec<(u64, Option<usize>)>,
    /// Where those of the instruction in hand start.
    pub first_limited: usize,
    /// For each node and class of registers, its register if it is needed there.
    pub assigned: Vec<Register<T>>,
    pub registers: u32,
    pub cost: u64,
    /// Each label that was built from a rule: its node and the rule's number.
    pub chosen: Vec<(u32, u32)>,
}

#[derive(Clone, Debug)]
pub(super) struct Entry<T: Target> {
    /// The first node of the value that it stands for.
    pub node: u32,
    /// The opcode and the result, unless it is for [`Emit::other`](super::Emit::other).
    pub instruction: Option<(T::Op, Option<Register<T>>)>,
    operands: Range<u32>,
}

impl<T: Target> Default for Code<T> {
    fn default() -> Self {
        let (entries, operands, waiting, earlier, limited, assigned, chosen) = Default::default();
        Code {
            entries,
            operands,
            open: 0,
            waiting,
            earlier,
            limited,
            first_limited: 0,
            assigned,
            registers: 0,
            cost: 0,
            chosen,
        }
    }
}

impl<T: Target> Code<T> {
    pub fn clear(&mut self) {
        self.entries.clear();
        self.operands.clear();
        self.waiting.clear();
        self.earlier.clear();
        self.limited.clear();
        self.chosen.clear();
        (self.open, self.first_limited, self.registers, self.cost) = (0, 0, 0, 0);
    }

    #[inline]
    pub fn operands_of(&self, entry: &Entry<T>) -> &[MachineOperand<T>] {
        &self.operands[entry.operands.start as usize..entry.operands.end as usize]
    }

    /// Those of the instruction in hand.
    #[inline]
    pub fn open_operands(&mut self) -> &mut [MachineOperand<T>] {
        &mut self.operands[self.open..]
    }

    /// Sets the instruction in hand aside, so that others can be built before it.
    #[inline]
    pub fn suspend(&mut self) {
        self.waiting.push((self.open..self.operands.len(), self.first_limited));
        (self.open, self.first_limited) = (self.operands.len(), self.limited.len());
    }

    /// Goes on with the instruction that was last set aside.
    #[inline]
    pub fn resume(&mut self) {
        let (operands, first_limited) = self.waiting.pop().expect("an instruction was set aside");
        self.first_limited = first_limited;
        if !operands.is_empty() {
            self.operands.extend_from_within(operands);
        }
    }

    /// Drops the operands of the instruction in hand.
    #[inline]
    pub fn discard(&mut self) {
        self.operands.truncate(self.open);
        self.limited.truncate(self.first_limited);
    }

    /// Ends the instruction in hand.
    #[inline(always)]
    pub fn close(&mut self, node: usize, instruction: Option<(T::Op, Option<Register<T>>)>) {
        let operands = std::mem::replace(&mut self.open, self.operands.len()) as u32..self.operands.len() as u32;
        self.limited.truncate(self.first_limited);
        self.entries.push(Entry { node: node as u32, instruction, operands });
    }
}
