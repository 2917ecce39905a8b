//! Computes the ROC curve and the area under it from histograms of log odds. The area is the Mann-Whitney statistic
//! (Hanley and McNeil, 1982).

const RANKS: usize = 1024;

/// By rank, the weight of the steps outside some state, and of those inside it.
#[derive(Clone)]
pub(crate) struct Histogram(Vec<[f64; 2]>);

/// The histogram's bin for some log odds. The bins widen towards both ends.
fn rank(log_odds: f32) -> usize {
    let half = (RANKS / 2) as f32;
    ((half + half * log_odds / (log_odds.abs() + 4.0)) as usize).min(RANKS - 1)
}

impl Histogram {
    pub fn new() -> Self {
        Self(vec![[0.0; 2]; RANKS])
    }

    /// Adds a step. `inside` is 1 if it is in the state and 0 if not, or else the chance that it is.
    pub fn add(&mut self, log_odds: f32, inside: f64) {
        let [outsides, insides] = &mut self.0[rank(log_odds)];
        (*outsides, *insides) = (*outsides + 1.0 - inside, *insides + inside);
    }

    fn totals(&self) -> [f64; 2] {
        self.0.iter().fold([0.0; 2], |sums, [outside, inside]| [sums[0] + outside, sums[1] + inside])
    }

    /// Pairs of a step outside and a step inside.
    pub fn pairs(&self) -> f64 {
        self.totals().into_iter().product()
    }

    /// Gives the misordered pairs that a step has a part in, by its log odds and whether it is inside. A tie counts half.
    /// These are the placement values of DeLong et al. (1988).
    pub fn placements(&self) -> impl Fn(f32, bool) -> f64 + use<> {
        let (mut insides_below, mut outsides_above) = (0.0, self.totals()[0]);
        let of_rank = |&[outside, inside]: &[f64; 2]| {
            (insides_below, outsides_above) = (insides_below + inside, outsides_above - outside);
            [insides_below - inside / 2.0, outsides_above + outside / 2.0]
        };
        let table = Vec::from_iter(self.0.iter().map(of_rank));
        move |log_odds, is_inside| table[rank(log_odds)][usize::from(is_inside)]
    }

    pub fn misordered(&self) -> f64 {
        let (mut below, mut pairs) = (0.0, 0.0);
        for &[outside, inside] in &self.0 {
            (pairs, below) = (pairs + outside * (below + inside / 2.0), below + inside);
        }
        pairs
    }

    /// The true-positive rate at the false-positive rate `false_alarms`. Ties are broken at random.
    pub fn hits(&self, false_alarms: f64) -> f64 {
        let [outsides, insides] = self.totals();
        let (mut allowed, mut hits) = (false_alarms * outsides, 0.0);
        for &[outside, inside] in self.0.iter().rev() {
            if outside > allowed {
                return (hits + inside * allowed / outside) / insides;
            }
            (allowed, hits) = (allowed - outside, hits + inside);
        }
        1.0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_area_counts_ordered_pairs_and_half_of_the_ties() {
        let mut ranked = Histogram::new();
        for (log_odds, inside) in [(2.0, 1.0), (-0.4, 1.0), (-0.4, 0.0), (-2.0, 0.0), (0.4, 0.0)] {
            ranked.add(log_odds, inside);
        }
        assert_eq!((ranked.misordered(), ranked.pairs()), (1.5, 6.0));
        assert_eq!(
            [(2.0, true), (-0.4, true), (0.4, false)].map(|(odds, side)| ranked.placements()(odds, side)),
            [0.0, 1.5, 1.0]
        );
        assert_eq!([0.0, 0.5, 1.0].map(|share| ranked.hits(share)), [0.5, 0.75, 1.0]);
    }
}
