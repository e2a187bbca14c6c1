//! `verify`, `opt --verify` and `eval`.

use std::fs;

use nir_core::{Driver, Function};
use nir_workbench::{Refinement, StepCheck, Verifier};
use rules_dsl::internal::model::Test;
use rules_prover::Prover;

use crate::{folder, run, shader, succeed, support};

const LOOP: &str = "func @f {
b0:
  %0:32 = input 0
  %1:32 = const 0
  jump b1
b1:
  %2:32 = phi b0: %1, b1: %4
  %3:32 = const STEP
  %4:32 = UPDATE
  %5:1 = ult %4, %0
  branch %5, b1, b2
b2:
  output 0, %2
}";

fn verdict(before: &str, after: &str) -> String {
    let ran = run(folder(&[("a.nir", before), ("b.nir", after)]), "verify a.nir b.nir --no-cache");
    let word = ["unverified", "refuted"].into_iter().find(|word| ran.errors.starts_with(word)).unwrap_or("verified");
    assert_eq!(ran.status, i32::from(word != "verified"), "{}", ran.errors);
    word.to_owned()
}

#[test]
#[ignore = "needs Z3 on the PATH; scripts/test runs it"]
fn a_function_may_become_one_with_fewer_results() {
    for (before, after, expected) in [
        (
            "%3:32 = const 8;%4:32 = imul %0, %3;%5:32 = iadd %4, %1",
            "%3:32 = const 3;%4:32 = ishl %0, %3;%5:32 = iadd %1, %4",
            "verified",
        ),
        ("%3:32 = udiv %0, %0", "%3:32 = const 1", "verified"),
        (
            "%3:32 = fneg %0;%4:32 = fmul %3, %1;%5:32 = ffma %3, %2, %4;%6:32 = ffma %3, %0, %5",
            "%4:32 = fmul %0, %1;%5:32 = ffma %0, %2, %4;%6:32 = ffma %0, %0, %5;%7:32 = fneg %6",
            "verified",
        ),
        (
            "%3:32 = fmul %0, %1;%4:32 = fneg %0;%5:32 = fmul %4, %1;%6:32 = ffma %4, %2, %5;%7:32 = fmin %3, %6",
            "%3:32 = fmul %0, %1;%4:32 = ffma %0, %2, %3;%5:32 = fneg %4;%6:32 = fmin %3, %5",
            "verified",
        ),
        (
            "%3:32 = const 0;%4:32 = fmul %2, %3;%5:32 = ffma %0, %1, %4;%6:32 = ffma %1, %2, %5",
            "%3:32 = fmul %0, %1;%4:32 = ffma %1, %2, %3",
            "verified",
        ),
        (
            "%3:32 = fdiv %0, %0;%4:32 = fdiv %1, %1;effect store %4;%5:32 = mov %3",
            "%3:32 = const 0x3f800000;effect store %3;%4:32 = mov %3",
            "verified",
        ),
        ("%3:32 = keep_nan fadd %0, %1", "%3:32 = fadd %0, %1", "unverified"),
        ("%3:32 = fadd %0, %1", "%3:32 = keep_nan fadd %0, %1", "verified"),
        ("%3:32 = const 1", "%3:32 = udiv %0, %0", "refuted"),
        ("%3:32 = const 0;%4:32 = fadd %0, %3", "%4:32 = mov %0", "verified"),
        ("%3:32 = const 0;%4:32 = keep_sz fadd %0, %3", "%4:32 = mov %0", "refuted"),
        ("%3:32 = const 0x12345678;%4:1 = ieq %0, %3", "%4:1 = const 0", "refuted"),
        ("%3:32 = opaque load %0;%4:32 = isub %3, %3", "%4:32 = const 0", "verified"),
        ("%3:32 = opaque load %0", "%3:32 = opaque load %1", "refuted"),
        ("effect store %0;%3:32 = mov %1", "%3:32 = mov %1", "unverified"),
        (
            "%3:32 = opaque load;effect store %0;%4:32 = opaque load;%5:32 = isub %3, %4",
            "effect store %0;%5:32 = const 0",
            "refuted",
        ),
    ] {
        assert_eq!(verdict(&shader("f", before), &shader("f", after)), expected, "{before}\n{after}");
    }
    assert_eq!(verdict(&shader("f", "%3:32 = mov %0"), &shader("g", "%3:32 = mov %0")), "unverified");
}

