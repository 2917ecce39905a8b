//! Works out a household's programme and holiday at each moment, without the cloud. Temperatures are in Celsius.
//!
//! The controls are planned for one season. The other season's set-points, and a holiday, come from here.

use jiff::tz::TimeZone;

use crate::apps::App;
use crate::apps::thermostat::{HeatPlanner, Season, Thermostat};
use crate::clock::{DAY, HOUR};
use crate::learn::{Planner, Programme, Setup};
use crate::{BadSetting, EdgeConfig, LocalTime};

/// A later return is a mistyped year.
pub(super) const LONGEST_HOLIDAY: i64 = 366 * DAY;
/// A house that nobody has cooled is taken to be this warm.
const UNCOOLED: f64 = 30.0;

/// The settings, at one moment.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Plan {
    /// What the controls are planned for.
    pub season: Season,
    /// The set-point of the household's programme, by [`Season`].
    pub programme: [f64; 2],
    /// Where the programme of `season` lies beyond the actions, the one that is nearest to it.
    pub last_action: Option<f64>,
    /// A holiday that is not over.
    pub holiday: Option<Holiday>,
}

/// An absence with a known end.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Holiday {
    /// The time of return.
    pub until: i64,
    /// What the home is heated to meanwhile.
    pub floor: f64,
    /// By season, the set-point for the return, and how long before it the house must start.
    pub ahead: [(f64, i64); 2],
}

impl Holiday {
    /// Whether a holiday may last from `now` to `until`.
    pub fn can_last(until: i64, now: i64) -> bool {
        (1..=LONGEST_HOLIDAY).contains(&(until - now))
    }
}

/// One household's programmes and holiday.
pub struct Programmes {
    season: Season,
    /// By season.
    programmes: [Programme<f64>; 2],
    /// The lowest and the highest action.
    actions: [f64; 2],
    holiday: Option<Holiday>,
    zone: TimeZone,
}

impl Programmes {
    /// For a person's own `config`, on the clock of `zone`.
    pub fn new(config: &EdgeConfig, zone: TimeZone) -> Result<Self, BadSetting> {
        let (app, unit, season) =
            (Thermostat::new(config)?, config.thermostat.unit, config.thermostat.season);
        let setup = Setup::new(&config.policy, (app.shape(), app.allowed()), app.planner())?;
        let mut planners = [app.planner.clone(), app.other_planner()];
        let (all, [awake, asleep]) = (&app.shape().actions, app.planner.awake_and_asleep());
        let (lowest, highest) = (all[0], all[all.len() - 1]);
        let reach = (lowest.min(awake).min(asleep), highest.max(awake).max(asleep));
        let planned = |planner| Programme::planned(planner, setup.parameters.times, setup.parameters.thrift);
        let mut programmes = [
            match reach == (lowest, highest) {
                true => setup.programme(app.shape(), &app.planner).map(|action| all[usize::from(action)]),
                // A temperature was typed that no action can say.
                false => planned(&planners[0]).map(|degrees| degrees.clamp(reach.0, reach.1)),
            },
            planned(&planners[1]),
        ]
        .map(|programme| programme.map(|degrees| unit.to_celsius(degrees)));
        if season == Season::Cooling {
            planners.reverse();
            programmes.reverse();
        }

        let floor = unit.to_celsius(config.thermostat.holiday_floor());
        let ahead = |planner: HeatPlanner| {
            let hours =
                planner.hours_after_holiday(if planner.season == Season::Heating { floor } else { UNCOOLED });
            (unit.to_celsius(planner.awake_and_asleep()[0]), (hours * HOUR as f64) as i64)
        };
        let holiday = config.thermostat.holiday.end(&zone)?.map(|until| Holiday {
            until,
            floor,
            ahead: planners.map(ahead),
        });
        let actions = [lowest, highest].map(|degrees| unit.to_celsius(degrees));
        Ok(Self { season, programmes, actions, holiday, zone })
    }

    /// The household's clock.
    pub fn zone(&self) -> &TimeZone {
        &self.zone
    }

    /// What the household's settings say at `now`.
    pub fn plan(&self, now: i64) -> Plan {
        let clock = LocalTime::new(now, &self.zone);
        let programme = self.programmes.each_ref().map(|programme| programme.at(clock));
        let own = programme[self.season as usize];
        Plan {
            season: self.season,
            programme,
            last_action: Some(own.clamp(self.actions[0], self.actions[1])).filter(|&nearest| nearest != own),
            holiday: self.holiday.filter(|holiday| now < holiday.until),
        }
    }

    /// When a season's programme next changes, and to what.
    pub fn next_change(&self, season: Season, now: i64) -> Option<(i64, f64)> {
        self.programmes[season as usize].next_change(now, |time| LocalTime::new(time, &self.zone))
    }
}
