//! Making values, each once.
//!
//! The driver merges equal arithmetic but no opaque values, such as two equal `Normalize`s. Those are merged here, and
//! so the arithmetic between them must be too.

use nir_core::{Flags, Ir, Op, Operand, Shape, Swizzle, Value};
use rules_runtime::Def;
use rules_runtime::internal::{AnyOpcode, Role};

use super::{Lifter, Origin, Purpose};
use crate::decorations::Decorations;
use crate::error::{Error, invalid};
use crate::instruction::{Id, Instruction};
use crate::numeric::{Lanes, Numeric, padded};
use crate::reads;

pub const OPAQUE_SHAPE: Shape = Shape::scalar(32);

#[derive(PartialEq, Eq, Hash)]
pub enum Key {
    Constant(Shape, Lanes),
    Undefined(Id),
    Op(Op, Flags, Vec<Operand>),
    Count(u8, Operand),
    Member(Operand, Shape, usize),
    /// The words but for ids that have values, those values, and the state of memory if it matters.
    Carried(Vec<u32>, Vec<Operand>, Decorations, Option<u32>),
}

impl Lifter<'_> {
    pub(super) fn shape_of_type(&self, ty: Id) -> Shape {
        self.declarations.numeric(ty).map_or(OPAQUE_SHAPE, |numeric| numeric.shape)
    }

    /// The shape of what `operand` reads.
    pub(super) fn shape_of(&self, operand: Operand) -> Shape {
        Shape { lanes: operand.swizzle.count(), ..self.builder.shape(operand.value) }
    }

    pub(super) fn last_value(&self) -> Value {
        Value(self.builder.unfinished().value_count() as u32 - 1)
    }

    pub(super) fn set_origin(&mut self, value: Value, origin: Origin) {
        if self.record.origins.len() <= value.index() {
            self.record.origins.resize_with(value.index() + 1, || Origin::Made);
        }
        self.record.origins[value.index()] = origin;
    }

    /// The value with that key, if its block dominates the one in hand; or else a new one.
    pub(super) fn once(&mut self, key: Key, make: impl FnOnce(&mut Self) -> Operand) -> Operand {
        // Blocks come in a preorder of the dominator tree, so one that does not dominate this never will again.
        if let Some(&(known, _)) =
            self.known.get(&key).filter(|(_, at)| self.body.dominators.dominates(*at, self.block))
        {
            return known;
        }
        let made = make(self);
        let is_in_entry = matches!(key, Key::Constant(..) | Key::Undefined(_));
        self.known.insert(key, (made, if is_in_entry { 0 } else { self.block }));
        made
    }

    /// Appends to the entry block, which gets its terminator last.
    pub(super) fn in_entry(&mut self, origin: Origin, make: impl FnOnce(&mut Self) -> Operand) -> Operand {
        let current = self.builder.current_block();
        self.builder.switch_to(self.nir_block(0));
        let made = make(self);
        self.builder.switch_to(current);
        self.set_origin(made.value, origin);
        made
    }

    pub(super) fn constant(&mut self, shape: Shape, lanes: Lanes) -> Operand {
        let make = |this: &mut Self| this.builder.constant(shape.bits, &lanes[..shape.lanes.into()]);
        self.once(Key::Constant(shape, lanes), |this| this.in_entry(Origin::Made, make))
    }

    pub(super) fn undefined(&mut self, ty: Id) -> Operand {
        let shape = self.shape_of_type(ty);
        let make = |this: &mut Self| this.builder.opaque("OpUndef", shape, &[]);
        self.once(Key::Undefined(ty), |this| this.in_entry(Origin::Undefined { ty }, make))
    }

    /// The value of `id`, which `user` reads and which has the type `ty`.
    pub(super) fn value(&mut self, user: Instruction<'_>, id: Id, ty: Id) -> Result<Operand, Error> {
        if let Some(&known) = self.values.get(&id) {
            return Ok(known);
        }
        if self.body.defines(id) {
            return Err(invalid(
                user.offset,
                format!("{} reads id {id}, which is not defined on every path to it", user.name()),
            ));
        }
        let shape = self.shape_of_type(ty);
        let value = match self.declarations.constant(id) {
            Some(lanes) => self.constant(shape, lanes),
            None if self.body.binary.defined_by(id, rspirv::spirv::Op::Undef).is_some() => self.undefined(ty),
            None if let Some(aggregate) = self.constant_aggregate(id, ty) => aggregate,
            None => self.in_entry(Origin::Outside { id, ty }, |this| this.builder.input(id, shape)),
        };
        self.values.insert(id, value);
        Ok(value)
    }

    /// The values of ids and their types, if all are scalars or vectors.
    pub(super) fn numbers(
        &mut self,
        user: Instruction<'_>,
        ids: &[Id],
    ) -> Result<Option<Vec<(Operand, Numeric)>>, Error> {
        let mut numbers = Vec::with_capacity(ids.len());
        for &id in ids {
            let ty = self.body.binary.type_of(id);
            let Some((ty, numeric)) = ty.zip(self.declarations.numeric_of(id)) else { return Ok(None) };
            numbers.push((self.value(user, id, ty)?, numeric));
        }
        Ok(Some(numbers))
    }

    /// The lanes that `operand` reads, if it reads a constant.
    pub(super) fn lanes_of(&self, operand: Operand) -> Option<Lanes> {
        reads::constant(self.builder.unfinished(), operand).map(padded)
    }

    /// What `op` gives, if its operands are constants.
    pub(super) fn fold(&mut self, op: Op, operands: &[Operand]) -> Option<(Shape, Lanes)> {
        let constants: Vec<Lanes> = operands.iter().map(|&operand| self.lanes_of(operand)).collect::<Option<_>>()?;
        let info = op.info();
        let bits = info.shared(32, |index| self.builder.shape(operands[index].value).bits);
        let shape = info.result.shape(Shape { bits, lanes: operands[0].swizzle.count() });
        let mut lanes = Lanes::default();
        for lane in 0..shape.lanes {
            lanes[usize::from(lane)] =
                self.folder.fold(info, bits, lane, |index, at| constants[index][usize::from(at)])?;
        }
        Some((shape, lanes))
    }

    pub(super) fn op(&mut self, flags: Flags, op: Op, operands: &[Operand]) -> Operand {
        // A constant that is known now can make a shift count, an index or the bounds of a clamp known too.
        if (self.purpose != Purpose::Show || op.info().role == Role::Gather)
            && let Some((shape, lanes)) = self.fold(op, operands)
        {
            return self.constant(shape, lanes);
        }
        let mut ordered = operands.to_vec();
        if op.info().commutative && operands[0].value > operands[1].value {
            ordered.swap(0, 1);
        }
        self.once(Key::Op(op, flags, ordered), |this| this.builder.op_with(flags, op, operands))
    }

    /// Some lanes of `operand`, read from where they come from.
    pub(super) fn pick(&mut self, operand: Operand, lanes: &[u8]) -> Operand {
        let (function, picked) = (self.builder.unfinished(), operand.then(Swizzle::new(lanes)));
        if let Some(constant) = self.lanes_of(picked) {
            return self.constant(Shape::vector(function.shape(picked.value).bits, lanes.len() as u8), constant);
        }
        if !self.is_gathered(picked) {
            return picked;
        }
        let sources: Vec<Operand> =
            picked.swizzle.lanes().map(|lane| function.operand(picked.value, lane.into())).collect();
        reads::join(&sources).unwrap_or(picked)
    }

    pub(super) fn is_gathered(&self, operand: Operand) -> bool {
        matches!(self.builder.unfinished().def(operand.value), Def::Op(op) if op.info().role == Role::Gather)
    }

    pub(super) fn split(&mut self, operand: Operand) -> Vec<Operand> {
        (0..operand.swizzle.count()).map(|lane| self.pick(operand, &[lane])).collect()
    }

    /// A vector of two to four scalars.
    pub(super) fn gather(&mut self, flags: Flags, scalars: &[Operand]) -> Operand {
        let is_constant = self.lanes_of(scalars[0]).is_some();
        let source = reads::join(scalars).filter(|_| !is_constant);
        source.unwrap_or_else(|| self.op(flags, [Op::vec2, Op::vec3, Op::vec4][scalars.len() - 2], scalars))
    }
}
