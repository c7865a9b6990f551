//! The limits on a chart and its subcharts together.

use foresail_yaml::{MAX_VALUES, Node};

use super::ChartFiles;
use crate::error::Result;
use crate::{Error, ErrorKind};

/// How many bytes a chart may have once its subcharts are unpacked.
const MAX_SIZE: usize = 256 << 20;

/// How many of them may be templates, which take many times their size once parsed.
const MAX_TEMPLATE_SIZE: usize = 64 << 20;

/// How many `{` the templates may have, which stands in for the number of their actions.
const MAX_BRACES: usize = 4_000_000;

/// What has been loaded so far.
#[derive(Default)]
pub(super) struct Tally {
    size: usize,
    template_size: usize,
    braces: usize,
    values: usize,
}

impl Tally {
    pub(super) fn add_files(&mut self, files: &ChartFiles) -> Result<()> {
        for file in files.iter() {
            self.size += file.content.len() + file.label.len();
            if file.name.starts_with("templates/") {
                self.template_size += file.content.len();
                self.braces += memchr::memchr_iter(b'{', &file.content).count();
            }
        }
        check(self.size, MAX_SIZE, format_args!("{} MiB", MAX_SIZE >> 20))?;
        check(self.template_size, MAX_TEMPLATE_SIZE, format_args!("{} MiB of templates", MAX_TEMPLATE_SIZE >> 20))?;
        check(self.braces, MAX_BRACES, format_args!("{MAX_BRACES} `{{` in templates"))
    }

    pub(super) fn add_values(&mut self, node: &Node) -> Result<()> {
        self.values += node.count();
        check(self.values, MAX_VALUES, format_args!("{MAX_VALUES} values"))
            .map_err(|error| error.at(node.origin.as_ref()))
    }
}

fn check(amount: usize, limit: usize, in_words: std::fmt::Arguments<'_>) -> Result<()> {
    if amount > limit {
        return Err(Error::new(
            ErrorKind::Limit,
            format_args!("the chart and its subcharts pass the limit of {in_words}"),
        ));
    }
    Ok(())
}
