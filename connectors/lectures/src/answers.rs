//! Questionnaires, quizzes and labels as CSV: a row for each stage.

use adaparl_files::{Error, Place, Row, Table, parse_number};
use adaparl_schemas::{QUIZ_SCORES, SYMPTOM_LEVELS, SYMPTOMS};

use crate::Options;
use crate::problem::Problem;
use crate::recording::is_blank;

const RECORDING: &[&str] = &["recording", "file"];
const USER: &[&str] = &["user", "student"];
const STAGE: &[&str] = &["stage"];
const QUIZ: &[&str] = &["quiz", "quiz_score", "score"];
const LABEL: &[&str] = &["label"];

const LEVELS: [&str; 4] = ["none", "slight", "moderate", "severe"];

/// The printed questionnaire's wordings, where they differ from ours.
const WORDINGS: [(&str, &str); 7] = [
    ("eye_strain", "eyestrain"),
    ("salivation", "increased_salivation"),
    ("salivation", "salivation_increasing"),
    ("fullness_of_head", "fullness_of_the_head"),
    ("dizzy_eyes_open", "dizziness_with_eyes_open"),
    ("dizzy_eyes_closed", "dizziness_with_eyes_closed"),
    ("general_discomfort", "discomfort"),
];

/// What is known of one stage besides its EEG.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Answers {
    /// In the order of [`SYMPTOMS`].
    pub questionnaire: Option<[i32; 16]>,
    /// From 0 to 100.
    pub quiz_score: Option<f64>,
    /// The true state.
    pub label: Option<&'static str>,
}

impl Answers {
    /// These answers, with `others` wherever they are silent.
    pub(crate) fn or(self, others: Self) -> Self {
        Self {
            questionnaire: self.questionnaire.or(others.questionnaire),
            quiz_score: self.quiz_score.or(others.quiz_score),
            label: self.label.or(others.label),
        }
    }

    /// Takes in another row about the same stage.
    pub(crate) fn add(&mut self, more: Self) -> Result<(), Problem> {
        let twice = [
            ("questionnaire", self.questionnaire.and(more.questionnaire).is_some()),
            ("quiz", self.quiz_score.and(more.quiz_score).is_some()),
            ("label", self.label.and(more.label).is_some()),
        ];
        *self = self.or(more);
        twice.iter().find(|(_, twice)| *twice).map_or(Ok(()), |(what, _)| Err(Problem::Repeated(what)))
    }
}

/// The part of a recording that a row is about.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Part {
    /// The whole recording is a baseline.
    Baseline,
    EveryStage,
    Stage(u32),
}

pub(crate) struct Entry {
    pub place: Place,
    pub recording: String,
    pub user: String,
    pub part: Part,
    pub answers: Answers,
}

fn symptom_names(item: usize) -> Vec<String> {
    let wordings = WORDINGS.iter().filter(|(ours, _)| *ours == SYMPTOMS[item]).map(|(_, theirs)| *theirs);
    let numbered = ["ssq", "ssq_"].map(|prefix| format!("{prefix}{}", item + 1));
    [SYMPTOMS[item]].into_iter().chain(wordings).map(str::to_owned).chain(numbered).collect()
}

/// Whether a name helps to find the header. Numbered items do by their prefix.
pub(crate) fn is_column(name: &str) -> bool {
    name.starts_with("ssq")
        || [RECORDING, USER, STAGE, QUIZ, LABEL, &SYMPTOMS].iter().any(|names| names.contains(&name))
}

fn symptom_columns(table: &Table) -> Result<Vec<Option<usize>>, Error> {
    let column = |item| table.any_column(&symptom_names(item).iter().map(String::as_str).collect::<Vec<_>>());
    (0..SYMPTOMS.len()).map(column).collect()
}

pub(crate) fn are_in(table: &Table) -> Result<bool, Error> {
    Ok(table.any_column(&[STAGE, QUIZ].concat())?.is_some()
        || symptom_columns(table)?.iter().any(Option::is_some))
}

