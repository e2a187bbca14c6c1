//! A function that is changed between runs, against one that is changed in the same way and never optimised.

use fastrand::Rng;
use nir_core::{Def, Driver, Flags, Function, Ir, Op, Operand, Value};
use rules_runtime::internal::{AnyOpcode, Kind};
use rules_runtime::{Editor, Matcher};

use crate::support::random::{Style, program};
use crate::support::values::assert_same_values;
use crate::support::{self, LIBRARY, function, interpreters, library_passes, optimised};

/// What an operand becomes. Each keeps floats and integers apart, as the random programs do.
#[derive(Clone, Copy, Debug)]
enum Change {
    Constant(u64),
    Negated(Op),
    /// It changes places with the next operand.
    Swapped,
    /// It reads what the next operand does.
    Repeated,
}

/// An instruction whose first operand is changed.
fn draw(function: &Function, rng: &mut Rng) -> Option<(Value, Change)> {
    let user = rng.choice(Vec::from_iter(function.values().filter(|&it| matches!(function.def(it), Def::Op(_)))))?;
    let Def::Op(op) = function.def(user) else { unreachable!() };
    let (types, operands) = (&op.info().operands, function.operands(user));
    let bits = function.shape(operands[0].value).bits;
    let is_like_next = types.len() > 1 && types[0] == types[1];
    let is_select_or_copy = op == Op::bcsel || op.is_free() && types[0].kind != Kind::Float;
    let change = match (rng.u8(..4), types[0].kind) {
        (0, _) if is_like_next => Change::Swapped,
        (1, _) if is_like_next => Change::Repeated,
        (2, Kind::Float) => Change::Negated(Op::fneg),
        (2, _) if bits > 1 && !is_select_or_copy => Change::Negated(Op::ineg),
        _ => Change::Constant(rng.choice([0, 1, 8, 0x3f80_0000])? & u64::MAX >> (64 - bits)),
    };
    Some((user, change))
}

const STRICT: Flags = Flags::EXACT.union(Flags::KEEP_SZ).union(Flags::KEEP_NAN).union(Flags::KEEP_INF);

/// Makes the change through `$to`, which is an editor or the function. The arguments say where new instructions go.
macro_rules! apply {
    ($to:expr, $function:expr, $user:expr, $change:expr $(, $before:expr)?) => {{
        let operands = $function.operands($user).to_vec();
        let (read, shape) = (operands[0], $function.shape(operands[0].value));
        let new = match $change {
            Change::Constant(bits) => {
                Operand::scalar($to.add_constant($($before,)? shape.bits, &[bits])).fit(read.swizzle.count())
            }
            Change::Negated(op) => {
                let whole = Operand::whole(read.value, shape.lanes);
                Operand { value: $to.add_op($($before,)? op, shape, STRICT, &[whole]), ..read }
            }
            Change::Swapped => {
                $to.set_operand($user, 1, read);
                operands[1]
            }
            Change::Repeated => operands[1],
        };
        $to.set_operand($user, 0, new);
    }};
}

/// The lanes of a constant that takes an instruction's place.
fn zeros(function: &Function, value: Value) -> Vec<u64> {
    vec![0; function.shape(value).lanes.into()]
}

/// Without a change, all that reads `user` gets 0.
fn changed(before: &Function, user: Value, change: Option<Change>) -> Function {
    let mut after = before.clone();
    if let Some(change) = change {
        apply!(after, before, user, change);
    } else {
        let zero = after.add_constant(before.shape(user).bits, &zeros(before, user));
        before.values().for_each(|it| after.rename_operands(it, |read| if read == user { zero } else { read }));
    }
    for block in before.blocks() {
        let mut values = before.values_in(block).to_vec();
        if let Some(at) = values.iter().position(|&it| it == user) {
            values.splice(at..at, (before.value_count() as u32..after.value_count() as u32).map(Value));
            after.set_block(block.index() as u32, &values);
        }
    }
    after
}

/// The text after each of some random changes.
fn edited(seed: u64, is_strict: bool, pass: &impl Matcher<Function>) -> Vec<String> {
    let style =
        Style { strict: is_strict, rules: Some(&LIBRARY), control_flow: !seed.is_multiple_of(3), ..Style::default() };
    let (mut function, mut driver, mut rng) = (program(seed, style), Driver::new(), Rng::with_seed(seed));
    let mut tracked = driver.track(&mut function, pass).unwrap();
    let edit = |_| {
        let before = tracked.ir().clone();
        let (user, change) = draw(&before, &mut rng)?;
        let change = (rng.u8(..5) > 0).then_some(change);
        let outcome = tracked.edit(|editor| match change {
            Some(change) => apply!(editor, before, user, change, user),
            None => {
                let zero = editor.add_constant(user, before.shape(user).bits, &zeros(&before, user));
                editor.replace(user, zero);
            }
        });
        outcome.unwrap();
        let (after, story) = (tracked.ir(), || format!("{change:?} at {user:?} of\n{before:#}"));
        after.verify().unwrap_or_else(|error| panic!("{error} after {}", story()));
        assert_eq!(optimised(after, std::slice::from_ref(pass)).to_string(), after.to_string(), "{}", story());
        if is_strict {
            assert_same_values(&changed(&before, user, change), after, seed, 4);
        }
        Some(after.to_string())
    };
    (0..8).map_while(edit).collect()
}

