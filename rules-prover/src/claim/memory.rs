//! Memory, reduced to plain terms, so that tests, the simplifier and any solver can work on it.
//!
//! A state is a constant that names it: the index of a variable, or the number of a write. A load looks through the
//! writes, byte by byte. Each byte that it then finds in a variable's state is an input, unless its address is that of
//! an earlier one. That is Ackermann's reduction.

use rules_runtime::internal::Primitive::*;
use rules_runtime::internal::{Formula, SizeVariables, Term as FormulaTerm, byte_count};
use rustc_hash::FxHashMap;

use super::{Claim, Value};
use crate::graph::{FALSE, TRUE, Term};
use crate::modes::is_final_conversion;

/// The name of the state after the first write. No rule has so many variables.
const FIRST_WRITE: u128 = 1 << 32;

/// Something that memory has at each address.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Plane {
    Byte,
    Poison,
    /// No access is allowed.
    Unmapped,
    /// No write is allowed.
    ReadOnly,
    /// One of the rule's writes covers it.
    Written,
}

/// What a variable's state has at one address.
pub struct Cell {
    pub plane: Plane,
    pub state: Term,
    pub address: Term,
    /// It counts unless an earlier cell is at the same place.
    pub input: Term,
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct Write {
    before: Term,
    address: Term,
    value: Term,
    is_poison: Term,
}

#[derive(Default)]
pub struct Memory {
    pub cells: Vec<Cell>,
    /// The address at which the sides of a rule that gives a state are compared.
    pub compared_at: Option<Term>,
    writes: Vec<Write>,
    done: FxHashMap<(Plane, Term, Term), Term>,
    has_poison: bool,
}

/// One of an opcode's formulas, on some operands.
pub(super) struct Run {
    pub steps: Vec<Term>,
    /// Its first result.
    pub result: Term,
    /// True where an operand is poison, or a byte that it loads.
    pub reads_poison: Term,
}

impl Memory {
    pub(super) fn new(has_poison: bool) -> Memory {
        Memory { has_poison, ..Memory::default() }
    }
}

impl Claim {
    pub(super) fn run(&mut self, formula: &Formula, sizes: SizeVariables, operands: &[Vec<Value>]) -> Run {
        let input = |index: u16, at: Option<u8>| {
            let lanes = &operands[usize::from(index)];
            lanes[usize::from(at.unwrap_or(0)).min(lanes.len() - 1)].bits
        };
        let poison = operands.iter().flatten().map(|operand| operand.is_undefined).filter(|_| self.memory.has_poison);
        let (mut steps, mut reads_poison) = (Vec::<Term>::new(), self.graph.any(poison));
        for &step in formula.terms.iter() {
            let term = match step {
                FormulaTerm::Apply(_, _, size, [read, ..]) if is_final_conversion(formula, steps.len()) => {
                    let (operand, bits) = (self.graph.flush(steps[usize::from(read)]), size.bits(|it| sizes.bits(it)));
                    let is_toward_zero = self.graph.mode.toward_zero.contains(bits);
                    self.graph.build(
                        if is_toward_zero { FloatToFloatTowardZero } else { FloatToFloat },
                        bits,
                        &[operand],
                    )
                }
                FormulaTerm::Apply(Load, _, size, read) => {
                    let ([state, address, _], bits) =
                        (read.map(|at| steps[usize::from(at)]), size.bits(|it| sizes.bits(it)));
                    let is_poison = self.any_byte(Plane::Poison, state, address, bits);
                    reads_poison = self.graph.any([reads_poison, is_poison]);
                    self.load(state, address, bits)
                }
                FormulaTerm::Apply(Store, _, _, read) => {
                    let [before, address, value] = read.map(|at| steps[usize::from(at)]);
                    self.store(Write { before, address, value, is_poison: reads_poison })
                }
                _ => self.graph.inline_step(step, &steps, |variable| sizes.bits(variable), input),
            };
            steps.push(term);
        }
        Run { result: steps[usize::from(formula.results[0])], steps, reads_poison }
    }

    /// True where memory does not allow a load or a store of a meaning, which has these `steps`.
    pub(super) fn is_refused(&mut self, meaning: &Formula, steps: &[Term]) -> Term {
        let mut cases = Vec::new();
        for (&step, &own) in meaning.terms.iter().zip(steps) {
            let FormulaTerm::Apply(access @ (Load | Store), _, _, read) = step else { continue };
            let [state, address, stored] = read.map(|at| steps[usize::from(at)]);
            let bits = self.graph.bits(if access == Load { own } else { stored });
            cases.push(self.any_byte(Plane::Unmapped, state, address, bits));
            cases.extend((access == Store).then(|| self.any_byte(Plane::ReadOnly, state, address, bits)));
        }
        self.graph.any(cases)
    }

