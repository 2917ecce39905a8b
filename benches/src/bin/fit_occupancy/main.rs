//! Chooses the occupancy filter's constants by simultaneous perturbation (SPSA) of their logarithms, and
//! scores them on every home. `dev/occupancy/fit` runs it.

mod home;

use std::fs;
use std::path::PathBuf;

use adaparl_edge::apps::thermostat::occupancy::Model;
use anyhow::Result;
use clap::Parser;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde_json::Value;

use self::home::{DAY, Home, Written};

/// Each iteration tries every logarithm this much higher or lower, on one week of one home.
const PERTURBATION: f64 = 0.15;
const MAX_SLOPE: f64 = 0.15;
const LEARNING_RATE: f64 = 0.013;

#[derive(Parser)]
struct Args {
    /// The homes, from dev/occupancy/homes.py
    homes: PathBuf,
    /// The constants to start from
    start: PathBuf,
    /// A home that, with all its variants, is only scored
    #[arg(long)]
    leave_out: Option<String>,
    /// How strongly each constant is pulled towards its start
    #[arg(long, default_value_t = 0.0005)]
    weight_decay: f64,
    #[arg(long, default_value_t = 16_000)]
    iterations: usize,
    /// Where to write the constants
    #[arg(long)]
    out: Option<PathBuf>,
}

fn numbers(value: &mut Value) -> Vec<&mut Value> {
    match value {
        Value::Array(items) => items.iter_mut().flat_map(numbers).collect(),
        Value::Object(fields) => fields.values_mut().flat_map(numbers).collect(),
        number => vec![number],
    }
}

/// The constants, each multiplied by e to its exponent and then rounded by `round`.
fn scaled(start: &Value, exponents: impl Iterator<Item = f64>, round: fn(f64) -> f64) -> Value {
    let mut constants = start.clone();
    for (number, exponent) in numbers(&mut constants).into_iter().zip(exponents) {
        *number = round(number.as_f64().unwrap_or_default() * exponent.exp()).into();
    }
    constants
}

fn fit(homes: &[&Home], start: &Value, &Args { iterations, weight_decay, .. }: &Args) -> Result<Value> {
    let (count, total) =
        (numbers(&mut start.clone()).len(), homes.iter().map(|home| home.weight).sum::<f64>());
    let (mut exponents, mut mean, mut squares) = (vec![0.0; count], vec![0.0; count], 0.0);
    let mut random = ChaCha8Rng::seed_from_u64(0);
    for iteration in 0..iterations {
        let mut drawn = random.random::<f64>() * total;
        let is_drawn = |home: &&&Home| {
            drawn -= home.weight;
            drawn < 0.0
        };
        let home = homes.iter().find(is_drawn).unwrap_or(&homes[0]);
        let span = home.span();
        let first = random.random_range(span.start..=span.start.max(span.end - 7 * DAY));
        let signs: Vec<f64> = (0..count).map(|_| if random.random() { 1.0 } else { -1.0 }).collect();
        let loss = |size: f64| -> Result<f64> {
            let tried = exponents.iter().zip(&signs).map(|(exponent, sign)| exponent + size * sign);
            let model = serde_json::from_value(scaled(start, tried, |number| number))?;
            let score = home.score(&model, first..first + 7 * DAY);
            Ok(score.loss / score.steps.max(1.0))
        };
        let slope = ((loss(PERTURBATION)? - loss(-PERTURBATION)?) / (2.0 * PERTURBATION))
            .clamp(-MAX_SLOPE, MAX_SLOPE);
        squares += slope * slope;
        let typical_slope = (squares / (iteration + 1) as f64).sqrt().max(0.01);
        let rate = LEARNING_RATE / typical_slope * (1.0 - 0.8 * iteration as f64 / iterations as f64);
        // The result is the mean over the second half (Polyak averaging).
        let share = if iteration < iterations / 2 { 0.0 } else { 1.0 / (iterations - iterations / 2) as f64 };
        for ((exponent, mean), sign) in exponents.iter_mut().zip(&mut mean).zip(signs) {
            *exponent -= rate * (slope * sign + weight_decay * *exponent);
            *mean += share * *exponent;
        }
    }
    Ok(scaled(start, mean.into_iter(), |number| format!("{number:.1e}").parse().unwrap_or(number)))
}

fn main() -> Result<()> {
    let args = Args::parse();
    let written: Vec<Written> = serde_json::from_slice(&fs::read(&args.homes)?)?;
    let homes: Vec<Home> = written.into_iter().map(Home::from).collect();
    let is_kept = |home: &&Home| args.leave_out.as_ref().is_none_or(|name| !home.name.starts_with(name));
    let start = serde_json::from_slice(&fs::read(&args.start)?)?;
    let constants = fit(&homes.iter().filter(is_kept).collect::<Vec<_>>(), &start, &args)?;

    if let Some(path) = &args.out {
        let fields = constants.as_object().into_iter().flatten();
        let lines: Vec<_> =
            fields.map(|(key, value)| format!("  {key:?}: {value}").replace("],[", "],\n    [")).collect();
        fs::write(path, format!("{{\n{}\n}}\n", lines.join(",\n")))?;
    }
    let model: Model = serde_json::from_value(constants)?;
    println!("match  recall and precision of away, and the share of the time at home that is called away");
    for home in &homes {
        let score = home.score(&model, home.span());
        let [right, recall, precision] =
            [(score.right, score.steps), (score.found_away, score.away), (score.found_away, score.said_away)]
                .map(|(part, whole)| part / whole);
        let called_away = (score.said_away - score.found_away) / (score.steps - score.away);
        println!("{right:.3}  {recall:5.3} {precision:5.3} {called_away:5.3}  {}", home.name);
    }
    Ok(())
}
