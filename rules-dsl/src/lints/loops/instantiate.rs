//! Turns a search, or part of one, into parts of a sketch.

use rules_runtime::internal::{AnyIr, Kind, Role, TypeClass};
use rules_runtime::{Flags, Operand, Shape, Value};

use super::explore::Explorer;
use super::sketch::{Guard, Part, Sketch};
use super::witness::{Producer, User};
use crate::instance::{Instance, SearchBuilder, root_lane_counts, variable_demands};
use crate::model::{NodeId, Requirement, Rule, RuleSet};
use crate::typing::sizes::usual_size;

/// How many of a guard's variables are each tried as the only one that is masked.
const MASKED_ALONE: usize = 3;

/// How a program differs from the plainest one that a search matches.
#[derive(Clone, Copy, PartialEq)]
pub enum Variation {
    None,
    /// Commutative operands change places.
    Swapped,
    /// The variable with this index is a constant.
    Constant(usize),
    /// A variable that a guard reads is `opcode` of an input and a constant, as in `iand(x, 5)`, so that the analyses
    /// know something of it. As a constant itself, it might be folded away with the whole search.
    Masked {
        opcode: usize,
        /// The one variable that is masked, while the guard's others are constants. Without it, all are.
        only: Option<usize>,
    },
}

/// The instance with the most common sizes and the fewest lanes.
pub fn usual_instance<'a>(set: &'a RuleSet, rule: &'a Rule) -> Option<Instance<'a>> {
    let sizes = rule.terms.classes.iter().map(|class| usual_size(class.sizes)).collect::<Option<_>>()?;
    Some(Instance { set, rule, sizes, lanes: root_lane_counts(rule).next()? })
}

/// Adds a search to a sketch, with a new input for each variable.
pub struct SketchBuilder<'s, 'a> {
    pub sketch: &'s mut Sketch<'a>,
    pub variation: Variation,
}

impl SearchBuilder for SketchBuilder<'_, '_> {
    type Op = usize;

    fn opcode(&self, index: usize) -> Option<usize> {
        Some(index)
    }

    fn constant(&mut self, shape: Shape, value: u128) -> Operand {
        self.sketch.add(shape, Part::Literal(value))
    }

    fn variable(&mut self, _: usize, shape: Shape, kind: Kind) -> Operand {
        self.sketch.add(shape, Part::Input(kind))
    }

    fn swaps_operands(&mut self) -> bool {
        self.variation == Variation::Swapped
    }

    fn instruction(
        &mut self,
        _: NodeId,
        opcode: usize,
        shape: Shape,
        flags: Flags,
        operands: Vec<Operand>,
    ) -> Option<Operand> {
        Some(self.sketch.add(shape, Part::Op { opcode, flags, operands }))
    }
}

/// Makes an input read `opcode` of a new input and a free constant, which it returns. A guard that is true of that
/// constant is likely to be known of the whole.
fn mask(set: &RuleSet, sketch: &mut Sketch<'_>, input: Value, opcode: usize) -> Value {
    let (info, shape) = (&set.opcodes[opcode].info, sketch.shape(input));
    let kind = match *sketch.part_mut(input) {
        Part::Input(kind) if info.role == Role::Select => kind,
        _ => info.result.kind,
    };
    let constant = sketch.add(shape, Part::Free { kind, conditions: Vec::new(), value: None });
    let masked = sketch.apply(set, opcode, shape, Flags::NONE, |_, index, _, _| (index > 0).then_some(constant));
    sketch.identify(input, masked);
    constant.value
}

