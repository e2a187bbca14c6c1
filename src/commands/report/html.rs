//! A report as one HTML page. All of the user's text is in one block of JSON, which the page's script shows as text.

use std::io::{self, Write};

use nir_workbench::{Measured, Program, Summary};
use rules_ide::changed_lines;
use serde_json::{Value, json};

use super::configuration::Heading;
use super::text;

const PAGE: &str = include_str!("page/page.html");
const STYLE: &str = include_str!("page/page.css");
const SCRIPTS: [&str; 4] = [
    include_str!("page/common.js"),
    include_str!("page/plots.js"),
    include_str!("page/listing.js"),
    include_str!("page/page.js"),
];

/// The page before its data, and after.
fn halves() -> (&'static str, &'static str) {
    PAGE.split_once("{{data}}").expect("the page has a place for its data")
}

/// In JSON a `<` stands only in strings. Escaped, it can neither end the block nor open a comment.
fn write_json(out: &mut dyn Write, value: &Value) -> io::Result<()> {
    out.write_all(value.to_string().replace('<', "\\u003c").as_bytes())
}

pub fn begin(out: &mut dyn Write) -> io::Result<()> {
    // Each program brings the comma before it.
    write!(out, "{}{{\"programs\":[null", halves().0.replace("{{style}}", STYLE))
}

pub fn program<'a>(out: &mut dyn Write, program: &'a Program) -> io::Result<()> {
    let mut texts: Vec<&str> = Vec::new();
    let mut side = |measured: &'a Measured| {
        let text = texts.iter().position(|&text| text == measured.text).unwrap_or_else(|| {
            texts.push(&measured.text);
            texts.len() - 1
        });
        let base = program.before.as_ref().filter(|before| before.text != measured.text);
        let hunks = base.map_or(Vec::new(), |base| hunks(&base.text, &measured.text, program.input_values));
        // `text` is an index into the program's texts.
        json!({ "cost": measured.cost, "text": text, "hunks": hunks })
    };
    let before = program.before.as_ref().map(&mut side);
    let after: Vec<_> = program.after.iter().map(|after| after.as_ref().map(&mut side)).collect();
    let (file, name) = (&program.id.file, program.id.numbered_name());
    out.write_all(b",\n")?;
    write_json(out, &json!({ "file": file, "name": name, "before": before, "after": after, "texts": texts }))
}

pub fn end(out: &mut dyn Write, heading: &Heading, summaries: &[Summary]) -> io::Result<()> {
    let text = text::render(heading, summaries).to_string();
    out.write_all(b"],\n\"report\":")?;
    write_json(
        out,
        &json!({ "heading": heading, "measure": heading.measure(), "summaries": summaries, "text": text }),
    )?;
    write!(out, "}}{}", halves().1.replace("{{script}}", &SCRIPTS.concat()))
}

/// The lines that differ from the base: start and end there, then start and end here.
fn hunks(before: &str, after: &str, input_values: usize) -> Vec<[u32; 4]> {
    let hunks = changed_lines(&without_new_numbers(before, input_values), &without_new_numbers(after, input_values));
    hunks.iter().map(|hunk| [hunk.before.start, hunk.before.end, hunk.after.start, hunk.after.end]).collect()
}

/// Values that rules made are numbered as they come, so one more rewrite would make all the later ones differ.
fn without_new_numbers(text: &str, input_values: usize) -> String {
    let parts = text.split_inclusive('%').map(|part| {
        let rest = part.trim_start_matches(|c: char| c.is_ascii_digit());
        if part[..part.len() - rest.len()].parse().is_ok_and(|number: usize| number >= input_values) {
            rest
        } else {
            part
        }
    });
    parts.collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_numbers_of_new_values_are_overlooked() {
        let before = "%7:32 = ineg %0\n%2:32 = iadd %7, %1\noutput 0, %2\n";
        assert!(hunks(before, &before.replace("%7", "%12"), 4).is_empty());
        assert_eq!(hunks(before, &before.replace("%1", "%0"), 4), [[1, 2, 1, 2]]);
    }
}
