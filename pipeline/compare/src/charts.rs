//! The comparison's pictures.

use std::ops::RangeInclusive;

use adaparl_edge::{Parameter, PolicyName};
use adaparl_report::colour::{AMBER, BLUE, Colour, GREEN, GREY, PALETTE, RED};
use adaparl_report::{Axis, Chart, Mark, Trace, Value, context, percent};
use adaparl_schemas::Summary;

use crate::Error;
use crate::measures::{Curves, Field, Measures, PMV_BIN};
use crate::setting::value_of;
use crate::study::Trial;

pub fn colour(policy: PolicyName) -> Colour {
    const COLOURS: [Colour; 10] = [
        GREY,
        AMBER,
        PALETTE[5],
        RED,
        PALETTE[0],
        BLUE,
        Colour(0x8c, 0x6d, 0x46),
        GREEN,
        Colour(0xb5, 0xc2, 0x3a),
        PALETTE[2],
    ];
    COLOURS[policy as usize % COLOURS.len()]
}

/// A chart with its title, for the template.
pub fn titled(title: &str, x: Axis, y: Axis, traces: Vec<Trace>) -> Result<Value, Error> {
    Ok(context! { title, chart => Chart { x, y, traces }.html()? })
}

fn as_configured(trials: &[Trial]) -> impl Iterator<Item = &Trial> {
    trials.iter().filter(|trial| trial.setting.swept.is_none())
}

fn utility_title(trials: &[Trial]) -> String {
    trials.iter().find_map(|trial| trial.mean.main_summary()).map_or("utility", |it| it.title).to_lowercase()
}

/// One policy's trials along one parameter, from its lowest value up.
fn sweep(trials: &[Trial], policy: PolicyName, parameter: Parameter) -> Vec<(f64, &Measures)> {
    let along = |trial: &&Trial| {
        trial.setting.policy.name() == policy && trial.setting.swept.is_none_or(|swept| swept == parameter)
    };
    let mut points: Vec<_> = trials
        .iter()
        .filter(along)
        .map(|trial| (value_of(parameter, &trial.setting.policy), &trial.mean))
        .collect();
    points.sort_by(|a, b| a.0.total_cmp(&b.0));
    points
}

/// The costs that a chart shows: all, unless a few outliers would crowd the rest into under half of the axis.
///
/// An outlier lies beyond Tukey's outer fences, three interquartile ranges from the quartiles.
fn shown_range(mut costs: Vec<f64>) -> RangeInclusive<f64> {
    let all = f64::MIN..=f64::MAX;
    costs.sort_by(f64::total_cmp);
    let count = costs.len();
    if count < 8 {
        return all;
    }
    let [lower, upper] = [costs[count / 4], costs[count - 1 - count / 4]];
    let fences = lower - 3.0 * (upper - lower)..=upper + 3.0 * (upper - lower);
    let inside = Vec::from_iter(costs.iter().copied().filter(|cost| fences.contains(cost)));
    let span = |sorted: &[f64]| sorted[sorted.len() - 1] - sorted[0];
    let are_few = 8 * (count - inside.len()) <= count;
    if are_few && span(&inside) < 0.5 * span(&costs) { fences } else { all }
}

/// Rows of charts: each measure of privacy against utility, then against energy.
pub fn trade_offs(trials: &[Trial], secret: Option<&str>) -> Result<Vec<Value>, Error> {
    let on_secret = format!("The strongest attacker, on “{}”", secret.unwrap_or_default());
    let leaks: [(&str, &str, Field); 3] = [
        ("k-means, the paper's attacker", "accuracy", |m| m.clustering_accuracy),
        ("The strongest attacker", "advantage", |m| m.advantage),
        (&on_secret, "advantage", |m| m.secret_advantage),
    ];
    let utility = Axis { min: None, max: None, ..Axis::share(&utility_title(trials)) };
    let costs: [(Axis, Field); 2] =
        [(utility, Measures::utility), (Axis::new("kWh of heat a day"), |m| m.get(&Summary::ENERGY))];

    let shown = |cost: Field| shown_range(trials.iter().filter_map(|trial| cost(&trial.mean)).collect());
    let chart = |(x, cost): &(Axis, Field), &(title, y, leak): &(&str, &str, Field)| {
        let shown = shown(*cost);
        let point = |mean: &Measures| cost(mean).filter(|cost| shown.contains(cost)).zip(leak(mean));
        let (mut lines, mut dots) = (Vec::new(), Vec::new());
        for trial in as_configured(trials) {
            let policy = trial.setting.policy.name();
            for parameter in policy.trade_offs().iter().copied() {
                let points = sweep(trials, policy, parameter).into_iter().filter_map(|(_, mean)| point(mean));
                lines.push(Trace::new("", colour(policy), Mark::LineWithPoints, points));
            }
            dots.push(Trace::new(&policy.to_string(), colour(policy), Mark::Points, point(&trial.mean)));
        }
        titled(title, x.clone(), Axis::share(y), [lines, dots].concat())
    };
    let row = |cost: &(Axis, Field)| {
        let shown = shown(cost.1);
        let is_off = |trial: &&Trial| (cost.1)(&trial.mean).is_some_and(|cost| !shown.contains(&cost));
        let off_chart = Vec::from_iter(trials.iter().filter(is_off).map(|trial| trial.setting.name.as_str()));
        let pictures = leaks.iter().map(|leak| chart(cost, leak)).collect::<Result<Vec<_>, Error>>()?;
        Ok(context! { pictures, off_chart => off_chart.join("; ") })
    };
    costs.iter().map(row).collect()
}

