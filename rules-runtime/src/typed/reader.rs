//! Reading a typed function into the driver's form.

use std::collections::BTreeMap;
use std::ops::Range;

use super::function::{Block, Body, NOTHING, Node, part};
use super::memory::{self, Sight};
use super::{Instruction, Threaded, Typed, TypedIr, Unknown};
use crate::ir::{Def, Dominators, Value, arena, hash_constant, mix};
use crate::semantics::{Access, Family, MAX_OPERANDS, OpInfo, Opcode, SizeVariables, Type, TypeClass, ValueType, word};

/// The size of each of a reader's caches.
const RECENT: usize = 128;

/// An opcode, with the types of its result and of at most three values.
type Signature = (usize, [u64; 4]);

/// A declared instruction that reads a value whose type is not known yet.
struct Declared<Op> {
    op: Op,
    /// Its part of [`Body::values`]: one for each result, or one if it has none.
    values: Range<usize>,
    attributes: Vec<u64>,
}

/// Takes a function's blocks and instructions from [`TypedIr::describe`].
///
/// A value may be read before the call that defines it. In a block that is never reached, only operands change.
pub struct Reader<Op> {
    body: Body<Op>,
    /// The node of each of the IR's values, or [`NOTHING`].
    nodes: Vec<u32>,
    declared: Vec<Declared<Op>>,
    /// Each phi, with one of its operands.
    incoming: Vec<(Value, Value)>,
    /// What each node that is no declared opcode does with memory.
    sights: Vec<Sight>,
    /// The constants that stand for attributes, each made once.
    interned: BTreeMap<(ValueType, u64), Value>,
    /// Some of those, by a hash.
    recent: [Value; RECENT],
    /// Some signatures that their declarations cover, by a hash, with their size variables.
    covered: [Option<(Signature, SizeVariables)>; RECENT],
}

impl<Op: Opcode> Default for Reader<Op> {
    fn default() -> Self {
        let (body, nodes, declared, incoming, sights, interned) = Default::default();
        Reader { body, nodes, declared, incoming, sights, interned, recent: [NOTHING; RECENT], covered: [None; RECENT] }
    }
}

impl<Op: Opcode> Reader<Op> {
    /// Forgets the last function, but keeps the room of the tables and the signatures.
    pub(super) fn start(&mut self) {
        self.body.clear();
        self.body.add_constant(TypeClass::Nothing.sized(1), 0);
        self.nodes.clear();
        self.declared.clear();
        self.incoming.clear();
        self.sights.clear();
        self.interned.clear();
        self.recent = [NOTHING; RECENT];
    }

    /// Takes back the tables of a function that is no longer needed, for the next [`Typed::read_with`].
    pub fn reclaim<T: TypedIr<Op = Op>>(&mut self, function: Typed<T>) {
        self.body = function.body;
    }

    /// Makes room for about so many blocks and instructions, and for the values whose numbers are below `values`.
    /// This only saves time.
    pub fn reserve(&mut self, blocks: usize, instructions: usize, values: usize) {
        // Parameters, attributes and states of memory have nodes too.
        let (body, nodes) = (&mut self.body, instructions + instructions / 2 + blocks + 16);
        body.nodes.reserve(nodes);
        body.operands.reserve(3 * nodes);
        body.constants.reserve(nodes / 2);
        body.blocks.reserve(blocks);
        body.values.reserve(3 * nodes);
        body.successors.reserve(2 * blocks);
        body.instructions.reserve(instructions + blocks);
        arena::pad(&mut self.sights, nodes);
        arena::pad(&mut self.nodes, values);
    }

    /// Starts a block, with the ids of those that it can jump to.
    pub fn block(&mut self, id: u32, successors: impl IntoIterator<Item = u32>) {
        self.end_block();
        let (body, from) = (&mut self.body, |start: usize| start as u32..start as u32);
        let first = body.successors.len() as u32;
        successors.into_iter().for_each(|successor| body.successors.push(successor));
        let (values, instructions) = (from(body.values.len()), from(body.instructions.len()));
        body.blocks.push(Block { id, depth: 0, values, successors: first..body.successors.len() as u32, instructions });
    }

