//! MQTT and HTTP into the sensor log.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::Path;
use std::sync::Arc;

use adaparl_edge::zone_keys;
use adaparl_runtime::status::Metric;
use adaparl_runtime::{Replica, SensorLog};
use adaparl_schemas::{Enrolment, Event, SensorEvent, SmolStr};

use super::mqtt::{Acknowledge, Input, Service, Session};
use super::shares::{Share, supervise};
use super::{Broker, Error, HttpServer, Site, TURN, now};
use crate::config::Home;
use crate::sense::{self, Memory, Refusal, Sensed};

const INGEST: Service = Service {
    name: "ingest",
    acknowledge: Acknowledge::OnceLogged,
    filters: sense::filters,
    max_message_bytes: 64 << 10,
};

/// Appends every home's readings to `log` until the site is stopped. Only MQTT keeps state in `folder`.
pub fn run_ingest(
    site: &Site,
    mut http: HttpServer,
    (folder, replica): (&Path, Option<Box<dyn Replica>>),
    log: Arc<dyn SensorLog>,
) -> Result<(), Error> {
    let (changes, mut zones) =
        (site.watch(), Vec::from_iter(site.homes().configured().filter_map(|home| new_zone(None, home))));
    let mut turn = || {
        // `home add` has sent those of registered homes.
        let configured =
            changes.try_iter().filter(|change| change.new.as_ref().is_some_and(|home| !home.is_registered));
        zones.extend(configured.filter_map(|change| new_zone(change.old.as_deref(), change.new.as_deref()?)));
        match std::mem::take(&mut zones).chunks(10_000).all(|events| site.append_patiently(&*log, events)) {
            true => http.serve(site, &log),
            false => Ok(()),
        }
    };
    turn()?;
    if let Some(broker) = &site.broker {
        let work = |site: &Site, share: Share, _| listen(site, broker, share, Arc::clone(&log));
        return supervise::<()>(site, folder, replica, work, |_| turn().map(|()| false));
    }
    site.status.set_working(true);
    while site.is_running() {
        std::thread::sleep(TURN);
        turn()?;
    }
    Ok(())
}

fn new_zone(old: Option<&Home>, home: &Home) -> Option<SensorEvent> {
    fn own(home: &Home) -> Option<&str> {
        home.zone.iana_name().filter(|_| home.has_own_zone)
    }
    let body = Event::Enrolment(Box::new(Enrolment { enrolled: None, keys: Some(zone_keys(own(home))) }));
    (old.and_then(own) != own(home)).then(|| SensorEvent { user: home.name.clone(), time: now(), body })
}

fn listen(site: &Site, broker: &Broker, share: Share, log: Arc<dyn SensorLog>) -> Result<(), Error> {
    let mut session = Session::open(site, broker, &INGEST, share, log)?;
    // What is unreadable costs only a repeat of each sensor's last value.
    let read = |(name, json): (SmolStr, Vec<u8>)| {
        let memory = serde_json::from_slice(&json)
            .inspect_err(|_| tracing::warn!(home = name.as_str(), "ingest's stored state was unreadable"));
        Some((name, memory.ok()?))
    };
    let mut memories: HashMap<SmolStr, Memory> = session.restore()?.into_iter().filter_map(read).collect();
    let mut warned = HashSet::new();
    while session.goes_on() {
        let (mut events, mut changed) = (Vec::new(), BTreeSet::new());
        for input in session.receive(TURN)? {
            match input {
                Input::Erased(home, _) => {
                    memories.get_mut(&home.name).into_iter().for_each(Memory::forget_values)
                }
                Input::Removed(home, _) => drop(memories.remove(&home.name)),
                Input::Message(received) => {
                    let message = received.message();
                    let Some((home, dialect, levels)) = session.route(message.topic) else { continue };
                    let memory = memories.entry(home.name.clone()).or_default();
                    let sensed = sense::sense(&home, (dialect, levels), message, memory, now());
                    report(site, &home, &sensed, &mut warned);
                    // A retained value is remembered although it is no reading.
                    if !sensed.events.is_empty() || (message.retained && sensed.repeats > 0) {
                        changed.insert(home.name.clone());
                    }
                    events.extend(sensed.events);
                }
                Input::Subscribed | Input::Lost | Input::Added(_) => {}
            }
        }
        changed
            .iter()
            .filter_map(|name| memories.get_key_value(name))
            .for_each(|(name, memory)| session.keep(name, memory));
        session.commit(events)?;
    }
    Ok(())
}

/// Each sensor, and each cause of refusal in a home, is logged once: more would show when people move.
fn report(site: &Site, Home { name, .. }: &Home, sensed: &Sensed, warned: &mut HashSet<(SmolStr, Refusal)>) {
    let home = name.as_str();
    site.status.add(Metric::Repeats, sensed.repeats);
    for (sensor, role) in &sensed.found {
        tracing::info!(home, ?sensor, %role, "found a sensor");
    }
    for (sensor, cause) in &sensed.refused {
        site.refuse(*cause);
        if *cause != Refusal::Missing && warned.insert((name.clone(), *cause)) {
            tracing::warn!(home, ?sensor, "refused a reading: {cause}");
        }
    }
}
