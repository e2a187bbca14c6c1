//! `nir-rules opt`.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use itertools::Either;
use nir_core::Driver;
use nir_spirv::{Growth, Module};
use nir_workbench::{Assembly, Declared, Listed, Nir, Opcodes, Optimiser, Steps, changed_settings, option_name};
use rayon::prelude::*;
use rules_dsl::RuleSet;
use rules_runtime::Observer;
use rules_runtime::internal::Printable;
use rules_runtime::{NoRegister, Selector};

use crate::commands::prover_options::ProverOptions;
use crate::commands::trace::{self, Tracer};
use crate::commands::verify::Checker;
use crate::files::batch::{Batch, Jobs};
use crate::files::rules::{self, load_rules, with_opcodes};
use crate::files::walk::{self, Shader};
use crate::files::{self, Contents, Inputs, Output, View};
use crate::output::diff;
use crate::output::failure::{Failure, Outcome};

#[derive(clap::Args)]
pub struct Arguments {
    /// Shaders in SPIR-V or the text form, or folders of them
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Write to this file; `-` is standard output. One SPIR-V module stays one, unless OUT ends in `.nir`
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
    /// Write each shader to a file of its own in this folder, with the folders that it had
    #[arg(long, value_name = "DIR", conflicts_with_all = ["output", "diff"])]
    out_dir: Option<PathBuf>,
    /// Set an option; a boolean without a value is switched on
    #[arg(long = "set", value_name = "OPTION[=VALUE]")]
    settings: Vec<String>,
    /// Run the passes of this file, not those of the library
    #[arg(long, value_name = "FILE")]
    rules: Option<PathBuf>,
    /// Run only this pass; if repeated, these in that order
    #[arg(long = "pass", value_name = "NAME")]
    passes: Vec<String>,
    /// Run no pass, and give the text form as it was read
    #[arg(long, conflicts_with_all = ["passes", "settings", "exact", "diff"])]
    no_passes: bool,
    #[command(flatten)]
    view: View,
    /// After the passes, select and print instructions for this target: `rdna2`, or one of `--rules`
    #[arg(long, value_name = "NAME", conflicts_with_all = ["diff", "out_dir", "verify"])]
    target: Option<String>,
    /// Switch all inexact (`~`) rules off
    #[arg(long)]
    exact: bool,
    /// Print what changed in each function, not the result
    #[arg(long)]
    diff: bool,
    /// Prove each step and each whole function right, and write no result that is wrong
    #[arg(long)]
    verify: bool,
    #[command(flatten)]
    trace: trace::Arguments,
    #[command(flatten)]
    jobs: Jobs,
    #[command(flatten, next_help_heading = "With --verify")]
    proving: ProverOptions,
}

pub fn run(arguments: &Arguments) -> Outcome {
    if arguments.output_has_extension("spv")
        && let Some(flag) = arguments.text_only_flag()
    {
        return Err(Failure::Error(format!("`-o` names a SPIR-V file, but `--{flag}` gives only the text form")));
    }
    if arguments.output_has_extension("spv") && !arguments.keeps_spirv() {
        let advice = "it takes one shader and no `--diff` or `--target`; for several, use `--out-dir`";
        return Err(Failure::Error(format!("`-o` names a SPIR-V file, so {advice}")));
    }
    let (rules, tracer) = (arguments.rules.as_deref().map(load_rules).transpose()?, &Tracer::new(&arguments.trace));
    let (Arguments { settings, exact, .. }, rules) = (arguments, rules.as_ref());
    match arguments.target.as_deref() {
        // A trace needs the rules, which generated code only runs.
        Some(_) if rules.is_none() && !tracer.shows() => {
            let selection = nir_rdna2::selection();
            let print = |_: &Path, it: &_| Ok(Assembly::new(it, &selection, &mut Selector::new().exact(*exact))?.text);
            run_over(Nir, None, &print, tracer, arguments)
        }
        Some(target) => with_opcodes!(rules.and_then(Declared::of), |opcodes| {
            rules.map_or_else(|| rules::require_built_in(target), |_| Ok(()))?;
            let backend = rules::backend(opcodes, rules, target, settings)?;
            run_over(opcodes, rules, &|path, it| tracer.select(&backend, path, it, *exact), tracer, arguments)
        }),
        None => with_opcodes!(rules.and_then(Declared::of), |opcodes| {
            run_over(opcodes, rules, &|_, function| Ok(function.to_string()), tracer, arguments)
        }),
    }
}

/// Gives the text of an optimised function of a shader.
type Print<'a, O> = &'a (dyn Fn(&Path, &<O as Opcodes>::Function) -> Result<String, NoRegister> + Sync);

