//! How a home stands, for scripts and in plain words.

use adaparl_edge::PolicyName;
use adaparl_edge::guard::{Alert, Guard, GuardState, Pause, Rules};
use adaparl_edge::preferences::{Preference, Preferences};
use jiff::Timestamp;
use serde_json::{Value, json};

use crate::config::Home;

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(super) struct Summary {
    /// The proposed set-point, in the device's unit.
    pub set_point: Option<f64>,
    /// The learner's own count of what its actions tell.
    pub leakage_bits: Option<f32>,
    pub state: Option<GuardState>,
    pub alert: Option<Alert>,
    pub pause: Option<Pause>,
    /// When a hold or a vote ends.
    pub until: Option<i64>,
    /// When the programme next changes, and to which action.
    pub next: Option<(i64, f64)>,
    pub hidden: Hidden,
}

/// Whether someone who sees the set-points can tell when the home is empty.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(super) enum Hidden {
    Yes,
    No,
    #[default]
    TooEarly,
}

impl Hidden {
    /// Yes only where that holds by construction.
    pub fn under(policy: Option<&str>, rules: &Rules) -> Self {
        match policy.and_then(PolicyName::named).and_then(|policy| policy.promise().hides_absences()) {
            _ if rules.applies() && rules.follows_the_person() => Self::No,
            Some(true) => Self::Yes,
            Some(false) => Self::No,
            None => Self::TooEarly,
        }
    }
}

impl Summary {
    pub fn json(self, home: &Home, first: &Guard, preferences: &Preferences) -> Value {
        let own_zone = preferences.personal.time_zone().and_then(|name| adaparl_edge::time_zone(&name).ok());
        let zone = own_zone.unwrap_or_else(|| home.zone.clone());
        let instant = |time| Timestamp::from_millisecond(time).unwrap_or_default();
        let clock = |time| zone.to_datetime(instant(time)).strftime("%H:%M").to_string();
        let degrees = |set_point: f64| format!("{set_point} °{:?}", home.rules.unit());

        let next = self.next.map(|(time, action)| {
            format!(" From {}: {}.", clock(time), degrees(first.as_set_point(&home.rules, action)))
        });
        let (next, until) = (next.unwrap_or_default(), self.until.map(clock));
        let text = match (self.state, self.set_point.map(degrees), self.alert) {
            (Some(GuardState::Standby), _, Some(alert)) => format!("Standing by: {alert}."),
            (Some(GuardState::Fallback), _, Some(alert)) => {
                format!("At the fallback temperature, since {alert}.")
            }
            (Some(GuardState::Off), ..) => "The thermostat is off, and is left so.".to_owned(),
            (Some(GuardState::Paused), ..) if self.pause == Some(Pause::Window) => {
                "Paused until the window is shut.".to_owned()
            }
            (Some(GuardState::Paused), ..) => "Paused until the thermostat leaves its preset.".to_owned(),
            (Some(GuardState::Held), ..) => format!(
                "Your setting stands until {}.",
                until.unwrap_or_else(|| "you press Resume".to_owned())
            ),
            (_, None, _) => "Waiting for the first step, which follows a sensor's first reading.".to_owned(),
            (Some(GuardState::Shadow), Some(now), _) => format!("Only watching. It would set {now}.{next}"),
            (_, Some(now), _) => match until {
                Some(until) => format!("Your vote stands until {until}. The programme has {now}.{next}"),
                None => format!("Keeping {now}.{next}"),
            },
        };
        let suggestion = preferences.suggestion(home.edge()).map(|(preference, value)| {
            let when = if preference == Preference::Asleep { "asleep" } else { "awake" };
            format!("Change to {value} °{:?} while {when}?", home.edge().config().thermostat.unit)
        });
        let hidden = match self.hidden {
            Hidden::Yes => "yes",
            Hidden::No => "no",
            Hidden::TooEarly => "too early to say",
        };
        json!({
            "set_point": self.set_point,
            "leakage_bits": self.leakage_bits.map(|bits| (f64::from(bits) * 1000.0).round() / 1000.0),
            "guard": self.state,
            "alert": self.alert.map(|alert| alert.to_string()),
            "text": text,
            "until": self.until.map(instant),
            "absences_hidden": hidden,
            "suggestion": suggestion,
        })
    }
}
