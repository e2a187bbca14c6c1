//! Builds each tool's crate again, for its time and its size.

use std::fs::File;
use std::path::Path;
use std::process::Command;
use std::time::{Instant, SystemTime};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

const WORKSPACE: &str = env!("CARGO_MANIFEST_DIR");

/// Prints the table.
pub fn report() -> Result<()> {
    build()?;
    let (cargo_alone, _) = build()?;
    println!("\n{:<20} {:>12} {:>12} {:>12}", "release build", "generator s", "rustc s", "code KiB");
    for (name, package) in [("nir-rules", "with-macro"), ("ISLE", "with-isle"), ("egg", "with-egg")] {
        File::open(Path::new(WORKSPACE).join(package).join("src/lib.rs"))?.set_modified(SystemTime::now())?;
        let (total, messages) = build()?;
        let is_own = |message: &&Value| message["package_id"].as_str().is_some_and(|id| id.contains(package));
        let fields =
            |key: &'static str| messages.iter().filter(is_own).filter_map(move |it| it[key].as_array()).flatten();
        let seconds = |key: &str| {
            let entry = fields("env").find(|entry| entry[0] == key);
            entry.and_then(|entry| entry[1].as_str()?.parse::<f64>().ok()).with_context(|| format!("no {key}"))
        };
        let generator = seconds("GENERATOR_SECONDS")?;
        let inside_rustc = if package == "with-macro" { generator } else { 0.0 };
        let rustc = total - cargo_alone - seconds("SCRIPT_SECONDS")? - inside_rustc;
        let library = fields("filenames").filter_map(Value::as_str).find(|file| file.ends_with(".rlib"));
        let bytes = code_size(library.context("Cargo named no library")?)?;
        println!("{name:<20} {generator:>12.3} {rustc:>12.2} {:>12}", bytes / 1024);
    }
    Ok(())
}

/// Builds the libraries, and returns the seconds that it took and Cargo's messages.
fn build() -> Result<(f64, Vec<Value>)> {
    let start = Instant::now();
    let arguments = ["build", "--release", "--workspace", "--lib", "--message-format=json"];
    let output = run(Command::new(env!("CARGO")).current_dir(WORKSPACE).args(arguments))?;
    Ok((start.elapsed().as_secs_f64(), output.lines().map(serde_json::from_str).collect::<Result<_, _>>()?))
}

/// The bytes of code and data in a library.
fn code_size(library: &str) -> Result<u64> {
    let table = run(Command::new("size").args(["--totals", library]))?;
    let total = table.lines().last().and_then(|totals| totals.split_whitespace().nth(3)?.parse().ok());
    total.with_context(|| format!("`size` printed no total:\n{table}"))
}

fn run(command: &mut Command) -> Result<String> {
    let output = command.output().with_context(|| format!("cannot run {:?}", command.get_program()))?;
    ensure!(output.status.success(), "{command:?} failed:\n{}", String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8(output.stdout)?)
}
