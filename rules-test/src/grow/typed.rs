//! Growing a typed function. It is done in the driver's copy, which is then written to the IR and read again.

use std::collections::HashMap;

use fastrand::Rng;
use rules_dsl::RuleSet;
use rules_dsl::internal::model::{NodeId, NodeKind, Rule};
use rules_dsl::internal::{
    Instance, VariableDemands, constant_meets, demanded_flags, root_lane_counts, variable_demands,
};
use rules_runtime::internal::{AnyIr, AnyOpcode, ClassOf, Family, Kind, OpInfo, Term, Type, TypeClass, Word};
use rules_runtime::{Def, Flags, Opcode, Operand, Typed, TypedIr, Value, ValueType};

use super::read_back::Fingerprints;
use super::{DRAWS, NOT_BLANK};
use crate::form::{in_ssa_form, only_block};
use crate::values::draw_word;

/// How often an opcode and its types are drawn until they fit.
const ATTEMPTS: usize = 60;

struct Grower<'a, T: TypedIr> {
    ir: Typed<T>,
    set: &'a RuleSet,
    rng: Rng,
    /// Those of the inputs, which are taken to be the types that the IR has.
    types: Vec<ValueType>,
    /// The inputs, and then all that was made, in order.
    values: Vec<Value>,
    /// The values that the blank function has for the attributes that no meaning reads, by their names.
    handles: HashMap<&'a str, Vec<u128>>,
    /// The instructions that have such an attribute. What it stands for may overrule their opcode and other attributes.
    with_handles: Vec<Value>,
    /// Stands for every state of memory, until the function is read again.
    memory: Value,
}

/// Makes each effect read an expression over all that the effects read before. One has the shape of `rule`'s search.
pub fn grow<T: TypedIr>(blank: T, set: &RuleSet, rule: Option<&Rule>, seed: u64) -> Result<Typed<T>, String> {
    let mut ir = Typed::read(blank);
    let (block, mut order) = (only_block(&ir)?.0, in_ssa_form(&ir)?);
    let effects = order.iter().filter(|&&value| matches!(ir.def(value), Def::Effect | Def::Branch));
    let mut reads =
        Vec::from_iter(effects.flat_map(|&effect| (0..ir.operand_count(effect)).map(move |at| (effect, at))));
    reads.retain(|&(effect, index)| TypeClass::of(ir.value_type(ir.operand(effect, index).value)).is_value());
    let inputs: Vec<Value> = reads.iter().map(|&(effect, index)| ir.operand(effect, index).value).collect();
    let end = reads.first().and_then(|&(first, _)| order.iter().position(|&value| value == first));
    let end = end.filter(|&end| inputs.iter().all(|input| order[..end].contains(input))).ok_or(NOT_BLANK)?;

    let types = inputs.iter().map(|&input| ir.value_type(input)).filter(|&ty| ty != ValueType::OTHER).collect();
    let (handles, memory) = (handles(&ir, set, &order), ir.make_constant(TypeClass::Memory.sized(64), &[0]));
    let (rng, values) = (Rng::with_seed(seed), inputs.clone());
    let mut grower = Grower { ir, set, rng, types, values, handles, with_handles: Vec::new(), memory };
    grower.rng.shuffle(&mut reads);
    grower.instruction(None, 1, None);
    let mut wanted = rule.and_then(|rule| (0..4).find_map(|_| grower.instance(rule)));
    grower.instruction(None, 1, None);
    let type_read = |ir: &Typed<T>, (effect, index): (Value, usize)| ir.value_type(ir.operand(effect, index).value);
    reads.sort_by_key(|&read| wanted.is_none_or(|wanted| grower.ir.value_type(wanted) != type_read(&grower.ir, read)));
    for (place, &(effect, index)) in reads.iter().enumerate() {
        let ty = type_read(&grower.ir, (effect, index));
        let around_wanted = wanted.and_then(|wanted| match grower.ir.value_type(wanted) == ty {
            true => Some(wanted),
            false => grower.instruction(Some(ty), 0, Some(wanted)),
        });
        wanted = wanted.filter(|_| around_wanted.is_none());
        let value = around_wanted.or_else(|| (place < 6).then(|| grower.instruction(Some(ty), 2, None))?);
        value.into_iter().for_each(|value| grower.ir.set_operand(effect, index, Operand::scalar(value)));
    }

    let Grower { mut ir, values, with_handles, .. } = grower;
    order.splice(end..end, values[inputs.len()..].iter().copied());
    ir.set_block(block, &order);
    let given = Fingerprints::of(&ir, &order, &with_handles, &set.names);
    let ir = Typed::read(ir.write().0);
    given.expect_in(&Fingerprints::of(&ir, &in_ssa_form(&ir)?, &[], &set.names))?;
    Ok(ir)
}

