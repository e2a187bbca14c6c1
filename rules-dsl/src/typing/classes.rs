//! In a typed IR, whether each node is an integer, a float, a pointer or an attribute, and whether vectors meet scalars.
//!
//! It goes as the sizes do: the search is solved by union-find, and the replacement must take what that leaves.

use rules_runtime::internal::{ClassOf, Lanes, Type, TypeClass};

use crate::diagnostic::Diagnostic;
use crate::model::{Apply, Constant, NodeId, NodeKind, Requirement, RuleSet, Terms};

/// What fixes a class, and whether the IR's own rules vouch for it, so that a matcher need not look.
#[derive(Clone, Copy)]
struct Pin {
    class: TypeClass,
    node: NodeId,
    is_implied: bool,
}

struct Checker<'a> {
    set: &'a RuleSet,
    terms: &'a mut Terms,
    diagnostics: &'a mut Vec<Diagnostic>,
    /// For each node of the search, one of lower id that has its class, or itself.
    parents: Vec<NodeId>,
    pins: Vec<Option<Pin>>,
}

/// Gives each node of a rule its class, and returns what a matcher must check. A `select` rule has its
/// replacement checked elsewhere.
pub(super) fn infer(
    set: &RuleSet,
    terms: &mut Terms,
    replacement: Option<NodeId>,
    diagnostics: &mut Vec<Diagnostic>,
) -> Vec<Requirement> {
    let (parents, pins) = (terms.search_ids().collect(), vec![None; terms.search_len]);
    let mut checker = Checker { set, terms, diagnostics, parents, pins };
    checker.terms.search_ids().for_each(|id| checker.constrain(id));
    replacement.into_iter().for_each(|root| checker.constrain_constant_root(root));
    checker.constrain_conditions();
    let mut checks: Vec<Requirement> = checker.terms.search_ids().filter_map(|id| checker.tie(id)).collect();
    for id in checker.terms.search_ids() {
        let first = checker.find(id);
        let pin = checker.pins[first];
        checker.terms.nodes[id].type_class =
            pin.map_or(ClassOf::Slot(first.index() as u16), |pin| ClassOf::Fixed(pin.class));
        checks.extend(pin.filter(|pin| first == id && !pin.is_implied).map(|pin| Requirement::Class(id, pin.class)));
        checker.match_lanes(id);
    }
    // Attributes are constants too, but no rule may replace one.
    if checker.terms.nodes[NodeId::ROOT].apply().is_none() {
        checks.push(Requirement::Class(NodeId::ROOT, TypeClass::Any));
    }
    replacement.into_iter().for_each(|root| checker.expect(root, checker.terms.nodes[NodeId::ROOT].type_class));
    if let Some(node) = checker.terms.nodes.iter().find(|node| node.swizzle.is_some()) {
        let error = Diagnostic::error("lanes-conflict", node.head, "a typed IR has no swizzles");
        checker.diagnostics.push(error.help("declare an opcode that extracts a lane"));
    }
    checks
}

/// Whether two types of one signature are `any`, and so of one class.
fn share_class(a: Type, b: Type) -> bool {
    (a.class, b.class, a.variable) == (TypeClass::Any, TypeClass::Any, b.variable)
}

