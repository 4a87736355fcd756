//! The table behind `GCHandle`, weak references, `ConditionalWeakTable` and finalizers.

use core::ops::Range;

use pgoc_abi::SUPPRESSED_FLAG_BELOW;

use crate::collector::Marker;

#[repr(u32)]
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// Cleared when only objects that await finalization can reach its target.
    Weak = 0,
    /// Cleared when not even those can.
    LongWeak = 1,
    Strong = 2,
    /// Watches an object that has a finalizer. Each such handle runs it once.
    Finalizable = 3,
    /// Keeps such an object alive from its death until its finalizer is taken.
    Due = 4,
}

/// The class library reads and writes both references through the handle's address.
#[repr(C)]
pub struct Handle {
    pub target: usize,
    /// Kept alive for as long as `target` is.
    pub dependent: usize,
    pub kind: Kind,
}

pub struct Handles {
    table: &'static mut [Handle],
    used: usize,
    /// Freed handles have no target, and are linked through `dependent`.
    free: usize,
    /// No handle before this one is due.
    first_due: usize,
}

impl Handles {
    /// Takes zeroed memory.
    pub fn new(memory: Range<usize>) -> Self {
        let table =
            unsafe { core::slice::from_raw_parts_mut(memory.start as *mut Handle, memory.len() / size_of::<Handle>()) };
        Self { table, used: 0, free: 0, first_due: usize::MAX }
    }

    /// The handle of a dead object whose finalizer has yet to run. Each is given once.
    pub fn take_due(&mut self) -> Option<*mut Handle> {
        let found = (self.first_due..self.used).find(|&index| self.table[index].kind == Kind::Due);
        self.first_due = found.map_or(usize::MAX, |index| index + 1);
        let handle = &mut self.table[found?];
        handle.kind = Kind::Strong;
        Some(handle)
    }

    pub fn add(&mut self, handle: Handle) -> Option<*mut Handle> {
        let index = self.free.checked_sub(1).unwrap_or(self.used);
        let entry = self.table.get_mut(index)?;
        self.free = entry.dependent;
        self.used = self.used.max(index + 1);
        *entry = handle;
        Some(entry)
    }

    pub fn remove(&mut self, handle: *mut Handle) {
        self.remove_at((handle as usize - self.table.as_ptr() as usize) / size_of::<Handle>());
    }

    fn remove_at(&mut self, index: usize) {
        self.table[index] = Handle { target: 0, dependent: self.free, kind: Kind::Weak };
        self.free = index + 1;
    }

    /// Marks what handles keep alive, finds the finalizers that are due, and clears the weak handles of dead objects.
    pub fn trace(&mut self, marker: &mut Marker<'_>) {
        self.mark_kept(marker);
        self.clear_dead(marker, Kind::Weak);
        for index in 0..self.used {
            let handle = &mut self.table[index];
            if handle.kind != Kind::Finalizable || !marker.is_unmarked(handle.target) {
                continue;
            }
            // Nothing has been swept yet, so the dead object's header is still there.
            let is_suppressed = unsafe { &mut *((handle.target - SUPPRESSED_FLAG_BELOW) as *mut bool) };
            if core::mem::take(is_suppressed) {
                self.remove_at(index);
            } else {
                (handle.kind, self.first_due) = (Kind::Due, 0);
            }
        }
        self.mark_kept(marker);
        self.clear_dead(marker, Kind::LongWeak);
    }

    #[inline(never)]
    fn mark_kept(&self, marker: &mut Marker<'_>) {
        let handles = &self.table[..self.used];
        for handle in handles.iter().filter(|handle| matches!(handle.kind, Kind::Strong | Kind::Due)) {
            marker.mark(handle.target);
        }
        marker.drain();
        let mut found_more = true;
        while core::mem::take(&mut found_more) {
            for handle in handles.iter().filter(|handle| handle.target != 0) {
                if !marker.is_unmarked(handle.target) && marker.is_unmarked(handle.dependent) {
                    marker.mark(handle.dependent);
                    marker.drain();
                    found_more = true;
                }
            }
        }
    }

    #[inline(never)]
    fn clear_dead(&mut self, marker: &Marker<'_>, kind: Kind) {
        for handle in self.table[..self.used].iter_mut().filter(|it| it.kind == kind && marker.is_unmarked(it.target)) {
            (handle.target, handle.dependent) = (0, 0);
        }
    }
}
