//! The trials that wait for their turn, lowest penalty first.

use std::collections::VecDeque;

use super::instantiate::Variation;
use super::sketch::Sketch;
use crate::instance::Instance;
use crate::model::Rule;
use crate::option_solver::Demand;

/// The program of a trial.
pub enum Subject<'a> {
    /// A rule's search. Its sketch is made only if the trial gets its turn.
    Search(Instance<'a>, Variation),
    Sketch(Sketch<'a>),
}

/// What a trial has gathered from the chain of trials that led to it.
#[derive(Clone, Default)]
pub struct History<'a> {
    /// The option expressions that must be true or false.
    pub demands: Vec<Demand<'a>>,
    /// The higher, the less likely to loop: see [`super::penalty`].
    pub penalty: usize,
    /// How often the program was changed to let a rule match.
    pub edits: usize,
    /// Which choice of free constants it gets, from 0.
    pub constants: usize,
    /// A hash of the rules that it was made to fire, in order.
    pub chain: u64,
}

impl<'a> History<'a> {
    /// Demands options under which a rule is enabled, or is not.
    pub fn demand(&mut self, rule: &'a Rule, enabled: bool) {
        let demand = rule.enabled.as_ref().map(|test| (&test.expression, enabled));
        self.demands.extend(demand.filter(|demand| !self.demands.contains(demand)));
    }

    pub fn with_penalty(&self, penalty: usize) -> History<'a> {
        History { penalty, ..self.clone() }
    }
}

#[derive(Default)]
pub struct Queue<'a> {
    by_penalty: Vec<VecDeque<(Subject<'a>, History<'a>)>>,
    /// About how many more trials there is time for.
    pub room: usize,
}

impl<'a> Queue<'a> {
    pub fn push(&mut self, subject: Subject<'a>, history: History<'a>) {
        self.by_penalty.resize_with(self.by_penalty.len().max(history.penalty + 1), VecDeque::new);
        self.by_penalty[history.penalty].push_back((subject, history));
    }

    pub fn push_sketch(&mut self, sketch: Sketch<'a>, history: History<'a>) {
        self.push(Subject::Sketch(sketch), history);
    }

    pub fn pop(&mut self) -> Option<(Subject<'a>, History<'a>)> {
        self.by_penalty.iter_mut().find_map(VecDeque::pop_front)
    }

    /// The least penalty at which a new trial would not get its turn.
    pub fn cutoff(&self) -> usize {
        let mut waiting = 0;
        let is_full = |trials: &VecDeque<_>| {
            waiting += trials.len();
            waiting > self.room
        };
        self.by_penalty.iter().position(is_full).unwrap_or(usize::MAX)
    }
}
