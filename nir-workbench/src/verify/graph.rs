//! Lanes of values as nodes, each stored once.

use std::collections::{HashMap, HashSet};

use rules_runtime::Flags;
use rules_runtime::internal::{OpInfo, SizeVariables};

use super::sample::Samples;

/// A node. Its operands have lower numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Id(pub usize);

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Node {
    pub kind: Kind,
    pub bits: u8,
    /// The lanes that it reads, operand by operand.
    pub operands: Vec<Id>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Kind {
    Constant(u64),
    /// An opcode by its number, the lane of its result if that has several, and what it promises.
    Op(usize, u8, Flags),
    Unknown(Unknown),
}

/// A lane of which nothing is known, but that it is the same where all this and its operands are.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Unknown {
    pub source: Source,
    pub lane: u8,
    /// Its block, how many effects come before it there, and how many like it.
    pub place: [usize; 3],
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Source {
    Input(u32),
    /// An opaque value or the result of an effect, by its name.
    Named(String),
    /// A phi, or a value whose definition was not read. It cannot have just any bits.
    Computed(u32),
}

#[derive(Default)]
pub struct Graph {
    pub nodes: Vec<Node>,
    pub samples: Vec<Samples>,
    /// For each node of the first function, the demands of all instructions that it stands for.
    pub demands: Vec<Flags>,
    /// The same for the second function's arithmetic on floats.
    pub later_demands: HashMap<Id, Flags>,
    /// Nodes of the first function that stand for a value of the second which need not be their IEEE 754 result.
    pub loosely_matched: HashSet<Id>,
    pub opcodes: HashMap<usize, OpInfo>,
    ids: HashMap<Node, Id>,
}

impl Node {
    /// Whether it is an input or an opaque value that reads nothing, and so can have any bits.
    pub fn is_free(&self) -> bool {
        matches!(&self.kind, Kind::Unknown(it) if !matches!(it.source, Source::Computed(_))) && self.operands.is_empty()
    }

    /// The lanes of each operand of an opcode.
    pub fn each_operand<'a>(&'a self, info: &'a OpInfo) -> impl Iterator<Item = &'a [Id]> {
        let mut rest = &self.operands[..];
        info.operands.iter().filter_map(move |ty| rest.split_off(..usize::from(ty.lanes.unwrap_or(1))))
    }
}

impl Graph {
    /// `demands` are given for an instruction of the first function.
    pub fn add(&mut self, mut node: Node, demands: Option<Flags>) -> Id {
        if let Some(info) = self.info(&node).filter(|info| info.commutative) {
            let width = usize::from(info.operands[0].lanes.unwrap_or(1));
            if node.operands[..width] > node.operands[width..2 * width] {
                node.operands[..2 * width].rotate_left(width);
            }
        }
        if let Some(&known) = self.ids.get(&node) {
            self.demands[known.0] |= demands.unwrap_or_default();
            return known;
        }
        let samples = Samples::of(self, &node, demands.unwrap_or(Flags::STRICT));
        if let Some(value) = samples.folded(self, &node, demands.is_some()) {
            return self.add(Node { kind: Kind::Constant(value), bits: node.bits, operands: Vec::new() }, None);
        }
        self.ids.insert(node.clone(), Id(self.nodes.len()));
        self.nodes.push(node);
        self.samples.push(samples);
        self.demands.push(demands.unwrap_or(Flags::STRICT));
        Id(self.nodes.len() - 1)
    }

    pub fn negated(&mut self, negation: &OpInfo, id: Id) -> Id {
        let op = self.opcodes.iter().find(|(_, info)| info.name == negation.name).map_or(usize::MAX, |(&op, _)| op);
        self.opcodes.entry(op).or_insert_with(|| negation.clone());
        self.add(Node { kind: Kind::Op(op, 0, Flags::NONE), bits: self.nodes[id.0].bits, operands: vec![id] }, None)
    }

    pub fn has(&self, node: &Node) -> Option<Id> {
        self.ids.get(node).copied()
    }

    pub fn info(&self, node: &Node) -> Option<&OpInfo> {
        if let Kind::Op(op, ..) = node.kind { Some(&self.opcodes[&op]) } else { None }
    }

    pub fn sizes(&self, node: &Node, info: &OpInfo) -> SizeVariables {
        let operands = Vec::from_iter(node.each_operand(info));
        info.size_variables(node.bits, |index| self.nodes[operands[index][0].0].bits)
    }

    /// All that some nodes depend on, themselves included, in order.
    pub fn cone(&self, roots: &[Id]) -> Vec<Id> {
        let (mut found, mut pending) = (std::collections::BTreeSet::new(), roots.to_vec());
        while let Some(id) = pending.pop() {
            pending.extend(found.insert(id).then(|| &self.nodes[id.0].operands).into_iter().flatten());
        }
        found.into_iter().collect()
    }
}
