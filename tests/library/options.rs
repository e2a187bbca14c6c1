//! Options in combination.

use fastrand::Rng;
use nir_core::{OptionError, Options};
use rules_runtime::internal::OptionType;

use crate::lowerings::{APPROXIMATE, lowered_by};
use crate::support::random::{Style, program};
use crate::support::values::{difference, known_difference};
use crate::support::{LIBRARY, library_passes, optimised};

/// A set of boolean options that no conflict refuses.
pub fn random_settings(rng: &mut Rng) -> Vec<&'static str> {
    loop {
        let (flags, density) = (LIBRARY.options.iter().filter(|option| option.ty == OptionType::Bool), rng.f32());
        let settings: Vec<&str> = flags.filter(|_| rng.f32() < density).map(|option| option.name.as_str()).collect();
        if LIBRARY.option_values(settings.iter().copied()).is_ok() {
            return settings;
        }
    }
}

#[test]
fn random_sets_of_options_settle_and_keep_values() {
    let mut undecided = 0;
    for seed in 0..300 {
        let mut settings = random_settings(&mut Rng::with_seed(seed));
        let strict = seed % 2 == 0;
        settings.retain(|setting| !strict || !APPROXIMATE.contains(setting));
        let (passes, lowered) = (library_passes(&settings), settings.iter().flat_map(|setting| lowered_by(setting)));
        let lowered: Vec<_> = lowered.collect();
        for seed in seed * 6..seed * 6 + 6 {
            let before = program(seed, Style { strict, rules: Some(&LIBRARY), ..Style::default() });
            let after = optimised(&before, &passes);
            assert_eq!(after.ops().find(|op| lowered.contains(op)), None, "under {settings:?} in\n{before}");
            if strict {
                assert_eq!(known_difference(&before, &after, seed, 4), None);
                undecided += usize::from(difference(&before, &after, seed, 4).is_some());
            }
        }
    }
    // The evaluator cannot tell that `(a & undefined) << s` is 0 where `a << s` is. That is rare, unlike a wrong rule.
    assert!(undecided <= 2, "{undecided} functions have a lane that is no longer defined");
}

#[test]
fn contradictions_are_refused_by_name() {
    let contradictions = [
        &["lower_sub", "lower_negate"][..],
        &["fuse_ffma", "lower_ffma"],
        &["lower_ffloor", "lower_ffract", "lower_ftrunc"],
    ];
    assert_eq!(LIBRARY.conflicts.len(), contradictions.len());
    for settings in contradictions {
        let mut options = Options::default();
        settings.iter().for_each(|setting| options.set(setting).unwrap());
        let Err(OptionError::Conflict(message)) = options.passes() else { panic!("{settings:?} was accepted") };
        assert!(settings.iter().all(|setting| message.contains(setting)), "{message}");
    }
}
