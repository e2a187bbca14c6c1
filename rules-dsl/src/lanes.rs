//! How many lanes each node has, and for which roots a replacement can be built.
//!
//! An operand that works lane by lane has as many lanes as its user, and so, in the end, as the root. Where a term
//! has one lane and more are wanted, it is repeated; where it has more, the first are taken.

use crate::diagnostic::Diagnostic;
use crate::model::{NodeId, NodeKind, RuleSet, Terms};
use crate::sizes::Role;

/// The root's number of lanes, which only a match tells.
const ROOT: u8 = 0;

/// Gives every node and variable its lanes, and every variable its slot.
pub fn check(set: &RuleSet, terms: &mut Terms, roots: &[(NodeId, Role)], diagnostics: &mut Vec<Diagnostic>) {
    terms.root_lanes = Terms::ANY_LANES;
    let root_lanes = terms.nodes[0].apply().map_or(ROOT, |apply| set.signature(apply.operator).result.lanes);
    let mut checker = Checker { set, terms, diagnostics, role: None };
    checker.walk(0, root_lanes);
    checker.bind_variables();
    checker.check_search();
    for &(root, role) in roots {
        checker.role = Some(role);
        checker.walk(root, if role == Role::Lane { 1 } else { root_lanes });
    }
    if terms.root_lanes == 0 {
        let message = "no number of lanes lets this rule match and be built";
        diagnostics.push(Diagnostic::warning("never-fires", terms.nodes[0].head, message));
    }
}

struct Checker<'a> {
    set: &'a RuleSet,
    terms: &'a mut Terms,
    diagnostics: &'a mut Vec<Diagnostic>,
    /// `None` in the search.
    role: Option<Role>,
}

impl Checker<'_> {
    /// `wanted` is how many lanes the node's user reads.
    fn walk(&mut self, node: NodeId, wanted: u8) {
        self.terms.nodes[node].lanes = wanted;
        let swizzle = self.terms.nodes[node].swizzle;
        let has = match self.terms.nodes[node].kind.clone() {
            NodeKind::Apply(apply) => {
                let signature = self.set.signature(apply.operator);
                // A search narrows the instruction to the lanes that are read; a replacement builds all up to them.
                let swizzled =
                    swizzle.map(|swizzle| if self.role.is_none() { swizzle.count() } else { swizzle.reach() });
                let own = swizzled.unwrap_or(wanted);
                for (operand, ty) in apply.operands.zip(signature.operands) {
                    self.walk(operand, if ty.lanes == 0 { own } else { ty.lanes });
                }
                if signature.result.lanes == 0 {
                    swizzle.map_or(wanted, |swizzle| swizzle.reach())
                } else {
                    signature.result.lanes
                }
            }
            NodeKind::Variable { index, .. } if self.role.is_some() => self.terms.variables[index].lanes,
            _ => return,
        };
        let Some(swizzle) = swizzle else { return self.fit(node, has, wanted) };
        self.reach(node, has, swizzle.reach());
        self.fit(node, swizzle.count(), wanted);
    }

    /// A swizzle reads up to lane `reach` of a node that has `has` lanes.
    fn reach(&mut self, node: NodeId, has: u8, reach: u8) {
        if has == ROOT {
            self.terms.root_lanes &= u32::MAX << reach;
        } else if has < reach {
            self.refuse(node, format!("this swizzle reads lane {reach} of a value that has {has}"));
        }
    }

    fn fit(&mut self, node: NodeId, has: u8, wanted: u8) {
        let is_plain_variable = self.terms.nodes[node].variable().is_some() && self.terms.nodes[node].swizzle.is_none();
        match (has, wanted, self.role) {
            _ if has == wanted || has == 1 => {}
            // A guard is tried on each lane that its variables have.
            (_, ROOT, Some(Role::Test)) if is_plain_variable => {}
            (_, ROOT, Some(Role::Test | Role::Meaning)) => {
                self.refuse(
                    node,
                    format!("this has {has} lanes in a term that works lane by lane; pick one, as with `.x`"),
                );
            }
            (_, ROOT, _) => self.terms.root_lanes &= (2 << has) - 1,
            // Only a scalar root leaves no doubt which of its lanes is meant.
            (ROOT, ..) => self.terms.root_lanes &= 1 << 1,
            _ if has > wanted => {}
            _ => self.refuse(node, format!("this has {has} lanes, but {wanted} are needed")),
        }
    }

    fn bind_variables(&mut self) {
        let Terms { nodes, variables, search_len, .. } = &mut *self.terms;
        let mut is_bound = vec![false; variables.len()];
        let occurrences =
            || nodes[..*search_len].iter().enumerate().filter_map(|(id, node)| Some((id, node, node.variable()?)));
        for (id, node, index) in occurrences().filter(|(_, node, _)| node.swizzle.is_none()) {
            if !std::mem::replace(&mut is_bound[index], true) {
                variables[index].slot = id;
            }
            if variables[index].lanes == ROOT {
                variables[index].lanes = node.lanes;
            }
        }
        // A variable that is only ever swizzled stands for the value itself, as far as the swizzles reach.
        let mut next_slot = *search_len;
        for (_, node, index) in occurrences().filter(|&(_, _, index)| !is_bound[index]) {
            let variable = &mut variables[index];
            if variable.slot < *search_len {
                variable.slot = next_slot;
                next_slot += 1;
            }
            variable.lanes = variable.lanes.max(node.swizzle.map_or(0, |swizzle| swizzle.reach()));
        }
    }

    /// Every occurrence of a variable reads the same lanes.
    fn check_search(&mut self) {
        for id in 0..self.terms.search_len {
            let node = &self.terms.nodes[id];
            let (wanted, variable) = (node.lanes, node.variable().map(|index| self.terms.variables[index].lanes));
            let has = match (node.swizzle, variable) {
                (Some(swizzle), _) => {
                    variable.inspect(|&lanes| self.reach(id, lanes, swizzle.reach()));
                    if swizzle.count() == 1 { wanted } else { swizzle.count() }
                }
                (None, lanes) => lanes.unwrap_or(wanted),
            };
            if has != wanted && wanted == ROOT {
                self.terms.root_lanes &= 1 << has;
            } else if has != wanted {
                self.refuse(id, format!("this has {has} lanes, but {wanted} are read here"));
            }
        }
    }

    fn refuse(&mut self, node: NodeId, message: String) {
        self.diagnostics.push(Diagnostic::error("lanes-conflict", self.terms.nodes[node].head, message));
    }
}
