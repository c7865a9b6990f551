//! Downloads: a bar on a terminal, plain lines anywhere else.

use std::io::IsTerminal;
use std::sync::{Arc, PoisonError};

use foresail_source::{Event, Progress};
use foresail_workspace::text::one_line;
use indicatif::{ProgressBar, ProgressStyle};

use super::{BAR, note};

pub(crate) fn listener() -> Progress {
    let is_terminal = std::io::stderr().is_terminal();
    Arc::new(move |event| match event {
        Event::Retrying { cause, wait } => {
            note(format!("retrying in {:.1} s: {}", wait.as_secs_f32(), one_line(cause)))
        }
        Event::Started { what } if !is_terminal => note(format!("fetching {}", one_line(what))),
        Event::Finished { .. } if !is_terminal => {}
        Event::Started { what } => {
            let mut slot = BAR.lock().unwrap_or_else(PoisonError::into_inner);
            let style = ProgressStyle::with_template("fetching {bar:24} {pos}/{len} {wide_msg}");
            let bar = slot.get_or_insert_with(|| {
                ProgressBar::new(0).with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
            });
            bar.inc_length(1);
            bar.set_message(one_line(what));
        }
        Event::Finished { .. } => {
            let mut slot = BAR.lock().unwrap_or_else(PoisonError::into_inner);
            let is_full = |bar: &mut ProgressBar| {
                bar.inc(1);
                Some(bar.position()) >= bar.length()
            };
            slot.take_if(is_full).iter().for_each(ProgressBar::finish_and_clear);
        }
        _ => {}
    })
}
