//! Sorts files into recordings and answers, and recordings by student.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use adaparl_files::{Error, Place};
use adaparl_schemas::{MAX_NAME_BYTES, SmolStr};

use crate::answers::{self, Entry, Part};
use crate::file::{self, Kind};
use crate::problem::Problem;
use crate::{Lecture, Options};

/// One student's recordings.
#[derive(Clone)]
pub struct Student {
    /// From the answers' `user` column, or else the recording's name without its extension.
    pub id: SmolStr,
    /// By their start or, if one has none, as they were named.
    pub lectures: Vec<Lecture>,
}

/// Recordings and answers, checked.
pub struct Lectures {
    /// Sorted by id.
    pub students: Vec<Student>,
    /// Each file's name and BLAKE3 hash.
    pub files: Vec<(String, String)>,
    /// What was assumed or left out, as sentences for the user.
    pub notes: Vec<String>,
}

/// The recordings, while answers are matched to them.
struct Roster {
    lectures: Vec<Lecture>,
    users: Vec<Option<SmolStr>>,
    /// Every name that a row may call a recording by; `None` if it fits several.
    names: HashMap<String, Option<usize>>,
    strays: usize,
    first_stray: Option<(Place, String)>,
}

impl Lectures {
    /// Reads the files to their ends. Whatever is wrong with them shows here.
    pub fn open(paths: &[PathBuf], options: Options) -> Result<Self, Error> {
        let options = Arc::new(options);
        let (mut lectures, mut sheets, mut files, mut seen) =
            (Vec::new(), Vec::new(), Vec::new(), HashSet::new());
        for path in paths {
            files.push((path.display().to_string(), file::hash(path)?));
            if !seen.insert(path.canonicalize().unwrap_or_else(|_| path.clone())) {
                return Err(Problem::NamedTwice.of(path));
            }
            match Kind::of(path, &options)? {
                Kind::Answers(_) => sheets.push(path),
                kind => lectures.push(Lecture::new(path, &kind.recording(path, &options)?, options.clone())),
            }
        }
        match (lectures.first(), sheets.first()) {
            (None, Some(sheet)) => return Err(Problem::NoRecording.of(sheet)),
            (Some(lecture), None) => return Err(Problem::NoAnswers.of(lecture.path())),
            _ => {}
        }

        let mut roster = Roster::new(lectures);
        // Opened anew, so that a thousand sheets do not need a thousand open files.
        for path in sheets {
            if let Kind::Answers(table) = Kind::of(path, &options)? {
                answers::read(table, &options, |entry| roster.enter(entry))?;
            }
        }
        roster.lectures.iter().try_for_each(Lecture::check_length)?;
        Ok(Self { notes: roster.notes(), students: roster.students(), files })
    }
}

fn without_extension(path: &Path) -> PathBuf {
    let is_packed = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("gz"));
    if is_packed { path.with_extension("").with_extension("") } else { path.with_extension("") }
}

fn plain(name: &str) -> String {
    name.replace('\\', "/").trim_start_matches("./").to_lowercase()
}

impl Roster {
    fn new(lectures: Vec<Lecture>) -> Self {
        let mut names = HashMap::new();
        for (index, lecture) in lectures.iter().enumerate() {
            let path = std::path::absolute(lecture.path()).unwrap_or_else(|_| lecture.path().to_owned());
            for whole in [without_extension(&path), path].map(|path| plain(&path.to_string_lossy())) {
                let tails = whole.match_indices('/').map(|(slash, _)| &whole[slash + 1..]);
                for name in tails.chain([whole.as_str(), ""]) {
                    let known = names.entry(name.to_owned()).or_insert(Some(index));
                    *known = known.filter(|&known| known == index);
                }
            }
        }
        Self { users: vec![None; lectures.len()], lectures, names, strays: 0, first_stray: None }
    }

    fn enter(&mut self, Entry { place, recording, user, part, answers }: Entry) -> Result<(), Error> {
        let name = if recording.is_empty() { &user } else { &recording };
        let index = match self.names.get(&plain(name)) {
            Some(&Some(index)) => index,
            Some(None) if name.is_empty() => return Err(Problem::WhichRecording.at(place)),
            Some(None) => return Err(Problem::AmbiguousRecording(name.clone()).at(place)),
            None => {
                self.strays += 1;
                self.first_stray.get_or_insert((place, name.clone()));
                return Ok(());
            }
        };
        if user.len() > MAX_NAME_BYTES {
            return Err(place.refuse(adaparl_files::Problem::LongName(user)));
        }
        if !user.is_empty() {
            let known = self.users[index].get_or_insert_with(|| user.as_str().into());
            if known.to_lowercase() != user.to_lowercase() {
                return Err(Problem::TwoStudents(known.to_string()).at(place));
            }
        }
        self.lectures[index]
            .answers
            .entry(part)
            .or_default()
            .add(answers)
            .map_err(|problem| problem.at(place))
    }

    fn notes(&self) -> Vec<String> {
        let mut notes = Vec::new();
        let mut note = |what: &str, applies: &dyn Fn(&Lecture) -> bool| {
            let mut lectures = self.lectures.iter().filter(|lecture| applies(lecture));
            let Some(first) = lectures.next().map(|lecture| lecture.path().display()) else { return };
            notes.push(match lectures.count() {
                0 => format!("{first}: {what}."),
                more => format!("{first} and {more} more: {what}."),
            });
        };
        note("no date, so the times in the results are made up", &|lecture| lecture.start().is_none());
        note("the file ends early, and is read as far as it goes", &|lecture| lecture.is_cut_short);
        note("seconds that lack samples are left out", &|lecture| lecture.has_gaps);
        note("the end is shorter than a stage, and is left out", &|lecture| lecture.seconds_left_over() > 0);
        note("answers for stages past the end are left out", &|lecture| {
            lecture.answers.keys().any(|&part| part > Part::Stage(lecture.stages()))
        });
        note(
            "no quiz score is above 10, yet scores are percentages; write 8 of 10 as 80 or 8/10",
            &|lecture| {
                let scores = lecture.answers.values().filter_map(|answers| answers.quiz_score);
                scores.reduce(f64::max).is_some_and(|best| best > 0.0 && best <= 10.0)
            },
        );
        notes.extend(self.first_stray.as_ref().map(|(place, name)| {
            format!(
                "Rows of answers that name no given recording are left out: {} (first {} at {place}). \
                 Put the recording's file name in a column `recording`.",
                self.strays,
                adaparl_files::Quoted(name)
            )
        }));
        notes
    }

    fn students(self) -> Vec<Student> {
        let mut students = BTreeMap::new();
        for (lecture, user) in self.lectures.into_iter().zip(self.users) {
            let stem = without_extension(lecture.path());
            let id = user.unwrap_or_else(|| stem.file_name().unwrap_or_default().to_string_lossy().into());
            let student = students.entry(id.to_lowercase()).or_insert(Student { id, lectures: Vec::new() });
            student.lectures.push(lecture);
        }
        for Student { lectures, .. } in students.values_mut() {
            if lectures.iter().all(|lecture| lecture.start().is_some()) {
                lectures.sort_by_key(Lecture::start);
            }
        }
        students.into_values().collect()
    }
}
