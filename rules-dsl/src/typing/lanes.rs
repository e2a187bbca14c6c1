//! How many lanes each node has, and for which roots a replacement can be built.
//!
//! An operand that works lane by lane has as many lanes as its user, and so, in the end, as the root. Where a term
//! has one lane and more are wanted, it is repeated; where it has more, the first are taken.

use rules_runtime::internal::Lanes::{self, Fixed, Root};

use crate::diagnostic::Diagnostic;
use crate::model::{NodeId, NodeKind, RuleSet, Terms};
use crate::resolve::{Role, UntypedTerms};

/// The lanes of one [`Terms`], whose fields say what the numbers mean.
pub struct Inferred {
    pub of_node: Vec<Lanes>,
    pub of_variable: Vec<Lanes>,
    /// The slot of each variable, which depends on whether it ever occurs without a swizzle.
    pub slots: Vec<usize>,
    /// Bit `n` is set if the root may have `n` lanes.
    pub root: u32,
}

pub fn infer(set: &RuleSet, terms: &UntypedTerms, diagnostics: &mut Vec<Diagnostic>) -> Inferred {
    let lanes = Inferred {
        of_node: vec![Root; terms.nodes.len()],
        of_variable: vec![Root; terms.variables.len()],
        slots: terms.variables.iter().map(|variable| variable.first.index()).collect(),
        root: Terms::ANY_LANES,
    };
    let root_lanes =
        terms.nodes[NodeId::ROOT].kind.apply().and_then(|apply| set.signature(apply.operator).result.lanes);
    let root_lanes = root_lanes.map_or(Root, Fixed);
    let mut checker = Checker { set, terms, diagnostics, lanes, role: None };
    checker.walk(NodeId::ROOT, root_lanes);
    checker.bind_variables();
    checker.check_search();
    for &(root, role) in &terms.roots {
        checker.role = Some(role);
        checker.walk(root, if role == Role::Lane { Fixed(1) } else { root_lanes });
    }
    if checker.lanes.root == 0 {
        let message = "no number of lanes lets this rule match and be built";
        checker.diagnostics.push(Diagnostic::warning("never-fires", terms.nodes[NodeId::ROOT].head, message));
    }
    checker.lanes
}

struct Checker<'a> {
    set: &'a RuleSet,
    terms: &'a UntypedTerms,
    diagnostics: &'a mut Vec<Diagnostic>,
    lanes: Inferred,
    /// `None` in the search.
    role: Option<Role>,
}

impl Checker<'_> {
    /// `wanted` is how many lanes the node's user reads.
    fn walk(&mut self, node: NodeId, wanted: Lanes) {
        self.lanes.of_node[node] = wanted;
        let swizzle = self.terms.nodes[node].swizzle;
        let has = match self.terms.nodes[node].kind.clone() {
            NodeKind::Apply(apply) => {
                let signature = self.set.signature(apply.operator);
                // A search narrows the instruction to the lanes that are read; a replacement builds all up to them.
                let swizzled =
                    swizzle.map(|swizzle| if self.role.is_none() { swizzle.count() } else { swizzle.reach() });
                let own = swizzled.map_or(wanted, Fixed);
                for (operand, ty) in apply.operands.zip(signature.operands) {
                    self.walk(operand, ty.lanes.map_or(own, Fixed));
                }
                signature.result.lanes.or(swizzle.map(|swizzle| swizzle.reach())).map_or(wanted, Fixed)
            }
            NodeKind::Variable { index, .. } if self.role.is_some() => self.lanes.of_variable[index],
            _ => return,
        };
        let Some(swizzle) = swizzle else { return self.fit(node, has, wanted) };
        self.reach(node, has, swizzle.reach());
        self.fit(node, Fixed(swizzle.count()), wanted);
    }

    /// A swizzle reads up to lane `reach` of a node that has `has` lanes.
    fn reach(&mut self, node: NodeId, has: Lanes, reach: u8) {
        if has == Root {
            self.lanes.root &= u32::MAX << reach;
        } else if has < Fixed(reach) {
            self.refuse(node, format!("this swizzle reads lane {reach} of a value that has {has}"));
        }
    }

    /// A node that has `has` lanes is read as `wanted`. Where either is the root's, this narrows what the root may have.
    fn fit(&mut self, node: NodeId, has: Lanes, wanted: Lanes) {
        let is_plain_variable =
            self.terms.nodes[node].kind.variable().is_some() && self.terms.nodes[node].swizzle.is_none();
        match (has, wanted, self.role) {
            _ if has == wanted || has == Fixed(1) => {}
            // A guard is tried on each lane that its variables have.
            (_, Root, Some(Role::Test)) if is_plain_variable => {}
            (_, Root, Some(Role::Test | Role::Meaning)) => {
                self.refuse(
                    node,
                    format!("this has {has} lanes in a term that works lane by lane; pick one, as with `.x`"),
                );
            }
            (Fixed(has), Root, _) => self.lanes.root &= (2 << has) - 1,
            // A value with the root's lanes is read as a fixed number of them. That is unambiguous only for a scalar.
            (Root, ..) => self.lanes.root &= 1 << 1,
            _ if has > wanted => {}
            _ => self.refuse(node, format!("this has {has} lanes, but {wanted} are needed")),
        }
    }

    fn bind_variables(&mut self) {
        let (search, Inferred { of_node, of_variable, slots, .. }) = (self.terms.search(), &mut self.lanes);
        let mut is_bound = vec![false; slots.len()];
        let occurrences = || NodeId::enumerate(search).filter_map(|(id, node)| Some((id, node, node.kind.variable()?)));
        for (id, _, index) in occurrences().filter(|(_, node, _)| node.swizzle.is_none()) {
            if !std::mem::replace(&mut is_bound[index], true) {
                slots[index] = id.index();
            }
            if of_variable[index] == Root {
                of_variable[index] = of_node[id];
            }
        }
        // A variable that is only ever swizzled stands for the value itself, as far as the swizzles reach.
        let mut next_slot = search.len();
        for (_, node, index) in occurrences().filter(|&(_, _, index)| !is_bound[index]) {
            if slots[index] < search.len() {
                slots[index] = next_slot;
                next_slot += 1;
            }
            of_variable[index] = of_variable[index].max(node.swizzle.map_or(Root, |swizzle| Fixed(swizzle.reach())));
        }
    }

    /// Every occurrence of a variable reads the same lanes.
    fn check_search(&mut self) {
        for id in self.terms.search_ids() {
            let node = &self.terms.nodes[id];
            let (wanted, variable) =
                (self.lanes.of_node[id], node.kind.variable().map(|index| self.lanes.of_variable[index]));
            let has = match (node.swizzle, variable) {
                (Some(swizzle), _) => {
                    variable.inspect(|&lanes| self.reach(id, lanes, swizzle.reach()));
                    if swizzle.count() == 1 { wanted } else { Fixed(swizzle.count()) }
                }
                (None, lanes) => lanes.unwrap_or(wanted),
            };
            if let (Fixed(has), Root) = (has, wanted) {
                self.lanes.root &= 1 << has;
            } else if has != wanted {
                self.refuse(id, format!("this has {has} lanes, but {wanted} are read here"));
            }
        }
    }

    fn refuse(&mut self, node: NodeId, message: String) {
        self.diagnostics.push(Diagnostic::error("lanes-conflict", self.terms.nodes[node].head, message));
    }
}
