//! Aggregates as their members, in a function that is only shown.
//!
//! An aggregate is an opaque value that reads its members. Those are remembered, so whatever extracts one reads it
//! directly, and the opaque value dies unless something needs it whole.

use nir_core::{Operand, Shape};
use rspirv::spirv::Op;

use super::values::{Key, OPAQUE_SHAPE};
use super::{Lifter, Origin};
use crate::error::Error;
use crate::instruction::{Id, Instruction};
use crate::numeric::Lanes;

impl Lifter<'_> {
    /// The value of a construct, an extract or a copy of an aggregate that can be taken apart.
    pub(super) fn aggregate_operation(&mut self, it: Instruction<'_>) -> Result<Option<Operand>, Error> {
        let (binary, declarations) = (self.body.binary, self.declarations);
        match (it.op, it.operands()) {
            (Op::CompositeConstruct, ids) if let Some(aggregate) = declarations.aggregate(it.words[1]) => {
                if !ids.iter().map(|&id| binary.type_of(id)).eq(aggregate.members.iter().copied().map(Some)) {
                    return Ok(None);
                }
                let members = ids.iter().zip(&aggregate.members).map(|(&id, &ty)| self.value(it, id, ty));
                let members = members.collect::<Result<_, _>>()?;
                Ok(Some(self.compose(it.words[1], members)))
            }
            (Op::CompositeExtract | Op::CopyObject | Op::CopyLogical, &[id, ref indices @ ..]) => {
                let Some(mut ty) = binary.type_of(id).filter(|&ty| declarations.aggregate(ty).is_some()) else {
                    return Ok(None);
                };
                let mut value = Some(self.value(it, id, ty)?);
                for &index in indices {
                    let members = declarations.aggregate(ty).map(|aggregate| &aggregate.members);
                    value = value.and_then(|whole| match members {
                        Some(members) => {
                            let outer = std::mem::replace(&mut ty, *members.get(index as usize)?);
                            Some(self.member(whole, outer, index as usize, self.shape_of_type(ty)))
                        }
                        None => self.extract(whole, index.into()),
                    });
                }
                Ok(value.filter(|&value| self.shape_of(value) == self.shape_of_type(it.words[1])))
            }
            _ => Ok(None),
        }
    }

    fn is_matrix(&self, ty: Id) -> bool {
        self.body.binary.defined_by(ty, Op::TypeMatrix).is_some()
    }

    pub(super) fn compose(&mut self, ty: Id, members: Vec<Operand>) -> Operand {
        let whole =
            self.builder.opaque(if self.is_matrix(ty) { "matrix" } else { "composite" }, OPAQUE_SHAPE, &members);
        self.members.insert(whole.value, members);
        whole
    }

    /// The member at `index`, of that shape, of a value of the type `ty`.
    pub(super) fn member(&mut self, whole: Operand, ty: Id, index: usize, shape: Shape) -> Operand {
        let known = self.members.get(&whole.value).and_then(|members| members.get(index).copied());
        known.filter(|&member| self.shape_of(member) == shape).unwrap_or_else(|| {
            let kind = if self.is_matrix(ty) { "column" } else { "member" };
            self.once(Key::Member(whole, shape, index), |this| {
                this.builder.opaque(&format!("{kind}.{index}"), shape, &[whole])
            })
        })
    }

    /// The value of a type, from that of each leaf in turn.
    pub(super) fn join_leaves(&mut self, ty: Id, leaf: &mut dyn FnMut(&mut Self) -> Operand) -> Operand {
        let Some(aggregate) = self.declarations.aggregate(ty) else { return leaf(self) };
        let members = aggregate.members.iter().map(|&member| self.join_leaves(member, leaf)).collect();
        self.compose(ty, members)
    }

    /// The leaves of a value of the type `ty`.
    pub(super) fn split_leaves(&mut self, value: Operand, ty: Id) -> Vec<Operand> {
        let Some(aggregate) = self.declarations.aggregate(ty) else { return vec![value] };
        let leaves = |(index, &member): (usize, &Id)| {
            let part = self.member(value, ty, index, self.shape_of_type(member));
            self.split_leaves(part, member)
        };
        aggregate.members.iter().enumerate().flat_map(leaves).collect()
    }

    /// The value of `id`, if it is a constant aggregate that cannot be specialised.
    pub(super) fn constant_aggregate(&mut self, id: Id, ty: Id) -> Option<Operand> {
        self.declarations.aggregate(ty)?;
        let mut constants = Vec::new();
        self.constant_leaves(id, ty, &mut constants)?;
        let leaves: Vec<_> = constants.into_iter().map(|(shape, lanes)| self.constant(shape, lanes)).collect();
        let mut leaves = leaves.into_iter();
        let mut next = |_: &mut Self| leaves.next().expect("each leaf has a constant");
        Some(self.in_entry(Origin::Made, |this| this.join_leaves(ty, &mut next)))
    }

    fn constant_leaves(&self, id: Id, ty: Id, found: &mut Vec<(Shape, Lanes)>) -> Option<()> {
        let definition = self.body.binary.definition(id).filter(|it| it.result_type() == Some(ty))?;
        match (self.declarations.aggregate(ty), definition.op) {
            (None, _) => found.push((self.shape_of_type(ty), self.declarations.constant(id)?)),
            (Some(aggregate), Op::ConstantNull) => {
                found.extend(aggregate.leaves.iter().map(|&leaf| (self.shape_of_type(leaf), Lanes::default())))
            }
            (Some(aggregate), Op::ConstantComposite) if aggregate.members.len() == definition.operands().len() => {
                let mut members = definition.operands().iter().zip(&aggregate.members);
                members.try_for_each(|(&id, &ty)| self.constant_leaves(id, ty, found))?
            }
            _ => return None,
        }
        Some(())
    }
}
