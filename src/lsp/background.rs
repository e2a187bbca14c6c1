//! What takes too long for a keystroke: the lints, after a pause in typing, and the prover, on save.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::mpsc::{self, Sender};
use std::sync::{Arc, Weak};
use std::thread;
use std::time::{Duration, Instant};

use rules_dsl::internal::model::Rule;
use rules_dsl::{Checked, FileId};
use rules_ide::{Diagnosed, Document};
use rules_prover::{Gate, Prover, Verdict};

use super::Event;
use crate::commands::prover_options::ProverOptions;
use crate::output::failure::Failure;

const PAUSE: Duration = Duration::from_millis(150);

pub struct Background {
    lints: Sender<LintJob>,
    proofs: Sender<ProofJob>,
}

struct LintJob {
    root: PathBuf,
    /// It is gone once a later edit has been checked.
    checked: Weak<Checked>,
    due: Instant,
}

struct ProofJob {
    checked: Arc<Checked>,
    file: FileId,
    edited_at: usize,
    proof_run: Weak<()>,
}

impl Background {
    pub fn start(proving: ProverOptions, events: &Sender<Event>) -> Background {
        let ((lints, lint_jobs), (proofs, proof_jobs)) = (mpsc::channel::<LintJob>(), mpsc::channel::<ProofJob>());
        let (linted, proved) = (events.clone(), events.clone());
        thread::spawn(move || lint_jobs.iter().filter_map(LintJob::run).try_for_each(|event| linted.send(event).ok()));
        thread::spawn(move || {
            let mut jobs = proof_jobs.iter().peekable();
            jobs.peek()?;
            let prover = proving.prover();
            if let Err(Failure::Error(message)) = &prover {
                proved.send(Event::Warning(format!("{message}; rules are only tested"))).ok()?;
            }
            jobs.for_each(|job| job.run(prover.as_ref().ok().map(|guarded| &*guarded.prover), &proved));
            Some(())
        });
        Background { lints, proofs }
    }

    /// A job that cannot be sent has lost its thread to a panic, which has been shown.
    pub fn lint(&self, root: PathBuf, checked: &Arc<Checked>) {
        let _ = self.lints.send(LintJob { root, checked: Arc::downgrade(checked), due: Instant::now() + PAUSE });
    }

    /// Proves the rules of a document, and gives up those of its last save.
    pub fn prove(&self, document: &mut Document, checked: Arc<Checked>, file: FileId) {
        document.proof_run = Arc::default();
        document.proofs = Diagnosed { sources: checked.set.sources.clone(), diagnostics: Vec::new() };
        let proof_run = Arc::downgrade(&document.proof_run);
        let _ = self.proofs.send(ProofJob { checked, file, edited_at: document.edited_at, proof_run });
    }
}

impl LintJob {
    fn run(self) -> Option<Event> {
        thread::sleep(self.due.saturating_duration_since(Instant::now()));
        let mut checked = Checked::clone(&*self.checked.upgrade()?);
        let known: HashSet<_> = checked.diagnostics.iter().map(|found| (found.code, found.span)).collect();
        if let Err(error) = nir_workbench::lint(&mut checked) {
            return Some(Event::Warning(format!("cannot lint `{}`: {error}", self.root.display())));
        }
        checked.diagnostics.retain(|found| !known.contains(&(found.code, found.span)));
        Some(Event::Linted(self.root, Diagnosed { sources: checked.set.sources, diagnostics: checked.diagnostics }))
    }
}

impl ProofJob {
    /// The rules near the last edit come first. Tests find most faults, so all rules are tested before any is solved.
    fn run(self, prover: Option<&Prover>, events: &Sender<Event>) {
        let set = &self.checked.set;
        let mut rules: Vec<&Rule> =
            set.rules().filter(|rule| rule.origin.span.file == self.file && rule.can_fire()).collect();
        rules.sort_by_key(|rule| (rule.origin.span.start as usize).abs_diff(self.edited_at));
        // One finding is enough for all iterations of a loop.
        let mut faulty = HashSet::new();
        for prover in [&Prover::default()].into_iter().chain(prover) {
            rules.retain(|rule| {
                if self.proof_run.strong_count() == 0 || faulty.contains(&rule.origin.span) {
                    return false;
                }
                let verdict = prover.prove(set, rule);
                let is_fault = matches!(verdict, Verdict::Refuted(_) | Verdict::Vacuous)
                    && !Gate::default().admits(rule, &verdict);
                if let Some(found) = verdict.diagnostic(set, rule).filter(|_| is_fault) {
                    faulty.insert(rule.origin.span);
                    // Nobody listens once the server is ending.
                    let _ = events.send(Event::Proved(self.proof_run.clone(), Box::new(found)));
                }
                matches!(verdict, Verdict::Tested(_))
            });
        }
    }
}
