//! Whether one search matches all that another does, options aside. In doubt the answer is no.

use rules_runtime::Swizzle;
use rules_runtime::internal::{Kind, Sizes};

use crate::lints::pairings;
use crate::model::{Apply, NodeId, NodeKind, Rule, RuleNode, RuleSet, Test};

/// How many pairs of nodes one comparison may look at.
const STEPS: usize = 20_000;

/// What a variable of the general rule stands for in the specific one.
#[derive(Clone, Copy, PartialEq)]
enum Binding {
    Variable(usize, Option<Swizzle>),
    /// Two of these are never the same: equal terms may still be two vectors, read in different lanes.
    Node(NodeId),
}

pub struct Cover<'a> {
    set: &'a RuleSet,
    general: &'a Rule,
    specific: &'a Rule,
    bindings: Vec<Option<Binding>>,
    /// The pairs of nodes that are still to be compared.
    goals: Vec<(NodeId, NodeId)>,
    steps: usize,
    compares_replacements: bool,
}

impl<'a> Cover<'a> {
    /// Whether `general` matches wherever `specific` does.
    pub fn matches(set: &'a RuleSet, general: &'a Rule, specific: &'a Rule) -> bool {
        Cover::run(set, general, specific, false)
    }

    /// Whether both match the same and build the same.
    pub fn repeats(set: &'a RuleSet, first: &'a Rule, second: &'a Rule) -> bool {
        Cover::run(set, first, second, true) && Cover::matches(set, second, first)
    }

    fn run(set: &'a RuleSet, general: &'a Rule, specific: &'a Rule, compares_replacements: bool) -> bool {
        let (bindings, goals) = (vec![None; general.terms.variables.len()], vec![(NodeId::ROOT, NodeId::ROOT)]);
        let mut cover = Cover { set, general, specific, bindings, goals, steps: 0, compares_replacements };
        specific.terms.root_lanes & !general.terms.root_lanes == 0 && cover.solve()
    }

    /// Meets all goals, or else leaves goals and bindings as they were.
    fn solve(&mut self) -> bool {
        let Some((ours, theirs)) = self.goals.pop() else { return self.rest_agrees() };
        self.steps += 1;
        let solved = self.steps < STEPS && self.covers(ours, theirs);
        self.goals.push((ours, theirs));
        solved
    }

    fn covers(&mut self, ours: NodeId, theirs: NodeId) -> bool {
        let (node, other) = (&self.general.terms.nodes[ours], &self.specific.terms.nodes[theirs]);
        let sizes = self.specific.terms.classes[other.class].sizes;
        if sizes & self.general.terms.classes[node.class].sizes != sizes
            || !node.conditions.iter().all(|&condition| self.is_sure_to_hold(condition, other, sizes))
        {
            return false;
        }
        match (&node.kind, &other.kind) {
            (NodeKind::Apply(apply), NodeKind::Apply(other_apply)) => {
                node.swizzle == other.swizzle && self.covers_apply(apply, other_apply, sizes)
            }
            (NodeKind::Constant(a), NodeKind::Constant(b)) => {
                sizes.iter().all(|bits| a.at(bits) == b.at(bits)) && self.solve()
            }
            (&NodeKind::Variable { index, constant, made_as }, _) => {
                (!constant || self.is_constant(other))
                    && made_as.is_none_or(|kind| self.is_made_as(other, kind))
                    && self.binding(index, node, theirs).is_some_and(|binding| self.solve_with(index, binding))
            }
            _ => false,
        }
    }

    fn covers_apply(&mut self, apply: &Apply, other: &Apply, sizes: Sizes) -> bool {
        let (forbidden, members) = (self.general.forbidden(apply), self.set.members(&apply.operator));
        let can_occur = |&&member: &&usize| !(self.set.opcodes[member].info.result.sizes() & sizes).is_empty();
        if forbidden & self.specific.forbidden(other) != forbidden
            || !self.set.members(&other.operator).iter().filter(can_occur).all(|member| members.contains(member))
        {
            return false;
        }
        let first = self.goals.len();
        pairings(self.set, apply, other).any(|pairs| {
            self.goals.extend(pairs);
            let solved = self.solve();
            self.goals.truncate(first);
            solved
        })
    }

