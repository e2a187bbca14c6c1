//! Warnings about rules that are legal but cannot be what was meant.
//!
//! They are no part of [`check`](crate::check), so a build never pays for them.
//!
//! ```
//! use rules_dsl::{Embedded, check, lints};
//!
//! let text = "
//!     opcode add(a: int, b: int) -> int commutative = ('$add', a, b)
//!     (('add', a, b), ('add', b, a)),
//! ";
//! let mut checked = check(&Embedded(&[("swap.rules", text)]), "swap.rules".as_ref(), None)?;
//! lints::lint(&mut checked)?;
//! assert_eq!(checked.diagnostics[0].code, "rewrite-loop");
//! # Ok::<(), std::io::Error>(())
//! ```

mod cheapest;
mod hidden;
pub(crate) mod hosted;
mod loops;
mod single;
mod unused;

use std::io;

use crate::diagnostic::{Diagnostic, Findings};
use crate::function::Function;
use crate::model::{Apply, NodeId, Origin, Rule, RuleSet};
use crate::option_solver::Solver;
use crate::{Checked, on_deep_stack};

/// Adds every lint to the diagnostics. No loop is found that needs a condition written in Rust.
///
/// It fails only if no thread can be started.
pub fn lint(checked: &mut Checked) -> io::Result<()> {
    run(checked, |checked, solver| loops::find::<Function<'_>>(checked, solver, None))
}

fn run(checked: &mut Checked, loops: impl FnOnce(&Checked, &Solver<'_>) -> Vec<Diagnostic> + Send) -> io::Result<()> {
    let found = on_deep_stack(|| {
        let (set, mut findings) = (&checked.set, Findings::default());
        let solver = Solver::new(set);
        for pass in &set.passes {
            hidden::lint(set, &solver, &single::lint(set, &solver, pass, &mut findings), &mut findings);
        }
        for block in &set.selects {
            cheapest::lint(set, &solver, block, &single::lint(set, &solver, &block.pass, &mut findings), &mut findings);
        }
        // What has an error is not in the set, and neither are its uses.
        if checked.errors().next().is_none() {
            unused::lint(set, checked.root, &mut findings);
        }
        [findings.finish(), loops(checked, &solver)]
    })?;
    checked.diagnostics.extend(found.into_iter().flatten());
    checked.diagnostics.sort_by_key(|diagnostic| (diagnostic.span.file, diagnostic.span.start));
    Ok(())
}

fn allows(rule: &Rule, code: &str) -> bool {
    rule.allowed.iter().any(|(allowed, _)| allowed == code)
}

/// Adds a warning about a rule, unless the rule allows it.
fn warn(findings: &mut Findings, rule: &Rule, warning: Diagnostic) {
    if !allows(rule, warning.code) {
        findings.push_in(warning, rule.origin.span, rule.origin.loop_values.as_deref());
    }
}

/// The text of a label on another rule than the one warned of, with the loop values that made that rule.
fn with_loop_values(text: &str, origin: &Origin) -> String {
    origin.loop_values.as_ref().map_or(text.to_owned(), |values| format!("{text}, with {values}"))
}

/// The places of an instruction's operands, in order, but for the first two if they are `swapped`.
fn places(swapped: bool) -> impl Iterator<Item = usize> {
    [usize::from(swapped), usize::from(!swapped)].into_iter().chain(2..)
}

/// Each way to pair the operands of two applications: as they are written, and swapped if they commute.
fn pairings(set: &RuleSet, ours: &Apply, theirs: &Apply) -> impl Iterator<Item: Iterator<Item = (NodeId, NodeId)>> {
    let orders = [false, true].into_iter().take(1 + usize::from(set.signature(ours.operator).commutative));
    orders.map(|swapped| ours.operands.clone().zip(places(swapped).map(|place| theirs.operands.at(place))))
}
