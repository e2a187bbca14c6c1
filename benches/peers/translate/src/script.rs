//! What the build scripts share: their output folder, and a clock.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

/// One run of a build script.
pub struct Script {
    start: Instant,
    generator: Duration,
}

impl Script {
    /// Starts the clock. Touching `src/lib.rs` runs the script again, as editing a rule does.
    pub fn start() -> Script {
        println!("cargo::rerun-if-changed=src/lib.rs");
        Script { start: Instant::now(), generator: Duration::ZERO }
    }

    /// Writes a file for the crate to include, and returns its path.
    pub fn write(name: &str, text: &str) -> Result<PathBuf> {
        let path = PathBuf::from(std::env::var_os("OUT_DIR").context("OUT_DIR is not set")?).join(name);
        std::fs::write(&path, text).with_context(|| format!("cannot write `{}`", path.display()))?;
        Ok(path)
    }

    /// Runs the tool's own generator, as against our translation for it.
    pub fn generate<T>(&mut self, generator: impl FnOnce() -> T) -> T {
        let start = Instant::now();
        let generated = generator();
        self.generator = start.elapsed();
        generated
    }

    /// Tells the times to Cargo, from whose messages the benchmark reads them.
    pub fn finish(self) {
        println!("cargo::rustc-env=GENERATOR_SECONDS={}", self.generator.as_secs_f64());
        println!("cargo::rustc-env=SCRIPT_SECONDS={}", self.start.elapsed().as_secs_f64());
    }
}
