//! `fuse_ffma`.

use fastrand::Rng;
use nir_core::{Builder, Flags, Function, Ir, Op, Shape};

use crate::expression::{assert_same_on_whole_numbers, count, function, shaped};
use crate::support::random::{Style, program};
use crate::support::{LIBRARY, library_passes, optimised};

/// The numbers of `ffma` and `fmul` that are left of `m = a * b` and these uses, in every order of operands.
fn fused(uses: &str, settings: &[&str]) -> (usize, usize) {
    fused_at(&format!("m = (fmul a b); {uses}"), Shape::vector(32, 1), settings)
}

fn fused_at(text: &str, shape: Shape, settings: &[&str]) -> (usize, usize) {
    let passes = library_passes(&[&["fuse_ffma"], settings].concat());
    let counts = |seed| {
        let before = shaped(text, shape, Some(seed));
        let after = optimised(&before, &passes);
        assert_same_on_whole_numbers(&before, &after);
        (count(&after, Op::ffma), count(&after, Op::fmul))
    };
    assert!((1..32).all(|seed| counts(seed) == counts(0)), "the order of operands matters in {text}");
    counts(0)
}

fn adds(term: &str, count: usize) -> String {
    (0..count).map(|index| format!("(fadd {term} c{index})")).collect::<Vec<_>>().join(";")
}

#[test]
fn all_uses_fuse_up_to_the_limit_and_none_past_it() {
    for (limit, settings) in
        [(4, &[][..]), (0, &["ffma_max_uses=0"]), (2, &["ffma_max_uses=2"]), (6, &["ffma_max_uses=6"])]
    {
        for term in ["m", "(fneg m)", "(fabs m)", "(fneg (fabs m))", "(fabs (fneg (mov m)))"] {
            for uses in 1..8 {
                let expected = if uses <= limit { (uses, 0) } else { (0, 1) };
                assert_eq!(fused(&adds(term, uses), settings), expected, "{uses} uses of {term}, limit {limit}");
            }
        }
    }
}

#[test]
fn uses_are_counted_across_all_modifiers() {
    let four = "(fadd m c); (fadd (fneg m) d); (fadd (fabs m) e); (fadd (fneg (fabs m)) f)";
    assert_eq!(fused(four, &[]), (4, 0));
    assert_eq!(fused(&format!("{four}; (fadd (fabs m) g)"), &[]), (0, 1));
}

#[test]
fn equal_adds_count_once_and_equal_products_together() {
    assert_eq!(fused(&format!("{0}; {0}", adds("m", 4)), &[]), (4, 0));
    assert_eq!(fused(&format!("{}; (fadd (fmul b a) d)", adds("m", 4)), &[]), (0, 1));
}

#[test]
fn a_subtraction_is_an_add_of_a_negation() {
    for settings in [&[][..], &["lower_sub"], &["lower_negate"]] {
        assert_eq!(fused("(fsub m c); (fsub d m); (fsub e (fabs m)); (fadd (fneg m) f)", settings), (4, 0));
        assert_eq!(fused("(fsub m c); (fneg m)", settings), (0, 1));
    }
}

#[test]
fn any_other_use_blocks() {
    for other in ["m", "(fneg m)", "(mov m)", "(fmax m d)", "(fsat (fabs m))", "(vec2 m d)", "(fadd m m)"] {
        assert_eq!(fused(&format!("(fadd m c); {other}"), &[]), (0, 1), "{other}");
    }
}

/// `a * b + c`, where `also` may use the product.
fn with_control_flow(also: impl Fn(&mut Builder, nir_core::Operand)) -> usize {
    let mut builder = Builder::new("f");
    let [a, b, c] = [0, 1, 2].map(|slot| builder.input(slot, Shape::vector(32, 1)));
    let product = builder.op(Op::fmul, &[a, b]);
    also(&mut builder, product);
    let sum = builder.op(Op::fadd, &[product, c]);
    builder.output(0, sum);
    count(&optimised(&builder.finish().unwrap(), &library_passes(&["fuse_ffma"])), Op::ffma)
}

#[test]
fn a_phi_a_branch_or_a_store_blocks() {
    let diamond = |builder: &mut Builder, condition| {
        let (entry, arm, join) = (builder.current_block(), builder.add_block(), builder.add_block());
        builder.branch(condition, arm, join);
        builder.switch_to(arm);
        builder.jump(join);
        builder.switch_to(join);
        (entry, arm)
    };
    let in_another_block = with_control_flow(|builder, _| {
        let condition = builder.input(3, Shape::vector(1, 1));
        diamond(builder, condition);
    });
    let tested = with_control_flow(|builder, product| {
        let limit = builder.input(3, Shape::vector(32, 1));
        let condition = builder.op(Op::flt, &[product, limit]);
        diamond(builder, condition);
    });
    let joined = with_control_flow(|builder, product| {
        let (condition, other) = (builder.input(3, Shape::vector(1, 1)), builder.input(4, Shape::vector(32, 1)));
        let (entry, arm) = diamond(builder, condition);
        let phi = builder.phi(Shape::vector(32, 1));
        builder.set_incoming(phi.value, &[(entry, product.value), (arm, other.value)]);
        builder.output(1, phi);
    });
    let stored = with_control_flow(|builder, product| _ = builder.effect("store", None, &[product]));
    assert_eq!((in_another_block, tested, joined, stored), (1, 0, 0, 0));
}

