//! A temporary folder to run the binary in.

use std::io::Write;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use adaparl_windows::{Row, Selection, Snapshot, Store, WindowFile};
use tempfile::TempDir;

pub struct Sandbox(TempDir);

impl Sandbox {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        std::fs::write(self.path(name), contents).unwrap();
    }

    /// The binary with `arguments`, split at white space, and none of the caller's settings.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_adaparl"));
        command.args(arguments.split_whitespace()).current_dir(self.0.path());
        for (name, _) in std::env::vars().filter(|(name, _)| name.starts_with("ADAPARL_")) {
            command.env_remove(name);
        }
        command
    }

    /// Runs a command that must succeed, and gives all that it printed.
    #[track_caller]
    pub fn run(&self, arguments: &str) -> String {
        self.exits(0, arguments)
    }

    /// Runs a command that must end with `status`, and gives all that it printed.
    #[track_caller]
    pub fn exits(&self, status: i32, arguments: &str) -> String {
        let Output { status: ended, stdout, stderr } = self.command(arguments).output().unwrap();
        let printed = String::from_utf8([stdout, stderr].concat()).unwrap();
        assert_eq!(ended.code(), Some(status), "adaparl {arguments}\n{printed}");
        printed
    }

    /// Fails if another account could open `name`, or anything in it.
    #[track_caller]
    pub fn assert_private(&self, name: &str) {
        let mut paths = vec![self.path(name)];
        while let Some(path) = paths.pop() {
            assert_eq!(path.metadata().unwrap().mode() & 0o077, 0, "{}", path.display());
            paths.extend(path.read_dir().into_iter().flatten().map(|entry| entry.unwrap().path()));
        }
    }

    /// The rows of `out/windows/<data_set>`, file by file.
    pub fn rows<R: Row>(&self, out: &str, data_set: &str) -> Vec<R> {
        self.read_windows(out, data_set, |file| file.rows().unwrap())
    }

    /// Reads each file of a data set as the manifests list them, which is safe beside a writer.
    pub fn read_windows<T>(&self, out: &str, data_set: &str, read: impl Fn(WindowFile) -> Vec<T>) -> Vec<T> {
        let Ok(windows) = Store::open(self.path(out).join("windows").to_str().unwrap()) else {
            return Vec::new();
        };
        loop {
            let Some(snapshot) = Snapshot::take(&windows, &Selection::default()).unwrap() else {
                return Vec::new();
            };
            match snapshot.files(data_set).map(|found| Ok(read(found?.1))).collect::<Result<Vec<_>, _>>() {
                Err(adaparl_windows::Error::Compacted(_)) => {}
                found => return found.unwrap().into_iter().flatten().collect(),
            }
        }
    }
}

/// A path within the repository.
pub fn in_repository(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(name)
}

/// Fails under `dev/test --quick`, which must have left out the test that calls it.
#[track_caller]
pub fn needs_a_server() {
    assert!(
        std::env::var_os("ADAPARL_TEST_NO_SERVERS").is_none(),
        "move it to a module that dev/test --quick skips"
    );
}

/// A real recording, if the folder of them lies beside the repository. If not, it says so.
pub fn real_data(name: &str) -> Option<PathBuf> {
    let path = in_repository("../shared/data").join(name);
    if !path.exists() {
        // Straight to the stream, since the test harness would swallow `eprintln!`.
        let notice = format!("NOT RUN: a check that needs the real recording {name}\n");
        std::io::stderr().write_all(notice.as_bytes()).unwrap();
    }
    path.exists().then_some(path)
}
