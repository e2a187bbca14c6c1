//! Float modes, the marks `contract` and `reassoc`, and the size of an error.

use rules_prover::{Prover, Verdict};

use crate::{prover_with_z3, support};

/// The verdict of the last rule, with its diagnostic.
fn judge(prover: &Prover, text: &str) -> String {
    let set = support::rules(text);
    let rule = set.rules().last().unwrap();
    let verdict = prover.prove(&set, rule);
    format!(
        "{} {}",
        verdict.name(),
        verdict.diagnostic(&set, rule).map(|it| it.render(&set.sources, false)).unwrap_or_default()
    )
}

#[track_caller]
fn expect(prover: &Prover, declarations: &str, cases: &[(&str, &str)]) {
    let found = cases.iter().map(|(rule, said)| (rule, said, judge(prover, &format!("{declarations}\n{rule}"))));
    let wrong = Vec::from_iter(
        found.filter(|(_, said, text)| !text.contains(*said)).map(|(rule, _, text)| format!("{rule}\n{text}")),
    );
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

const FLUSHED: &str = "wrong at 32 bits, where subnormals of 32 bits are flushed to zero";
const CANONICAL: &str = "opcode canonical(a: float) -> float = ('$float_to_float', a)";

#[test]
#[ignore = "needs Z3 on the PATH; scripts/test runs it"]
fn a_rule_must_flush_where_its_search_does() {
    expect(
        &prover_with_z3(),
        &format!("mode flush_to_zero\n{CANONICAL}"),
        &[
            ("(('fmul', a, 1.0), a)", FLUSHED),
            ("(('fneg', ('fneg', a)), a)", FLUSHED),
            ("(('fmax', a, a), a)", FLUSHED),
            ("(('fabs@32', a), ('iand', a, 0x7fffffff))", FLUSHED),
            ("(('flt', ('fadd', a, b), 0.0), ('flt', a, ('fneg', b)))", FLUSHED),
            ("(('f2f16', ('f2f32', 'a@16')), a)", "where subnormals of 16 bits are flushed"),
            ("(('fmul', a, 1.0), ('canonical', a))", "proved"),
            ("(('fmul', a, -1.0), ('fneg', a))", "proved"),
            ("(('fmul', ('fneg', a), b), ('fneg', ('fmul', a, b)))", "proved"),
            ("(('fadd', a, a), ('fmul', a, 2.0))", "proved"),
            ("(('fmul(is_only_used_as_float)', a, 1.0), a)", "proved"),
            ("(('fadd(is_only_used_as_float_nsz)', a, 0.0), a)", "proved"),
            ("(('fadd(is_only_used_as_float)', a, 0.0), a)", "refuted"),
            ("(('fmul', 'a@float', 1.0), a)", "proved"),
            ("(('fmul', 'a(is_integral)', 1.0), a)", "proved"),
            ("(('~fmul', a, 1.0), a)", "inexact"),
        ],
    );
}

#[test]
#[ignore = "needs Z3 on the PATH; scripts/test runs it"]
fn a_rule_must_round_as_its_search_does() {
    expect(
        &prover_with_z3(),
        "mode round_to_zero at [16, 32]",
        &[
            ("(('f2f16', 'a@32'), ('f2f16_rtne', a))", "where floats of 16 bits round toward zero"),
            (
                "(('fadd@32', ('fadd', a, 2.0 ** 23), -(2.0 ** 23)), ('fround_even', a), where ('flt', 0.0, a), where ('flt', a, 99.0))",
                "32 bits round toward zero",
            ),
            ("(('fmul@32', ('fmul', a, 2.0), 2.0), ('fmul', a, 4.0))", "proved"),
            ("(('ffma', a, 1.0, b), ('fadd', a, b))", "proved"),
            ("(('f2f16', 'a@32'), ('f2f16_rtz', a))", "wrong at 16 bits\n"),
            (
                "(('fmul@32', a, '#b'), ('fmul', b, a), where ('feq', ('fmul', b, b), 4.0))",
                "a guard or condition rounds",
            ),
        ],
    );
}

#[test]
fn options_decide_in_which_modes_a_rule_is_judged() {
    let declarations =
        "option ftz: bool\noption keeps: bool\noption rtz: bool\nconflict 'options->ftz && options->keeps'
        mode flush_to_zero at 16 where 'options->ftz'\nmode round_to_zero at 16 where 'options->rtz'";
    expect(
        &Prover::default(),
        declarations,
        &[
            ("(('fmul@16', a, 1.0), a)", "subnormals of 16 bits"),
            ("(('fmul@16', a, 1.0), a, 'options->rtz')", "subnormals of 16 bits"),
            ("(('fmul@16', a, 1.0), a, '!options->ftz || options->rtz')", "subnormals of 16 bits"),
            ("(('fmul@16', a, 1.0), a, '!options->ftz')", "proved"),
            ("(('fmul@16', a, 1.0), a, 'options->keeps')", "proved"),
            ("(('fmul@32', a, 1.0), a)", "proved"),
            ("(('f2f16', 'a@32'), ('f2f16_rtz', a), 'options->rtz && options->keeps')", "proved"),
        ],
    );
    for (text, code) in [
        ("mode flush", "wrong-value"),
        ("mode flush_to_zero at 8", "wrong-value"),
        ("mode round_to_zero\nmode round_to_zero at 16", "duplicate-name"),
        ("mode round_to_zero where 'options->x'", "unknown-option"),
    ] {
        assert_eq!(Vec::from_iter(support::check(text).errors().map(|it| it.code)), [code], "{text}");
    }
}

#[test]
#[ignore = "needs Z3 on the PATH; scripts/test runs it"]
fn contract_drops_a_rounding_and_reassoc_regroups() {
    let (regroups, special) = ("but this rule regroups", "the sign of zero must be kept");
    expect(
        &prover_with_z3(),
        "",
        &[
            ("(('fadd(contract)', ('fmul', a, b), c), ('ffma', a, b, c))", "inexact"),
            ("(('fadd(contract)', ('fneg', ('fmul', a, b)), c), ('ffma', ('fneg', a), b, c))", "inexact"),
            ("(('ffma(contract)', a, b, c), ('fadd', ('fmul', a, b), c))", "inexact"),
            ("(('fadd(contract)', a, ('fadd', a, b)), ('fadd', b, ('fmul', a, 2.0)))", "inexact"),
            ("(('flog2(contract,nsz)', ('fexp2', a)), a)", "inexact"),
            ("(('fadd(contract)', ('fadd', a, b), c), ('fadd', a, ('fadd', b, c)))", regroups),
            (
                "(('fmul(contract)', ('fmul', ('fsin', a), '#b'), '#c'), ('fmul', ('fsin', a), ('fmul', b, c)))",
                regroups,
            ),
            ("(('fadd(contract)', ('fmul', a, b), ('fmul', a, c)), ('fmul', a, ('fadd', b, c)))", regroups),
            ("(('fadd(contract)', ('ffma', a, b, c), d), ('ffma', a, b, ('fadd', c, d)))", regroups),
            ("(('fadd(contract)', ('fmul', a, b), c), ('ffma', a, c, b))", "refuted"),
            ("(('fadd(reassoc)', ('fadd', a, b), c), ('fadd', a, ('fadd', b, c)))", "inexact"),
            ("(('fadd(reassoc)', ('fmul', a, b), ('fmul', a, c)), ('fmul', a, ('fadd', b, c)))", "inexact"),
            ("(('fmul(reassoc)', a, 0.0), 0.0)", "write `'fmul(nsz,nnan)'`"),
            ("(('fmul(contract)', a, 0.0), 0.0)", special),
            ("(('fmul(reassoc,nnan)', a, 0.0), 0.0)", special),
            ("(('fadd(reassoc)', ('fneg', a), a), 0.0)", special),
            ("(('fmul(reassoc,nsz,nnan)', a, 0.0), 0.0)", "inexact"),
            ("(('~fmul', a, 0.0), 0.0)", "inexact"),
        ],
    );
}

#[test]
fn only_exact_blocks_those_marks() {
    let fires = |search: &str, flags: &str| {
        let set = support::rules(&format!("(('{search}', ('fmul', a, b), c), ('ffma', a, b, c))"));
        let before = support::function(&format!(
            "func @f {{\n%0:32 = input 0\n%1:32 = {flags} fmul %0, %0\n%2:32 = fadd %1, %0\noutput 0, %2\n}}"
        ));
        assert!(set.rules().all(|rule| rule.display(&set).to_string().contains(search)));
        support::optimised(&before, &support::interpreters(&set, &[])).to_string().contains("ffma")
    };
    for (search, expected) in [
        ("fadd(contract)", [true, true, false]),
        ("fadd(reassoc)", [true, true, false]),
        ("~fadd", [true, false, false]),
    ] {
        assert_eq!(["", "keep_nan keep_sz", "exact"].map(|flags| fires(search, flags)), expected, "{search}");
    }
}

#[test]
fn a_large_error_is_named_before_the_mark_that_excuses_it() {
    let said = |rule: &str| judge(&Prover::default(), rule);
    let lost = said("(('fadd@64', ('fadd', ('fadd', a, 1e30), b), -1e30), ('fadd', a, b))");
    assert!(
        lost.split_once("wrong by more than a last place").is_some_and(|(_, rest)| rest.contains("'~fadd'")),
        "{lost}"
    );
    let close = said("(('fdiv@32', a, 3.0), ('fmul', a, 1.0 / 3))");
    assert!(close.contains("'~fdiv'") && !close.contains("last place"), "{close}");
    let set = support::rules("(('fadd@32', ('fmul', a, b), c), ('ffma', a, b, c))");
    let Verdict::Refuted(fused) = Prover::default().prove(&set, set.rules().next().unwrap()) else { panic!() };
    assert!(
        fused.deviation.as_ref().is_some_and(|it| it.loss >= rules_prover::Loss::Cancellation && it.typical <= Some(1)),
        "{fused:?}"
    );
}

#[test]
#[ignore = "needs Z3 on the PATH; scripts/test runs it"]
fn a_rule_is_refuted_past_its_bound_and_an_approximate_one_needs_one() {
    let (third, fused) =
        ("('fdiv@32', a, 3.0), ('fmul', a, 1.0 / 3)", "('~fadd@32', ('fmul', a, b), c), ('ffma', a, b, c)");
    expect(
        &prover_with_z3(),
        "",
        &[
            (&format!("({third}, approximate)"), "add `within 1` after `approximate`"),
            (&format!("({third}, approximate, within 1)"), "inexact"),
            (&format!("({third}, approximate, within 0)"), "by 1 ULP, which is past its bound `within 0`"),
            (&format!("({fused}, within 1000)"), "which is past its bound"),
            (&format!("({fused}, within 'overflow')"), "inexact"),
            ("(('~fmul@32', ('fmul', a, b), c), ('fmul', a, ('fmul', b, c)), within 'underflow')", "refuted"),
        ],
    );
    for bound in ["-1", "'much'", "1, within 2"] {
        assert!(support::check(&format!("({fused}, within {bound})")).errors().count() > 0, "{bound}");
    }
}

#[test]
fn the_worst_error_tells_rules_apart() {
    use rules_prover::Loss;
    let measure = |rule: &str| {
        let set = support::rules(rule);
        let found = rules_prover::worst_error(&set, set.rules().next().unwrap()).unwrap();
        assert_eq!(found.example.is_some(), found.loss > Loss::Ulps(0), "{rule}");
        (found.loss, found.typical.unwrap())
    };
    assert_eq!(measure("(('~fmul', a, 0.0), 0.0)"), (Loss::Ulps(0), 0));
    assert_eq!(measure("(('~fdiv@32', a, 3.0), ('fmul', a, 1.0 / 3))"), (Loss::Ulps(1), 1));
    assert_eq!(measure("(('~fdiv@32', a, b), ('fmul', a, ('frcp', b)))"), (Loss::Nan, 1));
    assert_eq!(measure("(('~fadd@32', ('fmul', a, b), c), ('ffma', a, b, c))").1, 1);
    let (loss, typical) = measure("(('~fadd@64', ('fadd', ('fadd', a, 1e30), b), -1e30), ('fadd', a, b))");
    assert!(loss == Loss::Cancellation && typical > 1 << 50);
}
