//! An eavesdropper who reads the fine structure of numbers: single digits, remainders and the last bits.
//!
//! The other attackers group many distinct numbers by size, which hides all of that.

use super::Attack;
use super::features::{Feature, varies};
use super::views::BestView;
use crate::log::Act;
use crate::series::ActionSeries;

pub(super) const ATTACK: Attack = Attack {
    name: "digits",
    description: "Reads the last digits of numbers",
    remedy: Some("The last digits of the values tell the most here. Round them before they are sent."),
    is_trained: true,
    reads_values: true,
    prepare: |seen| {
        let views = views(seen.actions);
        (!views.is_empty()).then(|| Box::new(BestView { actions: seen.actions, views }) as _)
    },
};

/// Fewer distinct actions are quickly learnt one by one.
const MIN_LEVELS: usize = 9;
const MAX_DECIMALS: i32 = 9;

/// Between them, these hold the remainders by every number up to 10.
const MODULI: [i64; 7] = [2, 3, 4, 5, 7, 8, 9];

fn views(actions: &ActionSeries) -> Vec<Feature> {
    let number = |level: &Act| if let Act::Number(number) = *level { Some(number) } else { None };
    let numbers: Vec<f64> = actions.levels.iter().map_while(number).collect();
    if numbers.len() < MIN_LEVELS {
        return Vec::new();
    }
    let decimals: Vec<i32> = numbers.iter().map(|&number| decimals(number)).collect();
    let most = decimals.iter().copied().max().unwrap_or(0);
    let whole: Vec<i64> =
        numbers.iter().map(|number| (number.abs() * 10f64.powi(most)).round() as i64).collect();
    let unit = whole.iter().fold(0, |unit, &number| gcd(unit, number)).max(1);

    // Names and silence follow the numbers among the levels, and all get the value 10.
    let view = |of_level: &dyn Fn(usize) -> i64| -> Feature {
        let values: Vec<u8> = (0..numbers.len()).map(|level| of_level(level) as u8).collect();
        actions.level.iter().map(|&level| values.get(level as usize).copied().unwrap_or(10)).collect()
    };
    let mut views =
        vec![view(&|level| decimals[level].into()), view(&|level| numbers[level].to_bits() as i64 & 7)];
    views.extend((0..=most as u32).map(|place| view(&|level| whole[level] / 10i64.pow(place) % 10)));
    views.extend(MODULI.map(|modulus| view(&|level| whole[level] / unit % modulus)));
    views.retain(varies);
    views
}

/// How many decimals a number was written with, even if it has passed through a 32-bit float since.
fn decimals(number: f64) -> i32 {
    let is_narrow = f64::from(number as f32) == number;
    let tolerance = number.abs() * if is_narrow { f64::from(f32::EPSILON) } else { 1e-14 };
    let fits = |scale: f64| ((number * scale).round() / scale - number).abs() <= tolerance;
    (0..MAX_DECIMALS).find(|&decimals| fits(10f64.powi(decimals))).unwrap_or(MAX_DECIMALS)
}

fn gcd(a: i64, b: i64) -> i64 {
    if b == 0 { a } else { gcd(b, a % b) }
}
