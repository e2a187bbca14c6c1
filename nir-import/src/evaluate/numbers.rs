//! C's arithmetic types, its conversions and its operators. An `int` has 32 bits, and a `long` 64.

use rules_runtime::internal::Primitive::{self, *};
use rules_runtime::internal::{float, mask};

use super::{Evaluator, Reached};
use crate::c::{Expression, IntegerType};
use crate::grammar::one_line;
use crate::graph::Step;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Type {
    Integer(IntegerType),
    Float(u8),
}

pub const BOOL: Type = Type::integer(1, false);
pub const INT: Type = Type::integer(32, true);

#[derive(Clone, Copy)]
pub struct Value {
    pub step: Step,
    pub ty: Type,
}

impl Type {
    pub const fn integer(bits: u8, signed: bool) -> Type {
        Type::Integer(IntegerType { bits, signed })
    }

    pub fn bits(self) -> u8 {
        let (Type::Integer(IntegerType { bits, .. }) | Type::Float(bits)) = self;
        bits
    }

    fn promoted(self) -> Type {
        if matches!(self, Type::Integer(ty) if ty.bits < 32) { INT } else { self }
    }

    /// In the usual arithmetic conversions a float wins, then the wider type, and of two as wide the unsigned one.
    fn rank(self) -> (bool, u8, bool) {
        (matches!(self, Type::Float(_)), self.bits(), matches!(self, Type::Integer(ty) if !ty.signed))
    }
}

