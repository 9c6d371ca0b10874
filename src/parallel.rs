//! Spreads work over threads.

use std::thread;

/// Runs `work` on each item, on all cores. The results are in the order of the items.
pub fn for_each<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    /// Fewer items than this are not worth a thread.
    const LEAST_SHARE: usize = 16;
    let share = items
        .len()
        .div_ceil(thread::available_parallelism().map_or(1, usize::from))
        .max(LEAST_SHARE);
    let run = |share: &[T]| share.iter().map(&work).collect::<Vec<R>>();
    thread::scope(|scope| {
        let start = |share| {
            thread::Builder::new()
                .stack_size(8 << 20)
                .spawn_scoped(scope, move || run(share))
        };
        let started: Vec<_> = items
            .chunks(share)
            .map(|share| start(share).map_err(|_| share))
            .collect();
        let results = started.into_iter().map(|started| match started {
            Ok(thread) => thread
                .join()
                .unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
            Err(share) => run(share),
        });
        results.flatten().collect()
    })
}
