//! Writes the random programs.

use translate::{Script, Subset, random_programs};

fn main() -> anyhow::Result<()> {
    let subset = Subset::load()?;
    println!("cargo::rustc-env=RULE_COUNT={}", subset.rules().len());
    Script::write("random.nir", &random_programs(&subset))?;
    Ok(())
}
