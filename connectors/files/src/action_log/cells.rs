//! From a cell's text to its value, so that one value in two spellings is one.

use adaparl_schemas::SmolStr;
use foldhash::HashMap;
use serde::{Deserialize, Serialize};
use smol_str::ToSmolStr;

use super::number::Notation;
use super::{ActionLog, Cell, SeriesRole};
use crate::limits::{MAX_COLUMNS, MAX_LABELS};
use crate::names::{Names, key};
use crate::value::{at_home, bare_word, is_missing};
use crate::{Problem, Quoted, parse_number};

/// With a secret, any further states are one.
const STATES_BESIDE_A_SECRET: usize = 62;

/// A cell in the sorter.
#[derive(Serialize, Deserialize)]
pub(super) struct Entry {
    pub column: u32,
    pub cell: Cell,
    /// The mark in a number that may stand between thousands, which only the whole column tells.
    doubt: Option<u8>,
    pub end: Option<i64>,
}

impl Entry {
    pub fn new(column: u32, cell: Cell) -> Self {
        Self { column, cell, doubt: None, end: None }
    }
}

pub(super) struct Column {
    pub name: SmolStr,
    pub role: SeriesRole,
    notation: Notation,
    unit: &'static str,
    has_numbers: bool,
    /// Its first name with a digit, which may be a number in a format that is not known.
    odd_name: Option<SmolStr>,
}

impl Column {
    fn doubts(&self) -> impl Iterator<Item = String> {
        let name = Quoted(&self.name);
        let grouping = self.notation.guess().map(|(written, read)| {
            format!("In {name}, a number such as {written} is read as {read}: if that is wrong, save it unformatted.")
        });
        let odd = self.odd_name.as_ref().filter(|odd| self.has_numbers || odd.starts_with(char::is_numeric));
        grouping.into_iter().chain(
            odd.map(|odd| format!("In {name}, {} is read as a name, and not as a number.", Quoted(odd))),
        )
    }

    fn check_unit(&mut self, unit: &'static str) -> Result<(), Problem> {
        let other = std::mem::replace(&mut self.unit, unit);
        let plain = |unit: &str| match key(unit
            .trim_start_matches('º')
            .trim_start_matches("degrees")
            .trim_start_matches("deg"))
        {
            name if ["celsius", "fahrenheit"].contains(&&*name) => name[..1].to_owned(),
            name => name,
        };
        if other == unit || plain(other).is_empty() || plain(unit).is_empty() || plain(other) == plain(unit) {
            return Ok(());
        }
        Err(Problem::TwoUnits {
            column: self.name.to_string(),
            unit: unit.to_owned(),
            other: other.to_owned(),
        })
    }

    pub fn settle(&self, entry: &Entry) -> Cell {
        match (entry.cell, entry.doubt) {
            (Cell::Number(number), Some(mark)) if self.notation.groups(mark.into()) => {
                Cell::Number((number * 1000.0).round())
            }
            (cell, _) => cell,
        }
    }
}

/// Names, each numbered and spelt as it first was.
pub(super) struct Vocabulary {
    numbers: Names<u32>,
    by_meaning: HashMap<SmolStr, u32>,
    pub spellings: Vec<SmolStr>,
}

impl Vocabulary {
    fn new(what: &'static str) -> Self {
        Self { numbers: Names::new(what, MAX_LABELS), by_meaning: HashMap::default(), spellings: Vec::new() }
    }

    fn number(&mut self, name: &str, meaning: fn(&str) -> SmolStr) -> Result<u32, Problem> {
        self.numbers.get(name, |name| {
            *self.by_meaning.entry(meaning(name)).or_insert_with(|| {
                self.spellings
                    .push(parse_number(name).map_or_else(|| name.clone(), |number| number.to_smolstr()));
                self.spellings.len() as u32 - 1
            })
        })
    }
}

/// A name whatever its letter case, and whatever stands between its words.
fn words(name: &str) -> SmolStr {
    let is_plain = name.ends_with(char::is_alphanumeric)
        && name.chars().all(|c| c.is_alphanumeric() || " _-".contains(c));
    if is_plain && name.starts_with(char::is_alphabetic) {
        key(name).into()
    } else {
        name.to_lowercase().into()
    }
}

