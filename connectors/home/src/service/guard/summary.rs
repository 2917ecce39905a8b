//! How a home stands, for scripts and in plain words. It says what the device was told, and then what is planned.

use adaparl_edge::PolicyName;
use adaparl_edge::apps::thermostat::Season;
use adaparl_edge::guard::{Alert, GuardOutput, GuardState, Holiday, Plan, SetPoints};
use adaparl_edge::preferences::{Preference, Preferences};
use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde_json::{Value, json};

use crate::config::Home;

/// How long the status tells of a refused request.
const REFUSAL_SHOWN: i64 = 600_000;

/// MQTT has no answer to a request, so the status gives it.
#[derive(Debug, Clone, Copy, PartialEq, thiserror::Error)]
pub(super) enum Refused {
    #[error("That holiday was refused: give a time within the coming year, as YYYY-MM-DD HH:MM. ")]
    Holiday,
    #[error("That setting was refused. ")]
    Setting,
}

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(super) struct Summary {
    /// The thermostat that has the alert, or else the one that is furthest from following the controls.
    pub valve: GuardOutput,
    /// Its place among the home's.
    pub index: usize,
    /// What the controls ask of the first thermostat, in its unit.
    pub proposed: Option<f64>,
    /// The foremost of any thermostat.
    pub alert: Option<Alert>,
    pub holiday: Option<Holiday>,
    /// Whether a preset or a holiday shows at the device.
    pub shows_an_absence: bool,
    /// The learner's own count of what its actions tell.
    pub leakage_bits: Option<f32>,
    pub policy: Option<PolicyName>,
    /// When the programme next changes, and to what, in Celsius.
    pub next: Option<(i64, f64)>,
    /// The last request, if it was refused, and when it came.
    pub refused: Option<(Refused, i64)>,
    /// A bit for each thermostat that the guard has turned down, by its place.
    pub turned_down: u128,
}

fn instant(time: i64) -> Timestamp {
    Timestamp::from_millisecond(time).unwrap_or_default()
}

impl Summary {
    /// The same, after each of a home's guards has answered.
    pub fn with(self, outputs: &[GuardOutput], plan: &Plan, is_in_preset: bool, now: i64) -> Self {
        let alert =
            outputs.iter().filter_map(|output| output.alert).min_by_key(|&alert| alert != Alert::Cold);
        let rank = |output: &GuardOutput| match output.state {
            GuardState::Airing { .. } => 0,
            GuardState::Standby | GuardState::Off | GuardState::Preset => 1,
            GuardState::Active => 3,
            _ => 2,
        };
        let index = (0..outputs.len())
            .min_by_key(|&index| (outputs[index].alert != alert, rank(&outputs[index])))
            .unwrap_or(0);
        let is_on_holiday = plan.holiday.is_some_and(|holiday| Holiday::can_last(holiday.until, now))
            && outputs.iter().any(|output| output.state != GuardState::Shadow);
        Self {
            valve: GuardOutput { write: None, turned: None, shown: None, basis: None, ..outputs[index] },
            index,
            proposed: outputs[0].proposed,
            alert,
            refused: self.refused.filter(|&(_, time)| now - time < REFUSAL_SHOWN),
            turned_down: outputs
                .iter()
                .rev()
                .fold(0, |bits, output| bits << 1 | u128::from(output.state.lowers())),
            holiday: plan.holiday,
            shows_an_absence: is_in_preset || is_on_holiday,
            ..self
        }
    }

