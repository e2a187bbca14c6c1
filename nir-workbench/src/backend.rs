//! A `select` block, interpreted, with the rules that it chose and what the others would have cost.

use itertools::Itertools;
use nir_core::RewriteLoop;
use rules_dsl::internal::Interpreter;
use rules_dsl::internal::model::{NodeId, NodeKind, RuleNode, SelectBlock};
use rules_dsl::{Rule, RuleSet};
use rules_runtime::internal::{AnyIr, Declared, Printable};
use rules_runtime::{Cover, NoRegister, Selection, Selector, Value};
use serde::Serialize;

use crate::assembly::Assembly;
use crate::listing;
use crate::opcodes::Opcodes;
use crate::optimiser::{ConfigurationError, interpreter, option_values};

/// Why a function has no result.
#[derive(Debug, thiserror::Error)]
pub enum RunError {
    /// The passes reach no fixed point.
    #[error(transparent)]
    Loop(#[from] RewriteLoop),
    /// The target cannot hold one of its values.
    #[error(transparent)]
    NoRegister(#[from] NoRegister),
}

/// A `select` block with its options resolved.
pub struct Backend<'a, O: Opcodes> {
    set: &'a RuleSet,
    /// The block.
    pub block: &'a SelectBlock,
    selection: Selection<Declared, Interpreter<'a, O::Function>>,
}

/// The rules that won at one value, with instructions as text.
#[derive(Serialize)]
pub struct CoveredValue {
    /// The name of the `select` block.
    pub pass: String,
    /// The name of its target.
    pub target: String,
    /// The name of the function.
    pub function: String,
    /// The value, or the opcode if that gives none.
    pub root: String,
    /// One for each lane, and for each class in which that is built.
    pub covers: Vec<Winner>,
    /// The instructions that they stand for, the root last.
    pub before: Vec<String>,
    /// The target's instructions in its place. A form has none, since it is part of its user.
    pub after: Vec<String>,
}

/// A rule that matched, and what its cover costs.
#[derive(Serialize)]
pub struct Bid {
    /// The file of the rule.
    pub file: String,
    /// The line of the rule.
    pub line: usize,
    /// That of its instructions and its operands, but for those that are shared.
    pub cost: Option<u32>,
}

/// A rule that is built.
#[derive(Serialize)]
pub struct Winner {
    /// The rule.
    #[serde(flatten)]
    pub bid: Bid,
    /// The cost of its own instructions.
    pub own_cost: u32,
    /// The class that it gives, if it has a result.
    pub class: Option<String>,
    /// Its lane, if the value has several.
    pub lane: Option<u8>,
    /// The cheapest other rule that gives that class.
    pub runner_up: Option<Bid>,
}

impl<'a, O: Opcodes + 'a> Backend<'a, O> {
    /// The block of `set` that selects for the target `name`, or has that name itself. A setting is `OPTION[=VALUE]`.
    pub fn new(opcodes: O, set: &'a RuleSet, name: &str, settings: &[String]) -> Result<Self, ConfigurationError> {
        let block = select_block(set, name)?;
        let interpreter = interpreter(opcodes, set, &block.pass, &option_values(set, settings)?);
        // A block without one of its rules may not be complete.
        if let Some(fault) = interpreter.left_out.first() {
            return Err(ConfigurationError::Uninterpretable(Box::new(fault.clone())));
        }
        Ok(Backend { set, block, selection: interpreter.into_selection(block) })
    }

    /// Selects instructions for a function. With `is_exact`, inexact rules are off.
    pub fn assemble(&self, function: &O::Function, is_exact: bool) -> Result<Assembly, NoRegister> {
        Assembly::new(function, &self.selection, &mut Selector::new().exact(is_exact))
    }

    /// Also gives each rule that is built, by its index in the block.
    pub fn assemble_counting(
        &self,
        function: &O::Function,
        is_exact: bool,
    ) -> Result<(Assembly, Vec<usize>), NoRegister> {
        let mut selector = Selector::new().exact(is_exact);
        let assembly = Assembly::new(function, &self.selection, &mut selector)?;
        Ok((assembly, selector.covers(function, &self.selection).iter().map(|cover| cover.rule).collect()))
    }

