//! Option expressions in C.

use crate::Import;

/// Checks, for each list of settings, whether a rule under `condition` fires.
fn assert_fires(condition: &str, cases: &[(&[&str], bool)]) {
    let import = Import::of_rules(&format!("(('iabs', a), a, '''{condition}''')"));
    for (settings, expected) in cases {
        let fires = import.removes("iabs", "%0:32 = input 0\n%9:32 = iabs %0", settings);
        assert_eq!(fires, *expected, "`{condition}` with {settings:?}:\n{}", import.text());
    }
}

#[test]
fn booleans_keep_their_names_and_start_false() {
    let cases: [(&[&str], bool); 3] = [(&[], false), (&["lower_fmod"], true), (&["lower_fmod", "has_x"], false)];
    assert_fires("options->lower_fmod &&\n  !options->has_x", &cases);
    assert_fires("options->lower_fmod & !options->has_x", &cases);
    assert_fires("options->has_x ? false : options->lower_fmod", &cases);
    assert_fires("options->ffma_max_uses == 0", &[(&[], true)]);
    assert_fires("!false", &[(&[], true)]);
}

#[test]
fn masks_make_a_flag_set() {
    assert_fires("(options->wide & (A | B)) == A", &[(&[], false), (&["wide=A"], true), (&["wide=A|B"], false)]);
    let both: [(&[&str], bool); 2] = [(&["wide=A"], false), (&["wide=A|B"], true)];
    assert_fires("((options->wide & A) != 0) & ((options->wide & B) != 0)", &both);
}

#[test]
fn comparisons_make_integers_and_enums() {
    assert_fires("hw->sm >= 70 && hw->sm < 0x49u", &[(&[], false), (&["hw_sm=72"], true), (&["hw_sm=73"], false)]);
    assert_fires("info->stage != MESA_SHADER_VERTEX", &[(&[], false), (&["stage=MESA_SHADER_COMPUTE"], true)]);
    assert_fires("options->mode == FAST", &[(&[], false), (&["mode=FAST"], true)]);
}

#[test]
fn a_test_that_fits_no_type_is_one_option() {
    let call = "!nir_is_denorm_preserve(info->float_controls_execution_mode, 32)";
    assert_fires(call, &[(&[], true), (&["nir_is_denorm_preserve_32"], false)]);
    assert_fires("hw->level >= GFX10", &[(&[], false), (&["hw_level_ge_GFX10"], true)]);
    assert_fires("hw->level % 2", &[(&[], false), (&["hw_level_2"], true)]);
}

#[test]
fn different_c_never_shares_an_option() {
    assert_fires("options->hw_fast && !hw->fast", &[(&["hw_fast"], true), (&["hw_fast", "hw_fast_2"], false)]);
}
