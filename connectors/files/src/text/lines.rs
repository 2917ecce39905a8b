//! Numbered lines of bounded length.

use std::io::{BufRead, BufReader, Read};

use super::{Source, Text};
use crate::limits::MAX_LINE_BYTES;
use crate::{Error, Problem};

pub(crate) struct Lines {
    source: Source,
    text: BufReader<Text>,
    line: Vec<u8>,
    number: u64,
}

impl Lines {
    pub fn new(source: &Source) -> Result<Self, Error> {
        Ok(Self { source: source.clone(), text: source.text()?, line: Vec::new(), number: 0 })
    }

    /// Moves to the next line; false at the end.
    pub fn advance(&mut self) -> Result<bool, Error> {
        self.line.clear();
        self.number += 1;
        let read = self.text.by_ref().take(MAX_LINE_BYTES as u64 + 1).read_until(b'\n', &mut self.line);
        read.map_err(|cause| self.source.failed(cause))?;
        match self.line.pop() {
            Some(b'\n') => Ok(true),
            Some(_) => Err(self.refuse(Problem::LongLine)),
            None => Ok(false),
        }
    }

    pub fn text(&self) -> Result<&str, Error> {
        str::from_utf8(&self.line).map_err(|_| self.refuse(Problem::NotUtf8))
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

    /// The text below the current line.
    pub fn into_rest(self) -> BufReader<Text> {
        self.text
    }
}
