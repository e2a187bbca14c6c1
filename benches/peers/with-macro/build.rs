//! Writes the rule file for the macro, and times the macro's work on it, which rustc then repeats.

use rules_codegen::internal::Invocation;
use translate::{PRELUDE, Script, Subset};

fn main() -> anyhow::Result<()> {
    let mut script = Script::start();
    let file = Script::write("subset.rules", &Subset::load()?.text)?;
    println!("cargo::rustc-env=SUBSET={}", file.display());
    let arguments = format!("ir: Function, prelude_opcodes: Op, prelude: {PRELUDE:?}, file: {file:?}");
    script.generate(|| Invocation::new(&syn::parse_str(&arguments)?, None))?;
    script.finish();
    Ok(())
}
