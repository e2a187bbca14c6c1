//! Which instructions are written, and with what types.
//!
//! NIR's values have no type, and most of SPIR-V's integer instructions take and give either signedness. So a result
//! gets a class that its users ask for, where it can, and that saves them a bitcast.

use nir_core::{Flags, Ir, Op, Value};
use rules_runtime::Def;
use rules_runtime::internal::{AnyOpcode, Kind, float};

use super::select::{Need, Selected, Selector, Source};
use crate::declarations::Declarations;
use crate::instruction::{Id, Instruction};
use crate::lift::Origin;
use crate::numeric::Class;
use crate::reads::constant;

#[derive(Default)]
pub struct Plan {
    /// For arithmetic. A gather is written in one of several ways, and has `OpNop` for its code.
    pub selected: Option<Selected>,
    pub class: Option<Class>,
    /// False where every user has absorbed the instruction into its own.
    pub is_needed: bool,
    /// The class that some user needs, and whether one needs the class that the value would have anyway.
    wanted: Option<Class>,
    is_wanted_as_it_is: bool,
    is_wanted_as_integer: bool,
}

/// A plan for each value. `order` has each instruction after those that dominate it.
pub fn plan(selector: &Selector<'_>, declarations: &Declarations<'_>, order: &[Value]) -> Vec<Plan> {
    let mut planner = Planner { selector, declarations, plans: Vec::new() };
    planner.plans.resize_with(selector.function.value_count(), Plan::default);
    order.iter().for_each(|&value| planner.select(value));
    for &value in order {
        let operands = selector.function.each_operand(value);
        match selector.record.origin(value) {
            Origin::Carried(carried) => {
                operands.zip(&carried.reads).for_each(|(it, &(_, ty))| planner.want_type(it, ty))
            }
            Origin::Phi { ty, .. } | Origin::PhiKeeper { ty, .. } => operands.for_each(|it| planner.want_type(it, *ty)),
            _ => {}
        }
    }
    order.iter().rev().for_each(|&value| planner.decide(value));
    planner.plans
}

pub fn need_of_type(declarations: &Declarations<'_>, ty: Id) -> Need {
    declarations.numeric(ty).map_or(Need::Any, |numeric| Need::Class(numeric.class))
}

struct Planner<'a> {
    selector: &'a Selector<'a>,
    declarations: &'a Declarations<'a>,
    plans: Vec<Plan>,
}

