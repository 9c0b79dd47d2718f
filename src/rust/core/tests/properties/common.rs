//! Seeded random problems, shared by the property tests.

use proptest::test_runner::{Config, RngSeed};

pub fn config(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

/// Uniform values between -1 and 1, by SplitMix64.
pub fn noise(seed: u64, count: usize) -> Vec<f64> {
    let mix = |i: usize| {
        let z = seed
            .wrapping_mul(0x2545_F491_4F6C_DD1D)
            .wrapping_add((i as u64).wrapping_mul(0x9E37_79B9_7F4A_7C15));
        let z = (z ^ (z >> 30)).wrapping_mul(0xBF58_476D_1CE4_E5B9);
        let z = (z ^ (z >> 27)).wrapping_mul(0x94D0_49BB_1331_11EB);
        (z ^ (z >> 31)) as f64 / 2f64.powi(63) - 1.0
    };
    (1..=count).map(mix).collect()
}

pub struct Sample {
    pub numeric: Vec<Vec<f64>>,
    pub codes: Vec<Vec<i32>>,
    pub weights: Vec<f64>,
    pub signal: Vec<f64>,
}

impl Sample {
    /// Four numeric columns, of which the last is the sum of the first two, and two factors, of
    /// which the second merges levels of the first.
    pub fn new(seed: u64, rows: usize) -> Self {
        let draw = |stream: u64| noise(seed.wrapping_mul(16).wrapping_add(stream), rows);
        let mut numeric: Vec<Vec<f64>> = (0..3).map(draw).collect();
        numeric.push(numeric[0].iter().zip(&numeric[1]).map(|(a, b)| a + b).collect());
        let fine: Vec<i32> = draw(3).iter().map(|u| (3.0 * u + 4.0) as i32).collect();
        let coarse = fine.iter().map(|code| (code + 1) / 2).collect();
        let signal = (0..rows)
            .map(|i| numeric[0][i] - 0.3 * numeric[2][i] + 0.1 * f64::from(fine[i] - 3))
            .collect();
        Self {
            numeric,
            codes: vec![fine, coarse],
            weights: draw(4).iter().map(|u| u + 1.5).collect(),
            signal,
        }
    }

    pub fn layout(&self, intercept: bool) -> varselr_core::design::Layout<'_> {
        use varselr_core::design::{Layout, Terms, Values, Variable};
        let numeric =
            self.numeric.iter().map(|column| Variable::Numeric(vec![Values::Real(column)], None));
        let factors = self.codes.iter().zip([6, 3]).map(|(codes, levels)| Variable::Factor {
            codes,
            levels,
            contrasts: None,
        });
        let terms = (0..6).map(|variable| vec![variable]).chain([vec![0, 2], vec![2, 4]]).collect();
        let variables: Vec<Variable> = numeric.chain(factors).collect();
        Layout::new(&variables, Terms::new(terms), intercept, &[], &Default::default()).unwrap()
    }
}
