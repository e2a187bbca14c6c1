//! The least driver that ISLE's rules need, for one block. Each instruction is folded, merged with its duplicate or
//! simplified as it is reached or built, and at the end the dead ones are dropped.

use nir_core::{Flags, Function, Ir, Op, Opcode, Operand, Shape, Value};
use rules_runtime::Def;
use rules_runtime::internal::{AnyOpcode, Folder};
use rustc_hash::FxHashMap;

use crate::context::{Host, simplify};

/// The opcode's index and the operands, or else `usize::MAX` and a constant's size and bits.
type Key = (usize, u128);

/// Tables that are kept between functions.
#[derive(Default)]
pub struct Sweep {
    known: FxHashMap<Key, Value>,
    successors: Vec<Value>,
    original: Vec<Value>,
    kept: Vec<Value>,
    is_live: Vec<bool>,
    folder: Folder,
}

struct Run<'a> {
    function: &'a mut Function,
    tables: &'a mut Sweep,
}

impl Sweep {
    /// Takes a function of one block to its fixed point.
    #[inline(never)]
    pub fn run(&mut self, function: &mut Function) {
        self.known.clear();
        self.kept.clear();
        self.successors.resize(function.value_count(), Value(0));
        self.original.clear();
        self.original.extend(function.values());
        for position in 0..self.original.len() {
            let value = self.original[position];
            for index in 0..function.operand_count(value) {
                let successor = self.successors[function.operand(value, index).value.index()];
                function.set_operand(value, index, Operand::scalar(successor));
            }
            self.successors[value.index()] = Run { function, tables: self }.settle(value);
        }
        self.is_live.clear();
        self.is_live.resize(function.value_count(), false);
        for &value in self.kept.iter().rev() {
            if self.is_live[value.index()] || function.def(value) == Def::Effect {
                self.is_live[value.index()] = true;
                function.each_operand(value).for_each(|operand| self.is_live[operand.value.index()] = true);
            }
        }
        self.kept.retain(|value| self.is_live[value.index()]);
        function.set_block(0, &self.kept);
    }
}

impl Run<'_> {
    /// The value that stands for an instruction whose operands are settled.
    fn settle(&mut self, value: Value) -> Value {
        let Some(key) = self.key(value) else { return self.keep(value) };
        if let Some(&known) = self.tables.known.get(&key) {
            return known;
        }
        let simpler = self.fold(value).or_else(|| Some(simplify(self, value)?.1));
        let settled = simpler.unwrap_or_else(|| self.keep(value));
        self.tables.known.insert(key, settled);
        settled
    }

    fn keep(&mut self, value: Value) -> Value {
        self.tables.kept.push(value);
        value
    }

    fn key(&self, value: Value) -> Option<Key> {
        let function = &*self.function;
        match function.def(value) {
            Def::Op(op) => {
                let mut ids = [0; 4];
                ids.iter_mut().zip(function.each_operand(value)).for_each(|(id, operand)| *id = operand.value.0);
                let is_out_of_order = op.info().commutative && ids[0] > ids[1];
                ids.swap(0, is_out_of_order.into());
                Some((op.index(), ids.iter().fold(0, |all, &id| all << 32 | u128::from(id))))
            }
            Def::Constant => {
                let size = u128::from(function.shape(value).bits);
                Some((usize::MAX, size << 64 | u128::from(function.constant(value, 0))))
            }
            _ => None,
        }
    }

    fn fold(&mut self, value: Value) -> Option<Value> {
        let function = &*self.function;
        let (Def::Op(op), operands) = (function.def(value), function.operands(value)) else { return None };
        if operands.iter().any(|operand| function.def(operand.value) != Def::Constant) {
            return None;
        }
        let shared = function.shape(op.info().shared(value, |index| operands[index].value)).bits;
        let bits =
            self.tables.folder.fold(op.info(), shared, 0, |index, _| function.constant(operands[index].value, 0));
        drop(operands);
        Some(self.constant(function.shape(value).bits, bits?))
    }
}

impl Host for Run<'_> {
    #[inline(always)]
    fn function(&self) -> &Function {
        self.function
    }

    #[inline(never)]
    fn constant(&mut self, size: u8, bits: u64) -> Value {
        let value = self.function.add_constant(size, &[bits]);
        self.settle(value)
    }

    #[inline(never)]
    fn op(&mut self, op: Op, size: u8, operands: &[Value]) -> Value {
        let mut reads = [Operand::scalar(Value(0)); 4];
        reads.iter_mut().zip(operands).for_each(|(read, &operand)| read.value = operand);
        let value = self.function.add_op(op, Shape::scalar(size), Flags::NONE, &reads[..operands.len()]);
        self.settle(value)
    }
}
