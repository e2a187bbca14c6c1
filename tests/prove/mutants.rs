//! Slips of the pen in library rules. Each is also run on programs, by the matcher and the evaluator, which share no
//! code with the prover beyond the primitives. One that changes a value there must not be proved.

use std::collections::{BTreeMap, HashSet};

use fastrand::Rng;
use nir_core::{Driver, Flags, Function, Instruction, Ir, Shape, evaluate};
use rayon::prelude::*;
use rules_dsl::internal::model::{Constant, NodeKind, Operator, Rule};
use rules_dsl::{Embedded, RuleSet};
use rules_prover::Verdict;
use rules_runtime::internal::Kind;
use rules_runtime::internal::float;

use crate::prover_with_z3;
use crate::support::random::{Generator, Style};
use crate::support::values::{draw, is_float_slot};
use crate::support::{self, LIBRARY};

const MUTANTS: usize = 500;
const PROGRAMS: u64 = 24;
const TRIALS: u64 = 32;

/// Makes one slip, or returns `None` if the chosen kind does not fit the chosen node.
fn mutate(rng: &mut Rng, rule: &mut Rule) -> Option<()> {
    let id = rng.usize(..rule.terms.nodes.len());
    let node = &mut rule.terms.nodes[id];
    match (rng.u8(..7), &mut node.kind) {
        (0, NodeKind::Apply(apply)) => {
            let others = LIBRARY.opcodes.iter().enumerate().filter(|(_, opcode)| opcode.info.has_meaning());
            let wanted = LIBRARY.signature(apply.operator);
            let fitting = others.filter(|(_, opcode)| {
                opcode.info.operands == wanted.operands && opcode.info.result.bits == wanted.result.bits
            });
            apply.operator = Operator::Opcode(rng.choice(fitting.map(|(index, _)| index).collect::<Vec<_>>())?);
        }
        (1, NodeKind::Apply(apply)) if apply.operands.len() > 1 && !LIBRARY.signature(apply.operator).commutative => {
            let last = apply.operands.clone().next_back().unwrap().index();
            rule.terms.nodes.swap(last - 1, last);
        }
        (2, NodeKind::Constant(Constant::Int(value))) => {
            *value = value.wrapping_add_signed(if rng.bool() { 1 } else { -1 })
        }
        (2, NodeKind::Constant(Constant::Float(number))) => *number += if rng.bool() { 1.0 } else { -1.0 },
        (3, _) => node.bits.take().map(drop)?,
        (4, _) => node.conditions.pop().map(drop).or_else(|| rule.guards.pop().map(drop))?,
        (5, NodeKind::Apply(apply)) => {
            apply.waives = apply.waives.without(rng.choice([Flags::KEEP_SZ, Flags::KEEP_NAN, Flags::KEEP_INF])?)
        }
        (6, _) if id == 0 => (rule.inexact, rule.approximate) = (false, false),
        _ => return None,
    }
    Some(())
}

/// Rule sets of one rule each, which differ from the library's and pass the checker.
fn mutants() -> Vec<RuleSet> {
    // One rule for each line of the library, so that long loops do not crowd out the rest.
    let mut lines: BTreeMap<_, Vec<Rule>> = BTreeMap::new();
    LIBRARY.rules().for_each(|rule| lines.entry(rule.origin.span).or_default().push(rule.always_enabled()));
    let lines: Vec<Vec<Rule>> = lines.into_values().collect();
    let mut seen: HashSet<String> = lines.iter().flatten().map(|rule| rule.display(&LIBRARY).to_string()).collect();
    let mut rng = Rng::with_seed(3);
    let attempt = || {
        let line = rng.choice(&lines)?;
        let mut rule = rng.choice(line)?.clone();
        mutate(&mut rng, &mut rule)?;
        let text = Some(rule.display(&LIBRARY).to_string()).filter(|text| seen.insert(text.clone()))?;
        let checked = rules_dsl::check(&Embedded(&[("mutant.rules", &text)]), "mutant.rules".as_ref(), Some(&LIBRARY));
        checked.unwrap().into_result().ok()
    };
    std::iter::repeat_with(attempt).flatten().take(MUTANTS).collect()
}

