//! Floats as the decimals that they print as: in fixed point where they fit, and else as ratios.

use std::fmt::{Display, LowerExp};
use std::io::Write;

use num_bigint::BigInt;
use num_rational::BigRational;
use num_traits::ToPrimitive;

const N_DECIMALS: u32 = 20;
/// The fixed-point representation of 1.
pub(super) const FIXED_ONE: i128 = 10_i128.pow(N_DECIMALS);

const POWERS_OF_TEN: [i128; 39] = {
    let (mut powers, mut exponent) = ([1; 39], 1);
    while exponent < 39 {
        powers[exponent] = 10 * powers[exponent - 1];
        exponent += 1;
    }
    powers
};

/// A distance between numeric times.
#[derive(Clone)]
pub struct ExactDistance {
    pub(super) ratio: BigRational,
    /// The distance, if it is an integer of this width.
    pub(super) integer: Option<i128>,
    /// The distance in fixed point, if that is exact.
    pub(super) fixed: Option<i128>,
}

impl From<BigRational> for ExactDistance {
    fn from(ratio: BigRational) -> Self {
        let to_integer =
            |ratio: &BigRational| ratio.numer().to_i128().filter(|_| ratio.is_integer());
        let fixed = to_integer(&(&ratio * BigInt::from(FIXED_ONE)));
        Self { integer: to_integer(&ratio), fixed, ratio }
    }
}

/// Returns the shortest decimal that round-trips to the finite `float`, if it fits fixed point.
#[inline]
pub(super) fn to_fixed(float: impl LowerExp) -> Option<i128> {
    let mut buffer = [0; 32];
    let mut unwritten = buffer.as_mut_slice();
    write!(unwritten, "{float:e}").ok()?;
    let len = 32 - unwritten.len();
    let (mantissa, exponent) =
        buffer[..len].split_at(buffer[..len].iter().rposition(|&byte| byte == b'e')?);
    let exponent: i32 = str::from_utf8(&exponent[1..]).ok()?.parse().ok()?;
    let (mut digits, mut n_digits) = (0_i64, 0);
    for digit in mantissa.iter().filter(|byte| byte.is_ascii_digit()) {
        (digits, n_digits) = (10 * digits + i64::from(digit - b'0'), n_digits + 1);
    }
    let power = N_DECIMALS.checked_add_signed(exponent + 1 - n_digits)?;
    let signed = if mantissa[0] == b'-' { -digits } else { digits };
    let factor = *POWERS_OF_TEN.get(power as usize)?;
    // A checked product of this width is slow, and one of up to 38 digits cannot overflow.
    if power as i32 + n_digits <= 38 {
        Some(factor * i128::from(signed))
    } else {
        factor.checked_mul(signed.into())
    }
}

/// Returns the shortest decimal that round-trips to the finite `float`.
pub(super) fn to_ratio(float: impl Display) -> BigRational {
    let text = float.to_string();
    let n_decimals = text.split_once('.').map_or(0, |(_, decimals)| decimals.len());
    let digits = text.replace('.', "").parse().expect("a finite float prints as digits");
    BigRational::new(digits, BigInt::from(10).pow(n_decimals as u32))
}

/// Returns the float nearest to the fixed-point number `fixed`.
#[inline]
pub(super) fn round_to_float(fixed: i128) -> f64 {
    const ODD_FACTOR: u128 = 5_u128.pow(N_DECIMALS);
    let shift = fixed.unsigned_abs().leading_zeros().min(127);
    let dividend = fixed.unsigned_abs() << shift;
    // The quotient has 81 bits or more, so the lowest can stand for a remainder.
    let quotient = dividend / ODD_FACTOR;
    let rounded = (quotient | u128::from(quotient * ODD_FACTOR != dividend)) as f64;
    let power_of_two = f64::from_bits(u64::from(1023 - shift - N_DECIMALS) << 52);
    (rounded * power_of_two).copysign(fixed.signum() as f64)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::make_proptest_config;

    proptest! {
        #![proptest_config(make_proptest_config())]

        #[test]
        fn fixed_point_matches_ratios(fraction in -1.0..1.0_f64, exponent in -25..25, fixed: i128) {
            let float = fraction * 10_f64.powi(exponent);
            assert_eq!(to_fixed(float), ExactDistance::from(to_ratio(float)).fixed);
            assert_eq!(to_fixed(float as f32), ExactDistance::from(to_ratio(float as f32)).fixed);
            for fixed in [fixed, fixed >> 60, fixed >> 120, to_fixed(float).unwrap_or(0)] {
                let ratio = BigRational::new(fixed.into(), FIXED_ONE.into());
                assert_eq!(Some(round_to_float(fixed)), ratio.to_f64());
            }
        }
    }
}
