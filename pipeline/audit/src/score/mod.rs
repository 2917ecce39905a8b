//! One user's scores.

mod attack;
mod breakdown;
mod clock_change;
mod clustering;
mod control;
mod figures;
mod other_days;
mod plot_data;
mod question;
mod rare;
mod scorer;
mod utility;
mod verdict;
mod whole_days;

use std::collections::BTreeMap;

use adaparl_schemas::Decision;
use jiff::civil::Date;
use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};

use self::attack::Attack;
pub(crate) use self::attack::{Knowledge, Prediction};
pub use self::breakdown::SignalFigures;
pub use self::control::Control;
pub use self::figures::{Figures, StateFigures};
pub use self::plot_data::{Calendar, PlotData};
use self::scorer::Scorer;
pub use self::scorer::{FALSE_ALARMS, Roc};
pub use self::utility::Utility;
pub(crate) use self::utility::mean;
pub use self::verdict::Verdict;
pub(crate) use self::verdict::is_any_above;
pub use self::whole_days::WholeDays;
use crate::attacks::{Clue, Peers, Recognition, window_kmeans};
use crate::error::Error;
use crate::log::{Log, Rows};
use crate::options::View;
use crate::series::{ActionSeries, Continuity, Series};
use crate::stats::Contingency;

/// Periods are whole weeks, and as short as this many of them allow.
const MAX_PERIODS: usize = 8;

/// How much of the audit to run.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Depth {
    /// k-means on single actions, plug-in mutual information and utility. The verdict is left open.
    Cheap,
    /// Every attacker, the test, the intervals and the periods.
    Full,
}

/// All that the audit finds about one user. The figures of the whole time are at the top level.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct UserScore {
    /// Whose they are.
    pub user: String,
    /// The policy that their decisions name. Several are joined by `+`.
    #[serde(default)]
    pub policy: Option<String>,
    /// Whether they are scored against labels, and not against the inferred state.
    pub labelled: bool,
    /// Whether they are scored against nothing better than adaparl's own inference.
    #[serde(default)]
    pub inferred: bool,
    /// How often the inferred state matches the label.
    pub inference_accuracy: Option<f64>,
    /// The figures of the whole time.
    #[serde(flatten)]
    pub figures: Figures,
    /// As `clustering_accuracy_known_k`, for k-means on windows of nine actions.
    pub window_clustering_accuracy: Option<f64>,
    /// The attacker behind `best_attack_accuracy`; `None` if none beats the clock.
    pub best_attacker: Option<String>,
    /// Each attacker's accuracy on days that it never saw. One with nothing to read is left out, so a programme has none.
    pub attackers: Vec<(String, f64)>,
    /// The steps at which adaparl did not know the state. Unless they have a label, they are not scored.
    #[serde(default)]
    pub unknown_steps: u64,
    /// Whether no step has a state or a label, as in a home that never sent a reading.
    #[serde(default)]
    pub never_heard: bool,
    /// Gaps and repeats.
    pub continuity: Continuity,
    /// The same figures for parts of the time, if it is longer than a week.
    pub periods: Vec<Period>,
    /// The figures of the last two weeks, if the log has three.
    #[serde(default)]
    pub latest: Option<Figures>,
    /// The figures against the commonest state of the nearest steps, if the truth flickers.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub by_spells: Option<Box<Figures>>,
    /// The figures of what the thermostat itself showed, if that was archived beside the actions. No gate is about them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub device: Option<Box<Figures>>,
    /// Whether no zone was known, and the figures are by one whose clock change explains a leak that UTC would show.
    #[serde(default)]
    pub zone_guessed: bool,
    /// The kind of feature that told the learner by far the most, if one did.
    #[serde(default)]
    pub clue: Option<Clue>,
    /// Whether the user is recognised among others by their actions.
    #[serde(default)]
    pub recognition: Option<Recognition>,
    /// What each signal gives away by itself, if there are several.
    #[serde(default)]
    pub signals: Vec<SignalFigures>,
    /// How much of the user's usual day the actions show to someone who does not know it, from 0 to 1.
    #[serde(default)]
    pub habit_shown: Option<f64>,
    /// For a user with no labels, each state's advantage as an attacker from other homes expects it.
    #[serde(default)]
    pub estimates: BTreeMap<String, f64>,
}

