//! Generated code on the user's IR, against the interpreter and against the opcodes' meanings.

use fastrand::Rng;
use rules_dsl::RuleSet;
use rules_dsl::internal::model::Rule;
use rules_dsl::internal::{Interpreter, opcode_like};
use rules_runtime::internal::{AnyIr, Description, Kind, OptionType, Outline};
use rules_runtime::{
    Def, Driver, Flags, Ir, Matcher, Observer, Opcode, Operand, Pass, Rewrite, Rules, Typed, TypedIr, Value,
};

use crate::behaviour::Behaviour;
use crate::form::in_ssa_form;
use crate::values::draw_word;
use crate::{constants, grow, possible, unstated};

/// How many sets of options are tried, the defaults first.
const CONFIGURATIONS: u64 = 4;
/// The least number of programs for each of those. There are at least four for each rule, too.
pub const PROGRAMS: usize = 250;
/// The inputs on which each program is evaluated.
pub const TRIALS: u64 = 4;

/// Notes what kinds of rule have fired.
struct Firings<'a> {
    set: &'a RuleSet,
    count: usize,
    may_change_results: bool,
}

impl<I: AnyIr> Observer<I> for Firings<'_> {
    fn allows(&mut self, _: &I, rewrite: &Rewrite<'_>) -> bool {
        let pass = self.set.passes.iter().find(|pass| pass.name == rewrite.pass).expect("the pass is of this set");
        self.may_change_results |= may_change_results(&pass.rules[rewrite.rule]);
        self.count += 1;
        true
    }
}

/// Whether a rule is inexact or approximate, or has `nsz`, `nnan` or `ninf`.
pub fn may_change_results(rule: &Rule) -> bool {
    let mut instructions = rule.terms.search().iter().filter_map(|node| node.apply());
    rule.inexact || rule.approximate || instructions.any(|apply| apply.waives != Flags::NONE)
}

/// A function from which [`compare`] can grow programs: an [`Ir`], a [`ScalarIr`](rules_runtime::ScalarIr) or a
/// [`TypedIr`]. `I` is what the driver sees of it, and the last parameter only tells the kinds apart.
pub trait Blank<I: AnyIr, const IS_TYPED: bool> {
    #[doc(hidden)]
    fn __grow(self, set: &RuleSet, rule: Option<&Rule>, seed: u64) -> Result<I, String>;

    /// The function as its IR has it once the driver is done.
    #[doc(hidden)]
    fn __settle(function: I) -> I;

    /// A number for an input, which no pass changes.
    #[doc(hidden)]
    fn __id(function: &I, input: Value) -> u32;
}

impl<I: Ir> Blank<I, false> for I {
    fn __grow(mut self, set: &RuleSet, rule: Option<&Rule>, seed: u64) -> Result<I, String> {
        grow::untyped::grow(&mut self, set, rule, seed).map(|()| self)
    }

    fn __settle(function: I) -> I {
        function
    }

    fn __id(_: &I, input: Value) -> u32 {
        input.0
    }
}

impl<T: TypedIr> Blank<Typed<T>, true> for T {
    fn __grow(self, set: &RuleSet, rule: Option<&Rule>, seed: u64) -> Result<Typed<T>, String> {
        grow::typed::grow(self, set, rule, seed)
    }

    fn __settle(function: Typed<T>) -> Typed<T> {
        Typed::read(function.write().0)
    }

    fn __id(function: &Typed<T>, input: Value) -> u32 {
        function.original_value(Operand::scalar(input)).unwrap_or(u32::MAX)
    }
}

/// Runs the compiled rules on seeded random programs in your IR, under the default options and some random ones.
///
/// `blank` makes a function of one block that only passes its inputs on: some opaque values, and then effects that read
/// them, such as a return. Have two or three inputs of each size or type that the IR knows. The programs are grown
/// from it through the trait.
///
/// An attribute that no meaning reads may be a handle, such as the number of a stack slot. Put an instruction that has
/// one among the inputs: each attribute of that name then gets only the values that the blank function has.
///
/// # Panics
///
/// - If the IR does not give back what it was given, or is left out of SSA form.
/// - If the generated code and the interpreter leave different programs, or a pass does not settle.
/// - If the rule file leaves open whether the IR has types or traps, where that could corrupt a program.
/// - If a program can then give a result, trap or store as it could not before, by the opcodes' meanings, though no
///   inexact rule fired.
/// - If a computed constant's Rust function differs from its meaning.
/// - If there are rules, and none ever fires.
#[track_caller]
pub fn compare<I: AnyIr<Op: Opcode>, B: Blank<I, IS_TYPED>, const IS_TYPED: bool>(
    rules: &Rules<I>,
    blank: impl Fn() -> B,
) {
    if let Err(failure) = run(rules, &blank) {
        panic!("{failure}\n");
    }
}

