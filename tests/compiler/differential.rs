//! Generated code against the interpreter, and both against the evaluator, on seeded random programs.

use std::collections::HashSet;

use nir_core::{Driver, Function, Pass};
use rules_dsl::RuleSet;
use rules_runtime::internal::Finder;
use rules_runtime::{Matcher, Observer, Rewrite, RulePlace, Value};

use crate::support::random::{Style, program};
use crate::support::values::assert_same_values;
use crate::support::{self, LIBRARY, interpreters, library_passes, optimised};

mod forms {
    nir_core::rules! { file: "tests/compiler/forms.rules" }
}

/// Any other file can be put to the same test: `RULES=FILE.rules cargo test --test compiler chosen`.
mod chosen {
    nir_core::rules! { file: option_env!("RULES"), passes: 1 }
}

mod random {
    nir_core::rules! { file: "tests/compiler/random.rules" }
}

/// `scripts/fuzz-compiler` puts the rules of other seeds here.
mod drawn {
    nir_core::rules! { file: option_env!("RANDOM_RULES") }
}

const LOWERINGS: &[&str] = &[
    "lower_fmod",
    "lower_uadd_carry",
    "lower_usub_borrow",
    "lower_bitfield_insert",
    "lower_extract_byte",
    "lower_extract_word",
    "has_bfi",
    "has_bfm",
    "has_bitfield_select",
    "fuse_ffma",
];

/// The generated passes of a module, under settings.
macro_rules! passes {
    ($module:ident, $settings:expr) => {{
        let mut options = $module::Options::default();
        $settings.iter().for_each(|setting| options.set(setting).unwrap());
        options.passes().unwrap()
    }};
}

/// Each rewrite's rule and root.
#[derive(Debug, Default, PartialEq)]
struct Firings(Vec<(RulePlace, Value)>);

impl Observer<Function> for Firings {
    fn allows(&mut self, _: &Function, rewrite: &Rewrite<'_>) -> bool {
        self.0.push((rewrite.place.clone(), rewrite.root));
        true
    }
}

fn firings(function: &Function, passes: &[impl Matcher<Function>]) -> Firings {
    let mut firings = Firings::default();
    Driver::new().run_observed(&mut function.clone(), passes, &mut firings).unwrap();
    firings
}

fn shaped_after(set: &RuleSet, seed: u64) -> Function {
    program(seed, Style { rules: Some(set), vectors: !seed.is_multiple_of(3), ..Style::default() })
}

fn assert_agree(set: &RuleSet, generated: &[Pass], settings: &[&str], programs: u64) {
    let interpreters = interpreters(set, settings);
    let interpreters = &interpreters[..generated.len()];
    // One driver for all, so that anything it kept from the last function would show.
    let mut driver = Driver::new();
    for seed in 0..programs {
        let before = shaped_after(set, seed);
        let mut after = before.clone();
        let has_rules = |pass: &&[Pass]| generated.len() == 1 || !pass[0].is_empty();
        for (index, pass) in generated.chunks(1).filter(has_rules).enumerate() {
            driver.run(&mut after, pass).unwrap_or_else(|error| panic!("{error}\n{before}"));
            let settled = after.to_string();
            let changed = !pass[0].data().runs_once && driver.run(&mut after, pass).unwrap();
            assert!(!changed, "pass {index} left work in\n{settled}\nwhich became\n{after}\nand came from\n{before}");
        }
        let (after, expected) = (after.to_string(), optimised(&before, interpreters).to_string());
        assert!(after == expected, "generated code gives\n{after}\nthe interpreter\n{expected}\nfor\n{before}");
        assert!(
            after == optimised(&before, generated).to_string(),
            "passes differ when they are run together on\n{before}"
        );
    }
}

fn assert_keep_values(set: &RuleSet, passes: &[Pass], programs: u64) {
    let mut changed = 0;
    for seed in 0..programs {
        let before: Function = program(seed, Style { strict: true, rules: Some(set), ..Style::default() });
        let after = optimised(&before, passes);
        assert_same_values(&before, &after, seed, 6);
        changed += u64::from(before.cost() != after.cost());
    }
    assert!(changed > programs / 2, "only {changed} programs were optimised");
}

#[test]
fn every_form_matches_alike() {
    let set = support::rule_file("tests/compiler/forms.rules");
    for settings in [&[][..], &["level=1", "stage=vertex", "wide=mul|type"]] {
        assert_agree(&set, &passes!(forms, settings), settings, 1500);
    }
}

#[test]
fn every_form_keeps_values() {
    let set = support::rule_file("tests/compiler/forms.rules");
    assert_keep_values(&set, &passes!(forms, ["level=1", "wide=add"]), 1000);
}

#[test]
fn the_library_matches_alike() {
    for settings in [&[][..], LOWERINGS] {
        assert_agree(&LIBRARY, &library_passes(settings), settings, 1000);
    }
}

