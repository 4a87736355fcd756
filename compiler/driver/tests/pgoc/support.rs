//! The support library, against the installed framework.

use crate::program::SDK;

#[test]
fn every_overlay_member_matches_a_real_one() {
    let universe = pgoc::load_framework(&SDK).unwrap();
    universe.load_program(&SDK.tools_folder().join("FSharp/FSharp.Core.dll")).unwrap();
    assert_eq!(universe.unmatched_overlays(), [""; 0]);
}
