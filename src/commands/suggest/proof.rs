//! Giving a draft the fewest marks with which it can be proved.

use rules_prover::{Liberty, Prover, Verdict};

use super::bench::Bench;
use super::draft::Draft;

/// Why a draft is dropped.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Flaw {
    Wrong,
    Unproved,
    Loops,
}

/// The draft for all sizes if that holds, or else for its own.
pub fn prove(draft: &Draft, bench: &Bench<'_>, prover: &Prover) -> Result<Draft, Flaw> {
    with_marks(draft.clone(), bench, prover).or_else(|_| {
        let mut sized = draft.clone();
        sized.is_sized = true;
        with_marks(sized, bench, prover)
    })
}

fn with_marks(mut draft: Draft, bench: &Bench<'_>, prover: &Prover) -> Result<Draft, Flaw> {
    let has_floats = draft.search.typed_parts().any(|(_, is_float)| is_float);
    // Tests find most marks, and far sooner than a solver does.
    let tester = Prover::default();
    let mut is_testing = true;
    loop {
        let checked = bench.alone(&[&draft]).ok_or(Flaw::Wrong)?;
        let rule = checked.set.rules().next().ok_or(Flaw::Wrong)?;
        let verdict = if is_testing { &tester } else { prover }.prove(&checked.set, rule);
        let flaw = if matches!(verdict, Verdict::Tested(_)) { Flaw::Unproved } else { Flaw::Wrong };
        match verdict {
            Verdict::Proved | Verdict::Inexact => return Ok(draft),
            Verdict::Tested(_) if is_testing => {}
            Verdict::Refuted(refutation) if draft.liberties.is_empty() => {
                let remedy = refutation.liberty_remedy.ok_or(flaw)?;
                (draft.liberties, draft.everywhere) = (remedy.liberties, remedy.everywhere);
            }
            _ if has_floats && !draft.is_inexact() => draft.liberties = vec![Liberty::Rounding],
            _ => return Err(flaw),
        }
        is_testing = false;
    }
}
