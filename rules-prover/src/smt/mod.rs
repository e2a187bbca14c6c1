//! Queries in SMT-LIB. Names are numbered, so no text of a rule file reaches the solver.
//!
//! A term `n` has up to two forms: `bn`, its bits (a `Bool` if it has one bit), and `fn`, the number that it holds.
//! Only the forms that are read are written, and so arithmetic stays within the solver's theory of floats or reals.

mod floats;
mod integers;
mod linear;
mod products;
mod reals;
#[cfg(test)]
mod tests;

use rules_runtime::internal::Primitive::{self, *};

use crate::bits::{float, is_float_size, mask};
use crate::graph::{Expr, Graph, Laws, Term, is_float_arithmetic, reads_float};
use crate::query::Query;
pub use linear::suits_integers;

/// How far to depart from a query's exact meaning.
#[derive(Clone, Copy, Default)]
pub struct Reading<'a> {
    /// The terms that may have any value. Transcendentals always may.
    pub unknowns: &'a [Term],
    /// Over the reals, whether a rounded constant is the simplest fraction that rounds to it.
    pub simple_fractions: bool,
    /// Whether to do without Z3's own conversion of a float to its bits.
    pub is_standard: bool,
}

pub struct Script {
    /// Declarations and assertions.
    pub text: String,
    /// The command that decides them.
    pub check: String,
    logic: &'static str,
    /// The name of each input that they mention.
    pub names: Vec<String>,
    /// For each name, its place in an assignment and its size.
    inputs: Vec<(usize, u8)>,
}

#[derive(Clone, Copy, Default)]
struct Forms {
    bits: bool,
    number: bool,
}

struct Writer<'a> {
    graph: &'a Graph,
    reading: Reading<'a>,
    /// Terms are numbered as they are written, so that equal queries have equal text.
    numbers: Vec<usize>,
    forms: Vec<Forms>,
    text: String,
    atoms: Vec<reals::Atom>,
    products: products::Products,
}

pub fn is_transcendental(primitive: Primitive) -> bool {
    matches!(primitive, Exp2 | Log2 | Sin | Cos | Pow)
}

fn literal(value: u128, bits: u8) -> String {
    format!("(_ bv{value} {bits})")
}

impl Script {
    pub fn new(query: &Query, reading: Reading<'_>) -> Script {
        let (graph, cone) = (&query.graph, query.cone());
        let mut writer = Writer::new(graph, reading);
        query.tests.iter().for_each(|test| writer.forms[test.index()].bits = true);
        cone.iter().rev().for_each(|&term| writer.demand_operands(term));
        let is_written = |term: &Term| writer.forms[term.index()].bits || writer.forms[term.index()].number;
        let written: Vec<Term> = cone.iter().copied().filter(is_written).collect();
        for (number, &term) in written.iter().filter(|&&term| graph.value(term).is_none()).enumerate() {
            writer.numbers[term.index()] = number;
            writer.define(term);
        }
        writer.relate_atoms();
        let has_numbers = writer.forms.iter().any(|forms| forms.number);
        let (check, logic) = match graph.laws {
            Laws::Real if has_numbers => ("(check-sat)", "ALL"),
            _ if has_numbers => {
                ("(check-sat-using (then simplify fpa2bv simplify propagate-values bit-blast sat))", "QF_BVFP")
            }
            _ => ("(check-sat-using qfbv)", "QF_BV"),
        };
        writer.finish(&query.tests, &written, check, logic)
    }

    pub fn has_floats(&self) -> bool {
        self.logic == "QF_BVFP"
    }

    /// As a whole file, for any solver.
    pub fn standalone(&self) -> String {
        format!("(set-logic {})\n{}(check-sat)\n", self.logic, self.text)
    }

    /// `base`, with the values that the solver printed for [`Script::names`]. Reals are rounded.
    pub fn assignment(&self, printed: &[String], base: &[u128]) -> Option<Vec<u128>> {
        let mut assignment = base.to_vec();
        for (line, &(index, bits)) in printed.iter().zip(&self.inputs) {
            let word = line.split([' ', '(', ')', '?']).rfind(|word| !word.is_empty())?;
            let value = match (word, word.split_at_checked(2)) {
                ("true" | "false", _) => u128::from(word == "true"),
                (_, Some(("#x", digits))) => u128::from_str_radix(digits, 16).ok()?,
                (_, Some(("#b", digits))) => u128::from_str_radix(digits, 2).ok()?,
                // A real has a point.
                _ if !word.contains('.') => word.parse().ok()?,
                _ => float::encode(word.parse::<f64>().ok()? * if line.contains("(-") { -1.0 } else { 1.0 }, bits),
            };
            assignment[index] = value & mask(bits);
        }
        Some(assignment)
    }
}

impl<'a> Writer<'a> {
    fn new(graph: &'a Graph, reading: Reading<'a>) -> Self {
        let (numbers, forms) = (vec![0; graph.len()], vec![Forms::default(); graph.len()]);
        Writer { graph, reading, numbers, forms, text: String::new(), atoms: Vec::new(), products: Default::default() }
    }

    /// Asserts the tests, once the terms that they need are `written`.
    fn finish(mut self, tests: &[Term], written: &[Term], check: &str, logic: &'static str) -> Script {
        tests.iter().for_each(|&test| self.assert(&self.truth(test)));
        let name =
            |term: Term| self.name(if self.is_real() && self.forms[term.index()].number { 'f' } else { 'b' }, term);
        let (names, inputs) =
            self.graph.inputs(written).map(|(term, index)| (name(term), (index, self.graph.bits(term)))).unzip();
        Script { text: self.text, check: check.to_owned(), logic, names, inputs }
    }

