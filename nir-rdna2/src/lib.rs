//! Selects AMD RDNA 2 instructions for NIR. Run [`passes`] on a function, and then a `Selector` with [`selection`].
//!
//! ```
//! let text = "func @f {\n %0:32 = input 0\n %1:32 = fmul %0, %0\n %2:32 = fadd %1, %0\n output 0, %2\n}";
//! let mut function = nir_core::parse(text)?.remove(0);
//! nir_core::Driver::new().run(&mut function, &nir_rdna2::passes(&nir_rdna2::options())?)?;
//! assert!(function.ops().eq([nir_core::Op::ffma]));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

use nir_core::{OptionError, Options, Pass};

mod generated {
    nir_core::rules! { root: env!("OUT_DIR"), file: "rules/rdna2.rules" }
}

pub use generated::RULES;
pub use generated::rdna2::{Class, Op, Target};

/// The rules that select, for a `Selector`.
pub type Selection = generated::Selection<Target>;

/// What the library is told of the target, as `--set` spells it.
pub const SETTINGS: &[&str] = &[
    "fuse_ffma",
    "ffma_max_uses=16",
    "has_bitfield_select",
    "has_bfm",
    "lower_fmod",
    "lower_fdot",
    "lower_vector_cmp",
    "lower_iabs",
    "lower_uadd_carry",
    "lower_usub_borrow",
    "lower_hadd",
    "lower_idiv_const",
    "lower_bitfield_insert",
    "lower_extract_byte",
    "lower_extract_word",
    "lower_insert_byte",
    "lower_insert_word",
    "lower_pack_unorm_2x16",
    "lower_pack_snorm_2x16",
    "lower_pack_unorm_4x8",
    "lower_pack_snorm_4x8",
    "lower_pack_half_2x16",
    "lower_pack_32_2x16",
    "lower_pack_32_4x8",
    "lower_pack_64_2x32",
    "lower_pack_64_4x16",
    "lower_unpack_half_2x16",
    "lower_unpack_32_2x16",
    "lower_unpack_32_4x8",
    "lower_unpack_64_2x32",
    "lower_unpack_64_4x16",
    "lower_unpack_32_2x16_split",
];

/// The library's options with those [`SETTINGS`].
pub fn options() -> Options {
    let mut options = Options::default();
    SETTINGS.iter().for_each(|setting| options.set(setting).expect("the library has the option"));
    options
}

/// The library's passes under these options, and the target's own.
///
/// The library first simplifies what the lowerings would take apart, and then what they have built. Since it may build
/// what the target lacks, they run again after it. Fusion waits for that second round.
pub fn passes(options: &Options) -> Result<Vec<Pass>, OptionError> {
    let round = || Ok([options.passes()?, generated::Options::default().passes()?].into_iter().flatten());
    let first = round()?.filter(|pass| !["late", "combine"].contains(&pass.name()));
    Ok(first.chain(round()?).collect())
}

/// The rules that select. Make them once, and run them on many functions.
pub fn selection() -> Selection {
    generated::Options::default().select_instructions().expect("the default options do not conflict")
}
