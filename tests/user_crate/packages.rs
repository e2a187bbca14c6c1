//! What `cargo package` makes of the checkout, unpacked.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use walkdir::WalkDir;

use crate::cargo::{CHECKOUT, cargo, kept, succeed};

const LIBRARIES: [&str; 13] = [
    "nir-core",
    "nir-import",
    "nir-library",
    "nir-rdna2",
    "nir-spirv",
    "nir-workbench",
    "rules-codegen",
    "rules-dsl",
    "rules-ide",
    "rules-macro",
    "rules-prover",
    "rules-runtime",
    "rules-test",
];

/// The folder with each package under its name. They are not verified here, since the tests build them all.
pub static UNPACKED: LazyLock<PathBuf> = LazyLock::new(|| {
    succeed(cargo(CHECKOUT).args(["package", "--workspace", "--no-verify", "--allow-dirty", "--locked"]));
    let folder = kept("packages");
    fs::create_dir_all(&folder).unwrap();
    for name in LIBRARIES {
        let (fresh, old) = (tempfile::tempdir_in(&folder).unwrap(), folder.join(name));
        unpack(name, fresh.path());
        // Cargo rebuilds what has newer files, so a package that is as it was keeps its old ones.
        if !old.exists() || contents(&old) != contents(fresh.path()) {
            drop(fs::remove_dir_all(&old));
            fs::rename(fresh.keep(), old).unwrap();
        }
    }
    folder
});

/// The files get the present time: with the archive's fixed one, Cargo would keep a stale build.
pub fn unpack(name: &str, folder: &Path) {
    let archive = kept(&format!("target/package/{name}-{}.crate", env!("CARGO_PKG_VERSION")));
    succeed(Command::new("tar").args(["--strip-components=1", "-xzmf"]).arg(archive).current_dir(folder));
}

/// The files that a build of a dependency reads.
fn contents(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let paths = WalkDir::new(folder).into_iter().map(|entry| entry.unwrap().into_path());
    paths
        .filter(|path| path.is_file() && !path.ends_with(".cargo_vcs_info.json") && !path.ends_with("Cargo.lock"))
        .map(|path| (path.strip_prefix(folder).unwrap().to_owned(), fs::read(&path).unwrap()))
        .collect()
}

/// Cargo's configuration for using the packages as if they were published.
pub fn patches() -> String {
    let patch = |name: &str| format!("{name}.path = {}\n", serde_json::json!(UNPACKED.join(name)));
    format!("[patch.crates-io]\n{}", LIBRARIES.map(patch).concat())
}

#[test]
fn each_package_has_its_description_licence_and_readme() {
    let (libraries, command_line) = (LIBRARIES.map(|name| UNPACKED.join(name)), tempfile::tempdir().unwrap());
    unpack("nir-rules", command_line.path());
    for folder in libraries.into_iter().chain([command_line.path().to_owned()]) {
        let read = |name: &str| fs::read_to_string(folder.join(name)).unwrap();
        assert_eq!(read("LICENSE"), include_str!("../../LICENSE"));
        let title = read("README.md").lines().next().unwrap().replace("# ", "name = \"") + "\"";
        for line in [&*title, "description = ", "license = \"MIT\"", "readme = \"README.md\"", "keywords = "] {
            assert!(read("Cargo.toml").contains(line), "{} lacks `{line}`", folder.display());
        }
    }
}
