//! The ways in which a machine may depart from IEEE 754's defaults.

use std::fmt::{self, Display, Formatter};

use rules_runtime::internal::Sizes;

use super::{OptionTest, Origin};

/// What a `mode` declaration names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ModeKind {
    /// Subnormal operands and results of float opcodes are zeros of their sign.
    FlushToZero,
    /// Arithmetic and conversions round toward zero.
    RoundToZero,
}

/// A `mode` declaration.
#[derive(Clone, Debug)]
pub struct ModeDecl {
    /// Which mode.
    pub kind: ModeKind,
    /// The sizes of float that can be in it.
    pub sizes: Sizes,
    /// The options under which they are. Without it they may be, or not.
    pub test: Option<OptionTest>,
    /// Its declaration.
    pub origin: Origin,
}

/// The sizes of float that are in each mode. By default none is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct FloatMode {
    /// Those whose subnormals are flushed.
    pub flushed: Sizes,
    /// Those that round toward zero.
    pub toward_zero: Sizes,
}

impl ModeKind {
    /// Each, with its name in a rule file.
    pub const ALL: [(&str, ModeKind); 2] =
        [("flush_to_zero", ModeKind::FlushToZero), ("round_to_zero", ModeKind::RoundToZero)];
}

impl FloatMode {
    /// The sizes that are in one mode.
    pub fn sizes(self, kind: ModeKind) -> Sizes {
        if kind == ModeKind::FlushToZero { self.flushed } else { self.toward_zero }
    }
}

/// As in "subnormals of 32 bits are flushed to zero". The default is empty.
impl Display for FloatMode {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let list = |sizes: Sizes| Vec::from_iter(sizes.iter().map(|bits| bits.to_string())).join(" and ");
        let flush = (!self.flushed.is_empty())
            .then(|| format!("subnormals of {} bits are flushed to zero", list(self.flushed)));
        let round = (!self.toward_zero.is_empty())
            .then(|| format!("floats of {} bits round toward zero", list(self.toward_zero)));
        f.write_str(&Vec::from_iter(flush.into_iter().chain(round)).join(", and "))
    }
}
