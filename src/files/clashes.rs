//! What a command reads against what it writes. A clash is refused before anything is written.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use rules_dsl::RuleSet;

use super::output::{Output, OutputFolder};
use super::target::{Identity, Target, future_canonical};
use super::{is_prelude, shown};
use crate::files::walk::{self, Shader};
use crate::output::failure::{Failure, Outcome};

/// All that a command reads, but for a file that it may replace with a new version of itself.
#[derive(Default)]
pub struct Inputs<'a> {
    files: Vec<PathBuf>,
    /// Shaders, and folders of them.
    shaders: &'a [PathBuf],
}

impl<'a> Inputs<'a> {
    pub fn files(mut self, paths: impl IntoIterator<Item = impl Into<PathBuf>>) -> Self {
        self.files.extend(paths.into_iter().map(Into::into));
        self
    }

    /// Adds each file that these rules were read from, included ones too.
    pub fn rules<'r>(self, sets: impl IntoIterator<Item = &'r RuleSet>) -> Self {
        let files = sets.into_iter().flat_map(|set| set.sources.ids().zip(set.sources.files()));
        self.files(files.filter(|&(id, _)| !is_prelude(id)).map(|(_, file)| &file.path))
    }

    pub fn shaders(self, shaders: &'a [PathBuf]) -> Self {
        Inputs { shaders, ..self }
    }

    /// The output that `-o` names, or else standard output.
    pub fn output(&self, path: Option<&Path>) -> Outcome<Output> {
        let path = path.unwrap_or("-".as_ref());
        Output::open(path, self.target(path)?)
    }

    /// Fails where [`Inputs::output`] would refuse, and opens nothing.
    pub fn check(&self, output: Option<&Path>) -> Outcome {
        output.map_or(Ok(()), |path| self.target(path).map(drop))
    }

    /// A stream is only appended to, so it cannot clash.
    fn target(&self, path: &Path) -> Outcome<Target> {
        let target = Target::of(path).map_err(|error| Failure::cannot("write", path, &error))?;
        if let Target::File(file) = &target
            && let Some(replaced) = Identity::of(file)
        {
            let shaders = walk::in_given_order(self.shaders, None).flatten().map(|shader| shader.path);
            let mut inputs = self.files.iter().cloned().chain(shaders);
            if let Some(input) = inputs.find(|input| Identity::of(input).as_ref() == Some(&replaced)) {
                return Err(refusal(format!("`-o` names the input `{}`", shown(&input))));
            }
        }
        Ok(target)
    }

    /// A folder in which each shader gets a file, and those shaders. Each may replace itself, and no other input.
    ///
    /// The shaders are listed once, so that a result is never taken for an input.
    pub fn output_folder(&self, path: &Path) -> Outcome<(OutputFolder, Vec<Outcome<Shader>>)> {
        let cannot_make = |error| Failure::cannot("make the folder", path, &error);
        let canonical = future_canonical(path).map_err(cannot_make)?;
        let found: Vec<_> = walk::in_given_order(self.shaders, Some(&canonical)).collect();
        let paths = found.iter().flatten().map(|shader| &shader.path).chain(&self.files);
        let inputs: HashMap<_, _> = paths.filter_map(|input| Some((Identity::of(input)?, input))).collect();
        let mut sources: HashMap<PathBuf, &Path> = HashMap::new();
        for shader in found.iter().flatten() {
            let name = path.join(&shader.relative);
            let target = future_canonical(&canonical.join(&shader.relative)).and_then(|file| Target::of(&file));
            let Target::File(file) = target.map_err(|error| Failure::cannot("write", &name, &error))? else { continue };
            let (own, source) = (Identity::of(&shader.path), shown(&shader.path));
            let replaced = Identity::of(&file).filter(|replaced| Some(replaced) != own.as_ref());
            if let Some(input) = replaced.and_then(|replaced| inputs.get(&replaced)) {
                return Err(refusal(format!("the result of `{source}` would replace the input `{}`", shown(input))));
            }
            if let Some(rival) = sources.insert(file, &shader.path).filter(|rival| Identity::of(rival) != own) {
                return Err(refusal(format!("`{}` and `{source}` would both go to `{}`", shown(rival), shown(&name))));
            }
        }
        std::fs::create_dir_all(&canonical).map_err(cannot_make)?;
        Ok((OutputFolder { path: path.to_owned(), canonical }, found))
    }
}

fn refusal(clash: String) -> Failure {
    Failure::Error(format!("{clash}; nothing is written"))
}
