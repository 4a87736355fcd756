//! Guesses what a site's arguments will do to the callee, in one pass over its IL.
//!
//! Like RyuJIT's, this is no interpreter. It ignores control flow, remembers only the last two values pushed, and
//! never pops. A value that is computed from an argument mostly still counts as that argument.

use super::body::{Body, Step};
use super::intrinsics::Intrinsic;
use crate::{ArgumentFacts, Observations};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Precision {
    /// Sees only constants, arguments and array lengths being loaded, and tests of them.
    Coarse,
    /// Follows values through operators and calls, and looks for what will fold.
    Precise,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Slot {
    Unknown,
    Constant,
    ArrayLength,
    Argument { is_constant: bool, is_exact: bool },
}

impl Slot {
    fn is_argument(self) -> bool {
        matches!(self, Self::Argument { .. })
    }

    fn is_constant_argument(self) -> bool {
        matches!(self, Self::Argument { is_constant: true, .. })
    }

    fn is_exact_argument(self) -> bool {
        matches!(self, Self::Argument { is_exact: true, .. })
    }

    /// Whether it will be a constant once the callee is inlined here.
    fn is_known(self) -> bool {
        self == Self::Constant || self.is_constant_argument()
    }
}

struct Scan<'a> {
    arguments: &'a [ArgumentFacts],
    returns_array: bool,
    seen: &'a mut Observations,
    below: Slot,
    top: Slot,
}

pub(super) fn run(body: &Body, arguments: &[ArgumentFacts], precision: Precision, seen: &mut Observations) {
    let mut scan =
        Scan { arguments, returns_array: body.returns_array, seen, below: Slot::Unknown, top: Slot::Unknown };
    for &step in &body.steps {
        let pushed = match precision {
            Precision::Coarse => scan.coarse_step(step),
            Precision::Precise => scan.precise_step(step),
        };
        if let Some(slot) = pushed {
            (scan.below, scan.top) = (scan.top, slot);
        }
    }
}

fn count_if(condition: bool, count: &mut u32) {
    *count += u32::from(condition);
}

