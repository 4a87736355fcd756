//! The table behind `GCHandle`, weak references and `ConditionalWeakTable`.

use crate::collector::Marker;
use crate::system;

const CAPACITY: usize = 1 << 24;

/// The class library reads and writes both references through the handle's address.
#[repr(C)]
pub struct Handle {
    pub target: usize,
    /// Kept alive for as long as `target` is.
    pub dependent: usize,
    pub is_strong: bool,
}

pub struct Handles {
    table: &'static mut [Handle],
    used: usize,
    /// Freed handles have no target, and are linked through `dependent`.
    free: usize,
}

impl Handles {
    pub fn new() -> Option<Self> {
        let start = system::reserve(CAPACITY * size_of::<Handle>())?;
        Some(Self { table: unsafe { core::slice::from_raw_parts_mut(start as *mut Handle, CAPACITY) }, used: 0, free: 0 })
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
        self.table[index] = Handle { target: 0, dependent: self.free, is_strong: false };
        self.free = index + 1;
    }

    /// Marks what handles keep alive, then clears the weak ones whose targets are dead.
    pub fn trace(&mut self, marker: &mut Marker<'_>) {
        let handles = &mut self.table[..self.used];
        handles.iter().filter(|handle| handle.is_strong).for_each(|handle| marker.mark(handle.target));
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
            (handle.target, handle.dependent) = (0, 0);
        }
    }
}
