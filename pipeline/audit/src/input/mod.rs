//! From paths to each user's rows.

mod csv;
mod gather;
mod merge;
mod parquet;
mod source;

use self::gather::Gather;
pub(crate) use self::merge::merge;
pub(crate) use self::source::{Input, Source};
use crate::log::{Log, Rows};
use crate::{Account, Error, InputHash, Options};

/// What reading found out about the inputs.
#[derive(Default)]
pub(crate) struct Found {
    pub inputs: Vec<InputHash>,
    pub notes: Vec<String>,
    pub account: Account,
}

/// Hands over each user's log as soon as it is whole, with the number of users known.
pub(crate) fn read(
    sources: &[Source],
    options: &Options,
    whole: &mut dyn FnMut(Log, usize),
) -> Result<Found, Error> {
    let mut whole = |rows: Rows, users| whole(rows.into_log(&options.log.time_zone), users);
    let (mut gather, mut found) = (Gather::new(options, &mut whole), Found::default());
    // Where counting each user's rows first is cheap, scoring need not wait for the end of the input.
    let countable: Option<Vec<_>> = sources.iter().map(Source::local_tables).collect();
    for tables in countable.into_iter().flatten() {
        parquet::count(tables, options, &mut gather)?;
    }
    for source in sources {
        match source {
            Source::Csv(path) => csv::read(path, options, &mut gather, &mut found)?,
            Source::Parquet(tables) => parquet::read(tables, options, &mut gather, &mut found)?,
        }
    }
    gather.finish()?;
    Ok(found)
}
