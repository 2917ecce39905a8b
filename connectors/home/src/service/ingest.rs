//! MQTT and HTTP into the sensor log.

use std::collections::{BTreeSet, HashSet};
use std::path::Path;
use std::sync::Arc;

use adaparl_runtime::SensorLog;
use adaparl_runtime::status::Metric;
use adaparl_schemas::{Event, SensorEvent, Settings};

use super::mqtt::{Acknowledge, Input, Session};
use super::{Broker, Error, HttpServer, Site, TURN, now};
use crate::config::Home;
use crate::sense::{self, Memory, Refusal, Sensed};

/// Appends every home's readings to `log` until the site is stopped. Only MQTT keeps state in `folder`.
pub fn run_ingest(
    site: &Site,
    http: Option<HttpServer>,
    folder: &Path,
    log: Arc<dyn SensorLog>,
) -> Result<(), Error> {
    let time_zones: Vec<_> = site.homes.all().iter().filter_map(time_zone).collect();
    if !time_zones.chunks(1000).all(|events| site.append_patiently(&*log, events)) {
        return Ok(());
    }
    let _serving = http.map(|server| server.serve(site, Arc::clone(&log))).transpose()?;
    if let Some(broker) = &site.broker {
        return listen(site, broker, folder, log);
    }
    site.status.set_working(true);
    while site.is_running() {
        std::thread::sleep(TURN);
    }
    Ok(())
}

fn time_zone(home: &Home) -> Option<SensorEvent> {
    let settings =
        Settings { time_zone: Some(home.config.time_zone.as_ref()?.into()), ..Settings::default() };
    Some(SensorEvent { user: home.name.clone(), time: now(), body: Event::Settings(Box::new(settings)) })
}

fn listen(site: &Site, broker: &Broker, folder: &Path, log: Arc<dyn SensorLog>) -> Result<(), Error> {
    let homes = site.homes.all();
    let filters = homes.iter().flat_map(sense::filters).collect();
    let mut session = Session::open(site, broker, ("ingest", Acknowledge::OnceLogged), filters, folder, log)?;
    let mut memories: Vec<Memory> = session.restore()?;
    let mut warned = HashSet::new();
    while site.is_running() {
        let (mut events, mut changed) = (Vec::new(), BTreeSet::new());
        session.erased().into_iter().for_each(|(index, _)| memories[index].forget_values());
        for input in session.receive(TURN)? {
            let Input::Message(received) = input else { continue };
            let message = received.message();
            let Some((index, dialect, levels)) = site.homes.route(message.topic) else { continue };
            let sensed = sense::sense(&homes[index], (dialect, levels), message, &mut memories[index], now());
            report(site, index, &sensed, &mut warned);
            // A retained value is remembered although it is no reading.
            if !sensed.events.is_empty() || (message.retained && sensed.repeats > 0) {
                changed.insert(index);
            }
            events.extend(sensed.events);
        }
        changed.into_iter().for_each(|index| session.keep(&homes[index].name, &memories[index]));
        session.commit(events)?;
    }
    Ok(())
}

/// Each sensor, and each cause of refusal in a home, is logged once: more would show when people move.
fn report(site: &Site, index: usize, sensed: &Sensed, warned: &mut HashSet<(usize, Refusal)>) {
    let home = site.homes.all()[index].name.as_str();
    site.status.add(Metric::Repeats, sensed.repeats);
    for (sensor, role) in &sensed.found {
        tracing::info!(home, ?sensor, %role, "found a sensor");
    }
    for (sensor, cause) in &sensed.refused {
        site.refuse(*cause);
        if *cause != Refusal::Missing && warned.insert((index, *cause)) {
            tracing::warn!(home, ?sensor, "refused a reading: {cause}");
        }
    }
}
