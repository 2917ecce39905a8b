//! `report.html`: the report's data, and the pictures drawn from it.

use minijinja::value::Serde;
use minijinja::{Value, context};

use super::Report;
use super::summary::{HISTOGRAM_BINS, Summary};
use crate::page::{self, Axis, Chart, Mark, Trace, calendar, colour};
use crate::score::Portrait;
use crate::{Attack, Error, UserScore};

pub(super) fn render(report: &Report) -> Result<String, Error> {
    let drawn = report.portraits.iter().filter_map(|portrait| {
        Some(user(portrait, report.worst_users.iter().find(|score| score.user == portrait.user)?))
    });
    let attackers = Attack::ALL.map(|attack| {
        context! { name => attack.description(), accuracy => Serde(report.fleet.attackers.get(&attack)) }
    });
    let ranking =
        report.worst_users.iter().map(|score| score.figures.advantage_for(report.secret.as_deref()));
    let context = context! {
        ranking => Serde(ranking.collect::<Vec<_>>()),
        drawn => drawn.collect::<Result<Vec<_>, _>>()?,
        attackers => Vec::from(attackers),
        by_period => by_period(&report.fleet).html()?,
        by_user => by_user(&report.fleet).html()?,
        config => report.provenance.config.as_ref().map(|config| format!("{config:#}")),
        report => Serde(report),
    };
    page::render(include_str!("../../templates/report.html"), context)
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
    ];
    Chart { x: Axis::whole("Period"), y: Axis::share("Right"), traces }
}

fn by_user(fleet: &Summary) -> Chart {
    let width = 1.0 / HISTOGRAM_BINS as f64;
    let bars = fleet
        .advantage_histogram
        .iter()
        .enumerate()
        .map(|(bin, &users)| ((bin as f64 + 0.5) * width, users as f64));
    let traces = vec![Trace::new("", colour::RED, Mark::Bars { width }, bars)];
    Chart { x: Axis::share("Advantage over the clock"), y: Axis::whole("Users").from_zero(), traces }
}

fn user(portrait: &Portrait, score: &UserScore) -> Result<Value, Error> {
    let states: Vec<&str> = score.figures.states.iter().map(|state| state.state.as_str()).collect();
    let colours = colour::of_states(&states);
    let days = &portrait.calendar;
    let [truth, clusters, attack] =
        [&days.truth, &days.clusters, &days.attack].map(|lines| calendar(days, lines, &colours));
    Ok(context! {
        score => Serde(score),
        colours => colours.iter().map(ToString::to_string).collect::<Vec<_>>(),
        truth, clusters, attack,
        information => information(portrait).html()?,
        elbow => elbow(portrait, score).html()?,
        comfort => comfort(portrait).html()?,
    })
}

fn information(portrait: &Portrait) -> Chart {
    let traces = vec![
        Trace::new("Mutual information", colour::BLUE, Mark::Line, portrait.mi_bits.iter().copied()),
        Trace::new("Bound λ", colour::AMBER, Mark::Line, portrait.lambda_bits.iter().copied()),
    ];
    Chart { x: Axis::new("Days"), y: Axis::new("Bits").from_zero(), traces }
}

fn elbow(portrait: &Portrait, score: &UserScore) -> Chart {
    let total = portrait.inertia.first().copied().filter(|&total| total > 0.0);
    let points = || {
        portrait
            .inertia
            .iter()
            .zip(1..)
            .filter_map(move |(inertia, k)| Some((f64::from(k), inertia / total?)))
    };
    let chosen = points().filter(|(k, _)| Some(*k as u64) == score.figures.clusters);
    let traces = vec![
        Trace::new("Inertia", colour::BLUE, Mark::LineWithPoints, points()),
        Trace::new("Elbow", colour::RED, Mark::Points, chosen),
    ];
    Chart { x: Axis::whole("Clusters"), y: Axis::share("Spread left"), traces }
}

fn comfort(portrait: &Portrait) -> Chart {
    let (steps, width) =
        (portrait.pmv_histogram.iter().sum::<u64>(), 6.0 / portrait.pmv_histogram.len() as f64);
    let bars = |comfortable: bool| {
        let bins = portrait.pmv_histogram.iter().enumerate().filter(move |_| steps > 0);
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
