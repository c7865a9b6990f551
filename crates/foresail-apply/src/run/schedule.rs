//! Runs tasks on threads of their own, each after those that it waits for.

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Condvar, Mutex, PoisonError};
use std::task::Poll;
use std::time::{Duration, Instant};

use foresail_runtime::lock;

const LATER: Duration = Duration::from_millis(500);

/// What a task tells those that wait for it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) enum Verdict {
    Clear,
    /// They must not go on, for this reason.
    Obstacle(String),
}

impl Verdict {
    fn obstacle(&self) -> Option<&String> {
        if let Self::Obstacle(reason) = self { Some(reason) } else { None }
    }
}

pub(super) struct Turn {
    pub task: usize,
    /// The first of the tasks that it waits for to have gone wrong.
    pub obstacle: Option<String>,
    /// Since when it could run.
    pub since: Instant,
}

struct State {
    queue: VecDeque<(Turn, Instant)>,
    unmet: Vec<usize>,
    verdicts: Vec<Option<Verdict>>,
    running: usize,
}

/// `work` is pending to be called again later, which frees its thread meanwhile: two processes that wait for each
/// other's tasks could otherwise fill all of theirs. A task has no verdict if it is in a cycle or waits for one.
pub(super) fn run(
    waits_for: &[Vec<usize>],
    threads: usize,
    work: impl Fn(&Turn) -> Poll<Verdict> + Sync,
) -> Vec<Option<Verdict>> {
    let dependents = reversed(waits_for);
    let turn = |task, obstacle| (Turn { task, obstacle, since: Instant::now() }, Instant::now());
    let queue = (0..waits_for.len()).filter(|&task| waits_for[task].is_empty()).map(|task| turn(task, None)).collect();
    let unmet = waits_for.iter().map(Vec::len).collect();
    let state = Mutex::new(State { queue, unmet, verdicts: vec![None; waits_for.len()], running: 0 });
    let changed = Condvar::new();

    let serve = || {
        while let Some(own) = take(&state, &changed) {
            let panicked = |_| Poll::Ready(Verdict::Obstacle("an internal error".into()));
            let answer = catch_unwind(AssertUnwindSafe(|| work(&own))).unwrap_or_else(panicked);
            let state = &mut *lock(&state);
            state.running -= 1;
            changed.notify_all();
            let Poll::Ready(verdict) = answer else {
                state.queue.push_back((own, Instant::now() + LATER));
                continue;
            };
            state.verdicts[own.task] = Some(verdict);
            for &dependent in &dependents[own.task] {
                state.unmet[dependent] -= 1;
                if state.unmet[dependent] == 0 {
                    let obstacle = waits_for[dependent]
                        .iter()
                        .find_map(|&earlier| state.verdicts[earlier].as_ref()?.obstacle().cloned());
                    state.queue.push_back(turn(dependent, obstacle));
                }
            }
        }
    };
    std::thread::scope(|scope| {
        // With fewer threads than were asked for, it only takes longer.
        let spawn = |_: &usize| {
            std::thread::Builder::new()
                .stack_size(foresail_helm::Limits::default().stack_size())
                .spawn_scoped(scope, serve)
                .is_ok()
        };
        if (0..threads.min(waits_for.len())).take_while(spawn).count() == 0 {
            serve();
        }
    });
    state.into_inner().unwrap_or_else(PoisonError::into_inner).verdicts
}

/// `work` on each of `items`, side by side.
pub(super) fn map<T: Sync, R: Send>(items: &[T], threads: usize, work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    let results: Vec<Mutex<Option<R>>> = items.iter().map(|_| Mutex::new(None)).collect();
    run(&vec![Vec::new(); items.len()], threads, |turn| {
        *lock(&results[turn.task]) = Some(work(&items[turn.task]));
        Poll::Ready(Verdict::Clear)
    });
    results.iter().map(|result| lock(result).take().expect("only a panic leaves a task without a result")).collect()
}

pub(super) fn reversed(edges: &[Vec<usize>]) -> Vec<Vec<usize>> {
    let mut reversed = vec![Vec::new(); edges.len()];
    edges.iter().enumerate().for_each(|(from, to)| to.iter().for_each(|&to| reversed[to].push(from)));
    reversed
}

/// The next turn that is due; none once there will be no more.
fn take(state: &Mutex<State>, changed: &Condvar) -> Option<Turn> {
    let mut state = lock(state);
    loop {
        if let Some(at) = state.queue.iter().position(|(_, due)| *due <= Instant::now()) {
            state.running += 1;
            return state.queue.remove(at).map(|(turn, _)| turn);
        }
        if state.queue.is_empty() && state.running == 0 {
            return None;
        }
        state = changed.wait_timeout(state, LATER / 2).unwrap_or_else(PoisonError::into_inner).0;
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicBool, Ordering};

    use super::*;

    #[test]
    fn a_failure_reaches_only_dependents_and_a_cycle_never_runs() {
        let waits_for = [vec![], vec![0], vec![1], vec![], vec![5], vec![4]];
        let verdicts = run(&waits_for, 3, |turn| {
            let obstacle = if turn.task == 0 { Some("broken".into()) } else { turn.obstacle.clone() };
            Poll::Ready(obstacle.map_or(Verdict::Clear, Verdict::Obstacle))
        });
        let broken = || Some(Verdict::Obstacle("broken".to_owned()));
        assert_eq!(verdicts, [broken(), broken(), broken(), Some(Verdict::Clear), None, None]);
    }

    #[test]
    fn a_task_that_waits_leaves_its_thread_to_others() {
        let has_run = AtomicBool::new(false);
        let verdicts = run(&[vec![], vec![]], 1, |turn| {
            has_run.fetch_or(turn.task == 1, Ordering::SeqCst);
            if has_run.load(Ordering::SeqCst) { Poll::Ready(Verdict::Clear) } else { Poll::Pending }
        });
        assert_eq!(verdicts, [Some(Verdict::Clear), Some(Verdict::Clear)]);
    }
}