/// The function, with every value as a further output.
fn with_all_outputs(function: &Function) -> Function {
    let text = function.to_string();
    let names = text.lines().filter_map(|line| line.trim().split_once(':')).map(|(name, _)| name);
    let outputs: String = names
        .filter(|name| name.starts_with('%'))
        .enumerate()
        .map(|(at, name)| format!("output {}, {name}\n", 1000 + at))
        .collect();
    support::function(&text.replace('}', &format!("{outputs}}}")))
}

/// Each lane of each output: its bits, its value as a float if it has a float's size, and whether it is one.
fn outputs(function: &Function, trial: u64) -> Vec<(Option<u64>, Option<f64>, bool)> {
    let input = |slot: u32, shape: Shape, lane: u8| {
        let mut rng = Rng::with_seed(trial << 24 ^ u64::from(slot) << 4 ^ u64::from(lane));
        draw(&mut rng, if is_float_slot(slot) { Kind::Float } else { Kind::Uint }, shape.bits)
    };
    let lanes = |event: nir_core::Event| {
        let is_float = matches!(function.instruction(event.value), Instruction::Output(slot) if is_float_slot(slot));
        let bits = function.shape(function.operand(event.value, 0).value).bits;
        event
            .lanes
            .into_iter()
            .map(move |lane| (lane, lane.filter(|_| bits >= 16).map(|lane| float::decode(lane, bits)), is_float))
    };
    evaluate(function, 1, input).events.into_iter().flat_map(lanes).collect()
}

/// Whether the rule changes a value of some program, where none of its waivers could be the cause.
fn evaluation_shows_wrong(set: &RuleSet, rule: &Rule) -> bool {
    let waives = |flag: Flags| {
        rule.terms.search().iter().filter_map(|node| node.apply()).any(|apply| apply.waives.intersects(flag))
    };
    let interpreters = support::interpreters(set, &[]);
    (0..PROGRAMS).any(|seed| {
        let mut generator = Generator::new(seed, Style::default());
        let Some(root) = generator.instance(set, rule) else { return false };
        generator.output(root);
        let before = generator.builder.finish().unwrap();
        let (mut after, inside) = (before.clone(), with_all_outputs(&before));
        Driver::new().run(&mut after, &interpreters).is_ok()
            && (0..TRIALS).map(|trial| seed * TRIALS + trial).any(|trial| {
                let occurs = |test: fn(f64) -> bool| {
                    outputs(&inside, trial).iter().any(|(_, number, _)| number.is_some_and(test))
                };
                let differs = outputs(&before, trial).into_iter().zip(outputs(&after, trial)).any(
                    |((old, a, is_float), (new, b, _))| {
                        let both = |test: fn(f64) -> bool| a.is_some_and(test) && b.is_some_and(test);
                        old.is_some() && old != new && !(is_float && both(f64::is_nan))
                    },
                );
                differs
                    && !(waives(Flags::KEEP_SZ) && occurs(|number| number == 0.0))
                    && !(waives(Flags::KEEP_NAN) && occurs(f64::is_nan))
                    && !(waives(Flags::KEEP_INF) && occurs(f64::is_infinite))
            })
    })
}

#[test]
#[ignore = "needs Z3 on the PATH; scripts/test runs it"]
fn no_wrong_mutant_is_proved() {
    let prover = prover_with_z3();
    let judge = |set: &RuleSet| {
        let rule = set.rules().next().unwrap();
        let (verdict, is_wrong) =
            (prover.decide(set, rule), !rule.inexact && !rule.approximate && evaluation_shows_wrong(set, rule));
        assert!(
            !is_wrong || matches!(verdict, Verdict::Refuted(_) | Verdict::Tested(_)),
            "{} is wrong, yet {verdict:?}",
            rule.display(set)
        );
        (verdict.name(), is_wrong)
    };
    let results: Vec<(&str, bool)> = mutants().par_iter().map(judge).collect();
    let counts =
        Verdict::NAMES.map(|name| format!("{} {name}", results.iter().filter(|(verdict, _)| *verdict == name).count()));
    let wrong = results.iter().filter(|(_, is_wrong)| *is_wrong).count();
    let missed = results.iter().filter(|&&result| result == ("tested", true)).count();
    println!(
        "{MUTANTS} mutants: {}; evaluation shows {wrong} wrong, of which {missed} are not refuted",
        counts.join(", ")
    );
    assert!(wrong > MUTANTS / 3 && missed * 50 <= wrong, "{wrong} are wrong, and {missed} of them are not refuted");
}
