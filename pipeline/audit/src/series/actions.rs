//! All that an attacker is handed: the actions, and when they were sent.

use std::cmp::Reverse;
use std::ops::Range;

use adaparl_schemas::SmolStr;
use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::TimeZone;

use super::Cadence;
use crate::log::{Act, Signal};

pub(crate) const DAY_SECONDS: usize = 86_400;

/// Up to this many distinct actions are each a symbol of their own.
const MAX_SYMBOLS: usize = 64;

/// More are grouped into about this many equally frequent symbols, and never into twice as many.
const GROUPS: usize = MAX_SYMBOLS / 2 - 1;

/// Each vector has an entry for each row.
#[derive(Clone)]
pub(crate) struct ActionSeries {
    /// The signal that it holds.
    pub name: String,
    pub time: Vec<i64>,
    pub date: Vec<Date>,
    /// Seconds since local midnight.
    pub second: Vec<u32>,
    /// From 0, Monday.
    pub weekday: Vec<u8>,
    pub weekend: Vec<bool>,
    /// An index into `levels`.
    pub level: Vec<u32>,
    /// The distinct actions, rising. Names follow the numbers, the commonest first.
    pub levels: Vec<Act>,
    /// What the levels' names index.
    pub names: Vec<SmolStr>,
    /// The action in a small alphabet that keeps the order of the levels.
    pub symbol: Vec<u8>,
    pub symbols: usize,
    pub cadence: Cadence,
}

impl ActionSeries {
    /// `times` must rise.
    pub fn new(times: &[i64], signal: &Signal, zone: &TimeZone) -> Self {
        let time = times.to_vec();
        let (mut date, mut second) = (Vec::new(), Vec::new());
        for &millis in &time {
            let local = zone.to_datetime(Timestamp::from_millisecond(millis).unwrap_or_default());
            // Where clocks go back across midnight, the new day goes on.
            date.push(local.date().max(date.last().copied().unwrap_or(Date::MIN)));
            second.push(local.time().duration_since(jiff::civil::Time::midnight()).as_secs() as u32);
        }
        let weekday: Vec<u8> = date.iter().map(|date| date.weekday().to_monday_zero_offset() as u8).collect();

        let weekend = weekday.iter().map(|&day| day >= 5).collect();
        let (name, level, levels, names, symbol) = Default::default();
        let cadence = Cadence::of(&time);
        Self { name, time, date, second, weekday, weekend, level, levels, names, symbol, symbols: 0, cadence }
            .holding(signal)
    }

    /// Another signal at the same times.
    pub fn with(&self, signal: &Signal) -> Self {
        self.clone().holding(signal)
    }

    pub fn with_numbers(&self, name: &str, numbers: impl Iterator<Item = f64>) -> Self {
        self.with(&Signal {
            name: name.to_owned(),
            values: numbers.map(Act::Number).collect(),
            names: Vec::new(),
        })
    }

    fn holding(self, signal: &Signal) -> Self {
        let (levels, level) = levels(signal, &Vec::from_iter(signal.names.iter().map(|name| name.as_str())));
        let symbol_of = symbols(&level, levels.len());
        Self {
            name: signal.name.clone(),
            names: signal.names.clone(),
            symbol: level.iter().map(|&level| symbol_of[level as usize]).collect(),
            symbols: symbol_of.last().map_or(1, |&last| usize::from(last) + 1),
            level,
            levels,
            ..self
        }
    }

    pub fn rows(&self) -> usize {
        self.time.len()
    }

    /// Each local day's rows.
    pub fn days(&self) -> impl Iterator<Item = Range<usize>> {
        self.date.chunk_by(|a, b| a == b).scan(0, |end, dates| {
            *end += dates.len();
            Some(*end - dates.len()..*end)
        })
    }

    /// Whether the actions are a function of the clock, and so can tell nothing more than it does.
    pub fn is_programme(&self) -> bool {
        self.is_of_the_clock(0, |row| self.level[row].into())
    }

    /// Whether, from the `first` row on, a value never varies, or is the same at the same time of every day, of every
    /// weekday and weekend, or of every week. Most of those times must have come twice.
    pub fn is_of_the_clock(&self, first: usize, value: impl Fn(usize) -> u64) -> bool {
        let repeats = |kinds: [u8; 7]| {
            let (mut seen, mut times) = (vec![None; 7 * 1440], 0);
            let is_as_before = |row: usize| {
                let then = &mut seen[usize::from(kinds[usize::from(self.weekday[row])]) * 1440
                    + self.second[row] as usize / 60];
                times += usize::from(then.is_none());
                *then.get_or_insert(value(row)) == value(row)
            };
            (first..self.rows()).all(is_as_before) && 2 * times <= self.rows()
        };
        (first..self.rows()).all(|row| value(row) == value(first))
            || [[0; 7], [0, 0, 0, 0, 0, 1, 1], [0, 1, 2, 3, 4, 5, 6]].into_iter().any(repeats)
    }

