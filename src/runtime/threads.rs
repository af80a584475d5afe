//! Scoped threads for large jobs. There is no pool, because a pool does not survive `fork`.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex};
use std::thread::ScopedJoinHandle;
use std::time::{Duration, Instant};

use super::{interrupt, settings};
use crate::Result;

/// The minimum number of rows that amortizes starting a thread.
pub const MIN_CHUNK_LEN: usize = 1 << 17;
/// The maximum chunk length, which bounds the latency of interrupts.
const MAX_CHUNK_LEN: usize = 1 << 23;
/// How long the caller polls for the last worker before it sleeps. Waking from sleep can take as
/// long as a short job.
const MAX_SPIN_TIME: Duration = Duration::from_micros(300);

/// Returns the chunk length for `len` rows. It is a multiple of 64, the rows of one mask word.
pub fn compute_chunk_len(len: usize) -> usize {
    compute_chunk_len_for_work(len, len)
}

/// Returns the chunk length, a multiple of 64, for `len` items that cost as much as `work` rows.
pub fn compute_chunk_len_for_work(len: usize, work: usize) -> usize {
    len.div_ceil(count_chunks(work)).max(1).next_multiple_of(64)
}

/// Returns the number of chunks for a job that costs as much as `work` rows.
pub fn count_chunks(work: usize) -> usize {
    work.div_ceil(MAX_CHUNK_LEN).max(1).next_multiple_of(count_threads(work))
}

/// Returns the number of threads to use for `len` rows, which is at least 1.
pub fn count_threads(len: usize) -> usize {
    if len < 2 * MIN_CHUNK_LEN {
        1
    } else {
        settings::get_settings().threads.min(len / MIN_CHUNK_LEN)
    }
}

/// Splits `0..len` into ranges of `chunk_len`, of which the last may be shorter.
pub fn split_range(len: usize, chunk_len: usize) -> impl Iterator<Item = Range<usize>> + Send {
    (0..len).step_by(chunk_len).map(move |start| start..len.min(start + chunk_len))
}

/// Runs `work` on each task, and returns the results in task order or the first error. `len` is the
/// cost of the entire job in rows, and determines the thread count.
pub fn map_tasks<T: Send, R: Send>(
    len: usize,
    tasks: impl IntoIterator<Item = T>,
    work: impl Fn(T) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    if len < 2 * MIN_CHUNK_LEN {
        return tasks.into_iter().map(work).collect();
    }
    let tasks: Vec<T> = tasks.into_iter().collect();
    let mut results: Vec<Option<R>> = tasks.iter().map(|_| None).collect();
    let n_threads = count_threads(len).min(tasks.len());
    let queue = Mutex::new(tasks.into_iter().zip(&mut results));
    run_workers(n_threads, &|| {
        let next = queue.lock().expect("the task queue mutex is not poisoned").next();
        let Some((task, result)) = next else { return Ok(false) };
        *result = Some(work(task)?);
        Ok(true)
    })?;
    Ok(results.into_iter().flatten().collect())
}

/// Runs `work` on each task, in parallel if `len` rows justify it, and returns the first error.
pub fn for_each<T: Send>(
    len: usize,
    tasks: impl IntoIterator<Item = T>,
    work: impl Fn(T) -> Result<()> + Sync,
) -> Result<()> {
    map_tasks(len, tasks, work).map(drop)
}

/// Runs `first` and `second`, in parallel if `len` rows justify it. `first` usually stays on this
/// thread.
pub fn join(
    len: usize,
    mut first: impl FnMut() -> Result<()> + Send,
    mut second: impl FnMut() -> Result<()> + Send,
) -> Result<()> {
    let tasks: [&mut (dyn FnMut() -> Result<()> + Send); 2] = [&mut first, &mut second];
    for_each(len, tasks, |task| task())
}

/// Calls `fill` with the start index and the contents of each chunk of `output`, in parallel.
pub fn fill_chunks<T: Send>(
    output: &mut [T],
    fill: impl Fn(usize, &mut [T]) -> Result<()> + Sync,
) -> Result<()> {
    let (len, chunk_len) = (output.len(), compute_chunk_len(output.len()));
    let chunks = (0..).step_by(chunk_len).zip(output.chunks_mut(chunk_len));
    for_each(len, chunks, |(start, chunk)| fill(start, chunk))
}

/// Calls `work` on corresponding chunks of `input` and `output`, which must have equal lengths.
pub fn zip_chunks<A: Sync, B: Send>(
    input: &[A],
    output: &mut [B],
    work: impl Fn(&[A], &mut [B]) + Sync,
) -> Result<()> {
    fill_chunks(output, |start, output| {
        work(&input[start..][..output.len()], output);
        Ok(())
    })
}

/// Calls `step` on `n_threads` threads, this one included, until it returns false or fails.
fn run_workers(n_threads: usize, step: &(dyn Fn() -> Result<bool> + Sync)) -> Result<()> {
    let cancelled = Arc::new(AtomicBool::new(false));
    let failure = Mutex::new(None);
    // Nested jobs run on the thread of their task.
    let mut settings = settings::get_settings();
    if n_threads > 1 {
        settings.threads = 1;
    }
    let fail = |error| {
        failure.lock().expect("the error mutex is not poisoned").get_or_insert(error);
        cancelled.store(true, Ordering::Relaxed);
    };
    let run = || {
        while !cancelled.load(Ordering::Relaxed) {
            match interrupt::check_pending().and_then(|()| settings.apply(step)) {
                Ok(true) => {}
                Ok(false) => break,
                Err(error) => fail(error),
            }
        }
    };
    std::thread::scope(|scope| {
        // Nothing is sent: the channel disconnects when the last worker ends.
        let (sender, receiver) = mpsc::channel::<()>();
        let spawn_worker = |_| {
            let (sender, cancelled, run) = (sender.clone(), &cancelled, &run);
            // If a thread cannot be spawned, the others process its tasks.
            let worker = std::thread::Builder::new().spawn_scoped(scope, move || {
                let _sender = sender;
                interrupt::register_worker(cancelled.clone());
                run();
            });
            worker.ok()
        };
        let workers: Vec<_> = (1..n_threads).filter_map(spawn_worker).collect();
        drop(sender);
        run();
        let start = Instant::now();
        while !workers.iter().all(ScopedJoinHandle::is_finished) && start.elapsed() < MAX_SPIN_TIME
        {
            std::thread::yield_now();
        }
        // Only this thread can see Ctrl-C, so it polls while a worker finishes a long task.
        while receiver.recv_timeout(interrupt::HOOK_INTERVAL) == Err(RecvTimeoutError::Timeout)
            && !cancelled.load(Ordering::Relaxed)
        {
            interrupt::check_pending().unwrap_or_else(fail);
        }
    });
    failure.into_inner().expect("the error mutex is not poisoned").map_or(Ok(()), Err)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Error;
    use crate::testing::run_on_every_back_end;

    #[test]
    fn results_preserve_task_order() {
        run_on_every_back_end(|| {
            let doubled = map_tasks(100 * MIN_CHUNK_LEN, 0..100, |task| Ok(2 * task)).unwrap();
            assert!(doubled.into_iter().eq((0..200).step_by(2)));
        });
    }

    #[test]
    fn first_error_is_propagated() {
        run_on_every_back_end(|| {
            let fail = |task| if task == 7 { Err(Error::OutOfMemory) } else { Ok(()) };
            assert!(matches!(for_each(100 * MIN_CHUNK_LEN, 0..100, fail), Err(Error::OutOfMemory)));
        });
    }
}
