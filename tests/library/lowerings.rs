//! Each `lower_` option removes its opcodes, whatever their flags and sizes.

use nir_core::{Flags, Op, Opcode, Shape};
use rules_runtime::internal::AnyOpcode;

use crate::support::random::{Generator, Style};
use crate::support::values::assert_same_values;
use crate::support::{LIBRARY, library_passes, optimised};

/// The lowerings that change how a result is rounded.
pub const APPROXIMATE: [&str; 4] = ["lower_ffma", "lower_fdiv", "lower_fsqrt", "lower_fpow"];

/// The opcodes that an option removes wherever they stand.
pub fn lowered_by(option: &str) -> Vec<Op> {
    let for_widths = |names: &[&str]| {
        names.iter().flat_map(|name| [2, 3, 4, 5, 8, 16].map(|width| format!("{name}{width} "))).collect()
    };
    let names: String = match option.strip_prefix("lower_") {
        None | Some("idiv_const") => "".into(),
        Some("sub") => "fsub isub".into(),
        Some("negate") => "fneg ineg".into(),
        Some("fmod") => "fmod frem".into(),
        Some("fdot") => for_widths(&["fdot"]),
        Some("vector_cmp") => for_widths(&["ball_fequal", "bany_fnequal", "ball_iequal", "bany_inequal"]),
        Some("iadd_sat") => "iadd_sat isub_sat".into(),
        Some("hadd") => "ihadd uhadd irhadd urhadd".into(),
        Some("rotate") => "urol uror".into(),
        Some("bitfield_extract") => "ubitfield_extract ibitfield_extract".into(),
        Some("extract_byte") => "extract_u8 extract_i8".into(),
        Some("extract_word") => "extract_u16 extract_i16".into(),
        Some("insert_byte") => "insert_u8".into(),
        Some("insert_word") => "insert_u16".into(),
        Some(name) if name.starts_with("unpack") && name.ends_with("split") => format!("{name}_x {name}_y"),
        Some(name) => name.into(),
    };
    names
        .split_whitespace()
        .map(|name| Op::from_name(name).unwrap_or_else(|| panic!("what does {option} lower?")))
        .collect()
}

fn assert_lowered(settings: &[&str]) {
    let (passes, lowered) = (library_passes(settings), lowered_by(settings[0]));
    for &op in &lowered {
        for (bits, seed) in op.info().sizes().iter().flat_map(|bits| (0..24).map(move |seed| (bits, seed))) {
            let strict = seed % 2 == 0;
            let mut generator = Generator::new(seed, Style { strict, ..Style::default() });
            let shape = Shape::vector(bits, [1, 1, 3][seed as usize % 3]);
            let made = if seed < 2 {
                let inputs: Vec<_> =
                    op.info().operands.iter().map(|ty| generator.input(ty.kind, ty.shape(shape))).collect();
                generator.apply(if strict { Flags::STRICT } else { Flags::NONE }, op, &inputs)
            } else {
                generator.instruction(op, shape)
            };
            generator.output(made);
            let before = generator.builder.finish().unwrap();
            let after = optimised(&before, &passes);
            assert!(after.ops().all(|op| !lowered.contains(&op)), "{settings:?} left\n{after}");
            if strict && !APPROXIMATE.contains(&settings[0]) {
                assert_same_values(&before, &after, seed, if seed == 0 { 600 } else { 20 });
            }
        }
    }
}

#[test]
fn each_lowering_alone_removes_its_opcodes_and_keeps_values() {
    LIBRARY
        .options
        .iter()
        .filter(|option| option.name.starts_with("lower_"))
        .for_each(|option| assert_lowered(&[&option.name]));
}

#[test]
fn lowerings_find_a_way_round_each_other() {
    for settings in [
        &["lower_ffloor", "lower_ffract"][..],
        &["lower_ffract", "lower_ffloor", "lower_fceil"],
        &["lower_ftrunc", "lower_ffloor", "lower_fceil"],
        &["lower_ufind_msb", "lower_uclz"],
        &["lower_find_lsb", "lower_ufind_msb", "lower_uclz", "lower_bit_count"],
        &["lower_bitfield_insert", "has_bfi"],
        &["lower_bitfield_insert", "has_bfm"],
        &["lower_bitfield_insert", "has_bfi", "has_bfm"],
        &["lower_bitfield_insert", "has_bitfield_select"],
        &["lower_unpack_snorm_4x8", "lower_extract_byte"],
        &["lower_pack_unorm_2x16", "lower_fsat"],
    ] {
        assert_lowered(settings);
    }
}
