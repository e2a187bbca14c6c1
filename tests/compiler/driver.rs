//! The clean-up that goes with every pass, and the driver on large and endless jobs.

use nir_core::{Builder, Driver, Op, Shape};

use crate::support::{self, function, interpreters, library_passes, optimised};

#[track_caller]
fn assert_becomes(rules: &str, before: &str, after: &str) {
    let wrap = |body: &str| function(&format!("func @f {{\n{}\n}}", body.replace("; ", "\n")));
    let result = optimised(&wrap(before), &interpreters(&support::rules(rules), &[]));
    assert_eq!(result.to_string(), wrap(after).to_string());
}

#[test]
fn copies_are_read_through() {
    assert_becomes(
        "",
        "%a:32x3 = input 0; %b:32 = input 1; %m:32x2 = mov %a.zx; %v:32x3 = vec3 %m.y, %b, %m.x; %r:32x2 = fneg %v.zx; output 0, %r",
        "%a:32x3 = input 0; %r:32x2 = fneg %a.zx; output 0, %r",
    );
    assert_becomes("", "%a:32x2 = input 0; %v:32x2 = vec2 %a.x, %a.y; output 0, %v", "%a:32x2 = input 0; output 0, %a");
}

#[test]
fn equal_lanes_of_constants_are_one_value() {
    assert_becomes(
        "",
        "%a:8 = input 0; %k:8x3 = const 5, 6, 5; %x:8 = iadd %a, %k.x; %z:8 = iadd %a, %k.z; output 0, %x; output 1, %z",
        "%a:8 = input 0; %k:8 = const 5; %x:8 = iadd %a, %k; output 0, %x; output 1, %x",
    );
}

#[test]
fn duplicates_keep_every_demand_and_only_shared_promises() {
    assert_becomes(
        "",
        "%a:32 = input 0; %b:32 = input 1; %x:32 = nsw nuw iadd %a, %b; %y:32 = exact nuw iadd %b, %a; output 0, %x; output 1, %y",
        "%a:32 = input 0; %b:32 = input 1; %x:32 = exact nuw iadd %a, %b; output 0, %x; output 1, %x",
    );
}

#[test]
fn only_a_dominating_duplicate_is_reused() {
    let text = |first: &str, second: &str| {
        format!(
            "b0:; %a:32 = input 0; %c:1 = input 1; %n:32 = inot %a; output 0, %n; branch %c, b1, b2; \
             b1:; %x:32 = ineg %a; output 1, %x; {first}; return; b2:; %y:32 = ineg %a; output 2, %y; {second}; return"
        )
    };
    assert_becomes(
        "",
        &text("%p:32 = inot %a; output 3, %p", "%q:32 = ineg %a; output 4, %q"),
        &text("output 3, %n", "output 4, %y"),
    );
}

#[test]
fn opaque_operations_are_never_merged_and_effects_never_dropped() {
    assert_becomes(
        "",
        "%a:32 = opaque load; %b:32 = opaque load; %c:32 = opaque load; %d:32 = effect atomic %a; effect store %b",
        "%a:32 = opaque load; %b:32 = opaque load; %d:32 = effect atomic %a; effect store %b",
    );
}

#[test]
fn a_phi_that_never_changes_goes_and_so_does_a_dead_cycle() {
    assert_becomes(
        "(('iand', a, a), a), (('imul', a, 0), 0)",
        "b0:; %k:32 = const 5; %c:1 = input 0; jump b1; b1:; %p:32 = phi b0: %k, b1: %same; %q:32 = phi b0: %k, b1: %more; \
         %same:32 = iand %p, %p; %more:32 = ineg %q; branch %c, b1, b2; \
         b2:; %zero:32 = isub %p, %k; %r:32 = imul %q, %zero; output 0, %r",
        "b0:; %c:1 = input 0; jump b1; b1:; branch %c, b1, b2; b2:; %zero:32 = const 0; output 0, %zero",
    );
}

