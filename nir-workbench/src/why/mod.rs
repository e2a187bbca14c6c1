//! Where a rule nearly fired, and what kept it from firing.
//!
//! The passes run as they always do, and the rule is compared with each instruction at the moment when the driver
//! tries it. Where the rule would have matched and yet did not fire, the log of rewrites tells who got there first.
//! A `select` rule is compared with each value as the selector labels it, and where it matches, with the rule that won.

mod answer;
mod inquiry;
mod probe;
mod reason;
mod requirement;
mod selection;
mod target;

pub use answer::{Answer, CaseGroup};
pub use inquiry::{Case, Inquiry};
pub use reason::Reason;
pub use target::{RuleLine, RuleLineError, Target};
