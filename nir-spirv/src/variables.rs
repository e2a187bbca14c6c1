//! Which local variables become values, and where they need phis: at the iterated dominance frontier of their stores,
//! after Cytron and others.
//!
//! Variables times blocks can be far more than a function's size, and so can the frontiers alone. So the work has a
//! budget, past which only the variables that need no phi are taken.

use rspirv::spirv::{MemoryAccess, Op, StorageClass};
use rustc_hash::FxHashMap;

use crate::body::Body;
use crate::classes::is_access_chain;
use crate::instruction::{Id, Instruction};

const STEPS_AT_LEAST: usize = 1 << 16;
const STEPS_PER_WORD: usize = 8;
/// More do not fit in the word count of a phi.
const MAX_PREDECESSORS: usize = (u16::MAX as usize - 3) / 2;

/// What a pointer points at.
#[derive(Clone, Copy)]
pub struct Place {
    pub variable: usize,
    /// The id of the index, for one lane of a vector.
    pub lane: Option<Id>,
}

pub struct Variable {
    /// The type of what it holds.
    pub ty: Id,
    is_promoted: bool,
    stores: Vec<usize>,
    /// The block of the first access, in dominance order.
    first: Option<usize>,
    /// Whether that access overwrites it and dominates all others, so that no value flows in from elsewhere.
    is_scoped: bool,
    is_in_one_block: bool,
}

#[derive(Default)]
pub struct Variables {
    pub list: Vec<Variable>,
    /// For each block, the variables that need a phi there.
    pub phis: Vec<Vec<usize>>,
    places: FxHashMap<Id, Place>,
}

impl Variables {
    pub fn new(body: &Body<'_>) -> Self {
        let mut this = Variables::default();
        let instructions = || body.order().flat_map(|(block, _)| body.instructions(block).map(move |it| (block, it)));
        body.instructions(0).for_each(|instruction| this.add_variable(body, instruction));
        if !this.list.is_empty() {
            instructions().for_each(|(_, instruction)| this.add_lane(body, instruction));
            instructions().for_each(|(block, instruction)| this.add_uses(body, block, instruction));
        }
        this.phis = this.place_phis(body).unwrap_or_else(|| {
            this.list.iter_mut().for_each(|it| it.is_promoted &= it.is_scoped && it.is_in_one_block);
            vec![Vec::new(); body.blocks.len()]
        });
        this
    }

    /// What `pointer` points at, if that becomes a value.
    pub fn place(&self, pointer: Id) -> Option<Place> {
        self.places.get(&pointer).copied().filter(|place| self.list[place.variable].is_promoted)
    }

    fn add_variable(&mut self, body: &Body<'_>, instruction: Instruction<'_>) {
        const FUNCTION: u32 = StorageClass::Function as u32;
        if let (Op::Variable, &[_, pointer, id, FUNCTION, ref initialiser @ ..]) = (instruction.op, instruction.words)
            && let Some(&[_, ty]) = body.binary.defined_by(pointer, Op::TypePointer)
            && (body.declarations.numeric(ty).is_some() || is_matrix(body, ty))
            && initialiser.iter().all(|&value| body.binary.type_of(value) == Some(ty))
            && body.may_dissolve(id)
        {
            self.places.insert(id, Place { variable: self.list.len(), lane: None });
            let (is_promoted, is_scoped, is_in_one_block) = (true, true, true);
            self.list.push(Variable { ty, is_promoted, stores: Vec::new(), first: None, is_scoped, is_in_one_block });
        }
    }

    fn add_lane(&mut self, body: &Body<'_>, instruction: Instruction<'_>) {
        if is_access_chain(instruction.op)
            && let &[_, _, id, base, index] = instruction.words
            && let Some(&Place { variable, lane: None }) = self.places.get(&base)
            && let Some(vector) = body.declarations.numeric(self.list[variable].ty).filter(|it| it.shape.lanes > 1)
            && body.declarations.numeric_of(index).is_some_and(|it| it.class.is_integer() && it.shape.lanes == 1)
            && body.declarations.constant(index).is_none_or(|lanes| lanes[0] < vector.shape.lanes.into())
            && body.may_dissolve(id)
        {
            self.places.insert(id, Place { variable, lane: Some(index) });
        }
    }