#[test]
fn exact_on_the_multiply_or_on_one_add_blocks_all() {
    assert_eq!(fused("n = (!fmul a d); (fadd n c)", &[]), (0, 1));
    assert_eq!(fused("(fadd m c); (!fadd m d)", &[]), (0, 1));
    assert_eq!(fused("(!fadd (fneg m) d); (fadd m c)", &[]), (0, 1));
    assert_eq!(fused("(fadd m c); (fadd (!fneg (!fabs m)) d)", &[]), (2, 0));
}

#[test]
fn a_keep_flag_on_one_use_blocks_all() {
    for flag in [Flags::KEEP_SZ, Flags::KEEP_INF, Flags::KEEP_NAN] {
        for (on_modifier, on_add) in [(flag, Flags::NONE), (Flags::NONE, flag)] {
            let fused = with_control_flow(|builder, product| {
                let (term, other) =
                    (builder.op_with(on_modifier, Op::fabs, &[product]), builder.input(3, Shape::vector(32, 1)));
                let sum = builder.op_with(on_add, Op::fadd, &[term, other]);
                builder.output(1, sum);
            });
            assert_eq!(fused, 0);
        }
    }
}

#[test]
fn swizzles_and_modifiers_are_carried_to_the_factors() {
    let text = "m = (fmul a.wzyx (fabs b)); n = (fneg m.yxwz); k = (fabs n.zzx); (fadd n.xy c.zw); (fadd k.zy d.xy); (fadd m.w e.x)";
    for bits in [16, 32, 64] {
        assert_eq!(fused_at(text, Shape::vector(bits, 4), &[]), (3, 0));
    }
}

#[test]
fn of_two_products_in_one_add_the_less_used_one_fuses() {
    assert_eq!(fused("(fadd m (fmul c d))", &[]), (1, 1));
    assert_eq!(fused("(fadd m e); (fadd m (fmul c d)); (fadd m (fmul f g))", &[]), (2, 1));
    assert_eq!(fused("n = (fmul c d); n; (fadd m e); (fadd m n)", &[]), (2, 1));
}

/// Random webs of products and adds. No multiply may be left beside an `ffma` of the same factors.
#[test]
fn no_product_is_fused_in_part() {
    let factors = |function: &Function, op: Op| -> Vec<_> {
        let is_op = |&value: &_| function.def(value) == rules_runtime::Def::Op(op);
        let input = |mut value| {
            while matches!(function.def(value), rules_runtime::Def::Op(_)) {
                value = function.operand(value, 0).value;
            }
            value
        };
        function.values().filter(is_op).map(|value| input(function.operand(value, 0).value)).collect()
    };
    let mut total = 0;
    for seed in 0..600 {
        let mut rng = Rng::with_seed(seed);
        let passes = library_passes(&["fuse_ffma", ["lower_fsat", "lower_sub"][rng.usize(..2)]]);
        let mut statements: Vec<String> = (0..6).map(|index| format!("m{index} = (fmul a{index} b{index})")).collect();
        for index in 0..rng.usize(2..12) {
            let [first, second] = [6, 12].map(|choices| {
                let term = Some(rng.usize(..choices)).filter(|&product| product < 6);
                let term = term.map_or(format!("c{index}"), |product| format!("m{product}"));
                [term.clone(), term.clone(), format!("(fneg {term})"), format!("(fabs {term})")][rng.usize(..4)].clone()
            });
            statements.push(format!("({} {first} {second})", ["fadd", "fadd", "fsub"][rng.usize(..3)]));
        }
        let before = function(&statements.join(";"));
        let after = optimised(&before, &passes);
        assert_same_on_whole_numbers(&before, &after);
        let (fused, left) = (factors(&after, Op::ffma), factors(&after, Op::fmul));
        assert!(fused.iter().all(|factor| !left.contains(factor)), "{before}{after}");
        total += fused.len();
    }
    assert!(total > 1000, "only {total} adds fused");
}

#[test]
fn fusing_makes_no_function_dearer() {
    let (plain, fusing) = (library_passes(&[]), library_passes(&["fuse_ffma"]));
    let written = ["(fadd (fmul a (fsub 1.0 t)) (fmul b t))", "(fadd a (fmul (fsub b a) t))"].map(function);
    let drawn = (0..500).map(|seed| program(seed, Style { rules: Some(&LIBRARY), ..Style::default() }));
    for before in written.into_iter().chain(crate::regrouping::shapes()).chain(drawn) {
        assert!(optimised(&before, &fusing).cost() <= optimised(&before, &plain).cost(), "{before}");
    }
}

#[test]
fn nothing_fuses_without_the_option() {
    assert_eq!(count(&optimised(&function("(fadd (fmul a b) c)"), &library_passes(&[])), Op::ffma), 0);
}