#[test]
#[ignore = "needs Z3 on the PATH; scripts/test runs it"]
fn what_goes_round_a_loop_must_stay_the_same() {
    let with = |step: &str, update: &str| LOOP.replace("STEP", step).replace("UPDATE", update);
    assert_eq!(verdict(&with("0xffffffff", "isub %2, %3"), &with("1", "iadd %2, %3")), "verified");
    assert_ne!(verdict(&with("2", "iadd %2, %3"), &with("1", "iadd %2, %3")), "verified");
}

#[test]
fn eval_replays_a_refutation() {
    let [before, after] = ["iadd", "ior"].map(|op| shader("f", &format!("%3:32 = opaque load %1;%4:32 = {op} %0, %3")));
    let folder = folder(&[("a.nir", &before), ("b.nir", &after)]);
    let errors = run(&folder, "verify a.nir b.nir --no-solver --no-cache").errors;
    let arguments = errors.split_once("eval FILE ").unwrap().1.split('`').next().unwrap().replace('\'', "");
    for (file, word) in [("a.nir", "was "), ("b.nir", "is now ")] {
        let said = errors.split_once(word).unwrap().1.split([',', '\n']).next().unwrap();
        let printed = succeed(&folder, &format!("eval {file} {arguments}")).out;
        assert!(printed.contains(&format!("output 0: {said}")), "{errors}{printed}");
    }
    assert_eq!(succeed(&folder, "eval a.nir 0=-1 load=3").out, "@f\n  output 0: 0x2\n");
    assert_eq!(succeed(&folder, "eval a.nir 0=1.5 load=0").out, "@f\n  output 0: 0x3fc00000 (1.5)\n");
    assert_eq!(
        ["0=0x100000000", "0=1,2", "--function g"].map(|it| run(&folder, &format!("eval a.nir {it}")).status),
        [2; 3]
    );
}

#[test]
fn a_wrong_step_names_its_rule_and_nothing_is_written() {
    let rules =
        "(('imul', a, 1), a),\n(('ior', a, b), ('ixor', a, b)),\n(('~fadd', ('fmul', a, b), c), ('ffma', a, b, c)),";
    let folder = folder(&[
        ("r.rules", rules),
        (
            "right.nir",
            &(shader("f", "%3:32 = const 1;%4:32 = imul %0, %3")
                + &shader("g", "%3:32 = fmul %0, %1;%4:32 = fadd %3, %2")),
        ),
        ("wrong.nir", &shader("f", "%3:32 = ior %0, %1")),
    ]);
    let verify = |name: &str| {
        run(&folder, &format!("opt {name}.nir -o out.nir --rules r.rules --verify --no-solver --no-cache"))
    };
    let wrong = verify("wrong");
    assert!(wrong.status == 1 && wrong.errors.contains("in the step of r.rules:2"), "{}", wrong.errors);
    assert!(!folder.path().join("out.nir").exists());
    let right = verify("right");
    assert_eq!(right.status, 0);
    assert!(right.errors.ends_with("2 steps: 1 verified, 0 unverified, 0 refuted, 1 inexact\n"), "{}", right.errors);
}

/// Runs `faulty`, and checks its steps as if they were those of `right`.
fn steps(right: &str, faulty: impl FnOnce(&mut rules_dsl::RuleSet), lines: &str) -> Vec<&'static str> {
    let (set, prover) = (support::rules(right), Prover::default());
    let (mut broken, mut function) = (set.clone(), support::function(&shader("f", lines)));
    faulty(&mut broken);
    let verifier = Verifier::new(&set, &prover);
    let mut check = StepCheck::<Function>::new(&verifier, &set, None);
    Driver::new().run_observed(&mut function, &support::interpreters(&broken, &[]), &mut check).unwrap();
    check
        .steps
        .faults
        .iter()
        .map(|fault| fault.outcome.name())
        .chain((check.steps.verified > 0).then_some("verified"))
        .collect()
}

