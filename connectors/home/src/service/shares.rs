//! The homes of one MQTT session, and the threads that serve a process's sessions.
//!
//! The config's homes share a session whose state lies in a folder. On Kafka, registered homes have one for each
//! partition, under a client id that goes with the partition: so the broker keeps their messages for the next
//! replica, and cuts off the last.

use std::collections::{BTreeMap, BTreeSet};
use std::panic::resume_unwind;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread::{self, ScopedJoinHandle};
use std::time::Duration;

use adaparl_runtime::{Replica, Shards};
use adaparl_schemas::partition_of;

use super::{Error, Site};
use crate::config::Home;

const IDLE: Duration = Duration::from_millis(20);

/// The homes of one session.
#[derive(Clone)]
pub(crate) struct Share<'a> {
    pub folder: &'a Path,
    shards: Option<Arc<dyn Shards>>,
    /// `None` is the session with a folder.
    partition: Option<i32>,
}

impl Share<'_> {
    pub fn shard(&self) -> Option<(&dyn Shards, i32)> {
        self.shards.as_deref().zip(self.partition)
    }

    /// Tells, from any thread, whether another replica may have been given this session.
    pub fn doubt(&self) -> impl Fn() -> bool + Send + 'static {
        let shards = self.shards.clone().filter(|_| self.partition.is_some());
        move || shards.as_ref().is_some_and(|shards| !shards.is_confirmed())
    }

    fn partition_of(&self, home: &Home) -> Option<i32> {
        self.shards
            .as_ref()
            .filter(|_| home.is_registered)
            .map(|shards| partition_of(home.name.as_bytes(), shards.count()))
    }

    pub fn holds(&self, home: &Home) -> bool {
        self.partition_of(home) == self.partition
    }
}

struct Running<'scope, M> {
    thread: ScopedJoinHandle<'scope, Result<(), Error>>,
    stop: Arc<AtomicBool>,
    mailbox: Sender<M>,
}

fn stop<'a, 'scope: 'a, M: 'a>(all: impl IntoIterator<Item = &'a Running<'scope, M>>) {
    all.into_iter().for_each(|running| running.stop.store(true, Relaxed));
}

fn finish<M>(all: Vec<Running<M>>) -> Result<(), Error> {
    stop(&all);
    let outcomes =
        all.into_iter().map(|running| running.thread.join().unwrap_or_else(|panic| resume_unwind(panic)));
    Vec::from_iter(outcomes).into_iter().collect()
}

/// Runs `work` for each share that is ours and has homes, until the site is stopped. `turn` is called in between,
/// may post to the share of a home that it names, and says whether it has more to do.
pub(super) fn supervise<M: Send>(
    site: &Site,
    folder: &Path,
    mut replica: Option<Box<dyn Replica>>,
    work: impl Fn(&Site, Share, Receiver<M>) -> Result<(), Error> + Sync,
    mut turn: impl FnMut(&dyn Fn(&str, M)) -> Result<bool, Error>,
) -> Result<(), Error> {
    let local = Share { folder, shards: replica.as_ref().map(|replica| replica.shards()), partition: None };
    let changes = site.watch();
    let mut peopled = BTreeSet::from_iter(site.homes().iter().map(|home| local.partition_of(home)));
    peopled.extend(replica.is_none().then_some(None));
    thread::scope(|scope| {
        let mut running = BTreeMap::<Option<i32>, Running<M>>::new();
        let mut serve = || {
            while site.is_running() {
                peopled.extend(
                    changes.try_iter().filter_map(|change| change.new).map(|home| local.partition_of(&home)),
                );
                let owned = replica
                    .as_mut()
                    .map(|replica| replica.poll())
                    .transpose()
                    .map_err(Error::Feed)?
                    .unwrap_or_default();
                let is_ours =
                    |partition: &Option<i32>| partition.is_none_or(|number| owned.contains(&number));
                let ended = running
                    .iter()
                    .filter(|(partition, running)| !is_ours(partition) || running.thread.is_finished());
                let ended = Vec::from_iter(ended.map(|(partition, _)| *partition));
                finish(ended.iter().filter_map(|partition| running.remove(partition)).collect())?;

                let is_confirmed = local.shards.as_ref().is_none_or(|shards| shards.is_confirmed());
                for &partition in peopled
                    .iter()
                    .filter(|partition| is_ours(partition) && (is_confirmed || partition.is_none()))
                {
                    running.entry(partition).or_insert_with(|| {
                        let (share, mut own, (mailbox, mail), work) =
                            (Share { partition, ..local.clone() }, site.clone(), channel(), &work);
                        own.stop = Arc::default();
                        Running {
                            stop: Arc::clone(&own.stop),
                            mailbox,
                            thread: scope.spawn(move || work(&own, share, mail)),
                        }
                    });
                }
                let post = |name: &str, message| {
                    let partition = site.homes().get(name).map(|home| local.partition_of(home));
                    partition
                        .and_then(|partition| running.get(&partition))
                        .map(|running| running.mailbox.send(message));
                };
                if !turn(&post)? {
                    thread::sleep(IDLE);
                }
                site.status.set_working(is_confirmed || peopled.iter().all(Option::is_none));
            }
            Ok(())
        };
        let outcome = serve();
        // The group is left first, so that a session can see whether another replica takes its homes.
        stop(running.values());
        drop(replica);
        outcome.and(finish(running.into_values().collect()))
    })
}
