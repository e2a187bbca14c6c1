//! Deciding a query, by the cheapest method that will do.

mod cases;
mod float_facts;
mod integer_facts;
mod lemmas;
#[cfg(test)]
mod tests;

use crate::graph::{Laws, Term};
use crate::query::Query;
use crate::search::Space;
use crate::smt::{Reading, Script, suits_integers};
use crate::solver::{Answer, Session};
use crate::verdict::Doubt;
pub use lemmas::is_opaque;
use lemmas::{is_hard, is_very_hard, with_lemmas};

/// Trying every input comes before the solver if it takes at most this many primitives.
const QUICK_EXHAUSTION: u64 = 1 << 23;
/// It comes after the solver if it takes at most this many.
const LONG_EXHAUSTION: u64 = 1 << 29;
/// As the last resort, it may take this many for each unit of the solver's resources. That is enough for 32 bits.
const LAST_EXHAUSTION: u64 = 1 << 13;
/// The solver's resources for a first try, which settles most queries.
pub const FIRST_TRY: u64 = 2_000_000;
/// Those for a query with an input of few values, such as a power of two, which can be split on that.
const TRY_BEFORE_CASES: u64 = FIRST_TRY / 8;
/// The part of the budget that a query over the reals gets. There a unit of resources takes far longer.
const REAL_SHARE: u64 = 16;
/// The resources for a query over the integers, which is settled at once or not at all.
const LINEAR_TRY: u64 = 400_000;
/// The resources for each try at a case of a product with a reciprocal. Nothing else proves those. Z3 settles most at
/// once, and loses its way in a few, where a new start with another seed is far quicker than going on.
const RECIPROCAL_TRIES: [u64; 5] = [1_500_000, 1_500_000, 3_000_000, 3_000_000, 10_000_000];
/// What one case costs at least, so that there cannot be too many.
const CASE_COST: u64 = 10_000;
/// How deep cases are split into cases.
const SPLITS: u8 = 6;

#[derive(Debug)]
pub enum Decision {
    /// No input passes all tests.
    Impossible,
    /// This one does; over the reals, one near it.
    Example(Vec<u128>),
    Open(Doubt),
}

pub struct Decider<'a> {
    pub solver: Option<&'a Session<'a>>,
    /// The solver's resources that are left.
    pub budget: u64,
    /// The values of the inputs that a query does not read.
    pub base: &'a [u128],
    /// Whether it is worth minutes to try every input.
    pub is_thorough: bool,
}

