//! Running a Mesa rule file, and what `recorder.py` records of it.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};

use rules_dsl::{Disk, Files};
use rules_runtime::MAX_LANES;
use rules_runtime::internal::{Kind, Sizes, Type};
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
    pub(crate) opcodes: BTreeMap<String, Opcode>,
    /// The C functions of the constant folder, by name.
    pub(crate) functions: BTreeMap<String, String>,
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

/// An opcode of `nir_opcodes.py`.
#[derive(Deserialize)]
pub struct Opcode {
    pub operands: Vec<SpeltType>,
    pub result: SpeltType,
    pub commutative: bool,
    /// The C that folds it.
    pub expression: String,
}

impl Opcode {
    pub fn operand_types(&self) -> impl Iterator<Item = Type> {
        self.operands.iter().map(|ty| ty.0)
    }

    pub fn types(&self) -> impl Iterator<Item = Type> {
        self.operand_types().chain([self.result.0])
    }

    /// What its unsized types can be. Without any, the folder is told 32.
    pub fn sizes(&self) -> impl Iterator<Item = u8> {
        let each = self.types().filter(|ty| ty.bits.is_none()).map(Type::sizes);
        each.reduce(|all, sizes| all & sizes).unwrap_or(Sizes::only(32)).iter()
    }
}

/// A type that is recorded as a rule file spells it, such as `float32x3`.
#[derive(Deserialize)]
#[serde(try_from = "String")]
pub struct SpeltType(pub Type);

impl TryFrom<String> for SpeltType {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let number = |digits: &str| if digits.is_empty() { Some(None) } else { digits.parse().ok().map(Some) };
        let read = |kind: Kind| {
            let rest = text.strip_prefix(kind.name())?;
            let (bits, lanes) = rest.split_once('x').unwrap_or((rest, ""));
            let ty = Type::new(kind, number(bits)?, number(lanes)?);
            let has_size = ty.bits.is_none_or(|bits| kind.sizes().iter().any(|size| size == bits));
            (has_size && ty.lanes.is_none_or(|lanes| usize::from(lanes) <= MAX_LANES)).then_some(ty)
        };
        Kind::ALL
            .into_iter()
            .find_map(read)
            .map(SpeltType)
            .ok_or_else(|| format!("no opcode can have the type `{text}`"))
    }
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
