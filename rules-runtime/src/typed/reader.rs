//! Reading a typed function into the driver's form.

use std::collections::BTreeMap;
use std::iter::empty;
use std::ops::Range;

use super::function::{Block, Body, NOTHING};
use super::memory::{self, Sight};
use super::{Instruction, Unknown};
use crate::ir::{Def, Dominators, Value, arena};
use crate::semantics::{Access, Family, MAX_OPERANDS, OpInfo, Opcode, TypeClass, ValueType, word};

/// A declared instruction, whose operands' types may not be known until the whole function is.
struct Declared<Op> {
    op: Op,
    /// Its part of its block's values: one for each result, or one if it has none.
    values: Range<usize>,
    /// Its part of [`Reader::attributes`].
    attributes: Range<usize>,
    block: usize,
}

/// Takes a function's blocks and instructions from [`TypedIr::describe`](super::TypedIr::describe).
///
/// A value may be read before the call that defines it. In a block that is never reached, only operands change.
pub struct Reader<Op> {
    body: Body<Op>,
    /// The node of each of the IR's values, or [`NOTHING`].
    nodes: Vec<u32>,
    successors: Vec<Vec<u32>>,
    declared: Vec<Declared<Op>>,
    attributes: Vec<u64>,
    /// Each phi, with one of its operands.
    incoming: Vec<(Value, Value)>,
    /// What each node that is no declared opcode does with memory.
    sights: Vec<Sight>,
    /// The constants that stand for attributes, each made once.
    interned: BTreeMap<(ValueType, u64), Value>,
}

impl<Op: Opcode> Reader<Op> {
    pub(super) fn new() -> Self {
        let mut body = Body { nodes: Vec::new(), operands: Vec::new(), constants: Vec::new(), blocks: Vec::new() };
        body.add_constant(TypeClass::Nothing.sized(1), 0);
        let (nodes, successors, declared, attributes, incoming, sights, interned) = Default::default();
        Reader { body, nodes, successors, declared, attributes, incoming, sights, interned }
    }

    /// Starts a block, with the ids of those that it can jump to.
    pub fn block(&mut self, id: u32, successors: impl IntoIterator<Item = u32>) {
        self.body.blocks.push(Block {
            id,
            depth: 0,
            values: Vec::new(),
            successors: Vec::new(),
            instructions: Vec::new(),
        });
        self.successors.push(successors.into_iter().collect());
    }

    /// Adds a value of which nothing is known, and which no instruction defines, such as a parameter of the function.
    pub fn parameter(&mut self, value: u32, ty: ValueType) {
        self.define(None, Some((value, ty)), Def::Opaque);
    }

    /// Adds a choice by control flow: a phi instruction, or with `None` a parameter of the block. The driver looks
    /// through it, so [`Reader::incoming`] must tell of every value that it can take.
    pub fn phi(&mut self, instruction: Option<u32>, value: u32, ty: ValueType) {
        self.note_instruction(instruction);
        self.define(instruction, Some((value, ty)), Def::Phi);
    }

    /// Adds an operand to a phi, at any time. The argument of a branch is also an operand of that branch.
    pub fn incoming(&mut self, phi: u32, value: u32) {
        let pair = (self.node_of(phi), self.node_of(value));
        self.incoming.push(pair);
    }

    /// Adds a constant. In a vector, each lane has these bits. Those above its size are ignored.
    pub fn constant(&mut self, instruction: u32, value: u32, ty: ValueType, bits: u128) {
        self.note_instruction(Some(instruction));
        let node = self.define(Some(instruction), Some((value, ty)), Def::Opaque);
        if Op::__SIZES.contains(ty.bits()) {
            self.body.set_constant(node, bits & word::mask(ty.bits()));
        }
    }

    /// Adds an instruction of a declared opcode. If the declaration does not cover its types or its numbers of
    /// attributes, operands and results, it counts as an unknown one with the declared effects.
    pub fn instruction(&mut self, id: u32, instruction: Instruction<'_, Op>) {
        let Instruction { op, flags, attributes, operands, results } = instruction;
        let Some(op) = member(op, &instruction) else {
            return self.unknown(id, as_unknown(op.info()), operands, results);
        };
        self.note_instruction(Some(id));
        let first = self.current().values.len();
        for index in 0..results.len().max(1) {
            let node = self.define(Some(id), results.get(index).copied(), Def::Op(Op::ALL[op.index() + index]));
            self.read(node, operands, op.info().operands.len());
            self.body.nodes[node.index()].flags = flags;
        }
        let (values, start) = (first..self.current().values.len(), self.attributes.len());
        self.attributes.extend(attributes);
        let (attributes, block) = (start..self.attributes.len(), self.body.blocks.len() - 1);
        self.declared.push(Declared { op, values, attributes, block });
    }

