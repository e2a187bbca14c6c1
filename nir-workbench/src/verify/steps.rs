//! Checking each rewrite in its place, as the driver makes it.
//!
//! What the analyses knew is not trusted. Where a step needs a fact, the instructions that it follows from are part of
//! the proof.

use std::collections::{HashSet, VecDeque};

use rules_dsl::RuleSet;
use rules_dsl::internal::model::{NodeId, Rule, Test};
use rules_runtime::{Def, Observer, Rewrite, RulePlace, Value};

use super::graph::{Graph, Source};
use super::read::Reader;
use super::window::Window;
use super::{Refinement, Verifier};
use crate::listing::{Listed, instruction};

/// How many instructions below a step are read.
const REACH: usize = 200;

/// A step that is not proved.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct StepFault {
    /// The name of its function.
    pub function: String,
    /// Its rule.
    pub rule: RulePlace,
    /// What is known of it.
    pub outcome: Refinement,
}

/// What has been found of some steps.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Steps {
    /// How many are proved.
    pub verified: u64,
    /// The function of each step of an inexact rule. Those are not checked.
    pub inexact: Vec<String>,
    /// The others.
    pub faults: Vec<StepFault>,
}

/// Checks the steps of a run.
pub struct StepCheck<'a, 'o, F> {
    verifier: &'a Verifier<'a>,
    set: &'a RuleSet,
    /// It may hold rewrites back.
    inner: Option<&'a mut (dyn Observer<F> + 'o)>,
    /// Those so far.
    pub steps: Steps,
}

impl<'a, 'o, F> StepCheck<'a, 'o, F> {
    /// For a run of the passes of `set`, which `inner` watches too.
    pub fn new(verifier: &'a Verifier<'a>, set: &'a RuleSet, inner: Option<&'a mut (dyn Observer<F> + 'o)>) -> Self {
        StepCheck { verifier, set, inner, steps: Steps::default() }
    }

    /// Whether the rule leans on its root's users to read only a part of it.
    fn changes_unread_bits(&self, rule: &Rule) -> bool {
        let mut conditions =
            rule.terms.nodes[NodeId::ROOT].conditions.iter().map(|&index| &self.set.conditions[index].test);
        conditions.any(|test| matches!(test, Test::Extern(test) if test.observes.is_some()))
    }
}

impl<F: Listed> Observer<F> for StepCheck<'_, '_, F> {
    fn allows(&mut self, function: &F, rewrite: &Rewrite<'_>) -> bool {
        self.inner.as_mut().is_none_or(|inner| inner.allows(function, rewrite))
    }

    fn rewritten(&mut self, function: &F, rewrite: &Rewrite<'_>, result: Value, made: &[Value]) {
        self.inner.iter_mut().for_each(|inner| inner.rewritten(function, rewrite, result, made));
        let pass = self.set.passes.iter().find(|pass| pass.name == rewrite.pass).expect("the pass is of this set");
        let rule = &pass.rules[rewrite.rule];
        if rule.inexact || rule.approximate {
            return self.steps.inexact.push(function.name().to_owned());
        }
        let outcome = match check(self.verifier, function, rewrite, result, made) {
            Refinement::Verified => return self.steps.verified += 1,
            _ if self.changes_unread_bits(rule) => {
                Refinement::Unverified("it is right only for the users that its root has".to_owned())
            }
            outcome => outcome,
        };
        self.steps.faults.push(StepFault {
            function: function.name().to_owned(),
            rule: rewrite.place.clone(),
            outcome,
        });
    }
}

fn check(
    verifier: &Verifier<'_>,
    function: &impl Listed,
    rewrite: &Rewrite<'_>,
    result: Value,
    made: &[Value],
) -> Refinement {
    let (mut near, mut pending) = (HashSet::new(), VecDeque::from([rewrite.root, result]));
    while let Some(value) = pending.pop_front() {
        let is_own = rewrite.matched.contains(&value) || made.contains(&value);
        if matches!(function.def(value), Def::Op(_)) && (is_own || near.len() < REACH) && near.insert(value) {
            pending.extend(function.each_operand(value).map(|read| read.value));
        }
    }
    let mut graph = Graph::default();
    let mut reader = Reader::new(function, &mut graph);
    [rewrite.root, result].into_iter().for_each(|root| read(&mut reader, root, &near, made));
    let inside = rewrite.matched.iter().chain(made).filter(
        |&&value| matches!(function.def(value), Def::Op(op) if !rules_runtime::internal::AnyOpcode::is_copy(op)),
    );
    let (inside, lanes) =
        (Vec::from_iter(inside.flat_map(|value| reader.lanes.get(value)).flatten().copied()), reader.lanes);
    let place = format!("`{}`", instruction(function, rewrite.root));
    lanes[&rewrite.root].iter().zip(&lanes[&result]).fold(Refinement::Verified, |outcome, (&old, &new)| {
        outcome.and(match graph.difference(place.clone(), old, new) {
            Some(difference) => Refinement::Refuted(Box::new(difference)),
            None => verifier.check(
                &graph,
                place.clone(),
                Window {
                    old,
                    new,
                    inside: graph.cone(&[old, new]).into_iter().filter(|id| inside.contains(id)).collect(),
                },
            ),
        })
    })
}

fn read<F: Listed>(reader: &mut Reader<'_, F>, value: Value, near: &HashSet<Value>, made: &[Value]) {
    use rules_runtime::internal::Keyword;
    let function = reader.function;
    match function.def(value) {
        _ if reader.lanes.contains_key(&value) => {}
        def if def == Def::Constant || near.contains(&value) => {
            function.each_operand(value).for_each(|operand| read(reader, operand.value, near, made));
            reader.compute(value, !made.contains(&value));
        }
        def => {
            let source = match matches!(def, Def::Opaque | Def::Effect).then(|| function.keyword(value)) {
                Some(Keyword::Input(slot)) => Source::Input(slot),
                Some(Keyword::Opaque(name) | Keyword::Effect(name)) if function.operand_count(value) == 0 => {
                    Source::Named(name.into_owned())
                }
                Some(Keyword::Opaque(name) | Keyword::Effect(name)) => Source::Named(format!("{name}%{}", value.0)),
                _ => Source::Computed(0),
            };
            reader.leave_unknown(value, &source, [value.index(), 0], &[]);
        }
    }
}
