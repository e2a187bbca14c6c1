//! A child process that is talked to in lines, with a deadline, and that never outlives this one.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread;
use std::time::{Duration, Instant};

use crate::verdict::Doubt;

/// What the solver is told to print after each answer.
const END: &str = "end-of-answer";
/// The most bytes of a line, and the most lines of an answer.
const LINE_BYTES: u64 = 1 << 12;
const ANSWER_LINES: usize = 1 << 16;

pub struct Process {
    child: Child,
    warden: Option<Child>,
    input: Sender<String>,
    output: Receiver<String>,
}

/// Puts the command in the process group of a shell that kills that group when its input ends. The system ends that
/// input even if this process is killed, and the group takes in the children of a wrapper script.
#[cfg(unix)]
fn start_warden(command: &mut Command) -> io::Result<Option<Child>> {
    use std::os::unix::process::CommandExt;
    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", "read line; kill -s KILL 0"]).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
    let warden = shell.process_group(0).spawn()?;
    command.process_group(warden.id().cast_signed());
    Ok(Some(warden))
}

/// Elsewhere an orphaned solver stops at its resource limit, and then finds its input closed.
#[cfg(not(unix))]
fn start_warden(_: &mut Command) -> io::Result<Option<Child>> {
    Ok(None)
}

impl Process {
    pub fn start(program: &Path, arguments: &[&str]) -> io::Result<Process> {
        let mut command = Command::new(program);
        command.args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        // Z3 frees its tables after each query. If glibc hands them back, the next query spends most of its time on
        // page faults.
        command.envs([("MALLOC_TRIM_THRESHOLD_", "268435456"), ("MALLOC_MMAP_THRESHOLD_", "33554432")]);
        let mut warden = start_warden(&mut command)?;
        let mut child = command.spawn().inspect_err(|_| drop(warden.as_mut().map(Child::wait)))?;
        let (mut stdin, stdout) = child.stdin.take().zip(child.stdout.take()).expect("both are piped");
        let ((input, texts), (lines, output)) = (mpsc::channel::<String>(), mpsc::sync_channel(ANSWER_LINES));
        // A thread for each direction, so that neither can block past the deadline.
        thread::spawn(move || texts.iter().try_for_each(|text| stdin.write_all(text.as_bytes())));
        thread::spawn(move || {
            let mut reader = BufReader::new(stdout);
            let next_line = || {
                let mut line = String::new();
                reader.by_ref().take(LINE_BYTES).read_line(&mut line).ok().filter(|&length| length > 0)?;
                Some(line.trim().to_owned())
            };
            std::iter::from_fn(next_line).try_for_each(|line| lines.send(line))
        });
        Ok(Process { child, warden, input, output })
    }

    /// The lines that the commands print. After a failure the process is of no further use.
    pub fn ask(&mut self, commands: &str, patience: Duration) -> Result<Vec<String>, Doubt> {
        let stopped = || Doubt::SolverFault("it stopped".to_owned());
        self.input.send(format!("{commands}\n(echo \"{END}\")\n")).map_err(|_| stopped())?;
        let (start, mut lines) = (Instant::now(), Vec::new());
        while lines.len() < ANSWER_LINES {
            match self.output.recv_timeout(patience.saturating_sub(start.elapsed())) {
                Ok(line) if line.trim_matches('"') == END => return Ok(lines),
                Ok(line) => lines.push(line),
                Err(RecvTimeoutError::Timeout) => return Err(Doubt::Deadline),
                Err(RecvTimeoutError::Disconnected) => return Err(stopped()),
            }
        }
        Err(Doubt::SolverFault("its answer has no end".to_owned()))
    }

    /// What it prints for each name, after it has found an example.
    pub fn values(&mut self, names: &[String], patience: Duration) -> Result<Vec<String>, Doubt> {
        names.iter().map(|name| Ok(self.ask(&format!("(get-value ({name}))"), patience)?.join(" "))).collect()
    }

    /// What it prints without being asked.
    pub fn first_line(self, patience: Duration) -> Option<String> {
        self.output.recv_timeout(patience).ok()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // These fail only if the process has ended already. Waiting for the warden closes its input.
        let _ = self.child.kill();
        let _ = self.child.wait();
        let _ = self.warden.as_mut().map(Child::wait);
    }
}
