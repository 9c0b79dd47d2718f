//! Shuffles of a term among a tree's rows. Each gives every row a *donor* whose value it takes.

use fastrand::Rng;

pub fn freely(rows: usize, rng: &mut Rng) -> Vec<u32> {
    let mut donors: Vec<u32> = (0..rows as u32).collect();
    for i in 1..rows {
        donors.swap(i, rng.u32(..=i as u32) as usize);
    }
    donors
}

/// What the other terms say about a term, on every row.
pub struct Condition {
    /// Rows with similar fitted values share a cell. Residuals stay in theirs, as their spread
    /// may depend on the fitted value: that of a count or of two levels always does.
    cells: Vec<u32>,
    /// The scores and the fitted values of a term of one column.
    number: Option<(Vec<f64>, Vec<f64>)>,
}

impl Condition {
    pub fn new(mut fitted: Vec<Vec<f64>>, scores: Option<Vec<f64>>) -> Self {
        Self { cells: cells(&fitted), number: scores.zip(fitted.pop()) }
    }

    /// Donors are places among `rows`, and each gives once.
    pub fn donors(&self, rows: &[usize], rng: &mut Rng) -> Vec<u32> {
        let mut donors: Vec<u32> = (0..rows.len() as u32).collect();
        let mut members = vec![Vec::new(); self.cells.iter().max().map_or(0, |&c| c as usize + 1)];
        for (place, &row) in rows.iter().enumerate() {
            let earlier: &mut Vec<usize> = &mut members[self.cells[row] as usize];
            // Sattolo's shuffle leaves no row its own value, which would understate a small cell.
            if !earlier.is_empty() {
                donors.swap(place, earlier[rng.u32(..earlier.len() as u32) as usize]);
            }
            earlier.push(place);
        }
        if let Some((scores, fitted)) = &self.number {
            // A row's fitted value plus its donor's residual, as the real value of the same rank.
            let (mut wanted, mut offered) = (Vec::new(), Vec::new());
            for (place, &donor) in donors.iter().enumerate() {
                let from = rows[donor as usize];
                if !scores[from].is_nan() {
                    wanted.push(sort_key(fitted[rows[place]] + scores[from] - fitted[from], place));
                    offered.push(sort_key(scores[from], donor as usize));
                }
            }
            wanted.sort_unstable();
            offered.sort_unstable();
            for (place, donor) in wanted.into_iter().zip(offered) {
                donors[place as u32 as usize] = donor as u32;
            }
        }
        donors
    }
}

/// An integer that sorts as `value` does in single precision, with `place` in its low half.
fn sort_key(value: f64, place: usize) -> u64 {
    let bits = (value as f32).to_bits();
    let ordered = if bits >> 31 == 1 { !bits } else { bits | 1 << 31 };
    u64::from(ordered) << 32 | place as u64
}

/// Cuts the rows at the mean of their most varied column, until each cell is small or uniform.
fn cells(fitted: &[Vec<f64>]) -> Vec<u32> {
    let rows = fitted[0].len();
    let largest = (2 * rows.isqrt()).max(16);
    let (mut labels, mut count) = (vec![0; rows], 0);
    let mut open = vec![(0..rows).collect::<Vec<usize>>()];
    while let Some(cell) = open.pop() {
        let describe = |column: &Vec<f64>| {
            let mean = cell.iter().map(|&row| column[row]).sum::<f64>() / cell.len() as f64;
            (cell.iter().map(|&row| (column[row] - mean).powi(2)).sum::<f64>(), mean)
        };
        let widest = fitted.iter().map(describe).zip(fitted).max_by(|a, b| a.0.0.total_cmp(&b.0.0));
        match widest {
            Some(((squares, mean), column)) if cell.len() > largest && squares > 1e-12 => {
                let (low, high) = cell.iter().partition(|&&row| column[row] < mean);
                open.extend([low, high]);
            }
            _ => {
                cell.iter().for_each(|&row| labels[row] = count);
                count += 1;
            }
        }
    }
    labels
}
