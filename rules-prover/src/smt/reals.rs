//! The float primitives over the reals. Where a term has no value, it may have any.

use rules_runtime::internal::Primitive::{self, *};

use super::Writer;
use super::integers::extract;
use crate::bits::{float, mask};
use crate::graph::Term;
use crate::reals::is_rounded;

/// The most transcendental terms that are related in pairs.
const RELATED_ATOMS: usize = 16;
/// The greatest denominator of a fraction that a rounded constant may stand for.
const DENOMINATOR: u32 = 65_535;

/// A transcendental term, which the solver knows only through a few facts.
#[derive(Clone)]
pub enum Atom {
    /// `power` is two to the power of `exponent`, if it is positive.
    Exponential { exponent: String, power: String },
    /// Some other function, with the same value for the same operands.
    Function { primitive: Primitive, operands: [String; 2], value: String },
}

/// Every digit of a finite number.
fn decimal(number: f64) -> String {
    let digits = format!("{}0", format!("{:.1074}", number.abs()).trim_end_matches('0'));
    if number < 0.0 { format!("(- {digits})") } else { digits }
}

fn magnitude(number: &str) -> String {
    format!("(ite (< {number} 0.0) (- {number}) {number})")
}

/// As an `Int`.
fn truncated(number: &str) -> String {
    format!("(ite (< {number} 0.0) (- (to_int (- {number}))) (to_int {number}))")
}

