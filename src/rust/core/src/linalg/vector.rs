//! Vector loops, compiled for each instruction set and chosen at run time.

use pulp::{Arch, Simd, WithSimd};

use super::scaling::{Scaling, Summary};

/// Runs a plain loop with the widest vector instructions. The closure must be inlined.
#[inline(always)]
pub fn vectorised<T>(body: impl FnOnce() -> T) -> T {
    Arch::new().dispatch(body)
}

pub fn dot(a: &[f64], b: &[f64]) -> f64 {
    struct Dot<'a>(&'a [f64], &'a [f64]);
    impl WithSimd for Dot<'_> {
        type Output = f64;
        #[inline(always)]
        fn with_simd<S: Simd>(self, simd: S) -> f64 {
            let ((a, a_tail), (b, b_tail)) = (S::as_simd_f64s(self.0), S::as_simd_f64s(self.1));
            let ((a4, a1), (b4, b1)) = (pulp::as_arrays::<4, _>(a), pulp::as_arrays::<4, _>(b));
            let mut sums = [simd.splat_f64s(0.0); 4];
            for (a, b) in a4.iter().zip(b4) {
                for lane in 0..4 {
                    sums[lane] = simd.mul_add_e_f64s(a[lane], b[lane], sums[lane]);
                }
            }
            for (&a, &b) in a1.iter().zip(b1) {
                sums[0] = simd.mul_add_e_f64s(a, b, sums[0]);
            }
            let sum =
                simd.add_f64s(simd.add_f64s(sums[0], sums[1]), simd.add_f64s(sums[2], sums[3]));
            a_tail.iter().zip(b_tail).fold(simd.reduce_sum_f64s(sum), |sum, (a, b)| sum + a * b)
        }
    }
    let length = a.len().min(b.len());
    Arch::new().dispatch(Dot(&a[..length], &b[..length]))
}

/// faer's kernels can leave the wide registers in use, which makes `exp` and `log` several times slower
/// until another vector loop has ended.
pub fn release_registers() {
    std::hint::black_box(norm_squared(std::hint::black_box(&[0.0; 32])));
}

pub fn norm_squared(a: &[f64]) -> f64 {
    dot(a, a)
}

/// `y += a x`
pub fn axpy(a: f64, x: &[f64], y: &mut [f64]) {
    vectorised(
        #[inline(always)]
        || y.iter_mut().zip(x).for_each(|(y, x)| *y += a * x),
    )
}

/// For each `i`, adds `multipliers[i]` times one row of `from` to one row of `to`. Both matrices
/// are row-major, and `rows(i)` names the source row and the target row.
#[inline(always)]
pub fn add_rows(
    from: &[f64],
    to: &mut [f64],
    width: usize,
    multipliers: &[f64],
    rows: impl Fn(usize) -> (usize, usize),
) {
    struct AddRows<'a, F>(&'a [f64], &'a mut [f64], usize, &'a [f64], F);
    impl<F: Fn(usize) -> (usize, usize)> WithSimd for AddRows<'_, F> {
        type Output = ();
        #[inline(always)]
        fn with_simd<S: Simd>(self, simd: S) {
            let Self(from, to, width, multipliers, rows) = self;
            for (i, &multiplier) in multipliers.iter().enumerate() {
                let (source, target) = rows(i);
                let (x, x_tail) = S::as_simd_f64s(&from[source * width..][..width]);
                let (y, y_tail) = S::as_mut_simd_f64s(&mut to[target * width..][..width]);
                let a = simd.splat_f64s(multiplier);
                y.iter_mut().zip(x).for_each(|(y, &x)| *y = simd.mul_add_e_f64s(a, x, *y));
                y_tail.iter_mut().zip(x_tail).for_each(|(y, x)| *y += multiplier * x);
            }
        }
    }
    Arch::new().dispatch(AddRows(from, to, width, multipliers, rows))
}

/// `out = (raw - shift) * scale * weights`
pub fn standardise(
    raw: &[f64],
    Scaling { shift, scale }: Scaling,
    weights: Option<&[f64]>,
    out: &mut [f64],
) {
    vectorised(
        #[inline(always)]
        || {
            let pairs = out.iter_mut().zip(raw);
            match weights {
                None => pairs.for_each(|(out, x)| *out = (x - shift) * scale),
                Some(w) => pairs.zip(w).for_each(|((out, x), w)| *out = (x - shift) * scale * w),
            }
        },
    )
}

pub fn extremes(values: &[f64]) -> Summary {
    struct Extremes<'a>(&'a [f64]);
    impl WithSimd for Extremes<'_> {
        type Output = Summary;
        #[inline(always)]
        fn with_simd<S: Simd>(self, simd: S) -> Summary {
            let Summary { min, max, sum } = Summary::EMPTY;
            let mut lanes = [[min, max, sum].map(|start| simd.splat_f64s(start)); 2];
            let (pairs, _) = pulp::as_arrays::<2, _>(S::as_simd_f64s(self.0).0);
            for pair in pairs {
                for (lane, &x) in lanes.iter_mut().zip(pair) {
                    *lane = [
                        simd.min_f64s(x, lane[0]),
                        simd.max_f64s(x, lane[1]),
                        simd.add_f64s(x, lane[2]),
                    ];
                }
            }
            let [first, second] = lanes;
            let summary = Summary {
                min: simd.reduce_min_f64s(simd.min_f64s(first[0], second[0])),
                max: simd.reduce_max_f64s(simd.max_f64s(first[1], second[1])),
                sum: simd.reduce_sum_f64s(simd.add_f64s(first[2], second[2])),
            };
            let tail = &self.0[size_of_val(pairs) / size_of::<f64>()..];
            tail.iter()
                .fold(summary, |summary, &x| summary.merge(Summary { min: x, max: x, sum: x }))
        }
    }
    Arch::new().dispatch(Extremes(values))
}

/// `y += a x` for each pair. Four vectors at a time stream from memory faster than one does.
pub fn add_multiples(pairs: &[(f64, &[f64])], y: &mut [f64]) {
    let (fours, rest) = pairs.as_chunks::<4>();
    for [(a, p), (b, q), (c, r), (d, s)] in fours.iter().copied() {
        vectorised(
            #[inline(always)]
            || {
                let size = y.len();
                let (p, q, r, s) = (&p[..size], &q[..size], &r[..size], &s[..size]);
                for i in 0..size {
                    y[i] += (a * p[i] + b * q[i]) + (c * r[i] + d * s[i]);
                }
            },
        );
    }
    rest.iter().for_each(|&(a, x)| axpy(a, x, y));
}
