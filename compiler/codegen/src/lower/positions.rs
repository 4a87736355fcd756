//! Carries the positions of operations through Cranelift, which knows each as a number.

use cranelift_codegen::ir::SourceLoc;
use cranelift_codegen::{Final, MachSrcLoc};
use indexmap::IndexSet;
use pgoc_ir::{Body, Op, Position, Value};
use rustc_hash::FxBuildHasher;

/// The position of every return, and of nothing else. Its offset falls to the method's last line.
pub(super) const RETURN: Position = Position { inline: None, il_offset: u32::MAX };

/// Cranelift stores the difference from a function's first number, and takes -1 for none. So all numbers are even.
const STEP: u32 = 2;

/// `None` stands for the method's own code, of no one line.
#[derive(Default)]
pub(super) struct Positions(IndexSet<Option<Position>, FxBuildHasher>);

impl Positions {
    pub fn number(&mut self, position: Option<Position>) -> SourceLoc {
        SourceLoc::new(STEP * self.0.insert_full(position).0 as u32)
    }

    /// The number of the first of these operations. One that a pass made serves the next, and takes its position.
    pub fn number_of_first(&mut self, body: &Body, operations: &[Value]) -> SourceLoc {
        // Cranelift shares and moves these, so they take the position of the code around them.
        if matches!(body.op(operations[0]), Op::Constant(_) | Op::Address(_) | Op::SlotAddress(_)) {
            return SourceLoc::default();
        }
        const MAX_HELPERS: usize = 8;
        self.first_known(body, operations.iter().take(MAX_HELPERS))
    }

    pub fn first_known<'a>(&mut self, body: &Body, mut operations: impl Iterator<Item = &'a Value>) -> SourceLoc {
        operations.find_map(|&value| body.position(value)).map_or(SourceLoc::default(), |it| self.number(Some(it)))
    }

    /// Where each return ends.
    pub fn returns(&self, stretches: &[MachSrcLoc<Final>]) -> Vec<usize> {
        self.known(stretches).filter(|(_, position)| *position == Some(RETURN)).map(|(it, _)| it.end as usize).collect()
    }

    /// The offset from which each position holds, starting with the prolog's.
    pub fn by_offset(&self, stretches: &[MachSrcLoc<Final>]) -> Vec<(u32, Option<Position>)> {
        let known = self.known(stretches).map(|(stretch, position)| (stretch.start, position));
        [(0, Some(Position::default()))].into_iter().chain(known).collect()
    }

    fn known<'a>(
        &self,
        stretches: &'a [MachSrcLoc<Final>],
    ) -> impl Iterator<Item = (&'a MachSrcLoc<Final>, Option<Position>)> {
        stretches.iter().filter(|it| !it.loc.is_default()).map(|it| (it, self.0[(it.loc.bits() / STEP) as usize]))
    }
}
