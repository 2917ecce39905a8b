//! From paths to the files that hold rows, as pandas, Spark, Athena and vendors leave them.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use adaparl_schemas::SmolStr;
use percent_encoding::percent_decode_str;
use walkdir::WalkDir;

use super::naming;
use crate::error::listed;
use crate::text::Source;
use crate::{Error, Place, Problem, Table};

/// Gives the bytes of a file in a bucket, by its name in the listing.
pub type Fetch = Arc<dyn Fn(&str) -> io::Result<Vec<u8>> + Send + Sync>;

/// Files beside a table's that hold no rows.
const NOT_DATA: &[&str] = &[
    ".crc",
    ".metadata",
    "-manifest.csv",
    "$folder$",
    ".md",
    ".html",
    ".pdf",
    ".png",
    ".jpg",
    ".toml",
    ".yaml",
    ".yml",
];

/// The files of one command.
#[derive(Default, Clone)]
pub struct InputFiles {
    files: Vec<InputFile>,
    /// Files in folders that hold no rows, but for the marks that every job leaves.
    pub(crate) passed_over: Vec<String>,
}

#[derive(Clone)]
pub(crate) struct InputFile {
    pub path: PathBuf,
    /// The folder that was given, if the file itself was not.
    pub folder: Option<PathBuf>,
    /// The user of rows that name none.
    pub user: SmolStr,
    fetch: Option<(Fetch, String)>,
}

impl InputFiles {
    /// These files, and those under these folders.
    pub fn of(paths: &[PathBuf]) -> Result<Self, Error> {
        let mut files = Self::default();
        paths.iter().try_for_each(|path| files.add(path))?;
        Ok(files)
    }

    /// Adds a file, or the files under a folder.
    pub fn add(&mut self, path: &Path) -> Result<(), Error> {
        if !path.is_dir() {
            self.files.push(InputFile {
                path: path.into(),
                folder: None,
                user: SmolStr::default(),
                fetch: None,
            });
            return Ok(());
        }
        let mut names = Vec::new();
        let entries = WalkDir::new(path).follow_links(true).min_depth(1).into_iter();
        for entry in entries.filter_entry(|entry| !entry.file_name().as_encoded_bytes().starts_with(b".")) {
            let entry =
                entry.map_err(|cause| Place::of(cause.path().unwrap_or(path)).failed(cause.into()))?;
            let name = entry.path().strip_prefix(path).unwrap_or(entry.path());
            names.extend(entry.file_type().is_file().then(|| name.to_string_lossy().into_owned()));
        }
        self.add_listed(path, names, None)
    }

    /// Adds the files with these names under `folder`. With `fetch`, the folder is not on this machine.
    pub fn add_listed(
        &mut self,
        folder: &Path,
        mut names: Vec<String>,
        fetch: Option<&Fetch>,
    ) -> Result<(), Error> {
        // Such a table keeps the files of rows that were deleted or replaced, and only its log tells which.
        let has_log = |name: &String| name.contains("_delta_log/") || name.ends_with(".metadata.json");
        if names.iter().any(has_log) {
            let advice = "Export its present rows, as with Spark's `spark.table(NAME).write.parquet(DIR)`";
            return Err(
                Place::of(folder).refuse(Problem::NotATable { kind: "a Delta or Iceberg table", advice })
            );
        }
        let is_unfinished = |part: &str| part.starts_with(['.', '_']) && !part.contains('=');
        let is_data = |name: &str| {
            !name.split('/').any(is_unfinished)
                && !NOT_DATA.iter().any(|ending| name.ends_with(ending))
                && !["readme", "license"].contains(&&*naming::stem(Path::new(name)))
        };
        names.sort_unstable();
        let others = names
            .extract_if(.., |name| !is_data(&name.to_lowercase()))
            .filter(|name| !name.ends_with("_SUCCESS"));
        self.passed_over.extend(others.map(|name| folder.join(name).display().to_string()));
        if names.is_empty() {
            return Err(Place::of(folder).refuse(Problem::EmptyFolder));
        }
        self.files.extend(names.into_iter().map(|name| InputFile {
            path: folder.join(&name),
            folder: Some(folder.into()),
            user: SmolStr::default(),
            fetch: fetch.map(|fetch| (fetch.clone(), name)),
        }));
        Ok(())
    }

    /// Whether there is no file.
    pub fn is_empty(&self) -> bool {
        self.files.is_empty()
    }

    /// The files, each with its user.
    pub(crate) fn named(mut self, as_user: Option<&str>) -> Vec<InputFile> {
        let paths: Vec<_> = self.files.iter().map(|file| (&*file.path, file.folder.as_deref())).collect();
        for (user, file) in naming::users(&paths).into_iter().zip(&mut self.files) {
            file.user = as_user.unwrap_or(&user).into();
        }
        self.files
    }
}

impl InputFile {
    pub fn source(&self) -> Result<Source, Error> {
        let Some((fetch, name)) = &self.fetch else { return Source::open(&self.path) };
        Source::copy_of(&self.path, &fetch(name).map_err(|cause| Place::of(&self.path).failed(cause))?[..])
    }

    /// The table in `source`, with a column for each `name=value` among the path's folders.
    pub fn table(&self, source: &Source, is_expected: impl Fn(&str) -> bool) -> Result<Table, Error> {
        let mut table = Table::of(source.clone(), is_expected)?;
        for folder in self.path.parent().into_iter().flatten().rev() {
            if let Some((name, value)) = folder.to_string_lossy().split_once('=') {
                let value = if value == "__HIVE_DEFAULT_PARTITION__" { "" } else { value };
                table.add_constant(name, &percent_decode_str(value).decode_utf8_lossy());
            }
        }
        Ok(table)
    }

    /// Whether `error` only says that this is one of a folder's empty parts.
    pub fn is_empty_part(&self, error: &Error) -> bool {
        self.folder.is_some() && matches!(error.problem(), Some(Problem::Empty | Problem::NoRows))
    }
}

pub(crate) fn passed_over_note(paths: &[String]) -> Option<String> {
    (!paths.is_empty())
        .then(|| format!("Files that are not read, as they hold no finished rows: {}.", listed(paths)))
}
