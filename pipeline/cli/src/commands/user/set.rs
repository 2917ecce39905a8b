//! `user set`: each change is checked against the person's other settings first, and looked up again afterwards.

use std::collections::BTreeMap;

use adaparl_edge::apps::thermostat::HolidayConfig;
use adaparl_edge::{UserStatus, change_of, personal_keys};
use adaparl_home::sense::{BadHoliday, time_of_return};
use adaparl_runtime::users::Reached;
use adaparl_schemas::{Enrolment, Event, Settings, SmolStr};
use adaparl_settings::{Keys, Scope, is_under};
use anyhow::{Result, bail};
use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::change::named;
use super::table::{self, OwnRow};
use super::{People, Reachable, WAITING, Whom};
use crate::config::Config;
use crate::exit::bad_input;

const WHY: &str = "`adaparl dead-letters list` or the run's log says why";

/// The personal keys that `--clear` names.
fn cleared_keys(patterns: &[String]) -> Result<Vec<String>> {
    let covers = |pattern: &str, key: &str| pattern == "all" || is_under(key, pattern);
    let mut keys = personal_keys();
    if let Some(pattern) = patterns.iter().find(|pattern| !keys.iter().any(|key| covers(pattern, key))) {
        return Err(bad_input(format!("--clear {pattern}: it must be `all`, or among {}", keys.join(", "))));
    }
    keys.retain(|key| patterns.iter().any(|pattern| covers(pattern, key)));
    Ok(keys)
}

/// A holiday is read and checked as it is over MQTT and HTTP.
fn with_time_of_return(keys: Keys, zone: &TimeZone) -> Result<Keys, BadHoliday> {
    let Some(typed) = keys.get(HolidayConfig::UNTIL).and_then(|value| value.as_str()) else {
        return Ok(keys);
    };
    let until = time_of_return(typed, zone, Timestamp::now().as_millisecond())?;
    Ok(keys.under(&Keys::from_iter([(HolidayConfig::UNTIL, until.into())])))
}

/// Fails if a stage has refused to take one of these users on.
pub fn check_known(deployment: &impl Reachable, ids: &[SmolStr]) -> Result<()> {
    let user_statuses = deployment.user_statuses(ids)?;
    match ids
        .iter()
        .zip(user_statuses)
        .find(|(_, user_status)| !matches!(user_status, UserStatus::Known { .. }))
    {
        Some((id, _)) => bail!("the enrolment of {id} was refused: {WHY}"),
        None => Ok(()),
    }
}

impl<D: Reachable> People<'_, D> {
    /// The personal keys that flags give. A flag that would change the whole fleet is refused.
    fn keys_of_flags(&self, given: &Config) -> Result<Keys> {
        let (flags, fleets) =
            (given.given_settings().only(|key| given.given(key)), Keys::of(self.defaults.0));
        let is_a_wish = |key: &str, value| {
            Scope::of(key) == Scope::Fleet && key != "kafka.ticks" && !fleets.has(key, value)
        };
        if let Some((key, _)) = flags.iter().find(|(key, value)| is_a_wish(key, value)) {
            return Err(bad_input(format!(
                "{key} is the same for everyone in {}: `adaparl config apply` changes it",
                self.name
            )));
        }
        Ok(flags.only(|key| Scope::of(key) == Scope::Personal))
    }

    pub fn set(&self, whom: &Whom, given: &Config, is_new: bool, clear: &[String]) -> Result<()> {
        let (common, cleared) = (self.keys_of_flags(given)?, cleared_keys(clear)?);
        let mut rows = whom.from.as_deref().map(table::rows).transpose()?.unwrap_or_default();
        whom.ids.iter().for_each(|id| _ = rows.entry(id.clone()).or_default());
        let zone = self.defaults.0.time_zone()?;
        let change = |row: &OwnRow| {
            let keys = with_time_of_return(common.clone().under(&row.keys), &zone).map_err(|bad| {
                let place = row.place.as_ref().map(|place| format!("{place}: ")).unwrap_or_default();
                bad_input(format!("{place}{}: {bad}. Nothing was changed", HolidayConfig::UNTIL))
            })?;
            if let Some((key, _)) = keys.iter().find(|(key, _)| !self.defaults.0.edge.app.has_use_for(key)) {
                return Err(bad_input(format!(
                    "{key} has no effect in this application. Nothing was changed"
                )));
            }
            anyhow::Ok(change_of(&keys, cleared.iter().map(String::as_str))?)
        };
        let mut changes = rows
            .iter()
            .map(|(id, row)| Ok((id.clone(), change(row)?)))
            .collect::<Result<BTreeMap<_, _>>>()?;
        changes.retain(|_, change| is_new || *change != Settings::default());
        if changes.is_empty() {
            return Err(bad_input(
                "nothing to set: give --policy NAME, --set KEY=VALUE, --clear KEY, --new, or a table with such keys as columns",
            ));
        }

        let (edge, ids) = (self.defaults.0.keyless_edge()?, Vec::from_iter(changes.keys().cloned()));
        let changes = BTreeMap::from_iter(
            changes.into_iter().map(|(id, change)| (id, Event::Settings(Box::new(change)))),
        );
        for (id, before) in ids.iter().zip(self.deployment.personal(&ids)?) {
            if let Err(bad) = edge.changed_as_asked(&before, &changes[id]) {
                return match &rows[id].place {
                    Some(place) => Err(bad_input(format!("{place}: {bad}. Nothing was changed"))),
                    None => given
                        .locate(Err(bad))
                        .map_err(|error| bad_input(format!("{error}, for {id}. Nothing was changed"))),
                };
            }
        }
        let advice = ": for someone who has had no reading yet, add --new";
        let (ids, outcome) = self
            .sift(ids, advice, |_, user_status| is_new || matches!(user_status, UserStatus::Known { .. }))?;
        if ids.is_empty() {
            return outcome;
        }

        let enrolment =
            is_new.then(|| Event::Enrolment(Box::new(Enrolment { enrolled: Some(true), keys: None })));
        let events = ids.iter().flat_map(|id| {
            [Some(changes[id].clone()), enrolment.clone()]
                .into_iter()
                .flatten()
                .map(|event| (id.clone(), event))
        });
        if self.deployment.change(events)? == Reached::Log {
            println!("The change for {} is waiting. {WAITING}", named(&ids));
            return outcome;
        }
        for (id, after) in ids.iter().zip(self.deployment.personal(&ids)?) {
            if edge.changed(&after, &changes[id]).as_ref() != Ok(&after) {
                bail!("the change for {id} was refused: {WHY}");
            }
        }
        if is_new {
            check_known(self.deployment, &ids)?;
        }
        println!("{} has the new settings from the next step on.", named(&ids));
        outcome
    }
}