impl UserScore {
    /// The greatest advantage that bears on the secret, or with none on any state.
    pub(crate) fn exposure(&self, secret: Option<&str>) -> Option<f64> {
        let shown =
            self.advantages(secret).into_iter().filter(|it| it.interval.is_some_and(|[low, _]| low > 0.0));
        shown.chain(self.figures.advantage_for(secret)).map(|advantage| advantage.value).reduce(f64::max)
    }
}

/// The figures of some consecutive weeks.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Period {
    /// Its place among the user's periods, from 0. A period without rows is left out.
    pub index: usize,
    /// The figures, from the attackers that were fitted to the whole time.
    #[serde(flatten)]
    pub figures: Figures,
}

/// Scores one user's decisions, in any order, by the clock of `time_zone`.
pub fn score_decisions(
    decisions: &[Decision],
    time_zone: &TimeZone,
    depth: Depth,
) -> Result<UserScore, Error> {
    let (log, _) = Rows::from_decisions(decisions)?.into_log(time_zone, View::Actions)?;
    let knowledge = Knowledge { user: &log.user, peers: &Peers::default(), external: &[] };
    Ok(Scored::new(&log, depth, knowledge).score)
}

/// A score, with what it takes to draw its pictures.
pub(crate) struct Scored {
    pub score: UserScore,
    series: Series,
    /// The strongest attacker's guess at each step.
    guesses: Option<Vec<u8>>,
}

impl Scored {
    pub fn new(log: &Log, depth: Depth, knowledge: Knowledge) -> Self {
        let scored = Self::of(log, Series::new(log), depth, knowledge);
        let is_suspect = !log.is_zone_known && clock_change::shown(&scored.score).is_some();
        let Some(series) = is_suspect.then(|| clock_change::likelier_series(log, &scored.series)).flatten()
        else {
            return scored;
        };
        let mut shifted = Self::of(log, series, depth, knowledge);
        shifted.score.zone_guessed = true;
        let is_explained =
            clock_change::shown(&shifted.score).map(|left| 2.0 * left) < clock_change::shown(&scored.score);
        if is_explained { shifted } else { scored }
    }