#[test]
fn a_matcher_that_skips_a_condition_is_caught() {
    let rule = "(('umod', a, '#b(is_pos_power_of_two)'), ('iand', a, ('iadd', b, -1)))";
    let skips = |set: &mut rules_dsl::RuleSet| {
        set.passes[0].rules[0].terms.nodes.iter_mut().for_each(|it| it.conditions.clear())
    };
    assert_eq!(steps(rule, skips, "%3:32 = const 16;%4:32 = umod %0, %3"), ["verified"]);
    assert_eq!(steps(rule, skips, "%3:32 = const 12;%4:32 = umod %0, %3"), ["refuted"]);
}

#[test]
fn an_analysis_that_knows_too_much_is_caught() {
    let rule =
        "condition is_byte(x: uint32) = known ('ult', x, 256)\ncondition is_half(x: uint32) = known ('ult', x, 65536)
        (('iand@32', 'a(is_byte)', 0xff), a)";
    let overstates = |set: &mut rules_dsl::RuleSet| {
        let half: Test = set.conditions.iter().find(|it| it.name == "is_half").unwrap().test.clone();
        set.conditions.iter_mut().find(|it| it.name == "is_byte").unwrap().test = half;
    };
    let lines = |count: u8| format!("%3:32 = const {count};%4:32 = ushr %0, %3;%5:32 = const 0xff;%6:32 = iand %4, %5");
    assert_eq!(steps(rule, overstates, &lines(24)), ["verified"]);
    assert_eq!(steps(rule, overstates, &lines(20)), ["refuted"]);
}

#[test]
#[ignore = "needs Z3 on the PATH; scripts/test runs it"]
fn a_writer_that_takes_the_wrong_opcode_is_caught() {
    let folder = folder(&[]);
    fs::copy("examples/tile.spv", folder.path().join("a.spv")).unwrap();
    let checked = succeed(&folder, "opt a.spv -o b.spv --exact --verify --no-cache");
    assert!(checked.errors.starts_with("1 function: 1 verified"), "{}", checked.errors);
    succeed(&folder, "verify a.spv b.spv --no-cache");
    let mut bytes = fs::read(folder.path().join("b.spv")).unwrap();
    // `OpShiftRightLogical` of five words becomes `OpShiftRightArithmetic`.
    let place = bytes.chunks(4).position(|word| word == [194, 0, 5, 0]).unwrap();
    bytes[4 * place] = 195;
    fs::write(folder.path().join("b.spv"), bytes).unwrap();
    let ran = run(&folder, "verify a.spv b.spv --no-cache");
    assert!(ran.status == 1 && ran.errors.starts_with("refuted: @main"), "{}", ran.errors);
}

#[test]
#[ignore = "needs Z3 on the PATH; scripts/test runs it"]
fn no_exact_run_of_the_library_on_a_random_function_is_refuted() {
    let (set, passes, mut prover) = (support::rules(""), support::library_passes(&[]), Prover::default());
    prover.set_solver(rules_prover::Solver::start("z3", std::time::Duration::from_secs(600)).unwrap());
    let (verifier, mut verified) = (Verifier::new(&set, &prover), 0);
    for seed in 0..40 {
        let before = support::random::program(seed, support::random::Style { size: 8, ..Default::default() });
        let mut after = before.clone();
        Driver::new().exact(true).run(&mut after, &passes).unwrap();
        match verifier.verify(&before, &after) {
            Refinement::Refuted(difference) => panic!("seed {seed}: {difference}\n{before}\n{after}"),
            outcome => verified += usize::from(outcome == Refinement::Verified),
        }
    }
    assert!(verified >= 20, "{verified}");
}
