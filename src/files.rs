//! Reading rule files and shaders, and writing results.

use std::fs::{self, File};
use std::io::{self, BufWriter, Read, Write};
use std::path::Path;
use std::sync::LazyLock;

use nir_core::Function;
use rules_dsl::{Checked, Disk, Embedded, RuleSet};

use crate::failure::{Failure, Outcome};

/// The largest shader file, which keeps every id within 32 bits.
const SHADER_BYTES: u64 = 1 << 30;

/// The standard opcodes, options and conditions.
pub static STANDARD: LazyLock<RuleSet> = LazyLock::new(|| {
    let files = nir_core::__prelude::FILES;
    rules_dsl::check(&Embedded(files), files[0].0.as_ref(), None).expect("the prelude is built in").set
});

pub fn read_rules(path: &Path) -> Outcome<Checked> {
    rules_dsl::check(&Disk::default(), path, Some(&STANDARD)).map_err(|error| Failure::cannot("read", path, &error))
}

pub fn read_shader(path: &Path) -> Outcome<Vec<Function>> {
    let text = File::open(path).and_then(|file| io::read_to_string(file.take(SHADER_BYTES + 1)));
    let text = text.map_err(|error| Failure::cannot("read", path, &error))?;
    if text.len() as u64 > SHADER_BYTES {
        return Err(Failure::cannot("read", path, &io::Error::other("it is larger than 1 GiB")));
    }
    nir_core::parse(&text).map_err(|error| Failure::Error(format!("{}:{error}", path.display())))
}

/// Writes to a file, or else to standard output. The file is replaced whole, or not at all.
pub fn write(path: Option<&Path>, contents: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Outcome {
    match path {
        None => Ok(write_buffered(io::stdout().lock(), contents)?),
        Some(path) => replace(path, contents).map_err(|error| Failure::cannot("write", path, &error)),
    }
}

fn write_buffered(sink: impl Write, contents: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let mut out = BufWriter::new(sink);
    contents(&mut out)?;
    out.flush()
}

fn replace(path: &Path, contents: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let existing = fs::metadata(path).ok();
    // A device or a pipe must be written to, not replaced.
    if existing.as_ref().is_some_and(|metadata| !metadata.is_file()) {
        return write_buffered(File::create(path)?, contents);
    }
    let target = if existing.is_some() { path.canonicalize()? } else { path.to_owned() };
    let temporary = tempfile::Builder::new().make_in(target.with_file_name("."), |path| File::create_new(path))?;
    existing.map_or(Ok(()), |metadata| temporary.as_file().set_permissions(metadata.permissions()))?;
    write_buffered(temporary.as_file(), contents)?;
    temporary.persist(target).map(drop).map_err(|error| error.error)
}
