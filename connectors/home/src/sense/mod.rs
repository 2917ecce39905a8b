//! From what devices say to readings. No I/O: time is an argument.

mod holiday;
mod memory;
mod posted;
mod refusal;
mod statestream;
mod zigbee2mqtt;

use adaparl_files::{BadReading, Decoder, Spoken, Unusable};
use adaparl_schemas::{Event, MAX_NAME_BYTES, Reading, Role, SensorEvent, SmolStr, Unit, Value};

pub use self::holiday::{BadHoliday, read_holiday, time_of_return};
pub use self::memory::Memory;
pub use self::posted::{BadBody, MAX_READINGS, Posted, read_posted};
pub use self::refusal::Refusal;
pub(crate) use self::zigbee2mqtt::read_object;
use crate::config::{Dialect, Home};

/// The name under which votes come, as a topic's last level and as a sensor.
pub(crate) const VOTE: &str = "vote";

/// The last level of the topic on which a custom application's readings come, as they do over HTTP.
const READINGS: &str = "readings";

/// A thermometer that repeats its value gives a reading this often, to show that it is alive.
const HEARTBEAT: i64 = 15 * 60_000;

/// An MQTT message.
#[derive(Debug, Clone, Copy)]
pub struct Message<'a> {
    /// Its whole topic.
    pub topic: &'a str,
    /// Its payload.
    pub payload: &'a [u8],
    /// Whether the broker had kept it from some earlier time.
    pub retained: bool,
}

/// What one message came to.
#[derive(Debug, Default)]
pub struct Sensed {
    /// Its new readings.
    pub events: Vec<SensorEvent>,
    /// How many of its values were known already.
    pub repeats: usize,
    /// The sensors that were not known before.
    pub found: Vec<(SmolStr, Role)>,
    /// The sensors whose values could not be used.
    pub refused: Vec<(SmolStr, Refusal)>,
}

/// One value of a message.
struct Sample {
    sensor: SmolStr,
    role: Role,
    value: Result<Value, Refusal>,
    /// When the device itself last spoke, if the message tells.
    last_seen: Option<i64>,
}

/// Reads a message that [`Homes::route`](crate::Homes::route) gave to `home`, with its dialect and `levels`.
pub fn sense(
    home: &Home,
    (dialect, levels): (Dialect, &str),
    message: Message,
    memory: &mut Memory,
    now: i64,
) -> Sensed {
    if (dialect, levels) == (Dialect::Own, READINGS) {
        return posted::sense(home, message, now);
    }
    let samples = match dialect {
        // An empty payload only clears a retained message.
        _ if message.payload.is_empty() => Ok(Vec::new()),
        Dialect::Zigbee2mqtt => zigbee2mqtt::read(home, levels, message.payload),
        Dialect::Statestream => statestream::read(home, levels, message.payload, memory).map(Vec::from_iter),
        Dialect::Own if levels == VOTE => text(message.payload).map(|vote| vec![Sample::vote(home, vote)]),
        Dialect::Own => Ok(Vec::new()),
    };
    let mut sensed = Sensed::default();
    let heartbeat = HEARTBEAT.min(home.rules.sensor_timeout() / 4);
    let samples = samples.unwrap_or_else(|cause| {
        sensed.refused.push((levels.into(), cause));
        Vec::new()
    });
    for Sample { sensor, role, value, last_seen } in samples {
        let value = match check_name(&sensor).and(value) {
            Ok(value) => value,
            Err(cause) => {
                sensed.refused.push((sensor, cause));
                continue;
            }
        };
        if !memory.knows(&sensor) {
            sensed.found.push((sensor.clone(), role));
        }
        let reading = Reading { sensor, role: Some(role), value };
        match memory.date(&reading, message.retained, last_seen, heartbeat, now) {
            Some(time) => sensed.events.push(home.event(time, reading)),
            None => sensed.repeats += 1,
        }
    }
    sensed
}

/// The topic filters that bring a home's readings.
pub fn filters(home: &Home) -> Vec<String> {
    if home.is_custom() {
        return vec![home.own_topic(READINGS)];
    }
    let mut filters = vec![home.own_topic(VOTE)];
    filters.extend(home.zigbee2mqtt.iter().map(|base| format!("{base}/#")));
    if let Some(base) = &home.statestream {
        filters.extend(statestream::FILTERS.map(|levels| format!("{base}/{levels}")));
    }
    filters
}

impl Home {
    pub(crate) fn event(&self, time: i64, reading: Reading) -> SensorEvent {
        SensorEvent { user: self.name.clone(), time, body: Event::Reading(reading) }
    }

    /// A reading whose temperature is in `unit` unless it names its own. `mapped` is the role that its sensor is known to have.
    fn decode(&self, spoken: Spoken, mapped: Option<Role>, unit: Unit) -> Result<Reading, Refusal> {
        let (states, is_custom) = (self.edge().shape().states, self.is_custom());
        match (Decoder { states, is_custom, unit: unit.into(), usual_unit: unit }).decode(spoken, mapped) {
            // What the device does is for the guard alone to say.
            Ok(Reading { role: Some(Role::Control), .. })
            | Err(BadReading::NoRole | BadReading::Value(Role::Control, _)) => Err(Refusal::NoRole),
            // A room in Celsius reads as a freezing one in Fahrenheit. That is believed only where the unit is named.
            Ok(Reading { role: Some(Role::Temperature), value: Value::Number(..4.0), .. })
                if unit == Unit::F && self.own_unit.is_none() && spoken.unit.is_empty() =>
            {
                Err(Refusal::OutOfRange)
            }
            Ok(reading) => Ok(reading),
            Err(BadReading::Name) => Err(Refusal::Name),
            Err(BadReading::Value(_, Unusable::Missing)) => Err(Refusal::Missing),
            Err(BadReading::Value(Role::Reward, _)) => Err(Refusal::Reward),
            Err(BadReading::Value(Role::Activity, _)) if is_custom => Err(Refusal::State),
            Err(BadReading::Unit | BadReading::Value(_, Unusable::OutOfRange)) => Err(Refusal::OutOfRange),
            Err(BadReading::Value(..)) => Err(Refusal::WrongKind),
        }
    }

    /// The value of a sensor whose role is known.
    fn value(&self, role: Role, value: &str, unit: Unit) -> Result<Value, Refusal> {
        self.decode(Spoken { sensor: "any", value, ..Spoken::default() }, Some(role), unit)
            .map(|reading| reading.value)
    }
}

impl Sample {
    fn vote(home: &Home, text: &str) -> Self {
        Self {
            sensor: VOTE.into(),
            role: Role::Vote,
            value: home.value(Role::Vote, text, Unit::C),
            last_seen: None,
        }
    }
}

fn text(payload: &[u8]) -> Result<&str, Refusal> {
    str::from_utf8(payload).map_err(|_| Refusal::Malformed)
}

fn check_name(sensor: &str) -> Result<(), Refusal> {
    if (1..=MAX_NAME_BYTES).contains(&sensor.len()) { Ok(()) } else { Err(Refusal::Name) }
}
