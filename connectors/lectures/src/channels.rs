//! Finds a channel under the names that headsets give it.

use crate::problem::Problem;

/// The words of a label, without a leading `EEG` or `RAW`.
fn words(label: &str) -> Vec<String> {
    let words = label.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    words.map(str::to_lowercase).skip_while(|word| word == "eeg" || word == "raw").collect()
}

/// Whether `label` starts with the channel, as `F3..`, `EEG.F3` and `EEG F3-REF` do and `CQ_F3` does not.
pub(crate) fn is_label_of(name: &str, label: &str) -> bool {
    let name = words(name);
    !name.is_empty() && words(label).starts_with(&name)
}

/// The index of the one label that fits `name` best.
pub(crate) fn find(name: &str, labels: &[String]) -> Result<usize, Problem> {
    let tests: [&dyn Fn(&str) -> bool; 3] =
        [&|label| label == name, &|label| is_label_of(name, label) && is_label_of(label, name), &|label| {
            is_label_of(name, label)
        }];
    for fits in tests {
        let fitting: Vec<_> = (0..labels.len()).filter(|&index| fits(&labels[index])).collect();
        match fitting[..] {
            [] => {}
            [index] => return Ok(index),
            _ => {
                let found = fitting.iter().map(|&index| labels[index].clone()).collect();
                return Err(Problem::AmbiguousChannel { name: name.to_owned(), found });
            }
        }
    }
    Err(Problem::NoChannel { name: name.to_owned(), found: labels.to_vec() })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_channel_is_found_among_its_lookalikes() {
        let among =
            |labels: &[&str]| find("F3", &labels.iter().map(|&label| label.into()).collect::<Vec<_>>());
        for label in ["F3", "f3..", "EEG.F3", "EEG F3-REF", "F3 (uV)"] {
            assert_eq!(among(&["AF3", "CQ_F3", "Fp1-F3", "POW.F3.Alpha", label]).unwrap(), 4, "{label}");
        }
        assert_eq!(among(&["F3-C3", "F3."]).unwrap(), 1);
        assert!(matches!(among(&["F3-C3", "F3-A2"]), Err(Problem::AmbiguousChannel { .. })));
    }
}
