//! The score of the Simulator Sickness Questionnaire (Kennedy, Lane, Berbaum and Lilienthal, 1993).

/// For each of [`adaparl_schemas::SYMPTOMS`], the scales that count it: nausea, oculomotor, disorientation.
const SCALES: [&str; 16] =
    ["NO", "O", "O", "O", "OD", "N", "N", "ND", "NO", "D", "OD", "D", "D", "D", "N", "N"];

const WEIGHT: f64 = 3.74;
const HIGHEST_TOTAL: f64 = 235.62;

/// The total score of answers from 0 to 3, which runs from 0 to 235.62.
pub fn ssq_total(answers: &[i32; 16]) -> f64 {
    let raw: i32 = answers.iter().zip(SCALES).map(|(answer, scales)| answer * scales.len() as i32).sum();
    WEIGHT * f64::from(raw)
}

/// Whether a total counts as vertigo: the paper's threshold is a quarter of the highest.
pub fn is_vertigo(total: f64) -> bool {
    total > HIGHEST_TOTAL / 4.0
}

#[cfg(test)]
mod tests {
    use adaparl_schemas::SYMPTOMS;

    use super::*;

    fn total_of(given: &[(&str, i32)]) -> f64 {
        ssq_total(&SYMPTOMS.map(|item| given.iter().find(|(name, _)| *name == item).map_or(0, |one| one.1)))
    }

    #[test]
    fn totals_are_the_published_ones() {
        assert_eq!(total_of(&[]), 0.0);
        assert_eq!(total_of(&[("nausea", 1)]), 7.48);
        assert_eq!(total_of(&[("burping", 1)]), 3.74);
        assert!((ssq_total(&[3; 16]) - HIGHEST_TOTAL).abs() < 1e-9);
        for scale in ['N', 'O', 'D'] {
            assert_eq!(SCALES.iter().filter(|scales| scales.contains(scale)).count(), 7);
        }
    }

    #[test]
    fn vertigo_starts_at_a_raw_sum_of_sixteen() {
        let fifteen = [("nausea", 3), ("blurred_vision", 3), ("headache", 3)];
        assert!(!is_vertigo(total_of(&fifteen)));
        assert!(is_vertigo(total_of(&[&fifteen[..], &[("sweating", 1)]].concat())));
    }
}
