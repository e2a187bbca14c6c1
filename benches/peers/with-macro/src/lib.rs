//! The rules, compiled by nir-rules.

mod subset {
    nir_core::rules! { file: option_env!("SUBSET") }
}

/// The pass.
#[inline(never)]
pub fn pass() -> nir_core::Pass {
    subset::Options::default().passes().expect("the default options do not conflict").remove(0)
}
