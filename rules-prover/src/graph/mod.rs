//! Terms over primitives, each stored once. One graph serves evaluation, simplification and the solver.

mod division;
mod floats;
mod flush;
mod integers;
mod polynomial;
mod simplify;
#[cfg(test)]
pub mod tests;

use rules_dsl::internal::model::FloatMode;
use rules_runtime::internal::Kind;
use rules_runtime::internal::Primitive::{self, *};
use rules_runtime::internal::{Formula, Term as FormulaTerm};
use rustc_hash::FxHashMap;

use crate::bits::{float, mask};
use crate::modes;

/// A node of a [`Graph`]. Its operands are older than it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Term(u32);

pub const FALSE: Term = Term(0);
pub const TRUE: Term = Term(1);

impl Term {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// What a term is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Expr {
    /// An index into the assignment.
    Input(usize),
    Constant(u128),
    /// The operands that the primitive lacks are `FALSE`.
    Apply(Primitive, [Term; 3]),
}

/// Which identities a graph uses as terms are added to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Laws {
    /// None, so that a counterexample owes nothing to the simplifier.
    Verbatim,
    /// Those that keep every bit.
    Ieee,
    /// Those of integers and of real numbers. A term keeps its value wherever it has one.
    Real,
}

#[derive(Clone, Debug)]
pub struct Graph {
    pub laws: Laws,
    /// Its primitives round as this says. Only [`Graph::flush`] flushes.
    pub mode: FloatMode,
    /// What that has given.
    flushed: Vec<Term>,
    nodes: Vec<(Expr, u8)>,
    places: FxHashMap<(Expr, u8), Term>,
    /// The constants, or parts of themselves, that terms are assumed to equal.
    facts: FxHashMap<Term, Term>,
    /// Terms that are assumed to be no less than a number, unsigned.
    lower_bounds: Vec<(Term, u128)>,
}

pub fn gives_float(primitive: Primitive) -> bool {
    primitive.result().kind == Kind::Float
}

/// Whether it computes a float, and does not only change a sign.
pub fn is_float_arithmetic(primitive: Primitive) -> bool {
    gives_float(primitive) && !matches!(primitive, FloatNeg | FloatAbs)
}

pub fn reads_float(primitive: Primitive, operand: usize) -> bool {
    primitive.operands()[operand].kind == Kind::Float
}

/// The bits of a float's significand, the hidden one included.
pub fn precision(bits: u8) -> u8 {
    match bits {
        16 => 11,
        32 => 24,
        _ => 53,
    }
}

pub fn commutes(primitive: Primitive) -> bool {
    matches!(primitive, Add | Mul | UnsignedMulHigh | SignedMulHigh | And | Or | Xor | Equal)
        || matches!(primitive, UnsignedMin | UnsignedMax | SignedMin | SignedMax)
        || matches!(primitive, FloatAdd | FloatMul | FloatMulAdd | FloatMin | FloatMax | FloatEqual)
}

impl Graph {
    #[cfg(test)]
    pub fn new(laws: Laws) -> Graph {
        Graph::in_mode(laws, FloatMode::default())
    }

    pub fn in_mode(laws: Laws, mode: FloatMode) -> Graph {
        let (flushed, nodes, places, facts, lower_bounds) = Default::default();
        let mut graph = Graph { laws, mode, flushed, nodes, places, facts, lower_bounds };
        graph.constant(0, 1);
        graph.constant(1, 1);
        graph
    }

    pub fn len(&self) -> usize {
        self.nodes.len()
    }

    pub fn terms(&self) -> impl DoubleEndedIterator<Item = Term> + use<> {
        (0..self.nodes.len() as u32).map(Term)
    }

    pub fn node(&self, term: Term) -> Expr {
        self.nodes[term.index()].0
    }

    pub fn bits(&self, term: Term) -> u8 {
        self.nodes[term.index()].1
    }

    pub fn operands(&self, term: Term) -> &[Term] {
        match &self.nodes[term.index()].0 {
            Expr::Apply(primitive, operands) => &operands[..primitive.operands().len()],
            _ => &[],
        }
    }

    pub fn value(&self, term: Term) -> Option<u128> {
        if let Expr::Constant(value) = self.node(term) { Some(value) } else { None }
    }

    /// The value of a constant, read as a float.
    pub fn number(&self, term: Term) -> Option<f64> {
        self.value(term).map(|value| float::decode(value, self.bits(term)))
    }

    /// The operands, if the term applies that primitive.
    pub fn applied(&self, primitive: Primitive, term: Term) -> Option<[Term; 3]> {
        match self.node(term) {
            Expr::Apply(found, operands) if found == primitive => Some(operands),
            _ => None,
        }
    }