fn run_over<'a, O: Opcodes + 'a>(
    opcodes: O,
    rules: Option<&'a RuleSet>,
    print: Print<'a, O>,
    tracer: &'a Tracer<'a>,
    arguments: &'a Arguments,
) -> Outcome {
    let Arguments { paths, out_dir, target, passes, settings, .. } = arguments;
    let optimiser = rules::optimiser(opcodes, rules, target.as_deref(), passes, settings)?;
    let inputs = Inputs::default().rules(rules).shaders(if arguments.may_replace_input() { &[] } else { paths });
    let mut output = inputs.output(arguments.output.as_deref())?;
    arguments.check_standard_output(&output, tracer)?;
    let (out_dir, listed) = out_dir.as_deref().map(|folder| inputs.output_folder(folder)).transpose()?.unzip();

    let is_one_module = arguments.output_has_extension("spv");
    let mut batch = if is_one_module { Batch::without_threads() } else { Batch::new(&arguments.jobs)? };
    if tracer.needs_order() {
        batch.takes_turns = true;
    } else if let Some(listed) = &listed {
        batch.show_progress(listed.iter());
    } else if !output.is_terminal() {
        // A bar would garble a trace, or results that go to the same terminal.
        batch.show_progress(walk::in_given_order(paths, None));
    }

    let shaders =
        listed.map_or_else(|| Either::Left(walk::in_given_order(paths, None)), |it| Either::Right(it.into_iter()));
    let names_files = arguments.has_many_shaders();
    let (mut has_result, mut gravest) = (false, Ok(()));
    let guarded = arguments.verify.then(|| arguments.proving.prover()).transpose()?;
    let checker = guarded.as_ref().map(|it| Checker::new(rules.unwrap_or_else(|| &rules::LIBRARY), &it.prover));
    let (checker, for_modules) = (checker.as_ref(), OnceLock::new());
    let worker = Worker { arguments, opcodes, rules, optimiser, print, for_modules, checker, tracer, batch: &batch };
    let work = |shader: Shader| worker.optimise(&shader.path).map(|it| (shader, it));
    batch.run(shaders, work, |result| {
        tracer.trace().check()?;
        let done = match (result, &out_dir) {
            (Err(failure), _) => Err(failure),
            (Ok((shader, bytes)), Some(out_dir)) => out_dir.write(&shader.relative, |out| out.write_all(&bytes)),
            (Ok(_), None) if tracer.takes_standard_output() && arguments.output.is_none() => Ok(()),
            (Ok((shader, bytes)), None) => Ok(output.append(|out| {
                if names_files {
                    writeln!(out, "# {}", files::printable(&shader.name))?;
                }
                out.write_all(&bytes)
            })?),
        };
        has_result |= done.map_err(|failure| batch.record(failure, &mut gravest)).is_ok();
        Ok(())
    })?;
    tracer.finish()?;
    checker.map_or(Ok(()), Checker::finish)?;
    guarded.as_ref().map_or(Ok(()), |it| arguments.proving.finish(&it.prover))?;
    if has_result {
        output.finish()?;
    }
    gravest
}

impl Arguments {
    fn has_many_shaders(&self) -> bool {
        self.paths.len() > 1 || self.paths[0].is_dir()
    }

    fn output_has_extension(&self, extension: &str) -> bool {
        self.output.as_deref().is_some_and(|path| files::has_extension(path, extension))
    }

    /// Whether `-o` gets the one shader's result in the shader's own format, and so may name it.
    fn may_replace_input(&self) -> bool {
        let is_own_result = self.output.is_some() && !self.has_many_shaders() && !self.diff && self.target.is_none();
        is_own_result && (self.keeps_spirv() || !files::is_module(&self.paths[0]))
    }

    /// Fails if `-o` names standard output, and that cannot take the result.
    fn check_standard_output(&self, output: &Output, tracer: &Tracer<'_>) -> Outcome {
        let fault = if self.output.is_none() || !output.is_standard {
            return Ok(());
        } else if tracer.takes_standard_output() {
            "the result and the trace would both go to standard output; give `-o` a file"
        } else if output.is_terminal() && self.keeps_spirv() && files::is_module(&self.paths[0]) {
            "a terminal cannot show a SPIR-V module; redirect the output, or leave out `-o` for the text form"
        } else {
            return Ok(());
        };
        Err(Failure::Error(fault.to_owned()))
    }

    /// A flag that shows a module in a way that cannot be written back.
    fn text_only_flag(&self) -> Option<String> {
        self.view.flags().into_iter().next().or_else(|| self.no_passes.then(|| "no-passes".to_owned()))
    }

    /// Whether SPIR-V is written as that, and not as text.
    fn keeps_spirv(&self) -> bool {
        let has_own_file = self.output.is_some() && !self.has_many_shaders() && !self.output_has_extension("nir");
        let is_module = self.out_dir.is_some() || has_own_file && !self.diff && self.target.is_none();
        is_module && self.text_only_flag().is_none()
    }

    /// Only a lowering is worth more instructions. A rule file may hold some, whatever its options are called.
    fn growth(&self) -> Growth {
        let lowers = || changed_settings(None, &self.settings).iter().any(|it| option_name(it).starts_with("lower_"));
        if self.rules.is_some() || lowers() { Growth::Allowed } else { Growth::Refused }
    }
}

