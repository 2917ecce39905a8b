//! What kind of input a path is.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use adaparl_files::{Fetch, InputFiles};
use adaparl_windows::{Snapshot, Store, WindowFile};

use super::archive;
use crate::report::SCORES_FILE;
use crate::{Error, Options};

pub(crate) enum Input {
    Rows(Vec<Source>),
    /// Each store, with the start of the names of a report's files in it.
    Scores(Vec<(Tables, String)>),
}

pub(crate) enum Source {
    /// Other systems' logs, all together.
    Logs(InputFiles),
    Windows(Box<Tables>),
}

/// Parquet files under one path.
pub(crate) struct Tables {
    pub path: String,
    /// `None` for a single file, whose name is then its path.
    pub store: Option<Store>,
    /// The two data sets of adaparl's windows.
    pub windows: Option<Snapshot>,
    /// Other Parquet files. Those that adaparl wrote are decisions, which hold both actions and states.
    pub logs: Vec<String>,
}

impl Input {
    pub fn find(paths: &[PathBuf], options: &Options) -> Result<Self, Error> {
        let (mut sources, mut scores, mut logs) = (Vec::new(), Vec::new(), InputFiles::default());
        for path in paths {
            let is_scores = path.file_name().is_some_and(|name| name == SCORES_FILE) && path.is_file();
            let folder =
                path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
            if is_scores {
                scores.push((Tables::in_store(folder)?, String::new()));
            } else if path.is_dir() || path.starts_with("s3://") {
                let tables = Tables::in_store(path)?.listed(options)?;
                let shards: Vec<&str> =
                    tables.logs.iter().filter_map(|name| name.strip_suffix(SCORES_FILE)).collect();
                for prefix in &shards {
                    scores.push((Tables::in_store(path)?, (*prefix).to_owned()));
                }
                if !shards.is_empty() {
                    refuse_logs_beside_scores(path)?;
                } else if tables.are_ours() {
                    sources.push(Source::Windows(tables.into()));
                } else if let Some(store) = tables.store.filter(|store| !store.is_local()) {
                    let names = store.list_all("")?;
                    let fetch: Fetch =
                        Arc::new(move |name| store.get(name).map(Vec::from).map_err(std::io::Error::other));
                    logs.add_listed(path, names, Some(&fetch))?;
                } else {
                    logs.add(path)?;
                }
            } else if path.is_file() && WindowFile::open(path).is_ok_and(|file| file.is_ours()) {
                sources.push(Source::Windows(Box::new(Tables {
                    logs: vec![path.display().to_string()],
                    ..Tables::none(path)
                })));
            } else {
                logs.add(path)?;
            }
        }
        sources.extend((!logs.is_empty()).then_some(Source::Logs(logs)));
        match (sources.is_empty(), scores.is_empty()) {
            (_, true) => Ok(Self::Rows(sources)),
            (true, false) => Ok(Self::Scores(scores)),
            (false, false) => Err(Error::Merge("some paths hold rows, and others only scores".to_owned())),
        }
    }
}

/// Merging the scores would pass over the logs.
fn refuse_logs_beside_scores(folder: &Path) -> Result<(), Error> {
    let mut names = folder
        .read_dir()
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.file_name().to_string_lossy().into_owned());
    let is_log = |name: &String| {
        name != SCORES_FILE
            && [".csv", ".gz", ".jsonl", ".parquet"].iter().any(|ending| name.ends_with(ending))
    };
    names.find(is_log).map_or(Ok(()), |name| {
        Err(Error::input(
            folder.display(),
            format!("it holds both {name:?} and an audit's scores: give the one or the other"),
        ))
    })
}

impl Source {
    pub fn tables(&self) -> Option<&Tables> {
        if let Self::Windows(tables) = self { Some(tables) } else { None }
    }
}

impl Tables {
    fn none(path: &Path) -> Self {
        let path = path.display().to_string();
        Self { path, store: None, windows: None, logs: Vec::new() }
    }

    fn in_store(path: &Path) -> Result<Self, Error> {
        let none = Self::none(path);
        Ok(Self { store: Some(Store::open(&none.path)?), ..none })
    }

    /// Finds the windows, or else any Parquet files. Hidden ones are unfinished.
    fn listed(mut self, options: &Options) -> Result<Self, Error> {
        let Some(store) = &self.store else { return Ok(self) };
        self.windows = archive::snapshot(store, options)?;
        if self.windows.is_none() {
            self.logs = store.list("")?;
            self.logs.retain(|name| !name.split('/').any(|part| part.starts_with('.')));
        }
        Ok(self)
    }

    fn are_ours(&self) -> bool {
        let first = self.logs.first().and_then(|name| self.open(name).ok());
        self.windows.is_some() || first.is_some_and(|file| file.is_ours())
    }

    pub fn is_local(&self) -> bool {
        self.store.as_ref().is_none_or(Store::is_local)
    }

    pub fn open(&self, name: &str) -> Result<WindowFile, Error> {
        Ok(self.store.as_ref().map_or_else(|| WindowFile::open(Path::new(name)), |store| store.read(name))?)
    }

    /// A file's name as its user would give it.
    pub fn place(&self, name: &str) -> String {
        if self.store.is_some() {
            format!("{}/{name}", self.path.trim_end_matches('/'))
        } else {
            name.to_owned()
        }
    }
}
