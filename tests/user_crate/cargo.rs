//! Cargo inside a test. All builds share one folder and one cheap profile, so each dependency is built once.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::packages;

pub const CHECKOUT: &str = env!("CARGO_MANIFEST_DIR");

/// A place that outlasts the run.
pub fn kept(name: &str) -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join("user-crates").join(name)
}

pub fn cargo(directory: impl AsRef<Path>) -> Command {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.current_dir(directory).env("CARGO_TARGET_DIR", kept("target")).envs([
        ("CARGO_NET_OFFLINE", "true"),
        ("CARGO_TERM_COLOR", "never"),
        ("CARGO_INCREMENTAL", "0"),
        ("CARGO_PROFILE_DEV_OPT_LEVEL", "0"),
        ("CARGO_PROFILE_DEV_DEBUG", "false"),
        ("CARGO_PROFILE_DEV_BUILD_OVERRIDE_OPT_LEVEL", "0"),
        ("CARGO_PROFILE_DEV_BUILD_OVERRIDE_DEBUG", "false"),
        ("RUST_BACKTRACE", "0"),
    ]);
    cargo
}

pub struct Ran {
    pub succeeded: bool,
    pub output: String,
    pub messages: String,
}

pub fn run(command: &mut Command) -> Ran {
    let ran = command.output().unwrap_or_else(|error| panic!("{command:?} does not start: {error}"));
    let text = |bytes: Vec<u8>| String::from_utf8(bytes).unwrap();
    Ran { succeeded: ran.status.success(), output: text(ran.stdout), messages: text(ran.stderr) }
}

/// The output of a command that must succeed.
pub fn succeed(command: &mut Command) -> String {
    let Ran { succeeded, output, messages } = run(command);
    assert!(succeeded, "{command:?}\n{output}{messages}");
    output
}

/// A folder outside the checkout, in which Cargo finds the packages in place of a registry's.
pub struct Crate(tempfile::TempDir);

impl Crate {
    pub fn empty() -> Crate {
        let user = Crate(tempfile::tempdir().unwrap());
        user.write(".cargo/config.toml", &packages::patches());
        // The versions that the checkout has downloaded.
        fs::copy(Path::new(CHECKOUT).join("Cargo.lock"), user.path("Cargo.lock")).unwrap();
        user
    }

    /// The name must be the caller's own, since the build folder is shared.
    pub fn new(name: &str, edition: u32, dependencies: &str) -> Crate {
        let user = Crate::empty();
        user.write("Cargo.toml", &format!("[package]\nname = '{name}'\nedition = '{edition}'\n{dependencies}"));
        user
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn write(&self, name: &str, text: &str) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), text).unwrap();
    }

    /// Cargo, with arguments that are parted by spaces.
    pub fn cargo(&self, arguments: &str) -> Command {
        let mut cargo = cargo(&self.0);
        cargo.args(arguments.split(' '));
        cargo
    }
}

/// A manifest's line for one of the packages, under a name of the user's.
pub fn dependency(name: &str, package: &str) -> String {
    format!("{name} = {{ package = '{package}', version = '{}' }}\n", env!("CARGO_PKG_VERSION"))
}
