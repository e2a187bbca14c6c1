//! The sizes of a replacement, or of any other term over a search's variables.

use rules_runtime::internal::{Kind, MAX_SIZE_VARIABLES, Size, Sizes};

use super::wording::bits;
use super::{Cause, Checker, Limit};
use crate::diagnostic::Diagnostic;
use crate::model::{ClassId, Constant, NodeId, NodeKind, NodeRange, Operator, SizeClass};
use crate::resolve::Role;

/// A size, and the node that it comes from.
#[derive(Clone, Copy)]
pub(super) struct Known {
    pub class: ClassId,
    pub witness: NodeId,
}

/// Why two sizes must be the same.
#[derive(Clone, Copy)]
pub(super) enum Demand {
    /// The wanted size is a number, and its pin says why.
    Pin,
    /// They are operands of this node.
    Operands(NodeId),
    /// One has the size variable of the other.
    SizeVariable,
    /// They are the roots of the replacement and the search.
    Roots,
}

impl Checker<'_> {
    pub(super) fn size_term(&mut self, root: NodeId, role: Role) {
        self.selects = matches!(role, Role::Selected | Role::Effect);
        let found = self.infer(root);
        match role {
            Role::Test => {
                let wanted = self.fixed(Limit { sizes: Sizes::only(1), node: root, cause: Cause::Test });
                self.expect(root, found, wanted, Demand::Pin);
            }
            Role::Selected | Role::Effect if found.is_some() => {}
            Role::Replacement | Role::Selected | Role::Effect | Role::Meaning | Role::Lane => {
                self.expect(
                    root,
                    found,
                    Known { class: self.class_of[NodeId::ROOT], witness: NodeId::ROOT },
                    Demand::Roots,
                );
            }
        }
    }

    fn fixed(&mut self, pin: Limit) -> Known {
        let (sizes, first) = (pin.sizes, pin.node);
        self.classes.push(SizeClass { size: Size::Fixed(sizes.0), implied: sizes, matched: sizes, sizes, first });
        self.pins.push(Some(pin));
        self.broken.push(false);
        Known { class: ClassId::new(self.classes.len() - 1), witness: first }
    }

    /// The size that a node has by itself, or `None` if its user must tell.
    fn infer(&mut self, node: NodeId) -> Option<Known> {
        if self.terms.nodes[node].decorations.copy_of.is_some() {
            self.size_copy(node);
            return Some(Known { class: self.class_of[node], witness: node });
        }
        let mut known = match self.terms.nodes[node].kind {
            NodeKind::Apply(_) => self.infer_from_operands(node),
            NodeKind::Variable { index, .. } => {
                Some(Known { class: self.class_of[self.terms.variables[index].first], witness: node })
            }
            NodeKind::Constant(_) | NodeKind::BitSize(_) => None,
        };
        if let Some((_, first)) = self.terms.nodes[node].decorations.size_variable {
            let wanted = Known { class: self.class_of[first], witness: first };
            known = Some(self.expect(node, known, wanted, Demand::SizeVariable));
        }
        for pin in self.own_pins(node) {
            let wanted = self.fixed(pin);
            known = Some(self.expect(node, known, wanted, Demand::Pin));
        }
        self.class_of[node] = known?.class;
        known
    }

    fn size_copy(&mut self, node: NodeId) {
        let Some(original) = self.terms.nodes[node].decorations.copy_of else { return };
        self.class_of[node] = self.class_of[original];
        self.terms.nodes[node].kind.operands().for_each(|operand| self.size_copy(operand));
    }

    fn infer_from_operands(&mut self, node: NodeId) -> Option<Known> {
        let apply = self.terms.nodes[node].kind.apply()?;
        let signature = self.set.signature(apply.operator);
        let (mut shared, mut free) = ([None; MAX_SIZE_VARIABLES], Vec::new());
        for (operand, ty) in apply.operands.clone().zip(signature.operands) {
            let variable = usize::from(ty.variable);
            match (self.infer(operand), shared[variable]) {
                // A register or an immediate takes a value of another size.
                (Some(_), _) if self.set.machine(apply.operator).is_some() && self.selects => {}
                (found, _) if ty.bits.is_some() => {
                    let wanted = self.fixed(Limit { sizes: ty.sizes(), node: operand, cause: Cause::OperandOf(node) });
                    self.expect(operand, found, wanted, Demand::Pin);
                }
                (None, _) => free.push((operand, ty)),
                (found, None) => shared[variable] = found,
                (found, Some(wanted)) => {
                    shared[variable] = Some(self.expect(operand, found, wanted, Demand::Operands(node)));
                }
            }
        }
        let passes_size_on = signature.operands.iter().any(|ty| signature.has_result_size(ty));
        let result = shared[usize::from(signature.result.variable)].filter(|_| passes_size_on);
        let compares_numbers = matches!(apply.operator, Operator::Primitive(_))
            && free.iter().any(|&(operand, _)| {
                matches!(self.terms.nodes[operand].kind, NodeKind::BitSize(_) | NodeKind::Constant(Constant::Option(_)))
            });
        for (operand, ty) in free {
            // An operand that nothing else sizes, such as a literal count of a shift, has the size of the result.
            match shared[usize::from(ty.variable)].or(result) {
                Some(known) => self.assign(operand, known.class),
                None if passes_size_on => self.awaits_result[operand] = true,
                None if compares_numbers => {
                    let long = self.fixed(Limit { sizes: Sizes::only(64), node: operand, cause: Cause::Literal });
                    self.assign(operand, long.class);
                }
                None => {
                    self.diagnostics.push(self.ambiguous(node, operand));
                    break;
                }
            }
        }
        result
    }

    /// Makes sure that a node has the wanted size. After an error the size that comes back agrees with any other.
    fn expect(&mut self, node: NodeId, found: Option<Known>, wanted: Known, demand: Demand) -> Known {
        let Some(found) = found else {
            self.assign(node, wanted.class);
            return wanted;
        };
        let size = |known: Known| self.classes[known.class].size;
        if self.broken[found.class] {
            return found;
        }
        if size(found) == size(wanted) || self.broken[wanted.class] {
            return wanted;
        }
        // Each further place that wants this number of this class has the same fix, so only the first is reported.
        let pair = [size(found), size(wanted)];
        if !self.reported_pins.iter().any(|&[a, b]| [a, b] == pair || [b, a] == pair) {
            self.diagnostics.push(self.mismatch(found, wanted, demand));
        }
        if self.pins[found.class].is_some() != self.pins[wanted.class].is_some() {
            self.reported_pins.push(pair);
        }
        let any = self.fixed(Limit { sizes: Sizes::only(32), node, cause: Cause::Result });
        self.broken[any.class] = true;
        any
    }

    /// Gives a size to a node that has none by itself, and to the operands that share it.
    fn assign(&mut self, node: NodeId, class: ClassId) {
        self.class_of[node] = class;
        for operand in self.terms.nodes[node].kind.operands() {
            if self.awaits_result[operand] {
                self.assign(operand, class);
            }
        }
    }

    /// A rule does not fire at a size where its replacement's opcodes or floats do not exist.
    pub(super) fn restrict_to_buildable(&mut self) {
        let built = NodeRange::new(self.terms.search_len..self.terms.nodes.len());
        let mut limits = self.type_limits(built.clone());
        let is_machine = |user: NodeId| {
            self.terms.nodes[user].kind.apply().is_some_and(|it| self.set.machine(it.operator).is_some())
        };
        limits.retain(|limit| !matches!(limit.cause, Cause::OperandOf(user) if is_machine(user)));
        let floats =
            built.filter(|&node| matches!(self.terms.nodes[node].kind, NodeKind::Constant(Constant::Float(_))));
        limits.extend(floats.map(|node| Limit { sizes: Kind::Float.sizes(), node, cause: Cause::Literal }));
        let mut warned = self.classes.iter().any(|class| class.sizes.is_empty());
        for limit in limits {
            let class = &mut self.classes[self.class_of[limit.node]];
            let left = class.sizes;
            class.sizes = left & limit.sizes;
            if class.sizes.is_empty() && !std::mem::replace(&mut warned, true) {
                let message =
                    format!("this can never be built: {} would need {}", self.name(limit.node), bits(limit.sizes));
                let warning = Diagnostic::warning("never-fires", self.head(limit.node), message);
                self.diagnostics.push(self.limit_labels(warning, limit, left));
            }
        }
    }
}
