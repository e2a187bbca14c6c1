//! Products and quotients of two unknowns, over the integers.
//!
//! The whole product of two terms `m` and `n` is one more unknown, `pm_n`. Linear facts tie it to its factors and to
//! other products, so the solver needs no theory of multiplication.

use std::collections::BTreeSet;

use rules_runtime::internal::Primitive::*;

use super::Writer;
use super::linear::power;
use crate::bits::mask;
use crate::graph::{Expr, Graph, Term};

/// The most products that are related in pairs.
const RELATED: usize = 48;

/// The pairs of factors that have been declared, each in order.
#[derive(Default)]
pub struct Products(BTreeSet<[Term; 2]>);

impl Products {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl Graph {
    /// What a term is a widened copy of, or else the term.
    pub fn unwidened(&self, term: Term) -> Term {
        self.applied(ZeroExtend, term)
            .map(|[narrow, ..]| narrow)
            .filter(|&it| self.bits(it) < self.bits(term))
            .unwrap_or(term)
    }

    /// The factors of a product whose upper half is kept, unless one is a constant.
    pub fn long_product(&self, term: Term) -> Option<[Term; 2]> {
        let half = |factor: Term| {
            let [narrow, ..] = self.applied(ZeroExtend, factor).or(self.applied(SignExtend, factor))?;
            (2 * self.bits(narrow) == self.bits(term)).then_some(narrow)
        };
        match self.node(term) {
            Expr::Apply(UnsignedMulHigh | SignedMulHigh, [a, b, _]) if self.value(b).is_none() => Some([a, b]),
            Expr::Apply(Mul, [a, b, _]) => Some([half(a)?, half(b)?]),
            _ => None,
        }
    }

    /// Whether a term is computed from a quotient by `divisor`. Its product with that follows from the quotient's, and
    /// more facts about it only slow the solver.
    fn is_reciprocal(&self, term: Term, divisor: Term) -> bool {
        self.applied(UnsignedDiv, term).is_none() && self.divisors(term).contains(&divisor)
    }

    /// The unknowns by which something is divided on the way to a term.
    pub fn divisors(&self, term: Term) -> BTreeSet<Term> {
        let divisors = self.cone(&[term]).into_iter().filter_map(|part| Some(self.applied(UnsignedDiv, part)?[1]));
        divisors.filter(|&divisor| self.value(divisor).is_none()).map(|divisor| self.unwidened(divisor)).collect()
    }
}

impl Writer<'_> {
    /// The value of a term that multiplies two unknowns.
    pub(super) fn product_body(&mut self, term: Term) -> Option<String> {
        let (graph, bits) = (self.graph, self.graph.bits(term));
        let Expr::Apply(primitive, [a, b, _]) = graph.node(term) else { return None };
        let (whole, ones) = (power(bits.into()), mask(bits));
        let lifted = |value: String| format!("(let ((v {value})) (ite (< v 0) (+ v {whole}) v))");
        let are_signed = [a, b].iter().all(|&factor| graph.applied(SignExtend, factor).is_some());
        Some(match (primitive, graph.long_product(term)) {
            _ if bits == 1 => return None,
            (UnsignedMulHigh, _) => format!("(div {} {whole})", self.product(a, b)),
            (SignedMulHigh, _) => lifted(format!("(div {} {whole})", self.signed_product(a, b))),
            (Mul, Some([a, b])) if are_signed => lifted(self.signed_product(a, b)),
            (Mul, _) => {
                let (product, [a, b]) = (self.product(a, b), [a, b].map(|factor| self.unsigned(factor)));
                let negated = |value: &str| lifted(format!("(- {value})"));
                let wrapped = format!(
                    "(ite (= {a} {ones}) {} (ite (= {b} {ones}) {} (mod {product} {whole})))",
                    negated(&b),
                    negated(&a)
                );
                format!("(ite (< {product} {whole}) {product} {wrapped})")
            }
            _ => return None,
        })
    }

    /// What is known of a term that has no body.
    pub(super) fn constrain(&mut self, term: Term) {
        let (graph, bits) = (self.graph, self.graph.bits(term));
        let Expr::Apply(primitive, [first, second, _]) = graph.node(term) else { return };
        let [a, b, own] = [first, second, term].map(|it| self.unsigned(it));
        if let Some(name) = [(And, "and"), (Or, "or"), (Xor, "xor")]
            .into_iter()
            .find_map(|(it, name)| (it == primitive).then_some(name))
        {
            let [x, y, result] = [&a, &b, &own].map(|value| format!("(>= {value} {})", power(u32::from(bits) - 1)));
            self.assert(&format!("(= {result} ({name} {x} {y}))"));
        }
        let common = match primitive {
            UnsignedDiv => {
                let rest = format!("(- {a} {})", self.product(term, second));
                return self.assert(&format!("(ite (= {b} 0) (= {own} 0) (< (- 1) {rest} {b}))"));
            }
            And => own,
            Or => format!("(- (+ {a} {b}) {own})"),
            _ => return,
        };
        self.assert(&format!(
            "(and (<= 0 {common} {a}) (<= {common} {b}) (<= (+ {a} {b}) (+ {common} {})))",
            mask(bits)
        ));
        for (term, other) in [(first, &b), (second, &a)] {
            if let Some(count) = graph.applied(ShiftLeft, term).and_then(|[_, count, _]| graph.value(count)) {
                self.assert(&format!("(=> (< {other} {}) (= {common} 0))", power(count as u32 % u32::from(bits))));
            }
            if graph.applied(Add, term).is_some_and(|[_, step, _]| graph.value(step) == Some(mask(bits))) {
                let (less, is_power) = (self.unsigned(term), is_power_of_two(other, bits));
                self.assert(&format!("(=> (= {other} (+ {less} 1)) (= (= {common} 0) {is_power}))"));
            }
        }
    }

