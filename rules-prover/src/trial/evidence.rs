//! What one assignment shows of a rule.

use super::Trial;
use crate::claim::Witness;
use crate::decide::{Decider, Decision, FIRST_TRY};
use crate::verdict::Doubt;

pub enum Evidence {
    /// It breaks a condition, or the sides agree.
    Passes,
    /// The replacement gives what no choice of the search does.
    Refutes,
    /// The sides agree in this lane only with this witness, which the claim lacks.
    Excused(usize, Witness),
    /// The sides differ with every witness, and that is all that is known.
    Unsure(Doubt),
}

impl Trial<'_> {
    pub(super) fn examine(&self, assignment: &[u128]) -> Evidence {
        let values = self.claim.graph.values(&self.everything, assignment);
        match self.claim.conditions.iter().all(|condition| values[condition.test.index()] == 1) {
            true => self.weigh(assignment, &values),
            false => Evidence::Passes,
        }
    }

    /// For an assignment that meets the conditions, and gives the claim's terms these `values`.
    pub(super) fn weigh(&self, assignment: &[u128], values: &[u128]) -> Evidence {
        let fails = |&lane: &usize| {
            values[self.claim.lanes[lane].failure.index()] == 1
                && self.real.as_ref().is_none_or(|real| {
                    real.fails_beyond_rounding(&self.claim, lane, assignment, values)
                        || self
                            .liberties
                            .as_ref()
                            .is_some_and(|it| it.breach(&self.claim, real, lane, values).is_some())
                })
        };
        let Some(lane) = (0..self.claim.lanes.len()).find(fails) else { return Evidence::Passes };
        if !self.claim.lanes[lane].has_choices() {
            return Evidence::Refutes;
        }
        let query = self.claim.agreement(lane, assignment);
        if query.is_plainly_false() {
            return Evidence::Refutes;
        }
        let witness = match self.claim.guess_witness(lane, assignment) {
            Some(witness) => witness,
            None => {
                match (Decider { solver: self.solver, budget: 4 * FIRST_TRY, base: assignment, is_thorough: false })
                    .briefly(&query)
                {
                    Decision::Impossible => return Evidence::Refutes,
                    Decision::Open(doubt) => return Evidence::Unsure(doubt),
                    Decision::Example(example) => self.claim.witness_in(lane, &example),
                }
            }
        };
        if self.claim.takes_witness(lane) { Evidence::Excused(lane, witness) } else { Evidence::Unsure(Doubt::Choices) }
    }
}
