//! Ending cleanly on Ctrl-C, a hang-up, or a request to end.
//!
//! A signal runs no destructors. So what must be cleaned up is held in a [`Guarded`], which the signal's thread drops
//! before it lets the signal end the process.

use std::io;
use std::process::{Child, Command, ExitStatus};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::time::Duration;

/// Every guarded value, the oldest first.
static GUARDED: Mutex<Vec<Weak<dyn Abandon>>> = Mutex::new(Vec::new());

/// A value that is dropped at the end of its scope, or else when the process is interrupted.
pub struct Guarded<T>(Arc<Mutex<Option<T>>>);

trait Abandon: Send + Sync {
    /// Drops the value. Whoever asks for it afterwards waits for the end of the process.
    fn abandon(&self);
}

impl<T: Send> Abandon for Mutex<Option<T>> {
    fn abandon(&self) {
        let mut value = lock(self);
        *value = None;
        std::mem::forget(value);
    }
}

impl<T: Send + 'static> Guarded<T> {
    /// No interruption comes between the making of the value and its guarding.
    pub fn new<E>(make: impl FnOnce() -> Result<T, E>) -> Result<Self, E> {
        let mut guarded = lock(&GUARDED);
        let value = Arc::new(Mutex::new(Some(make()?)));
        guarded.retain(|value| value.strong_count() > 0);
        guarded.push(Arc::downgrade(&value) as _);
        Ok(Guarded(value))
    }

    /// An interruption waits for `action`, so that must be brief.
    pub fn with<R>(&self, action: impl FnOnce(&mut T) -> R) -> R {
        action(lock(&self.0).as_mut().expect("an abandoned value stays locked"))
    }

    /// Like [`Guarded::with`], for the last use.
    pub fn finish<R>(self, action: impl FnOnce(T) -> R) -> R {
        let mut value = lock(&self.0);
        action(value.take().expect("an abandoned value stays locked"))
    }
}

impl<T> Drop for Guarded<T> {
    fn drop(&mut self) {
        // Under the lock, so that an interruption waits for it.
        *lock(&self.0) = None;
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

struct KilledOnDrop(Child);

impl Drop for KilledOnDrop {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

/// Runs a child that ends when this process is interrupted. A blocking wait would hold off the interruption.
pub fn run_guarded(command: &mut Command) -> io::Result<ExitStatus> {
    let child = Guarded::new(|| command.spawn().map(KilledOnDrop))?;
    loop {
        match child.with(|child| child.0.try_wait())? {
            Some(status) => return Ok(status),
            None => std::thread::sleep(Duration::from_millis(5)),
        }
    }
}

/// Starts the thread that waits for signals.
#[cfg(unix)]
pub fn watch() -> io::Result<()> {
    use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGXFSZ};

    let hang_up = (!may_ignore_hang_up()).then_some(SIGHUP);
    let mut signals = signal_hook::iterator::Signals::new([SIGINT, SIGQUIT, SIGTERM, SIGXFSZ].iter().chain(&hang_up))?;
    let wait = move || {
        // Once `SIGXFSZ` is caught, a write past the limit on file size fails as it does on a full disk.
        let Some(signal) = signals.forever().find(|&signal| signal != SIGXFSZ) else { return };
        let guarded = lock(&GUARDED);
        // These outlive the process, and with them their locks.
        let values: Vec<_> = guarded.iter().rev().filter_map(Weak::upgrade).collect();
        values.iter().for_each(|value| value.abandon());
        // A shell stops its script only if the child has died of the signal.
        let _ = signal_hook::low_level::emulate_default_handler(signal);
    };
    std::thread::Builder::new().spawn(wait).map(drop)
}

/// `nohup` starts a program with `SIGHUP` ignored, which a handler would undo. Only Linux tells safe code of that.
/// Elsewhere, a terminal on standard error rules it out, since `nohup` would have redirected that.
#[cfg(unix)]
fn may_ignore_hang_up() -> bool {
    use std::io::IsTerminal;

    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let ignored = status.lines().find_map(|line| u128::from_str_radix(line.strip_prefix("SigIgn:")?.trim(), 16).ok());
    ignored.map_or_else(|| !io::stderr().is_terminal(), |mask| mask >> (signal_hook::consts::SIGHUP - 1) & 1 == 1)
}

#[cfg(not(unix))]
pub fn watch() -> io::Result<()> {
    Ok(())
}