#[test]
fn each_edit_keeps_its_values_and_ends_at_the_fixed_point() {
    let (generated, interpreted) = (library_passes(&[]), interpreters(&LIBRARY, &[]));
    let main = generated.iter().position(|pass| pass.name() == "main").unwrap();
    let mut edits = 0;
    for seed in 0..600 {
        let texts = edited(seed, seed % 2 == 0, &generated[main]);
        if seed < 60 {
            assert_eq!(texts, edited(seed, seed % 2 == 0, &interpreted[main]));
        }
        edits += texts.len();
    }
    assert!(edits > 4000, "only {edits} edits were made");
}

type Edit<'a, 'b> = Editor<'a, Function, rules_dsl::internal::Interpreter<'b, Function>>;

#[track_caller]
fn assert_becomes(rules: &str, before: &str, edit: impl FnOnce(&mut Edit<'_, '_>), after: &str) {
    let wrap = |body: &str| function(&format!("func @f {{\n{}\n}}", body.replace("; ", "\n")));
    let (set, mut function) = (support::rules(rules), wrap(before));
    Driver::new().track(&mut function, &interpreters(&set, &[])[0]).unwrap().edit(edit).unwrap();
    assert_eq!(function.to_string(), wrap(after).to_string());
}

const INPUTS: &str = "%0:32 = input 0; %1:32 = input 1";

#[test]
fn a_value_is_replaced_by_one_that_is_computed_from_it() {
    let before = format!("{INPUTS}; %2:32 = ineg %0; %3:32 = iadd %0, %1; output 0, %2; output 1, %3");
    let negate = |editor: &mut Edit<'_, '_>| {
        let shape = editor.ir().shape(Value(0));
        let negated = editor.add_op(Value(2), Op::ineg, shape, Flags::NONE, &[Operand::scalar(Value(0))]);
        editor.replace(Value(0), negated);
    };
    let after = format!("{INPUTS}; %2:32 = ineg %0; %3:32 = iadd %2, %1; output 0, %0; output 1, %3");
    assert_becomes("(('ineg', ('ineg', a)), a),", &before, negate, &after);
}

#[test]
fn operands_that_change_places_meet_their_duplicate() {
    let before = format!("{INPUTS}; %2:32 = isub %0, %1; %3:32 = isub %1, %0; output 0, %2; output 1, %3");
    let swap = |editor: &mut Edit<'_, '_>| {
        editor.set_operand(Value(2), 0, Operand::scalar(Value(1)));
        editor.set_operand(Value(2), 1, Operand::scalar(Value(0)));
    };
    let after = format!("{INPUTS}; %2:32 = isub %1, %0; output 0, %2; output 1, %2");
    assert_becomes("(('iadd', a, 0), a),", &before, swap, &after);
}

#[test]
fn removing_an_effect_wakes_a_rule_that_counts_uses() {
    let rule = "(('iadd', ('ineg(is_used_once)', a), b), ('isub', b, a)),";
    let before = format!("{INPUTS}; %2:32 = ineg %0; %3:32 = iadd %2, %1; output 0, %2; output 1, %3");
    let after = format!("{INPUTS}; %2:32 = isub %1, %0; output 1, %2");
    assert_becomes(rule, &before, |editor| editor.remove_effect(Value(4)), &after);
}

#[test]
fn flags_decide_anew_and_a_step_protects_what_it_comes_to_read() {
    let rule = "(('~fadd', ('fneg', a), a), 0.0),";
    let before = "%0:32 = input 0; %1:32 = fneg %0; %2:32 = exact fadd %1, %0; output 0, %2";
    let loosen = |editor: &mut Edit<'_, '_>| editor.set_flags(Value(2), Flags::NONE);
    assert_becomes(rule, before, loosen, "%0:32 = const 0; output 0, %0");

    let rest = "%4:32 = ffloor %3; output 0, %4; output 1, %2";
    let before = format!("{INPUTS}; %2:32 = fneg %0; %3:32 = fadd %2, %1; {rest}");
    let after = format!("%0:32 = input 0; %2:32 = fneg %0; %3:32 = fadd %2, %0; {rest}");
    assert_becomes(rule, &before, |editor| editor.set_operand(Value(3), 1, Operand::scalar(Value(0))), &after);
}

#[test]
fn a_pass_that_runs_once_still_leaves_alone_what_it_builds() {
    let rule = "pass wrap once { (('isub', a, a), ('ineg', ('isub', a, a))), }";
    let before = format!("{INPUTS}; %2:32 = isub %0, %1; output 0, %2");
    let after = "%0:32 = input 0; %1:32 = isub %0, %0; %2:32 = ineg %1; output 0, %2";
    assert_becomes(rule, &before, |editor| editor.set_operand(Value(2), 1, Operand::scalar(Value(0))), after);
}

#[test]
#[should_panic(expected = "Value(3) does not dominate Value(2)")]
fn an_operand_from_later_on_is_refused() {
    let before = format!("{INPUTS}; %2:32 = iadd %0, %1; %3:32 = imul %2, %1; output 0, %3");
    let read_later = |editor: &mut Edit<'_, '_>| editor.set_operand(Value(2), 0, Operand::scalar(Value(3)));
    assert_becomes("(('iadd', a, 0), a),", &before, read_later, &before);
}