    /// Whether someone who sees the set-points cannot tell when the home is empty. Yes only where that holds by construction.
    fn absences_hidden(&self, home: &Home) -> &'static str {
        match self.policy.and_then(|policy| policy.promise("thermostat").hides_absences()) {
            _ if self.shows_an_absence || home.rules.applies() && home.rules.follows_the_person() => "no",
            Some(true) => "yes",
            Some(false) => "no",
            None => "too early to say",
        }
    }

    fn until(&self) -> Option<i64> {
        self.valve.state.until().or(self.valve.votes.flatten())
    }

    fn text(&self, home: &Home, zone: &TimeZone, season: Season) -> String {
        let GuardOutput { state, cause, told, votes, .. } = self.valve;
        let at = |time, format| zone.to_datetime(instant(time)).strftime(format).to_string();
        let until = |time: Option<i64>| time.map_or("you press Resume".to_owned(), |time| at(time, "%H:%M"));
        let degrees = |set_point: f64| format!("{set_point} °{:?}", home.rules.unit());
        let set = told.map(|SetPoints { main, high }| {
            high.map_or(degrees(main), |high| format!("{main} to {}", degrees(high)))
        });
        let set_to = set.as_ref().map(|set| format!(" Set to {set}.")).unwrap_or_default();
        // Of a range, only one end's next change is known.
        let next =
            self.next.filter(|_| told.is_none_or(|told| told.high.is_none())).map(|(time, celsius)| {
                format!(
                    " From {}: {}.",
                    at(time, "%H:%M"),
                    degrees(home.rules.in_its_unit(home.rules.nearest(season, celsius)))
                )
            });
        let (next, proposed) = (next.unwrap_or_default(), self.valve.proposed);
        let programme =
            proposed.map(|now| format!(" The programme has {}.", degrees(now))).unwrap_or_default();
        let cause_words = cause.map(|cause| cause.to_string()).unwrap_or_default();

        let doing = match (state, votes, proposed) {
            (GuardState::Standby, ..) => format!("Standing by: {cause_words}."),
            (GuardState::Off, ..) => "The thermostat is off, and is left so.".to_owned(),
            (GuardState::Preset, ..) => "Paused until the thermostat leaves its preset.".to_owned(),
            (GuardState::Airing { until: end }, ..) => {
                format!("Paused until the window is shut, or until {}.{set_to}", until(Some(end)))
            }
            (GuardState::Held { until: end }, ..) => {
                format!("Your setting stands until {}.{set_to}", until(end))
            }
            (GuardState::Holiday { until }, ..) => {
                format!("On holiday until {}.{set_to}", at(until, "%-d %B, %H:%M"))
            }
            (GuardState::Returning { until }, ..) => {
                format!("Getting ready for your return on {}.{set_to}", at(until, "%-d %B, %H:%M"))
            }
            (GuardState::Fallback, ..) => {
                format!("At the fallback temperature, since {cause_words}.{set_to}")
            }
            (_, Some(end), _) => format!("Your vote stands until {}.{set_to}{programme}{next}", until(end)),
            (_, _, None) => "Waiting for the first step, which follows a sensor's first reading.".to_owned(),
            (GuardState::Shadow, _, Some(now)) => {
                format!("Only watching. It would set {}.{next}", degrees(now))
            }
            (GuardState::SetBack { .. }, ..) => {
                format!("Nobody seems to be at home.{set_to}{programme}{next}")
            }
            (GuardState::Active, _, Some(now)) => {
                let differs = told.is_none_or(|told| (told.main - now).abs() > 0.05);
                // With something wrong, nobody can say that a temperature is kept.
                let verb = if self.alert.is_some() { "Set to" } else { "Keeping" };
                let keeping = set.map_or("Nothing is set yet.".to_owned(), |set| format!("{verb} {set}."));
                format!("{keeping}{}{next}", if differs { programme.as_str() } else { "" })
            }
        };
        let is_told = matches!(state, GuardState::Standby | GuardState::Fallback) && cause == self.alert;
        let problem =
            self.alert.filter(|_| !is_told).map(|alert| format!("Problem: {alert}. ")).unwrap_or_default();
        let valve = home
            .devices
            .get(self.index)
            .filter(|_| self.index > 0)
            .map(|device| format!("{}: ", device.name));
        let refused = self.refused.map(|(refused, _)| refused.to_string()).unwrap_or_default();
        // Home Assistant refuses a longer state.
        format!("{refused}{problem}{}{doing}", valve.unwrap_or_default()).chars().take(255).collect()
    }

    /// `season` is what the first thermostat's set-point is for.
    pub fn json(self, home: &Home, zone: &TimeZone, season: Season, preferences: &Preferences) -> Value {
        let suggestion = preferences.suggestion(home.edge()).map(|(preference, value)| {
            let when = if preference == Preference::Asleep { "asleep" } else { "awake" };
            format!("Change to {value} °{:?} while {when}?", home.edge().config().thermostat.unit)
        });
        let holiday = self.holiday.map(|holiday| instant(holiday.until));
        let turned_down =
            (0..u128::BITS).zip(&home.devices).filter(|(place, _)| self.turned_down >> place & 1 == 1);
        json!({
            "turned_down": Vec::from_iter(turned_down.map(|(_, device)| &device.name)),
            "set_point": self.proposed,
            "device_set_point": self.valve.told.map(|told| told.main),
            "fallback": home.rules.applies().then(|| home.rules.in_its_unit(home.rules.fallback(Season::Heating))),
            "leakage_bits": self.leakage_bits.map(|bits| (f64::from(bits) * 1000.0).round() / 1000.0),
            "guard": self.valve.state.name(),
            "alert": self.alert.map(|alert| alert.to_string()),
            "text": self.text(home, zone, season),
            "until": self.until().map(instant),
            "holiday": holiday.map(|until| until.display_with_offset(zone.to_offset(until)).to_string()),
            "absences_hidden": self.absences_hidden(home),
            "promise": self.policy.map(|policy| policy.promise("thermostat").statement()),
            "suggestion": suggestion,
        })
    }
}