    fn add_uses(&mut self, body: &Body<'_>, block: usize, instruction: Instruction<'_>) {
        let words = instruction.words;
        body.binary.mentions(instruction, |index, _| {
            let Some(&place) = self.places.get(&words[index]) else { return };
            let variable = &mut self.list[place.variable];
            let holds = |ty: Option<Id>| match place.lane {
                None => ty == Some(variable.ty),
                Some(_) => ty == body.binary.defined_by(variable.ty, Op::TypeVector).map(|vector| vector[0]),
            };
            match (instruction.op, index) {
                (Op::Load, 3) if holds(Some(words[1])) && is_plain(&words[4..]) && body.may_dissolve(words[2]) => {
                    variable.add_access(body, block, false);
                }
                (Op::Store, 1) if holds(body.binary.type_of(words[2])) && is_plain(&words[3..]) => {
                    variable.add_access(body, block, place.lane.is_none());
                    if variable.stores.last() != Some(&block) {
                        variable.stores.push(block);
                    }
                }
                (op, 3) if is_access_chain(op) && self.places.contains_key(&words[2]) => {}
                _ => variable.is_promoted = false,
            }
        });
    }

    /// `None` if that is too much work.
    fn place_phis(&self, body: &Body<'_>) -> Option<Vec<Vec<usize>>> {
        let mut phis = vec![Vec::new(); body.blocks.len()];
        if !self.list.iter().any(|variable| variable.is_promoted) {
            return Some(phis);
        }
        let mut budget = STEPS_AT_LEAST + STEPS_PER_WORD * body.range.len();
        let frontiers = frontiers(body, &mut budget)?;
        let mut queued_for = vec![usize::MAX; body.blocks.len()];
        for (index, variable) in self.list.iter().enumerate() {
            if !variable.is_promoted || variable.is_scoped && variable.is_in_one_block {
                continue;
            }
            let scope = variable.first.filter(|_| variable.is_scoped).unwrap_or(0);
            let mut queue = variable.stores.clone();
            queue.iter().for_each(|&block| queued_for[block] = index);
            while let Some(block) = queue.pop() {
                budget = budget.checked_sub(frontiers[block].len())?;
                for &join in
                    frontiers[block].iter().filter(|&&join| join != scope && body.dominators.dominates(scope, join))
                {
                    if phis[join].last() != Some(&index) {
                        let operands = body.blocks[join].predecessors.len();
                        budget = budget.checked_sub(operands).filter(|_| operands <= MAX_PREDECESSORS)?;
                        phis[join].push(index);
                    }
                    if std::mem::replace(&mut queued_for[join], index) != index {
                        queue.push(join);
                    }
                }
            }
        }
        Some(phis)
    }
}

impl Variable {
    fn add_access(&mut self, body: &Body<'_>, block: usize, overwrites: bool) {
        match self.first {
            None => (self.first, self.is_scoped) = (Some(block), overwrites),
            Some(first) => {
                self.is_scoped &= body.dominators.dominates(first, block);
                self.is_in_one_block &= first == block;
            }
        }
    }
}

fn is_matrix(body: &Body<'_>, ty: Id) -> bool {
    body.binary.defined_by(ty, Op::TypeMatrix).is_some_and(|matrix| body.declarations.numeric(matrix[0]).is_some())
}

/// Whether the memory operands of a load or store are mere hints.
pub fn is_plain(memory_operands: &[u32]) -> bool {
    let hints = MemoryAccess::ALIGNED | MemoryAccess::NONTEMPORAL;
    memory_operands.first().is_none_or(|mask| mask & !hints.bits() == 0)
}

fn frontiers(body: &Body<'_>, budget: &mut usize) -> Option<Vec<Vec<usize>>> {
    let mut frontiers = vec![Vec::new(); body.blocks.len()];
    for (join, _) in body.order() {
        for &predecessor in body.blocks[join].predecessors.iter().filter(|&&block| body.dominators.is_reached(block)) {
            let mut runner = predecessor;
            while Some(runner) != body.dominators.parent(join) && frontiers[runner].last() != Some(&join) {
                *budget = budget.checked_sub(1)?;
                frontiers[runner].push(join);
                runner = body.dominators.parent(runner)?;
            }
        }
    }
    Some(frontiers)
}
