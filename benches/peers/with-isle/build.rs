//! Translates the rules, and compiles them with ISLE.

use cranelift_isle::codegen::CodegenOptions;
use translate::{Script, Subset, to_isle};

const PRELUDE: &str = "src/prelude.isle";

fn main() -> anyhow::Result<()> {
    let mut script = Script::start();
    println!("cargo::rerun-if-changed={PRELUDE}");
    let isle = to_isle(&Subset::load()?);
    let files = [PRELUDE.into(), Script::write("rules.isle", &isle.source)?];
    let options = CodegenOptions { exclude_global_allow_pragmas: true, ..CodegenOptions::default() };
    let code = script.generate(|| cranelift_isle::compile::from_files(files, &options));
    Script::write("generated.rs", &code.map_err(|errors| anyhow::anyhow!("{errors:?}"))?)?;
    Script::write("variants.rs", &isle.variants)?;
    script.finish();
    Ok(())
}
