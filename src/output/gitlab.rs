//! Findings as GitLab's code quality report, which is a part of Code Climate's format.

use std::io::{self, Write};

use rules_dsl::Severity;
use serde_json::{Value, json};

use super::findings::Case;

pub fn write(cases: &[Case], mut out: impl Write) -> io::Result<()> {
    let issues = cases.iter().filter_map(|Case { fingerprint, path, line, finding, .. }| {
        let finding = finding.as_ref()?;
        let severity = match finding.severity {
            Severity::Error if finding.code == "refuted" => "critical",
            Severity::Error => "major",
            Severity::Warning => "minor",
            _ => "info",
        };
        Some(json!({
            "type": "issue",
            "check_name": finding.code,
            "description": finding.message,
            "content": { "body": String::from_iter(finding.text.lines().map(|line| format!("    {line}\n"))) },
            "categories": ["Bug Risk"],
            "fingerprint": fingerprint,
            "severity": severity,
            "location": { "path": path, "lines": { "begin": line } },
        }))
    });
    writeln!(out, "{:#}", Value::from_iter(issues))
}
