//! Writing results. A file is replaced whole, or not at all.

use std::fs::{self, File, Metadata};
use std::io::{self, BufWriter, IsTerminal, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use super::target::{Target, future_canonical};
use crate::files::interrupt::Guarded;
use crate::output::failure::{Failure, Outcome};

/// Output that is written bit by bit. A file is replaced by [`Output::finish`], or else not at all.
pub struct Output {
    /// As the user spelt it.
    path: PathBuf,
    /// Whether it is standard output, by any of its names.
    pub is_standard: bool,
    sink: Sink,
}

enum Sink {
    Stream(BufWriter<Box<dyn Write>>),
    /// A file with no name, so that an interrupted run leaves nothing behind; and the file that it is for.
    Spool(BufWriter<File>, PathBuf),
}

impl Output {
    pub(super) fn open(path: &Path, target: Target) -> Outcome<Output> {
        let is_standard = matches!(target, Target::StandardOutput);
        let sink = match target {
            Target::File(file) => {
                tempfile::tempfile_in(file.with_file_name(".")).map(|spool| Sink::Spool(BufWriter::new(spool), file))
            }
            stream => open_stream(stream).map(|stream| Sink::Stream(BufWriter::new(stream))),
        };
        let sink = sink.map_err(|error| Failure::cannot("write", path, &error))?;
        Ok(Output { path: path.to_owned(), is_standard, sink })
    }

    pub fn is_terminal(&self) -> bool {
        self.is_standard && io::stdout().is_terminal()
    }

    pub fn append(&mut self, contents: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Outcome {
        let written = match &mut self.sink {
            Sink::Stream(out) => contents(out).and_then(|()| out.flush()),
            Sink::Spool(out, _) => contents(out),
        };
        written
            .map_err(|error| if self.is_standard { error.into() } else { Failure::cannot("write", &self.path, &error) })
    }

    pub fn finish(self) -> Outcome {
        let Sink::Spool(mut spool, file) = self.sink else { return Ok(()) };
        replace_file(&file, |out| spool.rewind().and_then(|()| io::copy(spool.get_mut(), out)).map(drop))
            .map_err(|error| Failure::cannot("write", &self.path, &error))
    }

    /// Writes all of it at once.
    pub fn write(mut self, contents: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Outcome {
        self.append(contents)?;
        self.finish()
    }
}

/// The folder of `--out-dir`.
pub struct OutputFolder {
    /// As the user spelt it.
    pub(super) path: PathBuf,
    pub(super) canonical: PathBuf,
}

impl OutputFolder {
    /// Writes a file below the folder, and makes the folders on the way.
    pub fn write(&self, relative: &Path, contents: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Outcome {
        let written = future_canonical(&self.canonical.join(relative)).and_then(|file| {
            file.parent().map_or(Ok(()), fs::create_dir_all)?;
            write_to(Target::of(&file)?, contents)
        });
        written.map_err(|error| Failure::cannot("write", &self.path.join(relative), &error))
    }
}

/// Writes to standard output.
pub fn print(contents: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Outcome {
    Ok(write_buffered(io::stdout().lock(), contents)?)
}

/// Gives a file a new version of its own contents, as `fmt` does. Other output goes through [`super::Inputs`].
pub fn replace(path: &Path, contents: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Outcome {
    let written = Target::of(path).and_then(|target| write_to(target, contents));
    written.map_err(|error| Failure::cannot("write", path, &error))
}

fn write_to(target: Target, contents: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    match target {
        Target::File(file) => replace_file(&file, contents),
        stream => write_buffered(open_stream(stream)?, contents),
    }
}

fn open_stream(target: Target) -> io::Result<Box<dyn Write>> {
    Ok(match target {
        Target::StandardOutput => Box::new(io::stdout()),
        Target::StandardError => Box::new(io::stderr()),
        Target::Stream(path) | Target::File(path) => Box::new(File::options().append(true).open(path)?),
    })
}

fn write_buffered(sink: impl Write, contents: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let mut out = BufWriter::new(sink);
    contents(&mut out)?;
    out.flush()
}

fn replace_file(path: &Path, contents: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let folder = path.with_file_name(".");
    let temporary = Guarded::new(|| tempfile::Builder::new().make_in(folder, |path| File::create_new(path)))?;
    let file = temporary.with(|temporary| temporary.as_file().try_clone())?;
    let mut keeps_owner = true;
    if let Ok(old) = fs::metadata(path) {
        // The owner comes first, since a change of owner clears the set-ID bits.
        keeps_owner = copy_owner(&old, &file).is_ok();
        file.set_permissions(old.permissions())?;
    }
    write_buffered(file, contents)?;
    temporary.finish(|mut temporary| {
        if keeps_owner {
            temporary.persist(path).map(drop).map_err(|error| error.error)
        } else {
            overwrite(&mut File::options().write(true).open(path)?, temporary.as_file_mut())
        }
    })
}

#[cfg(unix)]
fn copy_owner(old: &Metadata, new: &File) -> io::Result<()> {
    use std::os::unix::fs::{MetadataExt, fchown};
    let made = new.metadata()?;
    let is_same = (made.uid(), made.gid()) == (old.uid(), old.gid());
    if is_same { Ok(()) } else { fchown(new, Some(old.uid()), Some(old.gid())) }
}

#[cfg(not(unix))]
fn copy_owner(_: &Metadata, _: &File) -> io::Result<()> {
    Ok(())
}

/// Copies `new` into `old`. Only root can give a file away, so this is how another user's file stays theirs.
///
/// The part past the old end is written first: if the disk is full, that fails while the old bytes are whole.
fn overwrite(old: &mut File, new: &mut File) -> io::Result<()> {
    let (old_length, new_length) = (old.seek(SeekFrom::End(0))?, new.metadata()?.len());
    new.seek(SeekFrom::Start(old_length))?;
    if let Err(error) = io::copy(new, old) {
        return old.set_len(old_length).and(Err(error));
    }
    old.rewind()?;
    new.rewind()?;
    io::copy(&mut new.take(old_length), old)?;
    old.set_len(new_length)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_is_overwritten_by_a_longer_or_shorter_one() {
        for text in ["", "new", "new one", "a much longer one"] {
            let [mut old, mut new] = ["old one", text].map(|text| {
                let mut file = tempfile::tempfile().unwrap();
                file.write_all(text.as_bytes()).unwrap();
                file
            });
            overwrite(&mut old, &mut new).unwrap();
            old.rewind().unwrap();
            assert_eq!(io::read_to_string(old).unwrap(), text);
        }
    }
}
