//! Instruction selection, from the text of a target to the instructions that a user's `Emit` gets.

#[path = "../support/mod.rs"]
mod support;

#[path = "../typed_ir/ir.rs"]
#[allow(dead_code, reason = "nothing is rewritten")]
mod ir;

mod brute_force;
mod covers;
mod errors;
mod inline;
mod listing;
mod proofs;

use rules_dsl::{Checked, Embedded};

/// Checks a text after the declarations of the test IR and its target.
fn check(text: &str) -> Checked {
    let files = [
        ("select/test.rules", &*format!("include 'target.rules' {text}")),
        ("select/target.rules", include_str!("target.rules")),
        ("typed_ir/opcodes.rules", include_str!("../typed_ir/opcodes.rules")),
    ];
    rules_dsl::check(&Embedded(&files), files[0].0.as_ref(), None).unwrap()
}
