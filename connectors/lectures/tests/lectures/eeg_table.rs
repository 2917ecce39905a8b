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

#[test]
fn events_and_markers_take_no_sample_away() {
    let plain = eeg_table(8, |seconds| seconds.to_string());
    let samples = |table: &str| Folder::of(table).lecture().eeg().unwrap();
    let columns = plain.lines().next().unwrap().split(',').count();
    let blink = format!("\n2{}/muse/elements/blink\n2,", ",".repeat(columns));
    assert_eq!(samples(&plain.replacen('\n', ",Elements\n", 1).replace("\n2,", &blink)), samples(&plain));
    assert_eq!(samples(&plain.replace("\n2,", ",1\n2,")), samples(&plain));
    Folder::of(plain.replace('\n', ",5\n").replacen(",5\n", "\n", 1))
        .refuses("line 2: many rows have more cells");
}

#[test]
fn a_title_may_give_the_columns_and_the_rate_and_must_agree_with_the_times() {
    let rows = |time: &dyn Fn(u64) -> String| {
        String::from_iter((0..1024).map(|row| format!("{}, {row}, 7{}\n", row % 128, time(row))))
    };
    let emotiv = "title:a, recorded:05.01.26 09.00.00, sampling:128, labels:COUNTER F4 F3, chan:3\n"
        .to_owned()
        + &rows(&|_| String::new());
    let open_bci = |rate| {
        format!("%OpenBCI Raw EEG Data\n%Number of channels = 2\n%Sample Rate = {rate} Hz\n")
            + &rows(&|row| format!(", {}", 1000 * START as u64 + row * 1000 / 128))
    };
    for (text, f3) in [(emotiv, 7.0), (open_bci(128), 9.0)] {
        let folder = Folder::of(text);
        let (start, eeg) = (folder.lecture().start(), folder.lecture().eeg().unwrap());
        assert_eq!((eeg.rate_hz, start, eeg.f3[9]), (128.0, Some(1000 * START as i64), f3));
    }
    Folder::of(open_bci(250)).refuses("says 250 Hz and its times 128 Hz");
}

#[test]
fn a_sample_a_second_is_too_few() {
    Folder::of(eeg_table(1, |seconds| (START + 128.0 * seconds).to_string()))
        .refuses("1.0 samples a second, too few");
}
