//! The cache on disk.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use foresail_source::{Cache, Usage};

use crate::rig::*;
use crate::server::Server;

const DAY: Duration = Duration::from_secs(24 * 3600);

fn files(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    entries.flat_map(|path| if path.is_dir() { files(&path) } else { vec![path] }).collect()
}

#[test]
fn any_damaged_file_is_replaced() {
    let server = Server::start(repository);
    let machine = Machine::new();
    let run = || machine.get_all(["1.0.0", "1.x"].map(|version| web(&server.url(), version)));
    let expected = run();
    let cached = files(machine.home.path());
    assert_eq!(cached.len(), 6);
    for file in cached {
        let sound = fs::read(&file).unwrap();
        let mut damaged = sound.clone();
        damaged[sound.len() - 8] ^= 1;
        fs::write(&file, damaged).unwrap();
        assert_eq!((run(), fs::read(&file).unwrap()), (expected.clone(), sound));
    }
}

#[test]
fn runs_can_share_it_while_it_is_pruned() {
    let server = Server::start(repository);
    let machine = Machine::new();
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| {
                for _ in 0..10 {
                    assert_eq!(machine.get(web(&server.url(), "1.0.0")).unwrap(), "Chart.yaml=1.0.0");
                    Cache::new(&machine.home.path().join("cache")).prune(Duration::ZERO).unwrap();
                }
            });
        }
    });
}

#[test]
fn a_run_does_without_one_that_cannot_be_written() {
    let server = Server::start(repository);
    let mut machine = Machine::new();
    machine.options.cache_dir = Some(machine.write("file", "").join("cache"));
    assert_eq!(machine.get(web(&server.url(), "1.0.0")).unwrap(), "Chart.yaml=1.0.0");
}

#[test]
fn pruning_spares_what_was_used_lately() {
    let server = Server::start(repository);
    let machine = Machine::new();
    let cache = Cache::new(&machine.home.path().join("cache"));
    assert_eq!(cache.info().unwrap(), Usage::default());
    machine.get_all(["1.0.0", "1.1.0"].map(|version| web(&server.url(), version)));
    let foreign = machine.write("cache/notes", "");
    let all = files(machine.home.path());
    assert_eq!(cache.info().unwrap().bytes, all.iter().map(|file| file.metadata().unwrap().len()).sum::<u64>());
    for file in all {
        fs::File::options().write(true).open(file).unwrap().set_modified(SystemTime::now() - 2 * DAY).unwrap();
    }
    machine.get(web(&server.url(), "1.0.0")).unwrap();
    assert_eq!((cache.prune(DAY).unwrap().downloads, cache.info().unwrap().downloads), (2, 1));
    assert_eq!(machine.get_offline(web(&server.url(), "1.x")).unwrap(), "Chart.yaml=1.0.0");
    cache.prune(Duration::ZERO).unwrap();
    assert_eq!(files(machine.home.path()), [foreign]);
}
