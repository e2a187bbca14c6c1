//! Matrices as their columns, in a function that is only shown. One that is written back carries them whole.

use nir_core::{Flags, Op, Operand, Shape};
use rspirv::spirv::{GlslStd450Op as Glsl, Op as Core};

use super::Lifter;
use super::compound::Steps;
use crate::error::Error;
use crate::forms::Code;
use crate::instruction::{Id, Instruction};
use crate::numeric::{Class, MAX_LANES};

/// The columns of a matrix. A scalar or a vector is one column.
type Columns = Vec<Operand>;

impl Lifter<'_> {
    pub(super) fn matrix_operation(&mut self, it: Instruction<'_>) -> Result<Option<Operand>, Error> {
        let code = self.body.binary.glsl_op(it).map_or(Code::Core(it.op), Code::Glsl);
        let (ids, indices) = match it.op {
            _ if self.declarations.is_inlined
                && matches!(code, Code::Glsl(Glsl::Determinant | Glsl::MatrixInverse)) =>
            {
                (&it.operands()[2..], &[][..])
            }
            Core::CompositeExtract => it.operands().split_at(1),
            Core::MatrixTimesScalar | Core::VectorTimesMatrix | Core::MatrixTimesVector => (it.operands(), &[][..]),
            Core::MatrixTimesMatrix | Core::OuterProduct | Core::Transpose | Core::CompositeConstruct => {
                (it.operands(), &[][..])
            }
            _ => return Ok(None),
        };
        let Some((shape, count)) = self.layout(it.words[1]) else { return Ok(None) };
        let mut operands = Vec::new();
        for &id in ids {
            let Some(columns) = self.columns(it, id, shape.bits)? else { return Ok(None) };
            operands.push(columns);
        }
        let steps = self.steps(self.declarations.decorations(it.words[2]), shape.bits);
        let fits = |columns: &Columns| columns.len() == count && height(columns) == Some(shape.lanes.into());
        let Some(columns) = steps.and_then(|mut steps| steps.apply(code, &operands, indices)).filter(fits) else {
            return Ok(None);
        };
        if let [vector] = columns[..] {
            return Ok(Some(vector));
        }
        Ok(Some(self.compose(it.words[1], columns)))
    }

    /// The shape and the number of the columns of a type of floats.
    fn layout(&self, ty: Id) -> Option<(Shape, usize)> {
        let (column, count) =
            self.body.binary.defined_by(ty, Core::TypeMatrix).map_or((ty, 1), |it| (it[0], it[1] as usize));
        let column = self.declarations.numeric(column).filter(|column| column.class == Class::Float)?;
        (1..=MAX_LANES).contains(&count).then_some((column.shape, count))
    }

    fn columns(&mut self, user: Instruction<'_>, id: Id, bits: u8) -> Result<Option<Columns>, Error> {
        let ty = self.body.binary.type_of(id).unwrap_or(0);
        let Some((shape, count)) = self.layout(ty).filter(|(shape, _)| shape.bits == bits) else { return Ok(None) };
        let value = self.value(user, id, ty)?;
        if self.declarations.numeric(ty).is_some() {
            return Ok(Some(vec![value]));
        }
        let parts = self.body.binary.defined_by(id, Core::ConstantComposite).unwrap_or_default();
        let column = |index: usize| match parts.get(index).filter(|&&part| self.layout_of(part) == Some((shape, 1))) {
            Some(&part) if let Some(lanes) = self.declarations.constant(part) => self.constant(shape, lanes),
            _ => self.member(value, ty, index, shape),
        };
        Ok(Some((0..count).map(column).collect()))
    }

    fn layout_of(&self, id: Id) -> Option<(Shape, usize)> {
        self.layout(self.body.binary.type_of(id)?)
    }
}

/// The number of lanes that all columns have.
fn height(columns: &[Operand]) -> Option<usize> {
    let first = columns.first()?.swizzle.count();
    columns.iter().all(|column| column.swizzle.count() == first).then_some(first.into())
}

