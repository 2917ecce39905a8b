//! Names from files, kept once each.

use adaparl_schemas::{MAX_NAME_BYTES, SmolStr};
use foldhash::HashMap;
use smol_str::StrExt;
use unicode_normalization::UnicodeNormalization;

use crate::Problem;

/// What is known for each distinct name, up to a limit.
///
/// An accent is the same whether it is part of its letter or, as macOS has it, follows it.
pub(crate) struct Names<T> {
    /// By each spelling met, and by its plain form.
    known: HashMap<SmolStr, T>,
    ignores_case: bool,
    spellings: usize,
    what: &'static str,
    limit: usize,
}

impl<T: Clone> Names<T> {
    pub fn new(what: &'static str, limit: usize) -> Self {
        Self { known: HashMap::default(), ignores_case: false, spellings: 0, what, limit }
    }

    pub fn ignoring_case(self) -> Self {
        Self { ignores_case: true, ..self }
    }

    /// What is known for a spelling that has been met.
    pub fn known(&self, name: &str) -> Option<T> {
        self.known.get(name).cloned()
    }

    /// What is known for `name`; `learn` is asked on first sight.
    pub fn get(&mut self, name: &str, learn: impl FnOnce(&SmolStr) -> T) -> Result<T, Problem> {
        if let Some(known) = self.known(name) {
            return Ok(known);
        }
        let composed: SmolStr = name.nfc().collect();
        if composed.len() > MAX_NAME_BYTES {
            return Err(Problem::LongName(name.to_owned()));
        }
        if self.spellings == self.limit {
            return Err(Problem::TooMany { what: self.what, limit: self.limit });
        }
        self.spellings += 1;
        let plain = if self.ignores_case { composed.to_lowercase_smolstr() } else { composed.clone() };
        let known = self.known.entry(plain).or_insert_with(|| learn(&composed)).clone();
        self.known.insert(name.into(), known.clone());
        Ok(known)
    }
}

/// A name without its letter case and punctuation: `Heat Set Temp (F)` gives `heat_set_temp_f`.
pub(crate) fn key(name: &str) -> String {
    let name: String = name.nfkc().collect();
    let words = name.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join("_").to_lowercase()
}
