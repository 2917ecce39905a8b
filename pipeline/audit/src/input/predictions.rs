//! What an auditor's own attacker predicts: a table of `time`, `prediction` and perhaps `user`.

use std::collections::HashMap;
use std::path::Path;

use adaparl_files::{ActionLog, Cell, InputFiles, Quoted, ReadOptions, SeriesRole};
use adaparl_schemas::SmolStr;

use super::Found;
use crate::log::Log;
use crate::score::Prediction;
use crate::{Error, InputHash, LeftOut, Options};

/// The user of rows that name none. No id is a control character.
const ONLY_USER: &str = "\u{1}";

pub(crate) struct Predictions<'a> {
    path: &'a Path,
    options: &'a Options,
    table: ActionLog,
    /// The place of each user who has not been asked for.
    places: HashMap<SmolStr, usize>,
    asked: usize,
}

impl<'a> Predictions<'a> {
    pub fn open(path: &'a Path, options: &'a Options) -> Result<Self, Error> {
        let read = ReadOptions {
            columns: vec![("action".to_owned(), "prediction".to_owned())],
            as_user: Some(ONLY_USER.to_owned()),
            ..options.log.clone()
        };
        let mut wanted = |user: &str| {
            user == ONLY_USER || options.chooses(user) && options.shard.is_none_or(|shard| shard.holds(user))
        };
        let table = ActionLog::without_states(InputFiles::of(&[path.to_owned()])?, &read, &mut wanted)?;
        Ok(Self { path, options, places: table.ids().cloned().zip(0..).collect(), table, asked: 0 })
    }

    pub fn of(&mut self, log: &Log) -> Result<Vec<Prediction>, Error> {
        let refuse = |cause: &str| Error::input(self.path.display(), cause);
        self.asked += 1;
        let place = match self.places.get(ONLY_USER) {
            Some(_) if self.asked > 1 => {
                return Err(refuse("there are several users, so it needs a column `user`"));
            }
            Some(&place) => Some(place),
            None => self.places.remove(&log.user),
        };
        let series =
            place.map(|place| self.table.user(place)).transpose()?.into_iter().flat_map(|user| user.series);
        let cells = series
            .filter(|series| matches!(series.role, SeriesRole::Action(_)))
            .flat_map(|series| series.cells);
        let prediction = |(time, cell)| {
            let (state, probability) = match (cell, self.options.secret.as_deref()) {
                (Cell::Name(name), _) => (self.table.actions()[name as usize].clone(), 1.0),
                (Cell::Number(number), Some(secret)) if (0.0..=1.0).contains(&number) => {
                    (secret.into(), number as f32)
                }
                (Cell::Number(_), _) => {
                    return Err(refuse(
                        "a prediction is a state's name or, with --secret, its probability from 0 to 1",
                    ));
                }
                _ => Default::default(),
            };
            Ok(Prediction { time, state, probability })
        };
        let predictions: Vec<_> = cells.map(prediction).collect::<Result<_, _>>()?;
        let names_a_state =
            |it: &Prediction| log.states.iter().any(|state| state.to_lowercase() == it.state.to_lowercase());
        match predictions.iter().find(|it| !it.state.is_empty()) {
            Some(first)
                if self.options.secret.as_deref() != Some(&first.state)
                    && !predictions.iter().any(names_a_state) =>
            {
                Err(refuse(&format!(
                    "its predictions, such as {}, are none of the user's states",
                    Quoted(&first.state)
                )))
            }
            _ => Ok(predictions),
        }
    }

    /// Records the file, and the predictions that belong to nobody.
    pub fn finish(self, found: &mut Found) -> Result<(), Error> {
        let hashes = self.table.facts().hashes.iter().cloned();
        found.inputs.extend(hashes.map(|(path, blake3)| InputHash { path, blake3 }));
        for (_, &place) in self.places.iter().filter(|(user, _)| *user != ONLY_USER) {
            found.account.leave_out(LeftOut {
                what: "Predictions for users who have no action".to_owned(),
                rows: self.table.user(place)?.series.first().map_or(0, |series| series.cells.len() as u64),
                remedy: "Give the users the same ids in the log and in --predictions.".to_owned(),
                material: true,
            });
        }
        Ok(())
    }
}
