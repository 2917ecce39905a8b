//! Names from files, kept once each.

use adaparl_schemas::{MAX_NAME_BYTES, SmolStr};
use foldhash::HashMap;

use crate::Problem;

/// What is known for each distinct name, up to a limit.
pub(crate) struct Names<T> {
    known: HashMap<SmolStr, T>,
    what: &'static str,
    limit: usize,
}

impl<T: Clone> Names<T> {
    pub fn new(what: &'static str, limit: usize) -> Self {
        Self { known: HashMap::default(), what, limit }
    }

    /// What is known for `name`; `learn` is asked on first sight.
    pub fn get(&mut self, name: &str, learn: impl FnOnce(&SmolStr) -> T) -> Result<T, Problem> {
        if let Some(known) = self.known.get(name) {
            return Ok(known.clone());
        }
        if name.len() > MAX_NAME_BYTES {
            return Err(Problem::LongName(name.to_owned()));
        }
        if self.known.len() == self.limit {
            return Err(Problem::TooMany { what: self.what, limit: self.limit });
        }
        let name = SmolStr::new(name);
        let learnt = learn(&name);
        self.known.insert(name, learnt.clone());
        Ok(learnt)
    }
}

/// A name without its letter case and punctuation: `Heat Set Temp (F)` gives `heat_set_temp_f`.
pub(crate) fn key(name: &str) -> String {
    let words = name.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join("_").to_lowercase()
}
