//! Loops that are always unrolled.
//!
//! An inlined hash contains thousands of these before the compiler simplifies any of them, so each
//! loop, branch or call that they expand to lengthens the build.

use std::mem::MaybeUninit;

/// Expands to `$body` for each `$index` in `$start..$end`. The blocks after the last iteration are
/// unreachable, so the inliner does not copy them.
macro_rules! expand_iterations {
    ($index:ident in $start:tt..$end:ident $body:block) => {
        const { assert!($end <= 64, "the loop exceeds 64 iterations: nest it or use `repeat`") };
        expand_iterations!($index, $start, $end, $body:
            1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31 32
            33 34 35 36 37 38 39 40 41 42 43 44 45 46 47 48 49 50 51 52 53 54 55 56 57 58 59 60 61
            62 63 64);
    };
    ($index:ident, $start:tt, $end:ident, $body:block: $($count:literal)*) => {
        'iterations: {$(
            if const { $end < $count } {
                break 'iterations;
            }
            if const { $start < $count } {
                let $index: usize = $count - 1;
                $body
            }
        )*}
    };
}

/// Calls `body` with each of `START..END`. [`lane`](crate::lane) turns `for` loops into this.
#[inline(always)]
pub fn unroll<const START: usize, const END: usize>(mut body: impl FnMut(usize)) {
    expand_iterations!(i in START..END { body(i) });
}

/// `std::array::from_fn`, unrolled and inlined.
#[inline(always)]
#[allow(unsafe_code)]
pub fn array<T: Copy, const N: usize>(mut element: impl FnMut(usize) -> T) -> [T; N] {
    // An initial value would be a loop, and indexing would add bounds checks.
    let mut elements = MaybeUninit::<[T; N]>::uninit();
    let first = elements.as_mut_ptr().cast::<T>();
    expand_iterations!(i in 0..N {
        let value = element(i);
        // SAFETY: `i` is below `N`, so the pointer is inside `elements`.
        unsafe { first.add(i).write(value) };
    });
    // SAFETY: the loop wrote all `N` elements.
    unsafe { elements.assume_init() }
}