impl Decider<'_> {
    pub fn decide(&mut self, query: &Query) -> Decision {
        match query.graph.laws {
            _ if query.is_plainly_false() => Decision::Impossible,
            Laws::Real => self.over_reals(query),
            _ => self.in_bits(query),
        }
    }

    fn over_reals(&mut self, query: &Query) -> Decision {
        let exact = self.ask_as(query, Reading::default(), self.budget / REAL_SHARE);
        let is_rounded = |&term: &Term| {
            query.graph.value(term).is_some_and(|value| crate::reals::is_rounded(value, query.graph.bits(term)))
        };
        if matches!(exact, Decision::Example(_)) && query.cone().iter().any(is_rounded) {
            let reading = Reading { simple_fractions: true, ..Reading::default() };
            if let Decision::Impossible = self.ask_as(query, reading, self.budget / REAL_SHARE) {
                return Decision::Impossible;
            }
        }
        exact
    }

    fn in_bits(&mut self, query: &Query) -> Decision {
        let (whole, first) = (self.budget, self.try_once(query, |decider| decider.first_limit(query)));
        let Decision::Open(doubt) = first else { return first };
        if let Some(decision) = self.exhaust(query, LONG_EXHAUSTION) {
            return decision;
        }
        if doubt.is_passing() {
            return Decision::Open(doubt);
        }
        if let Some(decision) = self.ask_others(query, whole) {
            return decision;
        }
        // Half of the budget is kept from the cases, for the whole query may be the easier.
        let kept = self.budget / 2;
        self.budget -= kept;
        let by_cases = self.by_cases(query, SPLITS);
        self.budget += kept;
        match by_cases.unwrap_or_else(|| self.solve(query, self.budget)) {
            Decision::Open(doubt) if self.is_thorough && self.solver.is_some() && !doubt.is_passing() => {
                self.exhaust(query, whole.saturating_mul(LAST_EXHAUSTION)).unwrap_or(Decision::Open(doubt))
            }
            decision => decision,
        }
    }

    /// The resources for the first try. The solver keeps nothing of a try that it gives up, so that is short where
    /// cases are sure to be easier, and has all of the budget where the same query would only be asked again.
    fn first_limit(&self, query: &Query) -> u64 {
        let has_other_ways = || {
            self.solver.is_some_and(Session::has_others)
                || Space::new(query).cost() <= LONG_EXHAUSTION
                || cases::split(query).is_some()
        };
        if cases::has_scarce_input(query) {
            TRY_BEFORE_CASES
        } else if has_other_ways() {
            FIRST_TRY
        } else {
            self.budget
        }
    }

    fn ask_others(&self, query: &Query, limit: u64) -> Option<Decision> {
        let (told, unknowns) = with_lemmas(query, is_opaque);
        let script = Script::new(&told, Reading { unknowns: &unknowns, is_standard: true, ..Reading::default() });
        self.solver?.ask_others(&script, limit).find_map(|answer| match answer {
            Answer::Unsatisfiable => Some(Decision::Impossible),
            Answer::Satisfiable(printed) => {
                script.assignment(&printed, self.base).filter(|it| query.holds(it)).map(Decision::Example)
            }
            Answer::Open(_) => None,
        })
    }

    fn exhaust(&self, query: &Query, limit: u64) -> Option<Decision> {
        let space = Space::new(query);
        (space.cost() <= limit).then(|| space.find(self.base).map_or(Decision::Impossible, Decision::Example))
    }

    /// Gives up after a first try.
    pub fn briefly(&mut self, query: &Query) -> Decision {
        self.try_once(query, |_| FIRST_TRY)
    }

    fn try_once(&mut self, query: &Query, limit: impl FnOnce(&Self) -> u64) -> Decision {
        if query.is_plainly_false() {
            return Decision::Impossible;
        }
        let decision = self.exhaust(query, QUICK_EXHAUSTION).or_else(|| self.over_integers(query));
        decision.unwrap_or_else(|| self.solve(query, limit(self)))
    }

    /// `None` if the integers do not settle it.
    fn over_integers(&mut self, query: &Query) -> Option<Decision> {
        suits_integers(query).then_some(())?;
        let (cases, limits) = match cases::by_scale(query) {
            Some(cases) => (cases.filter(|case| !case.is_plainly_false()).collect(), &RECIPROCAL_TRIES[..]),
            None => (vec![query.clone()], &[LINEAR_TRY.max(self.budget / 64)][..]),
        };
        for case in cases {
            // There are at most as many cases as bits, so they need not share the budget.
            let mut tries = limits
                .iter()
                .enumerate()
                .map(|(seed, &limit)| Decider { ..*self }.ask(|_| Script::linear(&case, seed), limit));
            match tries.find(|decision| !matches!(decision, Decision::Open(Doubt::Effort)))? {
                Decision::Impossible => {}
                Decision::Example(assignment) => {
                    return query.holds(&assignment).then_some(Decision::Example(assignment));
                }
                Decision::Open(doubt) => return doubt.is_passing().then_some(Decision::Open(doubt)),
            }
        }
        Some(Decision::Impossible)
    }

    /// `None` if there is nothing to split on, or some case stays open.
    fn by_cases(&mut self, query: &Query, splits: u8) -> Option<Decision> {
        for case in cases::split(query).filter(|_| splits > 0)? {
            self.budget = self.budget.checked_sub(CASE_COST)?;
            let decision = match self.briefly(&case) {
                Decision::Open(doubt) if doubt.is_passing() => Decision::Open(doubt),
                Decision::Open(_) => {
                    self.by_cases(&case, splits - 1).unwrap_or_else(|| self.solve(&case, self.budget / 2))
                }
                settled => settled,
            };
            match decision {
                Decision::Impossible => {}
                Decision::Example(assignment) => {
                    return query.holds(&assignment).then_some(Decision::Example(assignment));
                }
                Decision::Open(doubt) => return doubt.is_passing().then_some(Decision::Open(doubt)),
            }
        }
        Some(Decision::Impossible)
    }

    /// Asks first with the hard operations as unknowns that lemmas constrain, and then with more of them bit-blasted.
    fn solve(&mut self, query: &Query, limit: u64) -> Decision {
        let mut attempts = [is_hard, is_very_hard, is_opaque].map(|is_unknown| with_lemmas(query, is_unknown)).to_vec();
        attempts.dedup_by(|later, earlier| later.1 == earlier.1);
        let mut doubt = Doubt::Effort;
        for (index, (told, unknowns)) in attempts.iter().enumerate() {
            let share = if index + 1 == attempts.len() { limit } else { FIRST_TRY.min(limit).max(limit / 4) };
            doubt = match self.ask_as(told, Reading { unknowns, ..Reading::default() }, share) {
                Decision::Example(assignment) if !query.holds(&assignment) => match unknowns.is_empty() {
                    true => Doubt::SolverFault("its example does not replay".to_owned()),
                    false => Doubt::Transcendental,
                },
                Decision::Open(doubt @ (Doubt::Effort | Doubt::GaveUp(_))) => doubt,
                decision => return decision,
            };
        }
        Decision::Open(doubt)
    }

    fn ask_as(&mut self, query: &Query, reading: Reading<'_>, limit: u64) -> Decision {
        self.ask(|is_standard| Script::new(query, Reading { is_standard, ..reading }), limit)
    }

    /// `write` is told whether to keep to the standard.
    fn ask(&mut self, write: impl Fn(bool) -> Script, limit: u64) -> Decision {
        let Some(solver) = self.solver else { return Decision::Open(Doubt::NoSolver) };
        if self.budget == 0 {
            return Decision::Open(Doubt::Effort);
        }
        let script = write(false);
        let reply = match solver.check(&script, || write(true), limit.min(self.budget)) {
            Ok(reply) => reply,
            Err(doubt) => {
                self.budget = 0;
                return Decision::Open(doubt);
            }
        };
        self.budget = self.budget.saturating_sub(reply.spent);
        match reply.answer {
            Answer::Unsatisfiable => Decision::Impossible,
            Answer::Open(doubt) => Decision::Open(doubt),
            Answer::Satisfiable(printed) => match script.assignment(&printed, self.base) {
                Some(assignment) => Decision::Example(assignment),
                None => Decision::Open(Doubt::SolverFault("its example cannot be read".to_owned())),
            },
        }
    }
}
