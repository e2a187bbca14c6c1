//! Z3, as a pool of child processes, and other solvers beside it.

mod others;
mod process;
mod session;

use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock};
use std::time::Duration;

use rustc_hash::FxHashMap;
use sha2::{Digest, Sha256};

use crate::smt::Script;
use crate::verdict::Doubt;
use others::Other;
use process::Process;
pub use session::Session;

/// The most memory of one process, in megabytes.
const MEMORY: u32 = 2048;
const Z3_ARGUMENTS: &[&str] = &["-in", "-smt2"];
const FIRST_ANSWER: Duration = Duration::from_secs(10);

/// Z3. Each thread that proves rules gets a process of its own, and all end when this is dropped.
pub struct Solver {
    program: PathBuf,
    pub(crate) version: String,
    deadline: Duration,
    others: Vec<Other>,
    /// Where queries are written, and the first failure to do so.
    dump: Option<(PathBuf, OnceLock<io::Error>)>,
    idle: Mutex<Vec<Process>>,
    /// By the digest of the commands. Instances of one rule, and rules of one loop, often ask the same.
    replies: Mutex<FxHashMap<[u8; 32], Reply>>,
}

/// Why a solver cannot be used.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum SolverError {
    /// The program could not be started.
    #[error("cannot start the solver `{}`: {source}", program.display())]
    #[non_exhaustive]
    Start {
        /// The program.
        program: PathBuf,
        /// The system's reason.
        source: io::Error,
    },
    /// It started, but gave no right answer to a simple question.
    #[error("`{}` does not answer as Z3 does: {reason}", program.display())]
    #[non_exhaustive]
    Answer {
        /// The program.
        program: PathBuf,
        /// What it did.
        reason: String,
    },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Answer {
    Unsatisfiable,
    /// What was printed for each of the script's names.
    Satisfiable(Vec<String>),
    Open(Doubt),
}

#[derive(Clone, Debug)]
pub struct Reply {
    pub answer: Answer,
    /// In Z3's units of resources, which do not depend on the machine's load.
    pub spent: u64,
}

impl Solver {
    /// Starts Z3 from a path, or by a name on the `PATH`, and tries it. No query may take longer than `deadline`.
    pub fn start(program: impl AsRef<Path>, deadline: Duration) -> Result<Solver, SolverError> {
        let program = program.as_ref().to_owned();
        let mut process = Process::start(&program, Z3_ARGUMENTS)
            .map_err(|source| SolverError::Start { program: program.clone(), source })?;
        let trial = "(get-info :version) (declare-const x Bool) (assert x) (check-sat) (assert (not x)) (check-sat)";
        let reason = match process.ask(trial, FIRST_ANSWER).as_deref() {
            Ok([version, first, second]) if first == "sat" && second == "unsat" => {
                let (version, idle) = (version.clone(), Mutex::new(vec![process]));
                return Ok(Solver {
                    program,
                    version,
                    deadline,
                    others: Vec::new(),
                    dump: None,
                    idle,
                    replies: Mutex::default(),
                });
            }
            Ok(lines) => format!("it said {:?}", &lines[..lines.len().min(3)]),
            Err(Doubt::SolverFault(fault)) => fault.clone(),
            Err(_) => format!("it was silent for {} seconds", FIRST_ANSWER.as_secs()),
        };
        Err(SolverError::Answer { program, reason })
    }

    /// Lets cvc5 and Bitwuzla, if they are on the `PATH`, try what Z3 leaves open. Gives the names of those that are.
    pub fn add_others(&mut self) -> Vec<&'static str> {
        self.others = Other::installed();
        self.others.iter().for_each(|other| self.version += &other.version);
        self.others.iter().map(|other| other.name).collect()
    }

    /// Writes each query to a file of standard SMT-LIB in this directory, which is made if it is missing.
    pub fn dump_queries(&mut self, directory: impl Into<PathBuf>) -> io::Result<()> {
        let directory = directory.into();
        std::fs::create_dir_all(&directory)?;
        self.dump = Some((directory, OnceLock::new()));
        Ok(())
    }

    /// Why some query could not be written.
    pub fn dump_error(&self) -> Option<&io::Error> {
        self.dump.as_ref()?.1.get()
    }

    /// Decides a script, with at most `limit` units of resources.
    ///
    /// The error says why no answer came. Unlike a used-up resource limit, that may not happen again.
    pub(crate) fn check(&self, script: &Script, limit: u64) -> Result<Reply, Doubt> {
        let limit = limit.clamp(1, u32::MAX.into());
        // Without `hi_fp_unspecified`, a conversion of a float to bits brings in a function for where SMT-LIB leaves it
        // open, and the SAT solver gives up at once. Our scripts never read a conversion there.
        let options = format!(
            "(set-option :rewriter.hi_fp_unspecified true) (set-option :memory_max_size {MEMORY}) \
             (set-option :pp.decimal true) (set-option :pp.decimal_precision 60)"
        );
        let Script { text, check, names, .. } = script;
        let commands = format!(
            "(reset) (set-option :rlimit 0) {options}\n{text}(get-info :rlimit) (set-option :rlimit {limit}) {check} (set-option :rlimit 0) (get-info :rlimit)"
        );
        let key = Sha256::digest(format!("{commands}{names:?}")).into();
        if let Some(reply) = lock(&self.replies).get(&key) {
            return Ok(reply.clone());
        }
        let idle = lock(&self.idle).pop();
        let mut process = idle
            .map_or_else(|| Process::start(&self.program, Z3_ARGUMENTS), Ok)
            .map_err(|error| Doubt::SolverFault(error.to_string()))?;
        let reply = self.converse(&mut process, &commands, names, limit)?;
        lock(&self.idle).push(process);
        lock(&self.replies).insert(key, reply.clone());
        Ok(reply)
    }

    fn converse(&self, process: &mut Process, commands: &str, names: &[String], limit: u64) -> Result<Reply, Doubt> {
        let lines = process.ask(commands, self.deadline)?;
        let count = |line: &str| line.strip_prefix("(:rlimit ")?.strip_suffix(')')?.parse::<u64>().ok();
        let complaint = || {
            Doubt::SolverFault(format!(
                "it said {:?}",
                lines.iter().find(|line| count(line).is_none()).map_or("nothing", |line| line)
            ))
        };
        // Z3 carries on after an error, so an answer counts only if nothing else was said.
        let [before, word, after] = &lines[..] else { return Err(complaint()) };
        let spent = count(after).ok_or_else(complaint)?.saturating_sub(count(before).ok_or_else(complaint)?);
        let answer = match word.as_str() {
            "unsat" => Answer::Unsatisfiable,
            "sat" => Answer::Satisfiable(process.values(names, self.deadline)?),
            _ if spent >= limit => Answer::Open(Doubt::Effort),
            "unknown" => {
                let said = process.ask("(get-info :reason-unknown)", self.deadline)?.join(" ");
                Answer::Open(Doubt::GaveUp(said.split('"').nth(1).unwrap_or(&said).to_owned()))
            }
            _ => return Err(complaint()),
        };
        Ok(Reply { answer, spent })
    }
}

fn lock<T>(mutex: &Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
