//! Work on many shaders: on all cores, with results in order, and with only a window of files in memory.

use std::collections::VecDeque;
use std::fmt::Write;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use indicatif::{HumanCount, ProgressBar, ProgressFinish, ProgressState, ProgressStyle};
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::files::walk::Shader;
use crate::output::failure::{Failure, Outcome};

/// How far each thread may run ahead of the oldest unfinished file. It may always have one file.
const FILES_PER_THREAD: usize = 32;
const BYTES_PER_THREAD: u64 = 4 << 20;

/// As much as a main thread has.
const STACK_BYTES: usize = 8 << 20;

#[derive(clap::Args)]
pub struct Jobs {
    /// The number of threads [default: one for each core]
    #[arg(short, long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    jobs: Option<u16>,
}

impl Jobs {
    pub fn pool(&self) -> Outcome<ThreadPool> {
        let pool = ThreadPoolBuilder::new().num_threads(self.jobs.unwrap_or(0).into()).stack_size(STACK_BYTES).build();
        pool.map_err(|error| Failure::Error(format!("cannot start threads: {error}")))
    }
}

pub struct Batch {
    /// Without one, the work is done on the calling thread.
    pool: Option<ThreadPool>,
    bar: ProgressBar,
    functions: Arc<AtomicU64>,
    /// Whether work on a shader starts only once the result of the one before is taken.
    pub takes_turns: bool,
}

impl Batch {
    pub fn new(jobs: &Jobs) -> Outcome<Batch> {
        Ok(Batch { pool: Some(jobs.pool()?), ..Batch::without_threads() })
    }

    /// For one piece of work that does not split. Threads would take longer to start than a module to optimise.
    pub fn without_threads() -> Batch {
        Batch { pool: None, bar: ProgressBar::hidden(), functions: Arc::default(), takes_turns: false }
    }

    /// Shows a bar until the batch is dropped, if standard error is a terminal. Only then are `files` counted.
    pub fn show_progress(&mut self, files: impl Iterator) {
        let functions = Arc::clone(&self.functions);
        let style = ProgressStyle::with_template("{wide_bar} {human_pos}/{human_len} files, {functions}, {elapsed}");
        let style = style.expect("the template is valid").with_key(
            "functions",
            move |_: &ProgressState, out: &mut dyn Write| {
                let _ = write!(out, "{} functions", HumanCount(functions.load(Ordering::Relaxed)));
            },
        );
        self.bar = ProgressBar::no_length().with_style(style).with_finish(ProgressFinish::AndClear);
        if !self.bar.is_hidden() {
            self.bar.set_length(files.count() as u64);
            self.bar.enable_steady_tick(Duration::from_millis(100));
        }
    }

    pub fn count_function(&self) {
        self.functions.fetch_add(1, Ordering::Relaxed);
    }

    /// [`Failure::record`], above the bar.
    pub fn record(&self, failure: Failure, gravest: &mut Outcome) {
        self.bar.suspend(|| failure.record(gravest));
    }

    /// Does `work` for each shader on the pool, where it may split further, and hands the results to `take` in the
    /// shaders' order. Only an error from `take` ends the run.
    pub fn run<T: Send>(
        &self,
        mut shaders: impl Iterator<Item = Outcome<Shader>>,
        work: impl Fn(Shader) -> Outcome<T> + Sync,
        mut take: impl FnMut(Outcome<T>) -> Outcome,
    ) -> Outcome {
        let Some(pool) = &self.pool else { return shaders.try_for_each(|shader| take(shader.and_then(&work))) };
        let (work, threads) = (&work, pool.current_num_threads());
        let has_room = |files: usize, bytes: u64| {
            let is_small = files < threads * FILES_PER_THREAD && bytes < threads as u64 * BYTES_PER_THREAD;
            if self.takes_turns { files == 0 } else { files < threads || is_small }
        };
        pool.in_place_scope_fifo(|scope| {
            let (mut window, mut window_bytes) = (VecDeque::new(), 0);
            loop {
                while has_room(window.len(), window_bytes)
                    && let Some(shader) = shaders.next()
                {
                    let (sender, receiver) = mpsc::sync_channel(1);
                    let bytes = shader.as_ref().map_or(0, |shader| shader.bytes);
                    // The receiver is gone only if the run has ended.
                    scope.spawn_fifo(move |_| drop(sender.send(shader.and_then(work))));
                    window.push_back((receiver, bytes));
                    window_bytes += bytes;
                }
                let Some((receiver, bytes)) = window.pop_front() else { return Ok(()) };
                // No result comes after a panic, which the scope passes on.
                take(receiver.recv().map_err(|_| Failure::Shown)?)?;
                window_bytes -= bytes;
                self.bar.inc(1);
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;
    use std::sync::Barrier;

    use super::*;

    fn shader(index: usize, bytes: u64) -> Outcome<Shader> {
        Ok(Shader { path: "".into(), name: index.to_string(), relative: "".into(), bytes })
    }

    /// The most files that are ever started and not yet taken.
    fn widest_window(bytes: u64) -> usize {
        let (started, mut taken, mut widest) = (Cell::new(0), 0_usize, 0);
        let shaders = (0..1000).map(|index| shader(index, bytes)).inspect(|_| started.set(started.get() + 1));
        let take = |name: Outcome<String>| {
            assert_eq!(name, Ok(taken.to_string()));
            widest = widest.max(started.get() - taken);
            taken += 1;
            Ok(())
        };
        Batch::new(&Jobs { jobs: Some(3) }).unwrap().run(shaders, |shader| Ok(shader.name), take).unwrap();
        assert_eq!(taken, 1000);
        widest
    }

    #[test]
    fn results_come_in_order_through_a_bounded_window() {
        assert_eq!(widest_window(10), 3 * FILES_PER_THREAD);
        assert_eq!(widest_window(1 << 30), 3);
    }

    #[test]
    fn files_are_worked_on_at_once() {
        let barrier = Barrier::new(3);
        let mut leaders = 0;
        let work = |_| Ok(barrier.wait().is_leader());
        let take = |is_leader: Outcome<bool>| is_leader.map(|is_leader| leaders += usize::from(is_leader));
        Batch::new(&Jobs { jobs: Some(3) }).unwrap().run((0..3).map(|index| shader(index, 1)), work, take).unwrap();
        assert_eq!(leaders, 1);
    }
}
