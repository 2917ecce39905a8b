//! A live run's folder as `adaparl user` sees it, whether or not the run is going.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use adaparl_edge::{EdgeConfig, SecretKey, Standing};
use adaparl_schemas::{Event, SensorEvent};

use super::driver::LiveDriver;
use super::requests::{Answer, Asked, Request};
use crate::Error;
use crate::users::{Deployment, Reached, UserState};

const PATIENCE: Duration = Duration::from_secs(60);

/// A folder in which a live run has kept its state.
pub struct LiveFolder {
    /// Where it is.
    pub path: PathBuf,
    /// The settings that it keeps.
    pub config: EdgeConfig,
}

impl LiveFolder {
    fn ask(&self, request: &Request) -> Result<Answer, Error> {
        let failed =
            |cause: std::io::Error| Error::State { path: self.path.clone(), cause: cause.to_string() };
        let (started, mut asked) = (Instant::now(), None);
        loop {
            // The run may end at any time. No step is decided here, so any key will do.
            match LiveDriver::open(&self.path, &self.config, Some(SecretKey::from_seed(0))) {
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

    fn standing(&self, user: &str) -> Result<Standing, Error> {
        Ok(self.ask(&Request::LookUp(user.to_owned()))?.0)
    }

    fn state(&self, user: &str) -> Result<UserState, Error> {
        Ok(self.ask(&Request::LookUp(user.to_owned()))?.1)
    }

    fn is_erasing(&self, _user: &str) -> Result<bool, Error> {
        // Both stages carry it out in the commit that takes it.
        Ok(false)
    }

    fn submit(&self, event: SensorEvent) -> Result<Reached, Error> {
        let reached = if event.body == (Event::Erase {}) { Reached::Archive } else { Reached::State };
        self.ask(&Request::Submit(event)).map(|_| reached)
    }
}
