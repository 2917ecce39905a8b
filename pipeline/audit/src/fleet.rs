//! Scores every user on all cores, while the rows are still being read.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::mpsc::{Receiver, sync_channel};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use crate::attacks::{Peers, Pool};
use crate::input::{self, Input, Predictions};
use crate::log::Log;
use crate::report::{Results, Scope};
use crate::score::{Depth, Knowledge, Prediction, Scored};
use crate::{AuditReport, Error, Options};

/// How far an audit has come.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Progress {
    /// The users scored so far.
    pub scored: usize,
    /// The users known so far.
    pub users: usize,
}

/// Audits runs' folders, archives and logs as one fleet, or merges the scores of shards.
///
/// The result does not depend on the number of threads, which is that of rayon's global pool.
pub fn audit(
    paths: &[PathBuf],
    options: &Options,
    progress: &(dyn Fn(Progress) + Sync),
) -> Result<AuditReport, Error> {
    let results = match Input::find(paths, options)? {
        Input::Scores(shards) => input::merge(&shards, options)?,
        Input::Rows(sources) => score_all(&sources, &peers(paths, &sources, options)?, options, progress)?,
    };
    AuditReport::new(results, options)
}

fn score_all(
    sources: &[input::Source],
    peers: &Peers,
    options: &Options,
    progress: &(dyn Fn(Progress) + Sync),
) -> Result<Results, Error> {
    let results = Mutex::new(Results::new(Scope::of(options), options.provenance.clone()));
    let found = each_scored(sources, peers, options, &|scored, users| {
        let mut results = lock(&results);
        results.add(scored, options.secret.as_deref())?;
        progress(Progress { scored: results.scores.len(), users });
        Ok(())
    })?;
    let mut results = results.into_inner().unwrap_or_else(PoisonError::into_inner);
    results.provenance.inputs.extend(found.inputs);
    results.provenance.notes.extend(found.notes);
    results.account = found.account;
    Ok(results)
}

/// Hands over each user's scores, with the number of users known.
fn each_scored(
    sources: &[input::Source],
    peers: &Peers,
    options: &Options,
    each: &(dyn Fn(Scored, usize) -> Result<(), Error> + Sync),
) -> Result<input::Found, Error> {
    let failure = OnceLock::new();
    let work = |queue: Arc<Mutex<Receiver<Job>>>| {
        while let Ok(Job { log, external, users }) = { lock(&queue).recv() } {
            let knowledge = Knowledge { user: &log.user, peers, external: &external };
            if let Err(error) = each(Scored::new(&log, Depth::Full, knowledge), users) {
                failure.get_or_init(|| error);
                break;
            }
        }
    };
    let mut predictions =
        options.predictions.as_deref().map(|path| Predictions::open(path, options)).transpose()?;
    let mut unseen: BTreeSet<&str> = options.users.iter().map(String::as_str).collect();
    let threads = rayon::current_num_threads();
    let mut found = std::thread::scope(|scope| {
        let (sender, queue) = sync_channel(threads);
        let queue = Arc::new(Mutex::new(queue));
        for queue in std::iter::repeat_n(queue, threads) {
            // linfa hands its loops to the current pool. In a pool of one, they stay on this thread.
            let alone = rayon::ThreadPoolBuilder::new().num_threads(1).build();
            let alone = alone.map_err(|cause| Error::Thread(cause.to_string()))?;
            scope.spawn(move || alone.install(|| work(queue)));
        }
        let mut wanted = |user: &str| {
            unseen.remove(user);
            options.chooses(user) && options.shard.is_none_or(|shard| shard.holds(user))
        };
        input::read(sources, options, &mut wanted, &mut |log, users| {
            let external = predictions.as_mut().map(|all| all.of(&log)).transpose()?.unwrap_or_default();
            // Sending fails only once every worker has failed or panicked, which is reported after the scope.
            sender.send(Job { log, external, users }).ok();
            Ok(())
        })
    })?;
    if let Some(error) = failure.into_inner() {
        return Err(error);
    }
    if let Some(user) = unseen.first() {
        return Err(Error::input("--user", format!("the input has no user {user:?}")));
    }
    predictions.map_or(Ok(()), |predictions| predictions.finish(&mut found))?;
    Ok(found)
}

struct Job {
    log: Log,
    external: Vec<Prediction>,
    /// The number of users known.
    users: usize,
}

/// A first reading of the input, for those who stand for the fleet, whichever users are then scored.
fn peers(paths: &[PathBuf], sources: &[input::Source], options: &Options) -> Result<Peers, Error> {
    let (of_all, pool) = (Options { users: Vec::new(), ..options.clone() }, RefCell::new(Pool::default()));
    let read = |sources: &[input::Source]| {
        input::read(sources, &of_all, &mut |user| pool.borrow_mut().admits(user), &mut |log, _| {
            pool.borrow_mut().add(&log);
            Ok(())
        })
    };
    // Of an archive, `sources` holds only the named users' files.
    let outcome = match options.users.is_empty() {
        true => read(sources),
        false => Input::find(paths, &of_all)
            .and_then(|all| if let Input::Rows(all) = all { read(&all) } else { read(sources) }),
    };
    match outcome {
        // A user who is not scored may be at fault. If not, the second reading says so.
        Err(error) if error.is_bad_input() => Ok(Peers::default()),
        outcome => outcome.map(|_| pool.into_inner().train()),
    }
}

fn lock<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}
