//! Tests for a crate that compiles rules. Each takes the `RULES` that the macro defines.
//!
//! ```
//! mod rules {
//!     nir_core::rules! { rules: { (("ineg", ("ineg", a)), a), } }
//! }
//!
//! fn blank() -> nir_core::Function {
//!     nir_core::parse("func @f {\n %0:32 = input 0\n %1:8x2 = input 1\n output 0, %0\n output 1, %1\n}").unwrap().remove(0)
//! }
//!
//! fn main() {
//!     rules_test::prove(&rules::RULES);
//!     rules_test::compare(&rules::RULES, blank);
//! }
//! ```

mod behaviour;
mod compare;
mod constants;
mod form;
mod grow;
mod memory;
mod possible;
mod proofs;
mod selection;
mod simulator;
mod text;
mod unstated;
mod values;

use rules_dsl::{Checked, Embedded, RuleSet};
use rules_runtime::Rules;
use rules_runtime::internal::AnyIr;

pub use compare::{Blank, compare};
pub use proofs::{Proofs, Proving, prove};
pub use selection::{compare_selection, compare_selection_on};
pub use simulator::{Simulator, Stop};
pub use text::{Adapter, text};

/// For the project's own tests. It may change in any release.
#[doc(hidden)]
pub mod internal {
    pub use crate::values::draw;
}

/// Checks the text that was compiled.
fn check<I: AnyIr>(rules: &Rules<I>) -> Checked {
    let rules = rules_runtime::internal::Description::of(rules);
    let check = |files: &[(&str, &str)], prelude: Option<&RuleSet>| {
        rules_dsl::check(&Embedded(files), files[0].0.as_ref(), prelude).expect("the file is in memory")
    };
    let prelude = (!rules.prelude.is_empty()).then(|| check(rules.prelude, None).set);
    check(rules.files, prelude.as_ref())
}
