//! Numbered lines of bounded length, whatever ends them.

use std::io::Read;
use std::ops::Range;

use super::Source;
use crate::limits::{HEADER_SEARCH_LINES, MAX_LINE_BYTES};
use crate::{Error, Problem};

/// What people hand in by mistake, by its first bytes.
const NOT_TEXT: &[(&[u8], &str)] = &[
    (b"PK\x03\x04", "a spreadsheet or a zip archive"),
    (b"\xd0\xcf\x11\xe0", "a spreadsheet"),
    (b"PAR1", "Parquet"),
    (b"SQLite format 3", "an SQLite database"),
];

pub(crate) struct Lines {
    source: Source,
    text: Box<dyn Read + Send>,
    /// How many more bytes the text may have.
    allowance: u64,
    buffer: Vec<u8>,
    unread: usize,
    exhausted: bool,
    after_carriage_return: bool,
    current: Range<usize>,
    number: u64,
}

impl Lines {
    pub(super) fn new(source: Source, text: Box<dyn Read + Send>, allowance: u64) -> Result<Self, Error> {
        let mut lines = Self {
            source,
            text,
            allowance,
            buffer: Vec::with_capacity(MAX_LINE_BYTES + 1),
            unread: 0,
            exhausted: false,
            after_carriage_return: false,
            current: 0..0,
            number: 0,
        };
        lines.refill()?;
        let start = &lines.buffer[..lines.buffer.len().min(8)];
        let problem = match NOT_TEXT.iter().find(|(magic, _)| lines.buffer.starts_with(magic)) {
            Some((_, kind)) => Problem::NotText(kind),
            None if start.contains(&0) => Problem::NotText("binary data, or UTF-16 with no byte-order mark"),
            None if lines.exhausted && lines.buffer.trim_ascii().is_empty() => Problem::Empty,
            None => return Ok(lines),
        };
        Err(lines.source.whole().refuse(problem))
    }

    /// Moves to the next line; false at the end.
    pub fn advance(&mut self) -> Result<bool, Error> {
        loop {
            let rest = &self.buffer[self.unread..];
            let (length, ending) = match memchr::memchr2(b'\n', b'\r', rest) {
                Some(length) => (length, Some(rest[length])),
                None if rest.len() > MAX_LINE_BYTES => {
                    return Err(self.source.at(self.number + 1).refuse(Problem::LongLine));
                }
                None if !self.exhausted => {
                    self.refill()?;
                    continue;
                }
                None if rest.is_empty() => return Ok(false),
                None => (rest.len(), None),
            };
            self.current = self.unread..self.unread + length;
            self.unread = self.current.end + usize::from(ending.is_some());
            let ends_crlf = self.after_carriage_return && length == 0 && ending == Some(b'\n');
            self.after_carriage_return = ending == Some(b'\r');
            if !ends_crlf {
                self.number += 1;
                // Text pasted from a page keeps its code fence, which counts as an empty line.
                if self.bytes().starts_with(b"```") {
                    self.current = 0..0;
                }
                return Ok(true);
            }
        }
    }

    fn refill(&mut self) -> Result<(), Error> {
        self.buffer.drain(..self.unread);
        (self.unread, self.current) = (0, 0..0);
        let room = MAX_LINE_BYTES + 1 - self.buffer.len();
        let read = self.text.by_ref().take(room as u64).read_to_end(&mut self.buffer);
        let read = read.map_err(|cause| self.source.failed(cause))?;
        self.exhausted = read < room;
        let left = self.allowance.checked_sub(read as u64);
        self.allowance = left.ok_or_else(|| self.source.whole().refuse(Problem::GzipBomb))?;
        Ok(())
    }

    /// The first lines, to tell a file's format and find its header. Line `n` is at index `n - 1`.
    pub fn head(mut self) -> Result<Vec<String>, Error> {
        let mut head = Vec::new();
        while head.len() < HEADER_SEARCH_LINES && self.advance()? {
            head.push(String::from_utf8_lossy(self.bytes()).into_owned());
        }
        Ok(head)
    }

    pub fn bytes(&self) -> &[u8] {
        &self.buffer[self.current.clone()]
    }

    pub fn text(&self) -> Result<&str, Error> {
        str::from_utf8(self.bytes()).map_err(|_| self.refuse(Problem::NotUtf8))
    }

    pub fn number(&self) -> u64 {
        self.number
    }

    pub fn source(&self) -> &Source {
        &self.source
    }

    pub fn refuse(&self, problem: Problem) -> Error {
        self.source.at(self.number).refuse(problem)
    }
}
