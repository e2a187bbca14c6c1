//! A report as JSON, one object a line. Users keep these: add members and kinds of line, and change none.

use std::collections::BTreeMap;
use std::io::{self, Write};

use nir_workbench::{Program, RuleUse, Summary};
use serde::Serialize;

use super::configuration::Heading;

/// Rises only when an older reader would misread the file. One of version 1 would take the costs on a target, or
/// those of scalarised shaders, for counts of the instructions as they stand. So only such a report has version 2.
pub const VERSION: u32 = 2;

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "lowercase")]
enum Line<'a> {
    Report {
        version: u32,
        measure: &'a str,
        #[serde(flatten)]
        heading: &'a Heading,
    },
    Program {
        file: &'a str,
        name: &'a str,
        occurrence: u32,
        before: Option<u32>,
        after: Option<u32>,
        text: Option<&'a str>,
        #[serde(skip_serializing_if = "Option::is_none")]
        covers: Option<&'a BTreeMap<String, RuleUse>>,
    },
    Summary {
        #[serde(skip_serializing_if = "Option::is_none")]
        value: Option<&'a str>,
        #[serde(flatten)]
        summary: &'a Summary,
    },
}

fn write(out: &mut dyn Write, line: &Line<'_>) -> io::Result<()> {
    serde_json::to_writer(&mut *out, line)?;
    writeln!(out)
}

pub fn begin(out: &mut dyn Write, heading: &Heading) -> io::Result<()> {
    let version = if heading.target.is_none() && heading.view.is_empty() { 1 } else { VERSION };
    write(out, &Line::Report { version, measure: "cost", heading })
}

pub fn program(out: &mut dyn Write, program: &Program) -> io::Result<()> {
    let text = program.after[0].as_ref().map(|after| &*after.text);
    let covers = program.after[0].as_ref().map(|after| &after.covers).filter(|covers| !covers.is_empty());
    let (id, [before, after]) = (&program.id, program.costs(0));
    write(
        out,
        &Line::Program { file: &id.file, name: &id.name, occurrence: id.occurrence, before, after, text, covers },
    )
}

pub fn end(out: &mut dyn Write, heading: &Heading, summaries: &[Summary]) -> io::Result<()> {
    summaries.iter().enumerate().try_for_each(|(index, summary)| {
        write(out, &Line::Summary { value: heading.sweep.as_ref().map(|sweep| &*sweep.values[index]), summary })
    })
}
