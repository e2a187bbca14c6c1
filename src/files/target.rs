//! What a path leads to, however it is spelt.

use std::fs::{self, File};
use std::io;
use std::path::{Component, Path, PathBuf};

/// As many symbolic links as Linux follows for one path.
const MAX_LINKS: usize = 40;

/// Where output goes.
pub enum Target {
    StandardOutput,
    StandardError,
    /// A device, a pipe, or a descriptor that the shell has opened. It is appended to.
    Stream(PathBuf),
    /// A regular file, which need not exist. It is replaced. The path does not end in a link.
    File(PathBuf),
}

impl Target {
    /// Fails for a file that may not be replaced.
    pub fn of(path: &Path) -> io::Result<Target> {
        if path.as_os_str() == "-" {
            return Ok(Target::StandardOutput);
        }
        // `/dev/stdout` leads on to the file behind `>> log`, which must not be replaced.
        if let Some(descriptor) = links(path).find_map(|link| descriptor(&link)) {
            return Ok(descriptor);
        }
        match fs::metadata(path) {
            Ok(metadata) if metadata.is_dir() => return Err(io::Error::other("it is a folder")),
            Ok(metadata) if !metadata.is_file() => return Ok(Target::Stream(path.to_owned())),
            // A rename asks only for the folder's permission, so the file's own is tested here.
            Ok(metadata) if metadata.permissions().readonly() => return Err(io::Error::other("it is read-only")),
            Ok(_) => drop(File::options().write(true).open(path)?),
            Err(error) if error.kind() == io::ErrorKind::NotFound => {}
            Err(error) => return Err(error),
        }
        Ok(Target::File(follow_links(path)))
    }
}

/// The path, and then what each symbolic link at its end points to. The last need not exist.
fn links(path: &Path) -> impl Iterator<Item = PathBuf> {
    let next = |link: &PathBuf| Some(link.with_file_name(fs::read_link(link).ok()?));
    std::iter::successors(Some(path.to_owned()), next).take(MAX_LINKS + 1)
}

fn follow_links(path: &Path) -> PathBuf {
    links(path).last().expect("the path itself comes first")
}

/// The target of `/dev/fd/N`, which Linux also calls `/proc/PID/fd/N`.
fn descriptor(path: &Path) -> Option<Target> {
    let number: u32 = path.file_name()?.to_str()?.parse().ok()?;
    let folder = path.with_file_name(".").canonicalize().ok()?;
    let is_own = Path::new("/dev/fd").canonicalize().is_ok_and(|own| own == folder);
    match number {
        1 if is_own => Some(Target::StandardOutput),
        2 if is_own => Some(Target::StandardError),
        _ => (is_own || folder.starts_with("/proc") && folder.ends_with("fd")).then(|| Target::Stream(path.to_owned())),
    }
}

/// The canonical path that a file will have, once it and the folders above it are made.
pub fn future_canonical(path: &Path) -> io::Result<PathBuf> {
    let missing = match path.canonicalize() {
        Err(error) if error.kind() == io::ErrorKind::NotFound => error,
        found => return found,
    };
    let path = std::path::absolute(follow_links(path))?;
    let Some((parent, last)) = path.parent().zip(path.components().next_back()) else { return Err(missing) };
    let mut whole = future_canonical(parent)?;
    match last {
        Component::ParentDir => drop(whole.pop()),
        name => whole.push(name),
    }
    // `new/../link` exists once `new` is out of the way.
    Ok(whole.canonicalize().unwrap_or(whole))
}

/// The same for all names of one file. On Unix that includes hard links.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Identity(#[cfg(unix)] [u64; 2], #[cfg(not(unix))] PathBuf);

impl Identity {
    /// `None` if there is no such file.
    #[cfg(unix)]
    pub fn of(path: &Path) -> Option<Identity> {
        use std::os::unix::fs::MetadataExt;
        fs::metadata(path).ok().map(|metadata| Identity([metadata.dev(), metadata.ino()]))
    }

    /// `None` if there is no such file.
    #[cfg(not(unix))]
    pub fn of(path: &Path) -> Option<Identity> {
        path.canonicalize().ok().map(Identity)
    }
}
