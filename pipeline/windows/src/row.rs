//! The columns of the two data sets.

use std::sync::Arc;

use adaparl_schemas::{Action, Decision, Measure, Measures, SmolStr};
use arrow_array::{
    Array, ArrayRef, BooleanArray, Float64Array, Int64Array, RecordBatch, StringArray,
    TimestampMillisecondArray,
};

/// A record that has a data set: [`Action`] or [`Decision`].
pub trait Row: Columns + Clone + Send + 'static {
    /// The data set's folder inside `windows/`.
    const DATA_SET: &'static str;

    /// Whose row it is, and its time in Unix milliseconds. No two rows of a data set share both.
    fn key(&self) -> (&SmolStr, i64);
}

impl Row for Action {
    const DATA_SET: &'static str = "actions";

    fn key(&self) -> (&SmolStr, i64) {
        (&self.user, self.time)
    }
}

impl Row for Decision {
    const DATA_SET: &'static str = "decisions";

    fn key(&self) -> (&SmolStr, i64) {
        (&self.user, self.time)
    }
}

/// Conversion to and from Arrow. Not exported, so that Arrow stays out of this crate's surface.
pub trait Columns: Sized {
    fn to_batch(rows: &[Self]) -> RecordBatch;
    fn from_batch(batch: &RecordBatch) -> Result<Vec<Self>, String>;
}

type Column = (&'static str, ArrayRef, bool);

fn released<R>(rows: &[R], fields: impl Fn(&R) -> (&str, i64, i64, f64)) -> Vec<Column> {
    let each = || rows.iter().map(&fields);
    let times = TimestampMillisecondArray::from_iter_values(each().map(|row| row.2));
    vec![
        ("user", Arc::new(StringArray::from_iter_values(each().map(|row| row.0))), false),
        ("step", Arc::new(Int64Array::from_iter_values(each().map(|row| row.1))), false),
        ("time", Arc::new(times.with_timezone("UTC")), false),
        ("action", Arc::new(Float64Array::from_iter_values(each().map(|row| row.3))), false),
    ]
}

pub(crate) fn batch_of(columns: Vec<Column>) -> RecordBatch {
    RecordBatch::try_from_iter_with_nullable(columns).expect("every column has one value for each row")
}

fn column<'a, A: Array + 'static>(batch: &'a RecordBatch, name: &str) -> Result<&'a A, String> {
    let column = batch.column_by_name(name).ok_or_else(|| format!("it has no column `{name}`"))?;
    let wrong_type = || format!("column `{name}` has the wrong type, {}", column.data_type());
    column.as_any().downcast_ref().ok_or_else(wrong_type)
}

fn full_column<'a, A: Array + 'static>(batch: &'a RecordBatch, name: &str) -> Result<&'a A, String> {
    let column = column::<A>(batch, name)?;
    if column.null_count() == 0 { Ok(column) } else { Err(format!("column `{name}` has empty values")) }
}

impl Columns for Action {
    fn to_batch(rows: &[Self]) -> RecordBatch {
        batch_of(released(rows, |row| (&row.user, row.step, row.time, row.action)))
    }

    fn from_batch(batch: &RecordBatch) -> Result<Vec<Self>, String> {
        let users = full_column::<StringArray>(batch, "user")?;
        let steps = full_column::<Int64Array>(batch, "step")?;
        let times = full_column::<TimestampMillisecondArray>(batch, "time")?;
        let actions = full_column::<Float64Array>(batch, "action")?;
        let mut user = SmolStr::default();
        let row = |i| {
            if user != users.value(i) {
                user = users.value(i).into();
            }
            Self { user: user.clone(), step: steps.value(i), time: times.value(i), action: actions.value(i) }
        };
        Ok((0..batch.num_rows()).map(row).collect())
    }
}

impl Columns for Decision {
    fn to_batch(rows: &[Self]) -> RecordBatch {
        let number = |name, field: &dyn Fn(&Self) -> Option<f64>| -> Column {
            (name, Arc::new(rows.iter().map(field).collect::<Float64Array>()), true)
        };
        let text = |name, field: fn(&Self) -> &Option<SmolStr>| -> Column {
            (name, Arc::new(rows.iter().map(|row| field(row).as_deref()).collect::<StringArray>()), true)
        };
        let modelled: Vec<bool> = rows.iter().map(|row| row.modelled).collect();
        let mut columns = released(rows, |row| (&row.user, row.step, row.time, row.action));
        columns.extend::<[Column; _]>([
            text("state", |row| &row.state),
            text("label", |row| &row.label),
            number("reward", &|row| row.reward),
            number("mi_bits", &|row| row.mi_bits),
            number("lambda_bits", &|row| row.lambda_bits),
        ]);
        columns.extend(Measure::ALL.map(|measure| number(measure.name(), &|row| row.measures[measure])));
        columns.extend::<[Column; _]>([
            ("modelled", Arc::new(BooleanArray::from(modelled)), false),
            text("policy", |row| &row.policy),
            text("reason", |row| &row.reason),
            text("time_zone", |row| &row.time_zone),
            number("device_set_point", &|row| row.device_set_point),
            text("device_mode", |row| &row.device_mode),
            number("room_celsius", &|row| row.room_celsius),
        ]);
        batch_of(columns)
    }

    fn from_batch(batch: &RecordBatch) -> Result<Vec<Self>, String> {
        let numbers = |name| column::<Float64Array>(batch, name);
        let states = column::<StringArray>(batch, "state")?;
        let labels = column::<StringArray>(batch, "label")?;
        let reward = numbers("reward")?;
        let (mi_bits, lambda_bits) = (numbers("mi_bits")?, numbers("lambda_bits")?);
        let measures: Vec<_> =
            Measure::ALL.map(Measure::name).map(numbers).into_iter().collect::<Result<_, _>>()?;
        // Format 1 lacks these.
        let newer = |name| batch.column_by_name(name).map(|_| column::<StringArray>(batch, name)).transpose();
        let (policies, reasons, zones) = (newer("policy")?, newer("reason")?, newer("time_zone")?);
        let newer_numbers = |name| batch.column_by_name(name).map(|_| numbers(name)).transpose();
        let (set_points, modes) = (newer_numbers("device_set_point")?, newer("device_mode")?);
        let rooms = newer_numbers("room_celsius")?;
        let modelled = full_column::<BooleanArray>(batch, "modelled")?;
        let row = |(i, Action { user, step, time, action })| {
            let at = |column: &Float64Array| column.is_valid(i).then(|| column.value(i));
            let text = |column: &StringArray| column.is_valid(i).then(|| column.value(i).into());
            Self {
                user,
                step,
                time,
                action,
                state: text(states),
                label: text(labels),
                reward: at(reward),
                mi_bits: at(mi_bits),
                lambda_bits: at(lambda_bits),
                measures: Measures(std::array::from_fn(|index| at(measures[index]))),
                modelled: modelled.value(i),
                policy: policies.and_then(text),
                reason: reasons.and_then(text),
                time_zone: zones.and_then(text),
                device_set_point: set_points.and_then(at),
                device_mode: modes.and_then(text),
                room_celsius: rooms.and_then(at),
            }
        };
        Ok(Action::from_batch(batch)?.into_iter().enumerate().map(row).collect())
    }
}
