//! Calls in C: of the user's meanings, of C's library, of Mesa's utilities, and of the tree's own helpers.

use std::collections::BTreeMap;
use std::mem::{replace, take};
use std::sync::LazyLock;

use rules_dsl::RuleSet;
use rules_runtime::internal::Primitive::{self, *};
use rules_runtime::internal::{self as runtime, OpInfo, mask};

use super::numbers::INT;
use super::{BOOL, Evaluator, RESULT, Reached, Type, Value};
use crate::c::{self, Expression, Function, Kind, Statement};

/// How deep calls may nest.
const MAX_CALLS: usize = 8;

/// The functions of `math.h` that are primitives. Each has a twin for `float`, whose name ends in `f`.
const MATH: [(&str, Primitive); 16] = [
    ("fabs", FloatAbs),
    ("sqrt", FloatSqrt),
    ("fma", FloatMulAdd),
    ("fmin", FloatMin),
    ("fmax", FloatMax),
    ("floor", Floor),
    ("ceil", Ceil),
    ("trunc", Trunc),
    ("rint", RoundEven),
    ("_mesa_roundeven", RoundEven),
    ("ldexp", Scale),
    ("exp2", Exp2),
    ("log2", Log2),
    ("sin", Sin),
    ("cos", Cos),
    ("pow", Pow),
];

static UTILITIES: LazyLock<Vec<Function<'static>>> = LazyLock::new(|| {
    let groups = include_str!("utilities.c").split("\n\n");
    groups.flat_map(|group| c::parse_functions(group).expect("it is plain C")).collect()
});

/// What C may call, beside that which is built in.
#[derive(Clone, Copy)]
pub struct Helpers<'a> {
    /// The source of each function in the tree's constant folder.
    pub functions: &'a BTreeMap<String, String>,
    /// The user's file of meanings.
    pub meanings: Option<&'a RuleSet>,
}

impl<'a> Helpers<'a> {
    fn meaning(self, name: &str) -> Option<&'a OpInfo> {
        let declared = self.meanings?.declaration(self.meanings?.operator(name)?)?;
        (declared.is_constant && !declared.in_prelude).then_some(&declared.info)
    }
}

/// The type in C of a scalar that has a size.
fn c_type(ty: runtime::Type) -> Option<Type> {
    let bits = ty.bits.filter(|&bits| bits <= 64 && ty.lanes.is_none())?;
    Some(if ty.kind == runtime::Kind::Float {
        Type::Float(bits)
    } else {
        Type::integer(bits, ty.kind == runtime::Kind::Int)
    })
}

