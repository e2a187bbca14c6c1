//! The sizes of a search.

use rules_runtime::internal::{Kind, MAX_SIZE_VARIABLES, Size, Sizes, TypeClass, float};

use super::wording::bits;
use super::{Cause, Checker, Limit};
use crate::diagnostic::Diagnostic;
use crate::model::{ClassId, Constant, NodeId, NodeKind, NodeRange, SizeClass};

/// Union-find over the search's nodes. A class's root is its first node.
struct Classes {
    parents: Vec<NodeId>,
    pins: Vec<Option<Limit>>,
    broken: Vec<bool>,
}

impl Classes {
    fn find(&mut self, mut node: NodeId) -> NodeId {
        while self.parents[node] != node {
            self.parents[node] = self.parents[self.parents[node]];
            node = self.parents[node];
        }
        node
    }

    /// Returns the earlier pin if it disagrees.
    fn pin(&mut self, limit: Limit) -> Option<Limit> {
        let root = self.find(limit.node);
        let earlier = *self.pins[root].get_or_insert(limit);
        (earlier.sizes != limit.sizes && !std::mem::replace(&mut self.broken[root], true)).then_some(earlier)
    }

    /// Returns both pins if they disagree.
    fn join(&mut self, a: NodeId, b: NodeId) -> Option<[Limit; 2]> {
        let (a, b) = (self.find(a), self.find(b));
        let clash = self.pins[a].zip(self.pins[b]).filter(|(a, b)| a.sizes != b.sizes);
        let was_broken = self.broken[a] || self.broken[b];
        let root = a.min(b);
        self.parents[a.max(b)] = root;
        self.pins[root] = self.pins[a].or(self.pins[b]);
        self.broken[root] = was_broken || clash.is_some();
        clash.filter(|_| !was_broken).map(Into::into)
    }
}

