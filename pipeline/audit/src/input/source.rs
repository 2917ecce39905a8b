//! What kind of input a path is.

use std::path::{Path, PathBuf};

use adaparl_schemas::{Action, Decision};
use adaparl_windows::{Row, Store, WindowFile};

use crate::Error;
use crate::report::SCORES_FILE;

pub(crate) enum Input {
    Rows(Vec<Source>),
    /// Each store, with the start of the names of a report's files in it.
    Scores(Vec<(Tables, String)>),
}

pub(crate) enum Source {
    Csv(PathBuf),
    Parquet(Box<Tables>),
}

/// Parquet files under one path.
pub(crate) struct Tables {
    pub path: String,
    /// `None` for a single file, whose name is then its path.
    pub store: Option<Store>,
    /// The two data sets of adaparl's windows.
    pub actions: Vec<String>,
    pub decisions: Vec<String>,
    /// Files that hold both actions and states.
    pub logs: Vec<String>,
}

impl Input {
    pub fn find(paths: &[PathBuf]) -> Result<Self, Error> {
        let (mut sources, mut scores) = (Vec::new(), Vec::new());
        for path in paths {
            let is_scores = path.file_name().is_some_and(|name| name == SCORES_FILE) && path.is_file();
            let folder =
                path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
            if is_scores {
                scores.push((Tables::in_store(folder)?, String::new()));
            } else if path.is_dir() || path.starts_with("s3://") {
                let tables = Tables::in_store(path)?.listed()?;
                let shards: Vec<&str> =
                    tables.logs.iter().filter_map(|name| name.strip_suffix(SCORES_FILE)).collect();
                for prefix in &shards {
                    scores.push((Tables::in_store(path)?, (*prefix).to_owned()));
                }
                sources.extend(shards.is_empty().then_some(Source::Parquet(tables.into())));
            } else if path
                .extension()
                .is_some_and(|ending| ["parquet", "pq"].iter().any(|e| ending.eq_ignore_ascii_case(e)))
            {
                sources.push(Source::Parquet(Box::new(Tables {
                    logs: vec![path.display().to_string()],
                    ..Tables::none(path)
                })));
            } else {
                sources.push(Source::Csv(path.clone()));
            }
        }
        match (sources.is_empty(), scores.is_empty()) {
            (_, true) => Ok(Self::Rows(sources)),
            (true, false) => Ok(Self::Scores(scores)),
            (false, false) => Err(Error::Merge("some paths hold rows, and others only scores".to_owned())),
        }
    }
}

impl Source {
    pub fn local_tables(&self) -> Option<&Tables> {
        match self {
            Self::Parquet(tables) if tables.store.as_ref().is_none_or(Store::is_local) => Some(tables),
            _ => None,
        }
    }
}

impl Tables {
    fn none(path: &Path) -> Self {
        let path = path.display().to_string();
        Self { path, store: None, actions: Vec::new(), decisions: Vec::new(), logs: Vec::new() }
    }

    fn in_store(path: &Path) -> Result<Self, Error> {
        let none = Self::none(path);
        Ok(Self { store: Some(Store::open(&none.path)?), ..none })
    }

    /// Finds the windows, or else any Parquet files. Hidden ones are unfinished.
    fn listed(mut self) -> Result<Self, Error> {
        let mut names = self.store.as_ref().map(|store| store.list("")).transpose()?.unwrap_or_default();
        names.retain(|name| !name.split('/').any(|part| part.starts_with('.')));
        let data_set = |folder: &str| -> Vec<String> {
            let is_in =
                |name: &&String| name.trim_start_matches("windows/").split('/').next() == Some(folder);
            names.iter().filter(is_in).cloned().collect()
        };
        (self.actions, self.decisions) = (data_set(Action::DATA_SET), data_set(Decision::DATA_SET));
        let lacks = match (self.actions.is_empty(), self.decisions.is_empty()) {
            (false, false) => return Ok(self),
            (true, true) if !names.is_empty() => return Ok(Self { logs: names, ..self }),
            (true, true) => "it holds no Parquet file: give a run's folder, an archive, or a log's own path",
            (true, false) => "it holds decisions, but no file under windows/actions",
            (false, true) => "it holds actions, but no file under windows/decisions to score against",
        };
        Err(Error::input(self.path, lacks))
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
