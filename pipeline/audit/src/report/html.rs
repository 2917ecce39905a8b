//! The private page: the report's data, and the pictures drawn from it.

use std::collections::{BTreeMap, BTreeSet};

use adaparl_report::{Axis, Chart, Mark, Serde, Trace, Value, colour, context};

use adaparl_schemas::Vocabulary;

use super::AuditReport;
use super::calendar::{calendar, state_colours};
use super::findings::SMALL;
use super::rank::Exposure;
use super::summary::{HISTOGRAM_BINS, Summary};
use crate::attacks::Attacker;
use crate::score::PlotData;
use crate::{Advantage, Error, GateOutcome, UserScore, Verdict};

pub(crate) const IMPORTS: [(&str, &str); 2] = [
    ("user.html", include_str!("../../templates/user.html")),
    ("fleet.html", include_str!("../../templates/fleet.html")),
];

fn meanings(report: &AuditReport) -> BTreeMap<&str, String> {
    let states = report.fleet.totals.states.iter().map(|state| state.state.as_str());
    states.filter_map(|state| Some((state, report.fleet.noun.meaning(state)?))).collect()
}

/// Chooses the badges of verdicts. Finding no leak looks good only where the interval also rules a large one out.
#[derive(Clone, Copy)]
struct Badges<'a> {
    secret: Option<&'a str>,
    /// The gate's limit, or with no gate a small advantage.
    ceiling: f64,
}

impl Badges<'_> {
    const NOT_RULED_OUT: &'static str = "not_ruled_out";

    fn of(self, verdict: Verdict, shown: Option<Advantage>) -> &'static str {
        let interval = shown.and_then(|advantage| advantage.interval);
        let is_ruled_out = interval.is_some_and(|[low, high]| low <= 0.0 && high <= self.ceiling);
        if verdict == Verdict::NoLeakFound && !is_ruled_out { Self::NOT_RULED_OUT } else { verdict.name() }
    }

    fn of_user(self, score: &UserScore) -> &'static str {
        let verdict = score.figures.verdict;
        if verdict == Verdict::NoLeakFound && score.advantage_high(self.secret) > self.ceiling {
            return Self::NOT_RULED_OUT;
        }
        self.of(verdict, Exposure::of(score, self.secret).map(|it| it.advantage))
    }

    /// The colour of the findings.
    fn of_fleet(self, report: &AuditReport) -> &'static str {
        let is_open = match &report.gate {
            Some(gate) => gate.outcome == GateOutcome::Undecided,
            None => {
                report.account.left_out.iter().any(|part| part.material)
                    || report.fleet.zone_guessed_users > 0
                    || report
                        .worst_users
                        .iter()
                        .any(|score| self.of_user(score) != Verdict::NoLeakFound.name())
            }
        };
        let verdict = report.findings.verdict;
        if verdict == Verdict::NoLeakFound && is_open { Self::NOT_RULED_OUT } else { verdict.name() }
    }
}

