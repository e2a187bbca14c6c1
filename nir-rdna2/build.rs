//! Puts the rule files where the macro can read them.

use std::path::PathBuf;
use std::{env, fs, io};

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=build.rs");
    let root = PathBuf::from(env::var_os("OUT_DIR").ok_or_else(|| io::Error::other("Cargo sets `OUT_DIR`"))?);
    // A file that the library has lost must not be found here.
    if root.join("rules").exists() {
        fs::remove_dir_all(root.join("rules"))?;
    }
    for (path, text) in nir_library::FILES {
        let path = root.join(path);
        fs::create_dir_all(path.with_file_name(""))?;
        fs::write(path, text)?;
    }
    Ok(())
}
