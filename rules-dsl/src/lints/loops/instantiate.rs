//! Turns a search, or part of one, into parts of a sketch.

use rules_runtime::{Flags, Ir, Kind, MAX_LANES, Operand, Role, Shape, Swizzle, Value};

use super::explore::Explorer;
use super::sketch::{Guard, Part, Sketch};
use super::witness::{Producer, User, flags_for};
use crate::model::{Apply, NodeId, NodeKind, Rule, RuleSet};
use crate::sizes::usual_size;

/// One way to make a program of a whole search.
#[derive(Clone)]
pub struct Seed {
    /// The size of each class.
    pub sizes: Vec<u8>,
    pub lanes: u8,
    pub twist: Twist,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Twist {
    None,
    /// Commutative operands change places.
    Mirrored,
    /// The variable with this index is a constant.
    Constant(usize),
    /// A variable that a guard reads is `opcode` of an input and a constant. As a constant itself, it might be folded
    /// away with the whole search.
    Masked {
        opcode: usize,
        /// The one variable that is masked, while the guard's others are constants. Without it, all are.
        only: Option<usize>,
    },
}

/// A search on its way into a sketch.
pub struct Instance<'a> {
    pub rule: &'a Rule,
    /// The size of each class; 0 where any will do.
    pub sizes: Vec<u8>,
    /// What each variable reads, if that is settled.
    pub bound: Vec<Option<Operand>>,
    pub lanes: u8,
    pub twist: Twist,
}

impl Instance<'_> {
    fn bits(&self, node: NodeId) -> u8 {
        let class = self.rule.terms.nodes[node].class;
        match self.sizes[class] {
            0 => usual_size(self.rule.terms.classes[class].sizes).unwrap_or(32),
            bits => bits,
        }
    }
}

/// What a search asks of a variable, on all its occurrences.
#[derive(Default)]
struct Marks {
    constant: bool,
    made_as: Option<Kind>,
    conditions: Vec<usize>,
}

