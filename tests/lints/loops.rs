use std::collections::BTreeSet;

use nir_core::Driver;
use rules_dsl::{Embedded, lints};

use crate::{findings, summary, support};

/// The cases of a file, each after a line that starts with `##`.
fn cases(file: &str) -> impl Iterator<Item = &str> {
    file.split("\n\n#").skip(1).map(|case| &case[case.find('#').unwrap()..])
}

/// Runs the program of a warning as a user would: read from its text, under the options that it names.
fn assert_replays(rules: &str, note: &str) {
    let (sentence, program) = note.split_once('\n').unwrap();
    let settings: Vec<&str> =
        sentence.split("--set ").skip(1).map(|rest| rest.split([' ', '`']).next().unwrap()).collect();
    let set = support::rules(rules);
    let outcome = Driver::new().run(&mut support::function(program), &support::interpreters(&set, &settings));
    assert!(outcome.is_err(), "{rules}\n{note}");
}

#[test]
fn each_kind_of_loop_is_found_and_replays() {
    let mut wrong = Vec::new();
    for case in cases(include_str!("loops.txt")) {
        let found = findings(case);
        let [warning] = &found[..] else {
            wrong.push(format!("{case}\n{} findings", found.len()));
            continue;
        };
        assert_eq!([&warning["code"], &warning["severity"]], ["rewrite-loop", "warning"], "{case}");
        assert_replays(case, warning["notes"][0].as_str().unwrap());
        let labels = warning["labels"].as_array().unwrap().iter();
        let labelled: BTreeSet<u64> = labels.map(|label| label["line"].as_u64().unwrap()).collect();
        let marked = case.lines().zip(1..).filter(|(line, _)| line.ends_with("# *")).map(|(_, number)| number);
        if labelled != marked.collect() {
            wrong.push(format!("{case}\nlines {labelled:?} are labelled"));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n\n"));
}

#[test]
fn rules_that_settle_are_left_alone() {
    for case in cases(include_str!("settles.txt")) {
        let found = findings(case);
        assert!(found.is_empty(), "{case}\n{found:#?}");
    }
}

#[test]
fn the_suggested_conflict_ends_the_warning() {
    let rules = "option stage: enum(vertex, fragment) option wide: flags(add, sub) = [add] option on: bool = True
        (('ineg', a), ('isub', 0, a), 'stage == fragment && !on && ffma_max_uses > 6'),
        (('isub', 0, a), ('ineg', a), '(wide & sub) && !(wide & add)'),\n";
    let [warning] = &findings(rules)[..] else { panic!("there is not one warning") };
    assert_replays(rules, warning["notes"][0].as_str().unwrap());
    let conflict = warning["help"].as_str().unwrap().split('`').nth(1).unwrap();
    assert!(conflict.contains("options->ffma_max_uses == 7"), "{conflict}");
    assert!(findings(&format!("{rules}{}", conflict.replace("== 7", ">= 7"))).is_empty());
}

#[test]
fn a_witness_has_integers_of_one_bit_only_if_no_wider_ones_loop() {
    for (rules, has_one_bit) in [
        ("(('imul', a, '#c'), ('ineg', ('imul', a, ('ineg', c))), where ('ilt', c, 0))", false),
        ("(('iadd', a, '#c'), ('iadd', a, ('ineg', c)), where ('ine', c, 0), where ('ieq', c, ('ineg', c)))", false),
        ("(('iadd@1', a, b), ('ixor', a, b)), (('ixor', a, b), ('iadd', a, b))", true),
    ] {
        let [warning] = &findings(rules)[..] else { panic!("{rules} has not one warning") };
        let note = warning["notes"][0].as_str().unwrap();
        assert_eq!(note.contains(":1 = "), has_one_bit, "{note}");
    }
}

#[test]
fn two_loops_give_two_warnings() {
    let found = findings(
        "(('iadd', a, b), ('iadd', b, a)),\n(('ineg', ('inot', a)), ('iadd', a, 1)),\n(('iabs', a), ('iabs', ('ineg', a)))",
    );
    assert_eq!(found.iter().map(|warning| warning["line"].as_u64().unwrap()).collect::<Vec<_>>(), [1, 3]);
}

#[test]
fn a_file_s_own_opcodes_are_replayed_and_folded() {
    let declarations = "opcode plus(a: int, b: int) -> int commutative = ('$add', a, b) \
        opcode minus(a: int, b: int) -> int = ('$sub', a, b) opcode first(a: intx2) -> intx1 = 'a.x' \
        opcode pair(a: int32x1) -> int32x2\n";
    for (rules, expected) in [
        (
            "(('plus', a, '#b'), ('minus', a, ('minus', 0, b))), (('minus', a, '#b'), ('plus', a, ('minus', 0, b)))",
            "2:rewrite-loop",
        ),
        ("(('plus', a, '#b'), ('minus', a, ('minus', 0, b))), (('first', a), 'a.x')", ""),
        ("(('pair', a), ('pair', ('first', ('pair', a))))", "2:rewrite-loop"),
    ] {
        let text = format!("{declarations}{rules}");
        let mut checked = rules_dsl::check(&Embedded(&[("own.rules", &text)]), "own.rules".as_ref(), None).unwrap();
        lints::lint(&mut checked).unwrap();
        assert_eq!(summary(&checked), expected, "{rules}");
        assert_eq!(findings(&text).len(), checked.diagnostics.len(), "{rules}");
    }
}

#[test]
fn own_and_standard_opcodes_mix() {
    let lines = |rules: &str| {
        let found = findings(&format!("opcode twice(a: int) -> int\n{rules}"));
        found.iter().map(|warning| warning["line"].as_u64().unwrap()).collect::<Vec<_>>()
    };
    assert_eq!(lines("(('iadd', a, a), ('twice', a)),\n(('twice', a), ('iadd', a, a))"), [3]);
    assert_eq!(lines("(('twice', a), a),\n(('iadd', 'a(is_not_const)', b), ('iadd', a, b))"), [3]);
    // NIR cannot build the first rule, but that is the one that fires.
    assert!(lines("(('isub', 0, a), ('twice', a)),\n(('ineg', a), ('isub', 0, a)),\n(('isub', a, b), ('iadd', a, ('ineg', b)))").is_empty());
}

#[test]
fn a_condition_that_cannot_be_asked_neither_makes_a_loop_nor_fails_to_end_one() {
    for rules in [
        "(('ineg', 'a(mine)'), ('ineg', a))",
        "(('ineg', 'a(mine)'), a), (('ineg', a), ('isub', 0, a)), (('isub', 0, a), ('ineg', a))",
    ] {
        assert!(findings(&format!("condition mine(x) = extern\n{rules}")).is_empty(), "{rules}");
    }
}

const UNARY: [&str; 2] = ["ineg", "inot"];
const BINARY: [&str; 3] = ["iadd", "isub", "iand"];

fn random_term(rng: &mut fastrand::Rng, depth: u32, leaves: &[&str]) -> String {
    let operand = |rng: &mut fastrand::Rng| {
        if depth > 1 && rng.u8(..5) < 2 {
            random_term(rng, depth - 1, leaves)
        } else {
            (*rng.choice(leaves).unwrap()).to_owned()
        }
    };
    match rng.bool() {
        true => format!("('{}', {})", rng.choice(UNARY).unwrap(), operand(rng)),
        false => format!("('{}', {}, {})", rng.choice(BINARY).unwrap(), operand(rng), operand(rng)),
    }
}

fn random_rule(rng: &mut fastrand::Rng) -> String {
    let search = random_term(rng, 3, &["'x'", "'x'", "'y'", "'y'", "'#z'", "1"]);
    let mut leaves = vec!["1"];
    leaves.extend(
        ["x", "y", "z"].into_iter().filter(|name| search.contains(&format!("{name}'"))).flat_map(|name| [name; 3]),
    );
    format!("({search}, {}),\n", random_term(rng, 2, &leaves))
}

fn random_program(rng: &mut fastrand::Rng) -> String {
    let mut text = "func @f {\n%0:32 = const 1\n%1:32 = const 9\n%2:32 = input 0\n%3:32 = input 1\n".to_owned();
    for id in 4..24 {
        let (a, b) = (rng.usize(..id), rng.usize(..id.min(8)));
        text += &match rng.bool() {
            true => format!("%{id}:32 = {} %{a}\n", rng.choice(UNARY).unwrap()),
            false => format!("%{id}:32 = {} %{a}, %{b}\n", rng.choice(BINARY).unwrap()),
        };
    }
    (4..24).for_each(|id| text += &format!("output {id}, %{id}\n"));
    text + "}"
}

#[test]
fn no_loop_is_missed_that_random_programs_run_into() {
    let mut rng = fastrand::Rng::with_seed(5);
    let programs: Vec<_> = (0..60).map(|_| support::function(&random_program(&mut rng))).collect();
    let (mut looping, mut missed) = (0, Vec::new());
    for _ in 0..std::env::var("FILES").map_or(150, |count| count.parse().unwrap()) {
        let text: String = (0..3).map(|_| random_rule(&mut rng)).collect();
        let mut checked = support::check(&text);
        assert!(checked.diagnostics.is_empty(), "{text}");
        lints::lint(&mut checked).unwrap();
        if let Some(warning) = checked.diagnostics.iter().find(|found| found.code == "rewrite-loop") {
            assert_replays(&text, &warning.notes[0]);
            looping += 1;
            continue;
        }
        let (mut driver, passes) = (Driver::new(), support::interpreters(&checked.set, &[]));
        if programs.iter().any(|program| driver.run(&mut program.clone(), &passes).is_err()) {
            missed.push(text);
        }
    }
    println!("{looping} files loop");
    assert!(looping > 20 && missed.is_empty(), "{looping} found; missed:\n{}", missed.join("\n"));
}

#[test]
fn the_search_says_when_it_stops_early() {
    let found = findings(&(0..120).map(|n| format!("(('iadd@32', a, {n}), ('iadd', {n}, a)),\n")).collect::<String>());
    let says_so = |warning: &&serde_json::Value| warning["notes"].to_string().contains("there may be more");
    assert!((20..=100).contains(&found.len()) && found.iter().filter(says_so).count() == 1, "{}", found.len());
}