/// Hands every row to `each`.
pub(crate) fn read(
    mut table: Table,
    options: &Options,
    mut each: impl FnMut(Entry) -> Result<(), Error>,
) -> Result<(), Error> {
    let [recording, user, stage, quiz, label] =
        [RECORDING, USER, STAGE, QUIZ, LABEL].map(|names| table.any_column(names));
    let (recording, user, stage, quiz, label) = (recording?, user?, stage?, quiz?, label?);
    let symptoms = symptom_columns(&table)?;
    let has_other_use = symptoms.iter().all(Option::is_none) && quiz.or(label).is_some();
    if let Some(item) = symptoms.iter().position(Option::is_none).filter(|_| !has_other_use) {
        let advice = "A questionnaire needs all 16 symptoms, by name or as ssq1 to ssq16";
        return Err(table.missing_column(SYMPTOMS[item], advice));
    }
    while let Some(row) = table.next_row()? {
        let refuse = |problem: Problem| problem.at(row.place());
        let answers = Answers {
            questionnaire: questionnaire(&row, &symptoms).map_err(refuse)?,
            quiz_score: quiz_score(row.optional(quiz)).map_err(refuse)?,
            label: state(row.optional(label), options).map_err(refuse)?,
        };
        let (recording, user) = (row.optional(recording).to_owned(), row.optional(user).to_owned());
        each(Entry {
            place: row.place(),
            recording,
            user,
            part: part(row.optional(stage)).map_err(refuse)?,
            answers,
        })?;
    }
    Ok(())
}

/// A number with no fraction, however a spreadsheet wrote it.
fn whole_number(text: &str) -> Option<i32> {
    parse_number(text).filter(|number| number.fract() == 0.0).map(|number| number as i32)
}

fn part(text: &str) -> Result<Part, Problem> {
    match whole_number(text) {
        Some(stage @ 1..) => Ok(Part::Stage(stage as u32)),
        _ if text.is_empty() => Ok(Part::EveryStage),
        _ if text.eq_ignore_ascii_case("baseline") => Ok(Part::Baseline),
        _ => Err(Problem::Stage(text.to_owned())),
    }
}

fn questionnaire(row: &Row, columns: &[Option<usize>]) -> Result<Option<[i32; 16]>, Problem> {
    if columns.iter().all(|&column| is_blank(row.optional(column))) {
        return Ok(None);
    }
    let mut answers = [0; 16];
    for ((answer, &column), item) in answers.iter_mut().zip(columns).zip(SYMPTOMS) {
        let text = row.optional(column);
        let by_word = || SYMPTOM_LEVELS.zip(LEVELS).find(|(_, word)| word.eq_ignore_ascii_case(text));
        *answer = match whole_number(text).or_else(|| by_word().map(|(level, _)| level)) {
            Some(level) if SYMPTOM_LEVELS.contains(&level) => level,
            _ if is_blank(text) => return Err(Problem::Unanswered(item)),
            _ => return Err(Problem::Symptom { item, text: text.to_owned() }),
        };
    }
    Ok(Some(answers))
}

/// `80`, `80%` or `8/10`.
fn quiz_score(text: &str) -> Result<Option<f64>, Problem> {
    let score = match text.split_once('/') {
        _ if is_blank(text) => return Ok(None),
        Some((right, all)) => {
            parse_number(right).zip(parse_number(all)).map(|(right, all)| 100.0 * right / all)
        }
        None => parse_number(text.trim_end_matches('%')),
    };
    score.filter(|score| QUIZ_SCORES.contains(score)).map(Some).ok_or_else(|| Problem::Quiz(text.to_owned()))
}

fn state(text: &str, options: &Options) -> Result<Option<&'static str>, Problem> {
    let mapped = options.labels.iter().find(|(label, _)| label.to_lowercase() == text.to_lowercase());
    let name = mapped.map_or(text, |(_, state)| state);
    match options.states.iter().find(|state| state.eq_ignore_ascii_case(name)) {
        None if !name.is_empty() && !name.eq_ignore_ascii_case("unknown") => {
            Err(Problem::Label(name.to_owned()))
        }
        state => Ok(state.copied()),
    }
}