impl Planner<'_> {
    /// Gives a value its instruction, and the class that it has unless its users want another.
    fn select(&mut self, value: Value) {
        let (selector, function) = (self.selector, self.selector.function);
        let origin = selector.record.origin(value);
        let selected = match (function.def(value), origin) {
            _ if selector.is_alias(value) => None,
            (Def::Op(op), _) => selector.select(value, op),
            (_, Origin::Count { .. }) => Some(selector.widen_count(value)),
            _ => None,
        };
        let of_type = |ty| self.declarations.numeric(ty).map(|numeric| numeric.class);
        let class = match (origin, &selected) {
            _ if function.shape(value).bits == 1 => Some(Class::Bool),
            (_, Some(Selected { result: Need::Class(class), .. })) => Some(*class),
            (Origin::Computed { numeric, .. }, _) => Some(numeric.class),
            (_, Some(selected)) => self.class_of_inputs(selected),
            (Origin::Carried(carried), _) => Instruction::at(&carried.words, 0).result_type().and_then(of_type),
            (Origin::Phi { ty, .. } | Origin::PhiKeeper { ty, .. }, _) => of_type(*ty),
            (Origin::Outside { ty, .. } | Origin::Undefined { ty }, _) => of_type(*ty),
            (Origin::Made | Origin::Count { .. }, None) => None,
        };
        self.plans[value.index()] = Plan { selected, class, ..Plan::default() };
    }

    fn input_classes(&self, selected: &Selected, wanted: Need) -> impl Iterator<Item = Class> {
        selected.inputs.iter().filter(move |(_, need)| *need == wanted).filter_map(|(source, _)| match source {
            Source::Read(operand) => self.plans[operand.value.index()].class,
            Source::Number(..) => None,
        })
    }

    /// An integer wins, since a float need not keep the bits of a NaN.
    fn class_of_inputs(&self, selected: &Selected) -> Option<Class> {
        let inputs = self.input_classes(selected, Need::AsResult).chain(self.input_classes(selected, Need::Integer));
        inputs
            .filter(|class| class.is_integer() || selected.result == Need::Any)
            .min_by_key(|class| !class.is_integer())
    }

    fn want_type(&mut self, operand: nir_core::Operand, ty: Id) {
        self.want(self.selector.resolve(operand).value, need_of_type(self.declarations, ty));
    }

    fn want(&mut self, value: Value, need: Need) {
        let plan = &mut self.plans[value.index()];
        plan.is_needed = true;
        plan.is_wanted_as_integer |= need == Need::Integer || matches!(need, Need::Class(class) if class.is_integer());
        if let Need::Class(class) = need {
            plan.is_wanted_as_it_is |= plan.class == Some(class);
            plan.wanted = plan.wanted.filter(|wanted| wanted.is_integer()).or(Some(class));
        }
    }

    fn decide(&mut self, value: Value) {
        let plan = &mut self.plans[value.index()];
        let Some(selected) = plan.selected.take_if(|_| plan.is_needed) else { return };
        let class = self.class(value, &selected);
        for &(source, need) in &selected.inputs {
            if let Source::Read(operand) = source {
                self.want(operand.value, if need == Need::AsResult { Need::Class(class) } else { need });
            }
        }
        let plan = &mut self.plans[value.index()];
        (plan.class, plan.selected) = (Some(class), Some(selected));
    }

    /// Whether an instruction that was no float passes on a constant that a fast-math mode would assume away.
    fn would_lose_a_constant(&self, value: Value, selected: &Selected) -> bool {
        let function = self.selector.function;
        let (bits, flags) = (function.shape(value).bits, function.flags(value));
        let is_special = |lane| {
            let number = float::decode(lane, bits);
            !number.is_finite() || number == 0.0 && number.is_sign_negative()
        };
        let holds_one = |input: &(Source, Need)| match *input {
            (Source::Read(read), Need::AsResult) => constant(function, read).is_some_and(|mut it| it.any(is_special)),
            _ => false,
        };
        let was_float = flags.intersects(Flags::STRICT) || self.plans[value.index()].class == Some(Class::Float);
        self.declarations.floats.uses_fast_math && !was_float && selected.inputs.iter().any(holds_one)
    }

    fn class(&self, value: Value, selected: &Selected) -> Class {
        let (plan, function) = (&self.plans[value.index()], self.selector.function);
        let bits = function.shape(value).bits;
        // A driver may flush a float or change its NaN, so what is an integer at both ends stays one on the way.
        let is_from_floats = self.input_classes(selected, Need::AsResult).all(|class| class == Class::Float)
            && self.input_classes(selected, Need::AsResult).next().is_some();
        let may_be_float = bits > 8
            && (is_from_floats
                || !plan.is_wanted_as_integer
                    && self.declarations.floats.is_modelled(bits)
                    && !self.would_lose_a_constant(value, selected));
        let is_allowed = |class: &Class| match selected.result {
            _ if bits == 1 => *class == Class::Bool,
            Need::Class(only) => *class == only,
            Need::Integer => class.is_integer(),
            Need::Any | Need::AsResult => *class != Class::Float || may_be_float,
        };
        // What `RelaxedPrecision` does to an integer depends on its signedness.
        let is_settled = plan.is_wanted_as_it_is
            || function.flags(value).intersects(Flags::RELAXED)
            || self.input_classes(selected, Need::AsResult).next().is_some();
        let kind = if let Def::Op(op) = function.def(value) { op } else { Op::mov }.info().result.kind;
        let by_kind = match kind {
            Kind::Float => Class::Float,
            Kind::Int => Class::Signed,
            Kind::Uint | Kind::Bool => Class::Unsigned,
        };
        let usual = [plan.class, Some(by_kind), Some(Class::Unsigned), Some(Class::Float)];
        let integer = usual.into_iter().flatten().find(|class| class.is_integer() && plan.is_wanted_as_integer);
        let choices = [plan.class.filter(|_| is_settled), plan.wanted, integer].into_iter().chain(usual).flatten();
        let mut allowed = choices.filter(is_allowed);
        let is_declared = |class: &Class| self.declarations.missing_capability(*class, bits).is_none();
        allowed.clone().find(is_declared).or_else(|| allowed.next()).expect("each need allows a usual class")
    }
}