    fn binding(&self, index: usize, node: &RuleNode, theirs: NodeId) -> Option<Binding> {
        let other = &self.specific.terms.nodes[theirs];
        if node.swizzle.is_none() {
            return Some(
                other.variable().map_or(Binding::Node(theirs), |found| Binding::Variable(found, other.swizzle)),
            );
        }
        // A variable that is only ever swizzled means other lanes than one that is not.
        let is_whole_value = |rule: &Rule, index: usize| rule.terms.variables[index].slot >= rule.terms.search_len;
        let found = other.variable()?;
        (node.swizzle == other.swizzle && is_whole_value(self.general, index) == is_whole_value(self.specific, found))
            .then_some(Binding::Variable(found, None))
    }

    fn solve_with(&mut self, index: usize, binding: Binding) -> bool {
        let before = self.bindings[index].replace(binding);
        let solved = before.is_none_or(|before| before == binding) && self.solve();
        self.bindings[index] = before;
        solved
    }

    /// The nodes of the specific search that read what `node` does, so that their `#`, `@` and conditions hold of it too.
    fn alike(&self, node: &'a RuleNode) -> impl Iterator<Item = &'a RuleNode> {
        let search = if node.variable().is_some() { self.specific.terms.search() } else { std::slice::from_ref(node) };
        search.iter().filter(move |other| other.variable() == node.variable() && other.swizzle == node.swizzle)
    }

    fn is_constant(&self, node: &'a RuleNode) -> bool {
        self.alike(node).any(|node| {
            matches!(node.kind, NodeKind::Constant(_) | NodeKind::Variable { constant: true, .. })
                || node.conditions.iter().any(|&index| self.set.conditions[index].needs_constant())
        })
    }

    fn is_made_as(&self, node: &'a RuleNode, kind: Kind) -> bool {
        self.alike(node).any(|node| match &node.kind {
            NodeKind::Apply(apply) => self.set.signature(apply.operator).result.kind.resembles(kind),
            NodeKind::Variable { made_as, .. } => made_as.is_some_and(|made_as| made_as.resembles(kind)),
            NodeKind::Constant(_) | NodeKind::BitSize(_) => false,
        })
    }

    fn is_sure_to_hold(&self, condition: usize, node: &'a RuleNode, sizes: Sizes) -> bool {
        match (&node.kind, &self.set.conditions[condition].test) {
            (NodeKind::Constant(constant), Test::EveryLane(test) | Test::AnyLane(test) | Test::Known(test)) => {
                sizes.iter().all(|bits| test.run(&mut Vec::new(), |_| bits, |_, _| constant.at(bits)) != 0)
            }
            _ => self.alike(node).any(|node| node.conditions.contains(&condition)),
        }
    }

    fn rest_agrees(&mut self) -> bool {
        let (general, specific) = (self.general, self.specific);
        general.guards.iter().all(|ours| specific.guards.iter().any(|theirs| self.same_term(ours.root, theirs.root)))
            && (!self.compares_replacements || self.same_term(general.replacement, specific.replacement))
    }

    /// Whether two guards or replacements are the same under the bindings.
    fn same_term(&mut self, ours: NodeId, theirs: NodeId) -> bool {
        let (node, other) = (&self.general.terms.nodes[ours], &self.specific.terms.nodes[theirs]);
        let is_bound = |index: usize, to: usize| self.bindings[index] == Some(Binding::Variable(to, None));
        let sizes = self.specific.terms.classes[other.class].sizes;
        self.steps += 1;
        if self.steps >= STEPS
            || node.swizzle != other.swizzle
            || sizes & self.general.terms.classes[node.class].sizes != sizes
        {
            return false;
        }
        match (&node.kind, &other.kind) {
            (&NodeKind::Variable { index, .. }, &NodeKind::Variable { index: to, .. }) => is_bound(index, to),
            (&NodeKind::BitSize(of), &NodeKind::BitSize(to)) => {
                let variables = self.general.terms.nodes[of].variable().zip(self.specific.terms.nodes[to].variable());
                variables.is_some_and(|(index, to)| is_bound(index, to))
            }
            (NodeKind::Constant(a), NodeKind::Constant(b)) => sizes.iter().all(|bits| a.at(bits) == b.at(bits)),
            (NodeKind::Apply(a), NodeKind::Apply(b)) if a.operator == b.operator && a.adds == b.adds => {
                pairings(self.set, a, b).any(|mut pairs| pairs.all(|(ours, theirs)| self.same_term(ours, theirs)))
            }
            _ => false,
        }
    }
}
