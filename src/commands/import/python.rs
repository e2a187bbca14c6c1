//! Running a Mesa rule file, and what `recorder.py` records of it.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::Duration;
use std::{io, thread};

use serde::Deserialize;

use crate::files::interrupt::Guarded;
use crate::output::failure::{Failure, Outcome};

const PYTHON: &str = "python3";

#[derive(Deserialize)]
pub struct Record {
    pub passes: Vec<Pass>,
    /// All of `nir_opcodes.py`, if that was found.
    pub opcodes: BTreeMap<String, Signature>,
    /// The modules that the file imported, and the files that it opened for reading.
    pub inputs: Vec<OsString>,
}

#[derive(Deserialize)]
pub struct Pass {
    pub name: String,
    pub line: Option<u32>,
    /// The C type and the name of each.
    pub parameters: Vec<(String, String)>,
    pub rules: Vec<Rule>,
}

#[derive(Deserialize)]
pub struct Rule {
    pub line: Option<u32>,
    pub value: Value,
}

/// A Python value.
#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Value {
    /// In hexadecimal, since it may have any number of bits.
    Int(String),
    /// Its bits.
    Float(u64),
    IgnoreExact(Box<Value>),
    /// A test in C of what was matched.
    When(String),
    /// What Mesa's own tests expect of the rule.
    TestStatus(serde::de::IgnoredAny),
    /// Why a rule could not be recorded.
    Fault(String),
    /// What no rule can hold, described.
    Other(String),
    #[serde(untagged)]
    Tuple(Vec<Value>),
    #[serde(untagged)]
    Text(String),
    #[serde(untagged)]
    Bool(bool),
}

impl Value {
    pub fn describe(&self) -> &str {
        match self {
            Value::Int(_) | Value::Float(_) => "a number",
            Value::IgnoreExact(_) => "`ignore_exact(…)`",
            Value::When(_) => "`when(…)`",
            Value::TestStatus(_) => "a `TestStatus`",
            Value::Other(description) | Value::Fault(description) => description,
            Value::Tuple(items) if items.len() < 2 => "a tuple that is too short",
            Value::Tuple(_) => "a tuple",
            Value::Text(_) => "a string",
            Value::Bool(_) => "a boolean",
        }
    }
}

/// An opcode's types, spelt as in a rule file.
#[derive(Deserialize, PartialEq, Eq)]
pub struct Signature {
    pub operands: Vec<String>,
    pub result: String,
    pub commutative: bool,
}

/// An exception that ended the file.
#[derive(Deserialize)]
pub struct Exception {
    pub file: String,
    pub line: Option<u32>,
    pub message: String,
    /// Whether `file` is neither UTF-8 nor in an encoding that it declares.
    pub is_undecodable: bool,
}

struct KilledOnDrop(Child);

impl Drop for KilledOnDrop {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

/// Runs a child that ends when this process is interrupted. A blocking wait would hold off the interruption.
fn run_guarded(command: &mut Command) -> io::Result<ExitStatus> {
    let child = Guarded::new(|| command.spawn().map(KilledOnDrop))?;
    loop {
        match child.with(|child| child.0.try_wait())? {
            Some(status) => return Ok(status),
            None => thread::sleep(Duration::from_millis(5)),
        }
    }
}

/// Executes `file`. The C that it prints is thrown away; its standard error is ours.
pub fn run(file: &Path, nir_directory: Option<&Path>, arguments: &[OsString]) -> Outcome<Result<Record, Exception>> {
    let scratch =
        Guarded::new(tempfile::tempdir).map_err(|error| Failure::cannot("write in", &std::env::temp_dir(), &error))?;
    let [recorder, record] =
        scratch.with(|scratch| ["recorder.py", "record.json"].map(|name| scratch.path().join(name)));
    scratch
        .with(|_| fs::write(&recorder, include_str!("recorder.py")))
        .map_err(|error| Failure::cannot("write", &recorder, &error))?;
    // `-B` leaves no `__pycache__` in the user's tree.
    let mut python = Command::new(PYTHON);
    python
        .arg("-B")
        .args([&recorder, &record, file, nir_directory.unwrap_or("".as_ref())])
        .args(arguments)
        .stdin(Stdio::null())
        .stdout(Stdio::null());
    let status = run_guarded(&mut python).map_err(|error| Failure::cannot("run", PYTHON.as_ref(), &error))?;
    let Ok(json) = fs::read(&record) else {
        return Err(Failure::Error(format!(
            "`{PYTHON}` stopped before the end of `{}`, with {status}",
            file.display()
        )));
    };
    serde_json::from_slice(&json).map_err(|error| Failure::cannot("record", file, &error.into()))
}
