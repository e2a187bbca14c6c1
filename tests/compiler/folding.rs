//! The declared opcodes: their signatures, and the values that they fold to.

use std::collections::BTreeSet;

use nir_core::{Op, Opcode};
use rules_runtime::internal::{AnyOpcode, Folder, Kind, float};

use crate::support::{function, interpreters, optimised, rules};

fn hex(text: &str) -> u64 {
    u64::from_str_radix(text, 16).unwrap()
}

#[test]
fn every_opcode_folds_to_the_reference_at_every_size() {
    let (no_rules, mut covered) = (rules(""), BTreeSet::new());
    let clean_up = interpreters(&no_rules, &[]);
    for row in include_str!("values.txt").lines().filter(|row| !row.starts_with('#') && !row.is_empty()) {
        let words: Vec<&str> = row.split(' ').collect();
        let [name, size, operands @ .., "=", expected] = &words[..] else { panic!("{row}") };
        let (op, shared) = (Op::from_name(name).unwrap(), nir_core::Shape::scalar(size.parse().unwrap()));
        let (info, result) = (op.info(), op.info().result.shape(shared));
        let mut text = "func @f {\n".to_owned();
        for (index, (lanes, ty)) in operands.iter().zip(info.operands.iter()).enumerate() {
            text += &format!("%{index}:{} = const 0x{}\n", ty.shape(shared), lanes.replace(',', ", 0x"));
        }
        let reads: Vec<String> = (0..operands.len()).map(|index| format!("%{index}")).collect();
        text += &format!("%r:{result} = {name} {}\noutput 0, %r\n}}", reads.join(", "));
        let folded = optimised(&function(&text), &clean_up);
        let nir_core::Instruction::Constant(lanes) = folded.instruction(folded.values().next().unwrap()) else {
            panic!("{row}")
        };
        let show = |lane: &u64| match info.result.kind == Kind::Float && float::decode(*lane, result.bits).is_nan() {
            true => "nan".to_owned(),
            false => format!("{lane:x}"),
        };
        assert_eq!(lanes.iter().map(show).collect::<Vec<_>>().join(","), *expected, "{row}");
        covered.insert((op, shared.bits));
    }
    for &op in Op::ALL.iter().filter(|op| op.info().has_meaning()) {
        let is_generic = op.info().shared(false, |_| true);
        // A byte or word does not exist in a smaller value.
        let least =
            ["8", "16"].into_iter().find(|part| op.info().name.contains("t_") && op.info().name.ends_with(part));
        let sizes = op.info().sizes().iter().filter(|&bits| {
            if is_generic { bits >= least.map_or(1, |least| least.parse().unwrap()) } else { bits == 32 }
        });
        sizes.for_each(|bits| assert!(covered.contains(&(op, bits)), "no row for {op:?} at {bits} bits"));
    }
}

#[test]
fn all_opcodes_but_the_vendors_have_a_meaning() {
    let vendors = ["_agx", "_amd", "_dxil", "_ir3", "_mdg", "_nv", "_pan", "_pco", "_v3d", "_vc4"];
    assert_eq!(Op::ALL.len(), 515);
    assert_eq!(Op::ALL.iter().filter(|op| op.info().has_meaning()).count(), 467);
    for info in Op::ALL.iter().map(|op| op.info()) {
        assert_eq!(info.has_meaning(), !vendors.iter().any(|vendor| info.name.ends_with(vendor)), "{}", info.name);
    }
}

#[test]
fn domains_end_where_they_should() {
    for (row, expected) in [
        ("udiv 8 5 0", false),
        ("idiv 8 80 ff", false),
        ("imod 8 80 fe", true),
        ("f2i32 32 4f000000", false),
        ("f2i32 32 cf000000", true),
        ("f2i32 64 c1e00000001fffff", true),
        ("f2i32 64 c1e0000000200000", false),
        ("f2u8 16 5bfc", true),
        ("f2u8 16 5c00", false),
        ("f2u8 16 bbff", true),
        ("f2u64 32 7fc00000", false),
        ("fpow 32 0 0", false),
        ("fpow 32 0 3f800000", true),
        ("fpow 32 c0000000 40000000", false),
        ("extract_u8 32 0 3", true),
        ("extract_u8 32 0 4", false),
        ("extract_i16 64 0 100000000", false),
        ("bitfield_insert 32 0 0 0 20", true),
        ("bitfield_insert 32 0 0 1 20", false),
        ("ubitfield_extract 32 0 ffffffff 1", false),
    ] {
        let words: Vec<&str> = row.split(' ').collect();
        let (info, size) = (Op::from_name(words[0]).unwrap().info(), words[1].parse::<u8>().unwrap());
        let is_defined =
            Folder::default().is_defined(info, nir_core::Flags::NONE, size, 0, |index, _| hex(words[2 + index]));
        assert_eq!(is_defined, expected, "{row}");
    }
}

#[test]
fn evaluation_is_defined_where_an_undefined_operand_makes_no_difference() {
    let function = crate::support::function(
        "func @f {\n%z:8 = const 0\n%k:8 = const 255\n%u:8 = udiv %k, %z\n%a:8 = iand %u, %z\n%o:8 = ior %u, %k\n\
         %s:8 = iadd %u, %z\noutput 0, %a\noutput 1, %o\noutput 2, %s\n}",
    );
    let events = nir_core::evaluate(&function, 1, |_, _, _| 0).events;
    assert_eq!(events.iter().map(|event| event.lanes[0]).collect::<Vec<_>>(), [Some(0), Some(255), None]);
}
