//! The passes of a configuration: the library's, as generated code, or those of a rule set, interpreted.

use std::borrow::Cow;

use nir_core::{Driver, Function, OptionError, Options, Pass, RewriteLoop};
use nir_spirv::{Growth, Module};
use rules_dsl::internal::{Interpreter, model, nearest_name};
use rules_dsl::{Diagnostic, RuleSet};
use rules_runtime::internal::{AnyIr, Externs, OptionType};
use rules_runtime::{Matcher, Observer};

use crate::opcodes::{Nir, Opcodes};

/// Passes with their options resolved.
pub struct Optimiser<'a, O: Opcodes = Nir>(Passes<'a, O::Function>);

type RunGenerated<F> = fn(&mut Driver, &mut F, &[Pass], Option<&mut dyn Observer<F>>) -> Result<bool, RewriteLoop>;

enum Passes<'a, F: AnyIr> {
    /// Only NIR has these, and the function is how they run on it.
    Generated(Vec<Pass>, RunGenerated<F>),
    Interpreted(Vec<Interpreter<'a, F>>),
}

/// Why rules cannot run as they were asked to.
#[derive(Debug, thiserror::Error)]
pub enum ConfigurationError {
    /// A setting is wrong.
    #[error("{error}{}", .nearest.as_ref().map_or(String::new(), |name| format!("; did you mean `{name}`?")))]
    Setting {
        /// What is wrong with it.
        error: OptionError,
        /// If it names no option, the one that was probably meant.
        nearest: Option<String>,
    },
    /// No pass has the name.
    #[error("there is no pass `{wanted}`; there are: {}", .known.join(", "))]
    UnknownPass {
        /// The name that was asked for.
        wanted: String,
        /// The names of all passes.
        known: Vec<String>,
    },
    /// No `select` block is for the target.
    #[error("no `select` block is for a target `{wanted}`{}", .known.iter().fold(String::new(), |text, it| text + "; one is for `" + it + "`"))]
    UnknownTarget {
        /// The name that was asked for.
        wanted: String,
        /// The targets that have a block.
        known: Vec<String>,
    },
    /// Several `select` blocks are for the target.
    #[error("several `select` blocks are for `{target}`; name one of them: {}", .blocks.join(", "))]
    SeveralBlocks {
        /// The name that was asked for.
        target: String,
        /// Their names.
        blocks: Vec<String>,
    },
    /// A rule of a `select` block needs an opcode or a condition that is not there. The spans are those of the rule set's sources.
    #[error("{}", .0.message)]
    Uninterpretable(Box<Diagnostic>),
}

impl<'a> Optimiser<'a> {
    /// The passes of `rules`, or else of the library; only those that are `wanted`, in that order, if any is. A setting is `OPTION[=VALUE]`.
    pub fn new(rules: Option<&'a RuleSet>, wanted: &[String], settings: &[String]) -> Result<Self, ConfigurationError> {
        if let Some(set) = rules {
            return Optimiser::interpreting(Nir, set, wanted, settings);
        }
        Optimiser::compiled(Options::default(), Options::passes, wanted, settings)
    }

    /// The generated passes that `passes` gives, once the settings have changed `options`.
    pub fn compiled(
        mut options: Options,
        passes: fn(&Options) -> Result<Vec<Pass>, OptionError>,
        wanted: &[String],
        settings: &[String],
    ) -> Result<Self, ConfigurationError> {
        let wrong = |error| setting_error(error, Options::NAMES.iter().copied());
        settings.iter().try_for_each(|setting| options.set(setting)).map_err(wrong)?;
        let passes = select_passes(|| passes(&options).map_err(wrong), wanted, |pass| pass.name())?;
        Ok(Optimiser(Passes::Generated(passes, run)))
    }

    /// Runs the passes on each function of a SPIR-V module, and writes the results back.
    pub fn run_on_module(
        &self,
        module: &mut Module,
        growth: Growth,
        observer: Option<&mut dyn Observer<Function>>,
    ) -> Result<(), nir_spirv::Error> {
        match &self.0 {
            Passes::Generated(passes, _) => module.optimise_with(passes, growth, observer),
            Passes::Interpreted(passes) => module.optimise_with(passes, growth, observer),
        }
    }
}

