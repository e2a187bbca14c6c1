//! Loads and stores: those of variables that become values, and what may be done with the other loads.

use nir_core::{Flags, Operand};
use rspirv::spirv::{Op, StorageClass};
use rustc_hash::FxHashMap;

use super::carry::Draft;
use super::{Carried, Lifter};
use crate::classes::{Freedom, is_access_chain};
use crate::error::Error;
use crate::instruction::{Id, Instruction, encode};
use crate::variables::{Place, Variables, is_plain};

#[derive(Default)]
pub struct Memory {
    pub variables: Variables,
    /// What each variable holds at this point; `None` before its first store.
    contents: Vec<Option<Operand>>,
    /// What the stores on the way down the dominator tree overwrote, and where each block's part of that starts.
    overwritten: Vec<(usize, Option<Operand>)>,
    marks: Vec<usize>,
    /// The pointer that each access chain starts from, through any others.
    roots: FxHashMap<Id, Id>,
    /// Counts the blocks and effects so far. While it stays the same, so does memory.
    state: u32,
}

impl Memory {
    pub fn new(variables: Variables) -> Self {
        Memory { contents: vec![None; variables.list.len()], variables, ..Memory::default() }
    }

    /// Goes back to the end of the immediate dominator of a block at `depth`.
    pub fn enter(&mut self, depth: usize) {
        let mark = self.marks.get(depth).copied().unwrap_or(self.overwritten.len());
        self.overwritten.drain(mark..).rev().for_each(|(variable, former)| self.contents[variable] = former);
        self.marks.truncate(depth);
        self.marks.push(mark);
        self.may_have_changed();
    }

    pub fn set(&mut self, variable: usize, value: Operand) {
        self.overwritten.push((variable, self.contents[variable].replace(value)));
    }

    pub fn may_have_changed(&mut self) {
        self.state += 1;
    }

    pub fn note_chain(&mut self, chain: Id, base: Id) {
        self.roots.insert(chain, self.root(base));
    }

    fn root(&self, pointer: Id) -> Id {
        self.roots.get(&pointer).copied().unwrap_or(pointer)
    }
}

impl Lifter<'_> {
    pub(super) fn contents(&mut self, variable: usize) -> Operand {
        self.memory.contents[variable].unwrap_or_else(|| self.undefined(self.memory.variables.list[variable].ty))
    }

    /// Whether the instruction is about a variable that becomes a value, and so is done with.
    pub(super) fn access_variable(&mut self, it: Instruction<'_>) -> Result<bool, Error> {
        let pointer = match it.op {
            Op::Load | Op::Store => it.operands()[0],
            op if op == Op::Variable || is_access_chain(op) => it.words[2],
            _ => return Ok(false),
        };
        let Some(place) = self.memory.variables.place(pointer) else { return Ok(false) };
        let Place { variable, ty, .. } = place;
        let index = place.lane.filter(|_| !is_access_chain(it.op)).map(|id| self.typed_value(it, id)).transpose()?;
        match (it.op, it.operands()) {
            (Op::Load, _) => {
                let mut next = variable..;
                let mut leaf = |this: &mut Self| this.contents(next.next().expect("the range has no end"));
                let (id, vector) = (it.words[2], self.join_leaves(ty, &mut leaf));
                let loaded = index.map_or(vector, |index| {
                    let known = self.extract_at(vector, index.0);
                    known.unwrap_or_else(|| self.dynamic(Op::VectorExtractDynamic, it.words[1], &[(vector, ty), index]))
                });
                self.values.insert(id, loaded);
            }
            (Op::Store, &[_, id, ..]) | (Op::Variable, &[_, id]) => {
                let part = self.typed_value(it, id)?;
                let stored = index.map_or(part.0, |index| {
                    let vector = self.contents(variable);
                    let known = self.insert_at(Flags::NONE, vector, part.0, index.0);
                    known.unwrap_or_else(|| self.dynamic(Op::VectorInsertDynamic, ty, &[(vector, ty), part, index]))
                });
                for (variable, leaf) in (variable..).zip(self.split_leaves(stored, ty)) {
                    self.memory.set(variable, leaf);
                }
            }
            _ => {}
        }
        Ok(true)
    }

    fn typed_value(&mut self, user: Instruction<'_>, id: Id) -> Result<(Operand, Id), Error> {
        let ty = self.body.binary.type_of(id).expect("a variable that becomes a value meets only typed ids");
        Ok((self.value(user, id, ty)?, ty))
    }

    /// A new instruction that reads or replaces a lane whose index is not known.
    fn dynamic(&mut self, op: Op, ty: Id, typed: &[(Operand, Id)]) -> Operand {
        let mut words = Vec::new();
        encode(&mut words, op, &[&[ty, 0], &vec![0; typed.len()]]);
        let reads = (3..).zip(typed.iter().map(|&(_, ty)| ty)).collect();
        let operands = typed.iter().map(|&(operand, _)| operand).collect();
        let draft = Draft { name: format!("Op{op:?}"), carried: Carried { words, reads }, operands };
        self.append_opaque(draft, self.shape_of_type(ty))
    }

    /// What may be done with a load, and the state of memory that it depends on.
    pub(super) fn load_freedom(&self, load: Instruction<'_>) -> (Freedom, Option<u32>) {
        let (binary, root) = (self.body.binary, self.memory.root(load.operands()[0]));
        let pointer = binary.type_of(root).and_then(|ty| binary.defined_by(ty, Op::TypePointer));
        let Some((&[storage, pointee], definition)) = pointer.zip(binary.definition(root)) else {
            return (Freedom::Keep, None);
        };
        let may_be_volatile = !is_plain(&load.operands()[1..])
            || self.declarations.has_changing_members
            || self.declarations.decorations(root).may_change;
        match (definition.op, StorageClass::from_u32(storage)) {
            _ if may_be_volatile => (Freedom::Keep, None),
            (Op::Variable, Some(StorageClass::Input | StorageClass::UniformConstant | StorageClass::PushConstant)) => {
                (Freedom::Merge, None)
            }
            // The other kind, `BufferBlock`, can be written.
            (Op::Variable, Some(StorageClass::Uniform)) if self.is_block(pointee) => (Freedom::Merge, None),
            (Op::Variable, _) | (Op::FunctionParameter, Some(StorageClass::Function)) => {
                (Freedom::Merge, Some(self.memory.state))
            }
            _ => (Freedom::Keep, None),
        }
    }

    fn is_block(&self, ty: Id) -> bool {
        let array = self.body.binary.definition(ty).filter(|it| matches!(it.op, Op::TypeArray | Op::TypeRuntimeArray));
        self.declarations.decorations(array.map_or(ty, |array| array.operands()[0])).is_block
    }
}