impl Writer<'_> {
    pub(super) fn real_constant(&self, value: u128, bits: u8) -> String {
        let number = float::decode(value, bits);
        let fraction = |denominator: f64| {
            let numerator = (number * denominator).round();
            let fits = float::encode(numerator / denominator, bits) == value;
            fits.then(|| format!("(/ {} {})", decimal(numerator), decimal(denominator)))
        };
        let stands_for_fraction = self.reading.simple_fractions && is_rounded(value, bits);
        let simplest = (2..=DENOMINATOR).take_while(|_| stands_for_fraction).map(f64::from).find_map(fraction);
        // A term that reads an infinity or NaN has no value, so any number will do.
        simplest.unwrap_or_else(|| decimal(if number.is_finite() { number } else { 0.0 }))
    }

    pub(super) fn compare_reals(&self, primitive: Primitive, a: Term, b: Term) -> String {
        if [a, b].iter().any(|&side| self.graph.number(side).is_some_and(|number| !number.is_finite())) {
            let [a, b] = [a, b].map(|side| self.graph.number(side).unwrap_or(0.0).to_bits());
            return (primitive.apply(64, 1, [a, b, 0]) == 1).to_string();
        }
        let relation = match primitive {
            FloatEqual => "=",
            FloatLess => "<",
            _ => "<=",
        };
        format!("({relation} {} {})", self.number(a), self.number(b))
    }

    /// The `Int` that a conversion from a real gives.
    fn whole_part(&self, primitive: Primitive, operand: Term, to: u8) -> String {
        let (whole, most) = (truncated(&self.number(operand)), mask(to) >> u8::from(primitive == FloatToSigned));
        let least = if primitive == FloatToSigned { format!("(- {})", most + 1) } else { "0".to_owned() };
        format!("(let ((n {whole})) (ite (< n {least}) {least} (ite (> n {most}) {most} n)))")
    }

    /// Defines the bits of a conversion from a real.
    pub(super) fn define_whole_part(&mut self, term: Term, primitive: Primitive, operand: Term) {
        let value = self.sum_of_bits(term, primitive == FloatToSigned);
        self.assert(&format!("(= {value} {})", self.whole_part(primitive, operand, self.graph.bits(term))));
    }

    /// The `Int` that some bits hold. Z3 ignores its resource limit while it works on `bv2nat`.
    fn sum_of_bits(&self, term: Term, is_signed: bool) -> String {
        let (bits, size) = (self.bits(term), self.graph.bits(term));
        let part = |bit: u8| {
            let sign = if is_signed && bit == size - 1 { "-" } else { "+" };
            format!(" (ite (= {} #b1) ({sign} 0 {}) 0)", extract(&bits, bit, bit), 1_u128 << bit)
        };
        format!("(+ 0{})", (0..size).map(part).collect::<String>())
    }

    fn integer_value(&self, term: Term, is_signed: bool) -> String {
        let conversion = if is_signed { FloatToSigned } else { FloatToUnsigned };
        match self.graph.applied(conversion, term) {
            Some([a, ..]) => self.whole_part(conversion, a, self.graph.bits(term)),
            None => self.sum_of_bits(term, is_signed),
        }
    }

    pub(super) fn define_real(&mut self, term: Term, operation: Option<(Primitive, [Term; 3])>) {
        let name = self.name('f', term);
        let Some((primitive, operands @ [first, ..])) = operation else { return self.introduce(&name, "Real", None) };
        let [a, b, c] = operands.map(|operand| self.number(operand));
        let body = match primitive {
            Select => Some(format!("(ite {} {b} {c})", self.truth(first))),
            FloatNeg => Some(format!("(- {a})")),
            FloatAbs => Some(magnitude(&a)),
            FloatAdd => Some(format!("(+ {a} {b})")),
            FloatMul => Some(format!("(* {a} {b})")),
            FloatDiv => Some(format!("(/ {a} {b})")),
            FloatMin => Some(format!("(ite (< {a} {b}) {a} {b})")),
            FloatMax => Some(format!("(ite (< {a} {b}) {b} {a})")),
            Floor => Some(format!("(to_real (to_int {a}))")),
            Ceil => Some(format!("(- (to_real (to_int (- {a}))))")),
            Trunc => Some(format!("(to_real {})", truncated(&a))),
            RoundEven => Some(format!(
                "(let ((n (to_int (+ {a} 0.5)))) (to_real (ite (= (to_real n) (+ {a} 0.5)) (- n (mod n 2)) n)))"
            )),
            FloatToFloat | FloatToFloatTowardZero => Some(a.clone()),
            SignedToFloat | UnsignedToFloat => {
                Some(format!("(to_real {})", self.integer_value(first, primitive == SignedToFloat)))
            }
            // What is left is transcendental, a root, or the bits of an integer.
            _ => None,
        };
        self.introduce(&name, "Real", body);
        match primitive {
            FloatSqrt => self.assert(&format!("(=> (>= {a} 0.0) (and (>= {name} 0.0) (= (* {name} {name}) {a})))")),
            Exp2 => {
                self.assert(&format!("(> {name} 0.0)"));
                self.atoms.push(Atom::Exponential { exponent: a, power: name });
            }
            Log2 => self.atoms.push(Atom::Exponential { exponent: name, power: magnitude(&a) }),
            Sin | Cos => {
                self.assert(&format!("(<= (- 1.0) {name} 1.0)"));
                self.atoms.push(Atom::Function { primitive, operands: [a, "0.0".to_owned()], value: name });
            }
            Pow => self.atoms.push(Atom::Function { primitive, operands: [a, b], value: name }),
            _ => {}
        }
    }

    pub(super) fn relate_atoms(&mut self) {
        let mut atoms = std::mem::take(&mut self.atoms);
        atoms.truncate(RELATED_ATOMS);
        let one = Atom::Exponential { exponent: "0.0".to_owned(), power: "1.0".to_owned() };
        for (index, atom) in atoms.iter().enumerate() {
            atoms[..index]
                .iter()
                .chain([&one])
                .filter_map(|other| relation(atom, other))
                .for_each(|fact| self.assert(&fact));
        }
    }
}

fn relation(first: &Atom, second: &Atom) -> Option<String> {
    match (first, second) {
        (Atom::Exponential { exponent: x, power: p }, Atom::Exponential { exponent: y, power: q }) => Some(format!(
            "(=> (and (> {p} 0.0) (> {q} 0.0)) (and (= (< {x} {y}) (< {p} {q})) (= (= {x} {y}) (= {p} {q}))))"
        )),
        (
            Atom::Function { primitive: f, operands: [a, b], value: v },
            Atom::Function { primitive: g, operands: [c, d], value: w },
        ) => {
            let conclusion = match (f, g) {
                (Sin, Cos) | (Cos, Sin) => format!("(= (+ (* {v} {v}) (* {w} {w})) 1.0)"),
                _ => (f == g).then(|| format!("(= {v} {w})"))?,
            };
            Some(format!("(=> (and (= {a} {c}) (= {b} {d})) {conclusion})"))
        }
        _ => None,
    }
}
