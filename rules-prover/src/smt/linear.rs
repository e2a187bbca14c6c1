//! A query over bits, as one over the integers. A quotient or high product by a constant is linear there, where its
//! circuit is beyond the solver: a wrong 64-bit multiplier for a division is found in milliseconds.
//!
//! A term `n` is `bn`: its unsigned value, or a `Bool` if it has one bit. What is not linear may have any value
//! that the facts about [products](super::products) allow.

use rules_runtime::internal::Primitive::{self, *};
use rustc_hash::FxHashMap;

use super::{Reading, Script, Writer};
use crate::bits::{mask, signed};
use crate::graph::{Expr, Term};
use crate::query::Query;

/// The most runs of ones in a mask.
const RUNS: u32 = 4;

/// Whether the integers are worth a try: it has a quotient, a remainder or the upper half of a product.
pub fn suits_integers(query: &Query) -> bool {
    let graph = &query.graph;
    query.cone().into_iter().any(|term| match graph.node(term) {
        Expr::Apply(UnsignedDiv | UnsignedRem | SignedDiv | SignedRem | UnsignedMulHigh | SignedMulHigh, _) => true,
        // The simplifier writes a narrow high product so.
        Expr::Apply(UnsignedShiftRight | SignedShiftRight, [a, ..]) => {
            graph.long_product(a).is_some()
                || graph.applied(Mul, a).is_some_and(|[_, factor, _]| graph.value(factor).is_some())
        }
        _ => false,
    })
}

/// The query with every division by an unknown in terms of the unsigned quotient.
fn with_unsigned_quotients(query: &Query) -> Query {
    let (mut graph, mut copies) = (query.graph.clone(), FxHashMap::default());
    for term in query.cone() {
        let Expr::Apply(primitive @ (UnsignedRem | SignedDiv | SignedRem), [a, b, _]) = graph.node(term) else {
            continue;
        };
        if graph.value(b).is_none() {
            let [a, b] = [a, b].map(|operand| graph.substitute(operand, &mut copies));
            let result = graph.by_unsigned_quotient(primitive, a, b);
            copies.insert(term, result);
        }
    }
    let tests = query.tests.iter().map(|&test| graph.substitute(test, &mut copies)).collect();
    Query { graph, tests }
}

/// Two to a power of at most 128.
pub(super) fn power(exponent: u32) -> String {
    1_u128.checked_shl(exponent).map_or_else(|| format!("(+ {} 1)", u128::MAX), |power| power.to_string())
}

fn number(value: i128) -> String {
    if value < 0 { format!("(- {})", value.unsigned_abs()) } else { value.to_string() }
}

impl Script {
    /// The query over the integers. An example may be none of the query, and must be replayed.
    ///
    /// With another `seed`, Z3 goes through the facts about products in another order.
    pub fn linear(query: &Query, seed: usize) -> Script {
        let query = with_unsigned_quotients(query);
        let (graph, cone) = (&query.graph, query.cone());
        let mut writer = Writer::new(graph, Reading::default());
        for (number, &term) in cone.iter().filter(|&&term| graph.value(term).is_none()).enumerate() {
            writer.numbers[term.index()] = number;
            let (name, bits) = (writer.name('b', term), graph.bits(term));
            let body = writer.linear_body(term).or_else(|| writer.product_body(term));
            let needs_bounds = body.is_none() && bits > 1;
            writer.introduce(&name, if bits == 1 { "Bool" } else { "Int" }, body);
            if needs_bounds {
                writer.assert(&format!("(<= 0 {name} {})", mask(bits)));
                writer.constrain(term);
            }
        }
        writer.relate_products(&cone);
        // Z3's older simplex is the quicker on the many bounds of products.
        let check = if writer.products.is_empty() {
            "(check-sat)"
        } else {
            &format!("(check-sat-using (using-params smt :arith.solver 2 :random_seed {seed}))")
        };
        writer.finish(&query.tests, &cone, check, "ALL")
    }
}