    fn signed_product(&mut self, a: Term, b: Term) -> String {
        let (product, whole) = (self.product(a, b), power(self.graph.bits(a).into()));
        let ([x, y], unsigned) = ([a, b].map(|factor| self.signed(factor)), self.unsigned(a));
        format!("(- {product} (ite (< {y} 0) (* {whole} {unsigned}) 0) (ite (< {x} 0) (* {whole} {y}) 0))")
    }

    /// The whole product of the unsigned values.
    fn product(&mut self, a: Term, b: Term) -> String {
        let graph = self.graph;
        let mut factors = [a, b].map(|factor| graph.unwidened(factor));
        factors.sort();
        if factors.iter().any(|&factor| graph.value(factor).is_some()) {
            return format!("(* {} {})", self.unsigned(a), self.unsigned(b));
        }
        let name = format!("p{}_{}", self.numbers[factors[0].index()], self.numbers[factors[1].index()]);
        if self.products.0.insert(factors) {
            self.introduce(&name, "Int", None);
            for [own, other] in
                [factors, [factors[1], factors[0]]].into_iter().filter(|&[own, other]| !graph.is_reciprocal(other, own))
            {
                let (x, y, bits) = (self.unsigned(own), self.unsigned(other), graph.bits(own));
                self.assert(&format!("(<= 0 {name} (* {} {y}))", mask(bits)));
                // A quotient is often cut to a narrower size.
                let sizes = [8, 16, 32, 64]
                    .into_iter()
                    .filter(|&size| size < bits && graph.applied(UnsignedDiv, own).is_some());
                for step in [0, 1, bits - 1]
                    .into_iter()
                    .chain(sizes)
                    .map(|size| power(size.into()))
                    .chain([mask(bits).to_string()])
                {
                    self.assert(&format!(
                        "(ite (< {x} {step}) (<= {name} (* (- {step} 1) {y})) (>= {name} (* {step} {y})))"
                    ));
                }
                let is_choice =
                    graph.applied(Select, own).is_some_and(|[_, a, b]| graph.value(a).and(graph.value(b)).is_some());
                if graph.divisors(own).contains(&other) || graph.applied(SignExtend, own).is_some() || is_choice {
                    self.distribute(&name, own, other);
                }
            }
        }
        name
    }

    /// Where a factor is a sum of multiples of its operands, the product is that sum of theirs.
    fn distribute(&mut self, name: &str, factor: Term, other: Term) {
        let (graph, bits) = (self.graph, self.graph.bits(factor));
        let Expr::Apply(primitive, [a, b, c]) = graph.node(factor) else { return };
        let (one, minus, whole) =
            (|term: Term| ("1".to_owned(), term), |term: Term| ("(- 1)".to_owned(), term), power(bits.into()));
        let (sums, carry) = match (primitive, graph.value(b)) {
            (Add, _) => (vec![vec![one(a), one(b)]], Some(format!("(- {whole})"))),
            (Sub, _) => (vec![vec![one(a), minus(b)]], Some(whole)),
            (SignExtend, _) => (vec![vec![one(a)]], Some(format!("(- {whole} {})", power(graph.bits(a).into())))),
            (ZeroExtend, _) => (vec![vec![one(a)]], None),
            (Or, _) => (vec![vec![one(a), one(b)]], None),
            (Select, _) => (vec![vec![one(b)], vec![one(c)]], None),
            (ShiftLeft, Some(count)) => (vec![vec![(power(count as u32 % u32::from(bits)), a)]], None),
            _ => return,
        };
        for sum in sums {
            let values =
                String::from_iter(sum.iter().map(|(times, term)| format!(" (* {times} {})", self.unsigned(*term))));
            let products = String::from_iter(
                sum.iter().map(|(times, term)| format!(" (* {times} {})", self.product(*term, other))),
            );
            let [x, y] = [factor, other].map(|term| self.unsigned(term));
            for rest in carry.as_deref().into_iter().chain(["0"]) {
                self.assert(&format!("(=> (= {x} (+ {rest}{values})) (= {name} (+ (* {rest} {y}){products})))"));
            }
        }
    }

