//! One row's cells, in buffers that the next row uses again.

use csv_core::{ReadRecordResult, ReaderBuilder};

use crate::Problem;
use crate::limits::{MAX_COLUMNS, MAX_LINE_BYTES};

pub(super) struct Splitter {
    parser: csv_core::Reader,
    bytes: Vec<u8>,
    ends: Vec<usize>,
    length: usize,
    count: usize,
}

impl Splitter {
    pub fn new(separator: u8) -> Self {
        let parser = ReaderBuilder::new().delimiter(separator).build();
        Self { parser, bytes: vec![0; MAX_LINE_BYTES + 1], ends: vec![0; MAX_COLUMNS], length: 0, count: 0 }
    }

    /// Starts a row with a line that is not empty. False when a quoted cell runs on into the next line.
    pub fn start(&mut self, line: &[u8]) -> Result<bool, Problem> {
        self.parser.reset();
        (self.length, self.count) = (0, 0);
        self.extend(line)
    }

    pub fn extend(&mut self, line: &[u8]) -> Result<bool, Problem> {
        // To the parser, empty input is the end of the file.
        for input in [line, b"\n"].into_iter().filter(|input| !input.is_empty()) {
            let (result, _, written, ended) =
                self.parser.read_record(input, &mut self.bytes[self.length..], &mut self.ends[self.count..]);
            self.length += written;
            self.count += ended;
            match result {
                ReadRecordResult::InputEmpty => {}
                ReadRecordResult::Record | ReadRecordResult::End => return Ok(true),
                ReadRecordResult::OutputFull => return Err(Problem::OpenQuote),
                ReadRecordResult::OutputEndsFull => return Err(Problem::WideRow),
            }
        }
        Ok(false)
    }

    pub fn cells(&self) -> Result<Cells<'_>, Problem> {
        let text = str::from_utf8(&self.bytes[..self.length]).map_err(|_| Problem::NotUtf8)?;
        let ends = &self.ends[..self.count];
        let whole = ends.iter().all(|&end| text.is_char_boundary(end));
        whole.then_some(Cells { text, ends }).ok_or(Problem::NotUtf8)
    }

    /// The first cell as it stands, and whether any cell holds more than spaces.
    pub fn glance(&self) -> (&[u8], bool) {
        let first = self.ends[..self.count].first().map_or(0, |&end| end);
        (self.bytes[..first].trim_ascii(), !self.bytes[..self.length].iter().all(u8::is_ascii_whitespace))
    }
}

#[derive(Clone, Copy)]
pub(super) struct Cells<'a> {
    text: &'a str,
    ends: &'a [usize],
}

impl<'a> Cells<'a> {
    pub fn len(self) -> usize {
        self.ends.len()
    }

    /// The cell without the padding around it; empty past the row's end.
    pub fn get(self, index: usize) -> &'a str {
        let Some(&end) = self.ends.get(index) else { return "" };
        let cell = &self.text[index.checked_sub(1).map_or(0, |before| self.ends[before])..end];
        let is_plain = |byte: Option<&u8>| byte.is_none_or(u8::is_ascii_alphanumeric);
        if is_plain(cell.as_bytes().first()) && is_plain(cell.as_bytes().last()) {
            cell
        } else {
            unpadded(cell)
        }
    }

    pub fn iter(self) -> impl Iterator<Item = &'a str> {
        (0..self.len()).map(move |index| self.get(index))
    }
}

fn unpadded(cell: &str) -> &str {
    let bare = cell.trim_matches(|c: char| c.is_whitespace() || matches!(c, '\0' | '\u{feff}' | '\u{200b}'));
    // After a space, the parser takes a quote for part of the text.
    let quoted = bare.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
    quoted.filter(|_| cell.starts_with(' ')).map_or(bare, str::trim)
}
