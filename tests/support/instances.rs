//! Expressions in the shape of a rule's search. Most match it; the rest are near misses, which test as much.

use nir_core::{Flags, Op, Opcode, Shape, Swizzle};
use rules_dsl::RuleSet;
use rules_dsl::model::{NodeId, NodeKind, Rule, Test};
use rules_runtime::Kind;
use rules_runtime::internal::Size;

use super::random::{Generator, Made};
use super::values::draw;

/// How often constants are drawn until they meet their conditions and guards.
const DRAWS: usize = 400;

/// Opcodes of whose results the analyses know something, for floats and for integers.
const TELLING: [&[Op]; 2] = [
    &[Op::fabs, Op::fsat, Op::ffloor, Op::fsign, Op::fexp2, Op::fneg],
    &[Op::ushr, Op::ishl, Op::iand, Op::ior, Op::umin],
];

struct Instance<'a> {
    set: &'a RuleSet,
    rule: &'a Rule,
    /// The size of each class.
    sizes: Vec<u8>,
    root_lanes: u8,
    /// For each variable that is to be a constant, its value.
    constants: Vec<Option<u64>>,
    variables: Vec<Option<Made>>,
}

impl Instance<'_> {
    fn bits(&self, node: NodeId) -> u8 {
        self.sizes[self.rule.terms.nodes[node].class]
    }

    fn lanes(&self, lanes: u8) -> u8 {
        if lanes == 0 { self.root_lanes } else { lanes }
    }

    /// The kind as which the search reads a variable: a float, unless some opcode reads its bits.
    fn kind(&self, variable: usize) -> Kind {
        let terms = &self.rule.terms;
        let reads = terms
            .search()
            .iter()
            .filter_map(|node| node.apply())
            .flat_map(|apply| apply.operands.clone().zip(self.set.signature(apply.operator).operands));
        let mut kinds =
            reads.filter(|(operand, _)| terms.nodes[*operand].variable() == Some(variable)).map(|(_, ty)| ty.kind);
        kinds.clone().find(|kind| *kind != Kind::Float).or(kinds.next()).unwrap()
    }

    fn tests(&self, variable: usize) -> impl Iterator<Item = &Test> {
        let occurrences = self.rule.terms.search().iter().filter(move |node| node.variable() == Some(variable));
        occurrences.flat_map(|node| &node.conditions).map(|&index| &self.set.conditions[index].test)
    }

    fn meets_conditions(&self, variable: usize, value: u64) -> bool {
        let bits = self.bits(self.rule.terms.variables[variable].first);
        self.tests(variable).all(|test| match test {
            Test::EveryLane(test) | Test::AnyLane(test) | Test::Known(test) => {
                test.run(&mut Vec::new(), |_| bits, |_, _| value) == 1
            }
            Test::Flag(_) | Test::Extern(_) => true,
        })
    }

    /// Guards that read a variable which is no constant are left to chance.
    fn meets_guards(&self) -> bool {
        self.rule.guards.iter().all(|guard| {
            let mut is_open = false;
            let input = |slot: u16, _| {
                let variable = self.rule.terms.variables.iter().position(|variable| variable.slot == slot as usize);
                let value = self.constants[variable.unwrap()];
                is_open |= value.is_none();
                value.unwrap_or(0)
            };
            guard.formula.run(&mut Vec::new(), |slot| self.bits(slot.into()), input) == 1 || is_open
        })
    }
}

