//! The flags of arithmetic instructions.

use std::fmt;

use super::value_type::DeclaredNames;

/// A set of instruction flags: demands on the optimiser, and promises to it.
///
/// A rule file's own flags are promises. The macro defines a constant for each in its module `flags`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Flags(u16);

bitflags::bitflags! {
    impl Flags: u16 {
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

        // The higher bits are a rule file's own flags.
        const _ = !0;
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

    /// The names of the flags in the set, as the text form spells them. A rule file's own are left out.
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

impl DeclaredNames {
    /// How many flags a rule file can declare.
    pub const MAX_FLAGS: usize = u16::BITS as usize - Flags::NAMES.len();

    /// The rule file's own flag with this number.
    pub const fn own_flag(index: usize) -> Flags {
        Flags(1 << (Flags::NAMES.len() + index))
    }

    /// The flag of that name. The file's own hide the others.
    pub fn flag(&self, name: &str) -> Option<Flags> {
        self.flags.iter().position(|own| own == name).map(DeclaredNames::own_flag).or_else(|| Flags::named(name))
    }

    /// The names of the flags in a set.
    pub fn flag_names(&self, flags: Flags) -> impl Iterator<Item = &str> {
        let own = self.flags.iter().enumerate().filter(move |&(index, _)| flags.contains(Self::own_flag(index)));
        flags.names().map(|name| name as &str).chain(own.map(|(_, name)| &**name))
    }
}

/// Prints each name with a space after it.
impl fmt::Display for Flags {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.names().try_for_each(|name| write!(f, "{name} "))
    }
}
