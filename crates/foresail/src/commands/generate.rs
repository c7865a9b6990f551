//! What is made from the definitions of the command line and of `foresail.yaml`.

use anyhow::Result;
use clap::{Args, Command};

use crate::exit::Outcome;
use crate::output;

/// Print the completion script for a shell
#[derive(Args)]
#[command(after_help = "\
Examples:
  foresail completions bash > ~/.local/share/bash-completion/completions/foresail")]
pub(crate) struct Completions {
    /// The shell
    shell: clap_complete::Shell,
}

pub(crate) fn completions(arguments: Completions, mut command: Command) -> Result<Outcome> {
    let mut script = Vec::new();
    clap_complete::generate(arguments.shell, &mut command, "foresail", &mut script);
    output::print(script).map(|()| Outcome::Fine)
}

/// One page, with a section for each command.
pub(crate) fn man(command: Command) -> Result<Outcome> {
    let mut page = Vec::new();
    let whole = clap_mangen::Man::new(command.clone());
    whole.render_title(&mut page)?;
    whole.render_name_section(&mut page)?;
    whole.render_synopsis_section(&mut page)?;
    whole.render_description_section(&mut page)?;
    for subcommand in command.get_subcommands() {
        let help =
            subcommand.clone().bin_name(format!("foresail {}", subcommand.get_name())).render_long_help().to_string();
        let lines: String = help.lines().map(|line| format!("\\&{}\n", line.replace('\\', "\\e"))).collect();
        page.extend(format!(".SH \"FORESAIL {}\"\n.nf\n{lines}.fi\n", subcommand.get_name().to_uppercase()).bytes());
    }
    whole.render_extra_section(&mut page)?;
    output::print(page).map(|()| Outcome::Fine)
}

pub(crate) fn schema() -> Result<Outcome> {
    output::print(serde_json::to_string_pretty(&foresail_workspace::config_schema())? + "\n").map(|()| Outcome::Fine)
}
