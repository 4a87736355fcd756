//! The coin of `inline_policy=random`.

use pgoc_contract::Knobs;
use pgoc_contract::names::method_hash;

use crate::CallSite;

/// Hashes the site instead of drawing from a generator, so that the order in which roots are compiled cannot matter.
pub(crate) fn toss_coin(knobs: &Knobs, site: &CallSite) -> bool {
    let [root, callee] = [site.root, site.callee].map(|method| method_hash(method.full_name()));
    let identity = [knobs.seed.get(), root, callee, site.il_offset, site.depth];
    let hash = identity.into_iter().fold(0, |hash, word| mix(hash ^ u64::from(word)));
    hash % 100 < u64::from(knobs.inline_random_percent.get())
}

/// One step of SplitMix64.
fn mix(state: u64) -> u64 {
    let state = state.wrapping_add(0x9e37_79b9_7f4a_7c15);
    let state = (state ^ state >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let state = (state ^ state >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    state ^ state >> 31
}
