//! Compiles the rules for this crate's IR.

use translate::{PRELUDE, Script, Subset};

fn main() -> anyhow::Result<()> {
    let file = Script::write("subset.rules", &Subset::load()?.text)?;
    let arguments = format!("ir: crate::Program, prelude_opcodes: nir_core::Op, prelude: {PRELUDE:?}, file: {file:?}");
    Ok(rules_codegen::build(&arguments, "rules.rs")?)
}
