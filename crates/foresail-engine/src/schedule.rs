//! Runs tasks on the pool as their prerequisites and downloads come in. Only the calling thread ever waits.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc;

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
        self.run_in_order(&vec![Vec::new(); items.len()], |task| work(&items[task]))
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
