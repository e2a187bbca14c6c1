//! A saved report as the base. Its files are in the order of the walk, so it is read alongside, one file at a time.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fmt::Display;
use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use nir_workbench::{Measured, Program, ProgramId, RuleUse};
use rules_dsl::NotUtf8;
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};

use super::configuration::{Heading, spelt};
use super::json::VERSION;
use crate::files::walk::compare_names;
use crate::output::failure::{Failure, Outcome};

/// The longest first line, and the longest of the others, which hold a function's text.
const HEADER_BYTES: u64 = 1 << 20;
const LINE_BYTES: u64 = 1 << 32;

/// What the first line has in every version.
#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "lowercase")]
enum Start {
    Report { version: u32 },
}

#[derive(Deserialize)]
struct Header {
    new: String,
    sweep: Option<IgnoredAny>,
    target: Option<String>,
    #[serde(default)]
    view: Vec<String>,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "lowercase")]
enum Line {
    Report {},
    Program(Record),
    Summary {},
    #[serde(other)]
    Unknown,
}

#[derive(Deserialize)]
struct Record {
    file: String,
    name: String,
    occurrence: u32,
    // With this attribute the member may be null, but not missing.
    #[serde(deserialize_with = "Option::deserialize")]
    after: Option<u32>,
    text: Option<String>,
    #[serde(default)]
    covers: BTreeMap<String, RuleUse>,
}

impl Record {
    fn measured(&mut self) -> Option<Measured> {
        Some(Measured {
            cost: self.after?,
            covers: std::mem::take(&mut self.covers),
            text: self.text.take().unwrap_or_default(),
        })
    }
}

pub struct Saved<'a> {
    path: &'a Path,
    reader: BufReader<File>,
    line: String,
    line_number: usize,
    next: Option<Record>,
    /// How many results the new side has for each program.
    new_sides: usize,
    /// The new side of the saved report, in words.
    pub description: String,
}

impl<'a> Saved<'a> {
    pub fn open(path: &'a Path, new_sides: usize, heading: &Heading) -> Outcome<Self> {
        let reader = BufReader::new(File::open(path).map_err(|error| Failure::cannot("read", path, &error))?);
        let (line, line_number, next, description) = Default::default();
        let mut saved = Saved { path, reader, line, line_number, next, new_sides, description };
        saved.read_line(HEADER_BYTES)?;
        let Ok(Start::Report { version }) = saved.parse() else {
            return Err(saved.error("this is no saved report; make one with `nir-rules report --format json`"));
        };
        if !(1..=VERSION).contains(&version) {
            return Err(saved.error(format!("this report has version {version}; this nir-rules reads 1 to {VERSION}")));
        }
        let header: Header = saved.parse()?;
        if header.sweep.is_some() {
            return Err(saved.error("a sweep cannot be a base; save a report of one value, with `--set`"));
        }
        match header.target {
            Some(name) if heading.target.is_none() => {
                return Err(saved.error(format!("this report is for a target; give `--target {name}`")));
            }
            None if heading.target.is_some() => {
                return Err(saved.error("this report is for no target; save one with `--target`"));
            }
            _ => {}
        }
        if header.view != heading.view {
            let flags = |view: &[String]| {
                if view.is_empty() { "no such flag".to_owned() } else { format!("`{}`", spelt(view)) }
            };
            let made = match &header.view[..] {
                [] => format!("without {}", flags(&heading.view)),
                view => format!("with {}, but this run has {}", flags(view), flags(&heading.view)),
            };
            return Err(saved.error(format!("this report was made {made}; both must read the shaders alike")));
        }
        saved.description = header.new;
        saved.next = saved.read_record()?;
        Ok(saved)
    }

    /// The programs of the next saved file, if that comes before `file`; with no `file`, of any that is left.
    pub fn lost_before(&mut self, file: Option<&str>) -> Outcome<Option<Vec<Program>>> {
        let is_passed = |next: &&Record| file.is_none_or(|file| compare_names(&next.file, file).is_lt());
        let Some(lost_file) = self.next.as_ref().filter(is_passed).map(|next| next.file.clone()) else {
            return Ok(None);
        };
        let mut programs = Vec::new();
        self.join(&lost_file, &mut programs)?;
        Ok(Some(programs))
    }

    /// Gives the programs of `file` their base, and appends those that only the saved report has there.
    pub fn join(&mut self, file: &str, programs: &mut Vec<Program>) -> Outcome {
        let places: HashMap<_, _> =
            programs.iter().zip(0..).map(|(it, index)| ((it.id.name.clone(), it.id.occurrence), index)).collect();
        let mut seen = HashSet::new();
        while let Some(mut record) = self.next.take_if(|next| next.file == file) {
            let (key, before) = ((record.name.clone(), record.occurrence), record.measured());
            let id = ProgramId { file: record.file, name: record.name, occurrence: record.occurrence };
            let place: Option<&usize> = places.get(&key);
            if !seen.insert(key) {
                return Err(self.error(format!("{id} is listed twice")));
            }
            match place {
                Some(&index) => programs[index].before = before,
                None if before.is_some() => {
                    let after = (0..self.new_sides).map(|_| None).collect();
                    programs.push(Program { id, input_values: usize::MAX, before, after });
                }
                None => {}
            }
            self.next = self.read_record()?;
            if self.next.as_ref().is_some_and(|next| compare_names(&next.file, file).is_lt()) {
                return Err(self.error("the files are not in the order in which they were saved"));
            }
        }
        Ok(())
    }

    /// `None` at the summary, which must be the last line.
    fn read_record(&mut self) -> Outcome<Option<Record>> {
        while self.read_line(LINE_BYTES)? {
            match self.parse()? {
                Line::Program(record) => return Ok(Some(record)),
                Line::Summary {} if !self.read_line(HEADER_BYTES)? => return Ok(None),
                Line::Summary {} | Line::Report {} => return Err(self.error("a file holds only one report")),
                Line::Unknown => {}
            }
        }
        Err(self.error("the report is cut off: it has no summary"))
    }

    /// Reads the next line that is not blank. Returns whether there is one.
    fn read_line(&mut self, limit: u64) -> Outcome<bool> {
        loop {
            let mut bytes = Vec::new();
            self.line_number += 1;
            let length = (&mut self.reader).take(limit).read_until(b'\n', &mut bytes);
            if length.map_err(|error| Failure::cannot("read", self.path, &error))? == 0 {
                return Ok(false);
            }
            let not_text = |_| Failure::cannot("read", self.path, &NotUtf8 { line: self.line_number }.into());
            self.line = rules_dsl::decode(bytes).map_err(not_text)?;
            if !self.line.trim_ascii().is_empty() {
                return Ok(true);
            }
        }
    }

    fn parse<T: DeserializeOwned>(&self) -> Outcome<T> {
        let line = self.line.strip_prefix('\u{feff}').unwrap_or(&self.line);
        serde_json::from_str(line.trim_ascii_end()).map_err(|error| {
            // The parser sees one line, so its own line number would mislead.
            self.error(error.to_string().replace(" at line 1 column ", " at column "))
        })
    }

    fn error(&self, message: impl Display) -> Failure {
        Failure::Error(format!("{}:{}: {message}", self.path.display(), self.line_number))
    }
}