/// The name of an operand that is an attribute, and that none of the opcode's formulas reads.
fn handle_name<'a>(set: &'a RuleSet, info: &OpInfo, index: usize) -> Option<&'a str> {
    let clauses = info.domains.iter().map(|(_, test)| test).chain(info.clauses.iter().map(|(_, test)| test));
    let mut terms = info.meaning.iter().chain(clauses).flat_map(|formula| formula.terms.iter());
    let is_read = terms.any(|term| matches!(*term, Term::Input(read, ..) if usize::from(read) == index));
    let opcode =
        (info.operands[index].class == TypeClass::Immediate && !is_read).then(|| set.operator(&info.name))??;
    Some(&set.declaration(opcode)?.parameters[index])
}

fn handles<'a, T: TypedIr>(ir: &Typed<T>, set: &'a RuleSet, order: &[Value]) -> HashMap<&'a str, Vec<u128>> {
    let mut handles: HashMap<_, Vec<u128>> = HashMap::new();
    for &value in order {
        let Def::Op(op) = ir.def(value) else { continue };
        for (index, operand) in ir.each_operand(value).enumerate() {
            if let Some(name) = handle_name(set, op.info(), index) {
                handles.entry(name).or_default().push(ir.word(operand.value, 0));
            }
        }
    }
    handles
}