impl Generator<'_> {
    /// Builds something like the search of `rule`, unless it cannot fire or uses an opcode that NIR lacks.
    pub fn instance(&mut self, set: &RuleSet, rule: &Rule) -> Option<Made> {
        let terms = &rule.terms;
        let size = |class: &rules_dsl::model::SizeClass| match class.size {
            Size::Fixed(bits) => bits,
            Size::Of(_) => self.pick_bits(class.sizes),
        };
        let sizes = rule.can_fire().then(|| terms.classes.iter().map(size).collect())?;
        let wanted = self.pick_lanes();
        let root_lanes =
            if terms.root_lanes >> wanted & 1 == 1 { wanted } else { terms.root_lanes.trailing_zeros() as u8 };
        let count = terms.variables.len();
        let mut instance =
            Instance { set, rule, sizes, root_lanes, constants: vec![None; count], variables: vec![None; count] };
        self.choose_constants(&mut instance);
        self.node(&mut instance, 0)
    }

    fn choose_constants(&mut self, instance: &mut Instance<'_>) {
        let terms = &instance.rule.terms;
        let is_constant = |&variable: &usize| {
            let is_marked = |node: &rules_dsl::model::Node| matches!(node.kind, NodeKind::Variable { index, constant: true, .. } if index == variable);
            let in_guard = instance
                .rule
                .guards
                .iter()
                .flat_map(|guard| terms.preorder(guard.root))
                .any(|node| terms.nodes[node].variable() == Some(variable));
            terms.search().iter().any(is_marked)
                || instance.tests(variable).any(|test| matches!(test, Test::EveryLane(_) | Test::AnyLane(_)))
                || (in_guard || instance.tests(variable).any(|test| matches!(test, Test::Known(_))))
                    && self.rng.u8(..3) == 0
        };
        let constants: Vec<usize> = (0..terms.variables.len()).filter(is_constant).collect();
        let kinds: Vec<Kind> = constants.iter().map(|&variable| instance.kind(variable)).collect();
        for _ in 0..DRAWS {
            for (&variable, &kind) in constants.iter().zip(&kinds) {
                let bits = instance.bits(terms.variables[variable].first);
                let mut draws = (0..DRAWS).map(|_| draw(&mut self.rng, kind, bits));
                instance.constants[variable] =
                    Some(draws.find(|&value| instance.meets_conditions(variable, value)).unwrap_or(0));
            }
            if instance.meets_guards() {
                break;
            }
        }
    }

    fn node(&mut self, instance: &mut Instance<'_>, id: NodeId) -> Option<Made> {
        let (set, rule) = (instance.set, instance.rule);
        let (node, bits) = (&rule.terms.nodes[id], instance.bits(id));
        let lanes = instance.lanes(node.lanes);
        let mut made = match &node.kind {
            NodeKind::Constant(constant) => self.constant(bits, &vec![constant.at(bits); lanes.into()]),
            NodeKind::Variable { index, made_as, .. } => {
                let made = instance.variables[*index].unwrap_or_else(|| self.variable(instance, *index, *made_as));
                *instance.variables[*index].insert(made)
            }
            NodeKind::Apply(apply) => {
                let members = set.members(&apply.operator).iter().map(|&member| &set.opcodes[member].info);
                let op = Op::from_name(&members.clone().find(|info| [0, bits].contains(&info.result.bits))?.name)?;
                let operands = apply.operands.clone().map(|operand| self.node(instance, operand));
                let mut operands: Vec<Made> = operands.collect::<Option<_>>()?;
                if op.info().commutative && self.rng.bool() {
                    operands.swap(0, 1);
                }
                let flag =
                    |&index: &usize| if let Test::Flag(flag) = set.conditions[index].test { flag } else { Flags::NONE };
                let flags = node.conditions.iter().map(flag).fold(self.flags(rule.forbidden(apply)), Flags::union);
                let made = self.apply(flags, op, &operands);
                if id != 0 && self.rng.u8(..12) == 0 {
                    self.output(made);
                }
                made
            }
            NodeKind::BitSize(_) => return None,
        };
        let has = made.operand.swizzle.count();
        let swizzle = node.swizzle.filter(|swizzle| swizzle.reach() <= has).unwrap_or(Swizzle::identity(has));
        made.operand = made.operand.then(swizzle).fit(lanes);
        Some(made)
    }

    fn variable(&mut self, instance: &Instance<'_>, index: usize, made_as: Option<Kind>) -> Made {
        let variable = &instance.rule.terms.variables[index];
        let (shape, kind) =
            (Shape::vector(instance.bits(variable.first), instance.lanes(variable.lanes)), instance.kind(index));
        if let Some(value) = instance.constants[index] {
            return self.constant(shape.bits, &vec![value; shape.lanes.into()]);
        }
        let is_analysed =
            !instance.rule.guards.is_empty() || instance.tests(index).any(|test| matches!(test, Test::Known(_)));
        let op = match (made_as, kind) {
            (Some(Kind::Bool), _) => Op::from_name(&format!("b2b{}", shape.bits)),
            (Some(Kind::Float), _) => Some(Op::fabs),
            (Some(_), _) => Some(Op::iabs),
            (None, Kind::Float) if is_analysed => self.rng.choice(TELLING[0]).copied(),
            (None, Kind::Int | Kind::Uint) if is_analysed && self.rng.bool() => self.rng.choice(TELLING[1]).copied(),
            _ => None,
        };
        match op {
            Some(op) => self.instruction(op, shape),
            None if self.rng.bool() && kind != Kind::Bool => self.input(kind, shape),
            None => self.operand(Some(kind), shape),
        }
    }
}
