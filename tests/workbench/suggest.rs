use std::fs;

use tempfile::TempDir;

use crate::{Ran, folder, shader, succeed, support};

/// The ten rules of the library that save most on `lighting.nir` are found by leaving each out.
#[test]
#[ignore = "needs Z3 on the PATH; scripts/test runs it"]
fn rules_that_pay_are_found_again() {
    let corpus = include_str!("lighting.nir");
    let (functions, mut set) = (nir_core::parse(corpus).unwrap(), support::LIBRARY.clone());
    let cost = |set: &rules_dsl::RuleSet| -> usize {
        let passes = support::interpreters(set, &[]);
        functions.iter().map(|function| support::optimised(function, &passes).cost()).sum()
    };
    let files = folder(&[("s.nir", corpus)]);
    let records = succeed(&files, "coverage s.nir --format json").records();
    let fired = records.iter().filter(|record| record["count"] != 0).map(|record| record["rule"].as_str().unwrap());
    let texts: Vec<String> = set.passes[1].rules.iter().map(|rule| rule.display(&set).to_string()).collect();
    let mut paying: Vec<&str> = fired.collect();
    paying.sort_by_cached_key(|&text| {
        let index = texts.iter().position(|other| other == text).unwrap();
        let rule = set.passes[1].rules.remove(index);
        let without = cost(&set);
        set.passes[1].rules.insert(index, rule);
        std::cmp::Reverse(without)
    });
    let taken = &paying[..10];
    let rest: String =
        texts.iter().filter(|text| !taken.contains(&text.as_str())).map(|text| format!("{text},\n")).collect();
    fs::write(files.path().join("rest.rules"), &rest).unwrap();

    let suggested = succeed(&files, "suggest s.nir --rules rest.rules --size 3 --min-saved 1 --no-cache").out;
    // A rule is found again if, with the suggestions, it saves nothing more.
    let cost_with = |rule: &str| cost(&support::rules(&format!("{rest}{suggested}\n{rule}")));
    let (with_suggestions, without) = (cost_with(""), cost(&support::rules(&rest)));
    let found = taken.iter().filter(|rule| cost_with(rule) >= with_suggestions).count();
    assert!(taken.iter().all(|rule| cost(&support::rules(&format!("{rest}{rule}"))) < without), "{taken:?}");
    assert!(found >= 7, "{found} of {taken:#?} in\n{suggested}");
}

fn suggest(rules: &str, bodies: &[&str], flags: &str) -> (TempDir, Ran) {
    let text: String = bodies.iter().map(|body| shader("f", body)).collect();
    let files = folder(&[("r.rules", rules), ("s.nir", &text)]);
    let ran =
        succeed(&files, &format!("suggest s.nir --rules r.rules --size 2 --min-saved 1 --no-solver --no-cache{flags}"));
    (files, ran)
}

fn rules_of(ran: &Ran) -> Vec<&str> {
    ran.out.lines().filter(|line| line.starts_with('(')).collect()
}

const TIMES_ONE: &str = "%3:32 = const 0x3f800000; %4:32 = fmul %3, %0";
const TWO_SUMS: &str = "%3:32 = const 0x5; %4:32 = iadd %0, %3; %5:32 = const 0x9; %6:32 = iadd %5, %4";
const TO_SUM: &str = "%3:32 = ineg %1; %4:32 = isub %0, %3";

#[test]
fn rules_are_ranked_and_save_what_they_say() {
    let (files, ran) = suggest("", &[TWO_SUMS, TIMES_ONE, TIMES_ONE], "");
    let expected = "\
# For the end of the pass `main`.

# Saves 2 instructions in 2 functions; proved.
(('fmul', a, 1.0), a),

# Saves 1 instruction in 1 function; proved.
(('iadd', ('iadd', a, '#b'), '#c'), ('iadd', a, ('iadd', b, c))),
";
    assert_eq!(ran.out, expected);
    assert!(ran.errors.contains("cost 4 -> 1"), "{}", ran.errors);
    fs::write(files.path().join("r.rules"), ran.out).unwrap();
    succeed(&files, "check --deny-warnings r.rules");
    let optimised = nir_core::parse(&succeed(&files, "opt s.nir --rules r.rules").out).unwrap();
    assert_eq!(optimised.iter().map(nir_core::Function::cost).sum::<usize>(), 1);

    let records = suggest("", &[TWO_SUMS, TIMES_ONE, TIMES_ONE], " --top 1 --format json -j 1").1.records();
    assert_eq!((records.len(), &records[0]["saved"], &records[0]["verdict"]), (1, &2.into(), &"proved".into()));
}

