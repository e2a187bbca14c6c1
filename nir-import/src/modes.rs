//! Mesa's float controls, as options and as the modes that those stand for.

use std::fmt::{self, Formatter};

/// Each mode, with the C function that tells whether a shader is in it, and the one that rules it out.
const MODES: [(&str, [&str; 2]); 2] = [
    ("flush_to_zero", ["nir_is_denorm_flush_to_zero", "nir_is_denorm_preserve"]),
    ("round_to_zero", ["nir_is_rounding_mode_rtz", "nir_is_rounding_mode_rtne"]),
];

/// Declares each mode at each size. `option` gives the option that stands for some C, if a rule asks for that.
pub fn write<'a>(f: &mut Formatter<'_>, option: impl Fn(&str) -> Option<&'a str>) -> fmt::Result {
    for (mode, functions) in MODES {
        let mut free = Vec::new();
        for bits in [16, 32, 64] {
            match functions.map(|name| option(&format!("{name}(info->float_controls_execution_mode, {bits})"))) {
                [None, None] => free.push(bits),
                [Some(is), is_not] => {
                    writeln!(f, "mode {mode} at {bits} where 'options->{is}'")?;
                    is_not
                        .iter()
                        .try_for_each(|is_not| writeln!(f, "conflict 'options->{is} && options->{is_not}'"))?;
                }
                [None, Some(is_not)] => {
                    let is = format!("{}_{bits}", functions[0]);
                    writeln!(f, "option {is}: bool\nmode {mode} at {bits} where 'options->{is}'")?;
                    writeln!(f, "conflict 'options->{is} && options->{is_not}'")?;
                }
            }
        }
        if !free.is_empty() {
            writeln!(f, "mode {mode} at {free:?}")?;
        }
    }
    Ok(())
}
