use anyhow::Result;
use clap::Args;
use foresail_report::Explanation;
use foresail_workspace::text::did_you_mean;

use crate::errors::UsageError;
use crate::exit::Outcome;
use crate::output::{print, table};

/// Say what the code of a diagnostic or a risk means, with an example and the ways out
#[derive(Args)]
#[command(after_help = "Examples:\n  foresail explain immutable-field")]
pub(crate) struct Arguments {
    /// As it stands in a diagnostic's brackets [default: list them all]
    code: Option<String>,
}

pub(crate) fn run(Arguments { code }: Arguments) -> Result<Outcome> {
    let Some(code) = code else {
        let rows = Explanation::all().map(|explanation| [explanation.code.to_owned(), explanation.summary()]);
        return print(table::render(["CODE", "MEANING"], rows)).map(|()| Outcome::Fine);
    };
    let Some(explanation) = Explanation::of(&code) else {
        let meant = foresail_compat::nearest(&code, Explanation::all().map(|explanation| explanation.code));
        return Err(UsageError(format!("there is no code `{code}`{}", did_you_mean(meant))).into());
    };
    print(explanation.to_string()).map(|()| Outcome::Fine)
}
