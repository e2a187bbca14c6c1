//! Whether one search matches all that another does, options aside. In doubt the answer is no.

use rules_runtime::Swizzle;
use rules_runtime::internal::{ClassOf, Kind, Sizes};

use crate::lints::pairings;
use crate::model::{Apply, Constant, NodeId, NodeKind, Requirement, Rule, RuleNode, RuleSet, Test};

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
    /// For each node of the general search that has been compared, its counterpart.
    counterparts: Vec<NodeId>,
    /// The pairs of nodes that are still to be compared.
    goals: Vec<(NodeId, NodeId)>,
    steps: usize,
    compares_replacements: bool,
    /// If all ways to match are asked for, the counterparts of each so far.
    found: Option<Vec<Vec<NodeId>>>,
}

impl<'a> Cover<'a> {
    /// Whether `general` matches wherever `specific` does.
    pub fn matches(set: &'a RuleSet, general: &'a Rule, specific: &'a Rule) -> bool {
        Cover::new(set, general, specific).run(NodeId::ROOT)
    }

    /// Whether both match the same and build the same.
    pub fn repeats(set: &'a RuleSet, first: &'a Rule, second: &'a Rule) -> bool {
        Cover { compares_replacements: true, ..Cover::new(set, first, second) }.run(NodeId::ROOT)
            && Cover::matches(set, second, first)
    }

    /// Each way in which `general` matches at a node wherever `specific` matches, as the counterparts of its nodes.
    pub fn all_at(set: &'a RuleSet, general: &'a Rule, specific: &'a Rule, node: NodeId) -> Vec<Vec<NodeId>> {
        let mut cover = Cover { found: Some(Vec::new()), ..Cover::new(set, general, specific) };
        cover.run(node);
        cover.found.unwrap_or_default()
    }

    fn new(set: &'a RuleSet, general: &'a Rule, specific: &'a Rule) -> Self {
        let (bindings, goals) = (vec![None; general.terms.variables.len()], Vec::new());
        let counterparts = vec![NodeId::ROOT; general.terms.search_len];
        Cover {
            set,
            general,
            specific,
            bindings,
            counterparts,
            goals,
            steps: 0,
            compares_replacements: false,
            found: None,
        }
    }

    fn run(&mut self, node: NodeId) -> bool {
        self.goals.push((NodeId::ROOT, node));
        self.specific.terms.root_lanes & !self.general.terms.root_lanes == 0 && self.solve()
    }

    /// Whether a condition holds of a node wherever its rule matches.
    pub fn implies_condition(set: &'a RuleSet, rule: &'a Rule, node: NodeId, condition: usize) -> bool {
        let node = &rule.terms.nodes[node];
        Cover::new(set, rule, rule).is_sure_to_hold(condition, node, rule.terms.classes[node.class].sizes)
    }

    /// Meets all goals, or else leaves goals and bindings as they were.
    fn solve(&mut self) -> bool {
        let Some((ours, theirs)) = self.goals.pop() else {
            return self.rest_agrees() && self.found.as_mut().map(|all| all.push(self.counterparts.clone())).is_none();
        };
        self.steps += 1;
        let solved = self.steps < STEPS && self.covers(ours, theirs);
        self.goals.push((ours, theirs));
        solved
    }

