//! `nir-rules opt`.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::fs;
use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};

use nir_core::{Driver, Function};
use nir_spirv::{Growth, Module};
use rayon::prelude::*;

use crate::batch::{Batch, Jobs};
use crate::diff;
use crate::failure::{Failure, Outcome};
use crate::files::{self, Contents, Output};
use crate::optimiser::{Optimiser, load_rules};
use crate::trace::{self, Tracer};
use crate::walk::{self, Shader};

#[derive(clap::Args)]
pub struct Arguments {
    /// Shaders in SPIR-V or the text form, or folders of them
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Write to this file, not to standard output. One SPIR-V module stays one, unless OUT ends in `.nir`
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
    /// Run only this pass
    #[arg(long, value_name = "NAME")]
    pass: Option<String>,
    /// Print what changed in each function, not the result
    #[arg(long)]
    diff: bool,
    #[command(flatten)]
    trace: trace::Arguments,
    #[command(flatten)]
    jobs: Jobs,
}

/// A shader's result in pieces, or else the message for the first function that the rules fail on.
type Optimised = Result<Vec<Vec<u8>>, String>;

pub fn run(arguments: &Arguments) -> Outcome {
    let Arguments { paths, out_dir, .. } = arguments;
    if arguments.output_has_extension("spv") && !arguments.keeps_spirv() {
        let advice = "it takes one shader and no `--diff`; for several, use `--out-dir`";
        return Err(Failure::Error(format!("`-o` names a SPIR-V file, so {advice}")));
    }
    if arguments.diff || arguments.has_many_shaders() {
        paths.iter().try_for_each(|path| arguments.spare(path))?;
    }
    let rules = arguments.rules.as_deref().map(load_rules).transpose()?;
    let optimiser = Optimiser::new(rules.as_ref(), arguments.pass.as_deref(), &arguments.settings)?;
    let mut output = Output::new(arguments.output.as_deref())?;
    let excluded = out_dir.as_deref().map(make_folder).transpose()?;
    let shaders = || walk::in_given_order(paths, excluded.as_deref());
    let is_one_module = arguments.output_has_extension("spv");
    let mut batch = if is_one_module { Batch::without_threads() } else { Batch::new(&arguments.jobs)? };
    let tracer = Tracer::new(&arguments.trace);
    if tracer.needs_order() {
        batch.take_turns();
    } else if arguments.output.is_some() || out_dir.is_some() || !io::stdout().is_terminal() {
        // A bar would garble a trace, or results that go to the same terminal.
        batch.show_progress(shaders());
    }

    let out_dir = out_dir.as_deref().map(|folder| OutDir::new(folder, paths));
    let names_files = arguments.has_many_shaders();
    let (mut has_result, mut worst) = (false, None);
    let worker = Worker { arguments, optimiser: &optimiser, tracer: &tracer, batch: &batch };
    let work = |shader: Shader| worker.optimise(&shader.path).map(|it| (shader, it));
    batch.run(shaders(), work, |result| {
        tracer.check()?;
        let done = match (result, &out_dir) {
            (Err(failure), _) => Err(failure),
            (Ok((_, Err(finding))), _) => Err(batch.show_finding(&finding)),
            (Ok((shader, Ok(pieces))), Some(out_dir)) => out_dir.write(&shader, &pieces),
            (Ok(_), None) if tracer.takes_standard_output() && arguments.output.is_none() => Ok(()),
            (Ok((shader, Ok(pieces))), None) => Ok(output.append(|out| {
                if names_files {
                    writeln!(out, "# {}", files::printable(&shader.name))?;
                }
                write_pieces(out, &pieces)
            })?),
        };
        has_result |= done.is_ok();
        worst = worst.take().max(done.err().map(|failure| batch.show(failure)));
        Ok(())
    })?;
    tracer.finish()?;
    if has_result {
        output.finish()?;
    }
    worst.map_or(Ok(()), Err)
}

impl Arguments {
    fn has_many_shaders(&self) -> bool {
        self.paths.len() > 1 || self.paths[0].is_dir()
    }

    fn output_has_extension(&self, extension: &str) -> bool {
        self.output.as_deref().is_some_and(|path| files::has_extension(path, extension))
    }

    /// Fails if `-o` names `input`, which would get something else than its own result.
    fn spare(&self, input: &Path) -> Outcome {
        let output = self.output.as_deref().and_then(|output| output.canonicalize().ok());
        if output.is_none() || output != input.canonicalize().ok() {
            return Ok(());
        }
        Err(Failure::Error(format!("`-o` names the input `{}`, and the output is of another kind", input.display())))
    }

    /// Whether SPIR-V is written as that, and not as text.
    fn keeps_spirv(&self) -> bool {
        let has_own_file = self.output.is_some() && !self.has_many_shaders() && !self.output_has_extension("nir");
        self.out_dir.is_some() || has_own_file && !self.diff
    }

    /// Options and rule files may ask for lowerings.
    fn growth(&self) -> Growth {
        if self.rules.is_none() && self.settings.is_empty() { Growth::Refused } else { Growth::Allowed }
    }
}

