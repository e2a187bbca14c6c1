//! Rules over a typed IR. The comment after each is its verdict, and then some words of its message.

use std::path::Path;
use std::time::Duration;

use rules_dsl::{Disk, RuleSet};
use rules_prover::{Doubt, Properties, Prover, Solver, Verdict};

fn file(name: &str) -> RuleSet {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/typed").join(name);
    rules_dsl::check(&Disk(Default::default()), &path, None)
        .unwrap()
        .into_result()
        .unwrap_or_else(|errors| panic!("{errors}"))
}

fn with_z3() -> Prover {
    let mut prover = Prover::default();
    prover.set_solver(Solver::start("z3", Duration::from_secs(60)).unwrap());
    prover
}

/// The rules whose verdict is not the one expected, and how many needed no solver that was missing.
fn mismatches(prover: &Prover, name: &str) -> (String, usize) {
    let (set, mut wrong, mut settled) = (file(name), String::new(), 0);
    for rule in set.rules() {
        let rest = &set.sources.file(rule.origin.span.file).text[rule.origin.span.range().end..];
        let comment = rest.lines().next().unwrap().split_once("# ").unwrap().1;
        let (expected, words) = comment.split_once(' ').unwrap_or((comment, ""));
        let verdict = prover.prove(&set, rule);
        if verdict == Verdict::Tested(Doubt::NoSolver) {
            continue;
        }
        settled += 1;
        let message = verdict.diagnostic(&set, rule).map_or(String::new(), |found| found.render(&set.sources, false));
        if verdict.name() != expected || !message.replace(comment, "").contains(words) {
            wrong += &format!("{} is {}, not {comment}\n{message}\n", rule.display(&set), verdict.name());
        }
    }
    (wrong, settled)
}

#[test]
#[ignore = "needs Z3 on the PATH; scripts/test runs it"]
fn each_rule_gets_its_verdict() {
    let prover = with_z3();
    let wrong = ["plain.rules", "poison.rules"].map(|name| mismatches(&prover, name).0).concat();
    assert!(wrong.is_empty(), "{wrong}");
}

#[test]
fn tests_alone_settle_many_and_none_wrongly() {
    for (name, least) in [("plain.rules", 30), ("poison.rules", 12)] {
        let (wrong, settled) = mismatches(&Prover::default(), name);
        assert!(wrong.is_empty() && settled >= least, "{settled} are settled\n{wrong}");
    }
}

#[test]
#[ignore = "needs Z3 on the PATH; scripts/test runs it"]
fn properties_are_judged_with_attributes_and_several_results() {
    let text = "include 'opcodes.rules'
        opcode mix[k: int8](a: int8, b: int8) -> int8 commutative = ('$add', ('$xor', a, b), k)
        opcode skew[k: int8](a: int8, b: int8) -> int8 commutative = ('$add', ('$xor', a, k), b)
        opcode half_checked(a: int, b: int) -> int commutative = ('$add', a, b) traps where ('$eq', a, 0)";
    let files = [("main.rules", text), ("opcodes.rules", include_str!("typed/opcodes.rules"))];
    let set =
        rules_dsl::check(&rules_dsl::Embedded(&files), "main.rules".as_ref(), None).unwrap().into_result().unwrap();
    let (prover, properties) = (with_z3(), Properties::of(&set).unwrap());
    let errors = properties.all().iter().filter_map(|property| prover.prove_property(&properties, property));
    assert_eq!(
        errors.map(|error| error.message).collect::<Vec<_>>(),
        ["`skew` is not commutative", "`half_checked` is not commutative"]
    );
}
