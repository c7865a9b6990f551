//! A CronJob's schedule and time zone.

use foresail_compat::Duration;

const MONTHS: &[&str] = &["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];
const DAYS: &[&str] = &["sun", "mon", "tue", "wed", "thu", "fri", "sat"];

/// Each field of a schedule: what it counts, its least and its most, and the names from its least on.
const FIELDS: [(&str, u32, u32, &[&str]); 5] = [
    ("minutes", 0, 59, &[]),
    ("hours", 0, 23, &[]),
    ("days of the month", 1, 31, &[]),
    ("months", 1, 12, MONTHS),
    ("days of the week", 0, 6, DAYS),
];

/// The error ends "it must …".
pub(super) fn check(schedule: &str) -> Result<(), String> {
    if schedule.contains("TZ") {
        return Err("leave the time zone to `timeZone`".into());
    }
    if let Some(word) = schedule.strip_prefix('@') {
        let is_known = matches!(word, "yearly" | "annually" | "monthly" | "weekly" | "daily" | "midnight" | "hourly")
            || word.strip_prefix("every ").is_some_and(|span| Duration::parse(span).is_ok());
        return if is_known { Ok(()) } else { Err("be five fields, or a word such as `@daily`".into()) };
    }
    let fields: Vec<&str> = schedule.split_whitespace().collect();
    if fields.len() != FIELDS.len() {
        return Err("have five fields: minute, hour, day of the month, month and day of the week".into());
    }
    for (field, (counted, least, most, names)) in fields.into_iter().zip(FIELDS) {
        if !field.split(',').filter(|range| !range.is_empty()).all(|range| is_range(range, least, most, names)) {
            return Err(format!("have {counted} from {least} to {most}"));
        }
    }
    Ok(())
}

fn is_range(range: &str, least: u32, most: u32, names: &[&str]) -> bool {
    let number = |text: &str| {
        let named = (least..).zip(names).find(|(_, name)| name.eq_ignore_ascii_case(text));
        named.map(|(number, _)| number).or(text.parse().ok()).filter(|number| (least..=most).contains(number))
    };
    let (span, step) = range.split_once('/').unwrap_or((range, "1"));
    let (first, last) = span.split_once('-').unwrap_or((span, span));
    let is_span =
        matches!(first, "*" | "?") || number(first).zip(number(last)).is_some_and(|(first, last)| first <= last);
    is_span && step.parse::<u64>().is_ok_and(|step| step > 0)
}

/// The server looks for a file of that very name, where our table takes any letter case.
pub(super) fn is_time_zone(name: &str) -> bool {
    jiff::tz::TimeZoneDatabase::bundled().get(name).is_ok_and(|zone| zone.iana_name() == Some(name))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_schedule_has_five_fields_within_their_ranges() {
        for schedule in ["*/5 * * * *", "0 3 ? JAN-mar mon,fri", "@every 90m", "5/10  0-23/2 1,,31 * 0"] {
            assert_eq!(check(schedule), Ok(()), "{schedule}");
        }
        for schedule in ["* * * *", "0 0 * * * *", "60 * * * *", "* * * * 7", "*/0 * * * *", "5-1 * * * *", "@often"] {
            assert!(check(schedule).is_err(), "{schedule}");
        }
    }
}
