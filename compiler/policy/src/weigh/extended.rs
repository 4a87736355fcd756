//! RyuJIT's `ExtendedDefaultPolicy`, which it uses when jitting, and ahead of time when asked for speed. It credits
//! what is likely to fold once the arguments are known, and follows the profile.

use pgoc_contract::{Knobs, Limit};

use super::{Heuristic, Multiplier};
use crate::Observations;
use crate::observe::Precision;

pub(crate) struct ExtendedPolicy<'a>(pub &'a Knobs);

impl Heuristic for ExtendedPolicy<'_> {
    const PRECISION: Precision = Precision::Precise;

    fn max_il_size(&self, site_has_profile: bool) -> u32 {
        if site_has_profile { self.0.inline_max_il_profiled.get() } else { self.0.inline_max_il.get() }
    }

    fn multiplier(&self, seen: &Observations, root_locals: u32) -> f64 {
        let mut benefit = Multiplier::default();
        self.credit_shape(&mut benefit, seen);
        self.credit_folding(&mut benefit, seen);
        // A rare site forfeits all of the above, but none of what follows.
        benefit.apply_frequency(seen.frequency, self.0);
        self.credit_large_savings(&mut benefit, seen);
        self.scale(&mut benefit, seen, root_locals);
        benefit.0
    }

    fn has_too_many_blocks(&self, seen: &Observations) -> bool {
        let knobs = self.0;
        let allowance = total([
            (1, knobs.inline_max_blocks),
            (seen.foldable_branches, knobs.inline_blocks_per_foldable_branch),
            (seen.foldable_switches, knobs.inline_blocks_per_foldable_switch),
            (seen.unrollable_memops, knobs.inline_blocks_per_unrollable_memop),
        ]);
        !seen.has_profile && !seen.calls_is_known_constant && seen.blocks > allowance
    }

    fn expected_il_size(&self, seen: &Observations) -> u32 {
        let knobs = self.0;
        let folded = total([
            (seen.foldable_branches, knobs.inline_budget_foldable_branch_il),
            (seen.foldable_switches, knobs.inline_budget_foldable_switch_il),
        ]);
        let least = u64::from(seen.code_size) * u64::from(knobs.inline_budget_min_il_percent.get()) / 100;
        seen.code_size.saturating_sub(folded).max(least as u32)
    }
}

impl ExtendedPolicy<'_> {
    /// What the callee is, whatever it is passed.
    fn credit_shape(&self, benefit: &mut Multiplier, seen: &Observations) {
        let knobs = self.0;
        benefit.add_if(seen.is_instance_constructor, knobs.inline_weight_constructor);
        benefit.add_if(seen.is_from_struct, knobs.inline_weight_struct_method);
        benefit.add_first([
            (seen.returns_struct, knobs.inline_weight_returns_struct),
            (seen.struct_parameters > 0, knobs.inline_weight_takes_struct),
            (seen.argument_field_accesses > 0, knobs.inline_weight_argument_field),
        ]);
        benefit.add_if(seen.looks_like_wrapper, knobs.inline_weight_wrapper);
        benefit.add_if(seen.is_mostly_loads_and_stores, knobs.inline_weight_load_store);
        benefit.add_if(seen.argument_feeds_range_check > 0, knobs.inline_weight_range_check);
        benefit.add_if(seen.non_generic_calls_generic, knobs.inline_weight_generic);
        benefit.add_if(seen.unshared_calls_shared, knobs.inline_weight_shared_generic);
    }

    /// What may simplify once the callee sees its arguments.
    fn credit_folding(&self, benefit: &mut Multiplier, seen: &Observations) {
        let knobs = self.0;
        benefit.add_first([
            (seen.foldable_branches > 0, knobs.inline_weight_foldable_branch),
            (seen.constant_argument_feeds_test > 0, knobs.inline_weight_constant_argument_test),
            // The scan loses track of a constant easily, so one that it saw no use for is assumed to have one.
            (seen.constants_passed > 0 && seen.foldable_binaries == 0, knobs.inline_weight_constant_argument),
        ]);
        benefit.add_each(seen.foldable_branches, knobs.inline_weight_per_foldable_branch);
        benefit.add_if(seen.foldable_boxes > 0 && seen.non_generic_calls_generic, knobs.inline_weight_foldable_box);
        benefit.add_if(seen.has_simd, knobs.inline_weight_simd);
        benefit.add_if(seen.intrinsics > 0, knobs.inline_weight_intrinsic);
        benefit.add_each(seen.intrinsics, knobs.inline_weight_per_intrinsic);
        benefit.add_each(seen.boxed_arguments, knobs.inline_weight_per_boxed_argument);
        benefit.add_if(seen.more_exact_arguments > 0, knobs.inline_weight_exact_argument);
        benefit.add_if(seen.foldable_intrinsics > 0, knobs.inline_weight_foldable_intrinsic);
        benefit.add_each(seen.foldable_intrinsics, knobs.inline_weight_per_foldable_intrinsic);
        benefit.add_if(seen.foldable_binaries > 0, knobs.inline_weight_foldable_binary);
        benefit.add_each(seen.foldable_binaries, knobs.inline_weight_per_foldable_binary);
        benefit.add_each(seen.foldable_unaries, knobs.inline_weight_per_foldable_unary);
        benefit.add_if(seen.constant_divisors > 0, knobs.inline_weight_constant_divisor);
        benefit.add_each(seen.constant_operands, knobs.inline_weight_per_constant_operand);
        benefit.add_if(seen.argument_feeds_constant_test > 0, knobs.inline_weight_constant_test);
        benefit.add_if(seen.exact_argument_unboxings > 0, knobs.inline_weight_unbox_exact);
        benefit.add_if(seen.argument_unboxings > 0, knobs.inline_weight_unbox);
    }

    fn credit_large_savings(&self, benefit: &mut Multiplier, seen: &Observations) {
        let knobs = self.0;
        benefit.add_each(seen.unrollable_memops, knobs.inline_weight_per_unrollable_memop);
        benefit.add_if(seen.foldable_switches > 0, knobs.inline_weight_foldable_switch);
        benefit.scale_if(seen.switches > 0 && seen.foldable_switches == 0, knobs.inline_scale_switch.get());
        benefit.add_if(seen.may_return_small_array, knobs.inline_weight_small_array);
    }

    fn scale(&self, benefit: &mut Multiplier, seen: &Observations, root_locals: u32) {
        let knobs = self.0;
        // The doubt is what is left of the benefit at a site that the profile says never runs.
        let doubt = 1.0 - knobs.inline_profile_trust.get();
        benefit.scale_if(seen.has_profile, doubt + seen.profile_frequency.min(1.0) * knobs.inline_profile_scale.get());

        let crowding = f64::from(root_locals) / f64::from(knobs.inline_tracked_locals.get());
        benefit.scale_if(root_locals > knobs.inline_crowded_locals.get(), 1.0 - crowding.min(1.0));

        benefit.scale_if(seen.backward_jumps > 0, knobs.inline_scale_backward_jump.get());
        benefit.replace_if(seen.is_in_no_return_region, knobs.inline_multiplier_no_return);
    }
}

/// The sum of each count times its rate.
fn total<const N: usize>(terms: [(u32, Limit); N]) -> u32 {
    terms.into_iter().map(|(count, rate)| count.saturating_mul(rate.get())).fold(0, u32::saturating_add)
}