fn state_meaning(name: &str) -> SmolStr {
    match words(name).as_str() {
        "true" | "yes" | "on" => "1".into(),
        "false" | "no" | "off" => "0".into(),
        words => parse_number(name).map_or_else(|| words.into(), |number| (number + 0.0).to_smolstr()),
    }
}

/// The columns and the names of all files.
pub(super) struct Dictionary {
    columns: Vec<Column>,
    numbers: HashMap<(String, SeriesRole), u32>,
    pub actions: Vocabulary,
    pub states: Vocabulary,
    pub secret: Option<SmolStr>,
}

impl Dictionary {
    pub fn new(secret: Option<&str>) -> Self {
        let (actions, states) = (Vocabulary::new("named actions"), Vocabulary::new("states"));
        Self {
            columns: Vec::new(),
            numbers: HashMap::default(),
            actions,
            states,
            secret: secret.map(SmolStr::new),
        }
    }

    pub fn column(&self, number: u32) -> &Column {
        &self.columns[number as usize]
    }

    /// A series' number. Whatever the files call their states, those are one series.
    pub fn number(&mut self, name: &str, role: SeriesRole) -> Result<u32, Problem> {
        let next = self.columns.len();
        let plain = if role == SeriesRole::State { String::new() } else { key(name) };
        let number = *self.numbers.entry((plain, role)).or_insert(next as u32);
        if number as usize == MAX_COLUMNS {
            return Err(Problem::TooMany { what: "columns and metrics", limit: MAX_COLUMNS });
        } else if number as usize == next {
            self.columns.push(Column {
                name: name.into(),
                role,
                notation: Notation::default(),
                unit: "",
                has_numbers: false,
                odd_name: None,
            });
        }
        Ok(number)
    }

    /// The entry for a cell that is not blank.
    pub fn entry(&mut self, number: u32, text: &str, is_european: bool) -> Result<Entry, Problem> {
        let column = &mut self.columns[number as usize];
        let is = |word: &str| text.eq_ignore_ascii_case(word);
        let cell = match column.role {
            SeriesRole::State if is_missing(text) && !self.secret.as_deref().is_some_and(is) => Cell::Missing,
            SeriesRole::State => {
                let text = bare_word(text);
                let is_new = || !self.states.by_meaning.contains_key(&state_meaning(text));
                let is_spare = |secret: &SmolStr| {
                    self.states.spellings.len() >= STATES_BESIDE_A_SECRET
                        && state_meaning(secret) != state_meaning(text)
                        && is_new()
                };
                Cell::Name(self.states.number(
                    if self.secret.as_ref().is_some_and(is_spare) { "the rest" } else { text },
                    state_meaning,
                )?)
            }
            SeriesRole::Resident => at_home(text)
                .map_or(Cell::Missing, |is_home| if is_home { ActionLog::HOME } else { ActionLog::AWAY }),
            role => match column.notation.read(text, is_european) {
                Some(read) => {
                    if role != SeriesRole::Unread && !read.unit.is_empty() {
                        column.check_unit(read.unit)?;
                    }
                    column.has_numbers = true;
                    return Ok(Entry { doubt: read.doubt, ..Entry::new(number, Cell::Number(read.value)) });
                }
                None if is("true") || is("false") => Cell::Number(is("true").into()),
                // Doing `none` is an action like any other.
                None if is_missing(text) && !is("none") || text.parse::<f64>().is_ok() => Cell::Missing,
                None if role == SeriesRole::Unread => Cell::Name(hash(text)),
                None => {
                    if column.odd_name.is_none() && text.contains(char::is_numeric) {
                        column.odd_name = Some(text.into());
                    }
                    Cell::Name(self.actions.number(text, words)?)
                }
            },
        };
        Ok(Entry::new(number, cell))
    }

    /// Spells the secret state as it was asked for, and says which numbers were in doubt.
    pub fn finish(&mut self) -> impl Iterator<Item = String> {
        if let Some(secret) = &self.secret
            && let Some(&number) = self.states.by_meaning.get(&state_meaning(secret))
            && !self.states.spellings[number as usize].eq_ignore_ascii_case(secret)
        {
            self.states.spellings[number as usize] = secret.clone();
        }
        self.columns.iter().filter(|column| column.role != SeriesRole::Unread).flat_map(Column::doubts)
    }
}

fn hash(text: &str) -> u32 {
    std::hash::BuildHasher::hash_one(&foldhash::quality::FixedState::default(), text) as u32
}
