//! Leaves a function with only such ALU instructions as SPIR-V has.

use std::sync::LazyLock;

use nir_core::{Driver, Flags, Function, Ir, Op, Opcode, Operand, Pass, Shape, Swizzle, Value};
use rules_runtime::Def;
use rules_runtime::internal::{AnyOpcode, Formula, Primitive, Term};
use rustc_hash::FxHashMap;

use super::select::Selector;
use crate::forms::is_shift;
use crate::lift::{Origin, Record};
use crate::numeric::MAX_LANES;
use crate::reads;

/// A meaning is spelt in primitives, some of which the rules respell with opcodes that need their meaning in turn.
/// An opcode that is still left after that expands to itself, and cannot be written.
const TURNS: usize = 5;

mod writing {
    nir_core::rules! { file: "rules/writing.rules" }
}

static PASSES: LazyLock<Vec<Pass>> =
    LazyLock::new(|| writing::Options::default().passes().expect("the default options do not conflict"));

/// The error says what cannot be written.
pub fn legalise(function: &mut Function, record: &Record, driver: &mut Driver) -> Result<(), String> {
    for turn in 0.. {
        driver.run(function, &PASSES).map_err(|error| error.to_string())?;
        let selector = Selector { function, record, has_scalar_conditions: false };
        let repair = |value| Some((value, needed_repair(&selector, value)?));
        let repairs: FxHashMap<Value, Repair> = function.values().filter_map(repair).collect();
        match repairs.keys().min() {
            None => break,
            Some(&value) if turn == TURNS => return Err(lacks(function, value)),
            Some(_) => apply(function, &repairs)?,
        }
    }
    Ok(())
}

enum Repair {
    /// A count wraps in NIR, and gives an undefined result in SPIR-V.
    MaskCount,
    Expand(Op),
}

fn needed_repair(selector: &Selector<'_>, value: Value) -> Option<Repair> {
    let function = selector.function;
    let Def::Op(op) = function.def(value) else { return None };
    if !op.is_copy() && selector.select(value, op).is_none() {
        return Some(Repair::Expand(op));
    }
    (is_shift(op) && !is_below(selector, function.operand(value, 1), function.shape(value).bits))
        .then_some(Repair::MaskCount)
}

fn is_below(selector: &Selector<'_>, count: Operand, limit: u8) -> bool {
    let function = selector.function;
    let is_small =
        |operand| reads::constant(function, operand).is_some_and(|mut lanes| lanes.all(|lane| lane < limit.into()));
    match (selector.record.origin(count.value), function.def(count.value)) {
        (Origin::Count { bits }, _) => *bits <= limit,
        (_, Def::Op(Op::iand)) => function.each_operand(count.value).any(is_small),
        _ => is_small(count),
    }
}

fn lacks(function: &Function, value: Value) -> String {
    let Def::Op(op) = function.def(value) else { unreachable!("only arithmetic is repaired") };
    let bits = function.operands(value).first().map_or(value, |operand| operand.value);
    format!("it has nothing for `{}` on {} bits", op.info().name, function.shape(bits).bits)
}

fn apply(function: &mut Function, repairs: &FxHashMap<Value, Repair>) -> Result<(), String> {
    let mut successors = FxHashMap::default();
    for block in function.blocks() {
        let old = function.values_in(block).to_vec();
        let mut out = Appender { function, values: Vec::new() };
        for value in old {
            match repairs.get(&value) {
                Some(&Repair::Expand(op)) => {
                    let expanded = op.info().meaning.as_ref().and_then(|meaning| out.expand(value, op, meaning));
                    successors.insert(value, expanded.ok_or_else(|| lacks(out.function, value))?);
                    continue;
                }
                Some(Repair::MaskCount) => out.mask_count(value),
                None => {}
            }
            out.values.push(value);
        }
        out.function.set_block(block.index() as u32, &out.values);
    }
    for user in function.values().collect::<Vec<_>>() {
        function.rename_operands(user, |value| successors.get(&value).copied().unwrap_or(value));
    }
    Ok(())
}

/// Makes the instructions of one block.
struct Appender<'a> {
    function: &'a mut Function,
    values: Vec<Value>,
}