impl Steps<'_, '_> {
    /// `None` where the operands do not fit.
    fn apply(&mut self, code: Code, operands: &[Columns], indices: &[u32]) -> Option<Columns> {
        let op = match (code, operands) {
            (Code::Core(op), _) => op,
            (Code::Glsl(function), [matrix]) if matrix.len() > 1 && height(matrix) == Some(matrix.len()) => {
                let entries: Vec<Vec<Operand>> = matrix.iter().map(|&column| self.lifter.split(column)).collect();
                return Some(if function == Glsl::Determinant {
                    vec![self.determinant(&entries)]
                } else {
                    self.inverse(&entries)
                });
            }
            _ => return None,
        };
        Some(match (op, operands) {
            (Core::CompositeConstruct, _) => operands.concat(),
            (Core::CompositeExtract, [matrix]) => match *indices {
                [column] => vec![*matrix.get(column as usize)?],
                [column, lane] => vec![self.lifter.extract(*matrix.get(column as usize)?, lane.into())?],
                _ => return None,
            },
            (Core::Transpose, [matrix]) if matrix.len() > 1 => {
                let row = |lane| {
                    let scalars: Vec<Operand> =
                        matrix.iter().map(|&column| self.lifter.pick(column, &[lane])).collect();
                    self.lifter.gather(Flags::NONE, &scalars)
                };
                (0..height(matrix)? as u8).map(row).collect()
            }
            (Core::MatrixTimesScalar, [matrix, scalar]) if height(scalar) == Some(1) => {
                matrix.iter().map(|&column| self.op(Op::fmul, [column, scalar[0]])).collect()
            }
            (Core::OuterProduct, [left, right]) => {
                self.lifter.split(right[0]).into_iter().map(|lane| self.op(Op::fmul, [left[0], lane])).collect()
            }
            (Core::VectorTimesMatrix, [vector, matrix]) if matrix.len() > 1 && height(vector) == height(matrix) => {
                let lanes: Vec<Operand> = matrix.iter().map(|&column| self.dot(vector[0], column)).collect();
                vec![self.lifter.gather(Flags::NONE, &lanes)]
            }
            (Core::MatrixTimesVector | Core::MatrixTimesMatrix, [left, right]) if height(right) == Some(left.len()) => {
                right.iter().map(|&vector| self.combine(left, vector)).collect::<Option<_>>()?
            }
            _ => return None,
        })
    }

    /// The sum of the columns, each times its lane of `vector`.
    fn combine(&mut self, columns: &[Operand], vector: Operand) -> Option<Operand> {
        let lanes = self.lifter.split(vector);
        if self.fuses() {
            let mut terms = columns.iter().copied().zip(lanes).rev();
            let last = terms.next().map(|(column, lane)| self.op(Op::fmul, [column, lane]))?;
            return Some(terms.fold(last, |sum, (column, lane)| self.op(Op::ffma, [column, lane, sum])));
        }
        let terms: Vec<Operand> =
            columns.iter().zip(lanes).map(|(&column, lane)| self.op(Op::fmul, [column, lane])).collect();
        terms.into_iter().reduce(|sum, term| self.op(Op::fadd, [sum, term]))
    }

    /// By expansion along the first column. `entries` has the scalars of each column.
    fn determinant(&mut self, entries: &[Vec<Operand>]) -> Operand {
        if let [column] = entries {
            return column[0];
        }
        let term = |this: &mut Self, row| {
            let minor = this.minor(entries, 0, row);
            this.op(Op::fmul, [entries[0][row], minor])
        };
        (1..entries.len()).fold(term(self, 0), |sum, row| {
            let next = term(self, row);
            self.op(if row % 2 == 0 { Op::fadd } else { Op::fsub }, [sum, next])
        })
    }

    /// The determinant of what is left without one column and one row.
    fn minor(&mut self, entries: &[Vec<Operand>], column: usize, row: usize) -> Operand {
        let mut rest = entries.to_vec();
        rest.remove(column);
        rest.iter_mut().for_each(|entries| _ = entries.remove(row));
        self.determinant(&rest)
    }

    /// The transposed cofactors, over the determinant.
    fn inverse(&mut self, entries: &[Vec<Operand>]) -> Columns {
        let determinant = self.determinant(entries);
        let scale = self.op(Op::frcp, [determinant]);
        let column = |column: usize| {
            let cofactor = |row: usize| {
                let minor = self.minor(entries, row, column);
                if (row + column).is_multiple_of(2) { minor } else { self.op(Op::fneg, [minor]) }
            };
            let cofactors: Vec<Operand> = (0..entries.len()).map(cofactor).collect();
            let vector = self.lifter.gather(Flags::NONE, &cofactors);
            self.op(Op::fmul, [vector, scale])
        };
        (0..entries.len()).map(column).collect()
    }
}
