//! Running both sides of a rule in the evaluator that folds constants, which knows nothing of the prover's terms.

use rules_dsl::model::{Apply, NodeId, NodeKind};
use rules_runtime::{Folder, Kind, Role};
use rustc_hash::FxHashMap;

use crate::claim::{Claim, is_plain_selection, promises};
use crate::instance::Sized;
use crate::verdict::{Refutation, Value};
use crate::waivers::{Added, is_made_as_float};

struct Evaluator<'a> {
    sized: Sized<'a>,
    assignment: &'a [u64],
    folder: Folder,
    done: FxHashMap<(NodeId, u8), Option<u64>>,
}

/// `None` unless the conditions hold, the claim fails, and the evaluator too finds the two sides different.
pub fn replay(sized: Sized<'_>, assignment: &[u64]) -> Option<Refutation> {
    let claim = Claim::new(sized, Added::default()).filter(|claim| claim.inputs.len() == assignment.len())?;
    let (graph, terms) = (&claim.graph, &sized.rule.terms);
    let values = graph.values(&graph.terms().collect::<Vec<_>>(), assignment);
    let mut evaluator = Evaluator { sized, assignment, folder: Folder::default(), done: FxHashMap::default() };
    let roots = [0, sized.rule.replacement];
    let is_float = graph.read_as_float();
    let gives_float =
        roots.iter().any(|&root| is_made_as_float(sized, root)) || is_float[claim.lanes[0].search.bits.index()];
    let kind = if gives_float { Kind::Float } else { sized.opcode(0, terms.nodes[0].apply()?).0.result.kind };
    let [search, replacement] = roots.map(|root| Value {
        kind,
        bits: sized.bits(0),
        lanes: (0..sized.instance.lanes).map(|lane| evaluator.lane(root, lane)).collect(),
    });
    let fails = |lane: usize| {
        values[claim.lanes[lane].failure.index()] == 1
            && search.lanes[lane].is_some()
            && search.lanes[lane] != replacement.lanes[lane]
    };
    let is_shown = claim.conditions.iter().all(|test| values[test.index()] == 1) && (0..claim.lanes.len()).any(fails);
    let inputs = terms.variables.iter().enumerate().map(|(index, variable)| {
        let places = (0..sized.variable_lanes(index)).map(|lane| sized.input(index, lane));
        let is_float = places.clone().any(|place| is_float[claim.inputs[place].index()]);
        let kind = if is_float { Kind::Float } else { read_as(sized, variable.first) };
        (
            variable.name.clone(),
            Value {
                kind,
                bits: sized.bits(variable.first),
                lanes: places.map(|place| Some(assignment[place])).collect(),
            },
        )
    });
    let classes = || terms.classes.iter().zip(sized.instance.sizes.iter().copied());
    let open = classes().find(|(class, _)| class.sizes.single().is_none());
    let bits = open.or(classes().find(|&(_, bits)| bits > 1)).map_or(1, |(_, bits)| bits);
    let inputs = inputs.collect();
    is_shown.then_some(Refutation { bits, inputs, search, replacement, size_remedy: None, liberty_remedy: None })
}

/// How a node's user reads it.
fn read_as(sized: Sized<'_>, node: NodeId) -> Kind {
    let user =
        sized.rule.terms.search().iter().filter_map(|user| user.apply()).find(|user| user.operands.contains(&node));
    user.map_or(Kind::Uint, |user| sized.set.signature(user.operator).operands[node - user.operands.start].kind)
}

impl Evaluator<'_> {
    /// `None` where it is undefined.
    fn lane(&mut self, id: NodeId, lane: u8) -> Option<u64> {
        if let Some(&value) = self.done.get(&(id, lane)) {
            return value;
        }
        let (sized, terms) = (self.sized, &self.sized.rule.terms);
        let value = match &terms.nodes[id].kind {
            NodeKind::Apply(apply) => self.instruction(id, apply, lane),
            NodeKind::Variable { index, .. } => Some(self.assignment[sized.input(*index, sized.read(id, lane).own)]),
            NodeKind::Constant(constant) => Some(constant.at(sized.bits(id))),
            NodeKind::BitSize(index) => Some(
                u64::from(sized.bits(terms.variables[*index].first)) & rules_runtime::internal::mask(sized.bits(id)),
            ),
        };
        self.done.insert((id, lane), value);
        value
    }

    fn instruction(&mut self, id: NodeId, apply: &Apply, lane: u8) -> Option<u64> {
        let ((info, size), read, first) =
            (self.sized.opcode(id, apply), self.sized.read(id, lane), apply.operands.start);
        let own = read.own.min(info.result.lanes.max(1) - 1);
        match info.role {
            Role::Gather => return self.lane(first + usize::from(own), 0),
            Role::Select if is_plain_selection(info) => {
                let selector = self.lane(first, read.operands)?;
                let picks_first = self.folder.fold(info, size, 0, |index, _| [selector, 1, 0][index])? == 1;
                return self.lane(first + if picks_first { 1 } else { 2 }, read.operands);
            }
            _ => {}
        }
        let mut operands: Vec<Vec<u64>> = Vec::new();
        for (operand, ty) in apply.operands.clone().zip(info.operands.iter()) {
            let lanes = if ty.lanes == 0 { read.operands..read.operands + 1 } else { 0..ty.lanes };
            operands.push(lanes.map(|lane| self.lane(operand, lane)).collect::<Option<_>>()?);
        }
        let operand = |index: usize, lane: u8| operands[index][usize::from(lane).min(operands[index].len() - 1)];
        let is_defined = self.folder.is_defined(info, promises(self.sized, id), size, own, operand);
        self.folder.fold(info, size, own, operand).filter(|_| is_defined)
    }
}
