//! Expressions in the shape of a rule's search. Most match it; the rest are near misses, which test as much.

use nir_core::{Flags, Op, Opcode, Operand, Shape};
use rules_dsl::RuleSet;
use rules_dsl::internal::model::{NodeId, Rule, Test};
use rules_dsl::internal::{
    Instance, SearchBuilder, VariableDemands, constant_meets, root_lane_counts, variable_demands,
};
use rules_runtime::internal::Kind;
use rules_runtime::internal::Size;

use super::random::{Generator, Made};
use super::values::draw;

/// How often constants are drawn until they meet their conditions and guards.
const DRAWS: usize = 400;

/// Opcodes of whose results the analyses know something.
const BOUNDED_FLOATS: &[Op] = &[Op::fabs, Op::fsat, Op::ffloor, Op::fsign, Op::fexp2, Op::fneg];
const BOUNDED_INTEGERS: &[Op] = &[Op::ushr, Op::ishl, Op::iand, Op::ior, Op::umin];

/// Builds one search, with random values for its variables.
struct RandomSearch<'a, 'g> {
    generator: &'a mut Generator<'g>,
    instance: &'a Instance<'a>,
    demands: Vec<VariableDemands>,
    /// For each variable that is to be a constant, its value.
    constants: Vec<Option<u64>>,
    /// What was made for variables and opcodes.
    made: Vec<Made>,
}

impl Generator<'_> {
    /// Builds something like the search of `rule`, unless it cannot fire or uses an opcode that NIR lacks.
    pub fn instance(&mut self, set: &RuleSet, rule: &Rule) -> Option<Made> {
        let size = |class: &rules_dsl::internal::model::SizeClass| match class.size {
            Size::Fixed(bits) => bits,
            Size::Of(_) => self.pick_bits(class.sizes),
        };
        let sizes = rule.can_fire().then(|| rule.terms.classes.iter().map(size).collect())?;
        let wanted = self.pick_lanes();
        let lanes = root_lane_counts(rule).find(|&lanes| lanes == wanted).or(root_lane_counts(rule).next())?;
        let (instance, demands) = (&Instance { set, rule, sizes, lanes }, variable_demands(set, rule));
        let constants = vec![None; demands.len()];
        let mut search = RandomSearch { generator: self, instance, demands, constants, made: Vec::new() };
        search.choose_constants();
        instance.build(&mut search).map(|root| search.as_made(root))
    }
}

impl RandomSearch<'_, '_> {
    /// The kind as which the search reads a variable: a float, unless some opcode reads its bits.
    fn kind(&self, variable: usize) -> Kind {
        let (set, terms) = (self.instance.set, &self.instance.rule.terms);
        let applications = terms.search().iter().filter_map(|node| node.apply());
        let reads = applications.flat_map(|apply| apply.operands.clone().zip(set.signature(apply.operator).operands));
        let mut kinds =
            reads.filter(|(operand, _)| terms.nodes[*operand].variable() == Some(variable)).map(|(_, ty)| ty.kind);
        kinds.clone().find(|kind| *kind != Kind::Float).or(kinds.next()).unwrap()
    }

    fn has_known_condition(&self, variable: usize) -> bool {
        let mut conditions = self.demands[variable].conditions.iter();
        conditions.any(|&index| matches!(self.instance.set.conditions[index].test, Test::Known(_)))
    }

    /// Guards that read a variable which is no constant are left to chance.
    fn meets_guards(&self) -> bool {
        let rule = self.instance.rule;
        rule.guards.iter().all(|guard| {
            let mut is_open = false;
            let input = |slot: u16, _| {
                let variable = rule.terms.variables.iter().position(|variable| variable.slot == slot as usize);
                let value = self.constants[variable.unwrap()];
                is_open |= value.is_none();
                value.unwrap_or(0)
            };
            guard.formula.run(&mut Vec::new(), |slot| self.instance.bits(NodeId::new(slot.into())), input) == 1
                || is_open
        })
    }

    fn choose_constants(&mut self) {
        let variables = 0..self.demands.len();
        let is_constant = |&variable: &usize| {
            let is_analysed = self.demands[variable].is_guarded || self.has_known_condition(variable);
            self.demands[variable].constant || is_analysed && self.generator.rng.u8(..3) == 0
        };
        let constants: Vec<usize> = variables.filter(is_constant).collect();
        let kinds: Vec<Kind> = constants.iter().map(|&variable| self.kind(variable)).collect();
        for _ in 0..DRAWS {
            for (&variable, &kind) in constants.iter().zip(&kinds) {
                let (bits, conditions) =
                    (self.instance.variable_shape(variable).bits, &self.demands[variable].conditions);
                let mut draws = (0..DRAWS).map(|_| draw(&mut self.generator.rng, kind, bits));
                let value = draws.find(|&value| constant_meets(self.instance.set, conditions, bits, value));
                self.constants[variable] = Some(value.unwrap_or(0));
            }
            if self.meets_guards() {
                break;
            }
        }
    }

    fn note(&mut self, made: Made) -> Operand {
        self.made.push(made);
        made.operand
    }

    fn as_made(&self, operand: Operand) -> Made {
        let is_float = self.made.iter().any(|made| made.is_float && made.operand.value == operand.value);
        Made { operand, is_float, is_read: false }
    }
}

impl SearchBuilder for RandomSearch<'_, '_> {
    type Op = Op;

    fn opcode(&self, index: usize) -> Option<Op> {
        Op::from_name(&self.instance.set.opcodes[index].info.name)
    }

    fn constant(&mut self, shape: Shape, value: u128) -> Operand {
        self.generator.constant(shape.bits, &vec![value as u64; shape.lanes.into()]).operand
    }

    fn variable(&mut self, index: usize, shape: Shape, _: Kind) -> Operand {
        if let Some(value) = self.constants[index] {
            return self.constant(shape, value.into());
        }
        let is_analysed = !self.instance.rule.guards.is_empty() || self.has_known_condition(index);
        let (kind, generator) = (self.kind(index), &mut *self.generator);
        let op = match (self.demands[index].made_as, kind) {
            (Some(Kind::Bool), _) => Op::from_name(&format!("b2b{}", shape.bits)),
            (Some(Kind::Float), _) => Some(Op::fabs),
            (Some(_), _) => Some(Op::iabs),
            (None, Kind::Float) if is_analysed => generator.rng.choice(BOUNDED_FLOATS).copied(),
            (None, Kind::Int | Kind::Uint) if is_analysed && generator.rng.bool() => {
                generator.rng.choice(BOUNDED_INTEGERS).copied()
            }
            _ => None,
        };
        let made = match op {
            Some(op) => generator.instruction(op, shape),
            None if generator.rng.bool() && kind != Kind::Bool => generator.input(kind, shape),
            None => generator.operand(Some(kind), shape),
        };
        self.note(made)
    }

    fn swaps_operands(&mut self) -> bool {
        self.generator.rng.bool()
    }

    fn instruction(&mut self, node: NodeId, op: Op, _: Shape, flags: Flags, operands: Vec<Operand>) -> Option<Operand> {
        let rule = self.instance.rule;
        let flags = flags | self.generator.flags(rule.forbidden(rule.terms.nodes[node].apply()?));
        let operands: Vec<Made> = operands.into_iter().map(|operand| self.as_made(operand)).collect();
        let made = self.generator.apply(flags, op, &operands);
        // A second use, now and then, for the conditions on uses.
        if node != NodeId::ROOT && self.generator.rng.u8(..12) == 0 {
            self.generator.output(made);
        }
        Some(self.note(made))
    }
}
