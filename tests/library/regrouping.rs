//! Shapes that procedural shaders are full of: scales and offsets, common factors, distance fields and `atan`.

use nir_core::{Function, Op};

use crate::expression::{assert_same_on_whole_numbers, function};
use crate::idioms::{after_library, left};

/// Each with the cost that the library leaves. The constants are so small that nothing rounds on whole numbers.
const SHAPES: &[(&str, usize)] = &[
    ("(fmul (fadd (fmul a 3.0) 5.0) 7.0)", 2),
    ("(fmul (fsub 5.0 (fmul a 3.0)) 7.0)", 2),
    ("(fmul (fmul (fadd (fmul a 3.0) 5.0) x) 7.0)", 3),
    ("(fadd (fmul (fadd a 3.0) 5.0) 7.0)", 2),
    ("(fsub 7.0 (fmul (fadd a 3.0) 5.0))", 2),
    ("(fadd (fmul (fsub 3.0 a) 5.0) 7.0)", 2),
    ("(fmul (fadd (fadd (fmul a 3.0) (fmul b 5.0)) (fmul c 6.0)) 7.0)", 5),
    ("(fmul (ffma a 3.0 (ffma b 5.0 (fmul c 6.0))) 7.0)", 3),
    ("(fmul (fmul t (fmul t (ffma t -2.0 3.0))) 7.0)", 3),
    ("(fmul (fmul t (fmul t (ffma t -2.0 3.0))) (fmul x 7.0))", 4),
    ("(fmul (fmul (fmul t (fmul t (ffma t -2.0 3.0))) x) 7.0)", 4),
    ("(fadd (fadd x (fmul a b)) (fmul a c))", 3),
    ("(fsub (flrp b a h) (fmul (fmul k h) (fsub 1.0 h)))", 4),
    ("(fadd (flrp b a h) (fmul k (fmul h (fsub 1.0 h))))", 4),
    ("(fmul (fmul r s) 3.0); (fmul (fmul g s) 3.0); (fmul (fmul b s) 3.0)", 4),
    ("(flrp r (fmul r s) t); (flrp g (fmul g s) t); (flrp b (fmul b s) t)", 4),
    ("(fmin (fmin x (fsub a r)) (fsub b r))", 3),
    ("(fmax (fmin a c) (fmin b c))", 2),
    ("(fmul (fsub 1.0 (slt a b)) x)", 2),
    ("(flrp x y (fsub 1.0 (slt a b)))", 2),
    ("(fmul (fmul (fsub 5.0 (fmul a 3.0)) x) 7.0)", 3),
    ("(fmul (fsub (fmul a 3.0) (fmul b 5.0)) 7.0)", 3),
    ("(fmul (fadd (fmul x 2.0) 6.0) (fadd (fmul a 2.0) 8.0))", 4),
    ("(fsub (fadd a 3.0) (fadd b 5.0))", 2),
    ("(fadd (fmul (fmul a b) c) (fmul a d))", 3),
    ("(fadd (fmul (fmul a b) c) (fmul (fmul a d) e))", 4),
    ("(fadd (fadd x (fmul (fmul a b) c)) (fmul a d))", 4),
    ("(fadd (fadd x (fmul a d)) (fmul (fmul a b) c))", 4),
    ("(fadd (fadd x (fmul (fmul a b) c)) (fmul (fmul a d) e))", 5),
    ("(fsub (fadd r 3.0) s); (fsub (fadd g 3.0) s)", 3),
    ("(fmul (fmul (flrp r x u) s) t); (fmul (fmul (flrp b z u) s) t)", 5),
    ("(fadd (fadd s 3.0) t); (fadd (fadd s 5.0) t)", 3),
    ("(fsub (fadd s 3.0) t); (fsub s (fadd t 5.0))", 3),
    ("(fsub (fsub 3.0 s) t); (fsub (fsub 5.0 s) t)", 3),
    ("(flrp 3.0 5.0 (fmul t 2.0))", 1),
    ("(flrp 3.0 5.0 (fadd t 2.0))", 1),
    ("(fmul (fmul (fsub 1.0 (slt a b)) (fsub 1.0 (slt c d))) x)", 4),
    ("t = (fsat (fmul (fadd a -2.0) 0.25)); (fsub 1.0 (fmul t (fmul t (ffma t -2.0 3.0))))", 6),
    ("t = (fsat (fadd (fmul a 0.25) -0.5)); (fsub 1.0 (fmul t (fmul t (ffma t -2.0 3.0))))", 6),
];