/// What optimises one shader after another.
struct Worker<'a> {
    arguments: &'a Arguments,
    optimiser: &'a Optimiser<'a>,
    tracer: &'a Tracer<'a>,
    batch: &'a Batch,
}

impl Worker<'_> {
    fn optimise(&self, path: &Path) -> Outcome<Optimised> {
        match Contents::read(path)? {
            Contents::Spirv(module) if self.arguments.keeps_spirv() => self.module(path, module),
            Contents::Text(_) if self.arguments.output_has_extension("spv") => {
                Err(Failure::Error(format!("`{}` is text, which cannot be written as SPIR-V", path.display())))
            }
            contents => {
                if matches!(contents, Contents::Spirv(_)) {
                    self.arguments.spare(path)?;
                }
                Ok(self.functions(path, contents.into_functions(path)?))
            }
        }
    }

    fn module(&self, path: &Path, mut module: Module) -> Outcome<Optimised> {
        let growth = self.arguments.growth();
        match self.tracer.observe(path, |observer| self.optimiser.run_on_module(&mut module, growth, observer)) {
            Ok(()) => Ok(Ok(vec![module.to_bytes()])),
            Err(error @ nir_spirv::Error::Invalid { .. }) => Err(Failure::Error(files::spirv_message(path, &error))),
            Err(finding) => Ok(Err(files::spirv_message(path, &finding))),
        }
    }

    fn functions(&self, path: &Path, functions: Vec<Function>) -> Optimised {
        let Worker { arguments, optimiser, tracer, batch } = self;
        let mut texts = vec![Vec::new(); functions.len()];
        let functions = functions.into_par_iter().with_min_len(if tracer.needs_order() { usize::MAX } else { 1 });
        let loops = functions.zip(&mut texts).map_init(Driver::new, |driver, (mut function, text)| {
            let original = arguments.diff.then(|| function.clone());
            if let Err(rewrite_loop) = tracer.run(optimiser, driver, &mut function, path) {
                return Some(format!("{}: in @{}, {rewrite_loop}", path.display(), function.name()));
            }
            *text = original.map_or_else(|| function.to_string(), |original| changes(&original, &function)).into();
            batch.count_function();
            None
        });
        loops.find_map_first(|message| message).map_or(Ok(texts), Err)
    }
}

fn changes(before: &Function, after: &Function) -> String {
    let lines = diff::marked(&format!("{before:#}"), &format!("{after:#}"));
    format!("# @{}: cost {} -> {}\n{lines}", before.name(), before.cost(), after.cost())
}

fn write_pieces(out: &mut dyn Write, pieces: &[Vec<u8>]) -> io::Result<()> {
    pieces.iter().try_for_each(|piece| out.write_all(piece))
}

/// Returns the folder's canonical path.
fn make_folder(folder: &Path) -> Outcome<PathBuf> {
    let made = fs::create_dir_all(folder).and_then(|()| folder.canonicalize());
    made.map_err(|error| Failure::cannot("make the folder", folder, &error))
}

/// The folder of `--out-dir`, and what is needed to keep two shaders from one place in it.
struct OutDir<'a> {
    folder: &'a Path,
    /// The arguments that are folders, each with its index.
    folder_roots: Vec<(usize, &'a PathBuf)>,
    /// The first argument that is a file, for each file name.
    file_roots: HashMap<&'a OsStr, (usize, &'a PathBuf)>,
}

impl<'a> OutDir<'a> {
    fn new(folder: &'a Path, roots: &'a [PathBuf]) -> Self {
        let (folder_roots, files): (Vec<_>, Vec<_>) = roots.iter().enumerate().partition(|(_, root)| root.is_dir());
        let file_roots = files.into_iter().rev().filter_map(|root| Some((root.1.file_name()?, root))).collect();
        OutDir { folder, folder_roots, file_roots }
    }

    fn write(&self, shader: &Shader, pieces: &[Vec<u8>]) -> Outcome {
        let target = self.folder.join(&shader.relative);
        if let Some(rival) = self.rival(shader) {
            let [shader, rival, target] = [&shader.path, &rival, &target].map(|path| path.display());
            return Err(Failure::Error(format!("`{shader}` is not written, since `{rival}` also goes to `{target}`")));
        }
        make_folder(target.parent().unwrap_or(self.folder))?;
        files::write(Some(&target), |out| write_pieces(out, pieces))
    }

    /// Another file, of an earlier argument, that has the same place in the folder.
    fn rival(&self, shader: &Shader) -> Option<PathBuf> {
        let named = self.file_roots.get(shader.relative.as_os_str()).map(|&(index, path)| (index, path.clone()));
        let found = self.folder_roots.iter().map(|&(index, root)| (index, root.join(&shader.relative)));
        let mut earlier = found.chain(named).filter(|(index, _)| *index < shader.root).map(|(_, path)| path);
        earlier.find(|path| path.is_file() && path.canonicalize().ok() != shader.path.canonicalize().ok())
    }
}
