//! The two sides that the arguments describe.

use std::path::Path;

use nir_workbench::{Base, Comparison, Opcodes, Side, changed_settings};
use rules_dsl::RuleSet;
use serde::Serialize;

use super::arguments::{Arguments, Format, Sweep};
use crate::files::rules;
use crate::output::failure::{Failure, Outcome};

/// What is compared, in words.
#[derive(Serialize)]
pub struct Heading {
    pub base: String,
    pub new: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sweep: Option<Sweep>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub target: Option<String>,
    /// The flags with which both sides read the shaders.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub view: Vec<String>,
}

impl Heading {
    /// What is counted, as a sentence.
    pub fn measure(&self) -> String {
        let counts = match &self.target {
            Some(target) => format!("Counts are the costs of the instructions that are selected for {target}."),
            None => "Counts are of ALU instructions other than mov, vecN, fneg and fabs.".to_owned(),
        };
        if self.view.is_empty() { counts } else { format!("{counts} Shaders are read with {}.", spelt(&self.view)) }
    }
}

/// Flags as they are typed.
pub fn spelt(flags: &[String]) -> String {
    format!("--{}", flags.join(" --"))
}

/// Rules, a choice of passes, and options.
struct Configuration<'a> {
    rules: Option<(&'a Path, &'a RuleSet)>,
    /// Whether those suit the opcodes that the functions are read over.
    can_run: bool,
    passes: &'a [String],
    target: Option<&'a str>,
    /// Whether inexact rules are off.
    is_exact: bool,
    /// Only those that change an option.
    settings: Vec<String>,
}

impl<'a> Configuration<'a> {
    fn describe(&self) -> String {
        let pass = match self.passes {
            [] => String::new(),
            [pass] => format!("pass {pass} of "),
            passes => format!("passes {} of ", passes.join(", ")),
        };
        let rules = self.rules.map_or("the library".to_owned(), |(path, _)| path.display().to_string());
        let with = if self.settings.is_empty() { "" } else { " with " };
        let exact = if self.is_exact { ", exact rules only" } else { "" };
        format!("{pass}{rules}{with}{}{exact}", self.settings.join(", "))
    }

    fn side<O: Opcodes + 'a>(&self, opcodes: O, label: String, extra: Option<String>) -> Outcome<Side<'a, O>> {
        if !self.can_run {
            let advice = "both sides need the same types, attributes and flags; else compare with `--base-report`";
            return Err(Failure::Error(format!(
                "{label}: {} is for another IR than the other side; {advice}",
                self.describe()
            )));
        }
        let settings: Vec<String> = self.settings.iter().cloned().chain(extra).collect();
        let set = self.rules.map(|(_, set)| set);
        let backend = || self.target.map(|target| rules::backend(opcodes, set, target, &settings)).transpose();
        match rules::optimiser(opcodes, set, self.target, self.passes, &settings).and_then(|it| Ok((it, backend()?))) {
            Ok((optimiser, backend)) => Ok(Side { label, optimiser, backend, is_exact: self.is_exact }),
            Err(Failure::Error(message)) => Err(Failure::Error(format!("{label}: {message}"))),
            Err(failure) => Err(failure),
        }
    }
}

/// The sides, given the rules of `--base-rules` and `--rules`. Of a saved base, the heading only says where it is.
pub fn comparison<'a, O: Opcodes + 'a>(
    opcodes: O,
    arguments: &'a Arguments,
    [base_rules, new_rules]: [Option<&'a RuleSet>; 2],
    [base_runs, new_runs]: [bool; 2],
) -> Outcome<(Comparison<'a, O>, Heading)> {
    let target = arguments.target.as_deref();
    // The built-in target has other defaults, so any setting may change an option.
    let changed = |rules: Option<&RuleSet>, own: &[String]| match [&arguments.both[..], own].concat() {
        settings if rules.is_none() && target.is_some() => settings,
        settings => changed_settings(rules, &settings),
    };
    let new = Configuration {
        rules: arguments.rules.as_deref().zip(new_rules),
        can_run: new_runs,
        passes: &arguments.pass,
        target,
        is_exact: arguments.exact,
        settings: changed(new_rules, &arguments.set),
    };
    // Only the file that has a target can select for it, so there both sides start from that.
    let start = new.rules.filter(|_| target.is_some());
    let rules = arguments.base_rules.as_deref().zip(base_rules).or(start);
    let base = Configuration {
        rules,
        can_run: base_runs || base_rules.is_none() && start.is_some(),
        passes: &arguments.base_pass,
        target,
        is_exact: arguments.base_exact,
        settings: changed(rules.map(|(_, set)| set), &arguments.base_set),
    };
    let new_sides = match &arguments.sweep {
        None => vec![new.side(opcodes, "the new side".to_owned(), None)?],
        Some(sweep) => {
            let settings = sweep.values.iter().map(|value| format!("{}={value}", sweep.option));
            settings.map(|it| new.side(opcodes, format!("the new side with {it}"), Some(it))).collect::<Outcome<_>>()?
        }
    };
    let shared = changed(start.map(|(_, set)| set), &[]);
    let is_plain = |side: &Configuration<'_>| {
        side.rules.map(|(path, _)| path) == start.map(|(path, _)| path)
            && side.passes.is_empty()
            && !side.is_exact
            && side.settings == shared
    };
    let (base, described) = match &arguments.base_report {
        Some(path) => (Base::Saved, format!("as saved in {}", path.display())),
        // The library knows nothing of an IR that stands alone.
        None if arguments.base_input
            || base.rules.is_none() && !base.can_run
            || is_plain(&base) && is_plain(&new) && arguments.sweep.is_none() =>
        {
            (Base::Input, "the input, unoptimised".to_owned())
        }
        None => (Base::Optimised(base.side(opcodes, "the base".to_owned(), None)?.into()), base.describe()),
    };
    let heading = Heading {
        base: described,
        new: new.describe(),
        sweep: arguments.sweep.clone(),
        target: arguments.target.clone(),
        view: arguments.view.flags(),
    };
    let keeps_base_text = arguments.format() == Format::Html;
    let keeps_new_text = keeps_base_text || arguments.can_be_base();
    Ok((Comparison { opcodes, base, new: new_sides, keeps_base_text, keeps_new_text }, heading))
}