fn run<I: AnyIr<Op: Opcode>, B: Blank<I, IS_TYPED>, const IS_TYPED: bool>(
    rules: &Rules<I>,
    blank: &dyn Fn() -> B,
) -> Result<(), String> {
    let (set, compiled) = (&crate::check(rules).into_result()?, Description::of(rules));
    unstated::check(set)?;
    compiled.externs.constants.iter().try_for_each(|&constant| constants::agree(set, constant))?;
    let all: Vec<&Rule> = set.passes.iter().flat_map(|pass| &pass.rules).collect();
    let mut firings = Firings { set, count: 0, may_change_results: false };
    for (configuration, options) in (0..).zip(configurations(set)) {
        let generated = (compiled.passes)(&options, compiled.code).map_err(|error| error.to_string())?;
        let opcode = |index: usize| opcode_like(&set.opcodes[index].info);
        let interpret = |pass| Interpreter::over(set, pass, &options, compiled.externs, &opcode);
        let interpreted = set.passes[..generated.len()].iter().map(interpret).collect::<Result<Vec<_>, _>>();
        let interpreted = interpreted.map_err(|error| error.render(&set.sources, false))?;
        for index in 0..PROGRAMS.max(4 * all.len()) {
            let seed = configuration << 32 | index as u64;
            let program = || blank().__grow(set, all.get(index % all.len().max(1)).copied(), seed);
            try_program::<I, B, IS_TYPED>(
                [program()?, program()?, program()?],
                &generated,
                &interpreted,
                &mut firings,
                seed,
            )
            .map_err(|failure| format!("{failure}{}", settings(set, &options)))?;
        }
    }
    match firings.count == 0 && !all.is_empty() {
        true => {
            Err("no rule fired on any program; does the blank function have the sizes and types that they need?"
                .to_owned())
        }
        false => Ok(()),
    }
}

fn try_program<I: AnyIr<Op: Opcode>, B: Blank<I, IS_TYPED>, const IS_TYPED: bool>(
    [before, mut ours, mut theirs]: [I; 3],
    generated: &[Pass<I>],
    interpreted: &[impl Matcher<I>],
    firings: &mut Firings<'_>,
    seed: u64,
) -> Result<(), String> {
    let (order, set) = (in_ssa_form(&before)?, firings.set);
    let text = |function: &I| Outline::new(function, "f", &set.names).to_string();
    let in_context = |failure: String| format!("{failure}\nThe program was\n{}", text(&before));
    firings.may_change_results = false;
    Driver::new().run_observed(&mut ours, generated, firings).map_err(|error| in_context(error.to_string()))?;
    Driver::new().run(&mut theirs, interpreted).map_err(|error| in_context(error.to_string()))?;
    let [after, expected] = [ours, theirs].map(B::__settle);
    let (new_order, expected_order) =
        (in_ssa_form(&after).map_err(in_context)?, in_ssa_form(&expected).map_err(in_context)?);
    // The text numbers the inputs that are left anew.
    let inputs = |function: &I, order: &[Value]| -> Vec<u32> {
        order.iter().filter(|&&it| function.def(it) == Def::Opaque).map(|&it| B::__id(function, it)).collect()
    };
    if text(&after) != text(&expected) || inputs(&after, &new_order) != inputs(&expected, &expected_order) {
        return Err(in_context(format!(
            "the generated code gives\n{}but the interpreter\n{}",
            text(&after),
            text(&expected)
        )));
    }
    for trial in (0..TRIALS).filter(|_| !firings.may_change_results) {
        let input = |function: &I, value, lane| input::<I, B, IS_TYPED>(function, value, lane, seed, trial);
        let (old, new) = (|value, lane| input(&before, value, lane), |value, lane| input(&after, value, lane));
        let difference = if IS_TYPED || set.dialect.has_poison || has_declared_traps(set) {
            let has_holes = trial + 1 == TRIALS;
            Behaviour::of(&before, &order, &old, has_holes)
                .difference(&Behaviour::of(&after, &new_order, &new, has_holes))
        } else {
            let got = possible::some_results(&after, &new_order, &new, &mut Rng::with_seed(seed ^ trial << 60));
            possible::difference(&possible::all_results(&before, &order, &old), &got)
        };
        if let Some(difference) = difference {
            return Err(in_context(format!("a rule or the adapter is wrong: {difference}, in\n{}", text(&after))));
        }
    }
    Ok(())
}

/// The bits of a lane of an input, in one trial of one program.
pub fn input<I: AnyIr, B: Blank<I, IS_TYPED>, const IS_TYPED: bool>(
    function: &I,
    input: Value,
    lane: u16,
    seed: u64,
    trial: u64,
) -> u128 {
    let place = u64::from(B::__id(function, input)) << 4 ^ u64::from(lane);
    let (mut rng, ty) = (Rng::with_seed(seed.rotate_left(24) ^ trial << 20 ^ place), function.value_type(input));
    let is_float = if IS_TYPED { ty.is_float() } else { trial % 2 == 1 };
    draw_word(&mut rng, if is_float { Kind::Float } else { Kind::Uint }, ty.bits().max(1))
}

fn has_declared_traps(set: &RuleSet) -> bool {
    set.opcodes
        .iter()
        .any(|opcode| opcode.machine.is_none() && opcode.info.may_trap() && !opcode.info.form.may_trap_if_undefined)
}

/// The default options, and if there are any, random ones that do not conflict.
pub fn configurations(set: &RuleSet) -> Vec<Vec<i64>> {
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
pub fn settings(set: &RuleSet, options: &[i64]) -> String {
    let changed = set.options.iter().zip(options).filter(|(option, value)| option.default != **value);
    let changed: Vec<String> = changed.map(|(option, value)| format!("{}={value}", option.name)).collect();
    if changed.is_empty() { String::new() } else { format!("with the options {}", changed.join(", ")) }
}
