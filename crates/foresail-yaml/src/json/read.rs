use crate::write::most_indentation;
use crate::{Error, ErrorKind, MAX_DEPTH, MAX_VALUES, Map, Node, Origin, Style};

/// Reads one JSON value. Every number is a float, and of repeated keys the last wins.
pub fn parse(text: &str, start: Option<&Origin>) -> Result<Node, Error> {
    let mut reader = Reader { text, start, at: 0, line: 0, column: 0, counted: 0, values: 0 };
    let node = reader.value(0).map_err(|error| error.or_cause(text, start))?;
    if reader.next_token().is_some() { Err(reader.unexpected("after top-level value")) } else { Ok(node) }
}

/// Reads the JSON value that `text` starts with, and tells how many bytes that took.
pub fn parse_prefix(text: &str) -> Result<(Node, usize), Error> {
    let mut reader = Reader { text, start: None, at: 0, line: 0, column: 0, counted: 0, values: 0 };
    Ok((reader.value(0)?, reader.at))
}

struct Reader<'a> {
    text: &'a str,
    start: Option<&'a Origin>,
    at: usize,
    /// The place of the offset `counted`.
    line: usize,
    column: usize,
    counted: usize,
    /// The count towards [`MAX_VALUES`].
    values: usize,
}

impl Reader<'_> {
    fn peek(&self) -> Option<u8> {
        self.text.as_bytes().get(self.at).copied()
    }

    fn take(&mut self, any_of: &[u8]) -> bool {
        let found = self.peek().is_some_and(|byte| any_of.contains(&byte));
        self.at += usize::from(found);
        found
    }

    fn next_token(&mut self) -> Option<u8> {
        while self.take(b" \t\r\n") {}
        self.peek()
    }

    fn expect(&mut self, byte: u8, context: &str) -> Result<(), Error> {
        if self.take(&[byte]) { Ok(()) } else { Err(self.unexpected(context)) }
    }

    fn error(&self, kind: ErrorKind) -> Error {
        Error::after(kind, self.start, &self.text[..self.at])
    }

    fn unexpected(&self, context: &str) -> Error {
        self.error(ErrorKind::Json(match self.peek() {
            Some(byte) => format!("invalid character {:?} {context}", char::from(byte)),
            None => "unexpected end of JSON input".into(),
        }))
    }

    fn origin(&mut self) -> Option<Origin> {
        let start = self.start?;
        for character in self.text[self.counted..self.at].chars() {
            (self.line, self.column) =
                if character == '\n' { (self.line + 1, 0) } else { (self.line, self.column + 1) };
        }
        self.counted = self.at;
        Some(start.offset(self.line, self.column))
    }

    fn value(&mut self, depth: usize) -> Result<Node, Error> {
        let first = self.next_token();
        let origin = self.origin();
        let (mut node, style) = match first {
            Some(b'[' | b'{') if depth == MAX_DEPTH => return Err(self.error(ErrorKind::TooDeep)),
            Some(b'[') => {
                (self.elements(b']', "after array element", |reader| reader.value(depth + 1))?.into(), Style::None)
            }
            Some(b'{') => {
                let entries = self.elements(b'}', "after object key:value pair", |reader| reader.entry(depth + 1))?;
                (Map::from_iter(entries).into(), Style::None)
            }
            Some(b'"') => (self.string()?.into(), Style::DoubleQuoted),
            Some(b't') => (self.word("true", true.into())?, Style::Plain),
            Some(b'f') => (self.word("false", false.into())?, Style::Plain),
            Some(b'n') => (self.word("null", Node::null())?, Style::Plain),
            Some(b'-' | b'0'..=b'9') => (Node::from(self.number()?), Style::Plain),
            _ => return Err(self.unexpected("looking for beginning of value")),
        };
        self.values += 1 + (2 * depth + node.as_str().map_or(0, |text| most_indentation(text, depth))) / 64;
        if self.values > MAX_VALUES {
            return Err(self.error(ErrorKind::TooManyValues));
        }
        node.style = style;
        Ok(node.with_origin(origin))
    }

    fn elements<T>(
        &mut self,
        close: u8,
        context: &str,
        element: impl Fn(&mut Self) -> Result<T, Error>,
    ) -> Result<Vec<T>, Error> {
        self.at += 1;
        let mut elements = Vec::new();
        while self.next_token() != Some(close) {
            if !elements.is_empty() {
                self.expect(b',', context)?;
            }
            elements.push(element(self)?);
        }
        self.at += 1;
        Ok(elements)
    }

    fn entry(&mut self, depth: usize) -> Result<(String, Node), Error> {
        if self.next_token() != Some(b'"') {
            return Err(self.unexpected("looking for beginning of object key string"));
        }
        let origin = self.origin();
        let key = self.string()?;
        self.next_token();
        self.expect(b':', "after object key")?;
        let value = self.value(depth)?;
        Ok((key, if value.style == Style::None { value.with_origin(origin) } else { value }))
    }

    fn word(&mut self, word: &str, node: Node) -> Result<Node, Error> {
        match word.bytes().find(|&byte| !self.take(&[byte])) {
            Some(byte) => Err(self.unexpected(&format!("in literal {word} (expecting {:?})", char::from(byte)))),
            None => Ok(node),
        }
    }

    fn digits(&mut self, context: &str) -> Result<(), Error> {
        let count = self.text[self.at..].bytes().take_while(u8::is_ascii_digit).count();
        self.at += count;
        if count == 0 { Err(self.unexpected(context)) } else { Ok(()) }
    }

    fn number(&mut self) -> Result<f64, Error> {
        let from = self.at;
        self.take(b"-");
        if !self.take(b"0") {
            self.digits("in numeric literal")?;
        }
        if self.take(b".") {
            self.digits("after decimal point in numeric literal")?;
        }
        if self.take(b"eE") {
            self.take(b"+-");
            self.digits("in exponent of numeric literal")?;
        }
        let number = self.text[from..self.at].parse().ok().filter(|number: &f64| number.is_finite());
        number.ok_or_else(|| self.error(ErrorKind::NotFinite))
    }

    fn string(&mut self) -> Result<String, Error> {
        self.at += 1;
        let mut text = String::new();
        loop {
            let rest = &self.text[self.at..];
            let run = rest.bytes().position(|byte| matches!(byte, b'"' | b'\\' | ..b' ')).unwrap_or(rest.len());
            text.push_str(&rest[..run]);
            self.at += run;
            if self.take(b"\"") {
                return Ok(text);
            }
            self.expect(b'\\', "in string literal")?;
            if self.peek() == Some(b'u') {
                self.code_units(&mut text)?;
                continue;
            }
            text.push(match self.peek() {
                Some(byte @ (b'"' | b'\\' | b'/')) => byte.into(),
                Some(b'b') => '\x08',
                Some(b'f') => '\x0c',
                Some(b'n') => '\n',
                Some(b'r') => '\r',
                Some(b't') => '\t',
                _ => return Err(self.unexpected("in string escape code")),
            });
            self.at += 1;
        }
    }

    /// Reads a run of `\u` escapes. Half a surrogate pair becomes U+FFFD.
    fn code_units(&mut self, text: &mut String) -> Result<(), Error> {
        let mut units = Vec::new();
        loop {
            let mut unit = 0;
            for _ in 0..4 {
                self.at += 1;
                let digit = self.peek().and_then(|byte| char::from(byte).to_digit(16));
                unit = unit * 16 + digit.ok_or_else(|| self.unexpected("in \\u hexadecimal character escape"))? as u16;
            }
            units.push(unit);
            self.at += 1;
            if !self.text[self.at..].starts_with("\\u") {
                text.push_str(&String::from_utf16_lossy(&units));
                return Ok(());
            }
            self.at += 1;
        }
    }
}
