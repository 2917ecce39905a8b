//! Three workers under a seeded series of faults, or a rolling restart, still give the rows of `run`.
//!
//! `ADAPARL_FAULTS` sets the number of faults and `ADAPARL_FAULT_SEED` their order. `ADAPARL_FAULT_BROKERS=3`
//! runs three brokers, and freezes them too. With
//! `ADAPARL_TEST_NO_TRANSACTIONS=1` the workers commit without transactions, and the test must fail.

use std::collections::{BTreeMap, HashMap};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::{Duration, Instant};

use adaparl_kafka::{Carried, Reader, Start};
use adaparl_schemas::{Action, Decision, Event, SensorEvent};

use super::broker::OwnBroker;
use super::rig::{Process, Rig, eventually};
use super::tally::Tally;
use crate::probes::{LISTEN, Probes};

/// Longer than the rig's session time-out.
const PAUSE: Duration = Duration::from_millis(4500);

/// Longer than it takes the other brokers to miss one.
const BROKER_PAUSE: Duration = Duration::from_secs(15);

/// With no action for this long, a broker may have to be restarted.
const STALL: Duration = Duration::from_secs(45);

const QUIET: Duration = Duration::from_secs(2);

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fault {
    Kill,
    Pause,
    /// A fourth worker joins, and then one of the others is asked to stop.
    Join,
    BrokerCrash,
    BrokerFreeze,
}

struct Fleet {
    /// Dropped before the rig, whose folder has their logs.
    workers: Vec<Process>,
    rig: Rig,
    /// Workers that ended by themselves.
    exits: usize,
    /// Partitions that a worker took over with snapshots which were behind.
    replays: usize,
    cloud: Reader<Action>,
    seen: Vec<Action>,
}

impl Fleet {
    /// Three workers, and a sender that does not end.
    fn under_load(brokers: &str, flags: &str) -> (Self, Process) {
        let rig = Rig::new(
            brokers,
            &format!("--policy adaparl --set sim.users=24 --set kafka.partitions=6 {flags}"),
        );
        let cloud = Reader::alone(&rig.config, Start::Earliest).unwrap();
        let mut fleet = Self { rig, workers: Vec::new(), exits: 0, replays: 0, cloud, seen: Vec::new() };
        fleet.workers = (0..3).map(|_| fleet.worker()).collect();
        let sender = fleet.rig.start("send --speed 3600 --set sim.days=3650");
        (fleet, sender)
    }

    fn worker(&self) -> Process {
        let mut command = self.rig.command("serve --out archive --set archive.flush_seconds=2");
        command.envs(std::env::vars().filter(|(name, _)| name == "ADAPARL_TEST_NO_TRANSACTIONS"));
        self.rig.spawn(&mut command)
    }

    /// Reads as the cloud does for a while, and replaces workers that have ended.
    fn watch(&mut self, span: Duration) {
        let started = Instant::now();
        while started.elapsed() < span {
            self.seen.extend(self.cloud.poll(Duration::from_millis(20)).unwrap());
        }
        for index in 0..self.workers.len() {
            if self.workers[index].ended().is_some() {
                println!("a worker ended by itself:\n{}", self.workers[index].log());
                self.exits += 1;
                self.workers[index] = self.worker();
            }
        }
    }

    /// So that a fault strikes a fleet at work.
    fn wait_for_an_action(&mut self) {
        self.wait_for_an_action_or(|| ());
    }

    fn wait_for_an_action_or(&mut self, on_stall: impl FnOnce()) {
        self.watch(Duration::from_millis(100));
        let (before, started) = (self.seen.len(), Instant::now());
        while self.seen.len() == before && started.elapsed() < STALL {
            self.watch(Duration::from_millis(100));
        }
        if self.seen.len() == before {
            on_stall();
        }
        eventually("another action", || {
            self.watch(Duration::from_millis(100));
            self.seen.len() > before
        });
    }

    fn wait_until_ready(&self, index: usize) {
        let probes = Probes::of(|| self.workers[index].log());
        eventually("a ready worker", || probes.is_ready());
    }

    fn suffer(&mut self, fault: Fault, victim: usize, broker: &OwnBroker) {
        match fault {
            Fault::Kill => {
                let heir = self.worker();
                self.replace(victim, heir);
            }
            Fault::Pause => {
                self.workers[victim].signal("STOP");
                self.watch(PAUSE);
                self.workers[victim].signal("CONT");
            }
            Fault::Join => {
                let newcomer = self.worker();
                newcomer.wait_for("decide is ready");
                self.replace(victim, newcomer).stop();
            }
            Fault::BrokerCrash => broker.restart(victim, &["--kill"]),
            Fault::BrokerFreeze => {
                broker.signal(victim, "STOP");
                self.watch(BROKER_PAUSE);
                broker.signal(victim, "CONT");
            }
        }
    }

    fn replace(&mut self, index: usize, heir: Process) -> Process {
        self.replays += replays(&self.workers[index]);
        std::mem::replace(&mut self.workers[index], heir)
    }