    fn covers(&mut self, ours: NodeId, theirs: NodeId) -> bool {
        let (node, other) = (&self.general.terms.nodes[ours], &self.specific.terms.nodes[theirs]);
        let sizes = self.specific.terms.classes[other.class].sizes;
        let is_negated_too = |condition| self.alike(other).any(|other| other.decorations.negated.contains(condition));
        if sizes & self.general.terms.classes[node.class].sizes != sizes
            || matches!(node.type_class, ClassOf::Fixed(_)) && node.type_class != other.type_class
            || !node.decorations.negated.iter().all(is_negated_too)
            || !node.conditions.iter().all(|&condition| self.is_sure_to_hold(condition, other, sizes))
        {
            return false;
        }
        self.counterparts[ours] = theirs;
        match (&node.kind, &other.kind) {
            (NodeKind::Apply(apply), NodeKind::Apply(other_apply)) => {
                node.swizzle == other.swizzle && self.covers_apply(apply, other_apply, sizes)
            }
            (&NodeKind::Constant(a), &NodeKind::Constant(b)) => are_equal(a, b, sizes) && self.solve(),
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
            let whole = Binding::Node(other.decorations.copy_of.unwrap_or(theirs));
            return Some(other.variable().map_or(whole, |found| Binding::Variable(found, other.swizzle)));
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
                sizes & self.set.conditions[condition].sizes == sizes
                    && sizes
                        .iter()
                        .all(|bits| test.run(&mut Vec::new(), |_| bits, |_, _| constant.word_at::<u128>(bits)) != 0)
            }
            _ => self.alike(node).any(|node| node.conditions.contains(&condition)),
        }
    }

    fn rest_agrees(&mut self) -> bool {
        let (general, specific) = (self.general, self.specific);
        general.requirements.iter().all(|requirement| self.is_met(requirement))
            && general
                .guards
                .iter()
                .all(|ours| specific.guards.iter().any(|theirs| self.same_term(ours.root, theirs.root)))
            && (!self.compares_replacements || self.same_term(general.replacement, specific.replacement))
    }

    /// Whether the specific rule matches only where a requirement of the general one is met.
    fn is_met(&self, requirement: &Requirement) -> bool {
        let theirs = |ours: NodeId| &self.specific.terms.nodes[self.counterparts[ours]];
        let asks = |ours: NodeId, make: fn(NodeId) -> Requirement| {
            self.specific.requirements.contains(&make(self.counterparts[ours]))
        };
        match *requirement {
            Requirement::Same(a, b) => self.is_one_match(self.counterparts[a], self.counterparts[b]),
            Requirement::SameSize(a, b) => {
                self.specific.terms.size(self.counterparts[a]) == self.specific.terms.size(self.counterparts[b])
            }
            Requirement::SameClass(a, b) => theirs(a).type_class == theirs(b).type_class,
            // These are compared with their nodes, or as guards.
            Requirement::Class(..) | Requirement::Not(..) | Requirement::Call { .. } => true,
            Requirement::CurrentMemory(node) => asks(node, Requirement::CurrentMemory),
            Requirement::Unobserved(node) => asks(node, Requirement::Unobserved),
            Requirement::Legal(_) => false,
        }
    }

    /// Whether two nodes of the specific rule are uses of one name.
    fn is_one_match(&self, a: NodeId, b: NodeId) -> bool {
        let original = |id: NodeId| self.specific.terms.nodes[id].decorations.copy_of.unwrap_or(id);
        original(a) == original(b)
    }

    /// Whether two guards or replacements are the same under the bindings.
    fn same_term(&mut self, ours: NodeId, theirs: NodeId) -> bool {
        let (node, other) = (&self.general.terms.nodes[ours], &self.specific.terms.nodes[theirs]);
        let is_bound = |index: usize, to: usize| self.bindings[index] == Some(Binding::Variable(to, None));
        let sizes = self.specific.terms.classes[other.class].sizes;
        self.steps += 1;
        if self.steps >= STEPS
            || node.swizzle != other.swizzle
            || node.decorations.class != other.decorations.class
            || node.decorations.is_negated != other.decorations.is_negated
            || sizes & self.general.terms.classes[node.class].sizes != sizes
        {
            return false;
        }
        if let Some((_, first)) = node.decorations.size_variable
            && self.specific.terms.size(self.counterparts[first]) != self.specific.terms.size(theirs)
        {
            return false;
        }
        match (&node.kind, &other.kind) {
            _ if let Some(original) = node.decorations.copy_of => {
                self.is_one_match(self.counterparts[original], theirs)
            }
            _ if other.decorations.copy_of.is_some() => false,
            (&NodeKind::Variable { index, .. }, &NodeKind::Variable { index: to, .. }) => is_bound(index, to),
            (&NodeKind::BitSize(of), &NodeKind::BitSize(to)) => {
                self.specific.terms.size(self.counterparts[of]) == self.specific.terms.size(to)
            }
            (&NodeKind::Constant(a), &NodeKind::Constant(b)) => are_equal(a, b, sizes),
            (NodeKind::Apply(a), NodeKind::Apply(b)) if a.operator == b.operator && a.adds == b.adds => {
                pairings(self.set, a, b).any(|mut pairs| pairs.all(|(ours, theirs)| self.same_term(ours, theirs)))
            }
            _ => false,
        }
    }
}

fn are_equal(a: Constant, b: Constant, sizes: Sizes) -> bool {
    match (a, b) {
        (Constant::Option(_), _) | (_, Constant::Option(_)) => a == b,
        _ => sizes.iter().all(|bits| a.word_at::<u128>(bits) == b.word_at(bits)),
    }
}
