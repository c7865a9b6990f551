//! The `foresail` command. It parses flags, calls `foresail-workspace` or `foresail-apply`, and prints.

mod cli;
mod commands;
mod errors;
mod exit;
mod flags;
mod output;

use std::process::ExitCode;

use anyhow::Context;
use clap::Parser;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    let cli::Cli { command, verbose } = cli::Cli::parse();
    if verbose {
        output::verbose::turn_on();
    }
    let worker =
        std::thread::Builder::new().stack_size(foresail_helm::Limits::default().stack_size()).spawn(|| command.run());
    let result = worker.context("can't start a thread; raise the limit on memory or processes").and_then(|worker| {
        worker.join().unwrap_or_else(|_| Err(anyhow::anyhow!("internal error; please report it with its input")))
    });
    exit::status(result)
}