    fn of(log: &Log, series: Series, depth: Depth, knowledge: Knowledge) -> Self {
        let (actions, is_full) = (most_telling(&series), depth == Depth::Full);
        let attack = is_full.then(|| Attack::run(&series, knowledge, true)).flatten();
        let (attack, scorer) = (attack.as_ref(), Scorer::new(&series, 0..series.days.len()));
        let figures = |days| Figures::new(&series, actions, days, attack);
        let whole = figures(scorer.days.clone());
        let attackers = attack.map(|attack| attack.accuracies(&scorer)).unwrap_or_default();
        let best = attackers.iter().rev().max_by(|a, b| a.1.total_cmp(&b.1));
        let lacks_labels =
            is_full && (series.inferred || series.days.is_empty()) && series.actions.rows() > 0;
        let (alone, periods) = (
            Knowledge { peers: &Peers::default(), external: &[], ..knowledge },
            attack.map(|_| periods(&series)),
        );
        let mut score = UserScore {
            user: log.user.to_string(),
            policy: log.policy.clone(),
            labelled: series.labelled,
            inferred: series.inferred,
            inference_accuracy: mean(
                series.facts.iter().flatten().filter_map(|fact| Some(f64::from(fact.label? == fact.state?))),
            ),
            window_clustering_accuracy: is_full.then(|| window_accuracy(&series, actions)).flatten(),
            best_attacker: best
                .filter(|_| whole.best_attack_accuracy > whole.clock_accuracy)
                .map(|best| best.0.clone()),
            attackers,
            figures: whole,
            unknown_steps: log.facts.iter().filter(|fact| fact.state.is_none()).count() as u64,
            never_heard: !log.facts.is_empty() && log.states.is_empty(),
            continuity: series.continuity,
            periods: periods
                .into_iter()
                .flatten()
                .map(|(index, days)| Period { index, figures: figures(days) })
                .collect(),
            latest: attack.and(series.latest_days()).map(figures),
            by_spells: attack
                .filter(|it| it.questions[0].can_leak())
                .and_then(|_| series.by_spells(log))
                .map(|series| whole_time(&series, knowledge)),
            device: log.device.as_deref().filter(|_| is_full).map(|log| whole_time(&Series::new(log), alone)),
            zone_guessed: false,
            clue: attack.and_then(|attack| attack.clue),
            recognition: knowledge.peers.recognition(knowledge.user, &series),
            signals: attack.map(|attack| attack.signals(&scorer)).unwrap_or_default(),
            habit_shown: attack.and_then(|attack| breakdown::habit_shown(&scorer, attack)),
            estimates: if lacks_labels { breakdown::estimates(&series, knowledge) } else { BTreeMap::new() },
        };
        score.judge(None);
        let answers =
            |attack: &Attack| attack.answers(&scorer, |_, question| Vec::from_iter(&question.evidence));
        let guesses = attack.map(|attack| figures::whole_state(&scorer, attack, &answers(attack)).1);
        Self { score, series, guesses }
    }

    pub fn plot(&self) -> PlotData {
        PlotData::new(&self.score.user, &self.series, self.guesses.as_deref())
    }
}

fn whole_time(series: &Series, knowledge: Knowledge) -> Box<Figures> {
    let attack = Attack::run(series, knowledge, false);
    Box::new(Figures::new(series, most_telling(series), 0..series.days.len(), attack.as_ref()))
}

/// The signal, or the signals' combination, that has the most mutual information with the state.
fn most_telling(series: &Series) -> &ActionSeries {
    let bits = |actions: &&ActionSeries| {
        let pairs = series.all_scored(&series.days).map(|(row, state)| (state, actions.symbol[row].into()));
        Contingency::of(series.states.len(), actions.symbols, pairs).mi_bits()
    };
    let signals: Vec<&ActionSeries> = series.contents().chain(&series.joint).collect();
    let ranked = signals
        .into_iter()
        .rev()
        .map(|signal| (series.joint.as_ref().map_or(0.0, |_| bits(&signal)), signal));
    ranked.max_by(|a, b| a.0.total_cmp(&b.0)).map_or(&series.actions, |best| best.1)
}

fn window_accuracy(series: &Series, actions: &ActionSeries) -> Option<f64> {
    let states = series.states.len();
    let clusters = (states > 0).then(|| window_kmeans::clusters(actions, states))??;
    let pairs = series.all_scored(&series.days).map(|(row, state)| (state, clusters[row]));
    Some(Contingency::of(states, states, pairs).matched_accuracy())
}

fn days_between(first: Date, last: Date) -> usize {
    (first.duration_until(last).as_hours() / 24) as usize
}

/// Each period's place and days, or none if there is only one.
fn periods(series: &Series) -> Vec<(usize, std::ops::Range<usize>)> {
    let since_start = |date| days_between(series.days[0].date, date);
    let span = since_start(series.days[series.days.len() - 1].date) + 1;
    let length = 7 * span.div_ceil(7 * MAX_PERIODS);
    let start = |index: usize| series.days.partition_point(|day| since_start(day.date) < index * length);
    let count = if span > length { span.div_ceil(length) } else { 0 };
    (0..count)
        .map(|index| (index, start(index)..start(index + 1)))
        .filter(|(_, days)| !days.is_empty())
        .collect()
}
