//! Hashes for the driver's table of duplicates and the automaton's table of constants.

/// Adds `word` to a hash.
#[inline]
pub(crate) fn mix(hash: u64, word: u64) -> u64 {
    let product = u128::from(hash ^ word) * 0x9e37_79b9_7f4a_7c15;
    (product >> 64) as u64 ^ product as u64
}

/// The hash of a constant's first lane.
#[inline]
pub(crate) fn hash_constant(bits: u8, first_lane: u64) -> u64 {
    mix(u64::from(bits) << 40, first_lane)
}
