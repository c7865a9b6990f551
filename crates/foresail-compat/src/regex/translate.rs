//! Rewrites a pattern in Go's syntax for the `regex` crate, refusing what Go refuses.

use super::RegexError;

const MAX_REPEAT: u32 = 1000;

type Result<T> = std::result::Result<T, RegexError>;

/// The pattern for the `regex` crate, and the numbers of its named groups.
pub(super) fn translate(pattern: &str) -> Result<(String, Vec<(String, usize)>)> {
    let mut translator = Translator { rest: pattern, out: String::new(), names: Vec::new(), groups: 0 };
    translator.run()?;
    Ok((translator.out, translator.names))
}

struct Translator<'p> {
    rest: &'p str,
    out: String,
    names: Vec<(String, usize)>,
    groups: usize,
}

fn refuse<T>(problem: &'static str, fragment: &str) -> Result<T> {
    Err(RegexError { problem, fragment: fragment.to_owned() })
}

impl<'p> Translator<'p> {
    fn run(&mut self) -> Result<()> {
        let pattern = self.rest;
        let mut depth = 0usize;
        let mut has_operand = false;
        let mut last_repeat = None;
        while !self.rest.is_empty() {
            let start = self.rest;
            if self.repetition()? {
                match last_repeat {
                    Some(last) => return refuse("invalid nested repetition operator", self.since(last)),
                    None if !has_operand => {
                        return refuse("missing argument to repetition operator", self.since(start));
                    }
                    None => last_repeat = Some(start),
                }
                continue;
            }
            has_operand = true;
            last_repeat = None;
            match self.next() {
                Some('(') => {
                    depth += usize::from(self.open_group(start)?);
                    has_operand = false;
                }
                Some(')') if depth == 0 => return refuse("unexpected )", pattern),
                Some(c @ (')' | '|' | '.' | '^' | '$')) => {
                    depth -= usize::from(c == ')');
                    has_operand = c != '|';
                    self.out.push(c);
                }
                Some('[') => self.class(start)?,
                Some('\\') => self.escape(start)?,
                Some(c) => self.literal(c),
                None => {}
            }
        }
        if depth > 0 { refuse("missing closing )", pattern) } else { Ok(()) }
    }

    fn next(&mut self) -> Option<char> {
        let c = self.rest.chars().next()?;
        self.rest = &self.rest[c.len_utf8()..];
        Some(c)
    }

    fn eat(&mut self, prefix: &str) -> bool {
        self.rest.strip_prefix(prefix).map(|rest| self.rest = rest).is_some()
    }

