//! `has_bitfield_select` and `has_bfi`.

use nir_core::{Op, Shape};

use crate::expression::{count, function, shaped};
use crate::support::values::assert_same_values;
use crate::support::{library_passes, optimised};

const SELECT: &[&str] = &["has_bitfield_select"];
const BFI: &[&str] = &["has_bfi"];
const WORD: Shape = Shape { bits: 32, lanes: 1 };

/// Checks values, and the numbers of inserts and of other instructions, in `orders` random orders of the operands.
fn assert_leaves(text: &str, shape: Shape, settings: &[&str], orders: u64, expected: (usize, usize)) {
    let passes = library_passes(settings);
    let op = if settings.contains(&"has_bfi") { Op::bfi } else { Op::bitfield_select };
    for seed in 0..orders {
        let before = shaped(text, shape, Some(seed));
        let after = optimised(&before, &passes);
        assert_eq!((count(&after, op), after.cost() - count(&after, op)), expected, "{text}\n{before}{after}");
        assert_same_values(&before, &after, seed, 4);
    }
}

/// A mask and its complement, which is folded if the mask is a constant.
fn with_complement(mask: &str) -> (String, String) {
    let constant = mask.strip_prefix("0x").map(|hex| u64::from_str_radix(hex, 16).unwrap());
    (mask.into(), constant.map_or(format!("(inot {mask})"), |mask| format!("{:#x}", !mask)))
}

/// Each way to write an insert.
fn spellings(mask: &str, insert: &str, base: &str) -> Vec<String> {
    let (mask, rest) = with_complement(mask);
    let joined = ["ior", "ixor", "iadd"].map(|join| format!("({join} (iand {mask} {insert}) (iand {rest} {base}))"));
    [&joined[..], &[format!("(ixor (iand (ixor {insert} {base}) {mask}) {base})")]].concat()
}

#[test]
fn one_insert_is_one_instruction_at_every_size() {
    for (bits, lanes) in [(8, 1), (16, 2), (32, 1), (32, 4), (64, 1)] {
        for text in ["x", "0x0f", "0xf0", "0x5a"].iter().flat_map(|mask| spellings(mask, "y", "z")) {
            assert_leaves(&text, Shape::vector(bits, lanes), SELECT, 64, (1, 0));
        }
    }
}

#[test]
fn nested_inserts_are_one_instruction_each() {
    let masks = [
        ("x", "u", 0),
        ("0x0f", "0xf0", 0),
        ("0xff0", "0x0ff", 0),
        ("0xff00", "u", 0),
        ("(iand x 0x0f)", "(iand u 0xf0)", 2),
        ("(ushr x 24)", "(ishl u 8)", 2),
    ];
    for (outer, inner, cost_of_masks) in masks {
        for first in spellings(inner, "v", "z") {
            for second in [spellings(outer, "y", "t"), spellings(outer, "t", "y")].concat() {
                let text = format!("t = {first}; {second}");
                assert_leaves(&text, WORD, SELECT, 100, (2, cost_of_masks));
                if outer.starts_with("0x") && inner.starts_with("0x") {
                    assert_leaves(&text, WORD, BFI, 100, (2, 0));
                }
            }
        }
    }
}

#[test]
fn three_fields_under_their_own_masks_are_two_inserts() {
    let (first, second, rest) = ("(iand y 0x0f)", "(iand v 0xf0)", "(iand z 0xffffff00)");
    for [a, b, c] in [[first, second, rest], [second, rest, first], [rest, first, second]] {
        for settings in [SELECT, BFI] {
            assert_leaves(&format!("(ior (ior {a} {b}) {c})"), WORD, settings, 100, (2, 0));
        }
    }
    let masks = "m = (ushr x 24); n = (ishl u 8); k = (iand z (inot (ior m n)))";
    for joined in ["(ior (ior (iand m y) (iand n v)) k)", "(ior (iand m y) (ior (iand n v) k))"] {
        assert_leaves(&format!("{masks}; {joined}"), WORD, SELECT, 200, (2, 2));
    }
}

#[test]
fn packing_three_fields_takes_two_inserts() {
    for first in spellings("0xffc00", "(ishl g 10)", "r") {
        for read in ["t", "r"] {
            let text = format!("t = {first}; (ixor (iand (ixor (ishl b 20) {read}) 0x3ff00000) t)");
            assert_leaves(&text, WORD, SELECT, 200, (2, 2));
            assert_leaves(&text, WORD, BFI, 200, (2, 0));
            assert_leaves(&text, WORD, &["has_bfi", "has_bitfield_select"], 200, (2, 0));
        }
    }
}

#[test]
fn a_fourth_field_may_read_the_original_too() {
    let merge = |field: &str, mask: &str, onto: &str| format!("(ixor (iand (ixor {field} r) {mask}) {onto})");
    for first in spellings("0xff00", "(ishl g 8)", "r") {
        let text = merge("(ishl a 24)", "0xff000000", &merge("(ishl b 16)", "0xff0000", &first));
        assert_leaves(&text, WORD, BFI, 100, (3, 0));
    }
}

#[test]
fn a_merge_that_reads_the_original_needs_disjoint_masks() {
    let masks = [
        ("(ushr x 24)", "(ishl u 8)", (2, 2)),
        ("(ushr x 23)", "(ishl u 8)", (1, 5)),
        ("x", "u", (1, 3)),
        ("0xffc00", "0x3ff80000", (1, 3)),
    ];
    for (inner, outer, expected) in masks {
        for first in spellings(inner, "g", "r") {
            assert_leaves(&format!("(ixor (iand (ixor b r) {outer}) {first})"), WORD, SELECT, 100, expected);
        }
    }
}

#[test]
fn bfi_absorbs_only_the_shift_that_it_does_itself() {
    for (insert, others) in
        [("(ishl y 8)", 0), ("(ishl y 7)", 1), ("(ishl y 9)", 1), ("(ishl (iand y 0xff) 8)", 0), ("y", 0)]
    {
        for text in spellings("0xff00", insert, "z") {
            assert_leaves(&text, WORD, BFI, 32, (1, others));
        }
    }
    assert_leaves("(ior (ishl (iand y 0xff) 8) (iand z 0xffff00ff))", WORD, BFI, 32, (1, 0));
}

#[test]
fn no_insert_is_made_that_the_back_end_lacks() {
    let inserts = |before, settings| {
        let after = optimised(&before, &library_passes(settings));
        count(&after, Op::bitfield_select) + count(&after, Op::bfi)
    };
    for (variable, constant) in spellings("x", "y", "z").iter().zip(&spellings("0xf0", "y", "z")) {
        assert_eq!(inserts(function(constant), &[]), 0);
        assert_eq!(inserts(function(variable), BFI), 0);
        assert_eq!(inserts(shaped(constant, Shape::vector(16, 1), None), BFI), 0);
        assert_eq!(inserts(shaped(variable, Shape::vector(1, 1), None), SELECT), 0);
    }
}
