//! Giving a candidate the fewest marks with which it can be proved.

use rules_prover::{Liberty, Prover, Verdict};

use super::candidate::Candidate;
use super::term::Term;
use super::trial::Trial;
use crate::opcodes::Opcodes;

/// Why a candidate is dropped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Flaw {
    /// It has a counterexample, or is no valid rule.
    Wrong,
    /// It has neither a proof nor a counterexample.
    Unproved,
    /// With it, rewriting need not end.
    Loops,
}

/// The candidate for all sizes if that holds, or else for its own.
pub fn prove<'a>(
    candidate: &Candidate<'a>,
    trial: &Trial<'_, impl Opcodes>,
    prover: &Prover,
) -> Result<Candidate<'a>, Flaw> {
    with_marks(candidate.clone(), trial, prover).or_else(|_| {
        let mut sized = candidate.clone();
        sized.is_sized = true;
        with_marks(sized, trial, prover)
    })
}

/// The most general form of a proved candidate that has a literal.
pub fn generalised<'a>(
    candidate: &Candidate<'a>,
    trial: &Trial<'_, impl Opcodes>,
    prover: &Prover,
) -> Option<Candidate<'a>> {
    candidate.search.parts().find(|part| matches!(part, Term::Literal(..)))?;
    let (checked, mut general) = (trial.alone(&[candidate])?, candidate.clone());
    general.general = Some(prover.generalise(&checked.set, checked.set.rules().next()?).ok()?);
    Some(general)
}

fn with_marks<'a>(
    mut candidate: Candidate<'a>,
    trial: &Trial<'_, impl Opcodes>,
    prover: &Prover,
) -> Result<Candidate<'a>, Flaw> {
    let has_floats = candidate.search.typed_parts().any(|(_, is_float)| is_float);
    // Tests find most marks, and far sooner than a solver does.
    let tester = Prover::default();
    let mut is_testing = true;
    loop {
        let checked = trial.alone(&[&candidate]).ok_or(Flaw::Wrong)?;
        let rule = checked.set.rules().next().ok_or(Flaw::Wrong)?;
        let verdict = if is_testing { &tester } else { prover }.prove(&checked.set, rule);
        let flaw = if matches!(verdict, Verdict::Tested(_)) { Flaw::Unproved } else { Flaw::Wrong };
        match verdict {
            Verdict::Proved | Verdict::Inexact => return Ok(candidate),
            Verdict::Tested(_) if is_testing => {}
            Verdict::Refuted(refutation) if candidate.liberties.is_empty() => {
                let remedy = refutation.liberty_remedy.ok_or(flaw)?;
                (candidate.liberties, candidate.everywhere) = (remedy.liberties, remedy.everywhere);
            }
            _ if has_floats && !candidate.is_inexact() => candidate.liberties = vec![Liberty::Rounding],
            _ => return Err(flaw),
        }
        is_testing = false;
    }
}
