//! Growing a function whose values are only bits.

use fastrand::Rng;
use rules_dsl::RuleSet;
use rules_dsl::internal::model::{NodeId, Rule};
use rules_dsl::internal::{
    Instance, SearchBuilder, VariableDemands, constant_meets, root_lane_counts, variable_demands,
};
use rules_runtime::internal::{AnyOpcode, Kind, OpInfo, Sizes};
use rules_runtime::{Def, Flags, Ir, Opcode, Operand, Shape, Swizzle, Value};

use super::{DRAWS, NOT_BLANK};
use crate::form::only_block;
use crate::values::draw;

struct Grower<'a, I: Ir> {
    ir: &'a mut I,
    set: &'a RuleSet,
    rng: Rng,
    /// The sizes of the inputs, which are taken to be those that the IR has.
    sizes: Sizes,
    /// The inputs, and then all that was made, in order.
    values: Vec<Value>,
    /// The first way in which the IR did not give back what it was given.
    fault: Option<String>,
}

/// Makes each effect read an expression over all that the effects read before. One has the shape of `rule`'s search.
pub fn grow<I: Ir>(ir: &mut I, set: &RuleSet, rule: Option<&Rule>, seed: u64) -> Result<(), String> {
    let (block, mut order) = only_block(ir)?;
    let is_effect = |value: &Value| matches!(ir.def(*value), Def::Effect | Def::Branch);
    let (effects, others): (Vec<Value>, Vec<Value>) = order.iter().copied().partition(is_effect);
    let reads = effects.iter().flat_map(|&effect| (0..ir.operand_count(effect)).map(move |index| (effect, index)));
    let mut reads: Vec<(Value, usize)> = reads.collect();
    let inputs: Vec<Value> = reads.iter().map(|&(effect, index)| ir.operand(effect, index).value).collect();
    if inputs.is_empty() || !order.starts_with(&others) {
        return Err(NOT_BLANK.to_owned());
    }
    let sizes = inputs.iter().map(|&input| ir.shape(input).bits).collect();
    let mut grower = Grower { ir, set, rng: Rng::with_seed(seed), sizes, values: inputs.clone(), fault: None };
    grower.rng.shuffle(&mut reads);
    let mut wanted = rule.and_then(|rule| grower.instance(rule, None));
    for (effect, index) in reads {
        let shape = grower.ir.shape(grower.ir.operand(effect, index).value);
        let around_wanted = wanted.and_then(|wanted| grower.lead_to(wanted, shape));
        wanted = wanted.filter(|_| around_wanted.is_none());
        let Some(value) = around_wanted.or_else(|| grower.instruction(shape, 3, None)) else { continue };
        let operand = Operand::whole(value, shape.lanes);
        grower.ir.set_operand(effect, index, operand);
        grower.expect("set_operand", operand, grower.ir.operand(effect, index));
    }
    order.splice(others.len()..others.len(), grower.values[inputs.len()..].iter().copied());
    grower.ir.set_block(block, &order);
    grower.expect("set_block", order, only_block(grower.ir)?.1);
    grower.fault.map_or(Ok(()), Err)
}

