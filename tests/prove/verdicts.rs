//! Each file in `verdicts/` is named after the verdict of all its rules.

use rayon::prelude::*;
use rules_dsl::RuleSet;
use rules_dsl::internal::model::Rule;
use rules_prover::{Doubt, Gate, Prover, Verdict};

use crate::prover_with_z3;
use crate::support::{self, LIBRARY};

fn verdicts<'a>(prover: &Prover, set: &'a RuleSet) -> Vec<(&'a Rule, Verdict)> {
    set.rules().collect::<Vec<_>>().into_par_iter().map(|rule| (rule, prover.prove(set, rule))).collect()
}

fn file(verdict: &str) -> RuleSet {
    support::rule_file(format!("tests/prove/verdicts/{verdict}.rules"))
}

/// The comment at the end of a rule's line.
fn comment<'a>(set: &'a RuleSet, rule: &Rule) -> Option<&'a str> {
    let rest = &set.sources.file(rule.origin.span.file).text[rule.origin.span.range().end..];
    Some(rest.lines().next()?.split_once("# ")?.1)
}

#[test]
#[ignore = "needs Z3 on the PATH; scripts/test runs it"]
fn each_rule_gets_its_verdict_and_remedy() {
    let prover = prover_with_z3();
    for expected in ["proved", "inexact", "refuted", "vacuous"] {
        let set = file(expected);
        for (rule, verdict) in verdicts(&prover, &set) {
            assert_eq!(verdict.name(), expected, "{}: {verdict:?}", rule.display(&set));
            let (Verdict::Refuted(refutation), Some(comment)) = (verdict, comment(&set, rule)) else { continue };
            let marks =
                refutation.liberty_remedy.iter().flat_map(|remedy| &remedy.liberties).map(|liberty| liberty.mark());
            let sizes = refutation.size_remedy.iter().flat_map(|remedy| &remedy.sizes).map(u8::to_string);
            let remedies = [
                format!("marks: {}", marks.collect::<Vec<_>>().join(" ")),
                format!("sizes: {}", sizes.collect::<Vec<_>>().join(" ")),
            ];
            assert!(remedies.iter().any(|remedy| remedy == comment), "{}: {remedies:?}", rule.display(&set));
        }
    }
}

#[test]
fn without_a_solver_a_verdict_is_the_same_or_tested() {
    for (expected, least_settled) in [("proved", 10), ("inexact", 1), ("refuted", 30), ("vacuous", 1)] {
        let set = file(expected);
        let mut settled = verdicts(&Prover::default(), &set);
        settled.retain(|(_, verdict)| *verdict != Verdict::Tested(Doubt::NoSolver));
        settled.iter().for_each(|(rule, verdict)| assert_eq!(verdict.name(), expected, "{}", rule.display(&set)));
        assert!(settled.len() >= least_settled, "only {} are {expected}", settled.len());
    }
}

fn verdict_of(text: &str) -> Verdict {
    let set = support::rules(text);
    Prover::default().prove(&set, set.rules().next().unwrap())
}

#[test]
fn small_spaces_are_exhausted() {
    assert_eq!(verdict_of("(('ieq', ('imul@16', a, 0x9e37), 0x1234), False)").name(), "refuted");
    assert_eq!(verdict_of("(('iadd@8', ('iand', a, b), ('ior', a, b)), ('iadd', a, b))"), Verdict::Proved);
    assert_eq!(verdict_of("(('flt', ('fexp2@16', a), 0.0), False)"), Verdict::Proved);
    // Only five bits of each count matter.
    assert_eq!(verdict_of("(('ushr@32', ('ishl', 1, a), a), 1)"), Verdict::Proved);
}

#[test]
fn inputs_are_drawn_to_meet_conditions_that_chance_would_miss() {
    for text in [
        "(('imul@64', '#a(is_pos_power_of_two)', '#b(is_neg_power_of_two)'), ('ishl', b, ('umin', ('find_lsb', a), 40)))",
        "(('iadd@64', a, b), ('iadd', a, ('iand', b, 0xffffffffff)), where ('ieq', ('ixor', a, b), 0x123456789abcdef))",
        "(('iadd@64', a, b), ('umax', a, b), where ('ieq', ('iand', a, b), 0), where ('ieq', ('ior', a, b), -1))",
    ] {
        assert_eq!(verdict_of(text).name(), "refuted", "{text}");
    }
}

#[test]
fn a_selection_has_its_domain() {
    let opcode =
        "opcode pick(c: bool1, a: uint, b: uint) -> uint selection = ('bcsel', c, a, b) defined where ('ine', a, b)";
    assert_eq!(verdict_of(&format!("{opcode}\n(('bcsel', c, a, b), ('pick', c, a, b))")).name(), "refuted");
    assert_eq!(verdict_of(&format!("{opcode}\n(('pick@8', c, a, a), 0)")), Verdict::Proved);
}

#[test]
fn the_rounding_of_a_literal_refutes_no_inexact_rule() {
    for text in [
        "(('~fdiv@32', a, 65535.0), ('fmul', a, 1.0 / 65535))",
        "(('~fmul@32', ('fmul', a, 1e10), 1e10), ('fmul', a, 1e20))",
    ] {
        assert_eq!(verdict_of(text), Verdict::Tested(Doubt::NoSolver), "{text}");
    }
    assert_eq!(verdict_of("(('~fdiv@32', a, 65535.0), ('fmul', a, 1.0 / 65536))").name(), "refuted");
}

#[test]
fn what_has_no_meaning_is_named() {
    let set = file("unknown");
    for (rule, verdict) in verdicts(&Prover::default(), &set) {
        let name = comment(&set, rule).unwrap();
        assert_eq!(verdict, Verdict::Unknown(name.to_owned()));
        assert!(verdict.diagnostic(&set, rule).unwrap().message.contains(&format!("`{name}`")));
    }
}

#[test]
fn no_remedy_is_for_single_bits() {
    let Verdict::Refuted(refutation) = verdict_of("(('iadd', a, b), ('ixor', a, b))") else { panic!() };
    assert_eq!(refutation.size_remedy, None);
}

#[test]
fn a_rule_with_too_many_sizes_is_only_tested() {
    let text = "((reduce('iadd', [('u2u32', v) for v in [a, b, c, d, e, f, g, h, i, j, k, l]])), ('iadd', 0, reduce('iadd', [('u2u32', v) for v in [a, b, c, d, e, f, g, h, i, j, k, l]])))";
    assert_eq!(verdict_of(text), Verdict::Tested(Doubt::TooLarge));
}

#[test]
#[ignore = "needs Z3 on the PATH; scripts/test runs it"]
fn the_library_is_proved() {
    // `scripts/test` proves the library again through the command line, and finds these verdicts.
    let mut prover = prover_with_z3();
    prover.set_cache(concat!(env!("CARGO_TARGET_TMPDIR"), "/verdicts")).unwrap();
    let (all, mut gate) = (verdicts(&prover, &LIBRARY), Gate::default());
    for (rule, verdict) in &all {
        assert!(gate.admits(rule, verdict), "{}: {verdict:?}", rule.display(&LIBRARY));
    }
    assert_eq!(gate.unneeded_allows().count(), 0);
    assert!(all.iter().all(|(_, verdict)| matches!(verdict, Verdict::Proved | Verdict::Inexact)));
}
