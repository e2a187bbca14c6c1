//! By how much a replacement's floats differ from the search's.

use std::fmt::{self, Display, Formatter};

/// An error on finite inputs, from the least to the worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Loss {
    /// So many units in the last place. For a result that is no float, the difference.
    Ulps(u64),
    /// A sum is far smaller than its terms, and has lost their digits.
    Cancellation,
    /// An intermediate result is too small for a normal float.
    Underflow,
    /// One is too large for any.
    Overflow,
    /// The replacement gives NaN, where the search gives a number.
    Nan,
}

impl Loss {
    /// Those that are no number.
    pub const NAMED: [Loss; 4] = [Loss::Cancellation, Loss::Underflow, Loss::Overflow, Loss::Nan];

    /// The clause with which a rule states it as its bound.
    pub fn clause(self) -> String {
        if let Loss::Ulps(count) = self { format!("within {count}") } else { format!("within '{}'", self.name()) }
    }

    /// The word for its kind.
    pub fn name(self) -> &'static str {
        match self {
            Loss::Ulps(_) => "ulp",
            Loss::Cancellation => "cancellation",
            Loss::Underflow => "underflow",
            Loss::Overflow => "overflow",
            Loss::Nan => "nan",
        }
    }
}

impl Display for Loss {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Loss::Ulps(count) => write!(f, "{count} ULP"),
            Loss::Nan => f.write_str("a new NaN"),
            Loss::Cancellation => f.write_str("cancellation"),
            _ => write!(f, "an {}", self.name()),
        }
    }
}