    /// Adds a node as it is.
    pub fn intern(&mut self, node: Expr, bits: u8) -> Term {
        *self.places.entry((node, bits)).or_insert_with(|| {
            self.nodes.push((node, bits));
            Term(self.nodes.len() as u32 - 1)
        })
    }

    pub fn constant(&mut self, value: u128, bits: u8) -> Term {
        self.intern(Expr::Constant(value & mask(bits)), bits)
    }

    pub fn float(&mut self, number: f64, bits: u8) -> Term {
        self.constant(float::encode(number, bits), bits)
    }

    /// Applies a primitive whose operands tell the size of its result.
    pub fn apply(&mut self, primitive: Primitive, operands: &[Term]) -> Term {
        let bits = primitive.result().bits.unwrap_or_else(|| self.bits(operands[usize::from(primitive == Select)]));
        self.build(primitive, bits, operands)
    }

    /// Applies a primitive to a term and a constant of its size.
    pub fn with_constant(&mut self, primitive: Primitive, term: Term, value: u128) -> Term {
        let constant = self.constant(value, primitive.operands()[1].sizes().single().unwrap_or(self.bits(term)));
        self.apply(primitive, &[term, constant])
    }

    pub fn with_number(&mut self, primitive: Primitive, term: Term, number: f64) -> Term {
        self.with_constant(primitive, term, float::encode(number, self.bits(term)))
    }

    pub fn not(&mut self, test: Term) -> Term {
        match test {
            FALSE => TRUE,
            TRUE => FALSE,
            _ => self.apply(Xor, &[test, TRUE]),
        }
    }

    pub fn all(&mut self, tests: impl IntoIterator<Item = Term>) -> Term {
        let open = tests.into_iter().filter(|&test| test != TRUE);
        let both =
            |all: Term, test: Term| if all == FALSE || test == FALSE { FALSE } else { self.apply(And, &[all, test]) };
        open.reduce(both).unwrap_or(TRUE)
    }

    pub fn any(&mut self, tests: impl IntoIterator<Item = Term>) -> Term {
        let open = tests.into_iter().filter(|&test| test != FALSE);
        let either =
            |any: Term, test: Term| if any == TRUE || test == TRUE { TRUE } else { self.apply(Or, &[any, test]) };
        open.reduce(either).unwrap_or(FALSE)
    }

    pub fn implies(&mut self, premise: Term, conclusion: Term) -> Term {
        let unmet = self.not(premise);
        self.any([unmet, conclusion])
    }

    pub fn select(&mut self, test: Term, then: Term, otherwise: Term) -> Term {
        match test {
            TRUE => then,
            _ if test == FALSE || then == otherwise => otherwise,
            _ => self.apply(Select, &[test, then, otherwise]),
        }
    }

    pub fn is_nan(&mut self, term: Term) -> Term {
        let is_number = self.apply(FloatEqual, &[term, term]);
        self.not(is_number)
    }

    pub fn is_infinite(&mut self, term: Term) -> Term {
        let magnitude = self.apply(FloatAbs, &[term]);
        self.with_number(FloatEqual, magnitude, f64::INFINITY)
    }

    pub fn is_finite(&mut self, term: Term) -> Term {
        let magnitude = self.apply(FloatAbs, &[term]);
        self.with_number(FloatLess, magnitude, f64::INFINITY)
    }

    pub fn is_zero(&mut self, term: Term) -> Term {
        self.with_number(FloatEqual, term, 0.0)
    }

    /// The term, with the one NaN that arithmetic gives in the place of any other.
    pub fn canonical(&mut self, term: Term) -> Term {
        self.apply(FloatToFloat, &[term])
    }

    /// Whether two floats have the same bits, or are both NaN.
    pub fn same_float(&mut self, a: Term, b: Term) -> Term {
        let operands = [self.canonical(a), self.canonical(b)];
        self.apply(Equal, &operands)
    }

    /// Adds a formula's steps, and returns its first result.
    pub fn inline(
        &mut self,
        formula: &Formula,
        size_of: impl Fn(u16) -> u8,
        input: impl Fn(u16, Option<u8>) -> Term,
    ) -> Term {
        let mut steps: Vec<Term> = Vec::with_capacity(formula.terms.len());
        for &step in formula.terms.iter() {
            steps.push(self.inline_step(step, &steps, &size_of, &input));
        }
        steps[usize::from(formula.results[0])]
    }

