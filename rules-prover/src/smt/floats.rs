//! The float primitives, in SMT-LIB's theory of IEEE 754.

use rules_runtime::internal::Primitive::{self, *};

use super::integers::{extract, resize};
use super::{Writer, literal};
use crate::bits::{float, mask};
use crate::graph::{Term, precision};

/// With this many bits of exponent, every float is normal, and stays so when it is scaled by up to `SCALE_LIMIT`.
const WIDE_EXPONENT: u8 = 15;
const WIDE_BIAS: u128 = (1 << (WIDE_EXPONENT - 1)) - 1;
/// Any greater scale gives zero or infinity, as this does.
const SCALE_LIMIT: u128 = 2200;

/// The indices of the sort.
pub fn format(bits: u8) -> String {
    format!("{} {}", bits - precision(bits), precision(bits))
}

fn widened(number: &str, bits: u8) -> String {
    format!("((_ to_fp {WIDE_EXPONENT} {}) RNE {number})", precision(bits))
}

/// Clears the bits of the fraction, after a carry out of them where `is_away` says of `x` that it rounds away from zero.
/// That is a far smaller circuit than Z3's for `fp.roundToIntegral`.
fn integral(number: &str, bits: u8, is_away: &str) -> String {
    let (one, low) = (literal(float::encode(1.0, bits), bits), precision(bits) - 1);
    let (sign, magnitude) = (literal(1 << (bits - 1), bits), format!("(bvand v {})", literal(mask(bits - 1), bits)));
    let exponent = format!("(bvlshr (bvsub {magnitude} {one}) {})", literal(low.into(), bits));
    let fraction = format!("(bvlshr {} {exponent})", literal(mask(low), bits));
    let of_small = format!("(bvor (bvand v {sign}) (ite {is_away} {one} {}))", literal(0, bits));
    let of_large = format!("(let ((m {fraction})) (bvand (ite {is_away} (bvadd v m) v) (bvnot m)))");
    let whole = format!("(let ((v (fp.to_ieee_bv x))) (ite (bvult {magnitude} {one}) {of_small} {of_large}))");
    format!("(let ((x {number})) (ite (or (fp.isNaN x) (fp.isZero x)) x ((_ to_fp {}) {whole})))", format(bits))
}