impl Scan<'_> {
    fn argument(&self, index: u16) -> Slot {
        let facts = self.arguments.get(usize::from(index)).copied().unwrap_or_default();
        Slot::Argument { is_constant: facts.is_invariant(), is_exact: facts.exact_class.is_some() }
    }

    fn either(&self, test: fn(Slot) -> bool) -> bool {
        test(self.below) || test(self.top)
    }

    fn both(&self, test: fn(Slot) -> bool) -> bool {
        test(self.below) && test(self.top)
    }

    /// Whether one operand is an argument, and the other passes the test.
    fn argument_meets(&self, test: fn(Slot) -> bool) -> bool {
        (self.below.is_argument() && test(self.top)) || (self.top.is_argument() && test(self.below))
    }

    /// Gives what the step pushes, if anything.
    fn coarse_step(&mut self, step: Step) -> Option<Slot> {
        match step {
            Step::Constant => return Some(Slot::Constant),
            Step::Argument(index) => return Some(self.argument(index)),
            Step::ArrayLength => return Some(Slot::ArrayLength),
            Step::BranchIf => {
                count_if(self.top.is_argument(), &mut self.seen.argument_feeds_constant_test);
                count_if(self.top.is_constant_argument(), &mut self.seen.constant_argument_feeds_test);
            }
            Step::BranchCompare | Step::Compare => {
                count_if(self.argument_meets(|it| it == Slot::Constant), &mut self.seen.argument_feeds_constant_test);
                count_if(self.argument_meets(|it| it == Slot::ArrayLength), &mut self.seen.argument_feeds_range_check);
                for operand in [self.below, self.top] {
                    count_if(operand.is_argument(), &mut self.seen.argument_feeds_test);
                    count_if(operand.is_constant_argument(), &mut self.seen.constant_argument_feeds_test);
                }
            }
            _ => {}
        }
        None
    }

    /// Gives what the step pushes. `None` leaves the top slot to stand for its result.
    fn precise_step(&mut self, step: Step) -> Option<Slot> {
        let top = self.top;
        match step {
            Step::Constant => return Some(Slot::Constant),
            Step::Argument(index) | Step::ArgumentAddress(index) => return Some(self.argument(index)),
            Step::ArrayLength => return Some(Slot::ArrayLength),
            Step::Duplicate => return Some(top),
            Step::Binary | Step::Compare => return Some(self.binary()),
            Step::Divide => {
                count_if(top.is_constant_argument(), &mut self.seen.constant_divisors);
                return Some(self.binary());
            }
            Step::Call(Some(intrinsic)) => return Some(self.intrinsic(intrinsic)),

            Step::Transparent => {}
            Step::Unary if top != Slot::Unknown => {
                count_if(top.is_constant_argument(), &mut self.seen.foldable_unaries)
            }
            Step::Cast if top.is_known() || top.is_exact_argument() => self.seen.foldable_unaries += 1,
            Step::Cast if top.is_argument() => self.seen.argument_casts += 1,
            Step::Field if top.is_argument() => self.seen.argument_field_accesses += 1,
            Step::Dereference | Step::Call(None) if top.is_argument() => {}

            _ => {
                self.consume(step);
                return Some(Slot::Unknown);
            }
        }
        None
    }

    /// Notes a step whose result, if it has one, is not followed.
    fn consume(&mut self, step: Step) {
        let top = self.top;
        match step {
            Step::Unbox if top.is_exact_argument() => self.seen.exact_argument_unboxings += 1,
            Step::Unbox if top.is_argument() => self.seen.argument_unboxings += 1,
            Step::Index if self.either(Slot::is_argument) => self.seen.argument_feeds_range_check += 1,
            Step::NewArray if self.returns_array && top.is_known() => self.seen.may_return_small_array = true,
            Step::BranchIf if top.is_known() => self.seen.foldable_branches += 1,
            Step::BranchIf if top.is_argument() => self.seen.argument_feeds_constant_test += 1,
            Step::BranchCompare => self.compare_and_branch(),
            Step::Switch => {
                self.seen.switches += 1;
                count_if(top.is_known(), &mut self.seen.foldable_switches);
            }
            _ => {}
        }
    }

    fn binary(&mut self) -> Slot {
        let (left, right) = (self.below, self.top);
        if self.both(Slot::is_known) {
            count_if(self.either(Slot::is_argument), &mut self.seen.foldable_binaries);
        } else if self.argument_meets(Slot::is_known) {
            self.seen.constant_operands += 1;
        } else {
            return Slot::Unknown;
        }
        // The result is as variable as the more variable operand.
        if right.is_known() && left.is_argument() { left } else { right }
    }

    fn compare_and_branch(&mut self) {
        count_if(self.both(Slot::is_known), &mut self.seen.foldable_branches);
        count_if(self.either(Slot::is_constant_argument), &mut self.seen.constant_argument_feeds_test);
        if self.argument_meets(|other| other == Slot::ArrayLength) {
            self.seen.argument_feeds_range_check += 1;
        } else if self.argument_meets(Slot::is_known) {
            self.seen.argument_feeds_constant_test += 1;
        } else if self.either(Slot::is_argument) {
            self.seen.argument_feeds_test += 1;
        } else if self.either(Slot::is_known) {
            self.seen.constant_operands += 1;
        }
    }

    fn intrinsic(&mut self, intrinsic: Intrinsic) -> Slot {
        let gives_constant = match intrinsic {
            Intrinsic::Constant | Intrinsic::IsKnownConstant => true,
            Intrinsic::FoldsWithOperands(1) | Intrinsic::LibraryMath => self.top.is_known(),
            Intrinsic::FoldsWithOperands(2) => self.both(Slot::is_known),
            _ => false,
        };
        if gives_constant || intrinsic == Intrinsic::Simplifies {
            self.seen.foldable_intrinsics += 1;
        } else if intrinsic != Intrinsic::LibraryMath {
            self.seen.intrinsics += 1;
        }
        match intrinsic {
            Intrinsic::IsKnownConstant => self.seen.calls_is_known_constant = true,
            Intrinsic::SpanIndexer if self.either(Slot::is_argument) => self.seen.argument_feeds_range_check += 1,
            Intrinsic::MemoryOperation if self.top.is_constant_argument() => self.seen.unrollable_memops += 1,
            _ => {}
        }
        if gives_constant { Slot::Constant } else { Slot::Unknown }
    }
}