impl<T: TypedIr> Grower<'_, T> {
    /// Whether the IR is known to have a type: from the blank function, or as one that a signature spells out.
    fn has(&self, ty: ValueType, declared: Type) -> bool {
        let is_number = (ty.is_int() || ty.is_float()) && ty.lanes() == 1 && self.set.value_sizes().contains(ty.bits());
        !TypeClass::of(ty).is_value() || self.types.contains(&ty) || is_number && declared.bits.is_some()
    }

    /// Of any but a nominal type, since an IR may have no constants of those.
    fn constant(&mut self, ty: ValueType, bits: u128) -> Option<Value> {
        let value = (!matches!(TypeClass::of(ty), TypeClass::Named(_))).then(|| self.ir.make_constant(ty, &[bits]))?;
        self.values.push(value);
        Some(value)
    }

    fn draw(&mut self, ty: ValueType, kind: Kind) -> u128 {
        match TypeClass::of(ty) {
            TypeClass::Enum(index) => self.rng.usize(..self.set.names.enums[usize::from(index)].1.len()) as u128,
            TypeClass::Float => draw_word(&mut self.rng, Kind::Float, ty.bits()),
            _ => draw_word(&mut self.rng, kind, ty.bits()),
        }
    }

    fn operand(&mut self, ty: ValueType, kind: Kind, depth: u32) -> Option<Value> {
        if TypeClass::of(ty) == TypeClass::Memory {
            return Some(self.memory);
        }
        let is_value = TypeClass::of(ty).is_value();
        let made =
            if is_value && depth > 0 && self.rng.bool() { self.instruction(Some(ty), depth - 1, None) } else { None };
        let fits = |&value: &Value| self.ir.value_type(value) == ty && self.ir.def(value) != Def::Constant;
        let known = Vec::from_iter(self.values.iter().copied().filter(fits));
        let known = self.rng.choice(known);
        made.or(known.filter(|_| self.rng.u8(..5) != 0)).or_else(|| {
            let bits = self.draw(ty, kind);
            self.constant(ty, bits).or(known)
        })
    }

    fn add_op(&mut self, op: T::Op, ty: ValueType, flags: Flags, mut operands: Vec<Value>) -> Option<Value> {
        let (info, mut has_handle) = (op.info(), false);
        let types: Vec<ValueType> = operands.iter().map(|&operand| self.ir.value_type(operand)).collect();
        (self.has(ty, info.result) && info.takes_types(ty, |index| types[index])).then_some(())?;
        for (index, operand) in operands.iter_mut().enumerate() {
            if let Some(known) = handle_name(self.set, info, index).and_then(|name| self.handles.get(name)) {
                if !known.contains(&self.ir.word(*operand, 0)) {
                    *operand = self.ir.make_constant(types[index], &[*self.rng.choice(known)?]);
                }
                has_handle = true;
            }
        }
        // Equal results of an opcode that has several are written as one instruction.
        let is_equal = |&known: &Value| {
            self.ir.def(known) == Def::Op(op)
                && self.ir.each_operand(known).map(|it| it.value).eq(operands.iter().copied())
        };
        if let Some(known) =
            self.values.iter().copied().filter(|_| matches!(info.form.family, Family::Results(..))).find(is_equal)
        {
            return Some(known);
        }
        let value = self.ir.make_op(op, ty, flags, &Vec::from_iter(operands.into_iter().map(Operand::scalar)));
        self.values.push(value);
        self.with_handles.extend(has_handle.then_some(value));
        Some(value)
    }

    /// An opcode with the types of its operands and result. Without a `result`, it is one that has none.
    fn signature(&mut self, result: Option<ValueType>, first: Option<ValueType>) -> Option<(T::Op, Vec<ValueType>)> {
        let op = *self.rng.choice(T::Op::ALL).filter(|op| op.info().result.class.is_value() == result.is_some())?;
        let info = op.info();
        let mut like: Vec<ValueType> =
            (0..info.form.size_variables).map(|_| self.rng.choice(&self.types).copied()).collect::<Option<_>>()?;
        for (given, declared) in [(first, info.operands.first()), (result, Some(&info.result))] {
            if let Some((given, declared)) =
                given.zip(declared).filter(|(_, it)| it.bits.is_none() || it.class == TypeClass::Any)
            {
                like[usize::from(declared.variable)] = given;
            }
        }
        let type_of = |declared: Type| {
            let like = like[usize::from(declared.variable)];
            let class = if declared.class == TypeClass::Any { TypeClass::of(like) } else { declared.class };
            let lanes = declared.lanes.map_or(result.map_or(1, ValueType::lanes), u16::from);
            Some(class.sized(declared.bits.unwrap_or(like.bits())).vector(lanes)).filter(|&ty| self.has(ty, declared))
        };
        let types: Vec<ValueType> = info.types().map(type_of).collect::<Option<_>>()?;
        let own = types[info.operands.len()];
        let fits = result.is_none_or(|result| result == own)
            && first.is_none_or(|first| info.value_count() > 0 && first == types[0]);
        (fits && info.takes_types(own, |index| types[index])).then_some((op, types))
    }

    /// A new instruction of that type, with `first` as its first operand, if some opcode allows it.
    fn instruction(&mut self, ty: Option<ValueType>, depth: u32, first: Option<Value>) -> Option<Value> {
        let first_type = first.map(|first| self.ir.value_type(first));
        let (op, types) = (0..ATTEMPTS).find_map(|_| self.signature(ty, first_type))?;
        let mut operands = Vec::from_iter(first);
        for (&ty, declared) in types.iter().zip(op.info().operands.iter()).skip(operands.len()) {
            operands.push(self.operand(ty, declared.kind, depth)?);
        }
        let promises: Flags =
            op.info().domains.iter().map(|&(flag, _)| flag).filter(|_| self.rng.u8(..4) == 0).collect();
        self.add_op(op, types[operands.len()], promises, operands)
    }

    /// An instance of the rule's search. It may fail a guard or a condition.
    fn instance(&mut self, rule: &Rule) -> Option<Value> {
        let lanes = root_lane_counts(rule)
            .filter(|&lanes| lanes == 1 || self.types.iter().any(|ty| ty.lanes() == u16::from(lanes)));
        let lanes = self.rng.choice(Vec::from_iter(lanes))?;
        let mut sizes = Vec::new();
        for class in &rule.terms.classes {
            let lanes = u16::from(rule.terms.nodes[class.first].lanes.count(lanes));
            let known = self.types.iter().filter(|ty| ty.lanes() == lanes && class.sizes.contains(ty.bits()));
            sizes.push(class.sizes.single().or_else(|| Some(self.rng.choice(Vec::from_iter(known))?.bits()))?);
        }
        let instance = Some(Instance { set: self.set, rule, sizes, lanes }).filter(Instance::is_legal)?;
        let (demands, (built, classes)) = (variable_demands(self.set, rule), Default::default());
        self.node(&mut Search { instance, demands, built, classes }, NodeId::ROOT)
    }

    fn node(&mut self, search: &mut Search<'_>, id: NodeId) -> Option<Value> {
        let (set, terms) = (self.set, &search.instance.rule.terms);
        let node = &terms.nodes[id];
        let first =
            node.variable().map(|index| terms.variables[index].first).or(node.decorations.copy_of).unwrap_or(id);
        if let Some(&built) = search.built.get(&first) {
            return Some(built);
        }
        if node.decorations.copy_of.is_some() {
            return self.node(search, first);
        }
        let (bits, lanes) = (search.instance.bits(id), search.instance.lanes_read(id).into());
        let class = match node.type_class {
            ClassOf::Fixed(class) => class,
            ClassOf::Slot(slot) => {
                let known = Vec::from_iter(self.types.iter().filter(|ty| (ty.bits(), ty.lanes()) == (bits, lanes)));
                *search
                    .classes
                    .entry(slot)
                    .or_insert(self.rng.choice(known).map_or(TypeClass::Int, |&ty| TypeClass::of(ty)))
            }
        };
        let (ty, kind) = (class.sized(bits).vector(lanes), set.read_as(terms, id));
        self.has(ty, set.read_as_type(terms, id).unwrap_or(Type::new(kind, Some(bits), None))).then_some(())?;
        let value = match &node.kind {
            NodeKind::Constant(constant) => self.constant(ty, constant.word_at(bits))?,
            NodeKind::Variable { index, .. } if search.demands[*index].constant || class.is_attribute() => {
                let mut draws = std::iter::repeat_with(|| self.draw(ty, kind)).take(DRAWS);
                let found =
                    draws.find(|value| constant_meets(set, &search.demands[*index].conditions, bits, value.low()));
                self.constant(ty, found.unwrap_or(0))?
            }
            NodeKind::Variable { .. } => self.operand(ty, kind, 0)?,
            NodeKind::Apply(apply) => {
                let op = T::Op::from_name(&search.instance.opcode(id, apply).0.name)?;
                let mut operands: Vec<Value> =
                    apply.operands.clone().map(|it| self.node(search, it)).collect::<Option<_>>()?;
                if op.info().commutative && self.rng.bool() {
                    operands.swap(0, 1);
                }
                self.add_op(op, ty, demanded_flags(set, &node.conditions), operands)?
            }
            NodeKind::BitSize(_) => return None,
        };
        search.built.insert(first, value);
        Some(value)
    }
}

/// One instance of a search, while it is built.
struct Search<'a> {
    instance: Instance<'a>,
    demands: Vec<VariableDemands>,
    built: HashMap<NodeId, Value>,
    /// The class of each slot that may have any.
    classes: HashMap<u16, TypeClass>,
}
