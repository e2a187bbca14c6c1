//! Functions that are several ALU instructions, by the formulas of `GLSL.std.450`.
//!
//! Written back, the steps would be more instructions than the function was. So they are taken apart only to be shown,
//! or to be folded.

use std::f64::consts::{LN_2, LOG2_E, PI};

use nir_core::{Flags, Op, Operand, Shape};
use rspirv::spirv::{GlslStd450Op as Glsl, Op as Core};
use rules_runtime::internal::float;

use super::arithmetic::Call;
use super::{Lifter, Purpose};
use crate::decorations::Decorations;
use crate::forms::Code;
use crate::numeric::{Class, Numeric};

/// Makes instructions on floats of one size, with one set of flags.
pub struct Steps<'l, 'a> {
    pub lifter: &'l mut Lifter<'a>,
    flags: Flags,
    bits: u8,
    /// Whether constants fold at once, even in a function that is only shown.
    folds: bool,
}

impl<'a> Lifter<'a> {
    /// `None` where floats of that size are not computed as the opcodes say.
    pub(super) fn steps(&mut self, decorations: Decorations, bits: u8) -> Option<Steps<'_, 'a>> {
        let flags = self.demands(decorations, bits, self.unmarked_demands);
        self.takes_floats(bits).then_some(Steps { lifter: self, flags, bits, folds: false })
    }

    /// For constants in double precision.
    pub(super) fn folding_steps(&mut self) -> Steps<'_, 'a> {
        Steps { lifter: self, flags: Flags::NONE, bits: 64, folds: true }
    }

    pub(super) fn compound(&mut self, call: &Call) -> Option<Operand> {
        let ty = *call.types.first().filter(|ty| ty.class == Class::Float)?;
        // The last operand of `Refract` is a scalar.
        let expected = |index| if call.code == Code::Glsl(Glsl::Refract) && index == 2 { ty.with_lanes(1) } else { ty };
        if call.types.iter().enumerate().any(|(index, found)| *found != expected(index)) {
            return None;
        }
        let (bits, is_shown) = (ty.shape.bits, self.purpose == Purpose::Show);
        let may_fold = self.steps(call.decorations, bits)?.flags == Flags::NONE;
        let value = match may_fold.then(|| self.fold_compound(call.code, &call.operands, bits)).flatten() {
            None if is_shown => self.steps(call.decorations, bits)?.formula(call.code, &call.operands)?,
            folded => folded?,
        };
        let shape = self.shape_of(value);
        let class = if shape.bits == 1 { Class::Bool } else { Class::Float };
        (call.result == Numeric { class, shape }).then_some(value)
    }
}

impl Steps<'_, '_> {
    /// Works lane by lane. A scalar counts for all lanes.
    pub fn op<const N: usize>(&mut self, op: Op, operands: [Operand; N]) -> Operand {
        let lanes = operands.iter().map(|operand| operand.swizzle.count()).max().unwrap_or(1);
        self.append(op, &operands.map(|operand| operand.fit(lanes)))
    }

    fn append(&mut self, op: Op, operands: &[Operand]) -> Operand {
        match self.folds.then(|| self.lifter.fold(op, operands)).flatten() {
            Some((shape, lanes)) => self.lifter.constant(shape, lanes),
            None => self.lifter.op(self.flags, op, operands),
        }
    }

    /// Whether a product and a sum become an `ffma`, as a driver's front end makes them.
    pub fn fuses(&self) -> bool {
        self.lifter.declarations.is_inlined && !self.folds && !self.flags.intersects(Flags::STRICT)
    }

    pub fn dot(&mut self, a: Operand, b: Operand) -> Operand {
        let op = [Op::fmul, Op::fdot2, Op::fdot3, Op::fdot4][usize::from(a.swizzle.count()) - 1];
        self.append(op, &[a, b])
    }

    fn number(&mut self, number: f64) -> Operand {
        self.lifter.constant(Shape::scalar(self.bits), [float::encode(number, self.bits), 0, 0, 0])
    }

    fn with(&mut self, op: Op, x: Operand, number: f64) -> Operand {
        let number = self.number(number);
        self.op(op, [x, number])
    }

    /// `a - b * c`.
    fn less_product(&mut self, a: Operand, b: Operand, c: Operand) -> Operand {
        if self.fuses() {
            let negated = self.op(Op::fneg, [b]);
            return self.op(Op::ffma, [negated, c, a]);
        }
        let product = self.op(Op::fmul, [b, c]);
        self.op(Op::fsub, [a, product])
    }

    fn length(&mut self, x: Operand) -> Operand {
        let square = self.dot(x, x);
        self.op(Op::fsqrt, [square])
    }

