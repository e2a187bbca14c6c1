//! The two configurations, and running them on a shader.

use std::collections::HashMap;
use std::path::Path;

use nir_core::{Driver, Function, Ir};
use nir_workbench::Optimiser;
use rayon::prelude::*;
use rules_dsl::RuleSet;

use super::arguments::{Arguments, Format};
use super::program::{Id, Measured, Program};
use crate::files;
use crate::files::batch::Batch;
use crate::files::rules;
use crate::files::walk::Shader;
use crate::output::failure::{Failure, Outcome};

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

struct Side<'a> {
    /// Names the side in an error.
    label: String,
    optimiser: Optimiser<'a>,
    is_exact: bool,
}

enum Base<'a> {
    Input,
    Optimised(Side<'a>),
    /// Filled in later, from a saved report.
    Saved,
}

pub struct Sides<'a> {
    base: Base<'a>,
    new: Vec<Side<'a>>,
    keeps_base_text: bool,
    keeps_new_text: bool,
}

/// The programs of one file.
pub struct Compared {
    pub file: String,
    pub programs: Vec<Program>,
    /// A message for each time that rules did not settle.
    pub loops: Vec<String>,
}

impl<'a> Sides<'a> {
    pub fn new(arguments: &Arguments, base: &Configuration<'a>, new: &Configuration<'a>) -> Outcome<Self> {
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
        Ok(Sides { base, new, keeps_base_text, keeps_new_text })
    }

    pub fn compare(&self, shader: Shader, batch: &Batch) -> Outcome<Compared> {
        let functions = files::read_shader(&shader.path)?;
        let mut seen = HashMap::new();
        let id = |function| {
            let name = Function::name(function);
            let occurrence = *seen.entry(name).and_modify(|count| *count += 1).or_insert(1);
            Id { file: shader.name.clone(), name: name.to_owned(), occurrence }
        };
        let ids: Vec<Id> = functions.iter().map(id).collect();
        let results = functions.into_par_iter().zip(ids).map_init(Driver::new, |driver, (function, id)| {
            let mut loops = Vec::new();
            let program = self.program(id, &function, driver, &mut loops);
            batch.count_function();
            (program, loops)
        });
        let (programs, loops): (Vec<_>, Vec<_>) = results.unzip();
        Ok(Compared { file: shader.name, programs, loops: loops.concat() })
    }

    fn program(&self, id: Id, input: &Function, driver: &mut Driver, loops: &mut Vec<String>) -> Program {
        let mut run = |side: &Side<'_>, keeps_text: bool| {
            let mut function = input.clone();
            *driver = std::mem::take(driver).exact(side.is_exact);
            let settled = side.optimiser.run(driver, &mut function, None);
            settled.map_err(|error| loops.push(format!("{id}, on {}: {error}", side.label))).ok()?;
            Some(measure(&function, keeps_text))
        };
        let before = match &self.base {
            Base::Input => Some(measure(input, self.keeps_base_text)),
            Base::Optimised(side) => run(side, self.keeps_base_text),
            Base::Saved => None,
        };
        let after = self.new.iter().map(|side| run(side, self.keeps_new_text)).collect();
        Program { id, input_values: input.value_count(), before, after }
    }
}

fn measure(function: &Function, keeps_text: bool) -> Measured {
    // Values keep their numbers, so that an instruction that no rule touched reads the same on both sides.
    Measured { cost: function.cost() as u32, text: if keeps_text { format!("{function:#}") } else { String::new() } }
}
