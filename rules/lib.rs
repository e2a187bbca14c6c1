//! The rule files of nir-rules, as text.

use std::path::PathBuf;
use std::{env, fs, io};

/// The path and text of each `.rules` file, sorted. A path is as in the checkout, such as `rules/library.rules`.
pub static FILES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/files.rs"));

/// For a build script: writes the files under `OUT_DIR`, where the macro can read them.
pub fn write_to_out_dir() -> io::Result<()> {
    let root = PathBuf::from(env::var_os("OUT_DIR").ok_or_else(|| io::Error::other("Cargo sets `OUT_DIR`"))?);
    // A file that the library has lost must not be found here.
    if root.join("rules").exists() {
        fs::remove_dir_all(root.join("rules"))?;
    }
    for (path, text) in FILES {
        let path = root.join(path);
        fs::create_dir_all(path.with_file_name(""))?;
        fs::write(path, text)?;
    }
    Ok(())
}
