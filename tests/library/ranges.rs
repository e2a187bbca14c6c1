//! A clamp goes only where no result that a GPU may give needs it.

use nir_core::Op;

use crate::idioms::{after_library, left};
use crate::support::function;

#[test]
fn a_clamp_of_what_may_be_undefined_stays() {
    for (op, text) in [
        (Op::imax, "(imin (imax (f2i32 (fabs x)) 0) 7)"),
        (Op::umin, "(umin (f2u32 (fmin x 7.0)) 7)"),
        (Op::umin, "(umin (udiv (iand a 7) b) 7)"),
        (Op::umin, "(umin (umod a (iand b 7)) 7)"),
        (Op::umin, "(umin (extract_u8 a b) 255)"),
    ] {
        assert_eq!(left(op, text), 1, "{text}");
    }
}

#[test]
fn a_clamp_of_an_approximate_result_stays() {
    for (op, text) in [
        (Op::fmin, "(fmin (fcos x) 1.0)"),
        (Op::fmax, "(fmax (fsin (fsat x)) -1.0)"),
        (Op::fmin, "(fmin (fsqrt (fsat x)) 1.0)"),
        (Op::fmin, "(fmin (frsq (fadd (fsat x) 1.0)) 1.0)"),
        (Op::umin, "(umin (f2u32 (fmul (fabs (fcos (fsat x))) 15.9999)) 15)"),
        (Op::umin, "(umin (f2u32 (fdiv (fmul (fsat x) 47.999996) 3.0)) 15)"),
        // The sum is nearer to the float below 16, but may be rounded up.
        (Op::umin, "(umin (f2u32 (fadd (fmul (fsat x) 15.999999) 1e-20)) 15)"),
        // A subnormal may be read as zero.
        (Op::flt, "(flt 0.0 (fabs (fmax (fsat x) 1e-40)))"),
    ] {
        assert_eq!(left(op, text), 1, "{text}");
    }
}

#[test]
fn a_clamp_of_a_relaxed_result_stays() {
    for (op, text) in [
        (Op::umin, "(umin (f2u32 (#fmul (fsat x) 15.999)) 15)"),
        (Op::umin, "(umin (#f2u32 (fmul (fsat x) 15.999)) 15)"),
        (Op::umin, "(umin (f2u32 (#fmin (fmax x 0.0) 15.999)) 15)"),
        (Op::umin, "(umin (f2u32 (#bcsel (flt x y) 15.999 1.0)) 15)"),
        (Op::imax, "(imax (#imul (iand a 255) 255) 0)"),
    ] {
        assert_eq!(["", "?"].map(|mark| left(op, &text.replace('#', mark))), [0, 1], "{text}");
    }
}

#[test]
fn a_clamp_that_no_result_needs_goes() {
    for (op, text) in [
        (Op::umin, "(umin (f2u32 (fmul (fsat x) 255.0)) 255)"),
        (Op::umin, "(umin (?f2u32 (?fmul (fsat x) 15.0)) 15)"),
        (Op::umin, "(umin (umod a 7) 7)"),
        (Op::fmin, "(fmin (fcos (fsat x)) 1.001)"),
        (Op::fmax, "(fmax (fsqrt (fsat x)) 0.0)"),
    ] {
        assert_eq!(left(op, text), 0, "{text}");
    }
}

/// A sum that breaks its promise gives any bits. Once merged with one that makes none, it wraps.
#[test]
fn a_promise_widens_the_facts_only_while_it_stands() {
    let cost = |duplicate: &str| {
        let text = format!(
            "func @f {{
              %a:32 = input 0
              %one:32 = const 1
              %two:32 = const 2
              %even:32 = ishl %a, %one
              %sum:32 = nuw iadd %even, %two
              %low:32 = iand %sum, %one
              %zero:1 = ult %low, %one
              output 0, %zero
              {duplicate}
            }}"
        );
        after_library(&function(&text), &[]).cost()
    };
    assert_eq!(cost(""), 4);
    assert_eq!(cost("%plain:32 = iadd %even, %two\n output 1, %plain"), 2);
}
