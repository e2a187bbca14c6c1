//! Bits for what a function does not compute: its inputs, loads and other opaque values.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, Hash};

use fastrand::Rng;
use itertools::Itertools;
use rules_runtime::internal::{Kind, float, mask};
use rustc_hash::FxBuildHasher;

/// With a seed below this, every unknown is a float of moderate size.
pub(super) const ORDINARY_SEEDS: usize = 8;

/// Some are given, and the others follow from a seed.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Unknowns {
    /// The lanes of an input by its slot, or of all opaque values of one name.
    pub given: BTreeMap<String, Vec<u64>>,
    /// What decides the rest.
    pub seed: usize,
}

impl Unknowns {
    /// One lane of an input, whose `name` is its slot, or of an opaque value that reads these operands.
    pub fn lane(&self, name: &str, operands: &[u64], lane: u8, bits: u8) -> u64 {
        let given = self.given.get(name).and_then(|lanes| lanes.get(usize::from(lane)));
        given.copied().unwrap_or_else(|| draw((name, operands, lane), self.seed, bits)) & mask(bits)
    }

    /// The arguments with which `nir-rules eval` takes them.
    pub fn arguments(&self) -> Vec<String> {
        let given = self
            .given
            .iter()
            .map(|(name, lanes)| format!("{name}={}", lanes.iter().map(|it| format!("{it:#x}")).join(",")));
        given.chain((self.seed != 0).then(|| format!("--seed={}", self.seed))).collect()
    }
}

pub(super) fn draw(key: impl Hash, seed: usize, bits: u8) -> u64 {
    let mut rng = Rng::with_seed(FxBuildHasher.hash_one((key, seed)));
    let has_floats = Kind::Float.sizes().contains(bits);
    let sign = if seed % 2 == 1 && rng.bool() { -1.0 } else { 1.0 };
    let special = [0.0, -0.0, 1.0, -1.0, 0.5, 2.0, f64::INFINITY, f64::NEG_INFINITY, f64::NAN];
    mask(bits)
        & match if seed < ORDINARY_SEEDS { 0 } else { rng.u8(..8) } {
            0 | 1 if has_floats => float::encode(sign * libm::exp2(5.0 * rng.f64() - 3.0), bits),
            2 if has_floats => float::encode(special[rng.usize(..special.len())], bits),
            3 | 4 => rng.i64(-2..35) as u64,
            5 => (1_u64 << rng.u8(..bits)).wrapping_sub(rng.u64(..2)),
            _ => rng.u64(..),
        }
}