#[test]
fn uses_are_counted_after_duplicates_merge_and_again_when_one_dies() {
    let rules = "(('inot', ('ilt(is_used_once)', a, b)), ('ige', a, b)), (('b2i32', ('ixor(is_used_once)', a, b)), 0)";
    let start = "%a:32 = input 0; %b:32 = input 1; %x:1 = ilt %a, %b; %n:1 = inot %x; output 0, %n";
    assert_becomes(rules, &format!("{start}; %y:1 = ilt %a, %b; output 1, %y"), &format!("{start}; output 1, %x"));
    assert_becomes(
        rules,
        &format!("{start}; %c:1 = input 2; %e:1 = ixor %x, %c; %z:32 = b2i32 %e; output 1, %z"),
        "%a:32 = input 0; %b:32 = input 1; %n:1 = ige %a, %b; output 0, %n; %z:32 = const 0; output 1, %z",
    );
}

#[test]
fn facts_follow_a_late_rewrite_past_the_reach_of_any_search() {
    let tail = "%p:32 = ushr %m, %one; %q:32 = ushr %p, %one; %r:32 = ushr %q, %one; %s:32 = ushr %r, %one";
    let head = "%a:32 = input 0; %one:32 = const 1; %k:32 = const 15";
    assert_becomes(
        "(('ixor', ('ixor(is_used_once)', a, b), a), b),\n(('umin', a, '#b'), a, where ('ult', a, b)),",
        &format!(
            "{head}; %b:32 = iand %a, %k; %x:32 = ixor %a, %b; %m:32 = ixor %x, %a; {tail}; %t:32 = umin %s, %k; output 0, %t"
        ),
        &format!("{head}; %m:32 = iand %a, %k; {tail}; output 0, %s"),
    );
}

#[test]
fn a_circle_that_a_user_would_end_is_left_by_taking_users_first() {
    for used_once in ["", "(is_used_once)"] {
        let rules = format!(
            "(('ushr', ('iand{used_once}', a, 63), b), ('ushr', ('ubfe', a, 0, 6), b)),
            (('ubfe', a, 0, 6), ('iand', a, 63)),
            (('ushr', ('ubfe', a, 0, 6), 2), ('ubfe', a, 2, 4)),"
        );
        let before = "%0:32 = input 0; %1:32 = const 63; %2:32 = iand %0, %1; %3:32 = const 2; %4:32 = ushr %2, %3; output 0, %4";
        let after = "%0:32 = input 0; %1:32 = const 2; %2:32 = const 4; %3:32 = ubfe %0, %1, %2; output 0, %3";
        assert_becomes(&rules.replace("'ushr'", "'ushr@32'"), before, after);
    }
}

#[test]
fn rules_that_never_settle_are_named() {
    let cases = [
        ("(('inot', a), a),\n(('ineg', a), ('isub', 0, a)),\n(('isub', 0, a), ('ineg', a)),", vec![2, 3]),
        ("(('ineg', a), ('ineg', a)),", vec![1]),
        ("\n(('ineg', a), ('iadd', ('ineg', ('iabs', a)), ('ineg', ('isign', a)))),", vec![2]),
        ("(('ineg(is_used_once)', a), ('isub', 0, a)),\n(('isub', 0, a), ('ineg', a)),", vec![1, 2]),
    ];
    for (rules, lines) in cases {
        let mut function = function("func @f {\n%a:32 = input 0\n%b:32 = inot %a\n%c:32 = ineg %b\noutput 0, %c\n}");
        let error = Driver::new().run(&mut function, &interpreters(&support::rules(rules), &[])).unwrap_err();
        assert_eq!(error.rules.iter().map(|rule| rule.line).collect::<Vec<_>>(), lines, "{rules}");
        function.verify().unwrap();
    }
}

