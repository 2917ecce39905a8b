use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::folder::Folder;

/// A file at 64 Hz whose records start at `onsets`, and whose digital samples count up from 0.
fn edf(kind: &str, onsets: &[u32]) -> Vec<u8> {
    let records = onsets.len();
    let mut header =
        format!("{:168}24.06.2010.13.45{:<8}{kind:44}{records:<8}{:<8}{:<4}", "0", 256 * 4, 1, 3);
    for (width, values) in [
        (16, ["F4..", "EDF Annotations", "EEG F3-REF"]),
        (88, [""; 3]),
        (8, ["0", "-1", "100"]),
        (8, ["500", "1", "-100"]),
        (8, ["0", "-32768", "-100"]),
        (8, ["1000", "32767", "100"]),
        (80, ["\0\0"; 3]),
        (8, ["64", "8", "64"]),
        (32, [""; 3]),
    ] {
        header.extend(values.map(|value| format!("{value:width$}")));
    }
    let mut file = header.into_bytes();
    for (record, onset) in (0i16..).zip(onsets) {
        let samples: Vec<_> = (64 * record..64 * (record + 1)).flat_map(i16::to_le_bytes).collect();
        file.extend(
            [&samples, format!("{:\0<16}", format!("+{onset}\x14\x14")).as_bytes(), &samples].concat(),
        );
    }
    file
}

fn continuous() -> Vec<u8> {
    edf("EDF+C", &[0, 1, 2, 3, 4, 5, 6, 7, 8])
}

fn changed(offset: usize, text: &str) -> Folder {
    let mut file = continuous();
    file[offset..][..text.len()].copy_from_slice(text.as_bytes());
    Folder::of(file)
}

#[test]
fn samples_are_scaled_and_dated_as_the_header_says() {
    let folder = Folder::of(continuous());
    let (lecture, eeg) = (folder.lecture(), folder.lecture().eeg().unwrap());
    assert_eq!((eeg.rate_hz, eeg.f3.len(), eeg.f3[70], eeg.f4[70]), (64.0, 9 * 64, -70.0, 35.0));
    let start = "2020-06-24T10:13:45Z".parse::<jiff::Timestamp>().unwrap().as_millisecond();
    assert_eq!((lecture.start(), lecture.stages()), (Some(start), 1));
    folder.notes("the end is shorter than a stage");
}

#[test]
fn bdf_has_three_bytes_for_each_sample() {
    let edf = continuous();
    let wider = edf[1024..].chunks(2).flat_map(|word| {
        (-i32::from(i16::from_le_bytes([word[0], word[1]]))).to_le_bytes().into_iter().take(3)
    });
    let folder = Folder::of([b"\xffBIOSEMI", &edf[8..1024], &Vec::from_iter(wider)].concat());
    let eeg = folder.lecture().eeg().unwrap();
    assert_eq!((eeg.rate_hz, eeg.f3.len(), eeg.f3[300], eeg.f4[300]), (64.0, 9 * 64, 300.0, -150.0));
}

#[test]
fn a_discontinuous_file_keeps_its_gaps() {
    let folder = Folder::of(edf("EDF+D", &[10, 11, 12, 13, 17, 18]));
    let eeg = folder.lecture().eeg().unwrap();
    assert!(eeg.f4[4 * 64..7 * 64].iter().all(|sample| sample.is_nan()));
    assert_eq!((eeg.f4.len(), eeg.f4[7 * 64]), (9 * 64, 128.0));
    folder.notes("seconds that lack samples");
    Folder::of(edf("EDF+D", &[5, 2])).refuses("data record 2");
    Folder::of(edf("EDF+D", &[0, 999_999_999])).refuses("longer than the limit");
}

#[test]
fn unfinished_and_anonymous_files_are_read() {
    assert_eq!(changed(236, "-1      ").lecture().stages(), 1);
    changed(168, "yy.yy.yy").notes("no date");
    changed(236, "99999999").notes("ends early");
}

#[test]
fn a_broken_header_is_refused_by_field() {
    changed(244, "0").refuses("record duration cannot be \"0\"");
    changed(244, "2").refuses("a rate of 32 Hz");
    changed(236, "8").refuses("more data records than the 8");
    changed(252, "9999").refuses("cut short");
    changed(256, "Cz")
        .refuses("no channel \"F4\"; the file has \"Cz..\", \"EDF Annotations\", \"EEG F3-REF\"");
    changed(256 + 3 * 216, "65").refuses("different rates");
    changed(256 + 3 * 216, "99999999").refuses("samples in a record");
    changed(256 + 3 * 128, "0   ").refuses("digital maximum");
    Folder::of(edf("", &[0; 7])).refuses("classroom.baseline_seconds=20");
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 400, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn a_damaged_file_is_read_or_refused(
        damage in prop::collection::vec(
            (prop_oneof![168..256usize, 560..680usize, 900..930usize, 0..2200usize], "[-+.0-9e D\0é]{1,4}"),
            1..5,
        ),
        length in prop_oneof![Just(usize::MAX), 0..4000usize],
    ) {
        let mut file = edf("EDF+D", &[0, 1, 2, 3, 4, 5, 6, 7, 8]);
        for (offset, text) in damage {
            file[offset..][..text.len()].copy_from_slice(text.as_bytes());
        }
        file.truncate(length);
        let folder = Folder::of(file);
        match folder.open() {
            Err(error) => prop_assert!(error.is_bad_input()),
            Ok(lectures) => {
                let eeg = lectures.students[0].lectures[0].eeg().unwrap();
                prop_assert!(eeg.f3.len() == eeg.f4.len() && !eeg.f3.iter().any(|sample| sample.is_infinite()));
            }
        }
    }
}