impl<'a, O: Opcodes + 'a> Optimiser<'a, O> {
    /// Like [`Optimiser::new`], for functions over any opcodes. Those of `set` count as they do, where name and signature agree.
    pub fn interpreting(
        opcodes: O,
        set: &'a RuleSet,
        wanted: &[String],
        settings: &[String],
    ) -> Result<Self, ConfigurationError> {
        Ok(Optimiser(Passes::Interpreted(interpreters(opcodes, set, wanted, &option_values(set, settings)?)?)))
    }

    /// Why each enabled rule that needs a missing opcode or function does not run. The spans are those of its set.
    pub fn left_out(&self) -> impl Iterator<Item = &Diagnostic> {
        let passes = if let Passes::Interpreted(passes) = &self.0 { &passes[..] } else { &[] };
        passes.iter().flat_map(|pass| &pass.left_out)
    }

    /// Runs each pass on a function, and returns whether that changed.
    pub fn run(
        &self,
        driver: &mut Driver,
        function: &mut O::Function,
        observer: Option<&mut dyn Observer<O::Function>>,
    ) -> Result<bool, RewriteLoop> {
        match &self.0 {
            Passes::Generated(passes, run) => run(driver, function, passes, observer),
            Passes::Interpreted(passes) => run(driver, function, passes, observer),
        }
    }
}

fn run<F: AnyIr>(
    driver: &mut Driver,
    function: &mut F,
    passes: &[impl Matcher<F>],
    observer: Option<&mut dyn Observer<F>>,
) -> Result<bool, RewriteLoop> {
    match observer {
        None => driver.run(function, passes),
        Some(observer) => driver.run_observed(function, passes, observer),
    }
}

/// An interpreter for each pass of a set; only for those that are `wanted`, if any is.
pub(crate) fn interpreters<'a, O: Opcodes + 'a>(
    opcodes: O,
    set: &'a RuleSet,
    wanted: &[String],
    options: &[i64],
) -> Result<Vec<Interpreter<'a, O::Function>>, ConfigurationError> {
    let passes = select_passes(|| Ok(set.passes.iter().collect()), wanted, |pass| &pass.name)?;
    Ok(passes.into_iter().map(|pass| interpreter(opcodes, set, pass, options)).collect())
}

/// The interpreter of a pass or a `select` block.
pub(crate) fn interpreter<'a, O: Opcodes + 'a>(
    opcodes: O,
    set: &'a RuleSet,
    pass: &'a model::Pass,
    options: &[i64],
) -> Interpreter<'a, O::Function> {
    let opcode = |index: usize| opcodes.like(&set.opcodes[index].info);
    Interpreter::leaving_out(set, pass, options, Externs::of_conditions(opcodes.conditions()), &opcode)
}

/// The value of each option of a set.
pub fn option_values(set: &RuleSet, settings: &[String]) -> Result<Vec<i64>, ConfigurationError> {
    let names = set.options.iter().map(|option| &*option.name);
    set.option_values(settings.iter().map(String::as_str)).map_err(|error| setting_error(error, names))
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

/// The passes that are `wanted`, in that order, or all if none is. `all` is asked anew for each, since one may be wanted twice.
pub fn select_passes<T>(
    all: impl Fn() -> Result<Vec<T>, ConfigurationError>,
    wanted: &[String],
    name: impl Fn(&T) -> &str,
) -> Result<Vec<T>, ConfigurationError> {
    let mut selected = if wanted.is_empty() { all()? } else { Vec::new() };
    for wanted in wanted {
        let (named, others): (Vec<T>, Vec<T>) = all()?.into_iter().partition(|pass| name(pass) == wanted);
        if named.is_empty() {
            let known = others.iter().map(|pass| name(pass).to_owned()).collect();
            return Err(ConfigurationError::UnknownPass { wanted: wanted.clone(), known });
        }
        selected.extend(named);
    }
    Ok(selected)
}

/// The set with only the passes that are `wanted`, in that order, if any is.
pub fn with_passes<'a>(set: &'a RuleSet, wanted: &[String]) -> Result<Cow<'a, RuleSet>, ConfigurationError> {
    let mut narrowed = Cow::Borrowed(set);
    if !wanted.is_empty() {
        let passes = select_passes(|| Ok(set.passes.iter().collect()), wanted, |pass| &pass.name)?;
        narrowed.to_mut().passes = passes.into_iter().cloned().collect();
    }
    Ok(narrowed)
}

fn setting_error<'a>(error: OptionError, known: impl Iterator<Item = &'a str>) -> ConfigurationError {
    let nearest = if let OptionError::Unknown(name) = &error { nearest_name(name, known) } else { None };
    ConfigurationError::Setting { nearest: nearest.map(str::to_owned), error }
}
