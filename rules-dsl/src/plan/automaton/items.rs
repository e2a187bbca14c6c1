//! Search patterns as the automaton sees them: opcodes, constants and wildcards, with equal subtrees shared.

use std::collections::BTreeMap;

use rules_runtime::internal::{Formula, Kind, Literal, STATE_OPERANDS, Sizes};
use rustc_hash::FxHashMap;

use crate::model::{NodeId, NodeKind, Operator, Rule, RuleSet, Test};

pub type ItemId = u32;

/// Matches every value, so no set lists it.
pub const ANY: ItemId = 0;
/// Matches every constant.
pub const CONSTANT: ItemId = 1;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Item {
    Any,
    Constant,
    Literal(Literal),
    /// A constant that meets the condition with this index.
    Meets(usize),
    Apply(Operator, [ItemId; STATE_OPERANDS]),
}

/// How much of the patterns under one opcode is kept. What is cut becomes a wildcard, so less detail only lets more candidates pass.
#[derive(Clone, Copy, Debug)]
pub struct Detail {
    /// How many of the commonest literals are told from other constants.
    pub literals: usize,
    /// How many levels of operands are kept below an opcode.
    pub depth: u32,
}

pub struct Items {
    list: Vec<Item>,
    /// For each item, whether it is an operand of another.
    pub is_inner: Vec<bool>,
    /// For each inner item, the height of the tallest subpattern that it stands for.
    pub heights: Vec<u32>,
    /// For each item, the rules whose whole search it is.
    pub rules: Vec<Vec<u32>>,
}

struct Builder<'a> {
    set: &'a RuleSet,
    ids: FxHashMap<Item, ItemId>,
    literals: &'a FxHashMap<Literal, usize>,
    detail: &'a dyn Fn(usize) -> Detail,
    items: Items,
}

impl Items {
    /// `literals` has the rank of each literal, and `detail` what each opcode may keep.
    pub fn new(
        set: &RuleSet,
        rules: &[&Rule],
        literals: &FxHashMap<Literal, usize>,
        detail: &dyn Fn(usize) -> Detail,
    ) -> Items {
        let items = Items { list: Vec::new(), is_inner: Vec::new(), heights: Vec::new(), rules: Vec::new() };
        let mut builder = Builder { set, ids: FxHashMap::default(), literals, detail, items };
        builder.intern(Item::Any);
        builder.intern(Item::Constant);
        for (index, rule) in rules.iter().enumerate() {
            // The driver tries such a rule at every constant.
            if rule.terms.nodes[NodeId::ROOT].apply().is_none() {
                continue;
            }
            let root = builder.item(
                rule,
                &set.constant_variables(&rule.terms),
                NodeId::ROOT,
                Detail { literals: usize::MAX, depth: u32::MAX },
            );
            builder.items.rules[root as usize].push(index as u32);
        }
        builder.items
    }

    /// For each opcode, its items and their operands.
    pub fn by_opcode(&self, set: &RuleSet) -> BTreeMap<usize, Vec<(ItemId, [ItemId; STATE_OPERANDS])>> {
        let mut by_opcode: BTreeMap<usize, Vec<_>> = BTreeMap::new();
        for (id, item) in self.list.iter().enumerate() {
            if let Item::Apply(operator, operands) = item {
                for &opcode in set.members(operator) {
                    by_opcode.entry(opcode).or_default().push((id as ItemId, *operands));
                }
            }
        }
        by_opcode
    }

    /// For each size and value that some literal has, the literals that have it.
    pub fn by_constant(&self) -> BTreeMap<(u8, u64), Vec<ItemId>> {
        let mut by_constant: BTreeMap<(u8, u64), Vec<ItemId>> = BTreeMap::new();
        for (id, item) in self.list.iter().enumerate() {
            let Item::Literal(literal) = *item else { continue };
            let sizes = if matches!(literal, Literal::Float(_)) { Kind::Float.sizes() } else { Sizes::ALL };
            for bits in sizes.iter() {
                by_constant.entry((bits, literal.at::<u64>(bits, |_| bits))).or_default().push(id as ItemId);
            }
        }
        by_constant
    }