impl Writer<'_> {
    pub(super) fn float_of_bits(&self, term: Term) -> String {
        format!("((_ to_fp {}) {})", format(self.graph.bits(term)), self.bits(term))
    }

    /// `given` are those of a number, if Z3 is not to compute them.
    pub(super) fn bits_of_float(&self, term: Term, given: Option<&str>) -> String {
        let (number, bits) = (self.number(term), self.graph.bits(term));
        let own = given.map_or_else(|| format!("(fp.to_ieee_bv {number})"), str::to_owned);
        format!("(ite (fp.isNaN {number}) {} {own})", literal(float::encode(f64::NAN, bits), bits))
    }

    /// The number that a term holds, unless it is left open.
    pub(super) fn float(&self, term: Term, operation: Option<(Primitive, [Term; 3])>) -> Option<String> {
        let passes = matches!(operation, Some((Select | FloatNeg | FloatAbs, _)));
        if !passes && !self.is_arithmetic(term) {
            return Some(self.float_of_bits(term));
        }
        let (primitive, [first, second, third]) = operation?;
        let (from, to) = (self.graph.bits(first), self.graph.bits(term));
        let [a, b, c] = [first, second, third].map(|operand| self.number(operand));
        let convert = format!("(_ to_fp {})", format(to));
        let round = if self.graph.mode.toward_zero.contains(to) { "RTZ" } else { "RNE" };
        let extreme = |less: &str, more: &str| {
            let a_is_less = format!("(or (fp.lt {a} {b}) (and (fp.isNegative {a}) (fp.isPositive {b})))");
            format!("(ite (fp.isNaN {a}) {b} (ite (fp.isNaN {b}) {a} (ite {a_is_less} {less} {more})))")
        };
        let integer = |fill: &str| resize(&self.bits(first), from, from.max(8), fill);
        Some(match primitive {
            Select => format!("(ite {} {b} {c})", self.truth(first)),
            FloatNeg => format!("(fp.neg {a})"),
            FloatAbs => format!("(fp.abs {a})"),
            FloatAdd => format!("(fp.add {round} {a} {b})"),
            FloatMul => format!("(fp.mul {round} {a} {b})"),
            FloatDiv => format!("(fp.div {round} {a} {b})"),
            FloatMulAdd => format!("(fp.fma {round} {a} {b} {c})"),
            FloatSqrt => format!("(fp.sqrt RNE {a})"),
            // `fp.min` leaves the order of zeros open.
            FloatMin => extreme(&a, &b),
            FloatMax => extreme(&b, &a),
            Floor if self.reading.is_standard => format!("(fp.roundToIntegral RTN {a})"),
            Ceil if self.reading.is_standard => format!("(fp.roundToIntegral RTP {a})"),
            Trunc if self.reading.is_standard => format!("(fp.roundToIntegral RTZ {a})"),
            Floor => integral(&a, to, "(fp.isNegative x)"),
            Ceil => integral(&a, to, "(fp.isPositive x)"),
            Trunc => integral(&a, to, "false"),
            RoundEven => format!("(fp.roundToIntegral RNE {a})"),
            Scale => {
                let (n, most, least) =
                    (self.bits(second), literal(SCALE_LIMIT, 32), literal(SCALE_LIMIT.wrapping_neg() & mask(32), 32));
                let clamped = format!("(ite (bvsgt {n} {most}) {most} (ite (bvslt {n} {least}) {least} {n}))");
                let exponent = extract(&format!("(bvadd {clamped} {})", literal(WIDE_BIAS, 32)), WIDE_EXPONENT - 1, 0);
                let power = format!("(fp #b0 {exponent} {})", literal(0, precision(to) - 1));
                format!("({convert} {round} (fp.mul RNE {} {power}))", widened(&a, to))
            }
            FloatToFloat | FloatToFloatTowardZero if from == to => a,
            FloatToFloat => format!("({convert} RNE {a})"),
            FloatToFloatTowardZero => format!("({convert} RTZ {a})"),
            SignedToFloat => format!("({convert} {round} {})", integer("sign")),
            UnsignedToFloat => format!("((_ to_fp_unsigned {}) {round} {})", format(to), integer("zero")),
            _ => unreachable!("`{}` is left open, or gives bits", primitive.name()),
        })
    }

    pub(super) fn integer_of_float(&self, primitive: Primitive, operand: Term, to: u8) -> String {
        let (a, from, zero) = (self.number(operand), self.graph.bits(operand), literal(0, to));
        // A limit that the format lacks becomes infinity, and every finite number is then within it.
        let limit =
            |number: f64| format!("((_ to_fp {}) {})", format(from), literal(float::encode(number, from), from));
        let whole = |name: &str| extract(&format!("((_ {name} {}) RTZ {a})", to.max(8)), to - 1, 0);
        let half = libm::scalbn(0.5, to.into());
        match primitive {
            FloatToSigned => {
                let (most, least) = (literal(mask(to) >> 1, to), literal(1 << (to - 1), to));
                let below = format!("(ite (fp.leq {a} {}) {least} {})", limit(-half), whole("fp.to_sbv"));
                format!("(ite (fp.isNaN {a}) {zero} (ite (fp.geq {a} {}) {most} {below}))", limit(half))
            }
            FloatToUnsigned => {
                let below = format!("(ite (fp.geq {a} {}) {} {zero})", limit(1.0), whole("fp.to_ubv"));
                format!("(ite (fp.geq {a} {}) {} {below})", limit(2.0 * half), literal(mask(to), to))
            }
            _ => {
                let (wide, low) = (format!("(fp.to_ieee_bv {})", widened(&a, from)), precision(from) - 1);
                let field = resize(&extract(&wide, low + WIDE_EXPONENT - 1, low), WIDE_EXPONENT, to, "zero");
                format!(
                    "(ite (or (fp.isNormal {a}) (fp.isSubnormal {a})) (bvsub {field} {}) {zero})",
                    literal(WIDE_BIAS - 1, to)
                )
            }
        }
    }
}
