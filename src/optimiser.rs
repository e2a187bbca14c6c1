//! The passes that a command runs: the library's, as generated code, or a file's, interpreted.

use std::path::Path;

use nir_core::{Driver, Function, OptionError, Options, Pass, RewriteLoop};
use nir_spirv::{Growth, Module};
use rules_dsl::{Interpreter, RuleSet, nearest_name};
use rules_runtime::internal::OptionType;
use rules_runtime::{Matcher, Observer};

use crate::files;
use crate::output::diagnostics::{self, Format};
use crate::output::failure::{Failure, Outcome};

pub enum Optimiser<'a> {
    Library(Vec<Pass>),
    File(Vec<Interpreter<'a, Function>>),
}

/// The rules of a file, after its errors are shown.
pub fn load_rules(path: &Path) -> Outcome<RuleSet> {
    let checked = files::read_rules(path)?;
    checked.errors().try_for_each(|error| diagnostics::show(error, &checked.set.sources, Format::Text))?;
    if checked.errors().next().is_some() { Err(Failure::Findings) } else { Ok(checked.set) }
}

impl<'a> Optimiser<'a> {
    /// The passes of `rules`, or else of the library; only `pass`, if one is named.
    pub fn new(rules: Option<&'a RuleSet>, pass: Option<&str>, settings: &[String]) -> Outcome<Self> {
        let Some(set) = rules else {
            let mut options = Options::default();
            let passes = settings.iter().try_for_each(|setting| options.set(setting)).and_then(|()| options.passes());
            let passes = passes.map_err(|error| option_failure(&error, Options::NAMES.iter().copied()))?;
            return select(passes, pass, |pass| pass.name()).map(Optimiser::Library);
        };
        let names = set.options.iter().map(|option| &*option.name);
        let options =
            set.option_values(settings.iter().map(String::as_str)).map_err(|error| option_failure(&error, names))?;
        let mut interpreters = Vec::new();
        for pass in select(set.passes.iter().collect(), pass, |pass| &pass.name)? {
            match Interpreter::new(set, pass, &options, nir_core::__prelude::CONDITIONS) {
                Ok(interpreter) => interpreters.push(interpreter),
                Err(error) => {
                    diagnostics::show(&error, &set.sources, Format::Text)?;
                    return Err(Failure::Findings);
                }
            }
        }
        Ok(Optimiser::File(interpreters))
    }

    pub fn run(&self, driver: &mut Driver, function: &mut Function) -> Result<bool, RewriteLoop> {
        match self {
            Optimiser::Library(passes) => driver.run(function, passes),
            Optimiser::File(passes) => driver.run(function, passes),
        }
    }

    pub fn run_observed(
        &self,
        driver: &mut Driver,
        function: &mut Function,
        observer: &mut dyn Observer<Function>,
    ) -> Result<bool, RewriteLoop> {
        match self {
            Optimiser::Library(passes) => driver.run_observed(function, passes, observer),
            Optimiser::File(passes) => driver.run_observed(function, passes, observer),
        }
    }

    pub fn run_on_module(
        &self,
        module: &mut Module,
        growth: Growth,
        observer: Option<&mut dyn Observer<Function>>,
    ) -> Result<(), nir_spirv::Error> {
        match self {
            Optimiser::Library(passes) => module.optimise_with(passes, growth, observer),
            Optimiser::File(passes) => module.optimise_with(passes, growth, observer),
        }
    }
}

/// The option that a setting such as `ffma_max_uses=2` is for.
pub fn option_name(setting: &str) -> &str {
    OptionType::split_setting(setting).0
}

/// The settings, less those of options that end up at their defaults. Wrong ones stay, for [`Optimiser::new`] to refuse.
pub fn changed_settings(rules: Option<&RuleSet>, settings: &[String]) -> Vec<String> {
    let is_default = |name: &str| {
        let mut own = settings.iter().map(String::as_str).filter(|setting| option_name(setting) == name);
        let Some(set) = rules else {
            let mut options = Options::default();
            return own.all(|setting| options.set(setting).is_ok()) && options == Options::default();
        };
        set.option_values(own).is_ok_and(|values| values.into_iter().eq(set.options.iter().map(|it| it.default)))
    };
    settings.iter().filter(|setting| !is_default(option_name(setting))).cloned().collect()
}

pub fn select<T>(mut passes: Vec<T>, wanted: Option<&str>, name: impl Fn(&T) -> &str) -> Outcome<Vec<T>> {
    let Some(wanted) = wanted else { return Ok(passes) };
    let known = passes.iter().map(&name).collect::<Vec<_>>().join(", ");
    passes.retain(|pass| name(pass) == wanted);
    if passes.is_empty() {
        Err(Failure::Error(format!("there is no pass `{wanted}`; there are: {known}")))
    } else {
        Ok(passes)
    }
}

fn option_failure<'a>(error: &OptionError, known: impl Iterator<Item = &'a str>) -> Failure {
    let nearest = if let OptionError::Unknown(name) = error { nearest_name(name, known) } else { None };
    Failure::Error(nearest.map_or(error.to_string(), |name| format!("{error}; did you mean `{name}`?")))
}
