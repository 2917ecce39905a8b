//! `user explain`: one step, in plain words.

use std::collections::BTreeMap;

use adaparl_edge::{AppName, time_zone};
use adaparl_fleet::Fleet;
use adaparl_schemas::{Decision, Event, Reading, Role, SmolStr, Value};
use anyhow::Result;
use jiff::Timestamp;

use super::{People, Reachable};
use crate::event_file::{cell, time_flag};
use crate::exit::bad_input;

/// How far back readings are shown. A bed or a phone says one thing for a whole night or day.
const LOOK_BACK_MS: i64 = 24 * 3_600_000;
const MOST_SENSORS: usize = 8;

/// What each of the policies' reasons means.
const REASONS: [(&str, &str); 8] = [
    ("programme", "the programme in the settings has it for this time. No sensor has a say"),
    (
        "habit",
        "the programme has it for this hour, from times that were learnt from noisy answers of earlier weeks. That day's sensors have no say",
    ),
    ("plan", "the policy's plan has it for this state or hour"),
    ("stand_in", "the true state is one to hide, so it is the plan's action for a made-up one"),
    ("dwell", "the last action is kept a little longer, so that the moment of a change does not show"),
    ("learnt", "it has earned most in this state so far"),
    ("explored", "it was picked at random, to learn what it earns"),
    ("masked", "it was picked at random, to hide the state"),
];

impl<D: Reachable> People<'_, D> {
    pub fn explain(&self, id: &str, at: &str) -> Result<()> {
        let (config, shape) = (self.defaults.0, self.defaults.0.keyless_edge()?.shape().clone());
        let cadence = shape.cadence(id);
        let due = cadence.due(cadence.latest_step(time_flag("--at", at, self.config)?));
        let mut steps =
            self.fleet.map(|fleet| fleet.decisions(id, &(due..due + 1))).transpose()?.unwrap_or_default();
        if !steps.iter().any(|step| step.time == due) {
            steps = (self.archives)()?.decisions_of(id)?;
        }
        let Some(step) = steps.iter().rfind(|step| step.time == due) else {
            let span = steps
                .first()
                .zip(steps.last())
                .map(|(first, last)| [first, last].map(|step| instant(step.time)));
            return Err(match span {
                Some([first, last]) => bad_input(format!(
                    "{id} has no step at that time. Those on record lie from {first:.0} to {last:.0}"
                )),
                None => self.unknown(id, " at that time"),
            });
        };
        let zone =
            step.time_zone.as_deref().map_or_else(|| config.time_zone(), |name| Ok(time_zone(name)?))?;
        let clock = |time| zone.to_datetime(instant(time)).strftime("%Y-%m-%d %H:%M:%S").to_string();
        let unit = if config.edge.app == AppName::Thermostat {
            format!(" °{:?}", config.edge.thermostat.unit)
        } else {
            String::new()
        };

        println!("The step of {id} at {} ({}):", clock(due), zone.iana_name().unwrap_or("UTC"));
        match &step.state {
            Some(state) => println!("\nThe state was taken to be `{state}`."),
            None => println!("\nThe state was unknown, so nothing was learnt from this step."),
        }
        let (sensors, guard) = self
            .fleet
            .map(|fleet| last_readings(fleet, id, due, shape.step_length))
            .transpose()?
            .unwrap_or_default();
        match (self.fleet, sensors.is_empty()) {
            (None, _) => println!("A live run keeps no readings, so the sensors behind that are not known."),
            (_, true) => println!(
                "Kafka has no reading from the day before: the sensors were silent, or retention has taken them."
            ),
            (_, false) if config.edge.app == AppName::Custom => println!("These readings came last:"),
            (_, false) => println!("It is weighed from the hour and from every sensor. These spoke last:"),
        }
        for (time, Reading { sensor, role, value }) in sensors.iter().take(MOST_SENSORS) {
            let role = config.edge.sensors.resolve(sensor, *role);
            let (ago, sign) =
                ((due - time) / 60_000, role.and_then(|role| sign_of(role, value)).unwrap_or_default());
            let role = role.map_or("no role".to_owned(), |role| role.to_string());
            println!(
                "  {} ({role}) said {}, {ago} min before{sign}",
                sensor.escape_debug(),
                cell(value).escape_debug()
            );
        }

        let named = |action| match shape.action_names {
            [] => shape.action_name(action),
            _ => format!("`{}` ({action})", shape.action_name(action)),
        };
        let why = REASONS.iter().find(|(name, _)| step.reason.as_deref() == Some(name));
        match step.policy.as_ref().zip(why) {
            Some((policy, (_, why))) => {
                println!("\nThe policy `{policy}` chose {}{unit}, because {why}.", named(step.action))
            }
            None => println!(
                "\nThe action was {}{unit}. The release that chose it did not record why.",
                named(step.action)
            ),
        }

        if step.policy.as_deref() == Some(adaparl_edge::PolicyName::Routine.as_str()) {
            let personal = self.deployment.personal(&[id.into()])?.pop().unwrap_or_default();
            println!("As things stand now:");
            let decide = self.deployment.state(id)?.decide.unwrap_or_default();
            self.print_protection(&config.keyless_edge()?.resolve(Some(id), &personal).config, &decide);
        }

        let controls =
            self.fleet.map(|fleet| fleet.controls(id, &(due..due + 1))).transpose()?.unwrap_or_default();
        match controls.iter().rfind(|control| control.step == step.step) {
            Some(control) if control.value == step.action => println!("The cloud passed it on unchanged."),
            Some(control) => println!("The cloud changed it to {}{unit}.", named(control.value)),
            None => {}
        }
        if config.edge.app.has_house() {
            println!("\n{}", guard.unwrap_or("What the guard did with it is not on record."));
        }
        if let Some(next @ Decision { device_mode: Some(mode), .. }) =
            steps.iter().find(|next| next.step == step.step + 1)
        {
            let shown =
                next.device_set_point.map(|degrees| format!(" at {degrees}{unit}")).unwrap_or_default();
            let room = next
                .room_celsius
                .map(|celsius| format!(", in a room of {celsius:.1} °C"))
                .unwrap_or_default();
            println!("At the step's end the thermostat showed `{mode}`{shown}{room}.");
        }
        Ok(())
    }
}

