//! The files of a tree as of one moment, read safely beside its writers.

mod check;
mod holes;
mod pinned;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, PoisonError};

use adaparl_schemas::Decision;

pub use self::check::Checked;
pub use self::holes::Hole;
use self::pinned::Pinned;
use crate::manifest::{Entry, Hashes, Manifest};
use crate::source::Source;
use crate::{Error, Row, Selection, Store, WindowFile, layout};

/// The files that may hold a selection's rows, and the holes among them.
#[derive(Clone)]
pub struct Snapshot(Arc<Contents>);

struct Contents {
    windows: Store,
    selection: Selection,
    streams: BTreeMap<String, Listed>,
    pinned: Arc<Pinned>,
    /// Those that the manifests show, and those that reading has found so far.
    holes: Mutex<BTreeSet<Hole>>,
}

/// One stream as it was found.
struct Listed {
    manifest: Manifest,
    /// The serial of the stored manifest, or 0.
    serial: u64,
    leftovers: Vec<String>,
    strangers: Vec<String>,
}

impl Snapshot {
    /// Lists a `windows/` tree and reads its manifests. `None` if it has neither data set.
    pub fn take(windows: &Store, selection: &Selection) -> Result<Option<Self>, Error> {
        let found = Vec::from_iter(layout::streams(&windows.list_all("")?));
        if found.is_empty() {
            return Ok(None);
        }
        let (store, wanted, pinned) = (windows.clone(), selection.clone(), Arc::new(Pinned::new()));
        let pins = Arc::clone(&pinned);
        let list = move |(stream, names): (String, Vec<String>)| {
            Listed::find(&store, &stream, names, &wanted, &pins).map(|listed| (stream, listed))
        };
        let streams: BTreeMap<_, _> = windows.side_by_side(found, list).collect::<Result<_, _>>()?;
        let holes = Mutex::new(holes::known(windows, &streams, selection));
        Ok(Some(Self(Arc::new(Contents {
            windows: windows.clone(),
            selection: selection.clone(),
            streams,
            pinned,
            holes,
        }))))
    }

    /// Whether a data set has any file, selected or not, or should have one.
    pub fn has(&self, data_set: &str) -> bool {
        self.0.streams.iter().any(|(stream, listed)| {
            layout::data_set_of(stream) == data_set && !listed.manifest.files.is_empty()
        })
    }

    /// The time before which retention has removed the decisions.
    pub fn decisions_kept_from(&self) -> Option<i64> {
        let decisions =
            self.0.streams.iter().filter(|(stream, _)| layout::data_set_of(stream) == Decision::DATA_SET);
        decisions.filter_map(|(_, listed)| listed.manifest.kept_from).max()
    }

    /// A data set's selected files, each with its name in the tree. A missing or damaged one becomes a hole.
    pub fn files(&self, data_set: &str) -> impl Iterator<Item = Result<(String, WindowFile), Error>> + use<> {
        let contents = Arc::clone(&self.0);
        let open = move |(stream, entry): (String, Entry)| {
            Ok(contents.open(&stream, &entry)?.map(|file| (format!("{stream}/{}", entry.name), file)))
        };
        self.0.windows.side_by_side(self.0.selected(data_set), open).filter_map(Result::transpose)
    }

    /// What the selection lacks. Missing and damaged files show once [`files`](Self::files) has reached them.
    pub fn holes(&self) -> Vec<Hole> {
        self.0.holes.lock().unwrap_or_else(PoisonError::into_inner).iter().cloned().collect()
    }
}

impl Listed {
    fn find(
        windows: &Store,
        stream: &str,
        names: Vec<String>,
        selection: &Selection,
        pinned: &Pinned,
    ) -> Result<Self, Error> {
        let mut names = names;
        loop {
            let (manifest, is_as_stored) = Manifest::find(windows, stream, &names, Hashes::Skip)?;
            let serial = manifest.serial;
            let unsettled =
                manifest.unsettled().filter(|entry| is_as_stored && is_selected(&manifest, entry, selection));
            let are_all_there =
                pinned.add(windows, unsettled.map(|entry| format!("{stream}/{}", entry.name)))?;
            if is_as_stored && are_all_there || Manifest::newest(windows, stream)? <= serial {
                let (leftovers, strangers) = manifest.unlisted(&names);
                return Ok(Self { manifest, serial, leftovers, strangers });
            }
            names = layout::streams(&windows.list_all(stream)?).remove(stream).unwrap_or_default();
        }
    }
}

fn is_selected(manifest: &Manifest, entry: &Entry, selection: &Selection) -> bool {
    selection.overlaps(entry.first_time, entry.last_time)
        && selection.wants_any(|user| manifest.may_hold(user))
}

impl Contents {
    fn selected(&self, data_set: &str) -> Vec<(String, Entry)> {
        let mut selected = Vec::new();
        for (stream, Listed { manifest, .. }) in
            self.streams.iter().filter(|(stream, _)| layout::data_set_of(stream) == data_set)
        {
            let entries = manifest.files.iter().filter(|entry| is_selected(manifest, entry, &self.selection));
            selected.extend(entries.map(|entry| (stream.clone(), entry.clone())));
        }
        selected
    }

    fn open(&self, stream: &str, entry: &Entry) -> Result<Option<WindowFile>, Error> {
        let name = format!("{stream}/{}", entry.name);
        let source = self
            .pinned
            .get(&name)?
            .map_or_else(|| self.windows.fetch(&name), |bytes| Ok(Source::Memory(bytes)));
        match source.and_then(|source| entry.open(self.windows.place(&name), source)) {
            Ok(mut file) => {
                if entry.blake3.is_some() && !file.is_verified {
                    self.note(Hole::of_file(format!("{}: another tool has rewritten it", file.name), entry));
                }
                file.prune(&self.selection);
                Ok(Some(file))
            }
            Err(Error::NotFound(place)) => self.follow(stream, entry, &place),
            Err(damage @ Error::Content { .. }) => {
                self.note(Hole::of_file(damage.to_string(), entry));
                Ok(None)
            }
            Err(error) => Err(error),
        }
    }

    /// Opens what an erasure has made of a file that is gone.
    fn follow(&self, stream: &str, entry: &Entry, place: &str) -> Result<Option<WindowFile>, Error> {
        let has_moved = Manifest::newest(&self.windows, stream)? > self.streams[stream].serial;
        if let Some(now) =
            has_moved.then(|| Manifest::load(&self.windows, stream)).transpose()?.and_then(|(_, now)| now)
        {
            match now.files.iter().find(|now| layout::identity(&now.name) == layout::identity(&entry.name)) {
                Some(rewritten) if rewritten.name != entry.name => return self.open(stream, rewritten),
                Some(_) => {}
                None => return Err(Error::Compacted(self.windows.place(stream))),
            }
        }
        self.note(Hole::of_file(format!("{place}: it is missing"), entry));
        Ok(None)
    }

    fn note(&self, hole: Hole) {
        self.holes.lock().unwrap_or_else(PoisonError::into_inner).insert(hole);
    }
}
