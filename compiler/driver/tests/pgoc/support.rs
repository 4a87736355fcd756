//! The support library, against the installed framework.

use crate::program::SDK;

#[test]
fn every_overlay_member_matches_a_real_one() {
    assert_eq!(pgoc::load_framework(&SDK).unwrap().unmatched_overlays(), [""; 0]);
}
