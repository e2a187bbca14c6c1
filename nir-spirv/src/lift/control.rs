//! Phis and terminators. They are completed last, when every block has its instructions.

use std::collections::BTreeMap;

use nir_core::{Block, Builder, Flags, Operand, Shape, Value};
use rspirv::spirv::Op;
use rules_runtime::internal::mask;
use rustc_hash::FxHashMap;

use super::carry::Draft;
use super::{Incoming, Lifter, Origin, Purpose};
use crate::body::{Body, switch_cases};
use crate::error::{Error, invalid};
use crate::instruction::{Id, Instruction};
use crate::numeric::Numeric;

pub struct Control {
    /// Each phi, its block, and what it stands for.
    phis: Vec<(Value, usize, PhiSource)>,
    /// For each block, its predecessors so far, each with what it leaves in the variables that have a phi there.
    arrivals: Vec<Vec<(usize, Vec<Operand>)>>,
    exits: Vec<(usize, Exit)>,
    /// The NIR block that stands for a predecessor, where a switch became several.
    edges: FxHashMap<(usize, usize), Block>,
}

enum PhiSource {
    /// The index among the block's phis of variables.
    Variable(usize),
    /// The offset of an `OpPhi`.
    Instruction(usize),
}

enum Exit {
    /// It is NIR's jump or branch.
    Direct(Draft),
    /// It is an effect, which reads these, and a chain of branches leads on to any successors.
    Effect(Vec<Operand>),
    /// It is a chain of branches, each to a successor on its condition, and at the end to the default.
    Cases(Vec<(usize, Operand)>, usize),
}

impl Control {
    pub fn new(body: &Body<'_>) -> Self {
        let arrivals = vec![Vec::new(); body.blocks.len()];
        Control { phis: Vec::new(), arrivals, exits: Vec::new(), edges: FxHashMap::default() }
    }
}

