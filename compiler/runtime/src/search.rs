//! Searches and comparisons with 128-bit vectors, which take the place of the class library's own.

use core::arch::x86_64::*;

const WIDTH: usize = size_of::<__m128i>();
const ALL_BYTES: u32 = (1 << WIDTH) - 1;

/// The offset of the first byte that `matches` gives a bit for, in at least a vector's `bytes`; or else `bytes`.
#[inline(always)]
fn first_match(bytes: usize, matches: impl Fn(usize) -> u32) -> usize {
    let mut offset = 0;
    loop {
        let found = matches(offset);
        if found != 0 {
            return offset + found.trailing_zeros() as usize;
        }
        if offset + WIDTH == bytes {
            return bytes;
        }
        // The last vector overlaps the one before, so that nothing past the end is read.
        offset = (offset + WIDTH).min(bytes - WIDTH);
    }
}

/// The offset of the first element of `size` bytes, 1, 2 or 4, that is one of `a`, `b` and `c`; or else `bytes`. There
/// must be at least 16.
#[unsafe(no_mangle)]
#[target_feature(enable = "sse2")]
extern "C" fn pgo_find(start: *const u8, bytes: usize, size: u32, a: i32, b: i32, c: i32) -> usize {
    macro_rules! find {
        ($spread:ident, $equal:ident) => {{
            let [a, b, c] = [$spread(a as _), $spread(b as _), $spread(c as _)];
            first_match(bytes, |offset| {
                let here = unsafe { _mm_loadu_si128(start.add(offset).cast()) };
                _mm_movemask_epi8(_mm_or_si128(_mm_or_si128($equal(here, a), $equal(here, b)), $equal(here, c))) as u32
            })
        }};
    }
    match size {
        1 => find!(_mm_set1_epi8, _mm_cmpeq_epi8),
        2 => find!(_mm_set1_epi16, _mm_cmpeq_epi16),
        _ => find!(_mm_set1_epi32, _mm_cmpeq_epi32),
    }
}

/// The offset of the first byte that differs; or else `bytes`. There must be at least 16.
#[unsafe(no_mangle)]
#[target_feature(enable = "sse2")]
extern "C" fn pgo_mismatch(left: *const u8, right: *const u8, bytes: usize) -> usize {
    first_match(bytes, |offset| {
        let [left, right] =
            unsafe { [_mm_loadu_si128(left.add(offset).cast()), _mm_loadu_si128(right.add(offset).cast())] };
        _mm_movemask_epi8(_mm_cmpeq_epi8(left, right)) as u32 ^ ALL_BYTES
    })
}
