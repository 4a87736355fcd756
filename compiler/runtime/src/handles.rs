//! The table behind `GCHandle`, weak references, `ConditionalWeakTable` and finalizers.

use core::ops::Range;

use crate::collector::Marker;

#[repr(u32)]
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Weak = 0,
    Strong = 1,
    /// Watches an object that has a finalizer, whose code is in `dependent`.
    Finalizable = 2,
    /// Keeps such an object alive from its death until its finalizer is taken.
    Due = 3,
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
        let index = (handle as usize - self.table.as_ptr() as usize) / size_of::<Handle>();
        self.table[index] = Handle { target: 0, dependent: self.free, kind: Kind::Weak };
        self.free = index + 1;
    }

    /// Marks what handles keep alive, then clears the weak ones whose targets are dead.
    pub fn trace(&mut self, marker: &mut Marker<'_>) {
        let handles = &mut self.table[..self.used];
        handles
            .iter()
            .filter(|handle| matches!(handle.kind, Kind::Strong | Kind::Due))
            .for_each(|handle| marker.mark(handle.target));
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
        for handle in handles.iter_mut().filter(|handle| marker.is_unmarked(handle.target)) {
            if handle.kind == Kind::Finalizable {
                (handle.kind, self.first_due) = (Kind::Due, 0);
            } else {
                (handle.target, handle.dependent) = (0, 0);
            }
        }
        handles.iter().filter(|handle| handle.kind == Kind::Due).for_each(|handle| marker.mark(handle.target));
        marker.drain();
    }
}