    /// The facts about several products, once all terms are written.
    pub(super) fn relate_products(&mut self, cone: &[Term]) {
        let graph = self.graph;
        let plain = self.products.0.iter().filter(|&&[a, b]| !graph.is_reciprocal(b, a)).take(RELATED);
        let pairs = Vec::from_iter(plain.flat_map(|&[a, b]| [[a, b], [b, a]]));
        for (&[a, shared], &[b, _]) in pairs
            .iter()
            .flat_map(|one| pairs.iter().filter(|it| it[1] == one[1] && it[0] != one[0]).map(move |it| (one, it)))
        {
            let ([x, z, y], [xy, zy]) =
                ([a, b, shared].map(|it| self.unsigned(it)), [a, b].map(|it| self.product(it, shared)));
            self.assert(&format!("(and (=> (>= {x} {z}) (>= {xy} {zy})) (ite (> {x} {z}) (>= {xy} (+ {zy} {y})) (=> (>= (+ {x} 1) {z}) (>= (+ {xy} {y}) {zy}))))"));
        }
        let counts = cone.iter().filter_map(|&term| {
            let [shifted, count, _] =
                graph.applied(UnsignedShiftRight, term).or(graph.applied(SignedShiftRight, term))?;
            // Theorems for the count of any other shift, such as one that takes a sign, only slow the solver.
            let has_product = graph.cone(&[shifted]).into_iter().any(|part| graph.long_product(part).is_some());
            graph.value(count).filter(|_| has_product)
        });
        let counts = BTreeSet::from_iter(counts.chain([0]));
        for [x, reciprocal] in
            cone.iter().filter_map(|&term| graph.long_product(term)).flat_map(|[a, b]| [[a, b], [b, a]])
        {
            let (own, bits) = (graph.cone(&[reciprocal]), graph.bits(x));
            // A reciprocal follows from the divisor alone.
            let is_foreign =
                |dividend: Term| graph.inputs(&graph.cone(&[dividend])).any(|(input, _)| !own.contains(&input));
            let quotients = cone
                .iter()
                .filter(|&&it| graph.applied(UnsignedDiv, it).is_some_and(|[dividend, ..]| is_foreign(dividend)));
            for &quotient in quotients {
                for divisor in graph.divisors(reciprocal) {
                    for &count in counts.range(..u128::from(bits)) {
                        self.reciprocal_theorems([x, reciprocal, divisor, quotient], count as u32);
                    }
                }
            }
        }
    }

    /// When `x * m`, cut by `k = 2^(bits + count)`, is the quotient `q` of `n` by `d`.
    ///
    /// With `m * d = k + e` and the remainder `r`, `(x * m - q * k) * d = x * e + (x - n + r) * k`. So it is, where that
    /// is from 0 to below `k * d`. Granlund and Montgomery (1994) round `m` up, and Robison (2005) down.
    fn reciprocal_theorems(&mut self, [factor, reciprocal, divisor, quotient]: [Term; 4], count: u32) {
        let (bits, operands) = (self.graph.bits(factor), self.graph.operands(quotient));
        let [x, m, d, q, n, own] =
            [factor, reciprocal, divisor, quotient, operands[0], operands[1]].map(|it| self.unsigned(it));
        let (xm, md, whole, step) =
            (self.product(factor, reciprocal), self.product(reciprocal, divisor), power(bits.into()), power(count));
        let (k, signed) = (format!("(* {whole} {step})"), self.signed(factor));
        let theorems = [
            format!("(=> (and (= {x} {n}) (<= 0 e {step})) (< (- 1) g {k}))"),
            format!("(=> (and (= {x} (+ {n} 1)) (<= (- {step}) e (- 1))) (< (- 1) g {k}))"),
            // The greatest `n` is no multiple of `d`, since that would make `e + step` one.
            format!("(=> (and (= {x} {n} {}) (< (- {step}) e 0) (<= {step} {d})) (< (- 1) g {k}))", mask(bits)),
            format!("(=> (and (= {x} {n}) (<= (- (* {step} {d})) e 0)) (< (- {k}) g {k}))"),
            // A signed `x` is half as great, and a negative one gives one less than the negated quotient.
            format!("(=> (and (= {signed} {n}) (<= 0 e (* 2 {step}))) (< (- 1) g {k}))"),
            format!(
                "(=> (and (= {signed} (- {n})) (< {signed} 0) (<= 1 e (* 2 {step}))) (<= (- {k}) (+ {xm} (* {k} {q}) (- (* {whole} {m}))) (- 1)))"
            ),
            format!("(=> (= e 0) {})", is_power_of_two(&d, self.graph.bits(divisor))),
        ];
        self.assert(&format!(
            "(let ((e (- {md} {k})) (g (- {xm} (* {k} {q})))) (=> (and (= {d} {own}) (> {d} 0)) (and {})))",
            theorems.join(" ")
        ));
    }
}

fn is_power_of_two(value: &str, bits: u8) -> String {
    format!("(or false{})", String::from_iter((0..bits).map(|bit| format!(" (= {value} {})", power(bit.into())))))
}
