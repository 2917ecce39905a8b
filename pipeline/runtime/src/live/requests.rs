//! How `adaparl user` reaches a run that has its state locked: by a file for each request and answer.
//!
//! They lie in the state's own folder, so its permissions say who may ask, and no port is opened.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use adaparl_schemas::{SensorEvent, SmolStr};
use adaparl_windows::replace_file;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::driver::LiveDriver;
use super::folder::state_folder;
use crate::Error;

const REQUEST: &str = "request";
const ANSWER: &str = "answer";

#[derive(Serialize, Deserialize)]
pub(super) enum Request {
    Standings(Vec<SmolStr>),
    State(String),
    Activity,
    Personal(Vec<SmolStr>),
    FollowSettings,
    Submit(Vec<SensorEvent>),
}

/// The type that the asker expects, as JSON.
pub(super) type Answer = serde_json::Value;

impl Request {
    pub fn answer(&self, driver: &LiveDriver) -> Result<Answer, Error> {
        Ok(match self {
            Self::Standings(users) => {
                json!(Vec::from_iter(users.iter().map(|user| driver.user_status(user))))
            }
            Self::State(user) => json!(driver.state(user)),
            Self::Activity => json!(driver.activity()),
            Self::Personal(users) => json!(driver.personal_of(users)),
            Self::FollowSettings => json!(driver.follow_settings()?),
            Self::Submit(events) => json!(driver.process(events)?),
        })
    }
}

pub(super) fn are_waiting(folder: &Path) -> bool {
    with_extension(folder, REQUEST).next().is_some()
}

/// Answers every request that waits in a run's `folder`.
pub(super) fn answer_all(folder: &Path, driver: &LiveDriver) -> Result<(), Error> {
    for path in with_extension(folder, REQUEST) {
        match take::<Request>(&path) {
            Ok(Some(request)) => {
                let answer = request.answer(driver)?;
                if let Err(cause) = put(&path.with_extension(ANSWER), &answer) {
                    tracing::warn!("`adaparl user` could not be answered: {cause}");
                }
            }
            Ok(None) => {}
            Err(cause) => tracing::warn!("a request of `adaparl user` could not be read: {cause}"),
        }
    }
    Ok(())
}

/// Removes what a killed command left, since an answer holds a person's state.
pub(super) fn clear_answers(folder: &Path) {
    with_extension(folder, ANSWER).for_each(|path| drop(fs::remove_file(path)));
}

/// A request that was made. Dropping it withdraws it.
pub(super) struct Asked(PathBuf);

impl Asked {
    pub fn new(folder: &Path, request: &Request) -> io::Result<Self> {
        let path = state_folder(folder).join(format!("{:016x}.{REQUEST}", rand::random::<u64>()));
        put(&path, request).map(|()| Self(path))
    }

    pub fn answer(&self) -> io::Result<Option<Answer>> {
        take(&self.0.with_extension(ANSWER))
    }
}

impl Drop for Asked {
    fn drop(&mut self) {
        fs::remove_file(&self.0).ok();
    }
}

fn with_extension(folder: &Path, extension: &str) -> impl Iterator<Item = PathBuf> {
    let paths = fs::read_dir(state_folder(folder)).into_iter().flatten().flatten().map(|entry| entry.path());
    paths.filter(move |path| path.extension().is_some_and(|found| found == extension))
}

fn put(path: &Path, value: &impl Serialize) -> io::Result<()> {
    replace_file(path, &serde_json::to_vec(value)?).map_err(io::Error::other)
}

fn take<T: DeserializeOwned>(path: &Path) -> io::Result<Option<T>> {
    match fs::read(path).and_then(|bytes| fs::remove_file(path).map(|()| bytes)) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        bytes => Ok(Some(serde_json::from_slice(&bytes?)?)),
    }
}
