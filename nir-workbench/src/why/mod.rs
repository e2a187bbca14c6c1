//! Where a rule nearly fired, and what kept it from firing.
//!
//! The passes run as they always do, and the rule is compared with each instruction at the moment when the driver
//! tries it. Where the rule would have matched and yet did not fire, the log of rewrites tells who got there first.

mod answer;
mod inquiry;
mod probe;
mod reason;
mod requirement;
mod target;

pub use answer::{Answer, CaseGroup};
pub use inquiry::{Case, Inquiry};
pub use reason::Reason;
pub use target::{RuleLine, RuleLineError, Target};