pub(super) fn render(report: &AuditReport) -> Result<String, Error> {
    let all =
        report.worst_users.iter().flat_map(|score| &score.figures.states).map(|state| state.state.as_str());
    let all = Vec::from_iter(BTreeSet::from_iter(all));
    let outcome = |score: &UserScore| {
        let index = report.scores.binary_search_by(|other| other.user.cmp(&score.user)).ok()?;
        Some(report.gate.as_ref()?.users[index])
    };
    let listed = report.provenance.config.as_ref().filter(|config| config["app"] == Vocabulary::CUSTOM.app);
    let listed = listed.and_then(|config| config["custom"]["actions"].as_array()).into_iter().flatten();
    let actions = Vec::from_iter(
        report.fleet.words.action_names.iter().copied().chain(listed.filter_map(|name| name.as_str())),
    );
    let ceiling = report.gate.as_ref().map_or(SMALL, |gate| gate.max_advantage);
    let badges = Badges { secret: report.secret.as_deref(), ceiling };
    let drawn = report.plots.iter().filter_map(|plot| {
        Some(user(
            plot,
            report.worst_users.iter().find(|score| score.user == plot.user)?,
            &all,
            &actions,
            badges,
        ))
    });
    let attackers = Attacker::ALL.into_iter().filter_map(|(attacker, key, name)| {
        let accuracy = report.fleet.attackers.get(key);
        (accuracy.is_some() || attacker == Attacker::OwnWeeks)
            .then(|| context! { name, accuracy => Serde(accuracy) })
    });
    let advantages =
        report.worst_users.iter().map(|score| score.figures.advantage_for(report.secret.as_deref()));
    let context = context! {
        noun => Serde(report.fleet.noun),
        words => Serde(report.fleet.words),
        meanings => Serde(meanings(report)),
        outcomes => Serde(Vec::from_iter(report.worst_users.iter().map(outcome))),
        advantages => Serde(advantages.collect::<Vec<_>>()),
        badges => Serde(Vec::from_iter(report.worst_users.iter().map(|score| badges.of_user(score)))),
        tone => badges.of_fleet(report),
        ceiling,
        banner => Serde(report.gate.as_ref().map(|gate| &gate.banner)),
        step_seconds => Serde(report.step_seconds()),
        drawn => drawn.collect::<Result<Vec<_>, _>>()?,
        attackers => attackers.collect::<Vec<_>>(),
        by_period => by_period(&report.fleet).html()?,
        roc => roc(&report.fleet).html()?,
        by_user => by_user(&report.fleet).html()?,
        config => report.provenance.config.as_ref().map(|config| own_config(config, &report.fleet.words)),
        report => Serde(report),
    };
    Ok(adaparl_report::render_with(include_str!("../../templates/report.html"), &IMPORTS, context)?)
}

fn by_period(fleet: &Summary) -> Chart {
    let trace = |name: &str, figure, colour, mark| {
        let points = fleet
            .periods
            .iter()
            .zip(1..)
            .filter_map(|(totals, x)| Some((f64::from(x), totals.mean(figure)?)));
        Trace::new(name, colour, mark, points)
    };
    let traces = vec![
        trace("Strongest attacker", "best_attack_accuracy", colour::RED, Mark::LineWithPoints),
        trace("Clock alone", "clock_accuracy", colour::GREY, Mark::LineWithPoints),
        trace("k-means", "clustering_accuracy", colour::BLUE, Mark::LineWithPoints),
        trace("k-means, unrelated actions", "clustering_accuracy_null", colour::AMBER, Mark::LineWithPoints),
    ];
    Chart { x: Axis::whole("Period"), y: Axis::share("Time guessed right"), traces }
}

fn roc(fleet: &Summary) -> Chart {
    let traces = fleet.roc.into_iter().flat_map(|roc| {
        [("Strongest attacker", colour::RED, roc.attack), ("Clock alone", colour::GREY, roc.clock)].map(
            |(name, colour, hits)| {
                Trace::new(
                    name,
                    colour,
                    Mark::LineWithPoints,
                    roc.false_alarms.into_iter().zip(hits).chain([(1.0, 1.0)]),
                )
            },
        )
    });
    Chart { x: Axis::share("False alarms"), y: Axis::share("Caught"), traces: traces.collect() }
}

fn by_user(fleet: &Summary) -> Chart {
    let width = 1.0 / HISTOGRAM_BINS as f64;
    let bars = fleet
        .advantage_histogram
        .iter()
        .enumerate()
        .map(|(bin, &users)| ((bin as f64 + 0.5) * width, users as f64));
    let traces = vec![Trace::new("", colour::RED, Mark::Bars { width }, bars)];
    Chart {
        x: Axis::share("Advantage over the clock"),
        y: Axis::whole(&format!("Number of {}s", fleet.noun)).from_zero(),
        traces,
    }
}

/// The config without the tables of other applications.
fn own_config(config: &serde_json::Value, words: &Vocabulary) -> String {
    let mut config = config.clone();
    if let Some(tables) = config.as_object_mut() {
        tables.retain(|name, _| name == words.app || Vocabulary::ALL.iter().all(|other| other.app != name));
        tables.retain(|name, _| name != "sim" || *words != Vocabulary::CUSTOM);
    }
    config.to_string().replace(",\"", ", \"")
}

