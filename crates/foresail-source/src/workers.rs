use std::collections::VecDeque;
use std::sync::{Arc, Mutex};
use std::thread;

use foresail_runtime::lock;

/// Many, because most of them wait for a server, or for an index that another is downloading.
const MAX_THREADS: usize = 64;

type Job = Box<dyn FnOnce() + Send>;

/// Threads that exist only while there is work for them.
#[derive(Default)]
pub(crate) struct Workers(Arc<Mutex<Queue>>);

#[derive(Default)]
struct Queue {
    jobs: VecDeque<Job>,
    threads: usize,
}

impl Workers {
    pub(crate) fn run(&self, job: impl FnOnce() + Send + 'static) {
        let mut queue = lock(&self.0);
        queue.jobs.push_back(Box::new(job));
        if queue.threads < MAX_THREADS {
            queue.threads += 1;
            drop(queue);
            let shared = self.0.clone();
            if thread::Builder::new().name("fetch".into()).spawn(move || work(&shared)).is_err() {
                work(&self.0);
            }
        }
    }
}

fn work(shared: &Mutex<Queue>) {
    loop {
        let mut queue = lock(shared);
        let Some(job) = queue.jobs.pop_front() else {
            queue.threads -= 1;
            return;
        };
        drop(queue);
        job();
    }
}