impl Evaluator<'_> {
    /// The type of that name. Mesa's folder holds an integer of 1 bit in a byte, and a `float16_t` in a `float`.
    pub fn type_named(&self, name: &str) -> Option<Type> {
        let words = Vec::from_iter(name.split_whitespace().filter(|it| !matches!(*it, "const" | "static" | "inline")));
        let has = |word: &str| words.contains(&word);
        let numbered = |prefix: &str| words.first()?.strip_prefix(prefix)?.trim_end_matches("_t").parse::<u8>().ok();
        let sized = |prefix: &str| numbered(prefix).filter(|bits| [1, 8, 16, 32, 64].contains(bits));
        Some(match words[..] {
            ["float" | "float16_t"] => Type::Float(self.float_bits),
            ["_Float16"] => Type::Float(16),
            ["_Float32" | "float32_t"] => Type::Float(32),
            ["double" | "float64_t"] => Type::Float(64),
            ["nir_const_value"] => Type::integer(64, false),
            [word] if word == "bool" || sized("bool").is_some() => BOOL,
            [_] if let Some(bits) = sized("int") => Type::integer(bits.max(8), true),
            [_] if let Some(bits) = sized("uint") => Type::integer(bits.max(8), false),
            _ if has("double") => return None,
            _ => {
                let sizes = [("char", 8), ("short", 16), ("long", 64), ("int", 32), ("signed", 32), ("unsigned", 32)];
                Type::integer(sizes.into_iter().find(|(word, _)| has(word))?.1, !has("unsigned"))
            }
        })
    }

    pub fn integer(&mut self, value: u64, ty: Type) -> Value {
        Value { step: self.graph.constant(value, ty.bits()), ty }
    }

    pub(super) fn float(&mut self, number: f64, bits: u8) -> Value {
        self.integer(float::encode(number, bits), Type::Float(bits))
    }

    pub(super) fn literal(&mut self, number: &Expression<'_>) -> Reached<Value> {
        if let Some((value, ty)) = number.integer() {
            return Ok(self.integer(value, Type::Integer(ty)));
        }
        let digits = number.text.trim_end_matches(['f', 'F']);
        let (value, bits) = match digits == number.text {
            true => (digits.parse().ok(), 64),
            false => (digits.parse::<f32>().ok().map(f64::from), self.float_bits),
        };
        let value = value.filter(|_| digits.contains(['.', 'e', 'E']));
        Ok(self.float(value.ok_or_else(|| format!("the number `{}` cannot be read", number.text))?, bits))
    }

    /// To the type of that name; `auto` keeps the value's own.
    pub(super) fn cast(&mut self, value: Value, name: &str) -> Reached<Value> {
        let ty = self.type_named(name).or((name.trim() == "auto").then_some(value.ty));
        Ok(self.convert(value, ty.ok_or_else(|| format!("the type `{}` is not known", one_line(name)))?))
    }

    pub fn convert(&mut self, Value { step, ty: from }: Value, ty: Type) -> Value {
        let primitive = match (from, ty) {
            _ if from == ty => return Value { step, ty },
            (Type::Integer(_), BOOL) if let Some((ZeroExtend | SignExtend, narrow)) = self.graph.widened(step) => {
                return self.convert(Value { step: narrow, ty: Type::integer(self.graph.bits(narrow), false) }, BOOL);
            }
            (_, BOOL) => {
                let equal = if let Type::Float(_) = from { FloatEqual } else { Equal };
                let is_zero = self.graph.with_constant(equal, step, 0);
                return Value { step: self.graph.not(is_zero), ty };
            }
            (Type::Integer(from), Type::Integer(to)) if from.signed && from.bits < to.bits => SignExtend,
            (Type::Integer(_), Type::Integer(_)) => ZeroExtend,
            (Type::Integer(from), Type::Float(_)) => by_sign(from, SignedToFloat, UnsignedToFloat),
            (Type::Float(_), Type::Float(_)) => FloatToFloat,
            (Type::Float(bits), Type::Integer(to)) => {
                self.require_in_range(step, bits, to);
                by_sign(to, FloatToSigned, FloatToUnsigned)
            }
        };
        Value { step: self.graph.build(primitive, ty.bits(), &[step]), ty }
    }

    fn require_in_range(&mut self, number: Step, bits: u8, ty: IntegerType) {
        let beyond = 2_f64.powi((ty.bits - u8::from(ty.signed)).into());
        let least = self.float(if ty.signed { -beyond } else { 0.0 }, bits).step;
        let (whole, beyond) = (self.graph.apply(Trunc, &[number]), self.float(beyond, bits).step);
        let tests = [self.graph.apply(FloatLessEqual, &[least, whole]), self.graph.apply(FloatLess, &[number, beyond])];
        let fits = self.graph.apply(And, &tests);
        let overflows = self.graph.not(fits);
        self.undefined_where(overflows);
    }

    /// The usual arithmetic conversions.
    pub(super) fn balance(&mut self, left: Value, right: Value) -> (Value, Value) {
        let ty = std::cmp::max_by_key(left.ty.promoted(), right.ty.promoted(), |ty| ty.rank());
        (self.convert(left, ty), self.convert(right, ty))
    }

    pub(super) fn prefix(&mut self, operator: &str, operand: Value) -> Reached<Value> {
        let Value { step, ty } = self.convert(operand, if operator == "!" { BOOL } else { operand.ty.promoted() });
        let step = match (operator, ty) {
            ("!" | "~", Type::Integer(_)) => self.graph.not(step),
            ("+", _) => step,
            ("-", Type::Float(_)) => self.graph.apply(FloatNeg, &[step]),
            ("-", Type::Integer(_)) => {
                let zero = self.graph.constant(0, ty.bits());
                self.graph.apply(Sub, &[zero, step])
            }
            _ => return Err(format!("`{operator}` cannot stand before that operand")),
        };
        Ok(Value { step, ty })
    }

    pub(super) fn infix(&mut self, operator: &str, left: Value, right: Value) -> Reached<Value> {
        let (a, b) = match operator {
            "<<" | ">>" => (self.convert(left, left.ty.promoted()), self.convert(right, right.ty.promoted())),
            ">" | ">=" => self.balance(right, left),
            _ => self.balance(left, right),
        };
        let (mut steps, mut negates) = ([a.step, b.step], operator == "!=");
        let primitive = match (operator, a.ty, b.ty) {
            ("+", Type::Float(_), _) => FloatAdd,
            ("-", Type::Float(_), _) => {
                steps[1] = self.graph.apply(FloatNeg, &[b.step]);
                FloatAdd
            }
            ("*", Type::Float(_), _) => FloatMul,
            ("/", Type::Float(_), _) => FloatDiv,
            ("==" | "!=", Type::Float(_), _) => FloatEqual,
            ("<" | ">", Type::Float(_), _) => FloatLess,
            ("<=" | ">=", Type::Float(_), _) => FloatLessEqual,
            (_, Type::Integer(ty), Type::Integer(_)) => match operator {
                "+" => Add,
                "-" => Sub,
                "*" => Mul,
                "&" => And,
                "|" => Or,
                "^" => Xor,
                "==" | "!=" => Equal,
                "<" | ">" => by_sign(ty, SignedLess, UnsignedLess),
                "<=" | ">=" => {
                    (steps, negates) = ([b.step, a.step], true);
                    by_sign(ty, SignedLess, UnsignedLess)
                }
                "<<" | ">>" => {
                    steps[1] = self.shift_count(b.step, ty.bits);
                    if operator == "<<" { ShiftLeft } else { by_sign(ty, SignedShiftRight, UnsignedShiftRight) }
                }
                _ => {
                    self.require_divisor(steps, ty);
                    if operator == "/" {
                        by_sign(ty, SignedDiv, UnsignedDiv)
                    } else {
                        by_sign(ty, SignedRem, UnsignedRem)
                    }
                }
            },
            _ => return Err(format!("`{operator}` takes no floats")),
        };
        let step = self.graph.apply(primitive, &steps);
        let ty = if primitive.result().bits == Some(1) { BOOL } else { a.ty };
        Ok(Value { step: if negates { self.graph.not(step) } else { step }, ty })
    }

    fn shift_count(&mut self, count: Step, bits: u8) -> Step {
        if self.graph.at_most(count) >= bits.into() {
            let most = self.graph.constant(u64::from(bits) - 1, self.graph.bits(count));
            let is_too_far = self.graph.apply(UnsignedLess, &[most, count]);
            self.undefined_where(is_too_far);
        }
        self.graph.build(ZeroExtend, 32, &[count])
    }

    fn require_divisor(&mut self, [dividend, divisor]: [Step; 2], ty: IntegerType) {
        let is_zero = self.graph.with_constant(Equal, divisor, 0);
        self.undefined_where(is_zero);
        if ty.signed {
            let is_least = self.graph.with_constant(Equal, dividend, 1 << (ty.bits - 1));
            let negates = self.graph.with_constant(Equal, divisor, mask(ty.bits));
            let overflows = self.graph.apply(And, &[is_least, negates]);
            self.undefined_where(overflows);
        }
    }
}

fn by_sign(ty: IntegerType, signed: Primitive, unsigned: Primitive) -> Primitive {
    if ty.signed { signed } else { unsigned }
}
