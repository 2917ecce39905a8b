//! The table of `--from`: a row for each user and, for `user set`, a column for each key.

use std::collections::BTreeMap;
use std::path::Path;

use adaparl_edge::personal_keys;
use adaparl_files::{Row, Table};
use adaparl_schemas::SmolStr;
use adaparl_settings::Keys;
use anyhow::Result;

use crate::config::Config;
use crate::exit::bad_input;
use crate::spreadsheet::{from_text, plain};

/// The columns that `user list` prints.
const LISTED: [&str; 4] = ["user", "last_step", "last_reading", "silent_days"];

/// One user's keys.
#[derive(Default)]
pub struct OwnRow {
    pub keys: Keys,
    /// Its file and line.
    pub place: Option<String>,
}

fn open(path: &Path) -> Result<(Table, usize)> {
    let table = Table::open(path, |column| column == LISTED[0])?;
    let column =
        table.column(LISTED[0])?.ok_or_else(|| table.missing_column(LISTED[0], "put it above the ids"))?;
    Ok((table, column))
}

fn id_in(row: &Row, column: usize) -> Result<SmolStr> {
    super::id(from_text(row.get(column))).map_err(|cause| bad_input(format!("{}: {cause}", row.place())))
}

pub fn ids(path: &Path) -> Result<Vec<SmolStr>> {
    let ((mut table, column), mut ids) = (open(path)?, Vec::new());
    while let Some(row) = table.next_row()? {
        ids.push(id_in(&row, column)?);
    }
    Ok(ids)
}

/// An empty cell leaves its key as it is.
pub fn rows(path: &Path) -> Result<BTreeMap<SmolStr, OwnRow>> {
    let ((mut table, id_column), mut rows) = (open(path)?, BTreeMap::<_, OwnRow>::new());
    let columns = key_columns(&table)?;
    while let Some(row) = table.next_row()? {
        let refuse = |cause: &dyn std::fmt::Display| bad_input(format!("{}: {cause:#}", row.place()));
        let cells = columns
            .iter()
            .map(|(&column, key)| (key.as_str(), plain(from_text(row.get(column)), key != "time_zone")));
        let keys = Config::personal_of(&Vec::from_iter(cells.filter(|(_, text)| !text.is_empty())));
        let own =
            OwnRow { keys: keys.map_err(|cause| refuse(&cause))?, place: Some(row.place().to_string()) };
        let id = id_in(&row, id_column)?;
        if rows.get(&id).is_some_and(|earlier| earlier.keys != own.keys) {
            return Err(refuse(&format!("{id} has an earlier row with other values")));
        }
        rows.insert(id, own);
    }
    Ok(rows)
}

/// What a column may be called in place of its whole key.
fn short_name(key: &str) -> Option<&str> {
    match key.rsplit_once('.')? {
        ("policy", "name") => Some("policy"),
        ("thermostat.cooling" | "thermostat.comfort", _) => None,
        (_, leaf) => Some(leaf),
    }
}

/// The key of each column that has one. A column that looks like a mistyped key is refused.
fn key_columns(table: &Table) -> Result<BTreeMap<usize, String>> {
    let (keys, mut columns) = (personal_keys(), BTreeMap::new());
    for key in &keys {
        let names = Vec::from_iter([key.as_str()].into_iter().chain(short_name(key)));
        columns.extend(table.any_column(&names)?.map(|column| (column, key.clone())));
    }
    let listed =
        LISTED.iter().filter_map(|name| table.column(name).transpose()).collect::<Result<Vec<_>, _>>()?;
    let others = table.header().iter().enumerate().filter(|(column, name)| {
        !columns.contains_key(column) && !listed.contains(column) && !name.is_empty()
    });
    let mut passed_over = Vec::new();
    for (_, name) in others {
        let spelt = name.to_lowercase();
        let distance = |key: &&String| {
            [key.as_str()]
                .into_iter()
                .chain(short_name(key))
                .map(|own| strsim::damerau_levenshtein(&spelt, own))
                .min()
        };
        let nearest = keys.iter().min_by_key(distance).expect("there are personal keys");
        if spelt.contains('.') || distance(&nearest) <= Some(spelt.len() / 4) {
            let place = table.place();
            return Err(bad_input(format!(
                "{place}: the column {name:?} is no key that a person can have, or repeats one: did you mean {nearest}?"
            )));
        }
        passed_over.push(format!("{name:?}"));
    }
    if !passed_over.is_empty() {
        eprintln!("Columns that are no settings, and are passed over: {}.", passed_over.join(", "));
    }
    Ok(columns)
}
