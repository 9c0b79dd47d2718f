//! Small factors crossed into one code of a byte, so that a pass over the rows reads several at once.

use std::ops::Range;

use super::Layout;

const MOST_CELLS: usize = 256;
/// On fewer rows, filling a bundle's table costs more than it saves.
const FEWEST_ROWS: usize = 4000;

/// A block's bundle, and its own cell for each of that one's codes.
#[derive(Debug, Clone)]
pub struct Member {
    pub bundle: usize,
    pub cells: Vec<usize>,
}

#[derive(Default)]
pub struct Bundles {
    codes: Vec<Vec<u8>>,
    members: Vec<Option<Member>>,
}

impl Bundles {
    /// `cells` has each row's cell in each coded block.
    pub fn new(layout: &Layout, cells: &[Vec<u32>]) -> Self {
        let blocks = layout.blocks();
        let (mut codes, mut sizes, mut members) =
            (Vec::new(), Vec::new(), vec![None; blocks.len()]);
        let mut small = Vec::from_iter((0..blocks.len()).filter(|&i| {
            cells[i].len() >= FEWEST_ROWS
                && blocks[i].numeric.is_empty()
                && blocks[i].cells <= MOST_CELLS
        }));
        small.sort_by_key(|&i| std::cmp::Reverse(blocks[i].cells));
        for index in small {
            let count = blocks[index].cells;
            let bundle =
                sizes.iter().position(|size| size * count <= MOST_CELLS).unwrap_or(sizes.len());
            if bundle == sizes.len() {
                sizes.push(1);
                codes.push(vec![0; cells[index].len()]);
            }
            let stride = sizes[bundle];
            codes[bundle]
                .iter_mut()
                .zip(&cells[index])
                .for_each(|(code, &cell)| *code += (cell as usize * stride) as u8);
            members[index] = Some(Member {
                bundle,
                cells: (0..MOST_CELLS).map(|code| code / stride % count).collect(),
            });
            sizes[bundle] *= count;
        }
        members.iter_mut().flatten().for_each(|own| own.cells.truncate(sizes[own.bundle]));
        Self { codes, members }
    }

    pub fn count(&self) -> usize {
        self.codes.len()
    }

    pub fn member(&self, block: usize) -> Option<&Member> {
        self.members.get(block)?.as_ref()
    }

    pub fn codes(&self, bundle: usize, range: Range<usize>) -> &[u8] {
        &self.codes[bundle][range]
    }

    /// The sum of `values` for each code.
    pub fn totals(&self, bundle: usize, range: Range<usize>, values: &[f64]) -> [f64; MOST_CELLS] {
        let mut sums = [0.0; MOST_CELLS];
        self.codes(bundle, range)
            .iter()
            .zip(values)
            .for_each(|(&code, value)| sums[usize::from(code)] += value);
        sums
    }

    /// Adds the rows of a block's `table` to those of its bundle's.
    pub fn spread(member: &Member, table: &[f64], outputs: usize, joint: &mut Vec<f64>) {
        joint.resize(MOST_CELLS * outputs, 0.0);
        for (row, cell) in joint.chunks_exact_mut(outputs).zip(&member.cells) {
            row.iter_mut().zip(&table[cell * outputs..]).for_each(|(sum, own)| *sum += own);
        }
    }
}
