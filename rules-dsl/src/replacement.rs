//! A rule's replacement as the steps that the driver runs.

use rules_runtime::Flags;
use rules_runtime::internal::{ClassOf, Computation, Lanes, Literal, Replacement, Step, TypeOf};

use crate::diagnostic::Diagnostic;
use crate::model::{Apply, NodeId, NodeKind, RuleModel, RuleSet};
use crate::syntax::Fallible;

impl RuleModel {
    /// The steps that build the replacement, with `opcode` giving the IR's form of each of the set's opcodes.
    ///
    /// There are none if the search has an opcode that the IR lacks, for then it cannot match.
    pub fn bind<Op: Clone>(
        &self,
        set: &RuleSet,
        opcode: &impl Fn(usize) -> Option<Op>,
    ) -> Fallible<Option<Replacement<Op>>> {
        let applications = self.terms.search_nodes().filter_map(|(slot, node)| Some((slot, node.apply()?)));
        if applications
            .clone()
            .any(|(_, apply)| set.members(&apply.operator).iter().all(|&member| opcode(member).is_none()))
        {
            return Ok(None);
        }
        let ignored = |apply: &Apply| if apply.ignores_exact { Flags::EXACT } else { Flags::NONE };
        let inherits = applications.map(|(slot, apply)| (slot.index() as u16, Flags::STRICT.without(ignored(apply))));
        let mut steps = Vec::new();
        if self.selected.is_none() {
            self.push_steps(self.replacement, false, set, opcode, &mut steps)?;
        }
        Ok(Some(Replacement { inherits: inherits.collect(), steps, is_inexact: self.inexact }))
    }

    /// All that stands under a `constant` `is_computed` as well.
    fn push_steps<Op: Clone>(
        &self,
        id: NodeId,
        is_computed: bool,
        set: &RuleSet,
        opcode: &impl Fn(usize) -> Option<Op>,
        steps: &mut Vec<Step<Op>>,
    ) -> Fallible<()> {
        let (terms, node, size) = (&self.terms, &self.terms.nodes[id], self.terms.size(id));
        let ty = |lanes: Lanes| TypeOf { size, lanes, class: node.type_class };
        let literal = |literal: Literal| match is_computed {
            true => Step::Number(literal, size),
            false => Step::Constant(literal, ty(if set.dialect.is_typed() { node.lanes } else { Lanes::Fixed(1) })),
        };
        match &node.kind {
            _ if let Some(original) = node.decorations.copy_of => steps.push(Step::Slot(original.index() as u16)),
            NodeKind::Variable { index, .. } => {
                let variable = &terms.variables[*index];
                steps.push(Step::Slot(variable.slot as u16));
                if !is_computed && terms.nodes[variable.first].type_class != node.type_class {
                    steps.push(Step::Retype(ty(node.lanes)));
                }
            }
            NodeKind::Constant(constant) => steps.push(literal(constant.literal())),
            NodeKind::BitSize(of) => steps.push(literal(Literal::BitSize(terms.size(*of)))),
            NodeKind::Apply(apply) => {
                let (signature, is_built) = (set.signature(apply.operator), !is_computed);
                let is_builder = set.declaration(apply.operator).is_some_and(|opcode| opcode.is_builder);
                let is_constant = |&member: &usize| set.opcodes[member].is_constant && opcode(member).is_none();
                let is_computed = is_computed
                    || matches!(node.type_class, ClassOf::Fixed(class) if class.is_attribute())
                    || !is_builder && set.members(&apply.operator).iter().any(is_constant);
                let mut operands = apply.operands.clone();
                operands.try_for_each(|operand| self.push_steps(operand, is_computed, set, opcode, steps))?;
                let lanes = signature.result.lanes.or(node.swizzle.map(|swizzle| swizzle.reach()));
                let ty = ty(lanes.filter(|_| !is_computed || !set.dialect.is_typed()).map_or(node.lanes, Lanes::Fixed));
                if is_computed || is_builder {
                    let sizes = std::array::from_fn(|it| terms.size(signature.size_node(it as u16, id, apply)));
                    let (function, operands) = (set.function_number(apply.operator), apply.operands.len() as u8);
                    let computation = Computation { function, operands, sizes, is_built };
                    steps.push(if is_builder {
                        Step::Call(function, operands, ty)
                    } else {
                        Step::Compute(computation, ty)
                    });
                    steps.extend(node.swizzle.map(Step::Swizzle));
                    return Ok(());
                }
                let members = set.members(&apply.operator).iter().map(|&member| opcode(member));
                let Some(mut members) = members.collect::<Option<Vec<Op>>>() else {
                    let message =
                        format!("the IR has no opcode `{}` of this signature", set.signature(apply.operator).name);
                    return Err(Box::new(Diagnostic::error("foreign-opcode", node.head, message)));
                };
                steps.push(match members.len() {
                    1 => Step::Build(members.remove(0), ty),
                    _ => Step::Convert(std::array::from_fn(|index| members.get(index).cloned()), ty),
                });
                steps.extend((apply.adds != Flags::NONE).then_some(Step::Flag(apply.adds)));
            }
        }
        steps.extend(node.swizzle.map(Step::Swizzle));
        Ok(())
    }
}
