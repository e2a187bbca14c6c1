//! The facts of a function's values, each worked out once, when first asked for.
//!
//! There is no cut-off in depth, so an answer does not depend on what was asked before. All queries together cost no
//! more than one visit to each instruction. A phi is unknown, which keeps the walk free of cycles.

use super::{Facts, Step};
use crate::formula::Formula;
use crate::ir::{Def, Ir};
use crate::opcode::Opcode;
use crate::operand::{Operand, Swizzle, Value};

#[derive(Debug, Default)]
pub(crate) struct Cache {
    /// For each value, its place in `known`, counted from 1; 0 if it has none.
    places: Vec<u32>,
    known: Vec<Facts>,
    stack: Vec<Value>,
    steps: Vec<Step>,
}

impl Cache {
    pub fn clear(&mut self) {
        self.places.clear();
        self.known.clear();
    }

    #[inline]
    fn place(&self, value: Value) -> Option<usize> {
        (*self.places.get(value.index())? as usize).checked_sub(1)
    }

    fn is_missing<I: Ir>(&self, ir: &I, value: Value) -> bool {
        self.place(value).is_none() && matches!(ir.def(value), Def::Op(_))
    }

    /// The facts of the lanes that `operand` reads.
    pub fn of<I: Ir>(&mut self, ir: &I, operand: Operand) -> Facts {
        self.prepare(ir, operand.value);
        self.read(ir, operand)
    }

    /// Makes sure that [`Cache::run`] can read `value`.
    #[inline]
    pub fn prepare<I: Ir>(&mut self, ir: &I, value: Value) {
        if self.is_missing(ir, value) {
            self.fill(ir, value);
        }
    }

    fn fill<I: Ir>(&mut self, ir: &I, value: Value) {
        self.places.resize(ir.value_count(), 0);
        self.stack.push(value);
        while let Some(&value) = self.stack.last() {
            let mut operands = (0..ir.operand_count(value)).map(|index| ir.operand(value, index).value);
            if let Some(operand) = operands.find(|&operand| self.is_missing(ir, operand)) {
                self.stack.push(operand);
                continue;
            }
            let facts = self.compute(ir, value);
            self.known.push(facts);
            self.places[value.index()] = self.known.len() as u32;
            self.stack.pop();
        }
    }

    /// Works out again what was known of an instruction whose operands may have changed. Returns whether it differs.
    pub fn refresh<I: Ir>(&mut self, ir: &I, value: Value) -> bool {
        let Some(place) = self.place(value) else { return false };
        (0..ir.operand_count(value)).for_each(|index| self.prepare(ir, ir.operand(value, index).value));
        let facts = self.compute(ir, value);
        std::mem::replace(&mut self.known[place], facts) != facts
    }

    fn compute<I: Ir>(&mut self, ir: &I, value: Value) -> Facts {
        let unknown = Facts::unknown(ir.shape(value).bits);
        let Def::Op(op) = ir.def(value) else { return unknown };
        let Some(meaning) = &op.info().meaning else { return unknown };
        let sized = op.info().unsized_operand().map_or(value, |index| ir.operand(value, index).value);
        self.run(
            ir,
            meaning,
            |_| ir.shape(sized).bits,
            |index, lane| {
                let operand = ir.operand(value, index.into());
                lane.map_or(operand, |lane| operand.then(Swizzle::new(&[lane])))
            },
        )
    }

    /// Runs a formula on the facts of its inputs, which must be prepared.
    pub fn run<I: Ir>(
        &mut self,
        ir: &I,
        formula: &Formula,
        size_of: impl Fn(u16) -> u8,
        input: impl Fn(u16, Option<u8>) -> Operand,
    ) -> Facts {
        let mut steps = std::mem::take(&mut self.steps);
        let facts = super::run(formula, &mut steps, size_of, |index, lane| {
            let operand = input(index, lane);
            (self.read(ir, operand), operand)
        });
        self.steps = steps;
        facts
    }

    #[inline]
    fn read<I: Ir>(&self, ir: &I, operand: Operand) -> Facts {
        if let Some(place) = self.place(operand.value) {
            return self.known[place];
        }
        let size = ir.shape(operand.value).bits;
        let lanes = operand.swizzle.lanes().filter(|_| ir.def(operand.value) == Def::Constant);
        let lanes = lanes.map(|lane| Facts::constant(ir.constant(operand.value, lane), size));
        lanes.reduce(Facts::join).unwrap_or(Facts::unknown(size))
    }
}