/// Test threads have small stacks, so any recursion over the chain would overflow.
#[test]
fn a_chain_of_a_million_instructions_optimises() {
    let mut builder = Builder::new("chain");
    let (start, other) = (builder.input(0, Shape::scalar(32)), builder.input(1, Shape::scalar(32)));
    let zero = builder.constant(32, &[0]);
    let negated = (0..500_000).fold(start, |value, _| builder.op(Op::ineg, &[value]));
    let doomed = (0..500_000).fold(negated, |value, _| builder.op(Op::imul_high, &[value, other]));
    let dropped = builder.op(Op::iand, &[doomed, zero]);
    let result = builder.op(Op::ior, &[negated, dropped]);
    builder.output(0, result);
    let result = optimised(&builder.finish().unwrap(), &library_passes(&[]));
    assert_eq!(result.to_string(), "func @chain {\n  %0:32 = input 0\n  output 0, %0\n}\n");
}

#[test]
fn a_rewrite_that_travels_down_a_long_chain_is_no_loop() {
    let mut builder = Builder::new("chain");
    let (start, term) = (builder.input(0, Shape::scalar(32)), builder.input(1, Shape::scalar(32)));
    let sum = (0..50_000).fold(start, |sum, _| builder.op(Op::ixor, &[sum, term]));
    let inverted = builder.op(Op::inot, &[sum]);
    builder.output(0, inverted);
    let rules = support::rules("(('inot', ('ixor', a, b)), ('ixor', ('inot', a), b))");
    let result = optimised(&builder.finish().unwrap(), &interpreters(&rules, &[]));
    assert_eq!(result.ops().next(), Some(Op::inot));
}

#[test]
fn a_pass_that_runs_once_rewrites_each_original_and_nothing_that_it_built() {
    assert_becomes(
        "pass p once { (('fsin', a), ('fneg', ('fsin', a))), }",
        "%a:32 = input 0; %x:32 = fsin %a; %y:32 = fsin %a; %z:32 = fsin %y; output 0, %x; output 1, %z",
        "%a:32 = input 0; %s:32 = fsin %a; %x:32 = fneg %s; %t:32 = fsin %x; %z:32 = fneg %t; output 0, %x; output 1, %z",
    );
}

#[test]
fn constants_are_computed_lane_by_lane_and_through_other_opcodes() {
    assert_becomes(
        "constant twice(x: uint) -> uint = ('iadd', x, x)
         (('imin', a, '#b'), ('imax', a, ('twice', ('u2u', ('iadd', ('u2u8', b), 1))))),",
        "%a:16x2 = input 0; %k:16x2 = const 0x1ff, 3; %x:16x2 = imin %a, %k; output 0, %x",
        "%a:16x2 = input 0; %k:16x2 = const 0, 8; %x:16x2 = imax %a, %k; output 0, %x",
    );
}

#[test]
fn a_constant_is_computed_from_constants_alone() {
    let codes = |rule: &str| {
        let checked = support::check(&format!("constant f(x: uint) -> uint extern\nopcode g(x: uint) -> uint\n{rule}"));
        checked.errors().map(|error| error.code).collect::<Vec<_>>()
    };
    assert_eq!(codes("(('ineg', '#a'), ('f', ('f', ('inot', a))))"), [""; 0]);
    for rule in ["(('ineg', a), ('f', a))", "(('f', a), a)", "(('ineg', '#a'), ('f', ('g', a)))"] {
        assert_eq!(codes(rule), ["computed-constant"], "{rule}");
    }
    for declaration in
        ["constant h(x: uint) -> uint", "opcode h(x: uint) -> uint extern", "constant h(x: uintx2) -> uint extern"]
    {
        assert_eq!(codes(declaration), ["signature"], "{declaration}");
    }
}

#[test]
fn a_standalone_file_sees_nothing_of_the_prelude() {
    let checked = support::check("standalone\nopcode neg(a: int) -> int\n(('neg', a), ('ineg', a)),");
    assert_eq!(checked.errors().map(|error| error.code).collect::<Vec<_>>(), ["unknown-opcode"]);
    assert_eq!((checked.set.opcodes.len(), checked.set.options.len(), checked.set.conditions.len()), (1, 0, 0));
}
