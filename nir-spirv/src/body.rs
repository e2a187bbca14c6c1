//! A function's blocks and control flow, and the ids that must stay as they are.

use std::ops::Range;

use rspirv::grammar::reflect::{is_block_terminator, is_location_debug};
use rspirv::spirv::Op;
use rules_runtime::internal::Dominators;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::binary::Binary;
use crate::declarations::Declarations;
use crate::error::{Error, invalid};
use crate::instruction::{Id, Instruction, Mention};

pub struct Block {
    pub label: Id,
    /// The words after the label, through the terminator.
    pub contents: Range<usize>,
    /// The offset of the terminator.
    pub exit: usize,
    /// Each once.
    pub successors: Vec<usize>,
    /// Each once, also those that are never reached.
    pub predecessors: Vec<usize>,
}

pub struct Body<'a> {
    pub declarations: &'a Declarations<'a>,
    pub binary: &'a Binary,
    pub range: Range<usize>,
    pub blocks: Vec<Block>,
    pub dominators: Dominators,
    indices: FxHashMap<Id, usize>,
    /// What an unknown instruction or an unreachable block may read.
    pinned: FxHashSet<Id>,
}

impl<'a> Body<'a> {
    /// `None` for a function that has no blocks, or in which an unknown instruction may branch.
    pub fn new(declarations: &'a Declarations<'a>, range: Range<usize>) -> Result<Option<Self>, Error> {
        let binary = declarations.binary;
        let mut blocks = split(binary, range.clone())?;
        let indices: FxHashMap<Id, usize> = blocks.iter().map(|block| block.label).zip(0..).collect();
        let may_branch =
            |exit: Instruction<'_>| !exit.is_known() && exit.words.iter().any(|it| indices.contains_key(it));
        if blocks.is_empty() || blocks.iter().any(|block| may_branch(binary.at(block.exit))) {
            return Ok(None);
        }
        for index in 0..blocks.len() {
            let exit = binary.at(blocks[index].exit);
            for label in targets(binary, exit)? {
                let Some(&target) = indices.get(&label).filter(|&&target| target != 0) else {
                    let problem = format!("{} goes to id {label}, which is no block that it may go to", exit.name());
                    return Err(invalid(exit.offset, problem));
                };
                if blocks[target].predecessors.last() != Some(&index) {
                    blocks[target].predecessors.push(index);
                    blocks[index].successors.push(target);
                }
            }
        }
        let dominators = Dominators::new(blocks.len(), |block| blocks[block].successors.iter().copied());
        let mut body = Body { declarations, binary, range, blocks, dominators, indices, pinned: FxHashSet::default() };
        body.pin()?;
        Ok(Some(body))
    }

    fn pin(&mut self) -> Result<(), Error> {
        let (binary, mut pinned) = (self.binary, FxHashSet::default());
        let mut blocks = self.blocks.iter().enumerate().peekable();
        for instruction in binary.range(self.range.clone()) {
            blocks.next_if(|(_, block)| block.contents.end <= instruction.offset);
            let block = blocks.peek().filter(|(_, block)| block.contents.contains(&instruction.offset));
            let is_lifted = block.is_some_and(|&(index, _)| self.dominators.is_reached(index));
            let mut foreign = None;
            binary.mentions(instruction, |index, mention| {
                let id = instruction.words[index];
                // An inlined function is never written back, so what is never reached needs nothing.
                let is_unreached = || !is_lifted || self.arrives_from_nowhere(instruction, index);
                if mention == Mention::Possible || !self.declarations.is_inlined && is_unreached() {
                    pinned.insert(id);
                }
                if mention == Mention::Certain && self.is_foreign(id) {
                    foreign.get_or_insert(index);
                }
            });
            if let Some(index) = foreign {
                let problem =
                    format!("id {} of {} belongs to another function", instruction.words[index], instruction.name());
                return Err(invalid(instruction.offset + index, problem));
            }
        }
        self.pinned = pinned;
        Ok(())
    }

    /// Whether a word is a phi's value for a block that is never reached.
    fn arrives_from_nowhere(&self, instruction: Instruction<'_>, index: usize) -> bool {
        let parent = || self.block_of(*instruction.words.get(index + 1)?);
        instruction.op == Op::Phi && index >= 3 && parent().is_some_and(|parent| !self.dominators.is_reached(parent))
    }

