//! The flags of arithmetic instructions.

use std::fmt;

/// A set of instruction flags: demands on the optimiser, and promises to it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Flags(u8);

bitflags::bitflags! {
    impl Flags: u8 {
        /// Demand: no inexact rule applies.
        const EXACT = 1;
        /// Demand: the sign of zero matters.
        const KEEP_SZ = 1 << 1;
        /// Demand: infinities matter.
        const KEEP_INF = 1 << 2;
        /// Demand: NaN matters.
        const KEEP_NAN = 1 << 3;
        /// Promise: no signed overflow.
        const NSW = 1 << 4;
        /// Promise: no unsigned overflow.
        const NUW = 1 << 5;
        /// Promise: half precision is enough.
        const RELAXED = 1 << 6;
    }
}

impl Flags {
    /// No flag.
    pub const NONE: Flags = Flags::empty();
    /// All four demands. A replacement inherits these, and no promise.
    pub const STRICT: Flags = Flags::EXACT.union(Flags::KEEP_SZ).union(Flags::KEEP_INF).union(Flags::KEEP_NAN);

    const NAMES: [(Flags, &'static str); 7] = [
        (Flags::EXACT, "exact"),
        (Flags::KEEP_SZ, "keep_sz"),
        (Flags::KEEP_INF, "keep_inf"),
        (Flags::KEEP_NAN, "keep_nan"),
        (Flags::NSW, "nsw"),
        (Flags::NUW, "nuw"),
        (Flags::RELAXED, "relaxed"),
    ];

    /// The flag that the text form spells as `name`.
    pub fn named(name: &str) -> Option<Flags> {
        Flags::NAMES.iter().find(|(_, known)| *known == name).map(|(flag, _)| *flag)
    }

    /// The names of the flags in the set, as the text form spells them.
    pub fn names(self) -> impl Iterator<Item = &'static str> {
        Flags::NAMES.into_iter().filter(move |(flag, _)| self.intersects(*flag)).map(|(_, name)| name)
    }

    /// This set without the flags of `other`.
    pub const fn without(self, other: Flags) -> Flags {
        self.difference(other)
    }

    /// The flags of one instruction that stands for two: either's demands, and the promises that both make.
    pub(crate) fn merged(self, other: Flags) -> Flags {
        (self | other) & Flags::STRICT | self & other
    }
}

/// Prints each name with a space after it.
impl fmt::Display for Flags {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.names().try_for_each(|name| write!(f, "{name} "))
    }
}
