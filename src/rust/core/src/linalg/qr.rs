//! The triangular factor by Householder QR of row blocks: slower than cross-products, and safe.

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::qr::no_pivoting::factor::{qr_in_place, qr_in_place_scratch};
use faer::{Mat, MatMut, MatRef, Par};

/// The triangular factor of the rows of all these matrices.
pub fn triangle(parts: &[MatRef<f64>]) -> Mat<f64> {
    let mut upper = Mat::zeros(0, parts[0].ncols());
    absorb(&mut upper, parts.iter().map(|part| part.nrows()).sum(), |mut rows| {
        for part in parts {
            let (mut own, rest) = rows.split_at_row_mut(part.nrows());
            own.copy_from(part);
            rows = rest;
        }
    });
    upper
}

/// Updates a triangular factor for `count` more rows, which `fill` writes.
pub fn absorb(upper: &mut Mat<f64>, count: usize, fill: impl FnOnce(MatMut<f64>)) {
    let (height, width) = (upper.nrows() + count, upper.ncols());
    let mut stack = Mat::zeros(height, width);
    let (mut top, bottom) = stack.as_mut().split_at_row_mut(upper.nrows());
    top.copy_from(&*upper);
    fill(bottom);
    let block = if width > 96 { 32 } else { 8 };
    let mut reflectors = Mat::zeros(block, height.min(width));
    let mut scratch = MemBuffer::new(qr_in_place_scratch::<f64>(
        height,
        width,
        block,
        Par::Seq,
        Default::default(),
    ));
    qr_in_place(
        stack.as_mut(),
        reflectors.as_mut(),
        Par::Seq,
        MemStack::new(&mut scratch),
        Default::default(),
    );
    *upper =
        Mat::from_fn(height.min(width), width, |i, j| if i <= j { stack[(i, j)] } else { 0.0 });
}
