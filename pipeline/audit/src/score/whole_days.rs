//! What a burglar asks: is the home empty all day, or for three days?

use serde::{Deserialize, Serialize};

use super::question::Question;
use super::utility::mean;
use crate::attacks::Attacker;
use crate::series::Day;
use crate::stats::{Advantage, TEST_LEVEL};

/// A day counts if its scored steps span this many seconds, and is whole if this share of them is in the state.
const DAY_SPAN: u32 = 20 * 3600;
const DAY_SHARE: f64 = 0.95;
const FALSE_ALARMS: f64 = 0.05;
const MIN_OTHER_DAYS: usize = 4;

/// How well days spent wholly in one state are told from other days.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct WholeDays {
    /// How many there are.
    pub days: usize,
    /// The advantage in AUC, over the better of chance and the baseline.
    pub advantage: Advantage,
    /// Those two areas: without the actions, and with them. The second may be the smaller, so users can be pooled.
    #[serde(default)]
    pub auc: Option<[f64; 2]>,
    /// The share that the attacker catches, at false alarms on 5% of the other days.
    pub caught: f64,
    /// The same for three days running, if that occurs.
    pub caught_of_three: Option<f64>,
}

impl WholeDays {
    pub(super) fn new(question: &Question, p_value: f64) -> Option<Self> {
        let series = question.series;
        let counted = |day: &&Day| {
            let [first, last] = [day.steps.start, day.steps.end - 1]
                .map(|step| series.actions.second[series.steps[step].row()]);
            last >= first + DAY_SPAN
        };
        let days = Vec::from_iter(series.days.iter().filter(counted));
        let by_day = |value: &dyn Fn(usize) -> f32| {
            Vec::from_iter(
                days.iter().map(|day| mean(day.steps.clone().map(|step| value(step).into())).unwrap_or(0.0)),
            )
        };
        let shares = by_day(&|step| question.secret.holds(series.steps[step].state.into()).into());
        let is_whole = Vec::from_iter(shares.iter().map(|&share| share >= DAY_SHARE));
        let whole = is_whole.iter().filter(|&&is_whole| is_whole).count();
        if whole == 0 || days.len() < whole + MIN_OTHER_DAYS {
            return None;
        }

        // The evidence is added up as it is. Weights that were fitted to these days would flatter it.
        let weight = |attacker| match attacker {
            Attacker::OwnWeeks | Attacker::OwnSeason | Attacker::Replay => 0.5,
            _ => 1.0,
        };
        let mut scores = by_day(&|step| {
            question
                .evidence
                .iter()
                .map(|it| weight(it.attacker) * (it.log_odds[0][step] + it.log_odds[1][step]))
                .sum()
        });
        let clock = by_day(&|step| (question.baseline[0][step] + question.baseline[1][step]) / 2.0);
        let blind = auc(&clock, &is_whole).max(0.5);
        scores.iter_mut().zip(clock).filter(|_| blind > 0.5).for_each(|(score, clock)| *score += clock);
        let (seeing, others) = (auc(&scores, &is_whole), days.len() - whole);

        let avoided = |auc: f64| if blind < 1.0 { ((auc - blind) / (1.0 - blind)).max(0.0) } else { 0.0 };
        // An area over these days varies as a share of this many trials would (Hanley and McNeil, 1982).
        let trials = 3.0 * (whole * others) as f64 / days.len() as f64;
        let [low, high] = wilson(seeing, trials).map(avoided);
        let interval = Some([if p_value <= TEST_LEVEL { low } else { 0.0 }, high]);
        let runs = |length: usize| {
            let are_running = |first: &usize| {
                days[*first].date.duration_until(days[first + length - 1].date).as_hours()
                    < 24 * length as i64
            };
            let runs = (0..=days.len() - length).filter(are_running).map(|first| first..first + length);
            let alike =
                runs.filter(|run| is_whole[run.clone()].iter().all(|&own| own == is_whole[run.start]));
            caught(alike.map(|run| (is_whole[run.start], scores[run].iter().sum())))
        };
        Some(Self {
            days: whole,
            advantage: Advantage {
                value: avoided(seeing),
                interval,
                days: whole.min(others),
                p_value: Some(p_value),
            },
            auc: Some([blind, seeing]),
            caught: runs(1)?,
            caught_of_three: runs(3),
        })
    }
}

fn auc(scores: &[f64], is_whole: &[bool]) -> f64 {
    let side = |side: bool| scores.iter().zip(is_whole).filter(move |day| *day.1 == side).map(|day| day.0);
    let pairs = side(true).flat_map(|whole| {
        side(false).map(move |other| (1.0 + f64::from(whole.total_cmp(other) as i8)) / 2.0)
    });
    mean(pairs).unwrap_or(0.5)
}

/// Wilson's 95% interval, which is still wide where a few days are in perfect order.
fn wilson(share: f64, trials: f64) -> [f64; 2] {
    let pull = 1.96f64.powi(2) / trials;
    let reach = (pull * (share * (1.0 - share) + pull / 4.0)).sqrt();
    [-reach, reach].map(|reach| ((share + pull / 2.0 + reach) / (1.0 + pull)).clamp(0.0, 1.0))
}

/// The share of the cases that lie above all but 5% of the others.
fn caught(scores: impl Iterator<Item = (bool, f64)>) -> Option<f64> {
    let (cases, mut others): (Vec<_>, Vec<_>) = scores.partition(|score| score.0);
    others.sort_by(|a, b| b.1.total_cmp(&a.1));
    let &(_, threshold) = others.get((FALSE_ALARMS * others.len() as f64) as usize)?;
    mean(cases.iter().map(|case| f64::from(case.1 > threshold)))
}
