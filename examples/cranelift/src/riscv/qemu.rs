//! Assembling functions with Debian's `binutils-riscv64-linux-gnu`, and calling them under `qemu-riscv64`.

use std::fs::{self, File};
use std::io;
use std::path::Path;
use std::process::{Command, ExitStatus, Stdio};

use tempfile::TempDir;

use super::convention::IN_REGISTERS;

/// How much of the processor's time one call may take.
pub const SECONDS: u32 = 2;

/// The signals of Linux that tell what became of a call.
const SIGSEGV: i32 = 11;
const SIGVTALRM: i32 = 26;

/// What comes of a call.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Ending {
    /// The registers `a0` to `a7`, and then the results on the stack.
    Returns(Vec<u64>),
    /// With this code.
    Traps(u8),
    /// It crashes or does not end, as this says.
    Dies(String),
}

/// A function's symbol, and its arguments.
pub type Call = (String, Vec<u64>);

/// The number of instructions in a file of assembly, once its pseudo-instructions and far branches are expanded.
pub fn count_instructions(assembly: &str) -> io::Result<u64> {
    let folder = assemble(assembly)?;
    tool("objcopy", &["-O", "binary", "-j", ".text", "code.o", "text"], folder.path())?;
    Ok(fs::metadata(folder.path().join("text"))?.len() / 4)
}

/// Makes each call of the functions in a file of assembly, none of which has more than `results` results. One process
/// makes them all, unless a call ends it: the next then goes on with the rest.
pub fn run(assembly: &str, calls: &[Call], results: usize) -> io::Result<Vec<Ending>> {
    let values = calls.iter().map(|(_, arguments)| arguments.len()).fold(results.max(IN_REGISTERS), usize::max);
    // The harness has two words before the values, and keeps the stack aligned.
    let words = 2 + values.next_multiple_of(2);
    let table = String::from_iter(calls.iter().map(|(symbol, _)| format!("\t.dword {symbol}\n")));
    let sizes = format!("\t.equ .LRECORD, {}\n\t.equ .LSECONDS, {SECONDS}\n", 8 * words);
    let folder = assemble(&[assembly, &sizes, include_str!("harness.s"), &table].concat())?;
    tool("ld", &["--no-relax", "-e", "$start", "-o", "program", "code.o"], folder.path())?;
    let (mut endings, input) = (Vec::new(), folder.path().join("input"));
    while endings.len() < calls.len() {
        let records = (0..).zip(calls).skip(endings.len()).flat_map(|(index, (_, arguments))| {
            [index, 0].into_iter().chain(arguments.iter().copied()).chain(std::iter::repeat(0)).take(words)
        });
        fs::write(&input, Vec::from_iter(records.flat_map(u64::to_le_bytes)))?;
        let mut qemu = Command::new("qemu-riscv64");
        qemu.args(["-cpu", "rv64,zba=true,zbb=true,zbs=true", "./program"]).stdin(File::open(&input)?);
        let output =
            qemu.current_dir(&folder).output().map_err(|error| missing("qemu-riscv64", "qemu-user", &error))?;
        let written = Vec::from_iter(output.stdout.as_chunks().0.iter().map(|&bytes| u64::from_le_bytes(bytes)));
        endings.extend(written.chunks_exact(words).map(|record| match record[1] {
            0 => Ending::Returns(record[2..].to_vec()),
            code => Ending::Traps(code as u8),
        }));
        if endings.len() < calls.len() {
            endings.push(Ending::Dies(match signal(output.status) {
                Some(SIGVTALRM) => format!("runs for more than {SECONDS} seconds"),
                Some(SIGSEGV) => "crashes with a segmentation fault".to_owned(),
                Some(_) => format!("crashes with {}", output.status),
                None => return Err(failure("qemu-riscv64", &output.stderr)),
            }));
        }
    }
    Ok(endings)
}

#[cfg(unix)]
fn signal(status: ExitStatus) -> Option<i32> {
    std::os::unix::process::ExitStatusExt::signal(&status)
}

#[cfg(not(unix))]
fn signal(_: ExitStatus) -> Option<i32> {
    None
}

/// A folder that has `code.o`.
fn assemble(assembly: &str) -> io::Result<TempDir> {
    let folder = tempfile::tempdir()?;
    fs::write(folder.path().join("code.s"), assembly)?;
    tool("as", &["-march=rv64im", "-mabi=lp64", "-o", "code.o", "code.s"], folder.path()).map(|()| folder)
}

fn tool(name: &str, arguments: &[&str], folder: &Path) -> io::Result<()> {
    let name = format!("riscv64-linux-gnu-{name}");
    let output = Command::new(&name).args(arguments).current_dir(folder).stdin(Stdio::null()).output();
    let output = output.map_err(|error| missing(&name, "binutils-riscv64-linux-gnu", &error))?;
    if output.status.success() { Ok(()) } else { Err(failure(&name, &output.stderr)) }
}

fn missing(name: &str, package: &str, error: &io::Error) -> io::Error {
    io::Error::new(error.kind(), format!("cannot run `{name}`, which Debian has in `{package}`: {error}"))
}

fn failure(name: &str, errors: &[u8]) -> io::Error {
    let first = Vec::from_iter(String::from_utf8_lossy(errors).lines().take(4).map(str::to_owned));
    io::Error::other(format!("`{name}` fails: {}", first.join("\n")))
}