/// What optimises one shader after another.
struct Worker<'a, O: Opcodes> {
    arguments: &'a Arguments,
    opcodes: O,
    rules: Option<&'a RuleSet>,
    optimiser: Optimiser<'a, O>,
    print: Print<'a, O>,
    /// A module that stays one can hold only NIR's opcodes, whatever the rules declare.
    for_modules: OnceLock<Outcome<Optimiser<'a>>>,
    checker: Option<&'a Checker<'a>>,
    tracer: &'a Tracer<'a>,
    batch: &'a Batch,
}

impl<'a, O: Opcodes + 'a> Worker<'a, O> {
    fn optimise(&self, path: &Path) -> Outcome<Vec<u8>> {
        let arguments = self.arguments;
        if let Some(flag) = arguments.text_only_flag().filter(|_| arguments.out_dir.is_some() && files::is_module(path))
        {
            let path = files::shown(path);
            return Err(Failure::Error(format!(
                "`{path}` is SPIR-V, and `--{flag}` gives only the text form; use `-o`, not `--out-dir`"
            )));
        }
        if !arguments.keeps_spirv() {
            return self.functions(path, arguments.view.read(self.opcodes, path)?);
        }
        match Contents::read(self.opcodes, path)? {
            Contents::Spirv(module) => self.module(path, module),
            Contents::Text(_) if arguments.output_has_extension("spv") => {
                Err(Failure::Error(format!("`{}` is text, which cannot be written as SPIR-V", path.display())))
            }
            Contents::Text(functions) => self.functions(path, functions),
        }
    }

    fn module(&self, path: &Path, mut module: Module) -> Outcome<Vec<u8>> {
        let (Arguments { passes, settings, .. }, growth) = (self.arguments, self.arguments.growth());
        let optimiser = self.for_modules.get_or_init(|| rules::optimiser(Nir, self.rules, None, passes, settings));
        let optimiser = optimiser.as_ref().map_err(Failure::clone)?;
        module.set_exact(self.arguments.exact);
        let failure = |error: nir_spirv::Error| match error {
            nir_spirv::Error::Invalid { .. } => Failure::Error(files::spirv_message(path, &error)),
            _ => Failure::Finding(files::spirv_message(path, &error)),
        };
        let before = self.checker.map(|_| module.functions()).transpose().map_err(failure)?;
        let (done, steps) = self.observe(path, |observer| optimiser.run_on_module(&mut module, growth, observer));
        done.map_err(failure)?;
        if let Some((checker, before)) = self.checker.zip(before) {
            checker.compare(path, [&before, &module.functions().map_err(failure)?], &steps)?;
        }
        Ok(module.to_bytes())
    }

    fn observe<F: Listed, T>(&self, path: &Path, work: impl FnOnce(Option<&mut dyn Observer<F>>) -> T) -> (T, Steps) {
        self.tracer.observe(path, |trace| Checker::observe(self.checker, trace, work))
    }

    /// Fails at the first function that the rules do not settle on, or get wrong.
    fn functions(&self, path: &Path, functions: Vec<O::Function>) -> Outcome<Vec<u8>> {
        let Worker { arguments, opcodes, optimiser, print, tracer, batch, .. } = self;
        let mut texts = vec![Vec::new(); functions.len()];
        let functions = functions.into_par_iter().with_min_len(if tracer.needs_order() { usize::MAX } else { 1 });
        // Proofs take from no time to a minute, so a thread must not be left with a long run of them.
        let functions = functions.with_max_len(if arguments.verify { 1 } else { usize::MAX });
        let failures = functions.zip(&mut texts).map_init(
            || Driver::new().exact(arguments.exact),
            |driver, (mut function, text)| {
                let original = (arguments.diff || arguments.verify).then(|| function.clone());
                let (done, steps) = self.observe(path, |it| {
                    if arguments.no_passes { Ok(false) } else { optimiser.run(driver, &mut function, it) }
                });
                if let Err(rewrite_loop) = done {
                    return Some(Failure::Finding(format!(
                        "{}: in @{}, {rewrite_loop}",
                        path.display(),
                        function.name()
                    )));
                }
                if let Some((checker, original)) = self.checker.zip(original.as_ref())
                    && let Err(failure) = checker.compare(path, [original, &function].map(std::slice::from_ref), &steps)
                {
                    return Some(failure);
                }
                let original = original.filter(|_| arguments.diff);
                match original.map_or_else(|| print(path, &function), |it| Ok(changes(*opcodes, &it, &function))) {
                    Ok(printed) => *text = printed.into(),
                    Err(lack) => {
                        return Some(Failure::Finding(format!("{}: in @{}, {lack}", path.display(), function.name())));
                    }
                }
                batch.count_function();
                None
            },
        );
        failures.find_map_first(|failure| failure).map_or_else(|| Ok(texts.concat()), Err)
    }
}

fn changes<O: Opcodes>(opcodes: O, before: &O::Function, after: &O::Function) -> String {
    let lines = diff::marked(&format!("{before:#}"), &format!("{after:#}"));
    format!("# @{}: cost {} -> {}\n{lines}", before.name(), opcodes.cost(before), opcodes.cost(after))
}
