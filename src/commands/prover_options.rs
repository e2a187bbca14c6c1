//! The solver and the cache, for every command that proves.

use std::io::{self, Write};
use std::num::{NonZeroU32, NonZeroU64};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use rules_prover::{Prover, Solver};

use crate::files::interrupt::Guarded;
use crate::output::failure::{Failure, Outcome};

#[derive(clap::Args)]
pub struct ProverOptions {
    /// The Z3 program [default: `z3` on the PATH]
    #[arg(long, value_name = "PATH")]
    pub solver: Option<PathBuf>,
    /// Only simplify, exhaust and test
    #[arg(long, conflicts_with = "solver")]
    no_solver: bool,
    /// Do not ask cvc5 or Bitwuzla, if they are on the PATH, what Z3 leaves open
    #[arg(long)]
    only_z3: bool,
    /// Write each query to a file of SMT-LIB in this folder. No verdict then comes from the cache
    #[arg(long, value_name = "DIR", conflicts_with_all = ["no_solver", "cache"])]
    dump_smt: Option<PathBuf>,
    /// Multiply the work that the solver may spend on a rule
    #[arg(long, value_name = "FACTOR", default_value = "1", value_parser = positive::<NonZeroU32>)]
    effort: NonZeroU32,
    /// Stop the solver if one query takes this long
    #[arg(long, value_name = "SECONDS", default_value = "60", value_parser = positive::<NonZeroU64>)]
    timeout: NonZeroU64,
    /// Keep verdicts here [default: `nir-rules` in the user's cache directory]
    #[arg(long, value_name = "DIR")]
    cache: Option<PathBuf>,
    /// Neither read nor keep verdicts
    #[arg(long, conflicts_with = "cache")]
    no_cache: bool,
}

/// Parses one of the `NonZero` types, with a message for users.
pub fn positive<T: std::str::FromStr>(text: &str) -> Result<T, &'static str> {
    text.parse().map_err(|_| "expected a whole number from 1 up, of a sensible size")
}

/// A prover that Ctrl-C does not stop in the middle of a cache entry.
pub struct GuardedProver {
    pub prover: Arc<Prover>,
    _closer: Guarded<CacheCloser>,
}

struct CacheCloser(Arc<Prover>);

impl Drop for CacheCloser {
    fn drop(&mut self) {
        self.0.close_cache();
    }
}

impl ProverOptions {
    /// Fails if a query could not be written.
    pub fn finish(&self, prover: &Prover) -> Outcome {
        let failure = self.dump_smt.as_deref().zip(prover.solver().and_then(Solver::dump_error));
        failure.map_or(Ok(()), |(folder, error)| Err(Failure::cannot("write in", folder, error)))
    }

    pub fn prover(&self) -> Outcome<GuardedProver> {
        let mut prover = Prover::default();
        prover.set_effort(self.effort);
        if !self.no_solver {
            let program = self.solver.as_deref().unwrap_or(Path::new("z3"));
            match Solver::start(program, Duration::from_secs(self.timeout.get())) {
                Ok(mut solver) => {
                    if !self.only_z3 {
                        solver.add_others();
                    }
                    if let Some(folder) = &self.dump_smt {
                        solver.dump_queries(folder).map_err(|error| Failure::cannot("write in", folder, &error))?;
                    }
                    prover.set_solver(solver);
                }
                Err(error) if self.solver.is_some() || self.dump_smt.is_some() => return Err(Failure::error(error)),
                Err(error) => writeln!(
                    io::stderr(),
                    "warning: {error}\nnote: most proofs need it; get Z3 with `pip install z3-solver`, and put it on \
                     the PATH or name it with `--solver`"
                )?,
            }
        }
        if let Some(given) = &self.cache {
            prover.set_cache(given).map_err(|error| Failure::cannot("keep verdicts in", given, &error))?;
        } else if let Some(usual) = dirs::cache_dir().filter(|_| !self.no_cache && self.dump_smt.is_none())
            && let Err(error) = prover.set_cache(usual.join("nir-rules"))
        {
            writeln!(io::stderr(), "warning: cannot keep verdicts in `{}`: {error}", usual.display())?;
        }
        let prover = Arc::new(prover);
        let _closer = Guarded::new(|| Outcome::Ok(CacheCloser(Arc::clone(&prover))))?;
        Ok(GuardedProver { prover, _closer })
    }
}