    /// The byte that the replacement's state and the search's have at an address that is an input, and a test that
    /// only the replacement writes there.
    pub(super) fn at_any_address(&mut self, states: [Value; 2]) -> ([Value; 2], Term) {
        let address = self.memory.compared_at.unwrap_or_else(|| self.input(64));
        self.memory.compared_at = Some(address);
        let bytes = states.map(|state| {
            let is_poison = self.read(Plane::Poison, state.bits, address);
            let is_undefined = self.graph.any([state.is_undefined, is_poison]);
            Value { is_undefined, ..Value::fixed(self.read(Plane::Byte, state.bits, address)) }
        });
        let [new, old] = states.map(|state| self.read(Plane::Written, state.bits, address));
        let was_left = self.graph.not(old);
        (bytes, self.graph.all([new, was_left]))
    }

    fn store(&mut self, write: Write) -> Term {
        let writes = &mut self.memory.writes;
        let index = writes.iter().position(|&known| known == write).unwrap_or_else(|| {
            writes.push(write);
            writes.len() - 1
        });
        self.graph.constant(FIRST_WRITE + index as u128, 64)
    }

    fn load(&mut self, state: Term, address: Term, bits: u8) -> Term {
        let zero = self.graph.constant(0, bits);
        self.addresses(address, bits).into_iter().zip(0..).fold(zero, |lower, (address, offset)| {
            let byte = self.read(Plane::Byte, state, address);
            let widened = self.graph.build(ZeroExtend, bits, &[byte]);
            let placed = self.graph.with_constant(ShiftLeft, widened, 8 * offset);
            self.graph.apply(Add, &[lower, placed])
        })
    }

    fn any_byte(&mut self, plane: Plane, state: Term, address: Term, bits: u8) -> Term {
        let tests = Vec::from_iter(self.addresses(address, bits).into_iter().map(|at| self.read(plane, state, at)));
        self.graph.any(tests)
    }

    fn addresses(&mut self, first: Term, bits: u8) -> Vec<Term> {
        (0..byte_count(bits)).map(|offset| self.graph.with_constant(Add, first, offset.into())).collect()
    }

    fn read(&mut self, plane: Plane, state: Term, address: Term) -> Term {
        if let Some(&known) = self.memory.done.get(&(plane, state, address)) {
            return known;
        }
        let write = self.graph.value(state).and_then(|name| name.checked_sub(FIRST_WRITE));
        let found = match (write.and_then(|index| self.memory.writes.get(index as usize)), plane) {
            (_, Plane::Poison) if !self.memory.has_poison => FALSE,
            (Some(&write), _) => self.read_after(plane, write, address),
            _ if let Some([test, then, otherwise]) = self.graph.applied(Select, state) => {
                let [then, otherwise] = [then, otherwise].map(|state| self.read(plane, state, address));
                self.graph.select(test, then, otherwise)
            }
            (None, Plane::Written) => FALSE,
            (None, _) => self.new_cell(plane, state, address),
        };
        self.memory.done.insert((plane, state, address), found);
        found
    }

    fn read_after(&mut self, plane: Plane, write: Write, address: Term) -> Term {
        let mut found = self.read(plane, write.before, address);
        for (written, offset) in self.addresses(write.address, self.graph.bits(write.value)).into_iter().zip(0..) {
            let new = match plane {
                Plane::Unmapped | Plane::ReadOnly => break,
                Plane::Written => TRUE,
                Plane::Poison => write.is_poison,
                Plane::Byte => {
                    let shifted = self.graph.with_constant(UnsignedShiftRight, write.value, 8 * offset);
                    self.graph.build(ZeroExtend, 8, &[shifted])
                }
            };
            let is_there = self.is_same_address(address, written);
            found = self.graph.select(is_there, new, found);
        }
        found
    }

    fn new_cell(&mut self, plane: Plane, state: Term, address: Term) -> Term {
        let input = self.input(if plane == Plane::Byte { 8 } else { 1 });
        let earlier = self.memory.cells.iter().rev().filter(|cell| (cell.plane, cell.state) == (plane, state));
        let earlier = Vec::from_iter(earlier.map(|cell| (cell.address, cell.input)));
        let found = earlier.into_iter().fold(input, |found, (other, input)| {
            let is_there = self.is_same_address(address, other);
            self.graph.select(is_there, input, found)
        });
        self.memory.cells.push(Cell { plane, state, address, input });
        found
    }

    /// All bytes of two accesses are compared through one distance, so that a solver needs no adder for each pair.
    fn is_same_address(&mut self, a: Term, b: Term) -> Term {
        let [(a, a_offset), (b, b_offset)] = [a, b].map(|address| {
            let sum = self.graph.applied(Add, address);
            sum.and_then(|[base, offset, _]| Some((base, self.graph.value(offset)? as u64))).unwrap_or((address, 0))
        });
        let distance = self.graph.apply(Sub, &[b, a]);
        self.graph.with_constant(Equal, distance, a_offset.wrapping_sub(b_offset).into())
    }
}