    /// Takes the text before `end`, and `end` with it.
    fn until(&mut self, end: &str) -> Option<&'p str> {
        let (taken, rest) = self.rest.split_once(end)?;
        self.rest = rest;
        Some(taken)
    }

    fn since(&self, start: &'p str) -> &'p str {
        &start[..start.len() - self.rest.len()]
    }

    fn literal(&mut self, c: char) {
        if r"\.+*?()|[]{}^$#&-~:".contains(c) {
            self.out.push('\\');
        }
        self.out.push(c);
    }

    /// Copies a repetition, if one is next. A `{` that starts none is an ordinary character.
    fn repetition(&mut self) -> Result<bool> {
        let start = self.rest;
        if !(self.eat("*") || self.eat("+") || self.eat("?")) {
            let Some(inside) = start.strip_prefix('{') else { return Ok(false) };
            let (inside, after) = inside.split_at(inside.find(|c: char| !c.is_ascii_digit() && c != ',').unwrap_or(0));
            let count = |digits: &str| {
                let plain = !digits.is_empty() && !digits.contains(',') && (digits == "0" || !digits.starts_with('0'));
                plain.then(|| digits.parse().unwrap_or(u32::MAX))
            };
            let (low, high) = match inside.split_once(',') {
                Some((low, high)) => (low, if high.is_empty() { low } else { high }),
                None => (inside, inside),
            };
            let (Some(low), Some(high), Some(after)) = (count(low), count(high), after.strip_prefix('}')) else {
                return Ok(false);
            };
            self.rest = after;
            if low > high || high > MAX_REPEAT {
                return refuse("invalid repeat count", self.since(start));
            }
        }
        self.eat("?");
        self.out.push_str(self.since(start));
        Ok(true)
    }

    /// Whether a group was opened: `(?i)` only sets flags.
    fn open_group(&mut self, start: &'p str) -> Result<bool> {
        if self.eat("?P<") || self.eat("?<") {
            let name = self.until(">").unwrap_or_default();
            if name.is_empty() || !name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_') {
                return refuse("invalid named capture", start);
            }
            self.names.push((name.to_owned(), self.groups + 1));
        } else if self.eat("?") {
            return self.flags(start);
        }
        self.groups += 1;
        self.out.push('(');
        Ok(true)
    }

    fn flags(&mut self, start: &'p str) -> Result<bool> {
        let mut on = String::new();
        let mut off = String::new();
        let mut clearing = false;
        loop {
            match self.next() {
                Some(flag @ ('i' | 'm' | 's' | 'U')) => {
                    on.retain(|other| other != flag);
                    off.retain(|other| other != flag);
                    if clearing { off.push(flag) } else { on.push(flag) }
                }
                Some('-') if !clearing => clearing = true,
                Some(end @ (':' | ')')) if clearing != off.is_empty() => {
                    if end == ':' || clearing || !on.is_empty() {
                        self.out.push_str(&format!("(?{on}{}{off}{end}", if clearing { "-" } else { "" }));
                    }
                    return Ok(end == ':');
                }
                _ => return refuse("invalid or unsupported Perl syntax", self.since(start)),
            }
        }
    }

    fn escape(&mut self, start: &'p str) -> Result<()> {
        if self.eat("A") || self.eat("z") {
            self.out.push_str(self.since(start));
        } else if self.eat("b") || self.eat("B") {
            self.out.push_str(&format!("(?-u:{})", self.since(start)));
        } else if self.eat("Q") {
            let quoted = self.until(r"\E").unwrap_or_else(|| std::mem::take(&mut self.rest));
            quoted.chars().for_each(|c| self.literal(c));
        } else if !self.named_class(start)? {
            let c = self.escaped_char(start)?;
            self.literal(c);
        }
        Ok(())
    }

    /// Behind a backslash: `\d` and its kin, which are ASCII in Go, or a Unicode class.
    fn named_class(&mut self, start: &'p str) -> Result<bool> {
        let Some(letter) = self.rest.chars().next().filter(|c| "dDsSwWpP".contains(*c)) else { return Ok(false) };
        self.next();
        let mut negated = letter.is_ascii_uppercase();
        let members = match letter.to_ascii_lowercase() {
            'd' => "0-9".to_owned(),
            's' => r"\t\n\f\r ".to_owned(),
            'w' => "0-9A-Za-z_".to_owned(),
            _ => {
                let name =
                    if self.eat("{") { self.until("}").map(str::to_owned) } else { self.next().map(String::from) };
                let Some(name) = name.filter(|name| !name.contains(['=', ':'])) else {
                    return refuse("invalid character class range", start);
                };
                negated ^= name.starts_with('^');
                format!(r"\p{{{}}}", name.strip_prefix('^').unwrap_or(&name))
            }
        };
        self.out.push_str(&format!("[{}{members}]", if negated { "^" } else { "" }));
        Ok(true)
    }

    /// Behind a backslash: one character.
    fn escaped_char(&mut self, start: &'p str) -> Result<char> {
        let is_octal = |c: char| c.is_digit(8);
        let number = |digits: &str, radix| {
            u32::from_str_radix(digits, radix).ok().filter(|_| !digits.starts_with('+')).and_then(char::from_u32)
        };
        let c = match self.next() {
            None => return refuse("trailing backslash at end of expression", ""),
            // A lone digit would be a back-reference.
            Some(digit @ '0'..='7') if digit == '0' || self.rest.starts_with(is_octal) => {
                self.rest = &self.rest[self.rest.chars().take(2).take_while(|&c| is_octal(c)).count()..];
                number(&self.since(start)[1..], 8)
            }
            Some('x') if self.eat("{") => self.until("}").and_then(|digits| number(digits, 16)),
            Some('x') => self.next().and(self.next()).and_then(|_| number(&self.since(start)[2..], 16)),
            Some('a') => Some('\x07'),
            Some('f') => Some('\x0c'),
            Some('n') => Some('\n'),
            Some('r') => Some('\r'),
            Some('t') => Some('\t'),
            Some('v') => Some('\x0b'),
            Some(c) => (c.is_ascii() && !c.is_ascii_alphanumeric()).then_some(c),
        };
        c.map_or_else(|| refuse("invalid escape sequence", self.since(start)), Ok)
    }

    fn class(&mut self, start: &'p str) -> Result<()> {
        let opening = if self.eat("^") { "[^" } else { "[" };
        self.out.push_str(opening);
        loop {
            self.class_member(start)?;
            if self.eat("]") {
                self.out.push(']');
                return Ok(());
            }
        }
    }

    fn class_member(&mut self, class: &'p str) -> Result<()> {
        const POSIX: [&str; 14] = [
            "alnum", "alpha", "ascii", "blank", "cntrl", "digit", "graph", "lower", "print", "punct", "space", "upper",
            "word", "xdigit",
        ];
        let start = self.rest;
        if self.eat("[:")
            && let Some(name) = self.until(":]")
        {
            if !POSIX.contains(&name.strip_prefix('^').unwrap_or(name)) {
                return refuse("invalid character class range", self.since(start));
            }
            self.out.push_str(self.since(start));
            return Ok(());
        }
        self.rest = start;
        if self.eat("\\") && self.named_class(start)? {
            return Ok(());
        }
        self.rest = start;
        let low = self.class_char(class)?;
        self.literal(low);
        if !self.rest.starts_with("-]") && self.eat("-") {
            let high = self.class_char(class)?;
            if high < low {
                return refuse("invalid character class range", self.since(start));
            }
            self.out.push('-');
            self.literal(high);
        }
        Ok(())
    }

    fn class_char(&mut self, class: &'p str) -> Result<char> {
        let start = self.rest;
        match self.next() {
            Some('\\') => self.escaped_char(start),
            Some(c) => Ok(c),
            None => refuse("missing closing ]", class),
        }
    }
}
