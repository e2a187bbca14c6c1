//! Every rule can fire in its place: no earlier rule, and no rewrite of its operands, always gets there first.

use std::collections::{HashMap, HashSet};

use fastrand::Rng;
use nir_core::{Driver, Function};
use rules_dsl::internal::Interpreter;
use rules_dsl::internal::model::Rule;
use rules_runtime::{Observer, Rewrite};

use crate::expression::function;
use crate::options::random_settings;
use crate::support::random::{Generator, Style};
use crate::support::{LIBRARY, interpreters};

/// How many expressions in the shape of a rule's search are drawn for it, at most.
const TRIES: u64 = 5000;

/// One pass, and the rules of it that have fired.
struct Recorder {
    pass: [Interpreter<'static, Function>; 1],
    fired: Fired,
}

#[derive(Default)]
struct Fired(HashSet<usize>);

impl Observer<Function> for Fired {
    fn allows(&mut self, _: &Function, rewrite: &Rewrite<'_>) -> bool {
        self.0.insert(rewrite.rule);
        true
    }
}

impl Recorder {
    fn run(&mut self, mut function: Function) {
        Driver::new().run_observed(&mut function, &self.pass, &mut self.fired).unwrap();
    }
}

/// Shapes that chance does not find.
fn written_cases() -> Vec<Function> {
    let mut cases = crate::floats::chains_of_matrices();
    cases.extend(["(bitfield_select (vec2 5 6) a.xx b.xx)", "(fsat (fabs (fsign a)))"].map(function));
    cases.extend(crate::regrouping::shapes());
    cases
}

#[test]
fn every_rule_can_fire() {
    let mut idle = Vec::new();
    for (index, pass) in LIBRARY.passes.iter().enumerate() {
        let mut recorders: HashMap<Vec<&str>, Recorder> = HashMap::new();
        for (position, rule) in pass.rules.iter().enumerate() {
            let is_enabled = |rule: &Rule, settings: &[&str]| {
                let options = LIBRARY.option_values(settings.iter().copied()).unwrap();
                rule.enabled.as_ref().is_none_or(|test| test.holds(&options))
            };
            // No option is set that the rule does not name.
            let named = rule.enabled.as_ref().map_or("", |test| &test.text);
            let is_named = |setting: &&str| named.split([' ', '>']).any(|word| word == *setting);
            let drawn =
                (0..).map(|seed| random_settings(&mut Rng::with_seed(seed)).into_iter().filter(is_named).collect());
            let settings: Vec<&str> =
                [Vec::new()].into_iter().chain(drawn).take(1000).find(|settings| is_enabled(rule, settings)).unwrap();
            let recorder = recorders.entry(settings.clone()).or_insert_with(|| {
                let mut recorder =
                    Recorder { pass: [interpreters(&LIBRARY, &settings).remove(index)], fired: Fired::default() };
                written_cases().into_iter().for_each(|case| recorder.run(case));
                recorder
            });
            let fires = (0..TRIES).any(|seed| {
                let mut generator = Generator::new(seed, Style { vectors: seed % 4 == 3, ..Style::default() });
                let made = generator.instance(&LIBRARY, rule).unwrap();
                generator.output(made);
                recorder.run(generator.builder.finish().unwrap());
                recorder.fired.0.contains(&position)
            });
            if !fires {
                let (place, values) = (LIBRARY.sources.location(rule.origin.span), rule.origin.loop_values.as_deref());
                idle.push(format!("{}:{} {}", place.path.display(), place.line, values.unwrap_or("")));
            }
        }
    }
    assert!(idle.is_empty(), "these rules never fired:\n{}", idle.join("\n"));
}