impl<I: Ir> Grower<'_, I> {
    fn expect<T: PartialEq + std::fmt::Debug>(&mut self, method: &str, given: T, read: T) {
        if given != read {
            self.fault
                .get_or_insert_with(|| format!("`{method}` was given\n  {given:?}\nbut the IR now has\n  {read:?}"));
        }
    }

    fn expect_new(&mut self, method: &str, former_count: usize, value: Value) {
        if !(former_count..self.ir.value_count()).contains(&value.index()) {
            let count = self.ir.value_count();
            let fault =
                || format!("`{method}` returned {value:?}, and `value_count` went from {former_count} to {count}");
            self.fault.get_or_insert_with(fault);
        }
        self.values.push(value);
    }

    fn add_op(&mut self, op: I::Op, shape: Shape, flags: Flags, operands: &[Operand]) -> Value {
        let flags = if I::HAS_FLAGS { flags } else { Flags::NONE };
        let (count, value) = (self.ir.value_count(), self.ir.add_op(op, shape, flags, operands));
        self.expect_new("add_op", count, value);
        let ir = &*self.ir;
        let read = (ir.def(value), ir.shape(value), ir.flags(value), ir.each_operand(value).collect());
        self.expect("add_op", (Def::Op(op), shape, flags, operands.to_vec()), read);
        (0..operands.len()).for_each(|index| self.change_and_restore(value, operands, index));
        value
    }

    fn change_and_restore(&mut self, user: Value, operands: &[Operand], index: usize) {
        let old = operands[index];
        let can_stand_in =
            |&other: &Value| other != old.value && other != user && self.ir.shape(other) == self.ir.shape(old.value);
        let Some(value) = self.values.iter().copied().find(can_stand_in) else { return };
        let mut wanted = operands.to_vec();
        for operand in [Operand { value, ..old }, old] {
            wanted[index] = operand;
            self.ir.set_operand(user, index, operand);
            self.expect("set_operand", &wanted, &self.ir.each_operand(user).collect());
        }
    }

    fn add_constant(&mut self, shape: Shape, lane: u64) -> Operand {
        let (count, value) = (self.ir.value_count(), self.ir.add_constant(shape.bits, &[lane]));
        self.expect_new("add_constant", count, value);
        let read =
            (self.ir.def(value) == Def::Constant).then(|| (self.ir.shape(value).bits, self.ir.constant(value, 0)));
        self.expect("add_constant", Some((shape.bits, lane)), read);
        Operand::scalar(value).fit(shape.lanes)
    }

    /// One of `legal` that the IR is known to have, unless only one is legal.
    fn size(&mut self, legal: Sizes) -> Option<u8> {
        legal.single().or_else(|| self.rng.choice((legal & self.sizes).iter().collect::<Vec<_>>()))
    }

    fn read(&mut self, value: Value, lanes: u8) -> Operand {
        let has = self.ir.shape(value).lanes;
        Operand { value, swizzle: Swizzle::new(&(0..lanes).map(|_| self.rng.u8(..has)).collect::<Vec<_>>()) }
    }

    fn operand(&mut self, kind: Kind, shape: Shape, depth: u32) -> Operand {
        let made = match self.rng.u8(..8) {
            0..=1 if depth > 0 => self.instruction(shape, depth - 1, None),
            2..=3 if depth > 0 => {
                let rule = self.rng.choice(self.set.rules().collect::<Vec<_>>());
                rule.and_then(|rule| self.instance(rule, Some(shape.bits)))
            }
            _ => None,
        };
        let known = self.values.iter().copied().filter(|&value| self.ir.shape(value).bits == shape.bits);
        let known = self.rng.choice(known.filter(|&value| self.ir.def(value) != Def::Constant).collect::<Vec<_>>());
        match made.or(known.filter(|_| self.rng.u8(..5) != 0)) {
            Some(value) => self.read(value, shape.lanes),
            None => {
                let lane = draw(&mut self.rng, kind, shape.bits);
                self.add_constant(shape, lane)
            }
        }
    }

    /// A value of that shape which is, or reads, `wanted`.
    fn lead_to(&mut self, wanted: Value, shape: Shape) -> Option<Value> {
        let has_outlet = self.sizes.contains(self.ir.shape(wanted).bits);
        match self.ir.shape(wanted) {
            own if own == shape => Some(wanted),
            own if has_outlet && own.bits != shape.bits => None,
            _ => self.instruction(shape, 1, Some(wanted)),
        }
    }

    /// A new instruction of that shape, with `first` as its first operand, if some opcode allows it.
    fn instruction(&mut self, shape: Shape, depth: u32, first: Option<Value>) -> Option<Value> {
        let first_bits = first.map(|first| self.ir.shape(first).bits);
        let fits = |info: &OpInfo, shared: u8| {
            let bits = |ty: &rules_runtime::internal::Type| ty.shape(Shape::scalar(shared)).bits;
            info.takes_sizes(shape.bits, |index| bits(&info.operands[index]))
                && info.result.shape(Shape::vector(shared, shape.lanes)) == shape
                && first_bits.is_none_or(|first| first == bits(&info.operands[0]))
                && (I::HAS_VECTORS || info.operands.iter().all(|ty| !ty.is_vector()))
        };
        let sizes = self.sizes.iter().chain([shape.bits]).chain(first_bits);
        let choices = I::Op::ALL.iter().flat_map(|&op| sizes.clone().map(move |shared| (op, shared)));
        let (op, shared) =
            self.rng.choice(choices.filter(|&(op, shared)| fits(op.info(), shared)).collect::<Vec<_>>())?;
        let mut operands = Vec::new();
        for ty in op.info().operands.iter() {
            let own = ty.shape(Shape::vector(shared, shape.lanes));
            operands.push(match first.filter(|_| operands.is_empty()) {
                Some(first) => self.read(first, own.lanes),
                None => self.operand(ty.kind, own, depth),
            });
        }
        let flags = if self.rng.u8(..8) == 0 { Flags::STRICT } else { Flags::NONE };
        Some(self.add_op(op, shape, flags, &operands))
    }

    /// An instance of the rule's search, with a root of `bits` bits. It may fail a guard or a condition.
    fn instance(&mut self, rule: &Rule, bits: Option<u8>) -> Option<Value> {
        let terms = &rule.terms;
        let mut sizes: Vec<u8> = terms.classes.iter().map(|class| self.size(class.sizes)).collect::<Option<_>>()?;
        let root = terms.nodes[NodeId::ROOT].class;
        sizes[root] = Some(bits.unwrap_or(sizes[root])).filter(|&bits| terms.classes[root].sizes.contains(bits))?;
        let instance = Instance { set: self.set, rule, sizes, lanes: root_lane_counts(rule).next()? };
        instance.is_legal().then_some(())?;
        let demands = variable_demands(self.set, rule);
        instance.build(&mut RandomSearch { grower: self, demands }).map(|root| root.value)
    }
}

