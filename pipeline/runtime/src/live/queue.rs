//! Rows wait in the state, and leave it only once the archive has them. So a kill loses and repeats none.

use adaparl_schemas::{Action, Decision, Record};
use adaparl_windows::{Archive, Row};

use crate::Error;
use crate::state::{Changes, State};

pub(super) fn push(decision: &Decision, changes: &mut Changes) {
    let key = format!("{:020} {}", decision.time, decision.user);
    changes.put_bytes(Decision::DATA_SET, &key, decision.encode());
}

pub(super) fn remove(user: &str, state: &State, changes: &mut Changes) -> Result<(), Error> {
    let keys = state.entries(Decision::DATA_SET)?.into_iter().map(|(key, _)| key);
    keys.filter(|key| key.split_once(' ').is_some_and(|(_, own)| own == user))
        .for_each(|key| pop(&key, changes));
    Ok(())
}

/// Writes every waiting row, and says whether there was any.
pub(super) fn flush(state: &State, archive: &Archive) -> Result<bool, Error> {
    let (mut written, mut rows) = (Changes::default(), Vec::new());
    for (key, bytes) in state.entries(Decision::DATA_SET)? {
        rows.push(Decision::decode(&bytes).map_err(|_| state.damaged(Decision::DATA_SET))?);
        pop(&key, &mut written);
    }
    if rows.is_empty() {
        return Ok(false);
    }
    archive.append(&rows)?;
    state.commit(written).map(|()| true)
}

fn pop(key: &str, changes: &mut Changes) {
    changes.remove(Decision::DATA_SET, key);
    // Format 1 queued the action too.
    changes.remove(Action::DATA_SET, key);
}
