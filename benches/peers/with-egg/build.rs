//! Translates the rules. egg has no generator: it parses its patterns when the program starts.

use translate::{Script, Subset, to_egg};

fn main() -> anyhow::Result<()> {
    let script = Script::start();
    Script::write("generated.rs", &to_egg(&Subset::load()?))?;
    script.finish();
    Ok(())
}
