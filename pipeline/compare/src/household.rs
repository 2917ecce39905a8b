//! A life in a house with mass, whose thermostat gets the actions through the cloud and the guard.
//!
//! A simulated home brings its own house. A recorded one gets a model of it.

use std::sync::{Mutex, PoisonError};

use adaparl_edge::apps::thermostat::{Comfort, House, State, Thermal};
use adaparl_edge::guard::basis_reading;
use adaparl_edge::{Edge, EdgeConfig};
use adaparl_runtime::{Feed, replay};
use adaparl_schemas::{Decision, Event, Measure, Reading, Role, SensorEvent, Summary, Value};
use adaparl_sources::Source;

use crate::Error;
use crate::device::Device;

/// Comfort is a mean over thermometers that are off by these kelvins. With an exact one, a set-point in the
/// sliver where all ranges overlap would score as perfect.
const THERMOMETER_ERRORS: [f64; 5] = [-0.4, -0.2, 0.0, 0.2, 0.4];

/// One user's run.
#[derive(Default)]
pub(crate) struct Run {
    /// With the measures of the house, and of the true state where that is known.
    pub decisions: Vec<Decision>,
    /// For each, the share of thermometers with which the person is comfortable. Empty with no house with mass.
    pub comfort: Vec<Option<f64>>,
    /// For each, the votes behind that share.
    pub votes: Vec<Vec<f64>>,
}

/// Gives a simulated home the device's set-point in place of the action, and lets the guard say what was applied.
struct BehindTheGuard<'a> {
    feed: Box<dyn Feed>,
    device: &'a Mutex<Device>,
    is_simulated: bool,
}

impl Feed for BehindTheGuard<'_> {
    fn next_step(&mut self, events: &mut Vec<SensorEvent>) -> Result<bool, adaparl_runtime::Error> {
        let device = self.device.lock().unwrap_or_else(PoisonError::into_inner);
        device.set_point.into_iter().for_each(|set_point| self.feed.apply(set_point));
        let goes_on = self.feed.next_step(events)?;
        for event in events.iter_mut().filter(|_| self.is_simulated) {
            if let Event::Reading(Reading { role: Some(Role::Control), value, .. }) = &mut event.body {
                *value = basis_reading(device.basis).value;
            }
        }
        Ok(goes_on)
    }
}

fn last_reading(events: &[SensorEvent], wanted: Role) -> Option<f64> {
    events.iter().rev().find_map(|event| match event.body {
        Event::Reading(Reading { role, value: Value::Number(number), .. }) if role == Some(wanted) => {
            Some(number)
        }
        _ => None,
    })
}

pub(crate) fn live(
    source: &Source,
    user: usize,
    config: &EdgeConfig,
    edge: &Edge,
    house: House,
    device: Device,
) -> Result<Run, Error> {
    let (thermostat, comfort) = (&config.thermostat, Comfort::new(&config.thermostat)?);
    let (device, is_simulated) = (Mutex::new(device), matches!(source, Source::Simulated(_)));
    let (mut run, mut model, mut outdoors) = (Run::default(), None::<Thermal>, thermostat.outdoors());
    let mut feed = BehindTheGuard { feed: source.feed(user, edge.shape()), device: &device, is_simulated };
    replay(&mut feed, edge, |events, released| {
        let mut device = device.lock().unwrap_or_else(PoisonError::into_inner);
        outdoors = last_reading(events, Role::Outdoor).unwrap_or(outdoors);
        let sensed = |role| last_reading(events, role).filter(|_| is_simulated);
        for step in released {
            let (room, kwh) = sensed(Role::Temperature).zip(sensed(Role::Energy)).unwrap_or_else(|| {
                let set_point = thermostat.unit.to_celsius(device.set_point.unwrap_or(step.action.action));
                let now = model.get_or_insert_with(|| house.held_at(set_point, outdoors));
                let kwh = house.advance(now, set_point, outdoors, thermostat.step_seconds.into());
                (now.room(), kwh)
            });
            device.take(step, room);

            let mut decision = Decision { modelled: !is_simulated, ..step.decision.clone() };
            let state = decision
                .label
                .as_deref()
                .and_then(State::named)
                .or(decision.state.as_deref().and_then(State::named));
            let modelled = |error: f64| comfort.vote(state?, room + error, 0.0);
            // A simulated occupant is not quite the model's typical person.
            let own =
                sensed(Role::Comfort).zip(modelled(0.0)).map_or(0.0, |(felt, modelled)| felt - modelled);
            let votes: Vec<f64> =
                THERMOMETER_ERRORS.into_iter().filter_map(modelled).map(|vote| vote + own).collect();
            run.comfort.push(Summary::TIME_IN_COMFORT.of(&votes, None));
            run.votes.push(votes);
            decision.measures[Measure::Pmv] = modelled(0.0).map(|vote| vote + own);
            decision.measures[Measure::EnergyKwh] = Some(kwh);
            run.decisions.push(decision);
        }
        Ok::<_, Error>(())
    })?;
    Ok(run)
}
