//! A `windows/` tree, held to its manifests: what it lacks goes in the account.

use adaparl_schemas::{Action, Decision};
use adaparl_windows::{Row, Selection, Snapshot, Store};

use crate::{Account, Error, LeftOut, Options};

/// A deleted folder can be thousands of files.
const HOLES_NAMED: usize = 20;

/// The files of `store/windows`, or of `store` itself, that the audit needs. `None` if it is no such tree.
pub(super) fn snapshot(store: &Store, options: &Options) -> Result<Option<Snapshot>, Error> {
    // The manifests know only the column `time`.
    let period =
        [options.from, options.to].map(|time| time.filter(|_| options.log.mapped("time").next().is_none()));
    let [from, to] = period.map(|time| time.map(|time| time.as_millisecond()));
    let selection = Selection { from, to, users: options.users.clone() };
    for windows in [store.within("windows"), store.clone()] {
        let Some(snapshot) = Snapshot::take(&windows, &selection)? else { continue };
        let lacks = match (snapshot.has(Action::DATA_SET), snapshot.has(Decision::DATA_SET)) {
            (false, false) => continue,
            (false, true) => "it holds decisions, but no file under windows/actions",
            (true, false) => "it holds actions, but no file under windows/decisions to score against",
            (true, true) => match snapshot.decisions_kept_from().filter(|_| from.is_none()) {
                None => return Ok(Some(snapshot)),
                from => return Ok(Snapshot::take(&windows, &Selection { from, ..selection })?),
            },
        };
        return Err(Error::input(store.place(""), lacks));
    }
    Ok(None)
}

/// What a snapshot that has been read lacks.
pub(super) fn account(snapshot: &Snapshot, options: &Options) -> Account {
    let mut account = Account::default();
    // Whose rows they were is not known, so one shard counts them for all.
    let counts_rows = options.shard.is_none_or(|shard| shard.index % shard.count == 0);
    for (rank, hole) in snapshot.holes().into_iter().enumerate() {
        let (what, remedy) = if rank < HOLES_NAMED {
            (format!("A hole in the archive: {hole}"), format!("To go on, {}.", hole.remedy))
        } else {
            ("More holes in the archive".to_owned(), "`adaparl archive check` names them.".to_owned())
        };
        account.leave_out(LeftOut {
            what,
            rows: if counts_rows { hole.rows } else { 0 },
            remedy,
            material: true,
        });
    }
    if snapshot.decisions_kept_from().is_some() && options.from.is_none() {
        let what = "The days whose decisions archive.keep_decisions_days has removed".to_owned();
        account.leave_out(LeftOut { what, rows: 0, remedy: String::new(), material: false });
    }
    account
}