    /// The items that ask for a constant with some property, each with its sizes and its test.
    pub fn properties<'a>(&self, set: &'a RuleSet) -> Vec<(ItemId, Sizes, &'a Formula)> {
        let property = |(id, item): (usize, &Item)| {
            let Item::Meets(index) = *item else { return None };
            let condition = &set.conditions[index];
            let (Test::EveryLane(test) | Test::AnyLane(test)) = &condition.test else { return None };
            Some((id as ItemId, condition.sizes, test))
        };
        self.list.iter().enumerate().filter_map(property).collect()
    }
}

impl Builder<'_> {
    fn intern(&mut self, item: Item) -> ItemId {
        *self.ids.entry(item).or_insert_with(|| {
            self.items.list.push(item);
            self.items.is_inner.push(false);
            self.items.heights.push(0);
            self.items.rules.push(Vec::new());
            self.items.list.len() as ItemId - 1
        })
    }

    fn item(&mut self, rule: &Rule, is_constant: &[bool], node: NodeId, mut detail: Detail) -> ItemId {
        match &rule.terms.nodes[node].kind {
            NodeKind::Apply(apply) => {
                for own in self.set.members(&apply.operator).iter().map(|&opcode| (self.detail)(opcode)) {
                    detail = Detail { literals: detail.literals.min(own.literals), depth: detail.depth.min(own.depth) };
                }
                let mut operands = [ANY; STATE_OPERANDS];
                for (index, operand) in apply.operands.clone().enumerate() {
                    // The driver must know of an opcode that is cut off, too, that a change below it can matter.
                    let is_kept = detail.depth > 0 && index < STATE_OPERANDS;
                    if is_kept || rule.terms.nodes[operand].apply().is_some() {
                        let depth = if is_kept { detail.depth - 1 } else { 0 };
                        let item = self.item(rule, is_constant, operand, Detail { depth, ..detail });
                        let height = &mut self.items.heights[item as usize];
                        *height = rule.terms.height(operand).max(*height);
                        self.items.is_inner[item as usize] = true;
                        if is_kept {
                            operands[index] = item;
                        }
                    }
                }
                if self.set.signature(apply.operator).commutative {
                    operands[..2].sort_unstable();
                }
                self.intern(Item::Apply(apply.operator, operands))
            }
            NodeKind::Constant(constant) if self.literals[&constant.literal()] < detail.literals => {
                self.intern(Item::Literal(constant.literal()))
            }
            NodeKind::Constant(_) => CONSTANT,
            NodeKind::Variable { index, .. } if is_constant[*index] => {
                let conditions = &rule.terms.nodes[node].conditions;
                let property = conditions.iter().find(|&&index| self.set.conditions[index].needs_constant());
                match property
                    .filter(|_| detail.literals > 0 && rule.terms.nodes[NodeId::ROOT].operands().contains(node))
                {
                    Some(&index) => self.intern(Item::Meets(index)),
                    None => CONSTANT,
                }
            }
            _ => ANY,
        }
    }
}

/// A literal counts for more the nearer it stands to the root, where it turns away the most candidates.
pub fn rank_literals(rules: &[&Rule]) -> FxHashMap<Literal, usize> {
    let mut weights: FxHashMap<Literal, (usize, usize)> = FxHashMap::default();
    for rule in rules {
        let near_root = rule.terms.nodes[NodeId::ROOT].operands();
        for (id, node) in rule.terms.search_nodes() {
            if let NodeKind::Constant(constant) = node.kind {
                let order = weights.len();
                weights.entry(constant.literal()).or_insert((0, order)).0 += if near_root.contains(id) { 8 } else { 1 };
            }
        }
    }
    let mut ranked: Vec<_> = weights.into_iter().collect();
    ranked.sort_unstable_by_key(|&(_, (weight, order))| (std::cmp::Reverse(weight), order));
    ranked.into_iter().map(|(literal, _)| literal).zip(0..).collect()
}