/// The same, where a division or a root rounds, or the values are no floats.
const OTHER_SHAPES: &[(&str, usize)] = &[
    ("(fdiv (fmul r s) l); (fdiv (fmul g s) l); (fdiv (fmul b s) l)", 4),
    ("(fmin (fsqrt (ffma a a (fmul b b))) (fsqrt (ffma c c (fmul d d))))", 6),
    ("(fmax (fsqrt (ffma a a (fmul b b))) (fsqrt (ffma c c (fmul d d))))", 6),
    ("(fmin (fmin x (fsqrt (fsat a))) (fsqrt (fsat b)))", 5),
    ("(fmax (fmax x (fsqrt (fsat a))) (fsqrt (fsat b)))", 5),
    ("(fdiv (fsub a (fmul b 0.5)) b)", 2),
    ("(fmul (fdiv r l) 3.0); (fmul (fdiv g l) 3.0)", 3),
    ("(iand (ige a 3) (ige 7 a))", 2),
    ("(ior (ieq a 3) (ieq a 4))", 2),
];

/// `atan(y, x)` as Mesa's SPIR-V front end expands it, with a shorter polynomial.
const ARCTANGENT: &str = "flip = (fge 0.0 x); t = (bcsel flip y (fabs x)); \
    k = (bcsel (fge (fabs t) 1e18) 0.25 1.0); r = (frcp (fmul t k)); \
    tan = (bcsel (feq (fabs x) (fabs y)) 1.0 (fmul (fabs (fmul (bcsel flip (fabs x) y) k)) (fabs r))); \
    arc = (ffma (b2f32 flip) 1.57 (ior (iand (ffma tan p q) 0x7fffffff) (iand tan 0x80000000))); \
    (bcsel (flt (fmin y r) 0.0) (fneg arc) arc)";

pub fn shapes() -> impl Iterator<Item = Function> {
    SHAPES.iter().chain(OTHER_SHAPES).map(|&(text, _)| text).chain([ARCTANGENT]).map(function)
}

#[test]
fn each_shape_gets_cheaper() {
    for &(text, cost) in SHAPES.iter().chain(OTHER_SHAPES) {
        assert!(function(text).cost() > cost, "{text}");
        assert_eq!(after_library(&function(text), &[]).cost(), cost, "{text}");
    }
}

#[test]
fn each_shape_keeps_its_value() {
    for before in SHAPES.iter().map(|(text, _)| function(text)) {
        assert_same_on_whole_numbers(&before, &after_library(&before, &[]));
    }
}

#[test]
fn an_arctangent_loses_its_masks_and_its_scale() {
    assert_eq!([Op::iand, Op::ior, Op::fmin, Op::fmul, Op::fdiv].map(|op| left(op, ARCTANGENT)), [0, 0, 0, 0, 1]);
}

/// `t` is `x` rounded to a whole number, plus 2^23.
#[test]
fn a_large_constant_is_taken_off_before_anything_else() {
    for rest in ["(fsub x (fadd t -8388608.0))", "(fadd (fadd t -8388608.0) x)"] {
        let before = function(&format!("t = (fadd x 8388608.0); {rest}; t"));
        assert_eq!(after_library(&before, &[]).to_string(), before.to_string());
    }
}

#[test]
fn a_minimum_still_skips_the_root_of_a_negative_number() {
    assert_eq!(left(Op::fsqrt, "(fmin (fsqrt a) (fsqrt b))"), 2);
}

/// An angle is reduced by the high and the low part of 2π in turn.
#[test]
fn the_parts_of_a_split_constant_stay_apart() {
    assert_eq!(left(Op::fmul, "(fadd (fadd x (fmul n -6.28125)) (fmul n -0.0019353072))"), 2);
}
