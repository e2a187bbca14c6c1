//! What an author wrote on purpose survives the inexact rules.

use nir_core::{Driver, Function, Op, Shape};

use crate::expression::{count, function, shaped};
use crate::support::{self, LIBRARY, interpreters, library_passes, optimised, rules};

/// The function after the library, on which generated code and the interpreter agree, and a second run changes nothing.
pub fn after_library(before: &Function, settings: &[&str]) -> Function {
    let passes = library_passes(settings);
    let after = optimised(before, &passes);
    assert_eq!(after.to_string(), optimised(before, &interpreters(&LIBRARY, settings)).to_string());
    assert_eq!(after.to_string(), optimised(&after, &passes).to_string());
    after
}

/// How many instructions with that opcode the library leaves.
pub fn left(op: Op, text: &str) -> usize {
    count(&after_library(&function(text), &[]), op)
}

fn cost(text: &str) -> usize {
    after_library(&function(text), &[]).cost()
}

fn fires(rule: &str, before: &Function) -> bool {
    let after = |text: &str| optimised(before, &interpreters(&rules(text), &[])).to_string();
    after(rule) != after("")
}

#[test]
fn an_exact_driver_fires_no_inexact_rule() {
    let before = function("(fneg (fneg (fdiv a 3.0)))");
    for (exact, divisions) in [(false, 0), (true, 1)] {
        let (mut compiled, mut interpreted) = (before.clone(), before.clone());
        let mut driver = Driver::new().exact(exact);
        driver.run(&mut compiled, &library_passes(&[])).unwrap();
        driver.run(&mut interpreted, &interpreters(&LIBRARY, &[])).unwrap();
        assert_eq!(compiled.to_string(), interpreted.to_string());
        assert_eq!((count(&compiled, Op::fdiv), count(&compiled, Op::fneg)), (divisions, 0));
    }
}

#[test]
fn a_constant_is_neither_absorbed_nor_cancelled() {
    for text in [
        "(fadd (fsub 1.0 a) 1e-8)",
        "(fadd 1e-7 (fadd a 1.0))",
        "(fsub 1e-8 (fsub 1.0 a))",
        "(fsub 1.0 (fadd a 1e-8))",
        "(fsub (fadd a 8388608.0) 8388608.0)",
        "(fadd (fadd a 12582912.0) -12582912.0)",
        "(fadd (fsub a 8388608.0) 8388608.0)",
        "(fsub 8388608.0 (fsub 8388608.0 a))",
        "(fsub (fadd a 8388608.0) 8388607.0)",
        "(ffma (ffma a 1.0 12582912.0) 1.0 -12582912.0)",
    ] {
        assert_eq!(cost(text), 2, "{text}");
    }
    assert_eq!(cost("m = (bcsel (flt a 0.0) -8388608.0 8388608.0); (fsub (fadd a m) m)"), 4);
    assert_eq!(left(Op::fadd, "(fadd (fadd a.xx (vec2 1.0 1.0)) (vec2 2.0 1e-8))"), 2);
}

#[test]
fn constants_of_like_size_are_still_gathered() {
    for text in
        ["(fadd (fadd a 0.1) 0.2)", "(fsub (fadd a 3.0) 2.0)", "(fadd (fsub 1024.0 a) 0.5)", "(fmul (fdiv a 3.0) 5.0)"]
    {
        assert_eq!(cost(text), 1, "{text}");
    }
    assert_eq!(cost("(fsub (fadd a b) b)"), 0);
}

#[test]
fn constants_survive_any_rule_file() {
    for (op, text, expected) in [
        ("fadd", "(fadd (fadd a 1.0) 2.0)", true),
        ("fadd", "(fadd (fadd a 1.0) 1e-8)", false),
        ("fadd", "(fadd (fadd a 8388608.0) -8388608.0)", false),
        ("fmul", "(fmul (fmul a 3.0) 2.0)", true),
        ("fmul", "(fmul (fmul a 1e-30) 1e-30)", false),
        ("fmul", "(fmul (fmul a 1e30) 1e30)", false),
    ] {
        let rule = format!("(('~{op}', ('{op}', a, '#b'), '#c'), ('{op}', a, ('{op}', b, c))),");
        assert_eq!(fires(&rule, &function(text)), expected, "{text}");
    }
    let cancel = "(('~fadd', ('fneg', a), ('fadd', a, b)), b),";
    assert!(fires(cancel, &function("(fadd (fneg a) (fadd a b))")));
    assert!(!fires(cancel, &function("m = (fsat c); (fadd (fneg m) (fadd m b))")));
}

