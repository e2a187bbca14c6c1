//! Verdicts on `select` rules.

use rules_prover::{Prover, Solver, Verdict};

fn block(rules: &str) -> String {
    format!(
        "select lower to toy {{ omit '*' ('#c@int', ('li', c)), ('#c@ptr', ('li', c)), ('#c@float', ('to_f', ('li', c))), {rules} }}"
    )
}

#[test]
fn a_wrong_rule_is_refuted_with_the_reason() {
    let extensions = "(a, ('sx', ('srai', ('slli', a, ('$sub', 64, bit_size(a))), ('$sub', 64, bit_size(a))))),";
    for (rule, reason) in [
        ("(('icmp', 'cc.ult', 'a@32', b), ('sltu', a, b))", "may be anything, and here are 0x"),
        ("(('iadd@32', a, b), ('sx', ('add', 'a@sx', 'b@sx')))", "which is not 32 bits extended with its sign"),
        ("(('iadd@32', a, b), ('zx', ('addw', a, b)))", "which is not 32 bits extended with zeros"),
        ("(('load@int8', 0, p, m), ('sx', ('ld8', ('based', p, 0), m)))", "which is not 8 bits extended with its sign"),
        ("(('iadd@64', a, '#i'), ('addi', a, i))", "which is outside of `imm12`"),
        ("(('isub@64', a, '#i(imm12)'), ('addi', a, ('$sub', 0, i)))", "is 2048, which is outside of `imm12`"),
        ("(('udiv@64', a, b), ('divu', a, b))", "the search traps"),
        ("(('isub@64', a, b), [('teqz', b), ('sub', a, b)])", "the replacement traps"),
        ("(('iadd', a, ('udiv@64', b, c)), ('add', a, ('divu', b, c)))", "the search traps"),
        ("(('sextend@64', a), ('x', a))", "the replacement gives"),
        (
            "(('store', 0, 'v@int16', p, m), ('st32', v, ('based', p, 0), m))",
            "makes an access that memory may not allow",
        ),
        ("(('load@int8', 0, p, m), ('ld64', ('based', p, 0), m))", "makes an access that memory may not allow"),
        ("(('iadd@64', a, '#i(imm12)'), ('based', a, 0))", "the replacement gives"),
    ] {
        let set = crate::check(&block(&format!("{extensions} {rule}"))).into_result().unwrap();
        let rule = set.rules().last().unwrap();
        let verdict = Prover::default().prove(&set, rule);
        assert!(matches!(verdict, Verdict::Refuted(_)), "{} is {verdict:?}", rule.display(&set));
        let text = verdict.diagnostic(&set, rule).unwrap().render(&set.sources, false);
        assert!(text.contains(reason), "{text}");
    }
}

#[test]
#[ignore = "needs Z3 on the PATH; scripts/test runs it"]
fn every_rule_of_the_test_selector_is_proved() {
    let (set, mut prover) = (crate::support::rule_file("tests/select/select.rules"), Prover::default());
    prover.set_solver(Solver::start("z3", std::time::Duration::from_secs(120)).unwrap());
    let verdicts = set.rules().map(|rule| (rule.display(&set).to_string(), prover.prove(&set, rule)));
    let others = Vec::from_iter(verdicts.filter(|(_, verdict)| !matches!(verdict, Verdict::Proved)));
    assert!(others.is_empty() && set.rules().count() > 50, "{others:#?}");
}

#[test]
fn the_cache_tells_classes_apart() {
    let (directory, mut prover) = (tempfile::tempdir().unwrap(), Prover::default());
    prover.set_cache(directory.path()).unwrap();
    for (rule, is_refuted) in
        [("('x', ('addw', a, b))", false), ("('zx', ('addw', a, b))", true), ("('sx', ('addw', a, b))", false)]
    {
        let set = crate::check(&block(&format!("(('iadd@32', a, b), {rule})"))).into_result().unwrap();
        assert_eq!(
            matches!(prover.prove(&set, set.rules().last().unwrap()), Verdict::Refuted(_)),
            is_refuted,
            "{rule}"
        );
    }
}
