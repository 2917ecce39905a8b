//! adaparl's two data sets, as it wrote them or as another tool copied them.

use std::path::Path;
use std::sync::LazyLock;

use adaparl_files::parse_time;
use adaparl_schemas::{Action, Decision, Measure, TIME_RANGE};
use adaparl_windows::{Batch, Batches, Row, WindowFile};

use super::source::Tables;
use super::{Found, Gather};
use crate::log::{Act, Fact, Sent, Shown};
use crate::{Error, InputHash, Options};

/// The columns that `--column` can rename.
const MAPPABLE: [&str; 4] = ["user", "time", "action", "state"];

/// The decisions' further columns, which a copy made by another tool may lack.
static PRIVATE: LazyLock<Vec<&str>> = LazyLock::new(|| {
    [&["label", "mi_bits", "lambda_bits", "modelled", "reward"][..], &Measure::ALL.map(Measure::name)]
        .concat()
});

/// The user's own zone, which format 1 lacks.
const ZONE: &str = "time_zone";
const POLICY: &str = "policy";
const DEVICE: [&str; 3] = ["device_set_point", "room_celsius", "device_mode"];

/// What is taken from a file.
#[derive(Clone, Copy, PartialEq)]
enum Side {
    Actions,
    Decisions,
    Both,
}

/// Files, each with its name.
type Files<'a> = Box<dyn Iterator<Item = Result<(String, WindowFile), Error>> + 'a>;

fn sides(tables: &Tables) -> Vec<(Side, Files<'_>)> {
    let Some(snapshot) = &tables.windows else {
        return vec![(
            Side::Both,
            Box::new(tables.logs.iter().map(|name| Ok((name.clone(), tables.open(name)?)))),
        )];
    };
    let files = |data_set| Box::new(snapshot.files(data_set).map(|found| Ok(found?))) as Files;
    vec![(Side::Actions, files(Action::DATA_SET)), (Side::Decisions, files(Decision::DATA_SET))]
}

/// Announces every row to `gather`, reading only the users' column.
pub(super) fn count(tables: &Tables, options: &Options, gather: &mut Gather) -> Result<(), Error> {
    for (side, files) in sides(tables) {
        for found in files {
            let (_, file) = found?;
            let reader = Reader::new(tables, &file, side, options)?;
            for batch in file.select(&[if reader.user.is_empty() { &reader.time } else { &reader.user }])? {
                let batch = batch?;
                let users = batch.texts(&reader.user)?;
                (0..batch.row_count()).for_each(|row| gather.expect(users.get(row).unwrap_or(&reader.stem)));
            }
        }
    }
    Ok(())
}

pub(super) fn read(
    tables: &Tables,
    options: &Options,
    gather: &mut Gather,
    found: &mut Found,
) -> Result<(), Error> {
    let mut streams = Vec::from_iter(
        sides(tables).into_iter().map(|(side, files)| (side, files, None::<(Reader, Batches)>, 0)),
    );
    let mut hashes = Vec::new();
    // The data set that is behind is read next, so that both halves of a user arrive together.
    while let Some(behind) = (0..streams.len()).min_by_key(|&index| streams[index].3) {
        let (side, files, open, rows) = &mut streams[behind];
        if let Some((reader, batches)) = open
            && let Some(batch) = batches.next().transpose()?
        {
            reader.add(&batch, gather).map_err(|error| error.at(&reader.place))?;
            *rows += batch.row_count();
        } else if let Some((name, file)) = files.next().transpose()? {
            let mut hasher = blake3::Hasher::new();
            file.copy_to(&mut hasher)?;
            hashes.push((name, hasher.finalize()));
            let reader = Reader::new(tables, &file, *side, options)?;
            let batches = file.select(&reader.columns())?;
            *open = Some((reader, batches));
        } else {
            drop(streams.remove(behind));
        }
    }
    hashes.sort_by(|a, b| a.0.cmp(&b.0));
    let hash = match (&tables.store, &hashes[..]) {
        (None, [(_, only)]) => *only,
        _ => blake3::hash(&hashes.iter().flat_map(|(_, hash)| *hash.as_bytes()).collect::<Vec<u8>>()),
    };
    found.inputs.push(InputHash { path: tables.path.clone(), blake3: hash.to_string() });
    Ok(())
}

/// One file's names for the columns. The name of one that is not read is empty.
struct Reader<'a> {
    user: String,
    time: String,
    action: String,
    state: String,
    has_private_columns: bool,
    /// The user of rows that name none.
    stem: String,
    place: String,
    rows_read: usize,
    options: &'a Options,
}