/// A shade's label, such as "2" or "1 to 3", with each action's name in place of its number.
fn named(label: &str, actions: &[&str]) -> String {
    let name = |word| word_for(word, actions).unwrap_or(word);
    fn word_for<'a>(word: &str, actions: &[&'a str]) -> Option<&'a str> {
        actions.get(word.parse::<usize>().ok()?.checked_sub(1)?).copied()
    }
    Vec::from_iter(label.split(' ').map(name)).join(" ")
}

fn user(
    plot: &PlotData,
    score: &UserScore,
    all_states: &[&str],
    actions: &[&str],
    badges: Badges,
) -> Result<Value, Error> {
    let states: Vec<&str> = score.figures.states.iter().map(|state| state.state.as_str()).collect();
    let colours = state_colours(&states, all_states);
    let days = &plot.calendar;
    let [truth, clusters, attack] =
        [&days.truth, &days.clusters, &days.attack].map(|lines| calendar(days, lines, &colours));
    let shades = Vec::from_iter((0..days.shades.len()).map(|index| colour::shade(index, days.shades.len())));
    let periods = score.periods.iter().map(|period| {
        let advantage = period.figures.advantage_for(badges.secret);
        context! { advantage => Serde(advantage), badge => badges.of(period.figures.verdict, advantage) }
    });
    Ok(context! {
        badge => badges.of_user(score),
        periods => periods.collect::<Vec<_>>(),
        actions => calendar(days, &days.actions, &shades),
        shades => Serde(Vec::from_iter(shades.iter().map(ToString::to_string).zip(days.shades.iter().map(|label| named(label, actions))))),
        score => Serde(score),
        colours => colours.iter().map(ToString::to_string).collect::<Vec<_>>(),
        truth, clusters, attack,
        information => information(plot).html()?,
        elbow => elbow(plot, score).html()?,
        comfort => comfort(plot).html()?,
    })
}

fn information(plot: &PlotData) -> Chart {
    let traces = vec![
        Trace::new("Mutual information", colour::BLUE, Mark::Line, plot.mi_bits.iter().copied()),
        Trace::new("Bound λ", colour::AMBER, Mark::Line, plot.lambda_bits.iter().copied()),
    ];
    Chart { x: Axis::new("Days"), y: Axis::new("Bits").from_zero(), traces }
}

fn elbow(plot: &PlotData, score: &UserScore) -> Chart {
    let total = plot.inertia.first().copied().filter(|&total| total > 0.0);
    let points = || {
        plot.inertia.iter().zip(1..).filter_map(move |(inertia, k)| Some((f64::from(k), inertia / total?)))
    };
    let chosen = points().filter(|(k, _)| Some(*k as u64) == score.figures.clusters);
    let traces = vec![
        Trace::new("Inertia", colour::BLUE, Mark::LineWithPoints, points()),
        Trace::new("Elbow", colour::RED, Mark::Points, chosen),
    ];
    Chart { x: Axis::whole("Clusters"), y: Axis::share("Spread left"), traces }
}

fn comfort(plot: &PlotData) -> Chart {
    let (steps, width) = (plot.pmv_histogram.iter().sum::<u64>(), 6.0 / plot.pmv_histogram.len() as f64);
    let bars = |comfortable: bool| {
        let bins = plot.pmv_histogram.iter().enumerate().filter(move |_| steps > 0);
        let bins =
            bins.map(move |(bin, &count)| ((bin as f64 + 0.5) * width - 3.0, count as f64 / steps as f64));
        bins.filter(move |(vote, _)| (vote.abs() < 0.5) == comfortable)
    };
    let traces = vec![
        Trace::new("Comfortable", colour::GREEN, Mark::Bars { width }, bars(true)),
        Trace::new("Too cold or too warm", colour::GREY, Mark::Bars { width }, bars(false)),
    ];
    let y = Axis { max: None, ..Axis::share("Time at home") };
    Chart { x: Axis { min: Some(-3.0), max: Some(3.0), ..Axis::whole("Predicted mean vote") }, y, traces }
}