/// For each parameter, what it does to the two attackers and to utility.
pub fn sweeps(trials: &[Trial]) -> Result<Vec<Value>, Error> {
    let utility = utility_title(trials);
    let measures: [(&str, Colour, Field); 3] = [
        ("k-means", BLUE, |m| m.clustering_accuracy),
        ("strongest attacker", RED, |m| m.best_attack_accuracy),
        (&utility, GREEN, Measures::utility),
    ];
    let mut charts = Vec::new();
    for policy in as_configured(trials).map(|trial| trial.setting.policy.name()) {
        for parameter in policy.trade_offs().iter().copied() {
            let points = sweep(trials, policy, parameter);
            let trace = |(name, colour, field): (&str, Colour, Field)| {
                Trace::new(
                    name,
                    colour,
                    Mark::LineWithPoints,
                    points.iter().filter_map(|&(x, mean)| Some((x, field(mean)?))),
                )
            };
            let symbol = parameter.symbol;
            if points.len() > 1 {
                charts.push(titled(
                    &format!("{policy}, by {symbol}"),
                    Axis::new(symbol),
                    Axis::share(""),
                    measures.map(trace).into(),
                )?);
            }
        }
    }
    Ok(charts)
}

/// The paper's three trade-offs: k-means against the spread of PMV, along λ%, p and ζ.
pub fn papers_sweeps(trials: &[Trial]) -> Result<Vec<Value>, Error> {
    let chart = |title, parameter, policies: &[PolicyName]| {
        let trace = |&policy: &PolicyName| {
            let points = sweep(trials, policy, parameter)
                .into_iter()
                .filter_map(|(_, m)| m.get(&Summary::PMV_STD).zip(m.clustering_accuracy));
            Trace::new(&policy.to_string(), colour(policy), Mark::LineWithPoints, points)
        };
        titled(
            title,
            Axis::new("standard deviation of PMV"),
            Axis::share("k-means accuracy"),
            policies.iter().map(trace).collect(),
        )
    };
    Ok(vec![
        chart("Along λ%", Parameter::LAMBDA_PERCENT, &[PolicyName::Adaparl])?,
        chart("Along p", Parameter::P, &[PolicyName::Random])?,
        chart("Along ζ", Parameter::ZETA, &[PolicyName::Adaparl, PolicyName::Fixed])?,
    ])
}

pub fn information_traces(policy: PolicyName, curves: &Curves) -> Vec<Trace> {
    let mut traces =
        vec![Trace::new(&policy.to_string(), colour(policy), Mark::Line, curves.mi_bits.clone())];
    if policy == PolicyName::Adaparl {
        traces.push(Trace::new("its λ", Colour(0xe8, 0xb4, 0xae), Mark::Line, curves.lambda_bits.clone()));
    }
    traces
}

/// For each of the first users, the mutual information over time under every policy.
pub fn information(trials: &[Trial]) -> Result<Vec<Value>, Error> {
    let pictured = trials[0].users.iter().take_while(|user| user.curves.is_some());
    let chart = |(index, user): (usize, &crate::study::UserTrial)| {
        let traces = as_configured(trials).filter_map(|trial| {
            Some(information_traces(trial.setting.policy.name(), trial.users[index].curves.as_ref()?))
        });
        titled(
            &user.user,
            Axis::new("day").from_zero(),
            Axis::new("bits").from_zero(),
            traces.flatten().collect(),
        )
    };
    pictured.enumerate().map(chart).collect()
}

/// For each policy, the votes behind its time in comfort.
pub fn histograms(trials: &[Trial]) -> Result<Vec<Value>, Error> {
    let bars = |trial: &Trial| {
        let shares = trial.pmv_histogram.into_iter().flatten().enumerate();
        Vec::from_iter(shares.map(|(bin, share)| ((bin as f64 + 0.5) * PMV_BIN - 3.0, share)))
    };
    let tallest = as_configured(trials).flat_map(bars).map(|(_, share)| share).fold(0.1, f64::max);
    let chart = |trial: &Trial| {
        let (inside, outside): (Vec<_>, Vec<_>) =
            bars(trial).into_iter().partition(|(vote, _)| vote.abs() < 0.5);
        let mark = Mark::Bars { width: PMV_BIN };
        let x = Axis { min: Some(-3.0), max: Some(3.0), ..Axis::new("predicted mean vote") };
        let y = Axis { max: Some((10.0 * tallest).ceil() / 10.0), ..Axis::share("time at home") };
        let comfortable = percent(inside.iter().map(|(_, share)| share).sum());
        let traces = vec![Trace::new("", GREEN, mark, inside), Trace::new("", GREY, mark, outside)];
        Ok(context! {
            title => trial.setting.name.as_str(),
            chart => Chart { x, y, traces }.html()?,
            note => format!("The green bars add up to {comfortable}."),
        })
    };
    as_configured(trials).map(chart).collect()
}
