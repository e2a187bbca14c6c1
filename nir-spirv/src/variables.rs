//! Which local variables become values, and where they need phis: at the iterated dominance frontier of their stores,
//! after Cytron and others.
//!
//! Variables times blocks can be far more than a function's size, and so can the frontiers alone. So the work has a
//! budget, past which only the variables that need no phi are taken.

use rspirv::spirv::{MemoryAccess, Op, StorageClass};
use rustc_hash::FxHashMap;

use crate::body::Body;
use crate::classes::is_access_chain;
use crate::declarations::Declarations;
use crate::instruction::{Id, Instruction};

const STEPS_AT_LEAST: usize = 1 << 16;
const STEPS_PER_WORD: usize = 8;
/// More do not fit in the word count of a phi.
const MAX_PREDECESSORS: usize = (u16::MAX as usize - 3) / 2;

/// What a pointer points at.
#[derive(Clone, Copy)]
pub struct Place {
    /// Of an aggregate, the variable of its first leaf. The others follow it.
    pub variable: usize,
    /// Its type; that of the vector, for a lane.
    pub ty: Id,
    /// The id of the index, for one lane of a vector.
    pub lane: Option<Id>,
}

pub struct Variable {
    /// The type of what it holds.
    pub ty: Id,
    /// The first of the variables that one `OpVariable` is split into. It says whether they become values.
    first_leaf: usize,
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
            instructions().for_each(|(_, instruction)| this.add_chain(body, instruction));
            instructions().for_each(|(block, instruction)| this.add_uses(body, block, instruction));
        }
        this.phis = this.place_phis(body).unwrap_or_else(|| {
            for index in 0..this.list.len() {
                let Variable { is_scoped, is_in_one_block, .. } = this.list[index];
                if !is_scoped || !is_in_one_block {
                    this.keep_in_memory(index);
                }
            }
            vec![Vec::new(); body.blocks.len()]
        });
        this
    }

    /// What `pointer` points at, if that becomes a value.
    pub fn place(&self, pointer: Id) -> Option<Place> {
        self.places.get(&pointer).copied().filter(|place| self.is_promoted(place.variable))
    }

    fn is_promoted(&self, variable: usize) -> bool {
        self.list[self.list[variable].first_leaf].is_promoted
    }

    fn keep_in_memory(&mut self, variable: usize) {
        let first_leaf = self.list[variable].first_leaf;
        self.list[first_leaf].is_promoted = false;
    }

    fn add_variable(&mut self, body: &Body<'_>, instruction: Instruction<'_>) {
        const FUNCTION: u32 = StorageClass::Function as u32;
        if let (Op::Variable, &[_, pointer, id, FUNCTION, ref initialiser @ ..]) = (instruction.op, instruction.words)
            && let Some(&[_, ty]) = body.binary.defined_by(pointer, Op::TypePointer)
            && let Some(leaves) = body.declarations.leaves(&ty).or(is_matrix(body, ty).then_some(&[ty]))
            && initialiser.iter().all(|&value| body.binary.type_of(value) == Some(ty))
            && body.may_dissolve(id)
        {
            let (first_leaf, is_promoted, is_scoped, is_in_one_block) = (self.list.len(), true, true, true);
            self.places.insert(id, Place { variable: first_leaf, ty, lane: None });
            for &ty in leaves {
                let (stores, first) = Default::default();
                self.list.push(Variable { ty, first_leaf, is_promoted, stores, first, is_scoped, is_in_one_block });
            }
        }
    }

    fn add_chain(&mut self, body: &Body<'_>, instruction: Instruction<'_>) {
        if is_access_chain(instruction.op)
            && let &[_, _, id, base, ref indices @ ..] = instruction.words
            && let Some(&base) = self.places.get(&base).filter(|_| !indices.is_empty())
            && let Some(place) = indices.iter().try_fold(base, |place, &index| place.part(body.declarations, index))
            && body.may_dissolve(id)
        {
            self.places.insert(id, place);
        }
    }

    fn add_uses(&mut self, body: &Body<'_>, block: usize, instruction: Instruction<'_>) {
        let words = instruction.words;
        body.binary.mentions(instruction, |index, _| {
            let Some(&place) = self.places.get(&words[index]) else { return };
            let leaves = &mut self.list[place.variable..][..leaf_count(body.declarations, place.ty)];
            let holds = |ty: Option<Id>| match place.lane {
                None => ty == Some(place.ty),
                Some(_) => ty == body.binary.defined_by(place.ty, Op::TypeVector).map(|vector| vector[0]),
            };
            match (instruction.op, index) {
                (Op::Load, 3) if holds(Some(words[1])) && is_plain(&words[4..]) && body.may_dissolve(words[2]) => {
                    leaves.iter_mut().for_each(|variable| variable.add_access(body, block, false));
                }
                (Op::Store, 1) if holds(body.binary.type_of(words[2])) && is_plain(&words[3..]) => {
                    for variable in leaves {
                        variable.add_access(body, block, place.lane.is_none());
                        if variable.stores.last() != Some(&block) {
                            variable.stores.push(block);
                        }
                    }
                }
                (op, 3) if is_access_chain(op) && self.places.contains_key(&words[2]) => {}
                _ => self.keep_in_memory(place.variable),
            }
        });
    }

    /// `None` if that is too much work.
    fn place_phis(&self, body: &Body<'_>) -> Option<Vec<Vec<usize>>> {
        let mut phis = vec![Vec::new(); body.blocks.len()];
        if !(0..self.list.len()).any(|index| self.is_promoted(index)) {
            return Some(phis);
        }
        let mut budget = STEPS_AT_LEAST + STEPS_PER_WORD * body.range.len();
        let frontiers = frontiers(body, &mut budget)?;
        let mut queued_for = vec![usize::MAX; body.blocks.len()];
        for (index, variable) in self.list.iter().enumerate() {
            if !self.is_promoted(index) || variable.is_scoped && variable.is_in_one_block {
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

impl Place {
    /// A member of an aggregate, if the index is a constant; or a lane of a vector.
    fn part(self, declarations: &Declarations<'_>, index: Id) -> Option<Place> {
        declarations
            .numeric_of(index)
            .filter(|it| it.class.is_integer() && it.shape.lanes == 1 && self.lane.is_none())?;
        let number = declarations.constant(index).map(|lanes| lanes[0]);
        if let Some(aggregate) = declarations.aggregate(self.ty) {
            let (before, rest) = aggregate.members.split_at_checked(number?.try_into().ok()?)?;
            let skipped: usize = before.iter().map(|&ty| leaf_count(declarations, ty)).sum();
            return Some(Place { variable: self.variable + skipped, ty: *rest.first()?, lane: None });
        }
        let lanes = declarations.numeric(self.ty)?.shape.lanes;
        (lanes > 1 && number.is_none_or(|lane| lane < lanes.into())).then_some(Place { lane: Some(index), ..self })
    }
}

fn leaf_count(declarations: &Declarations<'_>, ty: Id) -> usize {
    declarations.aggregate(ty).map_or(1, |aggregate| aggregate.leaves.len())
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
