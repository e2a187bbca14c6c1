//! The two sides that the arguments describe.

use std::path::Path;

use nir_workbench::{Base, Comparison, Side};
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
}

/// Rules, a choice of pass, and options.
pub struct Configuration<'a> {
    pub rules: Option<(&'a Path, &'a RuleSet)>,
    pub pass: Option<&'a str>,
    /// Whether inexact rules are off.
    pub is_exact: bool,
    /// Only those that change an option.
    pub settings: Vec<String>,
}

impl<'a> Configuration<'a> {
    pub fn describe(&self) -> String {
        let pass = self.pass.map_or(String::new(), |pass| format!("pass {pass} of "));
        let rules = self.rules.map_or("the library".to_owned(), |(path, _)| path.display().to_string());
        let with = if self.settings.is_empty() { "" } else { " with " };
        let exact = if self.is_exact { ", exact rules only" } else { "" };
        format!("{pass}{rules}{with}{}{exact}", self.settings.join(", "))
    }

    fn side(&self, label: String, extra: Option<String>) -> Outcome<Side<'a>> {
        let settings: Vec<String> = self.settings.iter().cloned().chain(extra).collect();
        match rules::optimiser(self.rules.map(|(_, set)| set), self.pass, &settings) {
            Ok(optimiser) => Ok(Side { label, optimiser, is_exact: self.is_exact }),
            Err(Failure::Error(message)) => Err(Failure::Error(format!("{label}: {message}"))),
            Err(failure) => Err(failure),
        }
    }
}

pub fn comparison<'a>(
    arguments: &Arguments,
    base: &Configuration<'a>,
    new: &Configuration<'a>,
) -> Outcome<Comparison<'a>> {
    let has_input_as_base = arguments.has_input_as_base(base, new);
    let new = match &arguments.sweep {
        None => vec![new.side("the new side".to_owned(), None)?],
        Some(sweep) => {
            let settings = sweep.values.iter().map(|value| format!("{}={value}", sweep.option));
            settings.map(|it| new.side(format!("the new side with {it}"), Some(it))).collect::<Outcome<_>>()?
        }
    };
    let base = match arguments.base_report {
        Some(_) => Base::Saved,
        None if has_input_as_base => Base::Input,
        None => Base::Optimised(base.side("the base".to_owned(), None)?),
    };
    let keeps_base_text = arguments.format() == Format::Html;
    let keeps_new_text = keeps_base_text || arguments.can_be_base();
    Ok(Comparison { base, new, keeps_base_text, keeps_new_text })
}
