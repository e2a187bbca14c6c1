//! Every rule can fire in its place: no earlier rule, and no rewrite of its operands, always gets there first.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};

use fastrand::Rng;
use nir_core::{Function, Op, Search};
use rules_dsl::Interpreter;
use rules_dsl::model::Rule;
use rules_runtime::internal::{Class, Replacement, STATE_OPERANDS, State};
use rules_runtime::{Matcher, RulePlace};

use crate::expression::function;
use crate::options::random_settings;
use crate::support::random::{Generator, Style};
use crate::support::{LIBRARY, interpreters, optimised};

/// How many expressions in the shape of a rule's search are drawn for it, at most.
const TRIES: u64 = 5000;

/// Notes the rules whose replacements the driver builds.
struct Recorder {
    pass: Interpreter<'static, Function>,
    fired: RefCell<HashSet<u32>>,
}

impl Matcher<Function> for Recorder {
    fn replacement(&self, rule: u32) -> &Replacement<Op> {
        self.fired.borrow_mut().insert(rule);
        self.pass.replacement(rule)
    }

    fn name(&self) -> &str {
        self.pass.name()
    }

    fn is_empty(&self) -> bool {
        self.pass.is_empty()
    }

    fn depth(&self) -> u32 {
        self.pass.depth()
    }

    fn slots(&self) -> usize {
        self.pass.slots()
    }

    fn options(&self) -> &[i64] {
        self.pass.options()
    }

    fn constant_class(&self, bits: u8, value: Option<u64>) -> Class {
        self.pass.constant_class(bits, value)
    }

    fn state(&self, op: Op, operands: [Class; STATE_OPERANDS]) -> State {
        self.pass.state(op, operands)
    }

    fn find(&self, candidates: u32, search: &mut Search<'_, Function>) -> Option<u32> {
        self.pass.find(candidates, search)
    }

    fn place(&self, rule: u32) -> RulePlace {
        self.pass.place(rule)
    }
}

/// Shapes that chance does not find.
fn written_cases() -> Vec<Function> {
    let mut cases = crate::floats::chains_of_matrices();
    cases.extend(["(bitfield_select (vec2 5 6) a.xx b.xx)", "(fsat (fabs (fsign a)))"].map(function));
    cases
}

#[test]
fn every_rule_can_fire() {
    let mut idle = Vec::new();
    for (index, pass) in LIBRARY.passes.iter().enumerate() {
        let mut recorders: HashMap<Vec<&str>, [Recorder; 1]> = HashMap::new();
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
            let number = pass.rules[..position].iter().filter(|rule| is_enabled(rule, &settings)).count() as u32;
            let recorder = recorders.entry(settings.clone()).or_insert_with(|| {
                let recorder =
                    [Recorder { pass: interpreters(&LIBRARY, &settings).remove(index), fired: RefCell::default() }];
                written_cases().iter().for_each(|case| drop(optimised(case, &recorder)));
                recorder
            });
            let fires = (0..TRIES).any(|seed| {
                let mut generator = Generator::new(seed, Style { vectors: seed % 4 == 3, ..Style::default() });
                let made = generator.instance(&LIBRARY, rule).unwrap();
                generator.output(made);
                optimised(&generator.builder.finish().unwrap(), recorder);
                recorder[0].fired.borrow().contains(&number)
            });
            if !fires {
                idle.push(format!(
                    "{} {}",
                    recorder[0].place(number),
                    rule.origin.loop_values.as_deref().unwrap_or("")
                ));
            }
        }
    }
    assert!(idle.is_empty(), "these rules never fired:\n{}", idle.join("\n"));
}