    fn is_real(&self) -> bool {
        self.graph.laws == Laws::Real
    }

    /// The primitive of a term, unless its value is left open.
    fn operation(&self, term: Term) -> Option<(Primitive, [Term; 3])> {
        let Expr::Apply(primitive, operands) = self.graph.node(term) else { return None };
        let is_open = self.reading.unknowns.contains(&term)
            || if self.is_real() { primitive == Exponent } else { is_transcendental(primitive) }
            || self.reading.is_standard && primitive == Exponent;
        (!is_open).then_some((primitive, operands))
    }

    /// Whether a term is a number first, whose bits follow from that. Selections and signs work on either form.
    fn is_arithmetic(&self, term: Term) -> bool {
        matches!(self.graph.node(term), Expr::Apply(primitive, _) if is_float_arithmetic(primitive))
    }

    /// Whether equal bits are the same as SMT-LIB's equality of floats, which has one NaN.
    fn compares_floats(&self, primitive: Primitive, [a, b, _]: [Term; 3]) -> bool {
        primitive == Equal && !self.is_real() && self.graph.is_canonical(a) && self.graph.is_canonical(b)
    }

    fn demand_operands(&mut self, term: Term) {
        let (operation, mut own) = (self.operation(term), self.forms[term.index()]);
        let passes = matches!(operation, Some((Select | FloatNeg | FloatAbs, _)));
        let is_arithmetic = self.is_arithmetic(term);
        if !passes && !self.is_real() && (own.bits || own.number) {
            *(if is_arithmetic { &mut own.number } else { &mut own.bits }) = true;
            self.forms[term.index()] = own;
        }
        let is_computed = if is_arithmetic { own.number } else { own.bits || passes && own.number };
        let Some((primitive, operands)) = operation.filter(|_| is_computed) else { return };
        for (index, &operand) in self.graph.operands(term).iter().enumerate() {
            let as_number = reads_float(primitive, index) || self.compares_floats(primitive, operands);
            let wanted = match primitive {
                Select if index == 0 => Forms { bits: true, number: false },
                _ if passes => own,
                _ => Forms { bits: !as_number, number: as_number },
            };
            let forms = &mut self.forms[operand.index()];
            *forms = Forms { bits: forms.bits || wanted.bits, number: forms.number || wanted.number };
        }
    }

    fn define(&mut self, term: Term) {
        let (forms, operation, size) = (self.forms[term.index()], self.operation(term), self.graph.bits(term));
        let (is_arithmetic, is_real) = (self.is_arithmetic(term), self.is_real());
        let bits_sort = if size == 1 { "Bool".to_owned() } else { format!("(_ BitVec {size})") };
        match operation {
            _ if !forms.bits || is_arithmetic => {}
            Some((conversion @ (FloatToSigned | FloatToUnsigned), [operand, ..])) if is_real => {
                self.introduce(&self.name('b', term), &bits_sort, None);
                self.define_whole_part(term, conversion, operand);
            }
            _ => {
                let body = operation.map(|(primitive, operands)| self.integer(primitive, operands, size));
                self.introduce(&self.name('b', term), &bits_sort, body);
            }
        }
        if forms.number && is_real {
            self.define_real(term, operation);
        } else if forms.number {
            let sort = format!("(_ FloatingPoint {})", floats::format(size));
            self.introduce(&self.name('f', term), &sort, self.float(term, operation));
        }
        if forms.bits && is_arithmetic {
            let name = self.name('b', term);
            self.introduce(
                &name,
                &bits_sort,
                (!is_real && !self.reading.is_standard).then(|| self.bits_of_float(term, None)),
            );
            if !is_real && self.reading.is_standard {
                let (bits, number) = (self.bits_of_float(term, Some(&name)), self.number(term));
                self.assert(&format!("(and (= {name} {bits}) (= {} {number}))", self.float_of_bits(term)));
            }
        }
    }

    /// Without a body, the name may have any value.
    fn introduce(&mut self, name: &str, sort: &str, body: Option<String>) {
        self.text += &match body {
            Some(body) => format!("(define-fun {name} () {sort} {body})\n"),
            None => format!("(declare-const {name} {sort})\n"),
        };
    }

    fn assert(&mut self, test: &str) {
        self.text += &format!("(assert {test})\n");
    }

    fn name(&self, form: char, term: Term) -> String {
        format!("{form}{}", self.numbers[term.index()])
    }

    fn truth(&self, term: Term) -> String {
        self.graph.value(term).map_or_else(|| self.name('b', term), |value| (value == 1).to_string())
    }

    fn bits(&self, term: Term) -> String {
        match (self.graph.value(term), self.graph.bits(term)) {
            (Some(value), bits) => literal(value, bits),
            (None, 1) => format!("(ite {} #b1 #b0)", self.truth(term)),
            (None, _) => self.name('b', term),
        }
    }

    /// Empty for a size that no float has, such as that of an absent operand.
    fn number(&self, term: Term) -> String {
        match self.graph.value(term) {
            _ if !is_float_size(self.graph.bits(term)) => String::new(),
            None => self.name('f', term),
            Some(value) if self.is_real() => self.real_constant(value, self.graph.bits(term)),
            Some(_) => self.float_of_bits(term),
        }
    }
}
