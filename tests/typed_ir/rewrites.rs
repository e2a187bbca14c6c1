//! What the driver and the rules of `main.rules` do to typed functions.

use std::marker::PhantomData;

use rules_runtime::{Build, Driver, Operand, Search, Typed};

use crate::expect;
use crate::ir::{Function, View};

pub mod borrowed {
    rules_macro::rules! { ir: crate::View<'_, Op>, file: "tests/typed_ir/main.rules", conditions: super }
}

use borrowed::Op;

type Ir<'a> = Typed<View<'a, Op>>;

fn is_used_once(search: &mut Search<'_, Ir<'_>>, x: Operand) -> bool {
    search.use_count(x.value) == Some(1)
}

/// Holds of a pointer and one that is 16 or more bytes past it.
fn apart(search: &mut Search<'_, Ir<'_>>, p: Operand, q: Operand) -> bool {
    let is_past = |base: Operand, other: Operand| {
        let Some((Op::ptr_add, operands)) = search.ir().definition(other) else { return false };
        let operands: Vec<Operand> = operands.collect();
        operands[0] == base && search.constant(operands[1]).is_some_and(|bytes| (17..1000).contains(&bytes))
    };
    is_past(p, q) || is_past(q, p)
}

fn trailing_zeros(a: u128, bits: u8) -> u128 {
    a.trailing_zeros().min(bits.into()).into()
}

fn shift_and_add(build: &mut Build<'_, Ir<'_>>, a: Operand, factor: Operand) -> Operand {
    let (ty, factor) = (build.result_type(), build.constant(factor).unwrap());
    let terms = [factor.trailing_zeros(), factor.ilog2()].map(|count| {
        let count = build.add_constant(ty, count.into());
        build.add_op(Op::ishl, ty, &[], &[a, count])
    });
    build.add_op(Op::iadd, ty, &[], &terms)
}

pub fn optimiser(settings: &[&str]) -> impl Fn(&str) -> String + use<> {
    let mut options = borrowed::Options::default();
    settings.iter().for_each(|setting| options.set(setting).unwrap());
    crate::optimiser(&borrowed::RULES, options.passes().unwrap(), settings)
}

#[track_caller]
fn with_options(settings: &[&str], cases: &str) {
    expect(cases, optimiser(settings));
}

#[track_caller]
fn rewrites(cases: &str) {
    with_options(&[], cases);
}

#[test]
fn values_of_different_types_are_never_merged() {
    rewrites(
        "
        ret 0:i32 0:f32 0:i64 0:ptr 0:f64 0:i32x4 0:i32x2
        r:i32 = bitcast a:f32; ret r
        r:i32 = bitcast 5:f32; ret r 5:f32 => ret 5:i32 5:f32
        x:i32 = load #0 p:ptr; y:f32 = load #0 p; z:i16 = load #0 p; ret x y z
        x:i32 = sextend a:i8; y:i64 = sextend a; ret x y
        r:ptr = ptr_add 0:ptr 0:i64; ret r 0:i64 => ret 0:ptr 0:i64
        r:f32 = select c:i1 a:f32 a; s:ptr = select c p:ptr p; ret r s => ret a p
        n:i1 = bnot c:i1; r:ptr = select n p:ptr q:ptr; ret r => n0:ptr = select c q p; ret n0
        n:i1 = bnot c:i1; r:i64 = select n p:i64 q:i64; ret r
        r:f32 = select 1:i1 2:f32 3:f32; ret r => ret 2:f32
        r:i1 = bnot 1:i1; ret r => ret 0:i1
        x:ptr = frame; y:ptr = frame; ret x y => x:ptr = frame; ret x x
        r:f32 = iadd a:f32 0:f32; ret r
        r:i24 = iadd a:i24 0:i24; ret r",
    );
}

#[test]
fn wide_integers_fold_and_match() {
    rewrites(
        "
        r:i128 = iadd 0xffffffffffffffff:i128 1:i128; ret r => ret 0x10000000000000000:i128
        r:i128 = imul -1:i128 -3:i128; ret r => ret 3:i128
        r:i128 = ishl 3:i128 127:i8; ret r => ret 0x80000000000000000000000000000000:i128
        r:i128 = sextend -2:i8; ret r => ret 0xfffffffffffffffffffffffffffffffe:i128
        r:i1 = icmp #slt -1:i128 0xffffffffffffffff:i128; ret r => ret 1:i1
        r:i128 = udiv 0x30000000000000000:i128 0x10000000000000000:i128; ret r => ret 3:i128
        r:i128 = iadd a:i128 0x10000000000000000:i128; ret r 0:i128
        r:i128 = band a:i128 0xffffffffffffffff:i128; ret r
        r:i128 = band a:i128 -1:i128; ret r => ret a
        r:i128 = band a:i128 0x80000000000000000000000000000000:i128; ret r
        => n0:i128 = sshr a 127:i128; n1:i128 = ishl n0 127:i128; ret n1",
    );
}

#[test]
fn vectors_have_any_number_of_lanes() {
    rewrites(
        "
        r:i8x64 = iadd a:i8x64 0:i8x64; ret r => ret a
        r:i16x3 = imul a:i16x3 0:i16x3; ret r => ret 0:i16x3
        r:i8x300 = iadd 200:i8x300 57:i8x300; ret r => ret 1:i8x300
        r:i1x32 = icmp #eq a:i8x32 a; ret r => ret 1:i1x32
        r:i32x4 = splat 7:i32; ret r => ret 7:i32x4
        x:i32x4 = splat a:i32; y:i32x4 = splat b:i32; r:i32x4 = iadd x y; ret r
        => n0:i32 = iadd a b; n1:i32x4 = splat n0; ret n1
        x:i32x4 = iadd_imm #5 a:i32x4; r:i32x4 = isub x a; ret r => ret 5:i32x4
        x:i8x32 = iadd_imm #5 a:i8x32; r:i8x32 = iadd_imm #2 x; ret r => n0:i8x32 = iadd_imm #7 a; ret n0",
    );
}

#[test]
fn size_variables_are_free_of_each_other() {
    rewrites(
        "
        r:i64 = ishl a:i64 0:i8; s:i8 = ishl b:i8 0:i128; ret r s => ret a b
        r:i16 = ishl 1:i16 17:i64; ret r => ret 2:i16
        x:i16 = sextend a:i8; r:i64 = sextend x; ret r => n0:i64 = sextend a; ret n0
        x:i64 = sextend a:i16; r:i16 = ireduce x; ret r => ret a
        x:i64 = sextend a:i16; r:i8 = ireduce x; ret r => n0:i8 = ireduce a; ret n0
        x:i64 = sextend a:i16; r:i32 = ireduce x; ret r => n0:i32 = sextend a; ret n0
        r:i8 = sextend 1:i16; ret r",
    );
}

#[test]
fn attributes_are_matched_bound_computed_and_built() {
    rewrites(
        "
        c:i1 = icmp #slt a:i8 b:i8; r:i1 = bnot c; ret r => n0:i1 = icmp #sge a b; ret n0
        c:i1 = icmp #uge a:i128 b:i128; r:i1 = bnot c; ret r => n0:i1 = icmp #ult a b; ret n0
        x:i1 = icmp #slt a:i8 b:i8; y:i1 = icmp #ult a b; ret x y
        x:i1 = icmp #slt a:i8 b:i8; y:i1 = icmp #slt a b; ret x y => x:i1 = icmp #slt a b; ret x x
        r:i1 = icmp #ult a:i8 1:i8; ret r => n0:i1 = icmp #eq a 0:i8; ret n0
        r:i1 = icmp #ne a:i8 a; ret r
        x:i1 = icmp #slt -1:i8 0:i8; y:i1 = icmp #ult -1:i8 0:i8; ret x y => ret 1:i1 0:i1
        c:i1 = icmp #99 a:i8 b:i8; r:i1 = bnot c; ret r
        x:i8 = iadd_imm #255 a:i8; r:i8 = iadd_imm #1 x; ret r => ret a
        x:i32 = iadd_imm #5 a:i32; r:i32 = isub x a; ret r 5:i32 => ret 5:i32 5:i32
        r:i64 = isub a:i64 -3:i64; ret r => n0:i64 = iadd_imm #3 a; ret n0
        x:i32 = load #0 p:ptr; y:i32 = load #4 p; ret x y",
    );
}

#[test]
fn flags_are_matched_set_and_withdrawn() {
    rewrites(
        "
        x:i8 = band a:i8 15:i8; r:i8 = iadd x 16:i8; ret r => x:i8 = band a 15:i8; n0:i8 = bor/disjoint x 16:i8; ret n0
        x:i8 = bor/disjoint a:i8 b:i8; r:i8 = isub x b; ret r => ret a
        x:i8 = bor a:i8 b:i8; r:i8 = isub x b; ret r
        x:i8 = bor a:i8 a; y:i8 = bor/disjoint b:i8 b; ret x y => y:i8 = bor/disjoint b b; ret a y
        x:i8 = bor/disjoint a:i8 b:i8; y:i8 = bor b a; ret x y => x:i8 = bor a b; ret x x",
    );
}

#[test]
fn patterns_name_ignore_and_negate() {
    rewrites("
        x:i8 = ishl a:i8 n:i8; r:i8 = iadd x x; ret r => x:i8 = ishl a n; n0:i8 = ishl x 1:i8; ret n0
        x:i8 = ishl a:i8 n:i8; y:i8 = ishl a k:i8; r:i8 = iadd x y; ret r
        x:i8 = iadd/nuw a:i8 b:i8; y:i8 = bor c:i8 x; r:i8 = band y x; ret r => x:i8 = iadd/nuw a b; ret x
        x:i8 = imul a:i8 3:i8; r:i8 = isub x a; ret r
        => n0:i8 = ishl a 1:i8; n1:i8 = iadd a n0; r:i8 = isub n1 a; ret r
        x:i8 = imul a:i8 7:i8; r:i8 = isub x a; ret r
        x:i8 = imul a:i8 7:i8; r:i8 = isub x a; ret r x => x:i8 = imul a 7:i8; n0:i8 = isub 0:i8 a; n1:i8 = iadd x n0; ret n1 x");
}

#[test]
fn a_constant_can_be_the_root() {
    rewrites("ret 0x12345:i32");
    with_options(
        &["splits_constants"],
        "
        ret 0x12345:i32 => n0:i32 = bor 0x12000:i32 837:i32; ret n0
        ret 0x12000:i32 837:i32 0x12345:i64 0x12345:f32
        r:i8 = load #74565 p:ptr; ret r",
    );
}

#[test]
fn rust_computes_and_builds_and_guards_read_options() {
    rewrites("
        r:i32 = imul a:i32 8:i32; ret r => n0:i32 = ishl a 3:i32; ret n0
        r:i32 = imul a:i32 16:i32; ret r
        r:i8x2 = imul a:i8x2 10:i8x2; ret r => n0:i8x2 = ishl a 1:i8x2; n1:i8x2 = ishl a 3:i8x2; n2:i8x2 = iadd n0 n1; ret n2");
    with_options(&["widest_shift=5"], "r:i128 = imul a:i128 16:i128; ret r => n0:i128 = ishl a 4:i128; ret n0");
}

#[test]
fn the_analyses_know_sign_bits_and_look_through_phis() {
    rewrites("
        x:i32 = sextend a:i16; y:i32 = ishl x 16:i32; r:i32 = sshr y 16:i32; ret r => x:i32 = sextend a; ret x
        x:i32 = sshr a:i32 15:i8; y:i32 = ishl x 16:i32; r:i32 = sshr y 16:i32; ret r
        x:i32 = sshr a:i32 24:i8; y:i8 = ireduce x; r:i32 = sextend y; ret r => x:i32 = sshr a 24:i8; ret x
        x:i8 = bor a:i8 16:i8; r:i1 = icmp #ult x 9:i8; ret r => ret 0:i1
        x:i32 = sshr a:i32 23:i8; y:i8 = ireduce x; r:i32 = sextend y; ret r
        block 1 2; br c:i1; block 3; x:i8 = band a:i8 7:i8; br; block 3; y:i8 = band a 9:i8; br;
        block; z:i8 = phi x y; r:i1 = icmp #ult z 16:i8; s:i1 = icmp #ult z 9:i8; ret r s
        => block 1 2; br c; block 3; x:i8 = band a 7:i8; br; block 3; y:i8 = band a 9:i8; br;
        block; z:i8 = phi x y; s:i1 = icmp #ult z 9:i8; ret 1:i1 s
        block 1; z:i8 = band a:i8 1:i8; br; block 1 2; i:i8 = phi z j:i8; n:i8 = iadd_imm #1 i; j = band n 7:i8; br c:i1;
        block; r:i1 = icmp #ult i 8:i8; ret r
        => block 1; br; block 1 2; br c; block; ret 1:i1");
}

#[test]
fn a_trap_is_neither_folded_nor_dropped() {
    rewrites(
        "
        r:i32 = udiv 7:i32 0:i32; ret r
        r:i32 = udiv 7:i32 0:i32; ret
        r:i32 = udiv a:i32 b:i32; ret
        r:i32 = udiv 7:i32 2:i32; ret r => ret 3:i32
        r:i32 = udiv a:i32 2:i32; ret => ret
        r:i128 = udiv a:i128 0:i128; ret
        r:i32 = udiv a:i32 1:i32; ret r => ret a
        q:i32 = udiv a:i32 b:i32; r:i32 = imul q 0:i32; ret r => q:i32 = udiv a b; ret 0:i32
        z:i32 = imul b:i32 0:i32; q:i32 = udiv a:i32 z; ret => q:i32 = udiv a 0:i32; ret
        z:i32 = iadd 1:i32 1:i32; q:i32 = udiv a:i32 z; ret => ret
        x:i32 = udiv a:i32 b:i32; call; y:i32 = udiv a b; ret y => x:i32 = udiv a b; call; ret x
        trapz 0:i8; trapz a:i8; ret
        trapz 1:i8; ret => ret
        x:i8 = bor a:i8 1:i8; trapz x; ret => ret
        x:i32 = sextend a:i8; call; trapz x; call; ret => call; trapz a; call; ret
        x:i32 = checked_load p:ptr; ret",
    );
}

#[test]
fn results_and_operands_may_be_several() {
    rewrites("
        s:i8 c:i1 = add_carry a:i8 0:i8; ret s c => ret a 0:i1
        s:i8 c:i1 = add_carry 200:i8 100:i8; ret s c => ret 44:i8 1:i1
        s:i8 c:i1 = add_carry a:i8 b:i8; ret c
        s:i8 c:i1 = add_carry a:i8 b:i8; ret => ret
        s:i8 c:i1 = add_carry a:i8 b:i8; t:i8 d:i1 = add_carry b a; ret s c t d => s:i8 c:i1 = add_carry a b; ret s c s c
        s:i8 c:i1 = add_carry a:i8 b:i8; t:i8 d:i1 = add_carry b a; ret s t d
        => s:i8 c:i1 = add_carry a b; t:i8 d:i1 = add_carry b a; ret s s d
        x:i8 = iadd a:i8 0:i8; s:i8 c:i1 = add_carry x b:i8; ret c => s:i8 c:i1 = add_carry a b; ret c
        s:i8x2 = iadd a:i8x2 b:i8x2; c:i1x2 = icmp #ult s a; ret c => n0:i8x2 n1:i1x2 = add_carry a b; ret n1
        r:i8 = total 1:i8 2:i8 3:i8 4:i8 5:i8; ret r => ret 15:i8
        r:i8 = total a:i8; ret r => ret a
        x:i8 = total b:i8 c:i8; r:i8 = total a:i8 x; ret r => n0:i8 = total a b c; ret n0
        r:i8 = total a:i8 a a a a a a a a a; ret r");
}

#[test]
fn a_store_is_forwarded_to_a_load_of_its_type() {
    for ty in ["i8", "i32", "i128", "f32", "ptr"] {
        rewrites(&format!("store #4 v:{ty} p:ptr; r:{ty} = load #4 p; ret r => store #4 v p; ret v"));
    }
    rewrites(
        "
        store #4 v:i32 p:ptr; r:i32 = load #8 p; ret r
        store #4 v:i32 p:ptr; r:i16 = load #4 p; ret r
        store #4 v:i32 p:ptr; r:f32 = load #4 p; ret r
        store #4 v:i64 p:ptr; r:ptr = load #4 p; ret r
        store #0 v:i32 p:ptr; store #0 w:i32 q:ptr; r:i32 = load #0 p; ret r
        store #0 v:i32 p:ptr; call; r:i32 = load #0 p; ret r
        store #0 v:i32 p:ptr; store #0 w:i32x4 q:ptr; r:i32 = load #0 p; ret r
        store #0 v:i32 p:ptr; trapz v; x:i8 = peek; r:i32 = load #0 p; ret r x
        => store #0 v p; trapz v; x:i8 = peek; ret v x
        q:ptr = ptr_add p:ptr 32:i64; store #0 v:i32 p; store #0 w:i32 q; r:i32 = load #0 p; ret r
        => q:ptr = ptr_add p 32:i64; store #0 v p; store #0 w q; ret v
        q:ptr = ptr_add p:ptr 32:i64; store #0 w:i32 q; r:i32 = load #0 p; ret r
        block 1; store #0 v:i32 p:ptr; br; block; r:i32 = load #0 p; ret r => block 1; store #0 v p; br; block; ret v
        block 1 2; store #0 v:i32 p:ptr; br c:i1; block 2; store #0 w:i32 p; br; block; r:i32 = load #0 p; ret r
        block 1; store #0 v:i32 p:ptr; br; block 1 2; r:i32 = load #0 p; store #0 w:i32 p; br r; block; ret",
    );
}

#[test]
fn loads_merge_and_move_only_within_one_state_of_memory() {
    rewrites(
        "
        x:i8 = load #0 p:ptr; y:i8 = load #0 p; ret x y => x:i8 = load #0 p; ret x x
        x:i8 = mystery_load #0 p:ptr; y:i8 = mystery_load #0 p; ret x y => x:i8 = mystery_load #0 p; ret x x
        x:i8 = mystery_load #0 p:ptr; store #0 x q:ptr; y:i8 = mystery_load #0 p; ret x y
        x:i8 = load #0 p:ptr; call; y:i8 = load #0 p; ret x y
        x:i8 = load #0 p:ptr; ret => ret
        r:i8 = load #0 0:ptr; ret r
        q:ptr = ptr_add p:ptr 8:i64; call; r:i8 = load #0 q; call; ret r => call; n0:i8 = load #8 p; call; ret n0
        x:f32 = load #0 p:ptr; r:i32 = bitcast x; ret r => n0:i32 = load #0 p; ret n0
        x:f32 = load #0 p:ptr; store #0 v:i8 q:ptr; r:i32 = bitcast x; ret r
        x:f32 = load #0 p:ptr; call; r:i32 = bitcast x; ret r",
    );
}

#[test]
fn a_store_is_dropped_only_if_nothing_can_see_it() {
    rewrites("
        store #0 v:i32 p:ptr; store #0 w:i32 p; ret => store #0 w p; ret
        store #0 u:i8 p:ptr; store #0 v:i16 p; store #0 w:f32 p; ret => store #0 w p; ret
        store #0 v:i32 p:ptr; store #0 w:i8 p; ret
        store #0 v:i32 p:ptr; x:i8 = load #1 q:ptr; store #0 w:i32 p; ret x
        store #0 v:i32 p:ptr; x:i32 = load #0 p; store #0 w:i32 p; ret x => store #0 w p; ret v
        store #0 v:i32 p:ptr; x:i8 = load #1 q:ptr; store #0 w:i32 p; y:i8 = imul x 0:i8; ret y => store #0 w p; ret 0:i8
        store #0 v:i32 p:ptr; x:i8 = peek; store #0 w:i32 p; ret x
        store #0 v:i32 p:ptr; x:i8 = peek; store #0 w:i32 p; ret => store #0 w p; ret
        store #0 v:i32 p:ptr; trapz 1:i8; store #0 w:i32 p; ret => store #0 w p; ret
        store #0 v:i32 p:ptr; call; store #0 w:i32 p; ret
        store #0 v:i32 p:ptr; trapz v; store #0 w:i32 p; ret
        store #0 v:i32 p:ptr; q:i32 = udiv w:i32 v; store #0 w p; ret
        block 1 2; store #0 v:i32 p:ptr; br c:i1; block; store #0 w:i32 p; ret; block; ret
        checked_store v:i32 p:ptr; checked_store v p; ret
        x:i32 = load #0 p:ptr; store #0 x p; ret => ret
        x:i32 = load #0 p:ptr; call; store #0 x p; ret
        x:i32 = load #0 p:ptr; store #0 v:i8 q:ptr; store #0 x p; ret");
}

#[test]
#[ignore = "needs Z3 on the PATH; scripts/test runs it"]
fn the_rules_are_proved() {
    assert_eq!(rules_test::prove(&borrowed::RULES).unproved, 0);
}

mod poison {
    rules_macro::rules! {
        ir: crate::View<'_, Op>,
        rules: {
            ir typed
            ir poison
            flag unsigned on ishl where ("$eq", ("$ushr", ("$shl", a, ("$zero_extend", count)), ("$zero_extend", count)), a)
            opcode ishl(a: int@T, count: int@U) -> int@T = ("$shl", a, ("$zero_extend", count))
            opcode band(a: int, b: int) -> int commutative = ("$and", a, b)
            opcode halves(a: int) -> (low: int, high: int)
            flag even on halves where ("$eq", ("$and", a, 1), 0)
            flag small on halves where ("$eq", ("$and", a, -2), 0)
            opcode freeze(a: int) -> int freeze
            opcode ult(a: int, b: int) -> bool1 = ("$ult", a, b)
            (("ult", a, b), True, where ("$ult", a, b)),
            (("freeze", x := ("freeze", _)), x),
        }
    }
}

#[test]
fn an_instruction_keeps_the_flags_that_all_its_results_do() {
    let cases = "
        l:i8 h:i8 = halves/even/small a:i8; x:i8 y:i8 = halves/even a; v:i8 w:i8 = halves/small a; ret l h x w
        => l:i8 h:i8 = halves a; ret l h l h";
    expect(cases, crate::optimiser(&poison::RULES, poison::Options::default().passes().unwrap(), &[]));
}

#[test]
fn nothing_is_known_of_a_frozen_value() {
    let passes = poison::Options::default().passes().unwrap();
    let cases = "
        x:i8 = band a:i8 1:i8; r:i1 = ult x 2:i8; ret r => ret 1:i1
        x:i8 = band a:i8 1:i8; y:i8 = freeze x; r:i1 = ult y 2:i8; ret r
        x:i8 = freeze a:i8; y:i8 = freeze x; ret y => x:i8 = freeze a; ret x
        x:i8 = freeze 3:i8; ret x => ret 3:i8
        x:i8 = ishl/unsigned a:i8 1:i8; y:i8 = ishl a 1:i8; ret x y => x:i8 = ishl a 1:i8; ret x x";
    expect(cases, crate::optimiser(&poison::RULES, passes, &[]));
}

mod generic {
    use rules_runtime::{Operand, Search, Typed};

    fn is_constant<T: Copy>(search: &mut Search<'_, Typed<crate::View<'_, Op, T>>>, x: Operand) -> bool {
        search.constant(x).is_some()
    }

    /// The tokens of a rule file need not stand where they are written.
    macro_rules! with_type {
        ($ty:ident, $size:ident) => {
            rules_macro::rules! {
                ir: for<T: Copy> crate::View<'_, Op, T>,
                conditions: self,
                rules: {
                    type ptr: 64
                    opcode first[tag: int8](a: $ty@$size, *rest: $ty@_) -> $ty@$size
                    condition is_constant(x) = extern
                    (("first", _, x := ("first", _, a), "_(is_constant)"), x),
                }
            }
        };
    }

    with_type!(any, T);
}

#[test]
fn one_pass_serves_every_instance_of_a_generic_ir() {
    let (passes, names) = (generic::Options::default().passes().unwrap(), crate::check("").set.names.clone());
    let before = Function::parse("x:ptr = first #1 p:ptr; r:ptr = first #2 x 0:f32; ret r", &names);
    let [mut one, mut other] = [before.clone(), before];
    Driver::new().run_typed(View::<_, u8>(&mut one, PhantomData), &passes).unwrap();
    Driver::new().run_typed(View::<_, &str>(&mut other, PhantomData), &passes).unwrap();
    assert_eq!([one, other].map(|it| it.text::<generic::Op>(&names)), ["x:ptr = first #1 p; ret x"; 2]);
}

#[test]
fn one_driver_serves_functions_of_several_irs() {
    let (names, mut driver) = (crate::check("").set.names.clone(), Driver::new());
    let (generic, borrowed) = (generic::Options::default().passes(), borrowed::Options::default().passes());
    let (generic, borrowed) = (generic.unwrap(), borrowed.unwrap());
    for attribute in [1, 3] {
        for _ in 0..2 {
            let text = format!("x:ptr = first #{attribute} p:ptr; r:ptr = first #2 x 0:f32; ret r");
            let [mut kept, mut fresh] = [(); 2].map(|()| Function::parse(&text, &names));
            assert!(driver.run_typed(View::<_, u8>(&mut kept, PhantomData), &generic).unwrap());
            Driver::new().run_typed(View::<_, u8>(&mut fresh, PhantomData), &generic).unwrap();
            assert_eq!(kept.text::<generic::Op>(&names), fresh.text::<generic::Op>(&names));
        }
        let mut loads = Function::parse("x:i32 = load #8 p:ptr; y:i32 = load #8 p; ret x y", &names);
        driver.run_typed(View::<Op>(&mut loads, PhantomData), &borrowed).unwrap();
        assert_eq!(loads.text::<Op>(&names), "x:i32 = load #8 p; ret x x");
    }
}

#[test]
fn a_borrowed_function_prints_in_the_text_form() {
    let source = "block 1; x:i32 = load #8 p:ptr; a:i32 b:f32 = call x; br; block; c:i1 = icmp #slt a x; ret c b";
    let mut function = Function::parse(source, &crate::check("").set.names);
    let expected = "func @f {\nb0:\n  %0:ptr = input 0\n  %1:i32 = load[8] %0\n  %2:i32, %3:f32 = effect unknown %1\n  \
        branch b1\nb1:\n  %4:i1 = icmp[slt] %2, %1\n  output 0, %4\n  output 1, %3\n  return\n}\n";
    assert_eq!(rules_test::text(&borrowed::RULES, View::<Op>(&mut function, PhantomData)), expected);
}
