//! The users of a command's files: whose each row is, their clocks, and how long they go on.

use adaparl_schemas::SmolStr;
use jiff::tz::TimeZone;

use super::ReadOptions;
use crate::error::listed;
use crate::limits::{MAX_USERS, SPAN_ALLOWANCE_DAYS, SPAN_DAYS_PER_ROW};
use crate::names::Names;
use crate::time::{Span, UserZone};
use crate::value::is_missing;
use crate::{Error, Place, Problem, Quoted};

/// What a row says of whose it is. What it does not say is empty.
#[derive(Default, Clone, Copy)]
pub(crate) struct Owner<'a> {
    pub user: &'a str,
    /// The number of an ecobee, which is the same in all its reports.
    pub thermostat: &'a str,
    pub zone: &'a str,
}

pub(crate) struct User {
    pub id: SmolStr,
    pub zone: UserZone,
    /// Of the rows that make steps.
    pub span: Span,
    has_thermostat: bool,
    /// Whether their id is only their file's name.
    is_named_by_file: bool,
}

/// A user once all files are read.
pub(crate) struct Settled {
    pub id: SmolStr,
    /// Unless their clock is the config's.
    pub zone: Option<TimeZone>,
    /// The first and last time, if they have any.
    pub ends: Option<(i64, i64)>,
}

pub(crate) struct Users<'a> {
    options: &'a ReadOptions,
    numbers: Names<u32>,
    thermostats: Names<u32>,
    pub all: Vec<User>,
    /// The files so far, which [`Mark`](crate::time::Mark)s count.
    pub files: Vec<Place>,
}

impl<'a> Users<'a> {
    pub fn new(options: &'a ReadOptions) -> Self {
        let [numbers, thermostats] = [(); 2].map(|()| Names::new("users", MAX_USERS));
        Self { options, numbers, thermostats, all: Vec::new(), files: Vec::new() }
    }

    /// The number of a row's user. `default` is the user of its file.
    pub fn number(&mut self, owner: Owner<'_>, default: &str) -> Result<u32, Problem> {
        let number = match owner {
            Owner { user: "", thermostat: "", .. } => {
                let number = self.named(default)?;
                self.all[number as usize].is_named_by_file = true;
                number
            }
            Owner { user: "", thermostat, .. } => self.of_thermostat(thermostat, default)?,
            Owner { user, .. } => self.named(user)?,
        };
        if !owner.zone.is_empty() && !is_missing(owner.zone) {
            self.all[number as usize].zone.name(owner.zone)?;
        }
        Ok(number)
    }

    fn named(&mut self, id: &str) -> Result<u32, Problem> {
        self.numbers.get(id, |id| {
            let span = Span::new(&self.options.input);
            self.all.push(User {
                id: id.clone(),
                zone: UserZone::default(),
                span,
                has_thermostat: false,
                is_named_by_file: false,
            });
            self.all.len() as u32 - 1
        })
    }

    /// A thermostat is called as its first file is, unless another already is.
    fn of_thermostat(&mut self, thermostat: &str, default: &str) -> Result<u32, Problem> {
        if let Some(number) = self.thermostats.known(thermostat) {
            return Ok(number);
        }
        let mut number = self.named(default)?;
        if std::mem::replace(&mut self.all[number as usize].has_thermostat, true) {
            number = self.named(thermostat)?;
        }
        self.thermostats.get(thermostat, |_| number)
    }

    /// Whose the states are in a file that names nobody: the only user's, or the one's with its name or folder.
    pub fn beside(&self, default: &str) -> Result<SmolStr, Problem> {
        if self.numbers.known(default).is_some() {
            return Ok(default.into());
        }
        let ids = || self.all.iter().filter(|user| user.span.rows() > 0).map(|user| &user.id);
        let is_akin = |id: &&SmolStr| id.split('/').any(|part| default.split('/').any(|own| own == part));
        let only = |ids: Vec<&SmolStr>| (ids.len() == 1).then(|| ids[0].clone());
        let found = only(ids().collect()).or_else(|| only(ids().filter(is_akin).collect()));
        found.ok_or_else(|| Problem::WhoseStates(ids().map(SmolStr::to_string).collect()))
    }

    /// Checks each user's times, and adds to `notes` what was made of their clocks.
    pub fn settle(self, notes: &mut Vec<String>) -> Result<Vec<Settled>, Error> {
        let (mut users, mut rows, mut millis, mut misfits) = (Vec::new(), 0, 0, 0);
        let mut of_files = Vec::new();
        for User { id, zone, span, is_named_by_file, .. } in self.all {
            let (ends, zone) = (span.ends(&id, &self.files)?, zone.settle(self.options.time_zone.as_ref())?);
            of_files.extend(ends.filter(|_| is_named_by_file).map(|ends| (ends, id.clone())));
            rows += span.rows();
            millis += ends.map_or(0, |(first, last)| first.abs_diff(last));
            misfits += usize::from(matches!(zone, Some((_, false))));
            users.push(Settled { id, zone: zone.map(|(zone, _)| zone), ends });
        }
        let days = millis / 86_400_000;
        if let Some(file) =
            self.files.first().filter(|_| days > SPAN_ALLOWANCE_DAYS + SPAN_DAYS_PER_ROW * rows)
        {
            return Err(file.clone().refuse(Problem::Sparse { rows, days }));
        }
        if let Some(name) = users.iter().find_map(|user| user.zone.as_ref()?.iana_name()) {
            notes.push(format!(
                "The users' clocks follow the files' own offsets or zones, such as those of {}.",
                Quoted(name)
            ));
        }
        notes.extend(pieces_of_one(of_files));
        if misfits > 0 {
            notes.push(format!("Users whose offsets fit no one zone, and who get the nearest: {misfits}."));
        }
        if self.options.time_zone.is_none()
            && users.iter().any(|user| user.zone.is_none() && user.ends.is_some())
        {
            notes.push(
                "Where the files give no offset, the users' clock is UTC; set time_zone for another."
                    .to_owned(),
            );
        }
        Ok(users)
    }
}

/// The note on users who may be one: their files are copies by name, or each starts about where another ends.
/// They are not joined, since that would mix two homes wherever the guess is wrong.
fn pieces_of_one(mut users: Vec<((i64, i64), SmolStr)>) -> Option<String> {
    users.sort_unstable();
    let follows = |pair: &[((i64, i64), SmolStr)]| {
        let ((first, last), (next, _)) = (pair[0].0, pair[1].0);
        next > first + (last - first) / 2
    };
    let is_copy = |id: &str| {
        id.ends_with(')') || ["copy", "kopie", "copie"].iter().any(|word| id.to_lowercase().contains(word))
    };
    (users.len() > 1 && (users.windows(2).all(follows) || users.iter().any(|(_, id)| is_copy(id)))).then(|| {
        let ids = Vec::from_iter(users.into_iter().map(|(_, id)| id));
        format!("Each of these files is taken for a user of its own: {}. If they are pieces of one home's data, add --as-user NAME.", listed(&ids))
    })
}
