//! The one question that is ever asked: can these tests all be true at once?

use rules_runtime::internal::Primitive::*;

use crate::graph::{FALSE, Graph, Laws, TRUE, Term};

/// After this many tests, what has been simplified is not simplified again in the light of the next.
const REVISITED_TESTS: usize = 40;

#[derive(Clone)]
pub struct Query {
    pub graph: Graph,
    pub tests: Vec<Term>,
}

impl Query {
    /// Simplifies each test under those before it.
    pub fn new(source: &Graph, tests: &[Term], laws: Laws) -> Query {
        let mut query = Query { graph: Graph::in_mode(laws, source.mode), tests: Vec::new() };
        let mut copies = vec![None; source.len()];
        for test in conjuncts(source, tests) {
            let copy = query.graph.copy(source, test, &mut copies);
            for part in conjuncts(&query.graph, &[copy]) {
                match query.graph.known(part) {
                    FALSE => return Query { tests: vec![FALSE], ..query },
                    TRUE => {}
                    _ => {
                        query.graph.assume(part);
                        query.tests.push(part);
                    }
                }
            }
            if query.tests.len() <= REVISITED_TESTS {
                copies.fill(None);
            }
        }
        query
    }

    /// `goal`, under the `conditions` that share inputs with it, directly or through one another. The rest cannot help to
    /// prove it.
    pub fn for_goal(graph: &Graph, conditions: &[Term], goal: Term, laws: Laws) -> Query {
        let inputs = |test: Term| graph.inputs(&graph.cone(&[test])).map(|(input, _)| input).collect::<Vec<Term>>();
        let mut rest: Vec<(Term, Vec<Term>)> = conditions.iter().map(|&test| (test, inputs(test))).collect();
        let mut reached = inputs(goal);
        while let Some(at) =
            rest.iter().position(|(_, own)| own.is_empty() || own.iter().any(|input| reached.contains(input)))
        {
            reached.extend(rest.swap_remove(at).1);
        }
        let bearing = conditions.iter().copied().filter(|&test| rest.iter().all(|&(other, _)| other != test));
        Query::new(graph, &bearing.chain([goal]).collect::<Vec<_>>(), laws)
    }

    pub fn is_plainly_false(&self) -> bool {
        self.tests == [FALSE]
    }

    pub fn cone(&self) -> Vec<Term> {
        self.graph.cone(&self.tests)
    }

    pub fn holds(&self, assignment: &[u128]) -> bool {
        let values = self.graph.values(&self.tests, assignment);
        self.tests.iter().all(|test| values[test.index()] == 1)
    }
}

/// The tests, with each conjunction among them taken apart.
pub fn conjuncts(graph: &Graph, tests: &[Term]) -> Vec<Term> {
    let (mut parts, mut stack): (Vec<Term>, Vec<Term>) = (Vec::new(), tests.iter().rev().copied().collect());
    let mut is_seen = vec![false; graph.len()];
    while let Some(test) = stack.pop() {
        match graph.applied(And, test) {
            _ if std::mem::replace(&mut is_seen[test.index()], true) => {}
            Some([a, b, _]) => stack.extend([b, a]),
            None => parts.extend((test != TRUE).then_some(test)),
        }
    }
    parts
}