impl Checker<'_> {
    pub(super) fn solve_search(&mut self) {
        let (count, ids) = (self.terms.search_len, self.terms.search_ids());
        let mut classes =
            Classes { parents: ids.clone().collect(), pins: vec![None; count], broken: vec![false; count] };
        for node in ids.clone() {
            for limit in self.own_pins(node) {
                if let Some(earlier) = classes.pin(limit) {
                    self.diagnostics.push(self.pinned_twice(earlier, limit));
                }
            }
            if let Some(variable) = self.terms.nodes[node].kind.variable().map(|index| &self.terms.variables[index])
                && let Some(pins) = classes.join(variable.first, node)
            {
                self.diagnostics.push(self.clash(&format!("`{}` has one size", variable.name), node, pins));
            }
            if let Some(pins) = self.terms.nodes[node].decorations.copy_of.and_then(|it| classes.join(it, node)) {
                self.diagnostics.push(self.clash("a named match has one size", node, pins));
            }
            if let Some((name, first)) = &self.terms.nodes[node].decorations.size_variable
                && let Some(pins) = classes.join(*first, node)
            {
                self.diagnostics.push(self.clash(&format!("`{name}` stands for one size"), node, pins));
            }
        }
        // Operands first, so that a conflict is reported at the innermost opcode that has it.
        for node in ids.clone().rev() {
            self.tie_operands(node, &mut classes);
        }
        for node in ids.clone() {
            let root = classes.find(node);
            self.class_of[node] = if root == node { ClassId::new(self.classes.len()) } else { self.class_of[root] };
            if root == node {
                let (pin, implied) = (classes.pins[root], self.set.all_sizes());
                let size = pin.map_or(Size::Of(node.index() as u16), |pin| Size::Fixed(pin.sizes.0));
                let sizes = pin.map_or(implied, |pin| pin.sizes);
                self.classes.push(SizeClass { size, implied, matched: sizes, sizes, first: node });
                self.pins.push(pin);
                self.broken.push(classes.broken[root]);
            }
        }
        self.restrict_to_legal();
    }

    /// What fixes the size of a node by itself: its opcode, its being a boolean literal, its `@`.
    pub(super) fn own_pins(&self, node: NodeId) -> impl Iterator<Item = Limit> + use<> {
        let inherent = match &self.terms.nodes[node].kind {
            NodeKind::Apply(apply) => self.set.signature(apply.operator).result.bits.map(|bits| (bits, Cause::Result)),
            NodeKind::Constant(Constant::Bool(_)) => Some((1, Cause::Literal)),
            _ => None,
        };
        let pins = inherent.into_iter().chain(self.terms.nodes[node].bits.map(|bits| (bits, Cause::Annotation)));
        pins.map(move |(bits, cause)| Limit { sizes: Sizes::only(bits), node, cause })
    }

    fn tie_operands(&mut self, node: NodeId, classes: &mut Classes) {
        let Some(apply) = self.terms.nodes[node].kind.apply() else { return };
        let signature = self.set.signature(apply.operator);
        let mut shared = [None; MAX_SIZE_VARIABLES];
        for (operand, ty) in apply.operands.clone().zip(signature.operands) {
            if ty.bits.is_some() {
                let limit = Limit { sizes: ty.sizes(), node: operand, cause: Cause::OperandOf(node) };
                if let Some(earlier) = classes.pin(limit) {
                    self.diagnostics.push(self.pinned_twice(earlier, limit));
                }
            } else if let Some(pins) = classes.join(*shared[usize::from(ty.variable)].get_or_insert(operand), operand) {
                self.diagnostics.push(self.clash(&self.operands_agree(node), operand, pins));
            }
        }
        if let Some(operand) =
            shared[usize::from(signature.result.variable)].filter(|_| signature.result.bits.is_none())
            && let Some(pins) = classes.join(node, operand)
        {
            self.diagnostics.push(self.clash(&self.result_agrees(node), node, pins));
        }
    }

    /// What the types of opcodes allow, among the nodes of `range`.
    pub(super) fn type_limits(&self, range: NodeRange) -> Vec<Limit> {
        let mut limits = Vec::new();
        for node in range {
            let Some(apply) = self.terms.nodes[node].kind.apply() else { continue };
            let signature = self.set.signature(apply.operator);
            limits.push(Limit { sizes: signature.result.sizes(), node, cause: Cause::Result });
            let operands = apply.operands.clone().zip(signature.operands);
            limits.extend(operands.map(|(operand, ty)| Limit {
                sizes: ty.sizes(),
                node: operand,
                cause: Cause::OperandOf(node),
            }));
        }
        limits
    }

    fn restrict_to_legal(&mut self) {
        let mut limits = self.type_limits(self.terms.search_ids());
        for limit in &limits {
            let class = &mut self.classes[self.class_of[limit.node]];
            class.implied = class.implied & limit.sizes;
        }
        for (node, written) in NodeId::enumerate(self.terms.search()) {
            if let NodeKind::Variable { made_as: Some(kind), .. } = written.kind {
                limits.push(Limit { sizes: kind.sizes(), node, cause: Cause::Annotation });
            }
            if written.decorations.class == Some(TypeClass::Float) {
                limits.push(Limit { sizes: self.set.sizes.float, node, cause: Cause::Annotation });
            }
        }
        limits.extend(self.terms.root_sizes.map(|sizes| Limit { sizes, node: NodeId::ROOT, cause: Cause::Annotation }));
        for limit in limits {
            let class = self.class_of[limit.node];
            if let Some(left) = self.restrict(limit).filter(|_| !self.broken[class]) {
                self.broken[class] = true;
                let message = format!(
                    "no legal size fits this search: {} must have {}",
                    self.name(limit.node),
                    bits(limit.sizes)
                );
                let error =
                    self.limit_labels(Diagnostic::error("size-illegal", self.head(limit.node), message), limit, left);
                self.diagnostics.push(error);
            }
        }
    }

    /// Narrows what a class matches. If that leaves nothing, returns what it had.
    fn restrict(&mut self, limit: Limit) -> Option<Sizes> {
        let class = &mut self.classes[self.class_of[limit.node]];
        let before = class.matched;
        class.matched = before & limit.sizes;
        class.sizes = class.matched;
        (class.matched.is_empty() && !before.is_empty()).then_some(before)
    }

    /// Float literals and conditions exist only at some sizes. Elsewhere the search is legal, and does not match.
    pub(super) fn restrict_to_matchable(&mut self) {
        for node in self.terms.search_ids() {
            let written = &self.terms.nodes[node];
            let condition = |&index: &usize| Limit {
                sizes: self.set.conditions[index].sizes,
                node,
                cause: Cause::Condition(index),
            };
            let mut limits: Vec<Limit> = written.conditions.iter().map(condition).collect();
            if let NodeKind::Constant(Constant::Float(number)) = written.kind {
                let sizes =
                    Kind::Float.sizes().iter().filter(|&size| written.bits.is_some() || float::is_exact(number, size));
                limits.push(Limit { sizes: sizes.collect(), node, cause: Cause::Literal });
            }
            for limit in limits {
                let Some(left) = self.restrict(limit) else { continue };
                let code = if limit.cause == Cause::Literal { "unmatchable-literal" } else { "never-fires" };
                let message = format!("this never matches: {} would need {}", self.name(node), bits(limit.sizes));
                let warning = self.limit_labels(Diagnostic::warning(code, self.head(node), message), limit, left);
                let rounds_to = (left & Kind::Float.sizes()).single().filter(|_| limit.cause == Cause::Literal);
                self.diagnostics.push(match rounds_to {
                    Some(size) => self.offer_size(warning, "a size makes it round", node, size),
                    None => warning,
                });
            }
        }
    }
}
