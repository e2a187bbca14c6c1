//! Evaluating a query on many assignments at once, one primitive after another, so that each is a tight loop.

use crate::graph::{Expr, Graph, Term};
use crate::modes;

/// The values of each term of a cone, for one row of assignments.
pub struct Columns<'a> {
    graph: &'a Graph,
    cone: &'a [Term],
    values: Vec<Vec<u64>>,
}

impl<'a> Columns<'a> {
    /// Whether a cone can be evaluated so.
    pub fn fit(graph: &Graph, cone: &[Term]) -> bool {
        let rounds =
            |term: Term| matches!(graph.node(term), Expr::Apply(primitive, _) if modes::follows_rounding(primitive));
        cone.iter()
            .all(|&term| graph.bits(term) <= 64 && !(graph.mode.toward_zero.contains(graph.bits(term)) && rounds(term)))
    }

    pub fn new(graph: &'a Graph, cone: &'a [Term], rows: usize) -> Self {
        let mut values = vec![Vec::new(); graph.len()];
        for &term in cone.iter().chain(&[crate::graph::FALSE]) {
            values[term.index()] = vec![graph.value(term).unwrap_or(0) as u64; rows];
        }
        Columns { graph, cone, values }
    }

    /// `input(index, column)` fills in the values of an input. Gives the first row that passes all tests.
    pub fn first_passing(&mut self, tests: &[Term], input: impl Fn(usize, &mut [u64])) -> Option<usize> {
        for &term in self.cone {
            let (earlier, rest) = self.values.split_at_mut(term.index());
            match self.graph.node(term) {
                Expr::Input(index) => input(index, &mut rest[0]),
                Expr::Constant(_) => {}
                Expr::Apply(primitive, operands) => {
                    let (from, read) =
                        (self.graph.operand_bits(primitive, operands), operands.map(|it| &earlier[it.index()][..]));
                    primitive.apply_to_each(from, self.graph.bits(term), read, &mut rest[0]);
                }
            }
        }
        let passes = |row: &usize| tests.iter().all(|test| self.values[test.index()][*row] == 1);
        let is_ever_true = |test: &Term| self.values[test.index()].iter().fold(0, |any, value| any | value) == 1;
        tests.iter().rev().all(is_ever_true).then(|| (0..self.values[0].len()).find(passes))?
    }
}
