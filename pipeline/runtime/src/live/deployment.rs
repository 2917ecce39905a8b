//! A live run's folder as `adaparl user` sees it, whether or not the run is going.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use adaparl_edge::{Activity, Personal, SecretKey, UserStatus};
use adaparl_schemas::{Event, SensorEvent, SmolStr};
use adaparl_settings::Document;
use serde::de::DeserializeOwned;

use super::driver::LiveDriver;
use super::requests::{Answer, Asked, Request};
use crate::users::{Deployment, Reached, UserState};
use crate::{Error, SettingsInForce};

const PATIENCE: Duration = Duration::from_secs(60);

/// A folder in which a live run has kept its state.
pub struct LiveFolder {
    /// Where it is.
    pub path: PathBuf,
    /// The settings that it keeps.
    pub settings: Document,
}

impl LiveFolder {
    /// Whether the run is going. If not, this has shown that its state opens under `settings`.
    pub fn is_running(&self) -> Result<bool, Error> {
        match self.open() {
            Err(Error::InUse(_)) => Ok(true),
            driver => driver.map(|_| false),
        }
    }

    /// Returns once a run that is going has taken the settings that its folder has now.
    pub fn follow_settings(&self) -> Result<(), Error> {
        self.ask(&Request::FollowSettings)
    }

    /// No step is decided with it, so any key will do.
    fn open(&self) -> Result<LiveDriver, Error> {
        LiveDriver::open(
            &self.path,
            &SettingsInForce::new(self.settings.clone()),
            Some(SecretKey::from_seed(0)),
        )
    }

    fn ask<T: DeserializeOwned>(&self, request: &Request) -> Result<T, Error> {
        let unreadable =
            |_| Error::State { path: self.path.clone(), cause: "the run is of another release".into() };
        serde_json::from_value(self.answer(request)?).map_err(unreadable)
    }

    fn answer(&self, request: &Request) -> Result<Answer, Error> {
        let failed =
            |cause: std::io::Error| Error::State { path: self.path.clone(), cause: cause.to_string() };
        let (started, mut asked) = (Instant::now(), None);
        loop {
            // The run may end at any time.
            match self.open() {
                Err(Error::InUse(_)) if started.elapsed() < PATIENCE => {}
                driver => return self.answer_alone(request, &driver?),
            }
            let waiting = asked.take().map_or_else(|| Asked::new(&self.path, request), Ok).map_err(failed)?;
            std::thread::sleep(Duration::from_millis(50));
            match waiting.answer().map_err(failed)? {
                Some(answer) => return Ok(answer),
                None => asked = Some(waiting),
            }
        }
    }

    fn answer_alone(&self, request: &Request, driver: &LiveDriver) -> Result<Answer, Error> {
        let answer = request.answer(driver)?;
        // A killed run leaves rows waiting, which an export must see.
        if let Err(cause) = driver.flush_to(&self.path) {
            tracing::warn!("the run's latest rows are not in its archive: {cause}");
        }
        Ok(answer)
    }
}

impl Deployment for LiveFolder {
    type Error = Error;

    fn user_statuses(&self, users: &[SmolStr]) -> Result<Vec<UserStatus>, Error> {
        self.ask(&Request::Standings(users.to_vec()))
    }

    fn personal(&self, users: &[SmolStr]) -> Result<Vec<Personal>, Error> {
        self.ask(&Request::Personal(users.to_vec()))
    }

    fn state(&self, user: &str) -> Result<UserState, Error> {
        self.ask(&Request::State(user.to_owned()))
    }

    fn activity(&self) -> Result<Vec<Activity>, Error> {
        self.ask(&Request::Activity)
    }

    fn is_erasing(&self, _user: &str) -> Result<bool, Error> {
        // Both stages carry it out in the commit that takes it.
        Ok(false)
    }

    fn submit(&self, events: Vec<SensorEvent>) -> Result<Reached, Error> {
        let erases = events.iter().all(|event| event.body == Event::Erase {});
        self.ask(&Request::Submit(events)).map(|()| if erases { Reached::Archive } else { Reached::State })
    }
}
