//! Targets, from difficulties and from nBits.

use adit_core::{Target, hashes_per_difficulty, top_word};

/// A target from its leading hex digits.
fn parse_prefix(digits: &str) -> Option<Target> {
    Some(Target::from_be_bytes(hex::FromHex::from_hex(format!("{digits:0<64}")).unwrap()))
}

#[test]
fn difficulty_one_scales_with_the_factor() {
    assert_eq!(Target::from_difficulty(1.0, 1.0), parse_prefix("00000000ffff"));
    assert_eq!(Target::from_difficulty(1.0, 128.0), parse_prefix("0000007fff80"));
    assert_eq!(Target::from_difficulty(1.0, 65536.0), parse_prefix("0000ffff"));
}

#[test]
fn fractional_factor_scales_exactly() {
    assert_eq!(Target::from_difficulty(1.0, 0.5), parse_prefix("000000007fff8"));
    assert_eq!(Target::from_difficulty(0.1, 0.1), parse_prefix("00000000ffff"));
    assert_eq!(Target::from_difficulty(1.0, 0.0), None);
}

#[test]
fn difficulties_keep_every_bit() {
    assert_eq!(Target::from_difficulty(0.01, 65536.0), parse_prefix("0063ff9c"));
    assert_eq!(Target::from_difficulty(0.0004, 1.0), parse_prefix("000009c3f63c"));
    assert_eq!(Target::from_difficulty(1e-7, 1.0), parse_prefix("009895e76980"));
    assert_eq!(Target::from_difficulty(2f64.powi(40), 1.0), parse_prefix("000000000000000000ffff"));
    let seventh = "0000000024922492492492492492492492492492492492492492492492492492";
    assert_eq!(Target::from_difficulty(7.0, 1.0), parse_prefix(seventh));
}

#[test]
fn extreme_difficulties_are_clamped() {
    for difficulty in [1e-7, 1e-300, f64::from_bits(1)] {
        assert_eq!(Target::from_difficulty(difficulty, 65536.0), parse_prefix(&"f".repeat(64)));
    }
    for difficulty in [1e80, f64::MAX] {
        assert_eq!(Target::from_difficulty(difficulty, 4e9), parse_prefix("0"));
    }
}

#[test]
fn a_difficulty_is_positive_and_finite() {
    for difficulty in [0.0, -0.0, -1.5, f64::NAN, f64::INFINITY] {
        assert_eq!(Target::from_difficulty(difficulty, 1.0), None);
    }
}

#[test]
fn difficulty_round_trips_through_target() {
    for difficulty in (-20..200).map(|power| 1.37f64.powi(power)) {
        let result = Target::from_difficulty(difficulty, 256.0).unwrap().difficulty(256.0);
        assert!((result / difficulty - 1.0).abs() < 1e-14, "{difficulty} became {result}");
    }
    assert!(Target::from_digest(&[0; 32]).difficulty(1.0).is_finite());
    assert_eq!(hashes_per_difficulty(1.0).round(), 4_295_032_833.0);
}

#[test]
fn nbits_expand_as_in_bitcoin() {
    assert_eq!(Target::from_bits(0x1d00_ffff), parse_prefix("00000000ffff"));
    assert_eq!(Target::from_bits(0x207f_ffff), parse_prefix("7fffff"));
    assert_eq!(Target::from_bits(0x0212_3456), parse_prefix(&format!("{:064x}", 0x1234)));
    for bits in [0, 0x0100_3456, 0x0492_3456, 0x2112_3456, 0xff12_3456] {
        assert_eq!(Target::from_bits(bits), None, "{bits:08x}");
    }
}

#[test]
fn comparison_includes_the_least_significant_bit() {
    let target = Target::from_difficulty(1.0, 1.0).unwrap();
    let mut digest = target.to_be_bytes();
    digest.reverse();
    assert!(target.is_met_by(&digest));
    digest[0] = 1;
    assert!(!target.is_met_by(&digest));
    assert_eq!(top_word(&digest), target.threshold());
}