    fn is_foreign(&self, id: Id) -> bool {
        let Some(offset) = self.binary.definition(id).map(|definition| definition.offset) else { return false };
        let functions = &self.binary.functions;
        let owner = functions.get(functions.partition_point(|function| function.end <= offset));
        owner.is_some_and(|owner| owner.start < offset && *owner != self.range)
    }

    pub fn name(&self) -> String {
        self.declarations.name(self.binary.at(self.range.start).words[2])
    }

    pub fn block_of(&self, label: Id) -> Option<usize> {
        self.indices.get(&label).copied()
    }

    /// The blocks that can be reached, each after its dominators, with its depth in their tree.
    pub fn order(&self) -> impl DoubleEndedIterator<Item = (usize, usize)> {
        self.dominators.preorder().iter().copied().filter(|&(block, _)| self.dominators.is_reached(block))
    }

    pub fn instructions(&self, block: usize) -> impl Iterator<Item = Instruction<'a>> + Clone + use<'a> {
        self.binary.range(self.blocks[block].contents.clone())
    }

    /// Whether a known instruction in one of the blocks defines `id`. A label is no such id.
    pub fn defines(&self, id: Id) -> bool {
        let inside = self.blocks[0].contents.start..self.range.end;
        self.binary.definition(id).is_some_and(|it| it.op != Op::Label && inside.contains(&it.offset))
    }

    /// Whether `id` must keep its number and its meaning, since something reads it that is not rewritten.
    pub fn is_pinned(&self, id: Id) -> bool {
        self.pinned.contains(&id) || self.declarations.mentioned.contains(&id)
    }

    /// Whether the instruction of `id` may turn into others, or into none.
    pub fn may_dissolve(&self, id: Id) -> bool {
        !self.is_pinned(id) && !self.declarations.decorations(id).has_others
    }
}

fn split(binary: &Binary, range: Range<usize>) -> Result<Vec<Block>, Error> {
    let mut blocks: Vec<Block> = Vec::new();
    let mut is_open = false;
    for instruction in binary.range(range) {
        match (instruction.op, blocks.last_mut()) {
            (Op::Label | Op::FunctionEnd, last) => {
                if is_open && last.is_some_and(|block| binary.at(block.exit).is_known()) {
                    return Err(invalid(instruction.offset, "the block before this has no terminator"));
                }
                is_open = true;
                blocks.extend(instruction.result().map(|label| Block {
                    label,
                    contents: instruction.end()..instruction.end(),
                    exit: instruction.offset,
                    successors: Vec::new(),
                    predecessors: Vec::new(),
                }));
            }
            (op, _) if is_location_debug(op) => {}
            (op, Some(block)) if is_open => {
                (block.exit, block.contents.end) = (instruction.offset, instruction.end());
                is_open = !is_block_terminator(op);
            }
            (Op::Function | Op::FunctionParameter, None) | (Op::Nop | Op::ExtInst, _) => {}
            _ => return Err(invalid(instruction.offset, format!("{} stands outside any block", instruction.name()))),
        }
    }
    Ok(blocks)
}

fn targets(binary: &Binary, exit: Instruction<'_>) -> Result<Vec<Id>, Error> {
    let operands = exit.operands();
    Ok(match exit.op {
        Op::Branch => vec![operands[0]],
        Op::BranchConditional => operands[1..3].to_vec(),
        Op::Switch => switch_cases(binary, exit)?.map(|(_, target)| exit.words[target]).chain([operands[1]]).collect(),
        _ => Vec::new(),
    })
}

/// The number of each case of an `OpSwitch`, and the index of the word that has its label.
pub fn switch_cases(binary: &Binary, switch: Instruction<'_>) -> Result<impl Iterator<Item = (u64, usize)>, Error> {
    const FIRST_CASE: usize = 3;
    let selector = binary.type_of(switch.words[1]).and_then(|ty| binary.defined_by(ty, Op::TypeInt));
    let number_words = if selector.is_some_and(|ty| ty[0] > 32) { 2 } else { 1 };
    if !switch.words[FIRST_CASE..].len().is_multiple_of(number_words + 1) {
        return Err(invalid(switch.offset, "OpSwitch has a case with no target"));
    }
    Ok((FIRST_CASE..switch.words.len()).step_by(number_words + 1).map(move |at| {
        let low_first = &switch.words[at..at + number_words];
        (low_first.iter().rfold(0, |high, &low| high << 32 | u64::from(low)), at + number_words)
    }))
}
