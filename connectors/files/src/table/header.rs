//! The names of a table's columns, and where they stand in a CSV file.

use super::Storage;
use crate::names::key;

/// How many lines a header may take: names, units and the like.
const HEADER_LINES: usize = 3;

pub(super) struct Header {
    pub storage: Storage,
    /// The last line above the rows, if the storage has lines.
    pub line: Option<u64>,
    pub names: Vec<String>,
    /// Further names, from the lines above.
    pub aliases: Vec<Vec<String>>,
}

/// One way to split one of a file's first lines.
pub(super) struct Split {
    pub line: u64,
    pub separator: u8,
    pub cells: Vec<String>,
}

impl Header {
    pub fn new(storage: Storage, names: Vec<String>) -> Self {
        Self { storage, line: None, names, aliases: Vec::new() }
    }

    /// The split with the most expected names and then the most names; the first of equals.
    ///
    /// A file that starts with its rows gets the names 1, 2, 3 and so on.
    pub fn find(splits: &[Split], is_expected: impl Fn(&str) -> bool) -> Option<Self> {
        let expected = |split: &Split| {
            let mut keys: Vec<_> = split.names().map(key).filter(|key| is_expected(key)).collect();
            keys.sort_unstable();
            keys.dedup();
            keys
        };
        let scored = splits.iter().map(|split| (expected(split).len(), split));
        let best = (scored.filter(|(expected, split)| *expected > 1 || !split.has_time()).rev())
            .max_by_key(|(expected, split)| (*expected, split.names().count()));
        let first_row = splits.iter().find(|split| split.cells.len() > 1 && split.has_time());
        // Beside another separator, a comma is a decimal one.
        let first_row = first_row.and_then(|row| splits.iter().rfind(|split| split.line == row.line));
        let mut last = match (best, first_row) {
            (Some((1.., best)), _) | (Some((_, best)), None) => best,
            (_, Some(row)) => match splits.iter().rfind(|split| split.line < row.line && split.fits(row)) {
                Some(above) => above,
                None => {
                    let names = (1..=row.cells.len()).map(|position| position.to_string()).collect();
                    return Some(Self {
                        line: Some(row.line - 1),
                        ..Self::new(Storage::Csv(row.separator), names)
                    });
                }
            },
            (None, None) => splits.first()?,
        };
        let top = last;
        let below = splits.iter().filter(|split| split.line > top.line && split.fits(top));
        for split in below.take(HEADER_LINES - 1).take_while(|split| !split.has_number()) {
            if first_row.is_some() && expected(split).iter().any(|name| !expected(top).contains(name)) {
                last = split;
            }
        }
        let is_above =
            |split: &&Split| (1..HEADER_LINES as u64).contains(&last.line.saturating_sub(split.line));
        let above = splits.iter().filter(is_above).filter(|split| split.fits(last));
        let aliases = above.map(|split| split.cells.clone()).collect();
        Some(Self {
            storage: Storage::Csv(last.separator),
            line: Some(last.line),
            names: last.cells.clone(),
            aliases,
        })
    }

    /// The columns with this name: as written, or else loosely, or else on a line above.
    pub fn matches(&self, name: &str) -> Vec<usize> {
        let wanted = key(name);
        let among = |names: &[String], is_match: &dyn Fn(&str) -> bool| -> Vec<usize> {
            (0..names.len()).filter(|&index| is_match(&names[index])).collect()
        };
        let loosely = std::iter::once(&self.names)
            .chain(&self.aliases)
            .map(|names| among(names, &|written| !wanted.is_empty() && key(written) == wanted));
        let exactly = among(&self.names, &|written| written == name);
        std::iter::once(exactly).chain(loosely).find(|found| !found.is_empty()).unwrap_or_default()
    }
}

impl Split {
    fn names(&self) -> impl Iterator<Item = &str> {
        self.cells.iter().map(String::as_str).filter(|name| name.contains(char::is_alphabetic))
    }

    fn fits(&self, other: &Self) -> bool {
        (self.separator, self.cells.len()) == (other.separator, other.cells.len())
    }

    fn has_number(&self) -> bool {
        self.has_time() || self.cells.iter().any(|cell| cell.starts_with(|c: char| c.is_ascii_digit()))
    }

    /// Whether a cell has the look of a time, which is enough to tell a row from a header.
    pub fn has_time(&self) -> bool {
        self.cells.iter().any(|cell| {
            let digits = cell.bytes().filter(u8::is_ascii_digit).count();
            digits >= 8
                && (cell.contains(':') || !cell.contains(|c: char| c.is_alphabetic() && !"TZ".contains(c)))
        })
    }
}