fn guarded_variables(rule: &Rule) -> Vec<usize> {
    let nodes = rule.guards.iter().flat_map(|guard| rule.terms.preorder(guard.root));
    let mut variables: Vec<usize> = nodes.filter_map(|node| rule.terms.nodes[node].variable()).collect();
    variables.sort_unstable();
    variables.dedup();
    variables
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

impl<'a, I: Ir> Explorer<'a, '_, I> {
    /// The ways to let the guards of a rule hold of values that are no constants.
    pub(super) fn maskings(&self, rule: &Rule) -> Vec<Twist> {
        const SINGLED_OUT: usize = 3;
        let mut variables = guarded_variables(rule);
        let is_constant = self.stage.set.constant_variables(&rule.terms);
        variables.retain(|&index| !is_constant[index]);
        let choices: Vec<Option<usize>> = match variables.len() {
            0 => Vec::new(),
            1 => vec![None],
            _ => [None].into_iter().chain(variables.into_iter().take(SINGLED_OUT).map(Some)).collect(),
        };
        let masks = self.witnesses.masks();
        choices.into_iter().flat_map(|only| masks.iter().map(move |&opcode| Twist::Masked { opcode, only })).collect()
    }

    pub(super) fn plant(&mut self, rule: &'a Rule, Seed { sizes, lanes, twist }: Seed) -> Option<Sketch<'a>> {
        let set = self.stage.set;
        let mut instance = Instance { rule, sizes, bound: vec![None; rule.terms.variables.len()], lanes, twist };
        let mut sketch = Sketch::new();
        let root = self.grow(&mut sketch, &mut instance, 0, lanes, Kind::Uint)?.value;
        self.meet_marks(&mut sketch, &instance);
        let mut on_uses = rule.terms.nodes[0].conditions.clone();
        on_uses.retain(|&index| set.conditions[index].asks_about_uses());
        let shape = sketch.shape(root);
        let user =
            if on_uses.is_empty() { User::Output } else { self.witnesses.user(&mut self.stage, shape.bits, &on_uses) };
        user.add(set, &mut sketch, Operand::whole(root, shape.lanes));
        Some(sketch)
    }

    /// Adds the tree at `id`, for a user that reads `lanes` lanes of it as `kind`.
    pub(super) fn grow(
        &self,
        sketch: &mut Sketch<'a>,
        instance: &mut Instance<'a>,
        id: NodeId,
        lanes: u8,
        kind: Kind,
    ) -> Option<Operand> {
        let (terms, bits) = (&instance.rule.terms, instance.bits(id));
        let node = &terms.nodes[id];
        let whole = match &node.kind {
            NodeKind::Constant(constant) => sketch.add(Shape::vector(bits, lanes), Part::Literal(constant.at(bits))),
            NodeKind::Variable { index, .. } => {
                let own = match terms.variables[*index].lanes {
                    0 => instance.lanes,
                    fixed => fixed,
                };
                *instance.bound[*index].get_or_insert_with(|| sketch.add(Shape::vector(bits, own), Part::Input(kind)))
            }
            NodeKind::Apply(apply) => self.grow_apply(sketch, instance, id, apply, lanes)?,
            NodeKind::BitSize(_) => return None,
        };
        Some(node.swizzle.map_or(whole, |swizzle| whole.then(swizzle)).fit(lanes))
    }

    fn grow_apply(
        &self,
        sketch: &mut Sketch<'a>,
        instance: &mut Instance<'a>,
        id: NodeId,
        apply: &Apply,
        lanes: u8,
    ) -> Option<Operand> {
        let (set, node, bits) = (self.stage.set, &instance.rule.terms.nodes[id], instance.bits(id));
        let members = set.members(&apply.operator).iter().copied();
        let opcode = members.into_iter().find(|&member| set.opcodes[member].info.result.sizes().contains(bits))?;
        let info = &set.opcodes[opcode].info;
        // Only the lanes that the user reads are spoken of; the others repeat the first.
        let read = node.swizzle.unwrap_or(Swizzle::identity(lanes));
        let mut places = [0; MAX_LANES];
        read.lanes().zip(0..).for_each(|(lane, place)| places[lane as usize] = place);
        let spread = Swizzle::new(&places[..read.reach().into()]);
        let mut operands = Vec::new();
        for (operand, ty) in apply.operands.clone().zip(info.operands.iter()) {
            let wanted = if ty.lanes == 0 { read.count() } else { ty.lanes };
            let operand = self.grow(sketch, instance, operand, wanted, ty.kind)?;
            operands.push(if ty.lanes == 0 { operand.then(spread) } else { operand });
        }
        if info.commutative && instance.twist == Twist::Mirrored {
            operands.swap(0, 1);
        }
        let flags = flags_for(set, &node.conditions);
        Some(sketch.add(info.result.shape(Shape::vector(bits, read.reach())), Part::Op { opcode, flags, operands }))
    }

    /// Makes the inputs that variables read into what the rule's marks and guards ask for.
    pub(super) fn meet_marks(&mut self, sketch: &mut Sketch<'a>, instance: &Instance<'a>) {
        let (set, rule, terms) = (self.stage.set, instance.rule, &instance.rule.terms);
        let mut marks: Vec<Marks> = terms.variables.iter().map(|_| Marks::default()).collect();
        for node in terms.search() {
            let NodeKind::Variable { index, constant, made_as } = node.kind else { continue };
            let marks = &mut marks[index];
            marks.constant |= constant || node.conditions.iter().any(|&index| set.conditions[index].needs_constant());
            marks.made_as = marks.made_as.or(made_as);
            marks.conditions.extend(node.conditions.iter().filter(|&&index| !set.conditions[index].asks_about_uses()));
        }
        let guarded = guarded_variables(rule);
        let mut slots = vec![(32, None); if rule.guards.is_empty() { 0 } else { terms.slots() }];
        slots.iter_mut().zip(0..terms.search_len).for_each(|(slot, node)| slot.0 = instance.bits(node));

        for (index, mut marks) in marks.into_iter().enumerate() {
            let Some(read) = instance.bound[index] else { continue };
            let mut part = sketch.resolve(read).value;
            let shape = sketch.shape(part);
            marks.constant |= instance.twist == Twist::Constant(index);
            if guarded.contains(&index) {
                if let Twist::Masked { opcode, only } = instance.twist
                    && only.is_none_or(|only| only == index)
                    && !marks.constant
                {
                    // Where the variable has matched an instruction, facts must come from that one's inputs.
                    for input in sketch.inputs_of(part) {
                        let constant = mask(set, sketch, input, opcode);
                        part = if input == part { constant } else { part };
                    }
                }
                marks.constant = true;
            }
            if let Some(slot) = slots.get_mut(terms.variables[index].slot) {
                *slot = (instance.bits(terms.variables[index].first), Some(part));
            }
            let has_marks = marks.made_as.is_some() || !marks.conditions.is_empty();
            if has_marks && !marks.constant && matches!(sketch.part_mut(part), Part::Input(_)) {
                match self.witnesses.producer(&mut self.stage, shape.bits, marks.made_as, &marks.conditions) {
                    Producer::Input => {}
                    Producer::Constant => marks.constant = true,
                    Producer::Op(recipe) => {
                        let made = recipe.add(set, sketch, shape.lanes, None);
                        sketch.identify(part, made);
                    }
                }
            }
            if marks.constant {
                sketch.make_constant(part);
            }
            if let Part::Free { conditions, .. } = sketch.part_mut(part) {
                conditions.append(&mut marks.conditions);
            }
        }
        sketch.guards.extend(rule.guards.iter().map(|guard| Guard { formula: &guard.formula, slots: slots.clone() }));
    }
}