    /// Also tells which rules won at each value, in the order of the function.
    pub fn trace(&self, function: &O::Function, is_exact: bool) -> Result<(Assembly, Vec<CoveredValue>), NoRegister> {
        let mut selector = Selector::new().exact(is_exact);
        let assembly = Assembly::new(function, &self.selection, &mut selector)?;
        let covers = selector.covers(function, &self.selection);
        let covered = |covers: &[Cover<Declared>]| {
            let value = covers[0].value;
            let matches = selector.matches(function, &self.selection, value);
            let inner = covers.iter().flat_map(|it| absorbed(&self.block.pass.rules[it.rule], it, &selector));
            CoveredValue {
                pass: self.block.pass.name.clone(),
                target: self.set.targets[self.block.target].name.clone(),
                function: function.name().to_owned(),
                root: listing::name(function, value),
                covers: covers.iter().dedup().map(|cover| self.winner(function, cover, &matches)).collect(),
                before: listing::covered(function, inner, value),
                after: assembly.lines_of(value),
            }
        };
        let values = covers.chunk_by(|a, b| a.value == b.value).map(covered).collect();
        Ok((assembly, values))
    }

    /// A rule of the block as text, after loops and `let`s, and the cost of its own instructions.
    pub fn describe(&self, index: usize) -> (String, u32) {
        let rule = &self.block.pass.rules[index];
        (rule.display(self.set).to_string(), rule.selected.as_ref().map_or(0, |selected| selected.data.cost))
    }

    fn winner(&self, function: &O::Function, cover: &Cover<Declared>, matches: &[Cover<Declared>]) -> Winner {
        let bid = |cover: &Cover<Declared>| {
            let location = self.set.sources.location(self.block.pass.rules[cover.rule].origin.span);
            Bid { file: location.path.display().to_string(), line: location.line, cost: cover.cost }
        };
        let others =
            matches.iter().filter(|it| (it.lane, it.class) == (cover.lane, cover.class) && it.rule != cover.rule);
        Winner {
            bid: bid(cover),
            own_cost: cover.own_cost,
            class: cover.class.map(|class| self.selection.class_name(class).to_owned()),
            lane: (function.shape(cover.value).lanes > 1).then_some(cover.lane),
            runner_up: others.filter(|it| it.cost.is_some()).min_by_key(|it| it.cost).map(bid),
        }
    }
}

/// The one block that selects for the target `name`, or else the block of that name.
pub fn select_block<'a>(set: &'a RuleSet, name: &str) -> Result<&'a SelectBlock, ConfigurationError> {
    let for_target = set.selects.iter().filter(|block| set.targets[block.target].name == name).collect_vec();
    let names = |blocks: &[&SelectBlock]| blocks.iter().map(|block| block.pass.name.clone()).collect();
    match (&for_target[..], set.selects.iter().find(|block| block.pass.name == name)) {
        (&[block], _) | (_, Some(block)) => Ok(block),
        ([], _) => {
            let known = set.selects.iter().map(|block| set.targets[block.target].name.clone()).unique().collect();
            Err(ConfigurationError::UnknownTarget { wanted: name.to_owned(), known })
        }
        (several, _) => Err(ConfigurationError::SeveralBlocks { target: name.to_owned(), blocks: names(several) }),
    }
}

/// The instructions and constants below the root that a cover stands for, operands first.
pub(crate) fn absorbed(rule: &Rule, cover: &Cover<Declared>, selector: &Selector<Declared>) -> Vec<Value> {
    let leaves = rule.selected.iter().flat_map(|selected| selected.data.leaves.iter());
    let read = leaves.flat_map(|&(slot, _)| rule.terms.preorder(NodeId::new(slot.into()))).collect_vec();
    let is_open = |node: &RuleNode| matches!(node.kind, NodeKind::Variable { constant: false, .. });
    let is_read = |id: NodeId| read.contains(&id) || rule.terms.matched(id).is_some_and(|first| read.contains(&first));
    let inner =
        rule.terms.search_nodes().rev().filter(|&(id, node)| id != NodeId::ROOT && !is_open(node) && !is_read(id));
    inner.filter_map(|(id, _)| selector.slot(cover, id.index())).collect()
}