impl<'a> Reader<'a> {
    fn new(tables: &Tables, file: &WindowFile, side: Side, options: &'a Options) -> Result<Self, Error> {
        let (place, columns, mapping) = (file.place().to_owned(), file.columns(), &options.log.columns);
        if let Some((unknown, _)) = mapping.iter().find(|(ours, _)| !MAPPABLE.contains(&ours.as_str())) {
            return Err(Error::input(
                place,
                format!("--column takes one of {MAPPABLE:?}, and not {unknown:?}"),
            ));
        }
        if let Some(ours) = MAPPABLE.into_iter().find(|ours| options.log.mapped(ours).count() > 1) {
            return Err(Error::input(
                place,
                format!("in adaparl's own windows, --column {ours} takes one column"),
            ));
        }
        let mapped = |ours| options.log.mapped(ours).next();
        let find = |ours: &'a str, required: bool| {
            let name = mapped(ours).unwrap_or(ours);
            let exact = columns.iter().find(|column| *column == name);
            match exact.or_else(|| columns.iter().find(|column| column.trim().eq_ignore_ascii_case(name))) {
                Some(column) => Ok(column.clone()),
                None if !required => Ok(String::new()),
                None => Err(Error::input(
                    &place,
                    format!(
                        "it has no column {name:?}, only {columns:?}. Name the right one with --column {ours}=NAME"
                    ),
                )),
            }
        };
        let unless = |other: Side, ours| if side == other { Ok(String::new()) } else { find(ours, true) };
        Ok(Self {
            user: find("user", side != Side::Both || mapped("user").is_some())?,
            time: find("time", true)?,
            action: unless(Side::Decisions, "action")?,
            state: unless(Side::Actions, "state")?,
            has_private_columns: side == Side::Decisions || file.is_ours(),
            stem: Path::new(&tables.path).file_stem().unwrap_or_default().to_string_lossy().into_owned(),
            place,
            rows_read: 0,
            options,
        })
    }

    fn columns(&self) -> Vec<&str> {
        // A column that is named as the state is scored against, whatever labels lie beside it.
        let state_is_mapped = self.options.log.columns.iter().any(|(ours, _)| ours == "state");
        let private =
            PRIVATE.iter().copied().skip(state_is_mapped.into()).filter(|_| self.has_private_columns);
        [&self.user, &self.time, &self.action, &self.state]
            .into_iter()
            .map(String::as_str)
            .chain(private)
            .chain([ZONE, POLICY])
            .chain(DEVICE)
            .collect()
    }

    /// Adds a batch's rows.
    fn add(&mut self, batch: &Batch, gather: &mut Gather) -> Result<(), Error> {
        let (users, states, times) =
            (batch.texts(&self.user)?, batch.texts(&self.state)?, self.times(batch)?);
        let not_numbers = || Error::input(&self.place, format!("column {:?} holds no numbers", self.action));
        let (numbers, zones) = (batch.numbers(&self.action)?.ok_or_else(not_numbers)?, batch.texts(ZONE)?);
        let labels = batch.texts(if self.state == PRIVATE[0] { "" } else { PRIVATE[0] })?;
        let private: Vec<_> =
            PRIVATE[1..].iter().map(|name| batch.numbers(name)).collect::<Result<_, _>>()?;
        let private = |column: usize, row: usize| {
            private[column].as_ref()?[row].map(|n| n as f32).filter(|n| n.is_finite())
        };
        let (policies, modes) = (batch.texts(POLICY)?, batch.texts(DEVICE[2])?);
        let degrees = [batch.numbers(DEVICE[0])?, batch.numbers(DEVICE[1])?];
        let degrees = |column: usize, row: usize| {
            degrees[column].as_ref().and_then(|all| all[row]).map_or(f32::NAN, |n| n as f32)
        };

        for (row, time) in times.into_iter().enumerate() {
            let has_action = self.action.is_empty() || numbers[row].is_some();
            // In our own decisions, a null says that the state was unknown. In another tool's, it was lost.
            let has_state = self.state.is_empty() || self.has_private_columns || states.get(row).is_some();
            let time = time.filter(|_| has_action && has_state);
            gather.add(users.get(row).unwrap_or(&self.stem), time, |log, time| {
                log.sent.extend(numbers[row].map(|number| Sent { time, action: Act::Number(number) }));
                log.note_zone(time, zones.get(row));
                if self.state.is_empty() {
                    return Ok(());
                }
                let [mi_bits, lambda_bits, modelled, reward] = std::array::from_fn(|i| private(i, row));
                let measures = std::array::from_fn(|i| private(4 + i, row));
                let state = states.get(row).map(|state| log.state(state)).transpose()?;
                let label = labels.get(row).map(|label| log.state(label)).transpose()?;
                let modelled = modelled == Some(1.0);
                policies.get(row).map(|policy| log.policy(policy)).transpose()?;
                let mode = modes.get(row).map(|mode| log.mode(mode)).transpose()?;
                let shown =
                    mode.map(|mode| Shown { set_point: degrees(0, row), room: degrees(1, row), mode });
                log.facts.push(Fact {
                    time,
                    state,
                    label,
                    modelled,
                    mi_bits,
                    lambda_bits,
                    reward,
                    measures,
                    shown,
                });
                Ok(())
            })?;
        }
        self.rows_read += batch.row_count();
        Ok(())
    }

    /// Times that are text, numbers or timestamps without a zone are read as they would be in CSV.
    fn times(&self, batch: &Batch) -> Result<Vec<Option<i64>>, Error> {
        let refuse = |row: usize, cause: &dyn std::fmt::Display| {
            let place = format!("{}, row {}", self.place, self.rows_read + row + 1);
            Error::input(place, format!("column {:?} holds no usable time: {cause}", self.time))
        };
        if let Some(times) = batch.instants(&self.time)? {
            let outside = times.iter().position(|time| time.is_some_and(|time| !TIME_RANGE.contains(&time)));
            return outside
                .map_or(Ok(times), |row| Err(refuse(row, &"it lies outside the years 1970 to 2999")));
        }
        let (texts, log) = (batch.texts(&self.time)?, &self.options.log);
        let parse = |row| {
            let time = texts.get(row).map(|text| parse_time(text, &log.zone_or_utc(), log.input.date_order));
            time.transpose().map_err(|cause| refuse(row, &cause))
        };
        (0..batch.row_count()).map(parse).collect()
    }
}