impl<'a, I: AnyIr> Explorer<'a, '_, I> {
    /// The ways to let the guards of a rule hold of values that are no constants.
    pub(super) fn maskings(&self, rule: &Rule) -> Vec<Variation> {
        if rule.guards.is_empty() {
            return Vec::new();
        }
        let demands = variable_demands(self.stage.set, rule).into_iter().enumerate();
        let variables: Vec<usize> =
            demands.filter(|(_, it)| it.is_guarded && !it.constant).map(|(index, _)| index).collect();
        let choices: Vec<Option<usize>> = match variables.len() {
            0 => Vec::new(),
            1 => vec![None],
            _ => [None].into_iter().chain(variables.into_iter().take(MASKED_ALONE).map(Some)).collect(),
        };
        let masks = &self.witnesses.masks;
        choices
            .into_iter()
            .flat_map(|only| masks.iter().map(move |&opcode| Variation::Masked { opcode, only }))
            .collect()
    }

    /// A sketch of the whole search, with a user for its root.
    pub(super) fn instantiate(&mut self, instance: &Instance<'a>, variation: Variation) -> Option<Sketch<'a>> {
        let &Instance { set, rule, lanes, .. } = instance;
        let (mut sketch, mut bindings) = (Sketch::default(), vec![None; rule.terms.variables.len()]);
        let builder = &mut SketchBuilder { sketch: &mut sketch, variation };
        let root = instance.build_node(builder, &mut bindings, NodeId::ROOT, lanes, Kind::Uint)?.value;
        self.meet_demands(&mut sketch, instance, &bindings, variation);
        let mut on_uses = rule.terms.nodes[NodeId::ROOT].conditions.clone();
        on_uses.retain(|&index| set.conditions[index].asks_about_uses());
        let shape = sketch.shape(root);
        let user =
            if on_uses.is_empty() { User::Output } else { self.witnesses.user(&mut self.stage, shape.bits, &on_uses) };
        user.add(set, &mut sketch, Operand::whole(root, shape.lanes));
        Some(sketch)
    }

    /// Turns the inputs that variables are bound to into what the rule's `#`, `@`, conditions and guards demand.
    pub(super) fn meet_demands(
        &mut self,
        sketch: &mut Sketch<'a>,
        instance: &Instance<'a>,
        bindings: &[Option<Operand>],
        variation: Variation,
    ) {
        let (set, rule, terms) = (self.stage.set, instance.rule, &instance.rule.terms);
        // A guard reads sizes and values by slot. It never asks for the size of a slot past the search.
        let mut slots = vec![(32, None); if rule.guards.is_empty() { 0 } else { terms.slots() }];
        slots.iter_mut().zip(terms.search_ids()).for_each(|(slot, node)| slot.0 = instance.bits(node));

        for (index, mut demands) in variable_demands(set, rule).into_iter().enumerate() {
            let Some(read) = bindings[index] else { continue };
            let mut part = sketch.resolve(read).value;
            let shape = sketch.shape(part);
            demands.constant |= variation == Variation::Constant(index);
            if demands.is_guarded {
                if let Variation::Masked { opcode, only } = variation
                    && only.is_none_or(|only| only == index)
                    && !demands.constant
                {
                    // Where the variable has matched an instruction, facts must come from that one's inputs.
                    for input in sketch.inputs_of(part) {
                        let constant = mask(set, sketch, input, opcode);
                        part = if input == part { constant } else { part };
                    }
                }
                demands.constant = true;
            }
            if let Some(slot) = slots.get_mut(terms.variables[index].slot) {
                *slot = (instance.variable_shape(index).bits, Some(part));
            }
            let needs_producer = demands.made_as.is_some() || !demands.conditions.is_empty();
            if needs_producer && !demands.constant && matches!(sketch.part_mut(part), Part::Input(_)) {
                match self.witnesses.producer(&mut self.stage, shape.bits, demands.made_as, &demands.conditions) {
                    Producer::Input => {}
                    Producer::Constant => demands.constant = true,
                    Producer::Op(recipe) => {
                        let made = recipe.add(set, sketch, shape.lanes, None);
                        sketch.identify(part, made);
                    }
                }
            }
            if demands.constant {
                sketch.make_constant(part);
            }
            if let Part::Free { conditions, .. } = sketch.part_mut(part) {
                conditions.append(&mut demands.conditions);
            }
        }
        let class = |requirement: &Requirement| match *requirement {
            Requirement::Class(_, class) => Some(class).filter(|&class| class != TypeClass::Any),
            _ => None,
        };
        sketch.class = sketch.class.or(rule.requirements.iter().find_map(class));
        sketch.guards.extend(rule.guards.iter().map(|guard| Guard { formula: &guard.formula, slots: slots.clone() }));
    }
}