#[test]
fn all_that_feeds_a_step_is_computed_as_written() {
    let quotient = "(fdiv a 41.0)";
    assert_eq!(left(Op::fdiv, quotient), 0);
    for step in ["ffloor", "fceil", "ftrunc", "fround_even", "ffract", "f2i32", "f2u16"] {
        for read in ["#", "(fneg #)", "(mov #)", "(vec2 b #)", "(fadd # 0.5)", "(fmin # 7.0)", "(bcsel (flt b c) # b)"]
        {
            let text = format!("({step} {})", read.replace('#', quotient));
            assert_eq!(left(Op::fdiv, &text), 1, "{text}");
        }
    }
    assert_eq!(left(Op::flrp, "(ffloor (fadd a (fmul (fsub b a) t)))"), 0);
    assert_eq!(left(Op::fdiv, "(fdiv (ffloor a) 41.0)"), 0);
    assert_eq!(left(Op::fdiv, "q = (fdiv a 41.0); (ffloor q); (fdiv b 41.0)"), 1);
}

#[test]
fn a_step_is_seen_through_a_loop() {
    let before = support::function(
        "func @f {
        entry:
          %a:32 = input 0
          %again:1 = input 1
          %n:32 = const 0x42240000
          jump body
        body:
          %x:32 = phi entry: %a, body: %q
          %f:32 = ffloor %x
          output 0, %f
          %q:32 = fdiv %x, %n
          branch %again, body, done
        done:
          return
        }",
    );
    assert_eq!(count(&after_library(&before, &[]), Op::fdiv), 1);
}

#[test]
fn a_step_that_a_lowering_makes_counts_and_one_that_is_gone_does_not() {
    assert_eq!(count(&after_library(&function("(fmod a 41.0)"), &["lower_fmod"]), Op::fdiv), 1);
    assert_eq!(left(Op::fdiv, "q = (fdiv a 41.0); q; (imul (f2i32 q) 0)"), 0);
}

#[test]
fn a_product_that_a_step_depends_on_is_not_fused() {
    let after = after_library(&function("m = (fmul a b); (fadd m c); (ffloor (fadd m d))"), &["fuse_ffma"]);
    assert_eq!(count(&after, Op::ffma), 0);
}

#[test]
fn what_a_test_for_nan_or_infinity_reads_keeps_its_nan() {
    for (op, source) in
        [(Op::fdiv, "(fdiv a a)"), (Op::fsub, "(fadd (fsub a a) b)"), (Op::fsqrt, "(fmul (fsqrt a) (fsqrt a))")]
    {
        assert_eq!(left(op, &format!("(flt {source} c)")), 0, "{source}");
        for test in [
            "x = #; (fneu x x)",
            "x = #; (inot (fge x (mov x)))",
            "(feq # #)",
            "(funord # c)",
            "(fisfinite #)",
            "(feq (fabs #) inf)",
            "(flt (fneg inf) #)",
            "(fge 3.4028235e38 (fabs #))",
            "(ult 0x7f800000 (iand # 0x7fffffff))",
            "(!fmin # c)",
            "(!fsat #)",
        ] {
            let text = test.replace('#', source);
            assert_eq!(left(op, &text), 1, "{text}");
        }
    }
    assert!(!fires("(('~feq', a, a), True),", &function("(feq a a)")));
}

#[test]
fn nothing_is_regrouped_in_half_precision() {
    for text in [
        "(#fadd (#fmul a b) (#fmul a c))",
        "(#fsub (#fdiv b a) (#fdiv c a))",
        "(#fadd a (#fmul (#fsub b a) t))",
        "(#fmul (#fmul (#fmul a 0.5) b) 300.0)",
        "(#fmul (#fmul a 200.0) 300.0)",
        "(#fadd (#fadd a 8.0) 8.0)",
    ] {
        let (plain, relaxed) = (text.replace('#', ""), text.replace('#', "?"));
        assert!(cost(&plain) < function(&plain).cost(), "{plain}");
        for before in [shaped(&plain, Shape::scalar(16), None), function(&relaxed)] {
            assert_eq!(after_library(&before, &[]).cost(), before.cost(), "{before}");
        }
    }
    let square = shaped("(fpow a 2.0)", Shape::scalar(16), None);
    assert_eq!(count(&after_library(&square, &[]), Op::fpow), 0);
    let rule = "(('~fmul', ('fsqrt', a), ('fsqrt', b)), ('fsqrt', ('fmul', a, b))),";
    let roots = |bits| shaped("(fmul (fsqrt a) (fsqrt b))", Shape::scalar(bits), None);
    assert_eq!([16, 32].map(|bits| fires(rule, &roots(bits))), [false, true]);
}

#[test]
fn a_fused_multiply_and_add_stays_one() {
    for text in ["(ffma 0.1 0.3 c)", "(ffma a 0.5 (fmul b 0.5))"] {
        assert_eq!((left(Op::ffma, text), cost(text)), (1, function(text).cost()), "{text}");
    }
    assert_eq!(left(Op::fmul, "(ffma (fmul a 0.1) 0.3 c)"), 1);
}
