//! Generated code on the user's IR, against the interpreter and against the opcodes' meanings.

use fastrand::Rng;
use rules_dsl::RuleSet;
use rules_dsl::internal::model::Rule;
use rules_dsl::internal::{Interpreter, opcode_like};
use rules_runtime::internal::{Kind, OptionType, Possible};
use rules_runtime::{Driver, Flags, Ir, Matcher, Observer, Pass, Rewrite, Rules, Value};

use crate::constants;
use crate::grow::grow;
use crate::listing::Listing;
use crate::values::draw;

/// How many sets of options are tried, the defaults first.
const CONFIGURATIONS: u64 = 4;
/// The least number of programs for each of those. There are at least four for each rule, too.
const PROGRAMS: usize = 250;
/// The inputs on which each program is evaluated.
const TRIALS: u64 = 4;

/// Notes what kinds of rule have fired.
struct Firings<'a> {
    set: &'a RuleSet,
    count: usize,
    /// Whether one was inexact or approximate, or had `nsz`, `nnan` or `ninf`.
    may_change_results: bool,
}

impl<I: Ir> Observer<I> for Firings<'_> {
    fn allows(&mut self, _: &I, rewrite: &Rewrite<'_>) -> bool {
        let pass = self.set.passes.iter().find(|pass| pass.name == rewrite.pass).expect("the pass is of this set");
        let rule = &pass.rules[rewrite.rule];
        let waives =
            rule.terms.search().iter().filter_map(|node| node.apply()).any(|apply| apply.waives != Flags::NONE);
        self.may_change_results |= rule.inexact || rule.approximate || waives;
        self.count += 1;
        true
    }
}

/// Runs the compiled rules on seeded random programs in your IR, under the default options and some random ones.
///
/// `blank` makes a function of one block that only passes its inputs on: some opaque values, and then effects that read
/// them, such as a return. Have two or three inputs of each size that the IR knows. The programs are grown from it
/// through the trait.
///
/// # Panics
///
/// - If the IR does not give back what it was given, or is left out of SSA form.
/// - If the generated code and the interpreter leave different programs, or a pass does not settle.
/// - If a program can then give a result that it could not before, by the opcodes' meanings, though no inexact rule fired.
/// - If a computed constant's Rust function differs from its meaning.
/// - If there are rules, and none ever fires.
#[track_caller]
pub fn compare<I: Ir>(rules: &Rules<I>, blank: impl Fn() -> I) {
    if let Err(failure) = run(rules, &blank) {
        panic!("{failure}\n");
    }
}

fn run<I: Ir>(rules: &Rules<I>, blank: &dyn Fn() -> I) -> Result<(), String> {
    let (set, compiled) = (&crate::check(rules).into_result()?, rules_runtime::internal::Description::of(rules));
    compiled.externs.constants.iter().try_for_each(|&constant| constants::agree(set, constant))?;
    let all: Vec<&Rule> = set.rules().collect();
    let mut firings = Firings { set, count: 0, may_change_results: false };
    for (configuration, options) in (0..).zip(configurations(set)) {
        let generated = (compiled.passes)(&options, compiled.code).map_err(|error| error.to_string())?;
        let opcode = |index: usize| opcode_like(&set.opcodes[index].info);
        let interpret = |pass| Interpreter::over(set, pass, &options, compiled.externs, &opcode);
        let interpreted = set.passes[..generated.len()].iter().map(interpret).collect::<Result<Vec<_>, _>>();
        let interpreted = interpreted.map_err(|error| error.render(&set.sources, false))?;
        for index in 0..PROGRAMS.max(4 * all.len()) {
            let seed = configuration << 32 | index as u64;
            let program = || {
                let mut function = blank();
                grow(&mut function, set, all.get(index % all.len().max(1)).copied(), seed).map(|()| function)
            };
            try_program([program()?, program()?], &generated, &interpreted, &mut firings, seed)
                .map_err(|failure| format!("{failure}{}", settings(set, &options)))?;
        }
    }
    match firings.count == 0 && !all.is_empty() {
        true => Err("no rule fired on any program; does the blank function have the sizes that they need?".to_owned()),
        false => Ok(()),
    }
}

fn try_program<I: Ir>(
    [mut ours, mut theirs]: [I; 2],
    generated: &[Pass<I>],
    interpreted: &[impl Matcher<I>],
    firings: &mut Firings<'_>,
    seed: u64,
) -> Result<(), String> {
    let before = Listing::of(&ours)?;
    let in_context = |failure: String| format!("{failure}\nThe program was\n{before}");
    firings.may_change_results = false;
    Driver::new().run_observed(&mut ours, generated, firings).map_err(|error| in_context(error.to_string()))?;
    Driver::new().run(&mut theirs, interpreted).map_err(|error| in_context(error.to_string()))?;
    let (after, expected) = (Listing::of(&ours).map_err(in_context)?, Listing::of(&theirs).map_err(in_context)?);
    if after != expected {
        return Err(in_context(format!("the generated code gives\n{after}but the interpreter\n{expected}")));
    }
    for trial in (0..TRIALS).filter(|_| !firings.may_change_results) {
        let input = |input: Value, bits: u8, lane: u8| {
            let mut rng =
                Rng::with_seed(seed.rotate_left(24) ^ trial << 20 ^ u64::from(input.0) << 4 ^ u64::from(lane));
            draw(&mut rng, if trial % 2 == 0 { Kind::Uint } else { Kind::Float }, bits)
        };
        let allowed = before.possible_results(input);
        let got = after.some_results(input, &mut Rng::with_seed(seed ^ trial << 60));
        let is_new = |(allowed, got): (&Possible, &Possible)| got.value().is_some_and(|got| !allowed.admits(got));
        if allowed.len() != got.len() || allowed.iter().zip(&got).any(is_new) {
            let [allowed, got] = [allowed, got].map(|lanes| Vec::from_iter(lanes.into_iter().map(Possible::value)));
            let failure =
                format!("a rule or the adapter is wrong: the effects can read {got:x?}, not {allowed:x?}, in\n{after}");
            return Err(in_context(failure));
        }
    }
    Ok(())
}

/// The default options, and if there are any, random ones that do not conflict.
fn configurations(set: &RuleSet) -> Vec<Vec<i64>> {
    let mut rng = Rng::with_seed(0);
    let mut draw = || -> Vec<i64> {
        let values = set.options.iter().map(|option| match &option.ty {
            OptionType::Bool => rng.i64(0..2),
            OptionType::Int => option.default.saturating_add(rng.i64(-2..3)),
            OptionType::Enum(members) => rng.usize(..members.len()) as i64,
            OptionType::Flags(members) => (rng.u64(..) & rules_runtime::internal::mask(members.len() as u8)) as i64,
        });
        values.collect()
    };
    let defaults = set.options.iter().map(|option| option.default).collect();
    let drawn = (0..1000).map(|_| draw()).filter(|options| !options.is_empty());
    let allowed = drawn.filter(|options| !set.conflicts.iter().any(|conflict| conflict.holds(options)));
    [defaults].into_iter().chain(allowed).take(CONFIGURATIONS as usize).collect()
}

/// The options that are not at their defaults, as a last line of a message.
fn settings(set: &RuleSet, options: &[i64]) -> String {
    let changed = set.options.iter().zip(options).filter(|(option, value)| option.default != **value);
    let changed: Vec<String> = changed.map(|(option, value)| format!("{}={value}", option.name)).collect();
    if changed.is_empty() { String::new() } else { format!("with the options {}", changed.join(", ")) }
}
