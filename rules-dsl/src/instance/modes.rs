//! The float modes in which a rule can fire.

use rules_runtime::internal::{Kind, Sizes};

use crate::model::{FloatMode, ModeKind, Rule, RuleSet};
use crate::option_solver::{Answer, Solver};

/// Each mode that the file declares and the rule's option expression allows, the default first.
pub fn float_modes(set: &RuleSet, rule: &Rule) -> Vec<FloatMode> {
    let subsets = |kind: ModeKind| {
        let declared = set.modes.iter().filter(|mode| mode.kind == kind).fold(0, |all, mode| all | mode.sizes.0);
        (0..=Kind::Float.sizes().0).filter(move |sizes| sizes & !declared == 0).map(Sizes)
    };
    let all = subsets(ModeKind::RoundToZero)
        .flat_map(|toward_zero| subsets(ModeKind::FlushToZero).map(move |flushed| FloatMode { flushed, toward_zero }));
    let mut modes = Vec::from_iter(all);
    if modes.len() > 1 {
        let solver = Solver::new(set);
        modes.retain(|mode| {
            let tests = set.modes.iter().filter_map(|declared| Some((declared, &declared.test.as_ref()?.expression)));
            let demands = tests
                .flat_map(|(it, test)| it.sizes.iter().map(move |bits| (test, mode.sizes(it.kind).contains(bits))));
            solver.solve(&Vec::from_iter(rule.enabled.iter().map(|it| (&it.expression, true)).chain(demands)))
                != Answer::Never
        });
    }
    // A rule that no options enable is judged all the same.
    if modes.is_empty() { vec![FloatMode::default()] } else { modes }
}
