//! Another system's log, as CSV.

use std::path::Path;

use adaparl_files::{ActionLog, ActionRow, LoggedAction};

use super::{Found, Gather};
use crate::log::Act;
use crate::{Error, InputHash, Options};

pub(super) fn read(
    path: &Path,
    options: &Options,
    gather: &mut Gather,
    found: &mut Found,
) -> Result<(), Error> {
    let mut file = ActionLog::open(path, &options.log)?;
    for row in &mut file {
        let ActionRow { user, time, action, state } = row?;
        found.account.rows_read += 1;
        let added = gather.add(&user, Some(time), |log, time| {
            let action = match action {
                LoggedAction::Number(number) => Act::Number(number),
                LoggedAction::Name(name) => log.named_action(&name)?,
            };
            log.push_both(time, action, &state)
        });
        added.map_err(|error| error.at(path.display()))?;
    }
    found.notes.extend(file.notes());
    found.inputs.push(InputHash { path: path.display().to_string(), blake3: file.hash()? });
    Ok(())
}
