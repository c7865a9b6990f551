//! Runs tasks on threads of their own, each after those that it waits for.

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Condvar, Mutex, PoisonError};
use std::time::{Duration, Instant};

use crate::guard::lock;

const LATER: Duration = Duration::from_millis(500);

/// Whether what waits for a task may go on, and if not, why.
pub(super) type Verdict = Result<(), String>;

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

/// `work` gives none to be called again later, which frees its thread meanwhile: two processes that wait for each
/// other's tasks could otherwise fill all of theirs. A task has no verdict if it is in a cycle or waits for one.
pub(super) fn run(
    waits_for: &[Vec<usize>],
    threads: usize,
    work: impl Fn(&Turn) -> Option<Verdict> + Sync,
) -> Vec<Option<Verdict>> {
    let dependents = super::order::reversed(waits_for);
    let turn = |task, obstacle| (Turn { task, obstacle, since: Instant::now() }, Instant::now());
    let queue = (0..waits_for.len()).filter(|&task| waits_for[task].is_empty()).map(|task| turn(task, None)).collect();
    let (unmet, verdicts) = (waits_for.iter().map(Vec::len).collect(), vec![None; waits_for.len()]);
    let (state, changed) = (Mutex::new(State { queue, unmet, verdicts, running: 0 }), Condvar::new());

    let serve = || {
        while let Some(own) = take(&state, &changed) {
            let verdict =
                catch_unwind(AssertUnwindSafe(|| work(&own))).unwrap_or(Some(Err("an internal error".into())));
            let state = &mut *lock(&state);
            state.running -= 1;
            changed.notify_all();
            if verdict.is_none() {
                state.queue.push_back((own, Instant::now() + LATER));
                continue;
            }
            state.verdicts[own.task] = verdict;
            for &dependent in &dependents[own.task] {
                state.unmet[dependent] -= 1;
                if state.unmet[dependent] == 0 {
                    let obstacle =
                        waits_for[dependent].iter().find_map(|&earlier| state.verdicts[earlier].clone()?.err());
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
            Some(if turn.task == 0 { Err("broken".into()) } else { turn.obstacle.clone().map_or(Ok(()), Err) })
        });
        let broken = || Some(Err("broken".to_owned()));
        assert_eq!(verdicts, [broken(), broken(), broken(), Some(Ok(())), None, None]);
    }

    #[test]
    fn a_task_that_waits_leaves_its_thread_to_others() {
        let has_run = AtomicBool::new(false);
        let verdicts = run(&[vec![], vec![]], 1, |turn| {
            has_run.fetch_or(turn.task == 1, Ordering::SeqCst);
            has_run.load(Ordering::SeqCst).then_some(Ok(()))
        });
        assert_eq!(verdicts, [Some(Ok(())), Some(Ok(()))]);
    }
}
