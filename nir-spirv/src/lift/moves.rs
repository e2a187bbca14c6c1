//! Extracts, inserts, shuffles, constructs, copies and bitcasts, which become swizzles and `vecN`.

use nir_core::{Flags, Ir, Op as Nir, Operand, Shape};
use rspirv::spirv::Op;

use super::{Lifter, Origin, Purpose};
use crate::error::Error;
use crate::instruction::{Id, Instruction};
use crate::numeric::{Numeric, padded};

/// A lane of a shuffle that may be anything.
const ANY_LANE: u32 = u32::MAX;

impl Lifter<'_> {
    pub(super) fn movement(&mut self, it: Instruction<'_>, id: Id, result: Numeric) -> Result<Option<Operand>, Error> {
        let operands = it.operands();
        let (ids, literals) = operands.split_at(match it.op {
            Op::CompositeExtract => 1,
            Op::CompositeInsert | Op::VectorShuffle => 2,
            Op::CopyObject | Op::Bitcast | Op::CompositeConstruct => operands.len(),
            Op::VectorExtractDynamic | Op::VectorInsertDynamic => operands.len(),
            _ => return Ok(None),
        });
        let Some(numbers) = self.numbers(it, ids)? else { return Ok(None) };
        let first_new = self.builder.unfinished().value_count();
        let flags = if self.declarations.decorations(id).relaxed { Flags::RELAXED } else { Flags::NONE };
        let Some(value) = self.moved(it.op, flags, &numbers, literals, result) else { return Ok(None) };
        if value.swizzle.count() != result.shape.lanes || self.builder.shape(value.value).bits != result.shape.bits {
            return Ok(None);
        }
        if value.value.index() >= first_new && self.is_gathered(value) {
            self.set_origin(value.value, Origin::Computed { id, numeric: result, form: None });
        } else {
            self.record.copies.entry((value, result)).or_insert(id);
        }
        Ok(Some(value))
    }

    /// `None` where the operands do not fit, or an index is not known.
    fn moved(
        &mut self,
        op: Op,
        flags: Flags,
        numbers: &[(Operand, Numeric)],
        literals: &[u32],
        result: Numeric,
    ) -> Option<Operand> {
        let is_alike = |(_, numeric): &(Operand, Numeric)| numeric.with_lanes(1) == result.with_lanes(1);
        match (op, numbers, literals) {
            (Op::CopyObject, &[(value, _)], _) => Some(value),
            // Reading through a vector's bitcast could take one bitcast for each lane.
            (Op::Bitcast, &[(value, _)], _) if self.purpose != Purpose::Show && self.is_gathered(value) => None,
            (Op::Bitcast, &[(value, _)], _) => Some(value),
            (Op::CompositeExtract, &[(vector, _)], &[lane]) => self.extract(vector, lane.into()),
            (Op::VectorExtractDynamic, &[(vector, _), (index, _)], _) => self.extract_at(vector, index),
            (Op::CompositeInsert, &[(scalar, _), (vector, _)], &[lane]) => {
                self.insert(flags, vector, scalar, lane.into())
            }
            (Op::VectorInsertDynamic, &[(vector, _), (scalar, _), (index, _)], _) => {
                self.insert_at(flags, vector, scalar, index)
            }
            (Op::VectorShuffle | Op::CompositeConstruct, ..)
                if result.shape.lanes > 1 && numbers.iter().all(is_alike) =>
            {
                let all: Vec<(Operand, u8)> = numbers
                    .iter()
                    .flat_map(|&(part, _)| (0..part.swizzle.count()).map(move |lane| (part, lane)))
                    .collect();
                let chosen = match op {
                    Op::VectorShuffle => {
                        let fallback = literals.iter().copied().find(|&lane| lane != ANY_LANE).unwrap_or(0);
                        let choose = |&lane| all.get(if lane == ANY_LANE { fallback } else { lane } as usize).copied();
                        literals.iter().map(choose).collect::<Option<_>>()?
                    }
                    _ => all,
                };
                (chosen.len() == usize::from(result.shape.lanes)).then(|| self.assemble(flags, &chosen))
            }
            _ => None,
        }
    }

    fn assemble(&mut self, flags: Flags, lanes: &[(Operand, u8)]) -> Operand {
        let (first, _) = lanes[0];
        if lanes.iter().all(|&(part, _)| part == first) {
            return self.pick(first, &lanes.iter().map(|&(_, lane)| lane).collect::<Vec<_>>());
        }
        let scalars: Vec<Operand> = lanes.iter().map(|&(part, lane)| self.pick(part, &[lane])).collect();
        self.gather(flags, &scalars)
    }

    pub(super) fn extract(&mut self, vector: Operand, lane: u64) -> Option<Operand> {
        (lane < vector.swizzle.count().into()).then(|| self.pick(vector, &[lane as u8]))
    }

    /// An index that is not constant makes selections in an inlined function, and `None` in any other.
    pub(super) fn extract_at(&mut self, vector: Operand, index: Operand) -> Option<Operand> {
        if let Some(lanes) = self.lanes_of(index) {
            return self.extract(vector, lanes[0]);
        }
        let is_chosen = self.lane_tests(vector, index)?;
        let choices = self.split(is_chosen).into_iter().zip(self.split(vector)).collect::<Vec<_>>();
        let (&(_, last), others) = choices.split_last()?;
        Some(others.iter().rfold(last, |rest, &(test, lane)| self.op(Flags::NONE, Nir::bcsel, &[test, lane, rest])))
    }

    /// Likewise.
    pub(super) fn insert_at(
        &mut self,
        flags: Flags,
        vector: Operand,
        scalar: Operand,
        index: Operand,
    ) -> Option<Operand> {
        if let Some(lanes) = self.lanes_of(index) {
            return self.insert(flags, vector, scalar, lanes[0]);
        }
        let Shape { bits, lanes } = self.shape_of(vector);
        let is_chosen = self.lane_tests(vector, index).filter(|_| self.shape_of(scalar) == Shape::scalar(bits))?;
        Some(self.op(flags, Nir::bcsel, &[is_chosen, scalar.fit(lanes), vector]))
    }

    /// For each lane of `vector`, whether `index` names it.
    fn lane_tests(&mut self, vector: Operand, index: Operand) -> Option<Operand> {
        let (Shape { bits, lanes: 1 }, lanes) = (self.shape_of(index), vector.swizzle.count()) else { return None };
        (self.declarations.is_inlined && bits > 1).then(|| {
            let numbers = self.constant(Shape::vector(bits, lanes), padded(0..lanes.into()));
            self.op(Flags::NONE, Nir::ieq, &[index.fit(lanes), numbers])
        })
    }

    fn insert(&mut self, flags: Flags, vector: Operand, scalar: Operand, lane: u64) -> Option<Operand> {
        let bits = |operand: Operand| self.builder.shape(operand.value).bits;
        let (count, is_scalar) = (u64::from(vector.swizzle.count()), scalar.swizzle.count() == 1);
        (count > 1 && lane < count && is_scalar && bits(vector) == bits(scalar)).then(|| {
            let mut scalars = self.split(vector);
            scalars[lane as usize] = scalar;
            self.gather(flags, &scalars)
        })
    }
}
