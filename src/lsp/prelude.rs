//! The prelude as files that an editor can open. It is built into the program.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use crate::files::{self, STANDARD};

/// The folder that the prelude's paths start from. It is written on first use; if that fails, there is none.
pub fn folder() -> Option<&'static Path> {
    static FOLDER: LazyLock<Option<PathBuf>> = LazyLock::new(|| {
        let folder = dirs::cache_dir()?.join(concat!("nir-rules-prelude-", env!("CARGO_PKG_VERSION")));
        for file in STANDARD.sources.files() {
            let path = folder.join(&file.path);
            // An editor that has the file open would take a new copy for a change.
            if !fs::read(&path).is_ok_and(|old| old == file.text.as_bytes()) {
                fs::create_dir_all(path.parent()?).ok()?;
                files::replace(&path, |out| out.write_all(file.text.as_bytes())).ok()?;
            }
        }
        Some(folder)
    });
    FOLDER.as_deref()
}