impl Writer<'_> {
    pub(super) fn unsigned(&self, term: Term) -> String {
        match (self.graph.value(term), self.graph.bits(term)) {
            (Some(value), _) => value.to_string(),
            (None, 1) => format!("(ite {} 1 0)", self.name('b', term)),
            (None, _) => self.name('b', term),
        }
    }

    pub(super) fn signed(&self, term: Term) -> String {
        let (value, bits) = (self.unsigned(term), self.graph.bits(term));
        match self.graph.value(term) {
            Some(constant) => number(signed(constant, bits)),
            None => {
                format!("(ite (< {value} {}) {value} (- {value} {}))", power(u32::from(bits) - 1), power(bits.into()))
            }
        }
    }

    fn linear_body(&self, term: Term) -> Option<String> {
        let Expr::Apply(primitive, operands @ [a, b, _]) = self.graph.node(term) else { return None };
        Some(match (primitive, self.graph.bits(term)) {
            (And | Or | Xor | Select, 1) => self.integer(primitive, operands, 1),
            (Equal, _) => format!("(= {} {})", self.unsigned(a), self.unsigned(b)),
            (UnsignedLess, _) => format!("(< {} {})", self.unsigned(a), self.unsigned(b)),
            (SignedLess, _) => format!("(< {} {})", self.signed(a), self.signed(b)),
            (_, 1) => format!("(= {} 1)", self.linear_value(primitive, operands, 1)?),
            (_, bits) => self.linear_value(primitive, operands, bits)?,
        })
    }

    fn linear_value(&self, primitive: Primitive, [first, second, third]: [Term; 3], bits: u8) -> Option<String> {
        let (a, b, whole) = (self.unsigned(first), self.unsigned(second), power(bits.into()));
        let (known, from) = (self.graph.value(second), self.graph.bits(first));
        let wrapped = |value: String| format!("(mod {value} {whole})");
        // For a value above minus the modulus. A case split is far cheaper than a remainder.
        let lifted = |value: String| format!("(let ((v {value})) (ite (< v 0) (+ v {whole}) v))");
        let shift = || known.map(|count| power(count as u32 & u32::from(from - 1)));
        let truncated = |divisor: u128| {
            let (magnitude, dividend) = (signed(divisor, from).unsigned_abs(), self.signed(first));
            let quotient =
                format!("(let ((n {dividend})) (ite (< n 0) (- (div (- n) {magnitude})) (div n {magnitude})))");
            (quotient, magnitude)
        };
        let least = |a_value: String, b_value: String, [if_less, otherwise]: [&str; 2]| {
            format!("(ite (< {a_value} {b_value}) {if_less} {otherwise})")
        };
        Some(match (primitive, known) {
            (Select, _) => format!("(ite {} {b} {})", self.truth(first), self.unsigned(third)),
            (Add, _) => lifted(format!("(- (+ {a} {b}) {whole})")),
            (Sub, _) => lifted(format!("(- {a} {b})")),
            (Mul, Some(factor)) if factor == mask(bits) => lifted(format!("(- {a})")),
            (Mul, Some(_)) if self.fits(first, known?, bits) => format!("(* {a} {b})"),
            (Mul, Some(_)) => wrapped(format!("(* {} {})", self.signed(first), self.signed(second))),
            (UnsignedMulHigh, Some(_)) => format!("(div (* {a} {b}) {whole})"),
            (SignedMulHigh, Some(_)) => {
                lifted(format!("(div (* {} {}) {whole})", self.signed(first), self.signed(second)))
            }
            (UnsignedDiv | UnsignedRem | SignedDiv | SignedRem, Some(0)) => "0".to_owned(),
            (UnsignedDiv, Some(_)) => format!("(div {a} {b})"),
            (UnsignedRem, Some(_)) => format!("(mod {a} {b})"),
            (SignedDiv, Some(divisor)) => {
                lifted(format!("(* {} {})", number(signed(divisor, from).signum()), truncated(divisor).0))
            }
            (SignedRem, Some(divisor)) => {
                let (quotient, magnitude) = truncated(divisor);
                lifted(format!("(- {} (* {magnitude} {quotient}))", self.signed(first)))
            }
            (ShiftLeft, Some(_)) => wrapped(format!("(* {a} {})", shift()?)),
            (UnsignedShiftRight, Some(_)) => format!("(div {a} {})", shift()?),
            (SignedShiftRight, Some(count)) if count == u128::from(from - 1) => {
                format!("(ite (< {a} {}) 0 {})", shift()?, mask(bits))
            }
            (SignedShiftRight, Some(_)) => lifted(format!("(div {} {})", self.signed(first), shift()?)),
            (And, Some(kept)) => masked(&a, kept, bits)?,
            (Or, Some(set)) => format!("(- (+ {a} {b}) {})", masked(&a, set, bits)?),
            (Xor, Some(flipped)) => format!("(- (+ {a} {b}) (* 2 {}))", masked(&a, flipped, bits)?),
            (UnsignedMin, _) => least(a.clone(), b.clone(), [&a, &b]),
            (UnsignedMax, _) => least(a.clone(), b.clone(), [&b, &a]),
            (SignedMin, _) => least(self.signed(first), self.signed(second), [&a, &b]),
            (SignedMax, _) => least(self.signed(first), self.signed(second), [&b, &a]),
            (LeadingZeros, _) => (0..from).fold(from.to_string(), |lower, bit| {
                format!("(ite (>= {a} {}) {} {lower})", power(bit.into()), from - 1 - bit)
            }),
            (ZeroExtend | SignExtend, _) if bits < from => wrapped(a),
            (ZeroExtend, _) => a,
            (SignExtend, _) => lifted(self.signed(first)),
            _ => return None,
        })
    }

    /// Whether the product of a widened term and a constant cannot wrap.
    fn fits(&self, term: Term, factor: u128, bits: u8) -> bool {
        let greatest = mask(self.graph.bits(self.graph.unwidened(term)));
        greatest.checked_mul(factor).is_some_and(|product| product <= mask(bits))
    }
}

/// The bits of `value` that are set in `kept`, as a sum over its runs of ones.
fn masked(value: &str, kept: u128, bits: u8) -> Option<String> {
    let below = |bit: u32| match bit {
        0 => "0".to_owned(),
        _ if bit >= bits.into() => value.to_owned(),
        _ => format!("(mod {value} {})", power(bit)),
    };
    let (mut rest, mut sum) = (kept, "(+ 0 0".to_owned());
    for _ in (0..RUNS).take_while(|_| kept != 0) {
        let start = rest.trailing_zeros();
        let end = start + (rest >> start).trailing_ones();
        sum += &format!(" (- {} {})", below(end), below(start));
        rest &= u128::MAX.unbounded_shl(end);
        if rest == 0 {
            break;
        }
    }
    (rest == 0).then(|| sum + ")")
}
