//! A diff, in the format that was asked for.

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, ValueEnum};
use foresail_diff::{Diff, Problem};
use foresail_forge::log;
use foresail_report::{Colour, Findings, Links, Markdown};
use foresail_workspace::text::one_line;
use foresail_workspace::{FailOn, Forecast};

use super::{diagnostics, note, print};
use crate::exit::Outcome;

#[derive(Clone, Copy, Default, ValueEnum)]
enum Format {
    #[default]
    Text,
    Markdown,
    Html,
    Json,
    Junit,
    Sarif,
    CodeQuality,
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
    /// The most bytes of `--format markdown`; the verdict and the worst finding stay
    #[arg(long, value_name = "N")]
    max_bytes: Option<usize>,
    /// Exit with 3 if anything changes
    #[arg(long)]
    exit_code: bool,
    /// The mildest verdict that exits with 1 [default: only what no longer renders]
    #[arg(long, value_name = "VERDICT", value_parser = PossibleValuesParser::new(FailOn::NAMES).try_map(|name| name.parse::<FailOn>()))]
    fail_on: Option<FailOn>,
}

impl ReportFlags {
    pub(crate) fn print(&self, diff: &Diff) -> Result<Outcome> {
        match self.format {
            Format::Text => print_text(diff),
            Format::Markdown => print(for_log(self.markdown(diff)?)),
            Format::Html => print(log::defuse_html(&foresail_report::html(diff, &Links::default()))),
            Format::Json => print(log::defuse_json(&foresail_report::json(diff))),
            Format::Junit => print(for_log(foresail_report::junit::of_diff(diff))),
            Format::Sarif => print(log::defuse_json(&Findings::of_diff(diff).sarif())),
            Format::CodeQuality => print(log::defuse_json(&Findings::of_diff(diff).code_quality())),
        }?;
        Ok(Outcome::of_diff(diff, self.fail_on, self.exit_code))
    }

    fn markdown(&self, diff: &Diff) -> Result<String> {
        let mut markdown = Markdown::default();
        markdown.limit = self.max_bytes;
        let Some(path) = &self.template else { return Ok(markdown.render(diff)) };
        let name = path.display().to_string();
        let template = std::fs::read_to_string(path).with_context(|| format!("can't read the template `{name}`"))?;
        Ok(markdown.render_with(diff, &name, &template)?)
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

/// Standard output that a CI runner may be reading must hold no command for it. A file gets the text as it is.
fn for_log(text: String) -> String {
    let is_file = std::fs::metadata("/dev/stdout").is_ok_and(|metadata| metadata.is_file());
    if log::has_reader() && !is_file { log::defuse(&text) } else { text }
}

/// Prints a diff's problems, the worst last.
pub(crate) fn print_problems(forecast: &Forecast) {
    let mut texts: Vec<String> = forecast.other_problems.iter().rev().map(Problem::to_string).collect();
    texts.dedup();
    texts.iter().for_each(|text| note(text.lines().map(|line| one_line(line) + "\n").collect::<String>()));
    diagnostics::print(&forecast.diagnostics, &*forecast.tree);
}
