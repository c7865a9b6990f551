//! A diff, in the format that was asked for.

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::{Args, ValueEnum};
use foresail_diff::{Diff, Problem, Verdict};
use foresail_report::{Colour, Links, Markdown};

use super::{note, one_line, print};
use crate::exit::Outcome;

#[derive(Clone, Copy, Default, ValueEnum)]
enum Format {
    #[default]
    Text,
    Markdown,
    Html,
    Json,
    Junit,
}

/// The flags of `diff` and `report`.
#[derive(Args)]
pub(crate) struct ReportFlags {
    /// How to print the diff
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    /// A minijinja template for `--format markdown`
    #[arg(long, value_name = "FILE")]
    template: Option<PathBuf>,
    /// Exit with 3 if anything changes
    #[arg(long)]
    exit_code: bool,
}

impl ReportFlags {
    pub(crate) fn print(&self, diff: &Diff) -> Result<Outcome> {
        match self.format {
            Format::Text => print_text(diff),
            Format::Markdown => print(for_log(self.markdown(diff)?)),
            Format::Html => print(foresail_report::html(diff, &Links::default())),
            Format::Json => print(foresail_report::json(diff)),
            Format::Junit => print(for_log(foresail_report::junit::of_diff(diff))),
        }?;
        Ok(match diff.verdict {
            Verdict::Broken => Outcome::Failed,
            Verdict::None => Outcome::Fine,
            _ if self.exit_code => Outcome::Changed,
            _ => Outcome::Fine,
        })
    }

    fn markdown(&self, diff: &Diff) -> Result<String> {
        let Some(path) = &self.template else { return Ok(Markdown::default().render(diff)) };
        let name = path.display().to_string();
        let template = std::fs::read_to_string(path).with_context(|| format!("can't read the template `{name}`"))?;
        Ok(Markdown::default().render_with(diff, &name, &template)?)
    }
}

/// Prints the diff for a person, in colour on a terminal.
pub(crate) fn print_text(diff: &Diff) -> Result<()> {
    let colour = match anstream::AutoStream::choice(&std::io::stdout()) {
        anstream::ColorChoice::Never => Colour::Never,
        _ => Colour::Always,
    };
    print(for_log(foresail_report::text(diff, colour)))
}

/// Standard output that an Actions runner may be reading must hold no command for it. A file gets the text as it is.
fn for_log(text: String) -> String {
    let is_file = std::fs::metadata("/dev/stdout").is_ok_and(|metadata| metadata.is_file());
    if std::env::var_os("GITHUB_ACTIONS").is_some() && !is_file {
        foresail_report::defuse_workflow_commands(&text)
    } else {
        text
    }
}

/// Prints diagnostics whose files are not at hand, the worst last.
pub(crate) fn print_problems<'a>(problems: impl DoubleEndedIterator<Item = &'a Problem>) {
    let mut texts: Vec<String> = problems.rev().map(Problem::to_string).collect();
    texts.dedup();
    texts.iter().for_each(|text| note(text.lines().map(|line| one_line(line) + "\n").collect::<String>()));
}