fn instant(time: i64) -> Timestamp {
    Timestamp::from_millisecond(time).unwrap_or_default()
}

/// Each sensor's last reading by `due`, the latest first, and the guard's last word within the step.
#[expect(clippy::type_complexity, reason = "a list and a sentence")]
fn last_readings(
    fleet: &Fleet,
    id: &str,
    due: i64,
    step_length: i64,
) -> Result<(Vec<(i64, Reading)>, Option<&'static str>)> {
    let (mut last, mut guard) = (BTreeMap::<SmolStr, _>::new(), None);
    fleet.events(&[id.into()], &(due - LOOK_BACK_MS..due + step_length), |event| {
        match event.body {
            Event::Reading(Reading { role: Some(Role::Control), value: Value::Name(word), .. }) => {
                guard = match word.as_str() {
                    "applied" => Some("The guard set the thermostat to it, and the thermostat confirmed that."),
                    "shadow" => Some("The guard did not set the thermostat to it: it only watched, or waited for its dwell, or a limit or a vote held."),
                    "overridden" => Some("The guard set it aside, for a hand on the dial, a pause, a fallback or the thermostat's mode."),
                    _ => guard,
                }
            }
            Event::Reading(reading) if event.time <= due => drop(last.insert(reading.sensor.clone(), (event.time, reading))),
            _ => {}
        }
        anyhow::Ok(())
    })?;
    let mut sensors = Vec::from_iter(last.into_values());
    sensors
        .sort_by_key(|(time, reading)| (!matches!(reading.value, Value::Switch(_) | Value::Name(_)), -time));
    Ok((sensors, guard))
}

/// The state that a reading speaks for.
fn sign_of(role: Role, value: &Value) -> Option<&'static str> {
    Some(match (role, value) {
        (Role::Bed, Value::Switch(true)) => ": a sign of `sleeping`",
        (Role::Presence, Value::Switch(false)) => ": a sign of `away`",
        (Role::Entrance, _) => ": a sign of `away`, if nothing has stirred since",
        (Role::Kitchen | Role::Bathroom, Value::Switch(true)) => ": a sign of `working`",
        (Role::Seat | Role::Living, Value::Switch(true)) => ": a sign of `relaxed`",
        _ => return None,
    })
}
