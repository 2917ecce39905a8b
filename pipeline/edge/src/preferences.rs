//! What a household sets for itself: its times, its temperatures and its thrift. A vote only ever suggests a
//! change of them, so a programme still depends on nothing but what was set on purpose.

use adaparl_schemas::{Event, Settings, Unit};
use adaparl_settings::Keys;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::apps::thermostat::{HolidayConfig, Season, State};
use crate::{BadSetting, Edge, EdgeConfig, Personal, change_of};

/// This many more wishes one way than the other make a suggestion.
const WISHES: i8 = 3;

/// One of the things that a household sets.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[expect(missing_docs, reason = "`name` says what each is")]
pub enum Preference {
    Wake,
    Bed,
    WeekendWake,
    WeekendBed,
    Awake,
    Asleep,
    Thrift,
    CoolingAwake,
    CoolingAsleep,
    HolidayFloor,
}

impl Preference {
    /// All of them.
    pub const ALL: [Self; 10] = [
        Self::Wake,
        Self::Bed,
        Self::WeekendWake,
        Self::WeekendBed,
        Self::Awake,
        Self::Asleep,
        Self::Thrift,
        Self::CoolingAwake,
        Self::CoolingAsleep,
        Self::HolidayFloor,
    ];

    /// Its name in topics. Temperatures are in `thermostat.unit`, and Awake and Asleep are those of the home's season.
    pub fn name(self) -> &'static str {
        match self {
            Self::Wake => "wake",
            Self::Bed => "bed",
            Self::WeekendWake => "weekend_wake",
            Self::WeekendBed => "weekend_bed",
            Self::Awake => "awake",
            Self::Asleep => "asleep",
            Self::Thrift => "thrift",
            Self::CoolingAwake => "cooling_awake",
            Self::CoolingAsleep => "cooling_asleep",
            Self::HolidayFloor => "holiday_floor",
        }
    }

    fn key(self, season: Season) -> String {
        match (self, season) {
            (Self::Awake | Self::Asleep, Season::Heating) => format!("thermostat.heating.{}", self.name()),
            (Self::Awake | Self::CoolingAwake, _) => "thermostat.cooling.awake".to_owned(),
            (Self::Asleep | Self::CoolingAsleep, _) => "thermostat.cooling.asleep".to_owned(),
            (Self::HolidayFloor, _) => HolidayConfig::FLOOR.to_owned(),
            _ => format!("policy.{}", self.name()),
        }
    }

    /// Null for a temperature that is left to the comfort model.
    fn value(self, EdgeConfig { policy, thermostat, .. }: &EdgeConfig) -> Value {
        let cooling = || match thermostat.season {
            Season::Heating => thermostat.in_other_season(),
            Season::Cooling => thermostat.clone(),
        };
        match self {
            Self::CoolingAwake => json!(cooling().asked_for(State::Relaxed)),
            Self::CoolingAsleep => json!(cooling().asked_for(State::Sleeping)),
            Self::HolidayFloor => json!(thermostat.holiday_floor()),
            Self::Wake => json!(policy.wake),
            Self::Bed => json!(policy.bed),
            Self::WeekendWake => json!(policy.weekend_wake.unwrap_or(policy.wake)),
            Self::WeekendBed => json!(policy.weekend_bed.unwrap_or(policy.bed)),
            Self::Awake => json!(thermostat.asked_for(State::Relaxed)),
            Self::Asleep => json!(thermostat.asked_for(State::Sleeping)),
            Self::Thrift => json!(policy.thrift),
        }
    }
}

/// One household's settings as its guard knows them, and which way its votes and turns lean.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Preferences {
    /// What they have set, and what their home was given.
    #[serde(flatten)]
    pub personal: Personal,
    /// While awake and while asleep: wishes for warmer, less those for cooler.
    leanings: [i8; 2],
}

impl Preferences {
    /// Takes an entry of the sensor log, unless the stages will refuse it.
    pub fn take(&mut self, edge: &Edge, event: &Event) {
        if let Ok(next) = edge.changed(&self.personal, event) {
            self.personal = next;
        }
    }

    /// Each preference's name and value.
    pub fn values(&self, edge: &Edge) -> Map<String, Value> {
        let config = &edge.resolve(None, &self.personal).config;
        Preference::ALL
            .into_iter()
            .map(|preference| (preference.name().to_owned(), preference.value(config)))
            .collect()
    }

