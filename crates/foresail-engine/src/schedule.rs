//! Runs tasks on the pool as their prerequisites and downloads come in. Only the calling thread ever waits.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, mpsc};

use foresail_runtime::lock;

use crate::stop::{Step, Stop};
use crate::{Code, Diagnostic, Engine};

enum Event<T> {
    Ready(usize),
    Tried(usize, Step<T>),
}

impl Engine {
    /// Runs `work` on the pool, again after each download that it asks for.
    pub(crate) fn run<T: Send + 'static>(&self, work: impl Fn() -> Step<T> + Sync) -> Step<T> {
        self.run_all(&[()], |()| work()).pop().expect("each item has a result")
    }

    /// Runs `work` for each item, again after each download that it asks for.
    pub(crate) fn run_all<I: Sync, T: Send + 'static>(
        &self,
        items: &[I],
        work: impl Fn(&I) -> Step<T> + Sync,
    ) -> Vec<Step<T>> {
        // Most items are small and need no download, and waking this thread for each would cost as much as they do.
        let next = AtomicUsize::new(0);
        let tried = Mutex::new(Vec::with_capacity(items.len()));
        let attempt = || {
            let task = next.fetch_add(1, Ordering::Relaxed);
            let item = items.get(task)?;
            let result = contained(|| work(item));
            if let Err(Stop::Download(request)) = &result {
                self.downloads.prefetch(request);
            }
            Some((task, result))
        };
        self.pool.in_place_scope_fifo(|scope| {
            for _ in 0..self.threads().min(items.len()) {
                scope.spawn_fifo(|_| {
                    let mut share = Vec::from_iter(std::iter::from_fn(attempt));
                    lock(&tried).append(&mut share);
                });
            }
        });
        let mut tried = std::mem::take(&mut *lock(&tried));
        tried.sort_by_key(|(task, _)| *task);
        let waiting = tried.iter().filter(|(_, result)| matches!(result, Err(Stop::Download(_))));
        let waiting: Vec<usize> = waiting.map(|(task, _)| *task).collect();
        let late = self.run_in_order(&vec![Vec::new(); waiting.len()], |at| work(&items[waiting[at]]));
        waiting.into_iter().zip(late).for_each(|(task, result)| tried[task].1 = result);
        tried.into_iter().map(|(_, result)| result).collect()
    }

    /// Does two things that each hand work to the pool, so that neither leaves it idle between its rounds.
    pub fn side_by_side<A: Send, B>(&self, one: impl Fn() -> A + Sync, other: impl FnOnce() -> B) -> (A, B) {
        std::thread::scope(|scope| {
            let thread = std::thread::Builder::new().stack_size(foresail_helm::Limits::default().stack_size());
            match (self.threads() > 1).then(|| thread.spawn_scoped(scope, &one)) {
                Some(Ok(thread)) => {
                    let other = other();
                    (thread.join().unwrap_or_else(|panic| resume_unwind(panic)), other)
                }
                _ => (one(), other()),
            }
        })
    }

    /// As `run_all`, where task `i` starts after the tasks `prerequisites[i]`, which must form no cycle.
    pub(crate) fn run_in_order<T: Send + 'static>(
        &self,
        prerequisites: &[Vec<usize>],
        work: impl Fn(usize) -> Step<T> + Sync,
    ) -> Vec<Step<T>> {
        let mut unmet: Vec<usize> = prerequisites.iter().map(Vec::len).collect();
        let mut dependents = vec![Vec::new(); unmet.len()];
        for (task, needed) in prerequisites.iter().enumerate() {
            needed.iter().for_each(|&earlier| dependents[earlier].push(task));
        }
        let mut results: Vec<Option<Step<T>>> = unmet.iter().map(|_| None).collect();
        let (sender, events) = mpsc::channel();
        let work = &work;
        self.pool.in_place_scope_fifo(|scope| {
            let spawn = |task: usize| {
                let sender = sender.clone();
                scope.spawn_fifo(move |_| drop(sender.send(Event::Tried(task, contained(|| work(task))))));
            };
            (0..unmet.len()).filter(|&task| unmet[task] == 0).for_each(spawn);
            let mut running = unmet.len();
            while running > 0 {
                match events.recv().expect("this thread holds a sender") {
                    Event::Ready(task) => spawn(task),
                    Event::Tried(task, Err(Stop::Download(request))) => {
                        let wake = sender.clone();
                        self.downloads.start(*request, Box::new(move || drop(wake.send(Event::Ready(task)))));
                    }
                    Event::Tried(task, result) => {
                        results[task] = Some(result);
                        running -= 1;
                        for &dependent in &dependents[task] {
                            unmet[dependent] -= 1;
                            if unmet[dependent] == 0 {
                                spawn(dependent);
                            }
                        }
                    }
                }
            }
        });
        results.into_iter().flatten().collect()
    }
}

/// A bug met in one task fails that task alone.
pub(crate) fn contained<T>(work: impl FnOnce() -> Step<T>) -> Step<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| {
        let fault = Diagnostic::error(Code::Unsupported, "foresail met an internal error here");
        Err(fault.with_hint("please report it, with the input that caused it").into())
    })
}