    /// Adds any other instruction.
    pub fn unknown(&mut self, id: u32, effect: Unknown, operands: &[u32], results: &[(u32, ValueType)]) {
        self.note_instruction(Some(id));
        let only = if let &[only] = results { Some(only) } else { None };
        let node = self.define(Some(id), only, Def::Opaque);
        self.read(node, operands, operands.len());
        self.make_unknown(node, effect);
        for &result in results.iter().filter(|_| only.is_none()) {
            let part = self.define(None, Some(result), Def::Opaque);
            self.body.set_operands(part, [node].into_iter());
        }
    }

    fn make_unknown(&mut self, node: Value, effect: Unknown) {
        arena::pad(&mut self.sights, node.index() + 1);
        (self.body.nodes[node.index()].def, self.sights[node.index()]) = match effect {
            Unknown::Opaque => (Def::Opaque, Sight::Reads),
            Unknown::Branch => (Def::Branch, Sight::Reads),
            Unknown::Effect => (Def::Effect, Sight::Clobbers),
        };
    }

    fn current(&mut self) -> &mut Block {
        self.body.blocks.last_mut().expect("`describe` starts a block before all else")
    }

    fn note_instruction(&mut self, instruction: Option<u32>) {
        self.current().instructions.extend(instruction);
    }

    fn node_of(&mut self, value: u32) -> Value {
        arena::pad(&mut self.nodes, value as usize + 1);
        if self.nodes[value as usize] == NOTHING.0 {
            let node = self.body.add(Def::Opaque, ValueType::OTHER, empty());
            self.body.nodes[node.index()].value = Some(value);
            self.nodes[value as usize] = node.0;
        }
        Value(self.nodes[value as usize])
    }

    fn define(&mut self, instruction: Option<u32>, result: Option<(u32, ValueType)>, def: Def<Op>) -> Value {
        let (value, ty) = match result {
            Some((value, ty)) => (self.node_of(value), ty),
            None => (self.body.add(def, ValueType::OTHER, empty()), TypeClass::Nothing.sized(1)),
        };
        let node = &mut self.body.nodes[value.index()];
        (node.def, node.ty, node.instruction) = (def, ty, instruction);
        self.current().values.push(value);
        value
    }

    /// Gives `user` these operands, and room for `count` in all.
    fn read(&mut self, user: Value, operands: &[u32], count: usize) {
        operands.iter().for_each(|&operand| _ = self.node_of(operand));
        let given = operands.iter().map(|&operand| Value(self.nodes[operand as usize]));
        self.body.set_operands(user, given.chain(std::iter::repeat(NOTHING)).take(count));
    }

    pub(super) fn finish(mut self) -> Body<Op> {
        if self.body.blocks.is_empty() {
            return self.body;
        }
        self.incoming.sort_by_key(|&(phi, _)| phi);
        for operands in self.incoming.chunk_by(|a, b| a.0 == b.0) {
            if self.body.node(operands[0].0).def == Def::Phi {
                self.body.set_operands(operands[0].0, operands.iter().map(|&(_, operand)| operand));
            }
        }
        std::mem::take(&mut self.declared).into_iter().for_each(|declared| self.complete(declared));
        // An opcode without operands has this constant in their places. With two uses, it is never their sole read.
        let keeper = self.body.add(Def::Effect, TypeClass::Nothing.sized(1), [NOTHING; 2].into_iter());
        self.body.blocks[0].values.splice(0..0, [NOTHING, keeper].into_iter().chain(self.interned.into_values()));

        let mut indices: Vec<(u32, usize)> = self.body.blocks.iter().map(|block| block.id).zip(0..).collect();
        indices.sort_unstable();
        let index_of = |id: &u32| match indices.binary_search_by_key(id, |&(id, _)| id) {
            Ok(found) => indices[found].1,
            Err(_) => panic!("block {id} is a successor, but `describe` does not have it"),
        };
        let successors = |block: usize| self.successors[block].iter().map(index_of);
        let dominators = Dominators::new(indices.len(), successors);
        (0..indices.len())
            .filter(|&block| !dominators.is_reached(block))
            .for_each(|block| freeze(&mut self.body, block));
        if Op::__DIALECT.has_memory {
            let edges = (0..indices.len()).flat_map(|block| successors(block).map(move |next| (block, next)));
            memory::thread(&mut self.body, &self.sights, &dominators, edges);
        }
        let complete = |(block, successors)| Some(Block { successors, ..block });
        let mut blocks: Vec<Option<Block>> = self.body.blocks.drain(..).zip(self.successors).map(complete).collect();
        let in_order = |&(index, depth): &(usize, usize)| Some(Block { depth, ..blocks[index].take()? });
        self.body.blocks.extend(dominators.preorder().iter().filter_map(in_order));
        self.body
    }

