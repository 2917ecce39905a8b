//! The applications' own measures of how well a person is served, and the figures that sum them up.
//!
//! Only this file and the applications name them. Windows, audits and comparisons go through its lists.

use std::collections::BTreeMap;
use std::ops::{Index, IndexMut};

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::datum::datum;

/// A number that an application gives for a step. The order is that of the fields in `decision.avsc`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Measure {
    /// The predicted mean vote; none while the state is away.
    Pmv,
    /// Heating and cooling over one step.
    EnergyKwh,
    /// The classroom's quiz, from 0 to 100.
    QuizScore,
}

impl Measure {
    /// How many there are.
    pub const COUNT: usize = 3;
    /// Every measure, by index.
    pub const ALL: [Self; Self::COUNT] = [Self::Pmv, Self::EnergyKwh, Self::QuizScore];

    /// Its field in a record, and its column in a window.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Pmv => "pmv",
            Self::EnergyKwh => "energy_kwh",
            Self::QuizScore => "quiz_score",
        }
    }

    /// Whether its application takes steps only during sessions, such as lectures.
    pub fn is_of_sessions(self) -> bool {
        self == Self::QuizScore
    }
}

/// One step's measures. Those of other applications are `None`.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Measures(pub [Option<f64>; Measure::COUNT]);

datum!(Measures, |Self(values), out| values.iter().for_each(|value| value.write(out)), |bytes| {
    let mut measures = Self::default();
    for value in &mut measures.0 {
        *value = Option::read(bytes)?;
    }
    Some(measures)
});

impl Measures {
    /// These, with `value` for `measure`.
    pub fn with(mut self, measure: Measure, value: Option<f64>) -> Self {
        self[measure] = value;
        self
    }
}

impl Index<Measure> for Measures {
    type Output = Option<f64>;

    fn index(&self, measure: Measure) -> &Option<f64> {
        &self.0[measure as usize]
    }
}

impl IndexMut<Measure> for Measures {
    fn index_mut(&mut self, measure: Measure) -> &mut Option<f64> {
        &mut self.0[measure as usize]
    }
}

impl Serialize for Measures {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(Measure::ALL.map(|measure| (measure.name(), self[measure])))
    }
}

impl<'de> Deserialize<'de> for Measures {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let named = BTreeMap::<String, Option<f64>>::deserialize(deserializer)?;
        Ok(Self(Measure::ALL.map(|measure| *named.get(measure.name())?)))
    }
}

/// How a [`Summary`] sums up its measure.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Statistic {
    /// The mean.
    Mean,
    /// The standard deviation.
    Deviation,
    /// The sum over a full day.
    PerDay,
    /// The share of steps on which it is no farther than this from 0.
    ShareWithin(f64),
}

/// A figure that sums up one measure over a user's steps.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Summary {
    /// Its name in scores and reports.
    pub name: &'static str,
    /// Its name for people.
    pub title: &'static str,
    /// A word for it in a narrow table, if it belongs there.
    pub short_title: Option<&'static str>,
    /// What follows a value, unless that is a share.
    pub unit: Option<&'static str>,
    /// What it sums up. `None` is the reward, which stands in where an application has no measure of its own.
    pub measure: Option<Measure>,
    /// How.
    pub statistic: Statistic,
    /// Steps with this label do not count.
    pub except_label: Option<&'static str>,
    /// Its highest value, if it is its application's main figure of utility.
    pub best: Option<f64>,
}

impl Summary {
    /// The share of steps at home within ISO 7730's band of comfort.
    pub const TIME_IN_COMFORT: Self = Self {
        name: "time_in_comfort",
        title: "Time in comfort",
        short_title: Some("comfort"),
        unit: None,
        measure: Some(Measure::Pmv),
        statistic: Statistic::ShareWithin(0.5),
        except_label: Some("away"),
        best: Some(1.0),
    };
    /// The paper's measure of comfort.
    pub const PMV_STD: Self = Self {
        name: "pmv_std",
        title: "Standard deviation of PMV",
        short_title: None,
        unit: Some(""),
        statistic: Statistic::Deviation,
        best: None,
        ..Self::TIME_IN_COMFORT
    };
    /// Heating and cooling in a full day.
    pub const ENERGY: Self = Self {
        name: "energy_kwh_per_day",
        title: "Energy a day",
        short_title: Some("kWh/day"),
        unit: Some(" kWh"),
        measure: Some(Measure::EnergyKwh),
        statistic: Statistic::PerDay,
        except_label: None,
        best: None,
    };
    /// The mean quiz score.
    pub const QUIZ_SCORE: Self = Self {
        name: "quiz_score",
        title: "Quiz score",
        short_title: Some("quiz"),
        unit: Some(""),
        measure: Some(Measure::QuizScore),
        statistic: Statistic::Mean,
        except_label: None,
        best: Some(100.0),
    };
    /// What a custom application's actions earn.
    pub const MEAN_REWARD: Self = Self {
        name: "mean_reward",
        title: "Mean reward",
        short_title: Some("reward"),
        measure: None,
        best: Some(1.0),
        ..Self::QUIZ_SCORE
    };
    /// Every summary, in the order of a report.
    pub const ALL: [Self; 5] =
        [Self::TIME_IN_COMFORT, Self::PMV_STD, Self::ENERGY, Self::QUIZ_SCORE, Self::MEAN_REWARD];

    /// The figure for these values of its measure. `steps_a_day` is `None` where no full day is known.
    pub fn of(&self, values: &[f64], steps_a_day: Option<f64>) -> Option<f64> {
        let mean = |of: &dyn Fn(f64) -> f64| {
            values.iter().map(|&value| of(value)).sum::<f64>() / values.len() as f64
        };
        let middle = mean(&|value| value);
        let figure = match self.statistic {
            Statistic::Mean => middle,
            Statistic::Deviation => mean(&|value| (value - middle).powi(2)).sqrt(),
            Statistic::PerDay => middle * steps_a_day?,
            Statistic::ShareWithin(band) => mean(&|value| f64::from(value.abs() <= band)),
        };
        Some(figure).filter(|figure| figure.is_finite())
    }
}