    /// The differences from row to row as a signal of their own, if they mostly keep their sign, as those of a meter's
    /// register or a room's temperature do. A number stands through names and silences.
    pub fn increments(&self) -> Option<Self> {
        let number = |&level: &u32| {
            if let Act::Number(number) = self.levels[level as usize] { Some(number) } else { None }
        };
        let mut last = self.level.iter().find_map(number).filter(|_| self.levels.len() > MAX_SYMBOLS)?;
        let mut step = |now: Option<f64>| now.map_or(0.0, |now| now - std::mem::replace(&mut last, now));
        let mut steps = Vec::from_iter(self.level.iter().map(|level| step(number(level))));
        let signs = Vec::from_iter(steps.iter().filter(|&&step| step != 0.0).map(|&step| step > 0.0));
        let turns = signs.windows(2).filter(|pair| pair[0] != pair[1]).count();
        // A register that falls by more than it ever rises has started again, and its last increment stands in.
        let rise = steps.iter().copied().fold(0.0, f64::max);
        if 10 * signs.iter().filter(|&&rises| !rises).count() < signs.len() {
            (1..steps.len())
                .for_each(|row| steps[row] = if steps[row] < -rise { steps[row - 1] } else { steps[row] });
        }
        // Fourteen digits of the largest number leave out the error of subtracting floats.
        let largest =
            self.level.iter().filter_map(number).fold(1e-100, |most: f64, number| most.max(number.abs()));
        let scale = 10f64.powi(14 - largest.log10().ceil() as i32);
        let exact = steps.iter().map(|step| (step * scale).round() / scale + 0.0);
        (3 * turns < signs.len() && largest < 1e100)
            .then(|| self.with_numbers(&format!("{}'s increments", self.name), exact))
    }

    /// The levels as numbers, unless some are names.
    pub fn numbers(&self) -> Option<Vec<f64>> {
        let number = |level: &Act| if let Act::Number(number) = *level { Some(number) } else { None };
        self.levels.iter().map(number).collect()
    }
}

/// Several signals as one, whose action is their combination. Those with many actions count by quartile.
pub(super) fn joint(signals: &[&ActionSeries]) -> Signal {
    let digit = |code: u32, actions: &&ActionSeries, row: usize| {
        let (symbol, symbols) = (u32::from(actions.symbol[row]), actions.symbols as u32);
        let base = if symbols <= 8 { symbols } else { 4 };
        code.wrapping_mul(base).wrapping_add(symbol * base / symbols)
    };
    let code =
        |row: usize| Act::Number(signals.iter().fold(0, |code, actions| digit(code, actions, row)).into());
    Signal {
        name: "all signals".to_owned(),
        values: (0..signals[0].rows()).map(code).collect(),
        names: Vec::new(),
    }
}

/// The distinct actions, and for each row which it is.
fn levels(signal: &Signal, names: &[&str]) -> (Vec<Act>, Vec<u32>) {
    let (mut numbers, mut uses) = (Vec::new(), vec![0; names.len()]);
    for &action in &signal.values {
        match action {
            Act::Number(number) => numbers.push(number),
            Act::Name(name) => uses[usize::from(name)] += 1,
            Act::Silent => {}
        }
    }
    numbers.sort_unstable_by(f64::total_cmp);
    numbers.dedup();
    let mut by_use: Vec<usize> = (0..names.len()).filter(|&name| uses[name] > 0).collect();
    by_use.sort_by_key(|&name| (Reverse(uses[name]), names[name]));
    let mut place = vec![0; names.len()];
    by_use.iter().enumerate().for_each(|(rank, &name)| place[name] = numbers.len() + rank);

    let named = by_use.len();
    let level = |action| match action {
        Act::Number(number) => numbers.partition_point(|&other| other < number) as u32,
        Act::Name(name) => place[usize::from(name)] as u32,
        Act::Silent => (numbers.len() + named) as u32,
    };
    let levels = numbers.iter().copied().map(Act::Number);
    let levels = levels.chain(by_use.into_iter().map(|name| Act::Name(name as u16)));
    let levels = levels.chain(signal.values.contains(&Act::Silent).then_some(Act::Silent));
    (levels.collect(), signal.values.iter().copied().map(level).collect())
}

/// Each level's symbol. A frequent level never shares one, however many rare ones lie beside it.
fn symbols(level: &[u32], levels: usize) -> Vec<u8> {
    if levels <= MAX_SYMBOLS {
        return (0..levels as u8).collect();
    }
    let mut uses = vec![0; levels];
    level.iter().for_each(|&level| uses[level as usize] += 1);
    // The rare levels are spread over the symbols that the frequent ones and their neighbours leave.
    let frequent = || uses.iter().filter(|&&uses| uses >= level.len().div_ceil(GROUPS));
    let rare_rows = level.len() - frequent().sum::<usize>();
    let share = rare_rows.div_ceil((2 * (GROUPS - frequent().count())).clamp(1, GROUPS)).max(1);
    let (mut symbol, mut held) = (0, 0);
    let assign = |uses: usize| {
        if held >= share || (uses >= level.len().div_ceil(GROUPS) && held > 0) {
            (symbol, held) = (symbol + 1, 0);
        }
        held += uses;
        symbol
    };
    uses.into_iter().map(assign).collect()
}