/// Builds one search, with random values for its variables.
struct RandomSearch<'g, 'a, I: Ir> {
    grower: &'g mut Grower<'a, I>,
    demands: Vec<VariableDemands>,
}

impl<I: Ir> SearchBuilder for RandomSearch<'_, '_, I> {
    type Op = I::Op;

    fn opcode(&self, index: usize) -> Option<I::Op> {
        I::Op::from_name(&self.grower.set.opcodes[index].info.name)
    }

    fn constant(&mut self, shape: Shape, value: u128) -> Operand {
        self.grower.add_constant(shape, value as u64)
    }

    fn variable(&mut self, index: usize, shape: Shape, kind: Kind) -> Operand {
        let (grower, demands) = (&mut *self.grower, &self.demands[index]);
        if !demands.constant {
            return grower.operand(kind, shape, 0);
        }
        let mut draws = (0..DRAWS).map(|_| draw(&mut grower.rng, kind, shape.bits));
        let value = draws.find(|&value| constant_meets(grower.set, &demands.conditions, shape.bits, value));
        grower.add_constant(shape, value.unwrap_or(0))
    }

    fn swaps_operands(&mut self) -> bool {
        self.grower.rng.bool()
    }

    fn instruction(
        &mut self,
        _: NodeId,
        op: I::Op,
        shape: Shape,
        flags: Flags,
        operands: Vec<Operand>,
    ) -> Option<Operand> {
        let fits = I::HAS_VECTORS || shape.lanes == 1;
        fits.then(|| Operand::whole(self.grower.add_op(op, shape, flags, &operands), shape.lanes))
    }
}