#[test]
#[ignore = "needs Z3 on the PATH; scripts/test runs it"]
fn a_rule_gets_the_fewest_marks_and_the_options_that_it_needs() {
    let bodies = [
        "%3:32 = const 0x0; %4:32 = fadd %3, %0",
        "%3:32 = fsub %1, %0; %4:32 = fmul %3, %2; %5:32 = fadd %0, %4",
        "%3:32 = imul %0, %1; %4:32 = imul %0, %2; %5:32 = iadd %3, %4",
        "%3:32 = const 0x1f; %4:32 = ishr %0, %3; %5:32 = ineg %4",
    ];
    let rules = "(('flrp', a, b, t), ('fadd', a, ('fmul', ('fsub', b, a), t)), 'options->lower_flrp', approximate),
        (('~fadd', ('fmul', a, b), c), ('ffma', a, b, c), 'options->fuse_ffma'),";
    let files = folder(&[("r.rules", rules), ("s.nir", &bodies.map(|body| shader("f", body)).concat())]);
    let command = "suggest s.nir --rules r.rules --size 3 --min-saved 1 --no-cache";
    let expected = [
        "(('~fadd', ('fmul', ('fsub', a, b), c), b), ('flrp', b, a, c), '!options->lower_flrp'),",
        "(('fadd(nsz)', a, 0.0), a),",
        "(('ineg', ('ishr', 'a@32', 31)), ('ushr', a, 31)),",
        "(('iadd', ('imul(is_used_once)', a, b), ('imul(is_used_once)', a, c)), ('imul', a, ('iadd', b, c))),",
    ];
    assert_eq!(rules_of(&succeed(&files, command)), expected);
}

#[test]
#[ignore = "needs Z3 on the PATH; scripts/test runs it"]
fn a_regrouping_is_found_where_lanes_then_share_a_part() {
    let lane = |at: usize, input: usize| {
        format!("%{at}:32 = input {input}; %{}:32 = imul %{at}, %0; %{}:32 = imul %{}, %1", at + 1, at + 2, at + 1)
    };
    let found = |lanes: usize| {
        let body = (0..lanes).map(|index| lane(3 + 3 * index, 3 + index)).collect::<Vec<_>>().join("; ");
        let results = (0..lanes).map(|index| format!("%{}", 5 + 3 * index)).collect::<Vec<_>>().join(", ");
        let body = format!("{body}; %20:32x{lanes} = vec{lanes} {results}");
        let files = folder(&[("r.rules", ""), ("s.nir", &shader("f", &body))]);
        succeed(&files, "suggest s.nir --rules r.rules --size 2 --min-saved 2 --no-cache").out
    };
    let expected = "# Saves 2 instructions in 1 function; proved.\n\
        (('imul', ('imul(is_used_once)', 'a(is_used_once, is_not_const)', 'b(!is_used_once, is_not_const)'), \
        'c(!is_used_once, is_not_const)'), ('imul', a, ('imul', b, c))),\n";
    assert!(found(3).ends_with(expected), "{}", found(3));
    assert_eq!(found(2), "");
}

#[test]
fn what_would_loop_is_dropped() {
    assert_eq!(rules_of(&suggest("", &[TO_SUM], "").1), ["(('isub', a, ('ineg', b)), ('iadd', a, b)),"]);
    // The first loops on the corpus; only the lint finds the second.
    for condition in ["", ", 'options->has_bfi'"] {
        let undoing = format!("(('iadd', a, 'b(is_not_const)'), ('isub', a, ('ineg', b)){condition}),");
        let ran = suggest(&undoing, &[TO_SUM], "").1;
        assert!(ran.out.is_empty() && ran.errors.contains("1 looping"), "{}{}", ran.out, ran.errors);
    }
}

#[test]
fn what_only_passes_the_samples_is_dropped() {
    // No sample makes this true.
    let ran = suggest("", &["%3:16 = input 3; %4:16 = imul %3, %3; %5:16 = const 0x3039; %6:1 = ieq %4, %5"], "").1;
    assert!(ran.out.is_empty() && !ran.errors.contains(" 0 wrong"), "{}{}", ran.out, ran.errors);
}

#[test]
fn an_opcode_that_the_options_do_not_fuse_is_not_brought_in() {
    let body = "%3:32 = ineg %1; %4:32 = iadd %0, %3";
    let fusion = "(('iadd@16', a, ('ineg', b)), ('isub', a, b), 'options->has_bfi'),";
    assert!(suggest(fusion, &[body], " --set has_bfi").1.out.contains("isub"));
    assert_eq!(suggest(fusion, &[body], "").1.out, "");
}
