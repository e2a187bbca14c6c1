//! The structures, arrays and matrices that are small enough to be taken apart into scalars and vectors, their *leaves*.

use rspirv::spirv::Op;

use crate::declarations::Declarations;
use crate::instruction::Id;

/// The most members that such a type has, at all depths. It bounds the recursion over one, too.
const MAX_MEMBERS: usize = 64;

/// A type that can be taken apart.
pub struct Aggregate {
    /// The types of its members, elements or columns.
    pub members: Vec<Id>,
    /// The types of its leaves, in order.
    pub leaves: Vec<Id>,
    /// How many members it has at all depths.
    size: usize,
}

impl Aggregate {
    /// `None` unless the members of `ty` are scalars, vectors or aggregates that are known already.
    pub fn new(declarations: &Declarations<'_>, ty: Id) -> Option<Aggregate> {
        let repeated = |member, count: u64| (count <= MAX_MEMBERS as u64).then(|| vec![member; count as usize]);
        let definition = declarations.binary.definition(ty)?;
        let members = match (definition.op, definition.operands()) {
            (Op::TypeStruct, members) => members.to_vec(),
            (Op::TypeArray, &[element, length]) => repeated(element, declarations.constant(length)?[0])?,
            (Op::TypeMatrix, &[column, count]) => repeated(column, count.into())?,
            _ => return None,
        };
        let (mut leaves, mut size) = (Vec::new(), members.len());
        for member in &members {
            size += declarations.aggregate(*member).map_or(0, |inner| inner.size);
            leaves.extend(declarations.leaves(member).filter(|_| size <= MAX_MEMBERS)?);
        }
        (size > 0).then_some(Aggregate { members, leaves, size })
    }
}
