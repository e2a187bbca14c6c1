//! Targets, and the rules that select their instructions.

use rules_runtime::internal::{ClassInfo, ClassKind, Formula, SelectRule, Sizes, TargetInfo, Type};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{NodeId, Origin, Pass, Rule, RuleModel, SetModel};

/// A `target` block.
#[derive(Clone, Debug)]
pub struct TargetDecl {
    /// Its name.
    pub name: String,
    /// Its first block.
    pub origin: Origin,
    /// Its classes and opcodes, as a selector needs them.
    pub info: TargetInfo,
    /// For each class, its declaration and the type as which a meaning reads it.
    pub classes: Vec<(Origin, Type)>,
    /// Its opcodes and forms by name, as indices into [`SetModel::opcodes`](super::SetModel::opcodes).
    pub opcodes: FxHashMap<String, usize>,
}

/// What an opcode or form of a target has, beside its signature and meaning.
#[derive(Clone, Debug)]
pub struct Machine {
    /// An index into [`SetModel::targets`](super::SetModel::targets).
    pub target: usize,
    /// Its index in [`TargetInfo::opcodes`].
    pub index: u16,
    /// Whether it is a `form`, which is part of its user and no instruction.
    pub is_form: bool,
    /// Its cost.
    pub cost: u32,
    /// The class of each operand but the state of memory.
    pub operands: Vec<u8>,
    /// The class of its result, if it has one.
    pub result: Option<u8>,
}

/// A `select` block. `R` is a rule as one stage has it.
#[derive(Clone, Debug)]
pub struct SelectBlock<R = Rule> {
    /// Its name and its rules.
    pub pass: Pass<R>,
    /// An index into [`SetModel::targets`](super::SetModel::targets).
    pub target: usize,
    /// Its first block.
    pub origin: Origin,
    /// The opcodes that need no rule, each with the sizes at which it does not.
    pub omitted: Vec<(usize, Sizes)>,
    /// Whether every rule that is written in it is here, since none has an error.
    pub is_whole: bool,
}

/// What a rule of a `select` block has beside its terms.
#[derive(Clone, Debug)]
pub struct Selected {
    /// An index into [`SetModel::targets`](super::SetModel::targets).
    pub target: usize,
    /// Its index in its block.
    pub number: usize,
    /// The rule as a selector needs it.
    pub data: SelectRule,
    /// The class whose name stands around the replacement.
    pub written_goal: Option<u8>,
    /// The roots of the instructions without a result that come before the replacement.
    pub effects: Vec<NodeId>,
    /// The nodes of the replacement that stand for matched values, each with the class in which it is read.
    pub leaves: Vec<(NodeId, u8)>,
    /// The nodes that are computed as the rule fires, each with a class that has immediates, and as a formula of slots.
    pub constants: Vec<(NodeId, u8, Formula)>,
}

impl TargetDecl {
    /// The class of that name.
    pub fn class_named(&self, name: &str) -> Option<u8> {
        self.info.classes.iter().position(|class| class.name == name).map(|index| index as u8)
    }

    /// A class, by its index.
    pub fn class(&self, index: u8) -> &ClassInfo {
        &self.info.classes[usize::from(index)]
    }

    /// Whether a member of `inner` is one of `outer` as it is.
    pub fn includes(&self, outer: u8, inner: u8) -> bool {
        outer == inner || self.class(outer).includes >> inner & 1 == 1
    }

    /// The class whose registers a class uses, if it is one of registers.
    pub fn registers_of(&self, class: u8) -> Option<u8> {
        if let ClassKind::Register(whole) = self.class(class).kind { Some(whole) } else { None }
    }

    /// The immediates that a class is or includes.
    pub fn immediates(&self, class: u8) -> impl Iterator<Item = (u8, &ClassInfo)> + Clone {
        self.info.members(class).filter(|(_, class)| matches!(class.kind, ClassKind::Immediate(..)))
    }
}

impl SetModel {
    /// The condition that a class declares if it is an immediate, as an index into [`SetModel::conditions`].
    pub fn range_of(&self, target: &TargetDecl, class: u8) -> Option<usize> {
        let (name, (origin, _)) = (&target.class(class).name, &target.classes[usize::from(class)]);
        self.conditions.iter().position(|condition| condition.origin == *origin && condition.name == *name)
    }

    /// The pass or `select` block with this index among [`SetModel::blocks`].
    pub fn block(&self, index: usize) -> &Pass {
        self.passes.get(index).unwrap_or_else(|| &self.selects[index - self.passes.len()].pass)
    }

    /// How that block starts, as `pass main` or `select lower to small`.
    pub fn heading(&self, index: usize) -> String {
        match index.checked_sub(self.passes.len()).map(|index| &self.selects[index]) {
            Some(block) => format!("select {} to {}", block.pass.name, self.targets[block.target].name),
            None => format!("pass {}", self.passes[index].name),
        }
    }

    /// What a `select` rule costs and gives, as `cost 2 into sx`.
    pub fn price(&self, selected: &Selected) -> String {
        let goal = self.goal_name(selected).map(|name| format!(" into {name}"));
        format!("cost {}{}", selected.data.cost, goal.unwrap_or_default())
    }

    /// The name of the class that a `select` rule gives, if it has a result.
    pub fn goal_name(&self, selected: &Selected) -> Option<&str> {
        Some(&self.targets[selected.target].info.classes.get(usize::from(selected.data.goal))?.name)
    }
}

impl RuleModel {
    /// How a node is computed, if it is an immediate of a `select` rule.
    pub fn immediate(&self, id: NodeId) -> Option<&Formula> {
        self.selected.as_ref()?.constants.iter().find(|(own, ..)| *own == id).map(|(.., formula)| formula)
    }

    /// The nodes of a term in preorder, but for the immediates and what is below them.
    pub fn without_immediates(&self, root: NodeId) -> impl Iterator<Item = NodeId> {
        let constants = self.selected.iter().flat_map(|selected| &selected.constants);
        let hidden: FxHashSet<NodeId> = constants.flat_map(|&(id, ..)| self.terms.preorder(id)).collect();
        self.terms.preorder(root).filter(move |id| !hidden.contains(id))
    }
}

impl SelectBlock {
    /// Its rules as a selector needs them.
    pub fn data(&self) -> Vec<SelectRule> {
        self.pass.rules.iter().filter_map(|rule| Some(rule.selected.as_ref()?.data.clone())).collect()
    }
}