impl Evaluator<'_> {
    /// `INT32_MAX` and its kin, and what `utilities.c` has as a function without parameters.
    pub(super) fn named_constant(&mut self, name: &str) -> Reached<Value> {
        if let Some((stem, end @ ("MIN" | "MAX"))) = name.rsplit_once('_')
            && let Some(Type::Integer(ty)) = self.type_named(&stem.to_lowercase())
        {
            let most = mask(ty.bits) >> u8::from(ty.signed);
            return Ok(self.integer(if end == "MAX" { most } else { !most }, Type::Integer(ty)));
        }
        self.call(name, &[])
    }

    pub(super) fn call(&mut self, name: &str, arguments: &[Expression<'_>]) -> Reached<Value> {
        if let Some((first, rest)) = arguments.split_first()
            && let (Kind::Name, Some(ty)) = (&first.kind, self.type_named(first.text))
        {
            return self.call_with_type(name, (first.text, ty), rest);
        }
        if let ("frexp" | "frexpf", [number, Expression { kind: Kind::Prefix("&", place), .. }]) = (name, arguments) {
            let number = self.value(number)?;
            let Value { step, ty } = self.convert(number, Type::Float(if name == "frexp" { 64 } else { 32 }));
            let exponent = Value { step: self.graph.apply(Exponent, &[step]), ty: INT };
            self.assign(place.text, exponent)?;
            let down = self.prefix("-", exponent)?.step;
            return Ok(Value { step: self.graph.apply(Scale, &[step, down]), ty });
        }
        let values = self.values(arguments)?;
        self.call_on(name, &values)
    }

    fn values(&mut self, arguments: &[Expression<'_>]) -> Reached<Vec<Value>> {
        arguments.iter().map(|argument| self.value(argument)).collect()
    }

    /// A macro whose first argument is a type.
    fn call_with_type(&mut self, name: &str, (word, ty): (&str, Type), rest: &[Expression<'_>]) -> Reached<Value> {
        let (values, for_type) = (self.values(rest)?, format!("{name}_{word}"));
        match (name, &values[..], ty) {
            ("sizeof", [], _) => Ok(self.size_of(ty)),
            ("__bit_cast", &[Value { step, ty: from }], _) if from.bits() == ty.bits() => Ok(Value { step, ty }),
            ("__toward_zero", &[Value { step, ty: Type::Float(_) }], Type::Float(bits)) => {
                Ok(Value { step: self.graph.build(FloatToFloatTowardZero, bits, &[step]), ty })
            }
            _ => {
                let values = Vec::from_iter(values.into_iter().map(|value| self.convert(value, ty)));
                self.call_on(if self.helpers.functions.contains_key(&for_type) { &for_type } else { name }, &values)
            }
        }
    }

    fn size_of(&mut self, ty: Type) -> Value {
        self.integer(ty.bits().div_ceil(8).into(), Type::integer(64, false))
    }

    fn call_on(&mut self, name: &str, values: &[Value]) -> Reached<Value> {
        let takes = |count: usize| match count == values.len() {
            true => Ok(()),
            false => Err(format!("`{name}` takes {count} arguments")),
        };
        if let Some(info) = self.helpers.meaning(name) {
            takes(info.operands.len())?;
            let lacks = || format!("`{name}` needs a meaning, and a size for each type");
            return self.call_meaning(info, values).ok_or_else(lacks);
        }
        if let Some(&(stem, primitive)) =
            MATH.iter().find(|(it, _)| [Some(name), name.strip_suffix('f')].contains(&Some(it)))
        {
            takes(primitive.operands().len())?;
            let ty = Type::Float(if stem == name { 64 } else { self.float_bits });
            let types = primitive.operands().iter().map(|operand| if operand.bits.is_some() { INT } else { ty });
            let steps = Vec::from_iter(values.iter().zip(types).map(|(&value, ty)| self.convert(value, ty).step));
            return Ok(Value { step: self.graph.apply(primitive, &steps), ty });
        }
        if let ("sizeof", [value]) = (name, values) {
            return Ok(self.size_of(value.ty));
        }
        let of_tree = self.helpers.functions.get(name).map(|source| c::parse_functions(source));
        let parsed = of_tree.as_ref().and_then(|parsed| parsed.as_ref().ok()?.first());
        let function = parsed.or_else(|| UTILITIES.iter().find(|function| function.name == name));
        let function = function
            .ok_or_else(|| format!("`{name}` is {}", if of_tree.is_some() { "not plain C" } else { "not known" }))?;
        takes(function.parameters.len())?;
        self.enter(function, values)
    }

    fn call_meaning(&mut self, info: &OpInfo, values: &[Value]) -> Option<Value> {
        let typed = values.iter().zip(info.operands.iter());
        let steps: Vec<_> =
            typed.map(|(&value, &ty)| Some(self.convert(value, c_type(ty)?).step)).collect::<Option<_>>()?;
        let ty = c_type(info.result)?;
        for domain in info.domains_under(rules_runtime::Flags::NONE) {
            let holds = self.graph.inline(domain, 0, |_, index, _| steps[index])[0];
            let fails = self.graph.not(holds);
            self.undefined_where(fails);
        }
        Some(Value { step: self.graph.inline(info.meaning.as_ref()?, 0, |_, index, _| steps[index])[0], ty })
    }

    fn enter(&mut self, function: &Function<'_>, values: &[Value]) -> Reached<Value> {
        if self.calls == MAX_CALLS {
            return Err(format!("calls nest more than {MAX_CALLS} deep"));
        }
        let mut own = Vec::new();
        for (&(ty, name), &value) in function.parameters.iter().zip(values) {
            own.push((name.to_owned(), self.cast(value, ty)?));
        }
        let outer = (replace(&mut self.state.variables, own), take(&mut self.returns), take(&mut self.breaks));
        let path = replace(&mut self.path, self.graph.constant(1, 1));
        self.calls += 1;
        let result = match &function.body {
            // This is all that a function of type `auto` may be.
            Statement::Block(body) if let [Statement::Return(value)] = &body[..] => self.value(value)?,
            body => {
                let zero = self.integer(0, BOOL);
                let zero = self.cast(zero, function.result)?;
                self.declare(RESULT, zero);
                if self.run(body)? || !self.breaks.is_empty() {
                    return Err(format!("`{}` may end without a result", function.name));
                }
                let returns = take(&mut self.returns);
                self.join(returns, false);
                *self.variable(RESULT)?
            }
        };
        self.calls -= 1;
        ((self.state.variables, self.returns, self.breaks), self.path) = (outer, path);
        self.cast(result, function.result)
    }
}
