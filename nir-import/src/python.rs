//! Running a Mesa rule file, and what `recorder.py` records of it.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};

use rules_dsl::{Disk, Files};
use serde::Deserialize;

use crate::error::{Error, Fault};
use crate::tree::MesaFile;

pub const PYTHON: &str = "python3";
const RECORD_FILE: &str = "record.json";

/// The passes that a file made when it ran.
#[derive(Deserialize)]
pub struct Record {
    pub(crate) passes: Vec<Pass>,
    /// All of `nir_opcodes.py`, if that was found.
    pub(crate) opcodes: BTreeMap<String, Signature>,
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
    TestStatus(String),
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
struct Exception {
    file: PathBuf,
    line: Option<u32>,
    message: String,
    /// Whether `file` is neither UTF-8 nor in an encoding that it declares.
    is_undecodable: bool,
}

impl MesaFile {
    /// A command that executes the file with Python, and leaves a record in the empty folder `scratch`.
    ///
    /// Arguments that are added go to the file. The C that it prints is thrown away; its standard error is the caller's.
    pub fn recorder(&self, scratch: &Path) -> Result<Command, Error> {
        let recorder = scratch.join("recorder.py");
        fs::write(&recorder, include_str!("recorder.py")).map_err(|error| Error::cannot("write", &recorder, error))?;
        let mut python = Command::new(PYTHON);
        // `-B` leaves no `__pycache__` in the user's tree.
        python.arg("-B").args([&recorder, &scratch.join(RECORD_FILE), &self.path]);
        python.arg(self.nir_directory.as_deref().unwrap_or("".as_ref())).stdin(Stdio::null()).stdout(Stdio::null());
        Ok(python)
    }

    /// What the [recorder](Self::recorder) left in `scratch`, once it has ended with `status`.
    pub fn read_record(&self, scratch: &Path, status: ExitStatus) -> Result<Record, Error> {
        let json = fs::read(scratch.join(RECORD_FILE)).map_err(|_| Error::Unfinished(self.path.clone(), status))?;
        let outcome: Result<Record, Exception> =
            serde_json::from_slice(&json).map_err(|error| Error::cannot("record", &self.path, error.into()))?;
        outcome.map_err(|Exception { file, line, message, is_undecodable }| {
            // Our own reader names the line of the first wrong byte.
            match is_undecodable.then(|| Disk::default().read(&file)) {
                Some(Err(error)) => Error::cannot("read", &file, error),
                _ => Error::Faults(vec![Fault { file, line, message }]),
            }
        })
    }
}