impl Appender<'_> {
    fn op(&mut self, op: Op, shape: Shape, flags: Flags, operands: &[Operand]) -> Operand {
        let value = self.function.add_op(op, shape, flags, operands);
        self.values.push(value);
        Operand::whole(value, shape.lanes)
    }

    fn constant(&mut self, shape: Shape, number: u64) -> Operand {
        let value = self.function.add_constant(shape.bits, &[number]);
        self.values.push(value);
        Operand::scalar(value).fit(shape.lanes)
    }

    fn mask_count(&mut self, shift: Value) {
        let Shape { bits, lanes } = self.function.shape(shift);
        let word = Shape::vector(32, lanes);
        let operands = [self.function.operand(shift, 1), self.constant(word, u64::from(bits) - 1)];
        let masked = self.op(Op::iand, word, Flags::NONE, &operands);
        self.function.set_operand(shift, 1, masked);
    }

    /// The steps of the meaning of `value`, unless one has no opcode.
    fn expand(&mut self, value: Value, op: Op, meaning: &Formula) -> Option<Value> {
        let (info, shape, operands) = (op.info(), self.function.shape(value), self.function.operands(value).to_vec());
        let size = self.function.shape(info.shared(value, |index| operands[index].value)).bits;
        let flags = self.function.flags(value) & Flags::STRICT;
        let lanes = if info.result.lanes.is_none() { shape.lanes } else { 1 };
        let mut steps: Vec<Operand> = Vec::new();
        for &term in meaning.terms.iter() {
            let shape = Shape::vector(term.size().bits(|_| size), lanes);
            let step = match term {
                Term::Input(index, None, _) => operands[usize::from(index)],
                Term::Input(index, Some(lane), _) => {
                    operands[usize::from(index)].then(Swizzle::new(&[lane])).fit(lanes)
                }
                Term::Constant(literal, _) => self.constant(shape, literal.at(shape.bits, |_| size)),
                Term::Apply(primitive, from, _, reads) => {
                    let reads = &reads.map(|index| steps[usize::from(index)])[..primitive.operands().len()];
                    self.primitive(primitive, from.bits(|_| size), shape, flags, reads)?
                }
            };
            steps.push(step);
        }
        let results: Vec<Operand> = meaning.results.iter().map(|&index| steps[usize::from(index)]).collect();
        let join = *[Op::mov, Op::vec2, Op::vec3, Op::vec4]
            .get(results.len() - 1)
            .filter(|_| usize::from(lanes) <= MAX_LANES)?;
        Some(self.op(join, shape, Flags::NONE, &results).value)
    }

    fn primitive(
        &mut self,
        primitive: Primitive,
        from: u8,
        shape: Shape,
        flags: Flags,
        reads: &[Operand],
    ) -> Option<Operand> {
        use Primitive::*;
        match primitive {
            LeadingZeros => {
                let operands = [self.constant(shape, u64::from(from) - 1), self.op(Op::ufind_msb, shape, flags, reads)];
                Some(self.op(Op::isub, shape, flags, &operands))
            }
            FloatLessEqual => Some(self.op(Op::fge, shape, flags, &[reads[1], reads[0]])),
            Exponent | FloatToFloatTowardZero => None,
            _ => {
                let sizes = || reads.iter().map(|read| self.function.shape(read.value).bits);
                let op = *Op::ALL.iter().find(|&&op| op.takes(sizes(), shape.bits) && is_primitive(op, primitive))?;
                // A meaning may rely on a minimum or maximum to remove a NaN.
                let flags = if matches!(primitive, FloatMin | FloatMax) { flags | Flags::KEEP_NAN } else { flags };
                Some(self.op(op, shape, flags, reads))
            }
        }
    }
}

/// Whether an opcode's meaning is just that primitive of its operands, lane by lane.
fn is_primitive(op: Op, primitive: Primitive) -> bool {
    let Some(Formula { terms, results }) = &op.info().meaning else { return false };
    let Term::Apply(found, _, _, reads) = terms[usize::from(results[0])] else { return false };
    let is_operand = |(step, at)| matches!(terms[usize::from(step)], Term::Input(index, None, _) if index == at);
    let mut reads = reads.into_iter().zip(0..).take(primitive.operands().len());
    found == primitive && op.info().result.lanes.is_none() && reads.all(is_operand)
}
