//! The bits of each primitive that is no float arithmetic.

use rules_runtime::internal::Primitive::{self, *};

use super::{Writer, literal};
use crate::bits::mask;
use crate::graph::{Term, reads_float};

pub fn extract(value: &str, high: u8, low: u8) -> String {
    format!("((_ extract {high} {low}) {value})")
}

/// Truncates, or extends with `zero` or `sign`.
pub fn resize(value: &str, from: u8, to: u8, fill: &str) -> String {
    if to <= from { extract(value, to - 1, 0) } else { format!("((_ {fill}_extend {}) {value})", to - from) }
}

/// The number of ones among `count` bits from `low`, in 8 bits. A balanced sum is the easiest to reason about.
fn count_ones(value: &str, low: u8, count: u8) -> String {
    match count / 2 {
        0 => resize(&extract(value, low, low), 1, 8, "zero"),
        half => format!("(bvadd {} {})", count_ones(value, low, half), count_ones(value, low + half, half)),
    }
}

impl Writer<'_> {
    /// A `Bool` if `to` is 1.
    pub(super) fn integer(&self, primitive: Primitive, operands @ [a, b, c]: [Term; 3], to: u8) -> String {
        let truths = |name: &str| format!("({name} {} {})", self.truth(a), self.truth(b));
        let numbers = |name: &str| format!("({name} {} {})", self.number(a), self.number(b));
        let vectors = |name: &str| format!("({name} {} {})", self.bits(a), self.bits(b));
        match primitive {
            And if to == 1 => truths("and"),
            Or if to == 1 => truths("or"),
            Xor if to == 1 => truths("xor"),
            Select if to == 1 => format!("(ite {} {} {})", self.truth(a), self.truth(b), self.truth(c)),
            Equal if self.compares_floats(primitive, operands) => numbers("="),
            Equal => vectors("="),
            UnsignedLess => vectors("bvult"),
            SignedLess => vectors("bvslt"),
            FloatEqual | FloatLess | FloatLessEqual if self.is_real() => self.compare_reals(primitive, a, b),
            FloatEqual => numbers("fp.eq"),
            FloatLess => numbers("fp.lt"),
            FloatLessEqual => numbers("fp.leq"),
            _ if to == 1 => format!("(= {} #b1)", self.vector(primitive, operands, to)),
            _ => self.vector(primitive, operands, to),
        }
    }

    fn vector(&self, primitive: Primitive, [first, second, third]: [Term; 3], to: u8) -> String {
        if reads_float(primitive, 0) && !matches!(primitive, FloatNeg | FloatAbs) {
            return self.integer_of_float(primitive, first, to);
        }
        let (a, b, from) = (self.bits(first), self.bits(second), self.graph.bits(first));
        let binary = |name: &str| format!("({name} {a} {b})");
        let zero = literal(0, to);
        let divide = |name: &str| format!("(ite (= {b} {zero}) {zero} ({name} {a} {b}))");
        let shift = |name: &str| {
            format!("({name} {a} (bvand {} {}))", resize(&b, 32, to, "zero"), literal((to - 1).into(), to))
        };
        let high = |fill: &str| {
            let [a, b] = [&a, &b].map(|factor| format!("((_ {fill}_extend {to}) {factor})"));
            extract(&format!("(bvmul {a} {b})"), to - 1 + to, to)
        };
        match primitive {
            Add => binary("bvadd"),
            Sub => binary("bvsub"),
            Mul => binary("bvmul"),
            UnsignedMulHigh => high("zero"),
            SignedMulHigh => high("sign"),
            UnsignedDiv => divide("bvudiv"),
            UnsignedRem => divide("bvurem"),
            SignedDiv => divide("bvsdiv"),
            SignedRem => divide("bvsrem"),
            And => binary("bvand"),
            Or => binary("bvor"),
            Xor => binary("bvxor"),
            ShiftLeft => shift("bvshl"),
            UnsignedShiftRight => shift("bvlshr"),
            SignedShiftRight => shift("bvashr"),
            UnsignedMin => format!("(ite (bvult {a} {b}) {a} {b})"),
            UnsignedMax => format!("(ite (bvult {a} {b}) {b} {a})"),
            SignedMin => format!("(ite (bvslt {a} {b}) {a} {b})"),
            SignedMax => format!("(ite (bvslt {a} {b}) {b} {a})"),
            Select => format!("(ite {} {b} {})", self.truth(first), self.bits(third)),
            CountOnes => resize(&count_ones(&a, 0, from), 8, to, "zero"),
            LeadingZeros => (0..from).fold(literal(from.into(), to), |lower, bit| {
                format!("(ite (= {} #b1) {} {lower})", extract(&a, bit, bit), literal((from - 1 - bit).into(), to))
            }),
            Reverse => {
                (1..from).fold(extract(&a, 0, 0), |high, bit| format!("(concat {high} {})", extract(&a, bit, bit)))
            }
            ZeroExtend => resize(&a, from, to, "zero"),
            SignExtend => resize(&a, from, to, "sign"),
            FloatNeg => format!("(bvxor {a} {})", literal(1 << (to - 1), to)),
            FloatAbs => format!("(bvand {a} {})", literal(mask(to) >> 1, to)),
            _ => unreachable!("`{}` gives a truth or a number", primitive.name()),
        }
    }
}
