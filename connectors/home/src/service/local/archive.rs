//! From stored rows to one Parquet file per data set and UTC day.
//!
//! A day's file is replaced whole, with the rows that it lacks, before they leave the state. So a kill
//! at any point loses and repeats none.

use std::collections::{BTreeMap, HashSet};

use adaparl_runtime::Released;
use adaparl_schemas::{Action, Decision, Record, SmolStr};
use adaparl_windows::{Footer, Row, Store, encode};
use jiff::Timestamp;

use crate::service::Error;
use crate::service::state::{Changes, State};

pub(super) fn queue(Released { action, decision }: &Released, changes: &mut Changes) {
    let key = format!("{:020} {}", action.time, action.user);
    changes.put_bytes(Action::DATA_SET, &key, action.encode());
    changes.put_bytes(Decision::DATA_SET, &key, decision.encode());
}

/// Writes every waiting row, and gives whether there was any.
pub(super) fn flush(state: &State, windows: &Store) -> Result<bool, Error> {
    let mut written = Changes::default();
    write(state, windows, &mut written, |row: &Decision| (row.time, row.user.clone()))?;
    write(state, windows, &mut written, |row: &Action| (row.time, row.user.clone()))?;
    let any = !written.is_empty();
    state.commit(written).map(|()| any)
}

fn write<R: Row + Record>(
    state: &State,
    windows: &Store,
    written: &mut Changes,
    identity: fn(&R) -> (i64, SmolStr),
) -> Result<(), Error> {
    let mut days = BTreeMap::<_, Vec<R>>::new();
    for (key, bytes) in state.entries(R::DATA_SET)? {
        let row = R::decode(&bytes).map_err(|_| state.damaged(R::DATA_SET))?;
        let time = Timestamp::from_millisecond(identity(&row).0).map_err(|_| state.damaged(R::DATA_SET))?;
        days.entry(format!("{}/{}.parquet", R::DATA_SET, time.strftime("%F"))).or_default().push(row);
        written.remove(R::DATA_SET, &key);
    }
    for (name, waiting) in days {
        let mut rows = match windows.read(&name) {
            Err(adaparl_windows::Error::NotFound(_)) => Vec::new(),
            file => file?.rows()?,
        };
        let present: HashSet<_> = rows.iter().map(identity).collect();
        rows.extend(waiting.into_iter().filter(|row| !present.contains(&identity(row))));
        windows.replace(&name, encode(&rows, &Footer::new())?)?;
    }
    Ok(())
}