    /// Gives a declared instruction its attributes, or makes it an unknown one if its types do not fit.
    fn complete(&mut self, Declared { op, values, attributes, block }: Declared<Op>) {
        let (info, first) = (op.info(), self.body.blocks[block].values[values.start]);
        let count = info.value_count();
        if info.form.access == Access::Writes {
            self.body.nodes[first.index()].ty = memory::STATE;
        }
        let mut types = [memory::STATE; MAX_OPERANDS];
        types.iter_mut().zip(&self.body.operands_of(first)[..count]).for_each(|(ty, &it)| *ty = self.body.node(it).ty);
        let own_bits = self.body.node(first).ty.bits();
        let sizes = info.size_variables(own_bits, |index| if index < count { types[index].bits() } else { own_bits });
        let places = count..count + attributes.len();
        places.clone().for_each(|at| types[at] = info.operands[at].class.sized(sizes.of(info.operands[at])));
        let fits = |&value: &Value| match self.body.node(value) {
            node @ &super::function::Node { def: Def::Op(op), .. } => op.info().takes_types(node.ty, |at| types[at]),
            _ => false,
        };
        let are_members = places.clone().zip(&self.attributes[attributes.clone()]).all(|(at, &member)| {
            !matches!(types[at].class(), TypeClass::Enum(index) if member >= Op::__ENUM_LENGTHS[usize::from(index)].into())
        });
        let is_covered = are_members && self.body.blocks[block].values[values.clone()].iter().all(fits);
        for position in values {
            let value = self.body.blocks[block].values[position];
            if !is_covered {
                let operands = self.body.operands_of(value)[..count].to_vec();
                self.body.set_operands(value, operands.into_iter());
                self.make_unknown(value, as_unknown(info));
                continue;
            }
            for (at, &bits) in places.clone().zip(&self.attributes[attributes.clone()]) {
                let key = (types[at], bits & crate::semantics::mask(types[at].bits()));
                let constant = *self.interned.entry(key).or_insert_with(|| self.body.add_constant(key.0, key.1.into()));
                self.body.fill_operand(value, at, constant);
            }
        }
    }
}

/// Makes effects of all that is in a block which is never reached. Verifiers let such code read a value before it is
/// defined, even in a cycle, and the driver counts on seeing operands first.
fn freeze<Op: Opcode>(body: &mut Body<Op>, block: usize) {
    for &value in &body.blocks[block].values.clone() {
        if let Def::Op(op) = body.node(value).def {
            let operands = body.operands_of(value)[..op.info().value_count()].to_vec();
            body.set_operands(value, operands.into_iter());
        }
        body.nodes[value.index()].def = Def::Effect;
    }
}

/// The first opcode that stands for an instruction, if its numbers of attributes, operands and results are as declared.
fn member<Op: Opcode>(op: Op, instruction: &Instruction<'_, Op>) -> Option<Op> {
    let (op, results) = match op.info().form.family {
        Family::Arities(index, count) => {
            let least = Op::ALL[op.index() - usize::from(index)];
            let extra = instruction.operands.len().checked_sub(least.info().value_count());
            (Op::ALL[least.index() + extra.filter(|&extra| extra < count.into())?], None)
        }
        Family::Results(index, count) => (Op::ALL[op.index() - usize::from(index)], Some(count.into())),
        Family::Single => (op, None),
    };
    let info = op.info();
    let declared =
        (info.form.attributes.into(), info.value_count(), results.unwrap_or(info.result.class.is_value().into()));
    (declared == (instruction.attributes.len(), instruction.operands.len(), instruction.results.len())).then_some(op)
}

fn as_unknown(info: &OpInfo) -> Unknown {
    match info.form.access {
        Access::Writes => Unknown::Effect,
        _ if info.may_trap() => Unknown::Branch,
        _ => Unknown::Opaque,
    }
}
