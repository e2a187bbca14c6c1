//! The flags of arithmetic instructions.

use std::fmt;
use std::ops::{BitAnd, BitOr, BitOrAssign};

/// A set of instruction flags: demands on the optimiser, and promises to it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Flags(u8);

impl Flags {
    /// No flag.
    pub const NONE: Flags = Flags(0);
    /// Demand: no inexact rule applies.
    pub const EXACT: Flags = Flags(1);
    /// Demand: the sign of zero matters.
    pub const KEEP_SZ: Flags = Flags(2);
    /// Demand: infinities matter.
    pub const KEEP_INF: Flags = Flags(4);
    /// Demand: NaN matters.
    pub const KEEP_NAN: Flags = Flags(8);
    /// Promise: no signed overflow.
    pub const NSW: Flags = Flags(16);
    /// Promise: no unsigned overflow.
    pub const NUW: Flags = Flags(32);
    /// Promise: half precision is enough.
    pub const RELAXED: Flags = Flags(64);
    /// All four demands. A replacement inherits these, and no promise.
    pub const STRICT: Flags = Flags(15);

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
    #[doc(hidden)]
    pub fn from_name(name: &str) -> Option<Flags> {
        Flags::NAMES.iter().find(|(_, known)| *known == name).map(|(flag, _)| *flag)
    }

    /// The names of the flags in the set.
    #[doc(hidden)]
    pub fn names(self) -> impl Iterator<Item = &'static str> {
        Flags::NAMES.into_iter().filter(move |(flag, _)| self.intersects(*flag)).map(|(_, name)| name)
    }

    /// Whether the sets share a flag.
    #[inline]
    pub fn intersects(self, other: Flags) -> bool {
        self.0 & other.0 != 0
    }

    /// The flags of both sets.
    pub const fn union(self, other: Flags) -> Flags {
        Flags(self.0 | other.0)
    }

    /// This set without the flags of `other`.
    pub const fn without(self, other: Flags) -> Flags {
        Flags(self.0 & !other.0)
    }

    /// The flags that a replacement takes from a matched instruction.
    #[doc(hidden)]
    pub fn inherited(with_exact: bool) -> Flags {
        if with_exact { Flags::STRICT } else { Flags::STRICT.without(Flags::EXACT) }
    }

    /// The flags of one instruction that stands for two: either's demands, and the promises that both make.
    pub(crate) fn merged(self, other: Flags) -> Flags {
        (self | other) & Flags::STRICT | self & other
    }
}

impl BitOr for Flags {
    type Output = Flags;

    #[inline]
    fn bitor(self, other: Flags) -> Flags {
        self.union(other)
    }
}

impl BitOrAssign for Flags {
    #[inline]
    fn bitor_assign(&mut self, other: Flags) {
        self.0 |= other.0;
    }
}

impl BitAnd for Flags {
    type Output = Flags;

    #[inline]
    fn bitand(self, other: Flags) -> Flags {
        Flags(self.0 & other.0)
    }
}

/// Prints each name with a space after it.
impl fmt::Display for Flags {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.names().try_for_each(|name| write!(f, "{name} "))
    }
}