    fn end_block(&mut self) {
        let Body { blocks, values, instructions, .. } = &mut self.body;
        match blocks.last_mut() {
            Some(last) => (last.values.end, last.instructions.end) = (values.len() as u32, instructions.len() as u32),
            None => assert!(values.is_empty(), "`describe` starts a block before all else"),
        }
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
        let (first, mut is_typed) = (self.body.values.len(), true);
        for index in 0..results.len().max(1) {
            let node = self.define(Some(id), results.get(index).copied(), Def::Op(Op::ALL[op.index() + index]));
            is_typed &= self.read(node, operands, op.info().operands.len());
            self.body.nodes[node.index()].flags = flags;
        }
        let values = first..self.body.values.len();
        match is_typed {
            true => self.complete(op, values, attributes),
            false => self.declared.push(Declared { op, values, attributes: attributes.to_vec() }),
        }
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
            self.body.set_operands(part, &[node]);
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

    #[inline]
    fn note_instruction(&mut self, instruction: Option<u32>) {
        instruction.into_iter().for_each(|instruction| self.body.instructions.push(instruction));
    }

    #[inline(always)]
    fn node_of(&mut self, value: u32) -> Value {
        match self.nodes.get(value as usize) {
            Some(&node) if node != NOTHING.0 => Value(node),
            _ => self.add_node(value),
        }
    }

    #[inline]
    fn add_node(&mut self, value: u32) -> Value {
        arena::pad(&mut self.nodes, value as usize + 1);
        let node = self.body.add(Def::Opaque, ValueType::OTHER, &[]);
        self.body.nodes[node.index()].value = Some(value);
        self.nodes[value as usize] = node.0;
        node
    }

    #[inline(always)]
    fn define(&mut self, instruction: Option<u32>, result: Option<(u32, ValueType)>, def: Def<Op>) -> Value {
        let (value, ty) = match result {
            Some((value, ty)) => (self.node_of(value), ty),
            None => (self.body.add(def, ValueType::OTHER, &[]), TypeClass::Nothing.sized(1)),
        };
        let node = &mut self.body.nodes[value.index()];
        (node.def, node.ty, node.instruction) = (def, ty, instruction);
        self.body.values.push(value);
        value
    }

    /// Gives `user` these operands, and room for `count` in all. Returns whether the type of each is known.
    #[inline(always)]
    fn read(&mut self, user: Value, operands: &[u32], count: usize) -> bool {
        let (start, mut is_typed) = (self.body.operands.len(), true);
        for &operand in operands {
            let node = self.node_of(operand);
            is_typed &= self.body.node(node).ty.bits() != ValueType::OTHER.bits();
            self.body.operands.push(node);
        }
        (operands.len()..count).for_each(|_| self.body.operands.push(NOTHING));
        self.body.take_operands(user, start);
        is_typed
    }

    pub(super) fn finish(&mut self) -> Body<Op> {
        self.end_block();
        if self.body.blocks.is_empty() {
            return std::mem::take(&mut self.body);
        }
        self.incoming.sort_by_key(|&(phi, _)| phi);
        for operands in self.incoming.chunk_by(|a, b| a.0 == b.0) {
            let (phi, start) = (operands[0].0, self.body.operands.len());
            if self.body.node(phi).def == Def::Phi {
                self.body.operands.extend(operands.iter().map(|&(_, operand)| operand));
                self.body.take_operands(phi, start);
            }
        }
        for Declared { op, values, attributes } in std::mem::take(&mut self.declared) {
            self.complete(op, values, &attributes);
        }
        let (mut body, Reader { sights, interned, .. }) = (std::mem::take(&mut self.body), &*self);
        // An opcode without operands has this constant in their places. With two uses, it is never their sole read.
        let keeper = body.add(Def::Effect, TypeClass::Nothing.sized(1), &[NOTHING; 2]);
        let entry =
            [NOTHING, keeper].into_iter().chain(interned.values().copied()).chain(body.values(0).iter().copied());
        body.set_values(0, &Vec::from_iter(entry));

        let indices = body.block_indices();
        let index_of = |&id: &u32| match indices.get(id as usize) {
            Some(&(own, index)) if own == id => index,
            _ => match indices.binary_search_by_key(&id, |&(id, _)| id) {
                Ok(found) => indices[found].1,
                Err(_) => panic!("block {id} is a successor, but `describe` does not have it"),
            },
        };
        let (targets, blocks) = (Vec::from_iter(body.successors.iter().map(index_of)), &body.blocks);
        let dominators =
            Dominators::new(blocks.len(), |block| part(&targets, &blocks[block].successors).iter().copied());
        (0..indices.len()).filter(|&block| !dominators.is_reached(block)).for_each(|block| freeze(&mut body, block));
        if Op::__DIALECT.has_memory {
            memory::thread(&mut body, sights, &dominators, targets.into_iter());
        }
        let in_order = |&(index, depth): &(usize, usize)| Block { depth, ..body.blocks[index].clone() };
        body.blocks = dominators.preorder().iter().map(in_order).collect();
        body
    }

    /// Gives a declared instruction its attributes, or makes it an unknown one if its types do not fit.
    #[inline]
    fn complete(&mut self, op: Op, values: Range<usize>, attributes: &[u64]) {
        let (info, first) = (op.info(), self.body.values[values.start]);
        let count = info.value_count();
        if info.form.access == Access::Writes {
            self.body.nodes[first.index()].ty = memory::STATE;
        }
        let is_member = |(declared, &member): (&Type, &u64)| !matches!(declared.class, TypeClass::Enum(index) if member >= Op::__ENUM_LENGTHS[usize::from(index)].into());
        let declared = || info.operands[count..].iter().zip(attributes);
        let Some(sizes) = self.recall_sizes(op, values.clone()).filter(|_| declared().all(is_member)) else {
            for position in values {
                let value = self.body.values[position];
                keep_operands(&mut self.body, value, count);
                self.make_unknown(value, as_unknown(info));
            }
            return;
        };
        for (at, (&declared, &bits)) in (count..).zip(declared()) {
            let constant = self.attribute(declared.class.sized(sizes.of(declared)), bits);
            values.clone().for_each(|position| self.body.fill_operand(self.body.values[position], at, constant));
        }
    }

    /// As [`sizes_if_covered`], which is slow. A program has few signatures.
    #[inline]
    fn recall_sizes(&mut self, op: Op, values: Range<usize>) -> Option<SizeVariables> {
        let (body, count) = (&self.body, op.info().value_count());
        let (&[only], ..=3) = (&body.values[values.clone()], count) else {
            return sizes_if_covered(body, op, &body.values[values]);
        };
        let (own, key) = (body.node(only), |value: Value| body.node(value).ty.key());
        let [a, b, c] = own.first.values;
        // Past the values come places that are not filled yet, or the first again.
        let types = [own.ty.key(), key(a), key(b), key(c)];
        let hash = types.iter().fold(op.index() as u64, |hash, &ty| mix(hash, ty));
        let (signature, entry) = ((op.index(), types), &mut self.covered[hash as usize % RECENT]);
        if entry.is_none_or(|(known, _)| known != signature) {
            *entry = Some((signature, sizes_if_covered(body, op, &[only])?));
        }
        entry.map(|(_, sizes)| sizes)
    }

    /// The constant that stands for an attribute.
    #[inline]
    fn attribute(&mut self, ty: ValueType, bits: u64) -> Value {
        let (body, bits) = (&mut self.body, bits & crate::semantics::mask(ty.bits()));
        let recent = &mut self.recent[hash_constant(ty.bits(), bits) as usize % RECENT];
        if (body.node(*recent).ty, body.bits_of(*recent)) != (ty, bits.into()) {
            *recent = *self.interned.entry((ty, bits)).or_insert_with(|| body.add_constant(ty, bits.into()));
        }
        *recent
    }
}

/// The size variables of the instruction that has these nodes, if its declaration covers its types.
#[inline(never)]
fn sizes_if_covered<Op: Opcode>(body: &Body<Op>, op: Op, values: &[Value]) -> Option<SizeVariables> {
    let (info, own_bits) = (op.info(), body.node(values[0]).ty.bits());
    let (count, mut types) = (info.value_count(), [memory::STATE; MAX_OPERANDS]);
    types.iter_mut().zip(&body.operands_of(values[0])[..count]).for_each(|(ty, &it)| *ty = body.node(it).ty);
    let sizes = info.size_variables(own_bits, |index| if index < count { types[index].bits() } else { own_bits });
    for (ty, &declared) in types.iter_mut().zip(&*info.operands).skip(count).take(info.form.attributes.into()) {
        *ty = declared.class.sized(sizes.of(declared));
    }
    let fits = |&value: &Value| match *body.node(value) {
        Node { def: Def::Op(op), ty, .. } => op.info().takes_types(ty, |at| types[at]),
        _ => false,
    };
    values.iter().all(fits).then_some(sizes)
}

/// Takes from an instruction all operands but the first `count`.
fn keep_operands<Op: Opcode>(body: &mut Body<Op>, value: Value, count: usize) {
    let operands = body.operands_of(value)[..count].to_vec();
    body.set_operands(value, &operands);
}

/// Makes effects of all that is in a block which is never reached. Verifiers let such code read a value before it is
/// defined, even in a cycle, and the driver counts on seeing operands first.
fn freeze<Op: Opcode>(body: &mut Body<Op>, block: usize) {
    for position in body.blocks[block].values.clone() {
        let value = body.values[position as usize];
        if let Def::Op(op) = body.node(value).def {
            keep_operands(body, value, op.info().value_count());
        }
        body.nodes[value.index()].def = Def::Effect;
    }
}

/// The first opcode that stands for an instruction, if its numbers of attributes, operands and results are as declared.
#[inline]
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
