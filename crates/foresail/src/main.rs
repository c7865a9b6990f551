//! The `foresail` command.

mod cli;
mod commands;
mod config;
mod exit;
mod flags;
mod output;
mod run;

use std::process::ExitCode;

use clap::Parser;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Templates recurse on the stack, up to their own limits. Only the pages that are touched cost memory.
const STACK_SIZE: usize = 256 << 20;

fn main() -> ExitCode {
    let command = cli::Cli::parse().command;
    let worker = std::thread::Builder::new().stack_size(STACK_SIZE).spawn(|| command.run());
    let result = worker.map_err(anyhow::Error::from).and_then(|worker| {
        worker.join().unwrap_or_else(|_| Err(anyhow::anyhow!("internal error; please report it with its input")))
    });
    exit::status(result)
}