    /// Ends the load, and compares all that came of it with what one process decides. Gives the number of replays.
    fn expect_the_rows_of_run(mut self, mut sender: Process) -> usize {
        self.wait_for_an_action();
        assert_eq!(sender.ended(), None);
        drop(sender);

        let ticks = last_ticks(&self.rig);
        let days = (ticks.values().max().unwrap() - self.seen[0].time) / 86_400_000 + 2;
        self.rig.run(&format!("run --no-audit --out run --set sim.days={days}"));
        let (mut actions, mut decisions): (Vec<Action>, Vec<Decision>) =
            (self.rig.rows("run"), self.rig.rows("run"));
        actions.retain(|row| row.time <= ticks[row.user()]);
        decisions.retain(|row| row.time <= ticks[row.user()]);

        // Lost rows must show in the tally, so running out of patience is not itself the failure.
        let started = Instant::now();
        while self.rig.archived().min(self.seen.len()) < actions.len()
            && started.elapsed() < super::broker::PATIENCE
        {
            self.watch(Duration::from_millis(500));
        }
        self.watch(QUIET);
        let tallies = [
            ("the action topic", Tally::of(&self.seen, &actions, |row| row.step)),
            ("archived actions", Tally::of(&self.rig.rows("archive"), &actions, |row| row.step)),
            ("archived decisions", Tally::of(&self.rig.rows("archive"), &decisions, |row| row.step)),
        ];
        println!("{} actions, {} workers ended by themselves", actions.len(), self.exits);
        tallies.iter().for_each(|(place, tally)| println!("{place}: {tally:?}"));
        assert!(self.exits == 0 && tallies.iter().all(|(_, tally)| *tally == Tally::default()));
        self.replays + self.workers.iter().map(replays).sum::<usize>()
    }
}

fn replays(worker: &Process) -> usize {
    worker.log().matches("replayed what its snapshots lacked").count()
}

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |text| text.parse().unwrap())
}

/// The time of each user's last tick in the sensor topic, which nothing is writing to.
fn last_ticks(rig: &Rig) -> HashMap<String, i64> {
    let mut reader = Reader::<SensorEvent>::alone(&rig.config, Start::Earliest).unwrap();
    let (mut ticks, mut heard) = (HashMap::new(), Instant::now());
    while ticks.is_empty() || heard.elapsed() < QUIET {
        for event in reader.poll(Duration::from_millis(100)).unwrap() {
            heard = Instant::now();
            ticks.extend(matches!(event.body, Event::Tick {}).then(|| (event.user().to_owned(), event.time)));
        }
    }
    ticks
}

#[test]
fn no_action_is_lost_repeated_or_changed() {
    let (faults, seed) = (setting("ADAPARL_FAULTS", 4), setting("ADAPARL_FAULT_SEED", 1));
    let draw = |purpose: &str, round: u64, below: u64| {
        let mut hasher = DefaultHasher::new();
        (seed, purpose, round).hash(&mut hasher);
        hasher.finish() % below
    };
    let brokers = setting("ADAPARL_FAULT_BROKERS", 1);
    let broker = OwnBroker::of(brokers);
    let (mut fleet, sender) = Fleet::under_load(&broker.address, "");

    let mut suffered = BTreeMap::<Fault, u32>::new();
    for round in 0..faults {
        let fault = match (round, draw("kind", round, 20)) {
            (0, _) | (4.., 0..8) => Fault::Kill,
            (1, _) | (4.., 8..14) => Fault::Pause,
            (2, _) | (4.., 14..19) => Fault::Join,
            _ if brokers > 1 && draw("freeze", round, 2) == 0 => Fault::BrokerFreeze,
            _ => Fault::BrokerCrash,
        };
        fleet.wait_for_an_action_or(|| {
            println!("a stall; the broker that loaded its groups twice is {:?}", broker.confused());
            broker.confused().into_iter().for_each(|node| broker.restart(node, &[]));
        });
        fleet.watch(Duration::from_millis(draw("delay", round, 1500)));
        println!("{} {fault:?}", jiff::Timestamp::now());
        fleet.suffer(fault, draw("victim", round, 3) as usize, &broker);
        *suffered.entry(fault).or_default() += 1;
    }
    let replays = fleet.expect_the_rows_of_run(sender);
    println!("{suffered:?}, and {replays} replays");
    assert!(replays > 0, "no kill fell between snapshots");
}

/// As a Deployment does it: one worker is asked to stop, and the next only once its successor is ready.
#[test]
fn a_rolling_restart_loses_and_repeats_nothing() {
    let (mut fleet, sender) = Fleet::under_load(super::broker::shared(), LISTEN);
    (0..3).for_each(|index| fleet.wait_until_ready(index));
    for index in 0..3 {
        fleet.wait_for_an_action();
        fleet.workers.remove(index).stop();
        fleet.workers.insert(index, fleet.worker());
        fleet.wait_until_ready(index);
    }
    fleet.expect_the_rows_of_run(sender);
}