impl Checker<'_> {
    fn find(&mut self, mut node: NodeId) -> NodeId {
        while self.parents[node] != node {
            self.parents[node] = self.parents[self.parents[node]];
            node = self.parents[node];
        }
        node
    }

    fn pin(&mut self, pin: Pin) {
        let first = self.find(pin.node);
        let earlier = self.pins[first].get_or_insert(pin);
        earlier.is_implied |= pin.is_implied;
        if let earlier = *earlier
            && earlier.class != pin.class
        {
            let [has, wants] = [earlier, pin].map(|pin| self.describe(ClassOf::Fixed(pin.class)));
            let [earlier, span] = [earlier, pin].map(|pin| self.terms.nodes[pin.node].head);
            let error =
                Diagnostic::error("type-conflict", span, format!("this would have to be both {has} and {wants}"));
            self.diagnostics.push(if earlier == span {
                error
            } else {
                error.label(earlier, format!("this makes it {has}"))
            });
        }
    }

    fn join(&mut self, a: NodeId, b: NodeId) {
        let (a, b) = (self.find(a), self.find(b));
        if a != b {
            self.parents[a.max(b)] = a.min(b);
            self.pins[a.max(b)].into_iter().for_each(|pin| self.pin(pin));
        }
    }

    fn constrain(&mut self, id: NodeId) {
        let node = self.terms.nodes[id].clone();
        self.written_class(id).into_iter().for_each(|class| self.pin(Pin { class, node: id, is_implied: false }));
        if let (NodeKind::Constant(_), None) = (&node.kind, node.decorations.class)
            && let Some(Type { class: class @ (TypeClass::Enum(_) | TypeClass::Memory), .. }) =
                self.set.read_as_type(self.terms, id)
        {
            self.refuse(id, None, ClassOf::Fixed(class));
        }
        let same = node.variable().map(|index| self.terms.variables[index].first);
        same.into_iter().chain(node.decorations.copy_of).for_each(|other| self.join(id, other));
        let Some(apply) = node.apply() else { return };
        let signature = self.set.signature(apply.operator);
        let places = || {
            [(id, signature.result)].into_iter().chain(apply.operands.clone().zip(signature.operands.iter().copied()))
        };
        for (node, ty) in places() {
            match places().find(|&(_, other)| share_class(ty, other)) {
                Some((first, _)) => self.join(first, node),
                None => self.pin(Pin { class: ty.class, node, is_implied: true }),
            }
        }
    }

    /// A condition that takes a `type` of the IR's own is asked only of values that have it.
    fn constrain_conditions(&mut self) {
        for (id, node) in NodeId::enumerate(&self.terms.nodes.clone()) {
            let is_condition = |user: NodeId| {
                let declared = self.terms.nodes[user].apply().and_then(|it| self.set.declaration(it.operator));
                declared.is_some_and(|opcode| opcode.condition.is_some())
            };
            let read_as = self.set.read_as_type(self.terms, id).filter(|_| node.user.is_some_and(is_condition));
            let own =
                node.conditions.iter().chain(&node.decorations.negated).map(|&index| self.set.conditions[index].class);
            let matched = node.decorations.copy_of.or(node.variable().map(|index| self.terms.variables[index].first));
            let Some(node) = matched.or(self.terms.is_searched(id).then_some(id)) else { continue };
            for class in own.chain(read_as.map(|ty| ty.class)).filter(|class| matches!(class, TypeClass::Named(_))) {
                self.pin(Pin { class, node, is_implied: false });
            }
        }
    }

    /// No opcode tells the class of a root that is a constant, so that of the replacement does.
    fn constrain_constant_root(&mut self, replacement: NodeId) {
        let is_open = self.terms.nodes[NodeId::ROOT].apply().is_none() && self.pins[NodeId::ROOT].is_none();
        let built = self.terms.nodes[replacement].apply().filter(|apply| is_open && !self.is_computed(apply));
        let class = built.map(|apply| self.set.signature(apply.operator).result.class);
        if let Some(class) = class.filter(|&class| class.is_value() && class != TypeClass::Any) {
            self.pin(Pin { class, node: NodeId::ROOT, is_implied: false });
        }
    }

    /// Nodes with one size variable have one class too, unless both have theirs already.
    fn tie(&mut self, id: NodeId) -> Option<Requirement> {
        let first = self.terms.nodes[id].decorations.size_variable.as_ref()?.1;
        let (ours, theirs) = (self.find(id), self.find(first));
        (ours != theirs && self.pins[ours].zip(self.pins[theirs]).is_none()).then(|| {
            self.join(id, first);
            Requirement::SameClass(id, first)
        })
    }

    /// The class that a node's `@` or its being a float gives it.
    fn written_class(&self, id: NodeId) -> Option<TypeClass> {
        let node = &self.terms.nodes[id];
        let is_attribute = self.set.read_as_type(self.terms, id).is_some_and(|ty| ty.class == TypeClass::Immediate);
        let is_float = matches!(node.kind, NodeKind::Constant(Constant::Float(_)));
        node.decorations.class.or(is_float.then_some(TypeClass::Float)).filter(|_| !is_attribute)
    }

    /// The class that a node of the replacement has by itself, or `None` if its user must tell.
    fn own_class(&self, id: NodeId) -> Option<ClassOf> {
        let node = &self.terms.nodes[id];
        let matched = node.decorations.copy_of.or(node.variable().map(|index| self.terms.variables[index].first));
        if let Some(matched) = matched {
            return Some(self.terms.nodes[matched].type_class);
        }
        let of_apply = |apply: &Apply| match self.set.signature(apply.operator).result {
            result @ Type { class: TypeClass::Any, .. } => self.class_of_operands(apply, result),
            // What is computed is a number, like a literal.
            Type { class: TypeClass::Int, .. } if self.is_computed(apply) => None,
            result => Some(ClassOf::Fixed(result.class)),
        };
        node.apply().and_then(of_apply).or(self.written_class(id).map(ClassOf::Fixed))
    }

    fn class_of_operands(&self, apply: &Apply, like: Type) -> Option<ClassOf> {
        let operands = apply.operands.clone().zip(self.set.signature(apply.operator).operands);
        let mut operands = operands.filter(|(_, ty)| share_class(**ty, like)).map(|(operand, _)| operand);
        let of_size_variable = |operand: NodeId| {
            Some(self.terms.nodes[self.terms.nodes[operand].decorations.size_variable.as_ref()?.1].type_class)
        };
        operands.clone().find_map(|operand| self.own_class(operand)).or_else(|| operands.find_map(of_size_variable))
    }

    fn is_computed(&self, apply: &Apply) -> bool {
        self.set.declaration(apply.operator).is_some_and(|opcode| opcode.is_constant && !opcode.is_builder)
    }

    fn expect(&mut self, id: NodeId, wanted: ClassOf) {
        use TypeClass::{Enum, Float, Immediate, Int, Memory, Nothing};
        self.terms.nodes[id].type_class = wanted;
        let (node, own) = (self.terms.nodes[id].clone(), self.own_class(id));
        let is_attribute = |class: ClassOf| matches!(class, ClassOf::Fixed(class) if class.is_attribute());
        let fits = match (own, wanted) {
            (None, ClassOf::Fixed(Enum(_) | Memory | Nothing)) => false,
            (Some(ClassOf::Fixed(Int | Float) | ClassOf::Slot(_)), ClassOf::Fixed(Immediate))
            | (Some(ClassOf::Fixed(Immediate)), ClassOf::Fixed(Int | Float)) => true,
            _ => own.is_none_or(|own| own == wanted),
        };
        let annotated =
            node.decorations.class.map(ClassOf::Fixed).filter(|&class| class != wanted && !is_attribute(wanted));
        if let Some(has) = annotated.map(Some).or((!fits).then_some(own)) {
            return self.refuse(id, has, wanted);
        }
        if is_attribute(wanted) || own.is_some_and(is_attribute) || node.apply().is_some_and(|it| self.is_computed(it))
        {
            return self.check_enums(id);
        }
        self.match_lanes(id);
        let Some(apply) = node.apply().filter(|_| node.decorations.copy_of.is_none()) else { return };
        let signature = self.set.signature(apply.operator);
        for (operand, &ty) in apply.operands.clone().zip(signature.operands) {
            let class = match ty.class {
                TypeClass::Any if share_class(ty, signature.result) => wanted,
                TypeClass::Any => self.class_of_operands(apply, ty).unwrap_or(ClassOf::Fixed(Int)),
                class => ClassOf::Fixed(class),
            };
            self.expect(operand, class);
        }
    }

    /// Under a computed constant all is bits, but for the members of enums.
    fn check_enums(&mut self, root: NodeId) {
        for id in self.terms.preorder(root).skip(1).collect::<Vec<_>>() {
            if let Some(Type { class: class @ TypeClass::Enum(_), .. }) = self.set.read_as_type(self.terms, id)
                && self.own_class(id) != Some(ClassOf::Fixed(class))
            {
                self.refuse(id, self.own_class(id), ClassOf::Fixed(class));
            }
        }
    }

    fn refuse(&mut self, id: NodeId, has: Option<ClassOf>, wanted: ClassOf) {
        let described = has.map_or("a number".to_owned(), |has| self.describe(has));
        let message = format!("this is {described}, but must be {} here", self.describe(wanted));
        let error = Diagnostic::error("type-conflict", self.terms.nodes[id].head, message);
        self.diagnostics.push(match (has, wanted) {
            (Some(ClassOf::Fixed(TypeClass::Nothing)), ClassOf::Fixed(TypeClass::Memory)) => {
                error.help("to remove a write, give the state of memory before it")
            }
            (Some(ClassOf::Fixed(has)), ClassOf::Slot(_)) if !has.is_value() => error,
            (Some(ClassOf::Slot(slot)), _) | (_, ClassOf::Slot(slot)) => {
                let open = self.terms.nodes[usize::from(slot)].head;
                error
                    .label(open, "this may have any type")
                    .help("match only one type, as with `'a@int'`, or give both one size variable, as with `'a@T'`")
            }
            (_, ClassOf::Fixed(TypeClass::Nothing)) => {
                error.help("to remove an instruction without a result, write `()`")
            }
            (None, ClassOf::Fixed(TypeClass::Enum(index))) => {
                let (name, members) = &self.set.names.enums[usize::from(index)];
                error.help(format!("name a member, such as `'{name}.{}'`", members[0]))
            }
            (Some(ClassOf::Fixed(has)), ClassOf::Fixed(wanted)) if has.is_value() && wanted.is_value() => {
                error.help("convert it with an opcode, such as a bitcast")
            }
            _ => error,
        });
    }

    fn describe(&self, class: ClassOf) -> String {
        let class = match class {
            ClassOf::Fixed(class) => class,
            ClassOf::Slot(slot) => {
                return format!(
                    "of the type of `{}`",
                    self.set.sources.text(self.terms.nodes[usize::from(slot)].head).trim_matches(['\'', '"'])
                );
            }
        };
        match (class, self.set.names.of_class(class)) {
            (TypeClass::Memory, _) => "a state of memory".to_owned(),
            (TypeClass::Nothing, _) => "no value".to_owned(),
            (_, Some(name)) => format!("a `{name}`"),
            (TypeClass::Float, _) => "a float".to_owned(),
            (TypeClass::Immediate, _) => "an attribute".to_owned(),
            _ => "an integer".to_owned(),
        }
    }

    /// No swizzle repeats a lane or drops one, so a value must have just the lanes that its user reads.
    fn match_lanes(&mut self, id: NodeId) {
        let node = &self.terms.nodes[id];
        let has = match (node.decorations.copy_of, &node.kind) {
            (Some(original), _) => self.terms.nodes[original].lanes,
            (_, NodeKind::Variable { index, .. }) => self.terms.variables[*index].lanes,
            (_, NodeKind::Apply(apply)) => {
                self.set.signature(apply.operator).result.lanes.map_or(node.lanes, Lanes::Fixed)
            }
            _ => return,
        };
        match (has, node.lanes) {
            (has, wanted) if has == wanted => {}
            (Lanes::Fixed(count), Lanes::Root) | (Lanes::Root, Lanes::Fixed(count)) => {
                self.terms.root_lanes &= 1 << count
            }
            (has, wanted) => {
                let message = format!("this has {has} lanes, but {wanted} are needed");
                self.diagnostics.push(Diagnostic::error("lanes-conflict", node.head, message));
            }
        }
    }
}