    /// Adds one step of a formula, after the `earlier` ones.
    pub fn inline_step(
        &mut self,
        step: FormulaTerm,
        earlier: &[Term],
        size_of: impl Fn(u16) -> u8,
        input: impl Fn(u16, Option<u8>) -> Term,
    ) -> Term {
        let bits = step.size().bits(&size_of);
        match step {
            FormulaTerm::Input(index, lane, _) => input(index, lane),
            FormulaTerm::Constant(literal, _) => self.constant(literal.at(bits, &size_of), bits),
            FormulaTerm::Apply(primitive, _, _, operands) => {
                self.build(primitive, bits, &operands.map(|operand| earlier[usize::from(operand)]))
            }
        }
    }

    /// The terms that `roots` depend on, themselves included, oldest first.
    pub fn cone(&self, roots: &[Term]) -> Vec<Term> {
        let mut is_needed = vec![false; roots.iter().max().map_or(0, |last| last.index() + 1)];
        roots.iter().for_each(|root| is_needed[root.index()] = true);
        let mut cone = Vec::new();
        for term in (0..is_needed.len() as u32).rev().map(Term) {
            if is_needed[term.index()] {
                self.operands(term).iter().for_each(|operand| is_needed[operand.index()] = true);
                cone.push(term);
            }
        }
        cone.reverse();
        cone
    }

    /// The inputs among some terms.
    pub fn inputs<'a>(&'a self, terms: &'a [Term]) -> impl Iterator<Item = (Term, usize)> + 'a {
        terms
            .iter()
            .filter_map(|&term| if let Expr::Input(index) = self.node(term) { Some((term, index)) } else { None })
    }

    /// The place of an input in an assignment.
    pub fn input_index(&self, input: Term) -> usize {
        let Expr::Input(index) = self.node(input) else { unreachable!("{input:?} is no input") };
        index
    }

    /// The value of a term that reads no input, or else the term.
    pub fn fold_if_constant(&mut self, term: Term) -> Term {
        if self.inputs(&self.cone(&[term])).next().is_some() {
            return term;
        }
        self.constant(self.values(&[term], &[])[term.index()], self.bits(term))
    }

    /// `root`, with other terms in the place of those in `copies`. That then also holds what has been rebuilt.
    pub fn substitute(&mut self, root: Term, copies: &mut FxHashMap<Term, Term>) -> Term {
        let mut stack = vec![root];
        while let Some(&term) = stack.last() {
            if copies.contains_key(&term) {
                stack.pop();
            } else if let Some(&operand) = self.operands(term).iter().find(|operand| !copies.contains_key(operand)) {
                stack.push(operand);
            } else {
                let operands: Vec<Term> = self.operands(term).iter().map(|operand| copies[operand]).collect();
                let copy = match self.node(term) {
                    _ if operands == self.operands(term) => term,
                    Expr::Apply(Select, _) => self.select(operands[0], operands[1], operands[2]),
                    Expr::Apply(And, _) if self.bits(term) == 1 => self.all(operands),
                    Expr::Apply(primitive, _) => self.build(primitive, self.bits(term), &operands),
                    _ => term,
                };
                copies.insert(term, copy);
            }
        }
        copies[&root]
    }

    /// The size of a primitive's unsized operands.
    pub fn operand_bits(&self, primitive: Primitive, operands: [Term; 3]) -> u8 {
        self.bits(operands[usize::from(primitive == Select)])
    }

    /// Computes the terms of a cone into `values`, which has a place for each term of the graph.
    pub fn evaluate(&self, cone: &[Term], assignment: &[u128], values: &mut [u128]) {
        for &term in cone {
            values[term.index()] = match self.node(term) {
                Expr::Input(index) => assignment[index],
                Expr::Constant(value) => value,
                Expr::Apply(primitive, operands @ [a, b, c]) => {
                    let read = [values[a.index()], values[b.index()], values[c.index()]];
                    modes::apply(
                        self.mode.toward_zero,
                        primitive,
                        self.operand_bits(primitive, operands),
                        self.bits(term),
                        read,
                    )
                }
            };
        }
    }

    /// The values of `roots` and of what they depend on.
    pub fn values(&self, roots: &[Term], assignment: &[u128]) -> Vec<u128> {
        let mut values = vec![0; self.len()];
        self.evaluate(&self.cone(roots), assignment, &mut values);
        values
    }

    /// For each term, whether a float primitive of the cone reads it, directly or through selections.
    pub fn read_as_float(&self, cone: &[Term]) -> Vec<bool> {
        let mut is_read = vec![false; self.len()];
        for &term in cone.iter().rev() {
            let Expr::Apply(primitive, _) = self.node(term) else { continue };
            for (index, operand) in self.operands(term).iter().enumerate() {
                let is_passed_on = primitive == Select && index > 0 && is_read[term.index()];
                is_read[operand.index()] |= is_passed_on || reads_float(primitive, index);
            }
        }
        is_read
    }
}
