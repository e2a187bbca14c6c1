//! The user's file of meanings, whose declarations take the place of those that an import would make.

use std::path::{Path, PathBuf};

use rules_dsl::{Disk, Embedded, Files, RuleSet};

use crate::error::{Error, Fault};

pub struct Meanings {
    pub path: PathBuf,
    pub text: String,
    /// Its declarations alone. It may use the tree's opcodes, so its errors are known only once it is part of an import.
    pub set: RuleSet,
}

impl Meanings {
    pub fn read(path: &Path, prelude: &RuleSet) -> Result<Meanings, Error> {
        let text = Disk::default().read(path).map_err(|error| Error::cannot("read", path, error))?;
        let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
        let checked = rules_dsl::check(&Embedded(&[("meanings", &text)]), "meanings".as_ref(), Some(prelude));
        let checked = checked.map_err(|error| Error::cannot("read", path, error))?;
        let meanings = Meanings { path: path.to_owned(), text, set: checked.set };
        // An open bracket would take in the rules that follow it.
        let syntax = checked.diagnostics.iter().filter(|error| error.code == "syntax");
        let faults =
            Vec::from_iter(syntax.map(|it| meanings.fault(meanings.set.sources.location(it.span).line, &it.message)));
        if faults.is_empty() { Ok(meanings) } else { Err(Error::Faults(faults)) }
    }

    pub fn fault(&self, line: usize, message: &str) -> Fault {
        Fault { file: self.path.clone(), line: line.try_into().ok(), message: message.to_owned() }
    }

    pub fn has_opcode(&self, name: &str) -> bool {
        let declared = self.set.operator(name).and_then(|operator| self.set.declaration(operator));
        declared.is_some_and(|opcode| !opcode.in_prelude)
    }

    pub fn has_condition(&self, name: &str) -> bool {
        self.set.conditions.iter().any(|condition| condition.name == name && !condition.in_prelude)
    }
}
