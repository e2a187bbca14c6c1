//! Reading rule files and shaders, and writing results.

use std::fs::{self, File};
use std::io::{self, BufWriter, Read, Seek, Write};
use std::path::Path;
use std::sync::LazyLock;

use nir_core::{Function, ParseError};
use nir_spirv::Module;
use rayon::prelude::*;
pub use rules_dsl::printable;
use rules_dsl::{Checked, Disk, Embedded, RuleSet};

use crate::failure::{Failure, Outcome};
use crate::interrupt::Guarded;

/// The largest shader file, which keeps every id within 32 bits.
const SHADER_BYTES: u64 = 1 << 30;

/// A shader is parsed in pieces of about this size, on all cores.
const PIECE_BYTES: usize = 1 << 16;

/// The extensions of the files that count as shaders in a folder.
pub const SHADER_EXTENSIONS: &[&str] = &["nir", "spv"];

/// The standard opcodes, options and conditions.
pub static STANDARD: LazyLock<RuleSet> = LazyLock::new(|| {
    let files = nir_core::__prelude::FILES;
    rules_dsl::check(&Embedded(files), files[0].0.as_ref(), None).expect("the prelude is built in").set
});

pub fn read_rules(path: &Path) -> Outcome<Checked> {
    rules_dsl::check(&Disk::default(), path, Some(&STANDARD)).map_err(|error| Failure::cannot("read", path, &error))
}

/// What a shader file holds.
pub enum Contents {
    Text(Vec<Function>),
    Spirv(Module),
}

impl Contents {
    /// A file is SPIR-V by its extension, or else by its first word.
    pub fn read(path: &Path) -> Outcome<Contents> {
        let bytes = read_bounded(path).map_err(|error| Failure::cannot("read", path, &error))?;
        if has_extension(path, "spv") || Module::has_magic_number(&bytes) {
            return Module::from_bytes(&bytes).map(Contents::Spirv).map_err(|error| spirv_failure(path, &error));
        }
        let text = str::from_utf8(&bytes).map_err(|error| Failure::cannot("read", path, &io::Error::other(error)))?;
        parse_in_pieces(text).map(Contents::Text).map_err(|error| Failure::Error(format!("{}:{error}", path.display())))
    }

    pub fn into_functions(self, path: &Path) -> Outcome<Vec<Function>> {
        match self {
            Contents::Text(functions) => Ok(functions),
            Contents::Spirv(module) => module.functions().map_err(|error| spirv_failure(path, &error)),
        }
    }
}

pub fn read_shader(path: &Path) -> Outcome<Vec<Function>> {
    Contents::read(path)?.into_functions(path)
}

pub fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|found| found.eq_ignore_ascii_case(extension))
}

fn spirv_failure(path: &Path, error: &nir_spirv::Error) -> Failure {
    Failure::Error(spirv_message(path, error))
}

pub fn spirv_message(path: &Path, error: &nir_spirv::Error) -> String {
    format!("{}: {error}", printable(&path.to_string_lossy()))
}

fn read_bounded(path: &Path) -> io::Result<Vec<u8>> {
    let (file, mut bytes) = (File::open(path)?, Vec::new());
    // A pipe or a device tells no size.
    if file.metadata()?.len() > SHADER_BYTES
        || file.take(SHADER_BYTES + 1).read_to_end(&mut bytes)? as u64 > SHADER_BYTES
    {
        return Err(io::Error::other("it is larger than 1 GiB"));
    }
    Ok(bytes)
}

fn parse_in_pieces(text: &str) -> Result<Vec<Function>, ParseError> {
    let (mut pieces, mut rest) = (Vec::new(), text);
    loop {
        let from = rest.ceil_char_boundary(PIECE_BYTES);
        let Some(offset) = rest[from..].find("\nfunc ") else { break };
        let piece;
        (piece, rest) = rest.split_at(from + offset + 1);
        pieces.push(piece);
    }
    if pieces.is_empty() {
        return nir_core::parse(text);
    }
    pieces.push(rest);
    match pieces.into_par_iter().map(nir_core::parse).collect::<Result<Vec<_>, _>>() {
        Ok(functions) => Ok(functions.into_iter().flatten().collect()),
        // Only the whole text tells which error is the first, and on what line.
        Err(_) => nir_core::parse(text),
    }
}

/// Output that is written bit by bit. A file is replaced by [`Output::finish`], or else not at all.
pub struct Output<'a> {
    path: Option<&'a Path>,
    sink: Sink,
}

enum Sink {
    Stream(BufWriter<Box<dyn Write>>),
    /// A file with no name, so that an interrupted run leaves nothing behind.
    Spool(BufWriter<File>),
}

impl<'a> Output<'a> {
    /// Output to a file, or else to standard output.
    pub fn new(path: Option<&'a Path>) -> Outcome<Self> {
        let stream = |sink: Box<dyn Write>| Sink::Stream(BufWriter::new(sink));
        let Some(target) = path else { return Ok(Output { path, sink: stream(Box::new(io::stdout())) }) };
        let sink = if fs::metadata(target).is_ok_and(|metadata| !metadata.is_file()) {
            File::create(target).map(|file| stream(Box::new(file)))
        } else {
            let real = target.canonicalize().unwrap_or_else(|_| target.to_owned());
            tempfile::tempfile_in(real.with_file_name(".")).map(|file| Sink::Spool(BufWriter::new(file)))
        };
        Ok(Output { path, sink: sink.map_err(|error| Failure::cannot("write", target, &error))? })
    }

    pub fn append(&mut self, contents: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Outcome {
        let written = match &mut self.sink {
            Sink::Stream(out) => contents(out).and_then(|()| out.flush()),
            Sink::Spool(out) => contents(out),
        };
        written.map_err(|error| match self.path {
            Some(path) => Failure::cannot("write", path, &error),
            None => error.into(),
        })
    }

    pub fn finish(self) -> Outcome {
        let Sink::Spool(mut spool) = self.sink else { return Ok(()) };
        write(self.path, |out| spool.rewind().and_then(|()| io::copy(spool.get_mut(), out)).map(drop))
    }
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
    let folder = target.with_file_name(".");
    let temporary = Guarded::new(|| tempfile::Builder::new().make_in(folder, |path| File::create_new(path)))?;
    let file = temporary.with(|temporary| temporary.as_file().try_clone())?;
    existing.map_or(Ok(()), |metadata| file.set_permissions(metadata.permissions()))?;
    write_buffered(file, contents)?;
    temporary.finish(|temporary| temporary.persist(target)).map(drop).map_err(|error| error.error)
}
