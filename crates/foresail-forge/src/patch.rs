//! The lines of a pull request's diff, which are the only ones that take a review comment.

/// A side of a pull request's diff.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Side {
    /// The base, for a line that is removed.
    Left,
    /// The head.
    Right,
}

/// A line as a patch counts it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Place {
    pub line: u32,
    /// Its number on the other side, if it is unchanged.
    pub opposite: Option<u32>,
}

/// Where `patch` shows line `line` of `file`, if it does.
///
/// A review reads the test merge, whose lines other people's changes may have moved, while a forge counts them in the
/// author's commit. So the line is looked for by its text and its neighbours', where the file is at hand.
pub(crate) fn locate(patch: &str, side: Side, line: u32, file: Option<&str>) -> Option<Place> {
    let lines: Option<Vec<&str>> = file.map(|file| file.trim_start_matches('\u{feff}').lines().collect());
    let hunks = hunks(patch, side);
    let candidates = hunks.iter().flat_map(|hunk| (0..hunk.len()).map(move |at| (hunk, at)));
    let fitting = candidates.filter(|&(hunk, at)| match &lines {
        None => hunk[at].place.line == line,
        Some(lines) => (-1..=1).all(|step| {
            let in_file = (line as usize).checked_add_signed(step - 1).and_then(|index| lines.get(index));
            at.checked_add_signed(step)
                .and_then(|index| hunk.get(index))
                .is_none_or(|shown| in_file == Some(&shown.text))
        }),
    });
    let places = fitting.map(|(hunk, at)| hunk[at].place);
    places.filter(|place| side == Side::Right || place.opposite.is_none()).min_by_key(|place| place.line.abs_diff(line))
}

struct Line<'a> {
    place: Place,
    text: &'a str,
}

/// The lines that one side has in each hunk.
fn hunks(patch: &str, side: Side) -> Vec<Vec<Line<'_>>> {
    let [sign, other_sign] = if side == Side::Left { ['-', '+'] } else { ['+', '-'] };
    let mut hunks = Vec::<Vec<Line<'_>>>::new();
    let mut number = 0_u32;
    let mut other_number = 0_u32;
    for line in patch.lines() {
        if let Some(ranges) = line.strip_prefix("@@ ") {
            let start =
                |sign| ranges.split(' ').find_map(|range| range.strip_prefix(sign)?.split(',').next()?.parse().ok());
            number = start(sign).unwrap_or_default();
            other_number = start(other_sign).unwrap_or_default();
            hunks.push(Vec::new());
            continue;
        }
        if let Some((hunk, text)) = hunks.last_mut().zip(line.strip_prefix([' ', sign])) {
            let place = Place { line: number, opposite: line.starts_with(' ').then_some(other_number) };
            hunk.push(Line { place, text: text.trim_start_matches('\u{feff}') });
            number = number.saturating_add(1);
        }
        if line.starts_with([' ', other_sign]) {
            other_number = other_number.saturating_add(1);
        }
    }
    hunks
}

#[cfg(test)]
mod tests {
    use super::*;

    const PATCH: &str = "@@ -2,3 +2,3 @@ a\n b\n-n: 1\n+n: 0\n c\n@@ -9 +9,2 @@\n y\n+z\n\\ No newline at end of file";

    fn locate(patch: &str, side: Side, line: u32, file: Option<&str>) -> Option<u32> {
        super::locate(patch, side, line, file).map(|place| place.line)
    }

    #[test]
    fn an_unchanged_line_has_a_number_on_each_side() {
        let opposite =
            |line| super::locate("@@ -4,3 +7,4 @@\n a\n-b\n+c\n+d\n e", Side::Right, line, None).unwrap().opposite;
        assert_eq!([7, 8, 9, 10].map(opposite), [Some(4), None, None, Some(6)]);
    }

    #[test]
    fn a_line_is_found_though_the_merge_has_moved_it() {
        let merged = "theirs\r\nn: 0\r\ntheirs\r\na\r\nb\r\nn: 0\r\nc\r\nd\r\ne\r\nf\r\ng\r\ny\r\nz";
        assert_eq!(
            [6, 13, 2, 8, 0, 99].map(|line| locate(PATCH, Side::Right, line, Some(merged))),
            [Some(3), Some(10), None, None, None, None]
        );
    }

    #[test]
    fn only_removed_lines_are_on_the_left() {
        assert_eq!([3, 2].map(|line| locate(PATCH, Side::Left, line, Some("a\nb\nn: 1\nc"))), [Some(3), None]);
    }

    #[test]
    fn without_the_file_the_number_counts() {
        assert_eq!([4, 5].map(|line| locate(PATCH, Side::Right, line, None)), [Some(4), None]);
    }
}
