//! The command line of `report`.

use std::path::PathBuf;
use std::str::FromStr;

use clap::ValueEnum;

use crate::files::View;
use crate::files::batch::Jobs;

/// The most values of one sweep.
const SWEEP_VALUES: usize = 64;

const NEW: &str = "The new side (the library, unless --rules is given)";
const BASE: &str = "The base (the library; the unoptimised input if no flag tells the sides apart)";

const EXAMPLES: &str = "\
Instructions are counted by cost: ALU instructions other than mov, vecN, fneg and fabs.

Examples:
  nir-rules report shaders/                            What the library does to the input
  nir-rules report shaders/ --set fuse_ffma            What an option does
  nir-rules report shaders/ --scalarise                The library, as in a scalar back end
  nir-rules report shaders/ --rules b.rules --base-rules a.rules
  nir-rules report shaders/ -o old.json                Save a report, and after a change:
  nir-rules report shaders/ --base-report old.json -o report.html
  nir-rules report shaders/ --set fuse_ffma --sweep ffma_max_uses=2..6
  nir-rules report shaders/ --target rdna2 --exact     What inexact rules save on a target";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// Shaders, or folders of them
    #[arg(required = true, value_name = "PATH")]
    pub(super) paths: Vec<PathBuf>,
    /// Write to this file; `-` is standard output
    #[arg(short, long, value_name = "OUT")]
    pub(super) output: Option<PathBuf>,
    /// The kind of report [default: by the extension of OUT, or else text]
    #[arg(long, value_enum)]
    format: Option<Format>,
    /// How many programs each list of the text names
    #[arg(long, value_name = "N", default_value_t = 5)]
    pub(super) top: usize,
    /// Select for this target on both sides, and compare the costs of its instructions: `rdna2`, or one of `--rules`
    #[arg(long, value_name = "NAME")]
    pub(super) target: Option<String>,
    /// Set an option on both sides
    #[arg(long, value_name = "OPTION[=VALUE]")]
    pub(super) both: Vec<String>,
    #[command(flatten)]
    pub(super) view: View,
    #[command(flatten)]
    pub(super) jobs: Jobs,

    /// Set an option; a boolean without a value is switched on
    #[arg(long, value_name = "OPTION[=VALUE]", help_heading = NEW)]
    pub(super) set: Vec<String>,
    /// Run the passes of this file
    #[arg(long, value_name = "FILE", help_heading = NEW)]
    pub(super) rules: Option<PathBuf>,
    /// Run only this pass; if repeated, these in that order
    #[arg(long, value_name = "NAME", help_heading = NEW)]
    pub(super) pass: Vec<String>,
    /// Switch all inexact (`~`) rules off
    #[arg(long, help_heading = NEW)]
    pub(super) exact: bool,
    /// Give a row for each value of an option: 2..6 (with both ends), or a list such as false,true
    #[arg(long, value_name = "OPTION=VALUES", help_heading = NEW)]
    pub(super) sweep: Option<Sweep>,

    /// Set an option
    #[arg(long, value_name = "OPTION[=VALUE]", help_heading = BASE)]
    pub(super) base_set: Vec<String>,
    /// Run the passes of this file
    #[arg(long, value_name = "FILE", help_heading = BASE)]
    pub(super) base_rules: Option<PathBuf>,
    /// Run only this pass; if repeated, these in that order
    #[arg(long, value_name = "NAME", help_heading = BASE)]
    pub(super) base_pass: Vec<String>,
    /// Switch all inexact (`~`) rules off
    #[arg(long, help_heading = BASE)]
    pub(super) base_exact: bool,
    /// Take the new side of a report that was saved as JSON
    #[arg(long, value_name = "FILE", help_heading = BASE)]
    #[arg(conflicts_with_all = ["base_set", "base_rules", "base_pass", "base_exact", "base_input"])]
    pub(super) base_report: Option<PathBuf>,
    /// Take the shaders as they are, unoptimised
    #[arg(long, help_heading = BASE, conflicts_with_all = ["base_set", "base_rules", "base_pass", "base_exact"])]
    pub(super) base_input: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(super) enum Format {
    Text,
    Json,
    Html,
}

impl Arguments {
    pub(super) fn format(&self) -> Format {
        let extension = self.output.as_ref().and_then(|path| path.extension()?.to_str());
        self.format.unwrap_or(match extension.map(str::to_ascii_lowercase).as_deref() {
            Some("json" | "jsonl") => Format::Json,
            Some("html" | "htm") => Format::Html,
            _ => Format::Text,
        })
    }

    /// Whether the output is a report that `--base-report` can read.
    pub(super) fn can_be_base(&self) -> bool {
        self.format() == Format::Json && self.sweep.is_none()
    }
}

/// An option and the values that it takes in turn.
#[derive(Clone, serde::Serialize)]
pub(super) struct Sweep {
    pub option: String,
    pub values: Vec<String>,
}

impl FromStr for Sweep {
    type Err = String;

    fn from_str(text: &str) -> Result<Sweep, String> {
        let (option, list) = text.split_once('=').ok_or("expected OPTION=FIRST..LAST or OPTION=VALUE,VALUE,…")?;
        let mut values = Vec::new();
        for item in list.split(',').map(str::trim) {
            match item.split_once("..") {
                None => values.push(item.to_owned()),
                Some((first, last)) => {
                    let end = |text: &str| text.parse::<i64>().map_err(|_| format!("`{item}` is no range of integers"));
                    let range = end(first)?..=end(last.strip_prefix('=').unwrap_or(last))?;
                    if range.is_empty() {
                        return Err(format!("the range `{item}` ends before it starts"));
                    }
                    values.extend(range.take(SWEEP_VALUES + 1).map(|value| value.to_string()));
                }
            }
            if values.len() > SWEEP_VALUES {
                return Err(format!("a sweep has at most {SWEEP_VALUES} values"));
            }
        }
        Ok(Sweep { option: option.to_owned(), values })
    }
}
