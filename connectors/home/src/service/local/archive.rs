//! Rows wait in the state, and leave it only once the archive has them. So a kill loses and repeats none.

use adaparl_runtime::Released;
use adaparl_schemas::{Action, Decision, Record};
use adaparl_windows::{Archive, Row};

use crate::service::Error;
use crate::service::state::{Changes, State};

pub(super) fn queue(Released { decision, .. }: &Released, changes: &mut Changes) {
    changes.put_bytes(
        Decision::DATA_SET,
        &format!("{:020} {}", decision.time, decision.user),
        decision.encode(),
    );
}

/// Writes every waiting row, and gives whether there was any.
pub(super) fn flush(state: &State, archive: &Archive) -> Result<bool, Error> {
    let (mut written, mut rows) = (Changes::default(), Vec::new());
    for (key, bytes) in state.entries(Decision::DATA_SET)? {
        rows.push(Decision::decode(&bytes).map_err(|_| state.damaged(Decision::DATA_SET))?);
        written.remove(Decision::DATA_SET, &key);
        // Format 1 queued the action too.
        written.remove(Action::DATA_SET, &key);
    }
    if rows.is_empty() {
        return Ok(false);
    }
    archive.append(&rows)?;
    state.commit(written)?;
    archive.maintain(None)?;
    Ok(true)
}
