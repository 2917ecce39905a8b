use adaparl_lectures::Answers;

use crate::folder::{Folder, eeg_table, sheet};

fn recorded(names: &[&str]) -> Folder {
    let table = eeg_table(12, |seconds| seconds.to_string());
    names.iter().fold(Folder::new(), |folder, name| folder.with(name, &table))
}

fn answered(sheet: String) -> Folder {
    recorded(&["anna.csv"]).with("answers.csv", sheet)
}

#[test]
fn a_stage_takes_its_own_answers_before_those_for_all() {
    let typed =
        sheet("Stage,Quiz Score,Label,", &[",n/a,,", "2,8/10,fine,"]).replace("fine,1,1", "fine,Severe,2.0");
    let lecture = answered(typed).with("quizzes.csv", "stage,quiz\n1,70 %\n").lecture();
    let mut worse = [1; 16];
    (worse[0], worse[1]) = (3, 2);
    assert_eq!(
        lecture.answers(1),
        Answers { questionnaire: Some([1; 16]), quiz_score: Some(70.0), label: None }
    );
    assert_eq!(
        lecture.answers(2),
        Answers { questionnaire: Some(worse), quiz_score: Some(80.0), label: Some("s8") }
    );
}

#[test]
fn rows_find_their_recordings_and_recordings_their_students() {
    let rows =
        ["Ben,,1,", "Anna,week1/anna,1,", "anna,week2\\ANNA.csv,1,", "Anna,rest,baseline,", "Cleo,,1,"];
    let folder = recorded(&["rest.csv", "week1/anna.csv", "week2/anna.csv", "ben.csv"])
        .with("answers.csv", sheet("student,recording,stage,", &rows));
    let students = folder.open().unwrap().students;
    let cuts = students.iter().flat_map(|student| {
        student
            .lectures
            .iter()
            .map(|lecture| (student.id.as_str(), lecture.baseline_seconds(), lecture.stages()))
    });
    assert_eq!(cuts.collect::<Vec<_>>(), [("Anna", 12, 0), ("Anna", 4, 2), ("Anna", 4, 2), ("Ben", 4, 2)]);
    folder.notes("name no given recording are left out: 1 (first \"Cleo\"");
}

#[test]
fn a_row_that_fits_several_recordings_is_refused() {
    let with = |sheet| recorded(&["week1/anna.csv", "week2/anna.csv"]).with("answers.csv", sheet);
    with(sheet("stage,", &["1,"])).refuses("line 2: there are several recordings");
    with(sheet("user,", &["anna,"])).refuses("\"anna\" fits several");
}

#[test]
fn impossible_answers_are_refused_by_line() {
    let one = |row| sheet("stage,quiz,", &[row]);
    answered(one("1,50,").replace("50,1", "50,7")).refuses("line 2: general_discomfort is \"7\"");
    answered(one("1,50,").replace("50,1,1", "50,1,")).refuses("fatigue has no answer");
    answered(one("1,50,").replace("nausea", "nauseous")).refuses("no column \"nausea\"");
    answered(one("1,140,")).refuses("line 2: the quiz score \"140\"");
    answered(one("1,0/0,")).refuses("the quiz score");
    answered(one("0,50,")).refuses("the stage \"0\"");
    answered(sheet("label,", &["s9,"])).refuses("the label \"s9\"");
    answered(sheet("stage,", &["1,", "1,"])).refuses("line 3: the stage has a questionnaire already");
    answered(sheet("recording,user,stage,", &["anna,A,1,", "anna,B,2,"])).refuses("is \"A\"'s");
}

#[test]
fn doubtful_answers_are_noted() {
    answered(sheet("stage,", &["3,"])).notes("past the end");
    answered(sheet("quiz,", &["8,"])).notes("scores are percentages");
}

#[test]
fn half_of_the_files_is_refused_with_what_to_add() {
    recorded(&["anna.csv"]).refuses("recording,stage,quiz,general_discomfort,");
    Folder::new().with("answers.csv", sheet("", &[""])).refuses("name the EDF or CSV recordings");
}