#[test]
fn the_library_keeps_values() {
    for settings in [&[][..], LOWERINGS] {
        assert_keep_values(&LIBRARY, &library_passes(settings), 600);
    }
}

/// Without `RULES` this is the clean-up alone.
#[test]
fn the_chosen_file_matches_alike() {
    let set = option_env!("RULES").map_or_else(|| support::rules(""), support::rule_file);
    assert_agree(&set, &chosen::Options::default().passes().unwrap(), &[], 1000);
}

#[test]
fn random_rules_match_alike() {
    let drawn = option_env!("RANDOM_RULES");
    let mut set = support::rule_file(drawn.unwrap_or("tests/compiler/random.rules"));
    let (count, mut fired) = (set.rules().count(), HashSet::new());
    // Each pass runs alone, on programs that are shaped after its own rules.
    for (index, pass) in std::mem::take(&mut set.passes).into_iter().enumerate() {
        let programs = 5 * pass.rules.len() as u64;
        set.passes = vec![pass];
        for settings in crate::random_rules::SETTINGS {
            let generated = if drawn.is_some() { passes!(drawn, settings) } else { passes!(random, settings) };
            let (generated, interpreted) = (&generated[index..=index], interpreters(&set, settings));
            for seed in 0..programs {
                let before = shaped_after(&set, seed);
                let (got, wanted) = (firings(&before, generated), firings(&before, &interpreted));
                assert_eq!(got, wanted, "with {settings:?} on\n{before:#}");
                fired.extend(got.0.into_iter().map(|(place, _)| place.line));
            }
            assert_agree(&set, generated, settings, programs);
        }
    }
    println!("{} of {count} rules fired", fired.len());
    assert!(2 * fired.len() > count);
}

#[test]
fn the_text_form_survives_print_parse_print() {
    for seed in 0..500 {
        let before = program(seed, Style::default());
        for function in [optimised(&before, &library_passes(&[])), before] {
            let text = function.to_string();
            assert_eq!(support::function(&text).to_string(), text);
            assert_eq!(support::function(&format!("{function:#}")).to_string(), text);
        }
    }
}

#[test]
fn options_are_typed() {
    use forms::option_types::{stage, wide};
    let mut options = forms::Options::default();
    assert_eq!((options.level, options.stage, options.wide), (2, stage::fragment, wide::default()));
    options.set("stage=match").unwrap();
    options.set("wide=add|type").unwrap();
    assert_eq!(
        (options.stage, options.wide.add, options.wide.mul, options.wide.r#type),
        (stage::r#match, true, false, true)
    );
    assert_eq!(
        options.set("stage=pixel").unwrap_err().to_string(),
        "option `stage` takes one of vertex, fragment, match"
    );
    assert_eq!(options.set("level").unwrap_err().to_string(), "option `level` takes an integer");
    (options.level, options.stage) = (10, stage::vertex);
    let refusal = options.passes().err().unwrap().to_string();
    assert_eq!(refusal, "these options contradict each other: options->level > 9 && options->stage == vertex");
}

mod far_apart {
    nir_core::rules! { rules: { (("ixor", ("iand", ("ior", ("imin", a, b), c), d), ("imax", a, e)), e), } }
}

#[test]
fn a_precheck_finds_a_variable_four_levels_down_in_every_order() {
    let passes = far_apart::Options::default().passes().unwrap();
    // The lanes of `imin`, what it reads, how `ior` reads it, what `imax` reads, and whether those are one lane.
    let reads = [
        (1, "%v.x, %v.z", "", "%v.x", true),
        (1, "%v.x, %v.z", "", "%v.y", false),
        (2, "%v.xy, %v.zz", ".y", "%v.y", true),
        (2, "%v.xy, %v.zz", ".y", "%v.x", false),
    ];
    for (lanes, innermost, swizzle, other, matches) in reads {
        for swaps in 0..32 {
            let order = |node: u32, pair: &str| {
                let (a, b) = pair.split_once(", ").unwrap();
                if swaps >> node & 1 == 0 { format!("{a}, {b}") } else { format!("{b}, {a}") }
            };
            let before = support::function(&format!(
                "func @f {{\n%v:32x3 = input 0\n%w:32 = input 1\n%min:32x{lanes} = imin {}\n%or:32 = ior {}\n\
                 %and:32 = iand {}\n%max:32 = imax {}\n%xor:32 = ixor {}\noutput 0, %xor\n}}",
                order(0, innermost),
                order(1, &format!("%min{swizzle}, %w")),
                order(2, "%or, %w"),
                order(3, &format!("{other}, %w")),
                order(4, "%and, %max"),
            ));
            assert_eq!(support::optimised(&before, &passes).cost(), if matches { 0 } else { 5 }, "{before}");
        }
    }
}