    /// Gives a preference the value that someone typed, and gives that change for the sensor log.
    pub fn set(&mut self, edge: &Edge, preference: Preference, text: &str) -> Result<Settings, BadSetting> {
        let value = match text.trim().parse::<f64>() {
            Ok(number) if number.is_finite() => json!(number),
            _ => json!(text.trim()),
        };
        let key = preference.key(edge.resolve(None, &self.personal).config.thermostat.season);
        let change = self.change(edge, &Keys::from_iter([(key, value)]))?;
        if matches!(preference, Preference::Awake | Preference::Asleep) {
            self.leanings[usize::from(preference == Preference::Asleep)] = 0;
        }
        Ok(change)
    }

    /// Gives the person these keys, and gives that change for the sensor log.
    pub fn change(&mut self, edge: &Edge, keys: &Keys) -> Result<Settings, BadSetting> {
        let change = change_of(keys, [])?;
        self.personal = edge.changed_as_asked(&self.personal, &Event::Settings(Box::new(change.clone())))?;
        Ok(change)
    }

    /// Notes a vote, or a turn of the dial.
    pub fn wish(&mut self, is_asleep: bool, is_for_warmer: bool) {
        let leaning = &mut self.leanings[usize::from(is_asleep)];
        *leaning = (*leaning + if is_for_warmer { 1 } else { -1 }).clamp(-WISHES, WISHES);
    }

    /// A temperature that the wishes ask to change, and its new value.
    pub fn suggestion(&self, edge: &Edge) -> Option<(Preference, f64)> {
        let mut leanings = [Preference::Awake, Preference::Asleep].into_iter().zip(self.leanings);
        let (preference, leaning) = leanings.find(|(_, leaning)| leaning.abs() >= WISHES)?;
        let step = if edge.config().thermostat.unit == Unit::F { 1.0 } else { 0.5 };
        Some((
            preference,
            self.values(edge)[preference.name()].as_f64()? + step * f64::from(leaning.signum()),
        ))
    }

    /// Forgets the wishes so far.
    pub fn dismiss(&mut self) {
        self.leanings = [0; 2];
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::guard::Programmes;
    use crate::{DAY, PolicyConfig, PolicyName, SecretKey};

    fn new_home(unit: Unit) -> (Edge, Preferences) {
        let mut config =
            EdgeConfig { policy: PolicyConfig::named(PolicyName::Schedule), ..EdgeConfig::default() };
        config.thermostat.unit = unit;
        (Edge::new(&config, SecretKey::from_seed(0)).unwrap(), Preferences::default())
    }

    /// A Tuesday's set-points at 02:00 and at 20:00.
    fn night_and_evening(edge: &Edge, own: &Preferences) -> [f64; 2] {
        let config = edge.resolve(None, &own.personal).config;
        let programmes = Programmes::new(&config, jiff::tz::TimeZone::UTC).unwrap();
        [2, 20].map(|hour| {
            config
                .thermostat
                .unit
                .from_celsius(programmes.plan(5 * DAY + hour * DAY / 24).programme[0])
                .round()
        })
    }

    #[test]
    fn a_new_home_is_heated_to_what_it_shows_and_follows_a_change() {
        for (unit, shown) in [(Unit::C, [18.0, 21.0]), (Unit::F, [64.0, 70.0])] {
            let (edge, mut own) = new_home(unit);
            assert_eq!(["asleep", "awake"].map(|name| own.values(&edge)[name].as_f64().unwrap()), shown);
            let planned = night_and_evening(&edge, &own);
            assert_eq!(planned, shown);
            own.set(&edge, Preference::Awake, &(shown[1] + 2.0).to_string()).unwrap();
            assert_eq!(night_and_evening(&edge, &own)[1], planned[1] + 2.0);
        }
    }

    #[test]
    fn three_wishes_suggest_a_change_that_only_the_household_can_make() {
        let (edge, mut own) = new_home(Unit::C);
        for is_for_warmer in [true, true, false, true] {
            own.wish(false, is_for_warmer);
            assert_eq!(own.suggestion(&edge), None);
        }
        own.wish(false, true);
        assert_eq!(
            (own.suggestion(&edge), &own.personal),
            (Some((Preference::Awake, 21.5)), &Personal::default())
        );
        own.set(&edge, Preference::Awake, "21.5").unwrap();
        assert_eq!(own.suggestion(&edge), None);
        for (preference, text) in
            [(Preference::Awake, "70"), (Preference::Wake, "00:00"), (Preference::Thrift, "a lot")]
        {
            assert!(own.set(&edge, preference, text).is_err(), "{text}");
        }
    }
}
