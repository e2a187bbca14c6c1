//! Findings as JUnit's XML, with a test for each rule that was judged.

use std::io::{self, Write};

use itertools::Itertools;
use quick_xml::Writer;
use quick_xml::events::{BytesDecl, BytesText, Event};
use rules_dsl::Severity;

use super::findings::{Case, Finding};

/// XML cannot hold most control characters, even escaped.
fn legal(text: &str) -> String {
    text.lines()
        .map(|line| rules_dsl::internal::printable(line).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}"))
        .join("\n")
}

pub fn write(command: &str, cases: &[Case], deny_warnings: bool, mut out: impl Write) -> io::Result<()> {
    let fails = |finding: &Finding| {
        finding.severity == Severity::Error || deny_warnings && finding.severity == Severity::Warning
    };
    let (tests, failures) =
        (cases.len().to_string(), cases.iter().flat_map(|it| &it.finding).filter(|it| fails(it)).count().to_string());
    let counts =
        [("name", &*format!("nir-rules {command}")), ("tests", &tests), ("failures", &failures), ("errors", "0")];
    let write_case = |xml: &mut Writer<_>, Case { name, fingerprint, path, finding, .. }: &Case| {
        // GitLab keeps one of the tests that have the same names.
        let (name, path) = (format!("{} [{}]", legal(name), &fingerprint[..8]), legal(path));
        let case = xml.create_element("testcase").with_attributes([("name", &*name), ("classname", &path)]);
        let Some(finding) = finding else { return case.write_empty().map(drop) };
        let write_finding = |xml: &mut Writer<_>| {
            let element = match fails(finding) {
                true => xml
                    .create_element("failure")
                    .with_attributes([("type", finding.code), ("message", &legal(&finding.message))]),
                false => xml.create_element("system-out"),
            };
            element.write_text_content(BytesText::new(&legal(&finding.text))).map(drop)
        };
        case.write_inner_content(write_finding).map(drop)
    };
    let mut xml = Writer::new_with_indent(&mut out, b' ', 2);
    xml.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)))?;
    xml.create_element("testsuites").with_attributes(counts).write_inner_content(|xml| {
        let suite = xml.create_element("testsuite").with_attributes(counts);
        suite.write_inner_content(|xml| cases.iter().try_for_each(|case| write_case(xml, case))).map(drop)
    })?;
    writeln!(out)
}
