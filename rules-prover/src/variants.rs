//! Rules that the prover writes itself.

use std::io;

use rules_dsl::{Embedded, RuleSet};

/// Checks one rule for each text, over those declarations. Gives the rules that have no error, and the place of each.
pub fn variants(declarations: &RuleSet, texts: impl IntoIterator<Item = String>) -> io::Result<(RuleSet, Vec<usize>)> {
    let (mut all, mut starts) = (String::new(), Vec::new());
    for text in texts {
        starts.push(all.len());
        all += &format!("{text},\n");
    }
    let set =
        rules_dsl::check(&Embedded(&[("variants.rules", &all)]), "variants.rules".as_ref(), Some(declarations))?.set;
    let places =
        set.rules().map(|rule| starts.partition_point(|&start| start <= rule.origin.span.range().start) - 1).collect();
    Ok((set, places))
}