    /// `e` to the power of `x`, joined by `op` with its reciprocal.
    fn hyperbolic(&mut self, op: Op, x: Operand) -> Operand {
        let powers = [LOG2_E, -LOG2_E].map(|scale| self.with(Op::fmul, x, scale));
        let both = powers.map(|power| self.op(Op::fexp2, [power]));
        self.op(op, both)
    }

    pub fn formula(&mut self, code: Code, operands: &[Operand]) -> Option<Operand> {
        let function = match (code, operands) {
            (Code::Glsl(function), _) => function,
            (Code::Core(Core::IsInf), &[x]) => {
                let size = self.op(Op::fabs, [x]);
                self.flags |= Flags::KEEP_INF;
                return Some(self.with(Op::feq, size, f64::INFINITY));
            }
            _ => return None,
        };
        Some(match (function, operands) {
            (Glsl::Round, &[x]) => self.op(Op::fround_even, [x]),
            (Glsl::Radians, &[x]) => self.with(Op::fmul, x, PI / 180.0),
            (Glsl::Degrees, &[x]) => self.with(Op::fmul, x, 180.0 / PI),
            (Glsl::Exp, &[x]) => {
                let power = self.with(Op::fmul, x, LOG2_E);
                self.op(Op::fexp2, [power])
            }
            (Glsl::Log, &[x]) => {
                let binary = self.op(Op::flog2, [x]);
                self.with(Op::fmul, binary, LN_2)
            }
            (Glsl::Tan, &[x]) => {
                let sides = [Op::fsin, Op::fcos].map(|op| self.op(op, [x]));
                self.op(Op::fdiv, sides)
            }
            (Glsl::Sinh | Glsl::Cosh, &[x]) => {
                let twice = self.hyperbolic(if function == Glsl::Sinh { Op::fsub } else { Op::fadd }, x);
                self.with(Op::fmul, twice, 0.5)
            }
            (Glsl::Tanh, &[x]) => {
                let sides = [Op::fsub, Op::fadd].map(|op| self.hyperbolic(op, x));
                self.op(Op::fdiv, sides)
            }
            (Glsl::Step, &[edge, x]) => {
                let choice = [self.op(Op::flt, [x, edge]), self.number(0.0), self.number(1.0)];
                self.op(Op::bcsel, choice)
            }
            (Glsl::SmoothStep, &[low, high, x]) => {
                let spans = [x, high].map(|end| self.op(Op::fsub, [end, low]));
                let ratio = self.op(Op::fdiv, spans);
                let t = self.op(Op::fsat, [ratio]);
                let [two, three] = [2.0, 3.0].map(|number| self.number(number));
                let factors = [self.op(Op::fmul, [t, t]), self.less_product(three, t, two)];
                self.op(Op::fmul, factors)
            }
            _ => return self.geometry(function, operands),
        })
    }

    fn geometry(&mut self, function: Glsl, operands: &[Operand]) -> Option<Operand> {
        Some(match (function, operands) {
            (Glsl::Length, &[x]) => self.length(x),
            (Glsl::Distance, &[a, b]) => {
                let difference = self.op(Op::fsub, [a, b]);
                self.length(difference)
            }
            (Glsl::Normalize, &[x]) => {
                let length = self.length(x);
                self.op(Op::fdiv, [x, length])
            }
            (Glsl::Cross, &[a, b]) if a.swizzle.count() == 3 => {
                let mut turned =
                    |left, right| [self.lifter.pick(left, &[1, 2, 0]), self.lifter.pick(right, &[2, 0, 1])];
                let (first, [left, right]) = (turned(a, b), turned(b, a));
                let product = self.op(Op::fmul, first);
                self.less_product(product, left, right)
            }
            (Glsl::FaceForward, &[normal, incident, reference]) => {
                let cosine = self.dot(reference, incident);
                let choice = [self.with(Op::flt, cosine, 0.0), normal, self.op(Op::fneg, [normal])];
                self.op(Op::bcsel, choice)
            }
            (Glsl::Reflect, &[incident, normal]) => {
                let cosine = self.dot(normal, incident);
                let twice = self.with(Op::fmul, cosine, 2.0);
                self.less_product(incident, twice, normal)
            }
            (Glsl::Refract, &[incident, normal, eta]) => {
                let cosine = self.dot(normal, incident);
                let (eta_squared, one) = (self.op(Op::fmul, [eta, eta]), self.number(1.0));
                let sine_squared = self.less_product(one, cosine, cosine);
                let k = self.less_product(one, eta_squared, sine_squared);
                let terms = [self.op(Op::fmul, [eta, cosine]), self.op(Op::fsqrt, [k])];
                let scale = self.op(Op::fadd, terms);
                let along = self.op(Op::fmul, [eta, incident]);
                let choice = [self.with(Op::flt, k, 0.0), self.number(0.0), self.less_product(along, scale, normal)];
                self.op(Op::bcsel, choice)
            }
            _ => return None,
        })
    }
}
