//! What became of every column and row of the input.

use serde::{Deserialize, Serialize};

use crate::Error;

/// What was read of the input, and what was not.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Account {
    /// The columns of other systems' logs, and the metrics of long tables.
    pub columns: Vec<ColumnUse>,
    /// The rows of all files.
    pub rows_read: u64,
    /// What was not scored.
    pub left_out: Vec<LeftOut>,
}

/// A column, and what it was taken for.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ColumnUse {
    /// As the file has it.
    pub name: String,
    /// Such as `time`, `user`, `action` or `state`; `None` if the column is not scored.
    pub used_as: Option<String>,
}

/// A part of the input that was not scored. Its words name no user.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct LeftOut {
    /// What it is, as in "Rows that differ from another at the same instant".
    pub what: String,
    /// How many rows or steps it has.
    pub rows: u64,
    /// The flag that reads it, as a sentence; empty if nothing needs doing.
    pub remedy: String,
    /// Whether it could change the result. No gate passes while any part is material.
    pub material: bool,
}

impl Account {
    /// Adds the account of another shard of the same input. A shard counts only its own users' rows.
    pub fn merge(&mut self, other: Self) {
        self.rows_read += other.rows_read;
        other.columns.into_iter().for_each(|column| self.add_column(column));
        other.left_out.into_iter().for_each(|part| self.leave_out(part));
    }

    /// Accounts for a user's rows that differ from another at the same instant. Many of them are refused.
    pub(crate) fn note_conflicts(&mut self, rows: usize, instants: usize, remedy: &str) -> Result<(), Error> {
        let what = "Rows that differ from another of the same user at the same instant";
        if rows * 10 > instants {
            return Err(Error::input(
                "the input",
                format!("{what}: {rows}, in {instants} instants. {remedy}"),
            ));
        } else if rows > 0 {
            self.leave_out(LeftOut {
                what: what.to_owned(),
                rows: rows as u64,
                remedy: remedy.to_owned(),
                material: true,
            });
        }
        Ok(())
    }

    pub(crate) fn unscored_columns(&self) -> impl Iterator<Item = &str> {
        self.columns.iter().filter(|column| column.used_as.is_none()).map(|column| column.name.as_str())
    }

    pub(crate) fn add_column(&mut self, column: ColumnUse) {
        if let Err(at) = self.columns.binary_search_by_key(&column.key(), ColumnUse::key) {
            self.columns.insert(at, column);
        }
    }

    /// Parts with the same words are counted together. The material ones come first.
    pub(crate) fn leave_out(&mut self, part: LeftOut) {
        match self.left_out.binary_search_by_key(&part.key(), LeftOut::key) {
            Ok(at) => self.left_out[at].rows += part.rows,
            Err(at) => self.left_out.insert(at, part),
        }
    }
}

impl ColumnUse {
    fn key(&self) -> (&str, Option<&str>) {
        (&self.name, self.used_as.as_deref())
    }
}

impl LeftOut {
    fn key(&self) -> (bool, &str) {
        (!self.material, &self.what)
    }
}