impl Lifter<'_> {
    pub(super) fn add_phis(&mut self) {
        let (body, block) = (self.body, self.block);
        let mut kept = Vec::new();
        for it in body.instructions(block).filter(|it| it.op == Op::Phi) {
            let (ty, id) = (it.words[1], it.words[2]);
            let phi = self.builder.phi(self.shape_of_type(ty));
            self.values.insert(id, phi);
            self.control.phis.push((phi.value, block, PhiSource::Instruction(it.offset)));
            // What an unknown instruction defines has no place in NIR, so nothing else may come to read it.
            if !body.may_dissolve(id) || it.operands().iter().any(|&id| body.binary.definition(id).is_none()) {
                kept.push((phi, id, ty));
            }
        }
        for (index, variable) in self.memory.variables.phis[block].clone().into_iter().enumerate() {
            let phi = self.builder.phi(self.shape_of_type(self.memory.variables.list[variable].ty));
            self.memory.set(variable, phi);
            self.control.phis.push((phi.value, block, PhiSource::Variable(index)));
        }
        for (phi, id, ty) in kept {
            let keeper = self.builder.effect("OpCopyObject", Some(self.shape_of_type(ty)), &[phi]);
            self.values.extend(keeper.map(|keeper| (id, keeper)));
            self.set_origin(self.last_value(), Origin::PhiKeeper { phi: phi.value, id, ty });
        }
    }

    pub(super) fn leave(&mut self, exit: Instruction<'_>) -> Result<(), Error> {
        let (block, successors) = (self.block, &self.body.blocks[self.block].successors);
        for &successor in successors {
            let variables = self.memory.variables.phis[successor].clone();
            let contents = variables.into_iter().map(|variable| self.contents(variable)).collect();
            self.control.arrivals[successor].push((block, contents));
        }
        if let Some(cases) = self.compare_cases(exit)? {
            self.control.exits.push((block, cases));
            return Ok(());
        }
        let draft = self.draft(exit)?;
        let is_condition = |ty| self.shape_of_type(ty) == Shape::scalar(1);
        let exit = match (exit.op, successors.len(), &draft.carried.reads[..]) {
            (Op::Branch, ..) => Exit::Direct(draft),
            (Op::BranchConditional, 2, &[(_, ty)]) if is_condition(ty) => Exit::Direct(draft),
            (Op::Return, ..) if self.purpose == Purpose::Show => return Ok(()),
            _ => {
                let operands = draft.operands.clone();
                self.append_effect(draft, None);
                Exit::Effect(operands)
            }
        };
        self.control.exits.push((block, exit));
        Ok(())
    }

    /// A switch of an inlined function, as the comparisons that a driver makes of it.
    fn compare_cases(&mut self, exit: Instruction<'_>) -> Result<Option<Exit>, Error> {
        let body = self.body;
        if exit.op != Op::Switch || !self.declarations.is_inlined {
            return Ok(None);
        }
        let numbers = self.numbers(exit, &exit.words[1..2])?;
        let Some(&[(selector, Numeric { shape: shape @ Shape { lanes: 1, .. }, .. })]) = numbers.as_deref() else {
            return Ok(None);
        };
        let block_at = |index: usize| body.block_of(exit.words[index]).expect("the body has each target");
        let (default, mut conditions) = (block_at(2), BTreeMap::new());
        for (number, target) in switch_cases(body.binary, exit)?.filter(|&(_, target)| block_at(target) != default) {
            let number = self.constant(shape, [number & mask(shape.bits), 0, 0, 0]);
            let test = self.op(Flags::NONE, nir_core::Op::ieq, &[selector, number]);
            let widen = |known: &mut Operand| *known = self.op(Flags::NONE, nir_core::Op::ior, &[*known, test]);
            conditions.entry(block_at(target)).and_modify(widen).or_insert(test);
        }
        Ok(Some(Exit::Cases(conditions.into_iter().collect(), default)))
    }

    pub(super) fn connect_blocks(&mut self) -> Result<(), Error> {
        let phis = std::mem::take(&mut self.control.phis);
        let operands: Vec<_> = phis.iter().map(|phi| self.phi_operands(phi)).collect::<Result<_, _>>()?;
        for (block, exit) in std::mem::take(&mut self.control.exits) {
            self.end_block(block, exit);
        }
        for ((phi, block, _), operands) in phis.into_iter().zip(operands) {
            let from = |parent| self.control.edges.get(&(parent, block)).copied().unwrap_or(self.nir_block(parent));
            let incoming: Vec<_> = operands.into_iter().map(|(parent, value)| (from(parent), value)).collect();
            self.builder.set_incoming(phi, &incoming);
        }
        Ok(())
    }

    /// A phi's value for each predecessor that is reached.
    fn phi_operands(
        &mut self,
        &(phi, block, ref source): &(Value, usize, PhiSource),
    ) -> Result<Vec<(usize, Value)>, Error> {
        let body = self.body;
        let mut operands = Vec::new();
        let mut parents: Vec<(Id, Incoming)> = Vec::new();
        let (id, ty) = match *source {
            PhiSource::Variable(index) => {
                operands
                    .extend(self.control.arrivals[block].iter().map(|(parent, contents)| (*parent, contents[index])));
                parents.extend(operands.iter().map(|&(parent, _)| (body.blocks[parent].label, Incoming::Operand)));
                let unreached = body.blocks[block].predecessors.iter().filter(|&&it| !body.dominators.is_reached(it));
                parents.extend(unreached.map(|&parent| (body.blocks[parent].label, Incoming::Undefined)));
                (None, self.memory.variables.list[self.memory.variables.phis[block][index]].ty)
            }
            PhiSource::Instruction(offset) => {
                let it = body.binary.at(offset);
                for pair in it.operands().chunks(2) {
                    let parent = pair.get(1).and_then(|&label| body.block_of(label));
                    let parent = parent.ok_or_else(|| invalid(offset, "OpPhi has a value with no block"))?;
                    if body
                        .binary
                        .definition(pair[0])
                        .is_some_and(|_| body.binary.type_of(pair[0]) != Some(it.words[1]))
                    {
                        return Err(invalid(offset, format!("id {} does not have the type of its OpPhi", pair[0])));
                    }
                    if body.dominators.is_reached(parent) {
                        operands.push((parent, self.value(it, pair[0], it.words[1])?));
                        parents.push((pair[1], Incoming::Operand));
                    } else {
                        parents.push((pair[1], Incoming::Id(pair[0])));
                    }
                }
                (Some(it.words[2]), it.words[1])
            }
        };
        self.set_origin(phi, Origin::Phi { id, ty, parents });
        let whole = |(parent, operand)| {
            self.builder.switch_to(self.nir_block(parent));
            (parent, self.builder.unswizzled(operand).value)
        };
        Ok(operands.into_iter().map(whole).collect())
    }

    fn end_block(&mut self, block: usize, exit: Exit) {
        let successors = &self.body.blocks[block].successors;
        let targets: Vec<Block> = successors.iter().map(|&successor| self.nir_block(successor)).collect();
        self.builder.switch_to(self.nir_block(block));
        match exit {
            Exit::Direct(draft) => {
                match targets[..] {
                    [taken, other] => self.builder.branch(draft.operands[0], taken, other),
                    _ => self.builder.jump(targets[0]),
                }
                self.set_origin(self.last_value(), Origin::Carried(draft.carried));
            }
            Exit::Effect(operands) => self.branch_in_turn(block, successors, |builder, index| {
                builder.opaque(&format!("case.{index}"), Shape::scalar(1), &operands)
            }),
            Exit::Cases(cases, default) => {
                let order: Vec<usize> = cases.iter().map(|&(successor, _)| successor).chain([default]).collect();
                self.branch_in_turn(block, &order, |_, index| cases[index].1);
            }
        }
    }

    /// Goes to the first of `successors` whose condition holds. The last needs none.
    fn branch_in_turn(
        &mut self,
        block: usize,
        successors: &[usize],
        condition: impl Fn(&mut Builder, usize) -> Operand,
    ) {
        let Some((&last, cases)) = successors.split_last() else { return };
        if cases.is_empty() {
            self.builder.jump(self.nir_block(last));
        }
        for (index, &successor) in cases.iter().enumerate() {
            let here = self.builder.current_block();
            let next = if index + 1 == cases.len() { self.nir_block(last) } else { self.builder.add_block() };
            let is_taken = condition(&mut self.builder, index);
            self.builder.branch(is_taken, self.nir_block(successor), next);
            self.control.edges.insert((block, successor), here);
            self.control.edges.insert((block, last), here);
            self.builder.switch_to(next);
        }
    }
}
