use crate::folder::{Folder, eeg_table};

const START: f64 = 1_767_603_600.0;

#[test]
fn times_in_any_spelling_give_the_rate() {
    let spellings: [&dyn Fn(f64) -> String; 5] = [
        &|seconds| format!("{seconds:.3}"),
        &|seconds| format!("{:.6}", START + seconds),
        &|seconds| format!("{:.0}", 1000.0 * (START + seconds)),
        &|seconds| format!("2026-01-05 09:00:{seconds:06.3}"),
        &|seconds| format!("2026-01-05 09:00:{:02}", (seconds + 0.7) as u32),
    ];
    for (index, spelling) in spellings.into_iter().enumerate() {
        let lecture = Folder::of(eeg_table(12, spelling)).lecture();
        let start = (index > 0).then_some(1000 * START as i64);
        assert_eq!(
            (lecture.rate_hz(), lecture.stages(), lecture.start()),
            (128.0, 2, start),
            "{}",
            spelling(1.0)
        );
    }
}

#[test]
fn a_pause_in_the_times_is_a_gap_in_the_samples() {
    let folder =
        Folder::of(eeg_table(9, |seconds| (seconds + if seconds < 5.0 { 0.0 } else { 3.0 }).to_string()));
    let eeg = folder.lecture().eeg().unwrap();
    assert_eq!((eeg.rate_hz, eeg.f3.len(), eeg.f3[8 * 128]), (128.0, 12 * 128, 640.5));
    assert!(eeg.f3[5 * 128..8 * 128].iter().all(|sample| sample.is_nan()));
    Folder::of(eeg_table(9, |seconds| (seconds % 5.0).to_string())).refuses("line 642: the time goes back");
}

#[test]
fn a_rate_that_the_file_does_not_tell_is_asked_for() {
    let untimed = eeg_table(8, |_| "x".into()).replace("Time", "Marker");
    for table in [untimed, eeg_table(8, |seconds| (128.0 * seconds).to_string())] {
        let mut folder = Folder::of(table);
        folder.refuses("--set classroom.rate_hz=128");
        folder.options.rate_hz = Some(128.0);
        assert_eq!(folder.lecture().stages(), 1);
    }
}

#[test]
fn a_spreadsheets_saving_gives_the_same_samples() {
    let plain = eeg_table(8, |seconds| seconds.to_string());
    let rows = plain.replace(',', ";").replace('.', ",").replace('\n', "\r\n").replace(";F", ";EEG.F");
    let samples = |table: &str| Folder::of(table).lecture().eeg().unwrap();
    assert_eq!(samples(&format!("\u{feff}title: anna, headset: EPOC\r\n\r\n{rows}")), samples(&plain));
}

#[test]
fn what_is_no_sample_is_never_taken_for_one() {
    let with = |cell: &str| Folder::of(eeg_table(8, |seconds| seconds.to_string()).replacen("3.5", cell, 1));
    with("NaN").notes("lack samples");
    with("three").refuses("line 5: the sample \"three\"");
    with("1e30").refuses("line 5: the sample \"1e30\"");
    Folder::of("AF3,AF4\n1,2\n").refuses("no channel \"F3\"; the file has \"AF3\", \"AF4\"");
}
