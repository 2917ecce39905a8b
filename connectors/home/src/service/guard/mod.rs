//! Runs every home's [`Guard`] between the pipeline and the broker.

mod discovery;
mod home;

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use adaparl_edge::guard::{Guard, Mode};
use adaparl_runtime::{GuardFeed, SensorLog};

use self::discovery::{RESUME, STATUS};
use self::home::{Effects, GuardedHome};
use super::mqtt::{Acknowledge, Input, Session};
use super::{Broker, Error, Site, TURN, now};
use crate::BadConfig;
use crate::config::Home;

const SERVICE: &str = "guard";
/// After connecting, thermostats get this long to tell of changes that we missed.
const LISTEN_FIRST: Duration = Duration::from_secs(1);
/// How often time passes for the homes of which there is no news.
const SWEEP: Duration = Duration::from_secs(1);

/// Guards every home's thermostat until the site is stopped.
pub fn run_guard(
    site: &Site,
    folder: &Path,
    log: Arc<dyn SensorLog>,
    mut feed: impl GuardFeed,
) -> Result<(), Error> {
    let no_broker = || BadConfig::new("mqtt.host", "must be set: thermostats are reached over MQTT");
    let broker = site.broker.as_ref().ok_or_else(no_broker)?;
    let filters = site.homes.all().iter().flat_map(filters).collect();
    let mut session = Session::open(site, broker, (SERVICE, Acknowledge::OnceStored), filters, folder, log)?;
    let guards: Vec<Guard> = session.restore()?;
    let mut homes: Vec<_> =
        site.homes.all().iter().zip(guards).map(|(home, guard)| GuardedHome::new(home, guard)).collect();

    let (mut connected, mut swept, mut timeout) = (None, Instant::now(), TURN);
    while site.is_running() {
        let (mut effects, mut touched) = (Effects::default(), BTreeSet::new());
        let erased = session.erased();
        erased.iter().for_each(|&(index, time)| homes[index].erase(time, &site.status));
        let mut must_clear = !erased.is_empty();
        for input in session.receive(timeout)? {
            match input {
                Input::Subscribed => {
                    (connected, must_clear) = (Some(Instant::now()), true);
                    homes.iter_mut().for_each(|guarded| announce(&mut session, broker, guarded));
                }
                Input::Lost => connected = None,
                Input::Message(received) => {
                    let message = received.message();
                    let Some((index, ..)) = site.homes.route(message.topic) else { continue };
                    homes[index].take_message(message, &site.status, &mut effects, now());
                    touched.insert(index);
                }
            }
        }
        if must_clear {
            session
                .clear_retained(|name| site.homes.index(name).is_none_or(|index| homes[index].is_erased()))?;
        }
        let inputs = feed.poll().map_err(Error::Feed)?;
        timeout = if inputs.is_empty() { TURN } else { Duration::ZERO };
        for input in inputs {
            let Some(index) = site.homes.index(input.user()) else { continue };
            if homes[index].starts_anew(&input) {
                announce(&mut session, broker, &mut homes[index]);
            }
            homes[index].take_input(input, &site.status, now());
            touched.insert(index);
        }
        if swept.elapsed() >= SWEEP {
            swept = Instant::now();
            touched.extend(0..homes.len());
        }

        let reachable = connected.is_some_and(|since| since.elapsed() >= LISTEN_FIRST);
        for index in touched {
            homes[index].advance(reachable, &site.status, &mut effects, now());
        }
        effects.changed.iter().for_each(|(home, guard)| session.keep(home, guard));
        session.commit(effects.events)?;
        effects.commands.into_iter().for_each(|(topic, payload)| session.command(topic, payload));
        effects.summaries.into_iter().for_each(|(topic, payload)| session.retain(&topic, payload));
    }
    Ok(())
}

fn filters(home: &Home) -> Vec<String> {
    let reports = home.device.iter().flat_map(|device| device.filters());
    reports.chain([format!("{}/{RESUME}", home.own_topic)]).collect()
}

/// Says again all that a broker may have lost, and asks for what we may have missed.
fn announce(session: &mut Session, broker: &Broker, guarded: &mut GuardedHome) {
    if guarded.is_erased() {
        return;
    }
    let mut topics = vec![format!("{}/{STATUS}", guarded.home.own_topic)];
    for (topic, payload) in discovery::announcements(guarded.home, &broker.presence_topic(SERVICE)) {
        session.retain(&topic, payload);
        topics.push(topic);
    }
    session.note_retained(&guarded.home.name, &topics);
    let device = guarded.home.device.as_ref().filter(|_| guarded.home.config.thermostat.mode == Mode::Apply);
    if let Some((topic, payload)) = device.and_then(|device| device.query()) {
        session.command(&topic, payload);
    }
    guarded.forget_shown();
}
