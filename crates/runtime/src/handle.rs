//! The handles that applications hold, and their reference counts.
//!
//! A handle is the address of a slot in its type's table. Tables are never freed, so a handle is checked
//! by comparing addresses, without reading through it: junk and handles of another type lie outside the
//! table. A freed slot stays empty for a long while before it is reused, which catches stale handles.

use std::{
    collections::VecDeque,
    ffi::c_void,
    ptr,
    sync::{
        Arc, OnceLock, Weak,
        atomic::{AtomicPtr, Ordering},
    },
};

use opencl_sys::{cl_int, cl_uint};
use parking_lot::Mutex;

use crate::{Error, Result};

/// The slots in a table's first chunk. Each further chunk is twice the size of the last.
const FIRST_CHUNK: usize = 2048;

/// How many freed slots wait before the oldest is used again.
const QUARANTINE: usize = 1024;

static DISPATCH_TABLE: AtomicPtr<c_void> = AtomicPtr::new(ptr::null_mut());

/// Names the ICD dispatch table that every handle starts with. Call it before any object is made.
pub fn set_dispatch_table(table: *const c_void) {
    DISPATCH_TABLE.store(table.cast_mut(), Ordering::Release);
}

#[repr(C)]
struct Slot<T> {
    /// ICD loaders read this word.
    dispatch: AtomicPtr<c_void>,
    entry: Mutex<Entry<T>>,
}

struct Entry<T> {
    /// The handle stays usable while anything holds the object: a query on a queue can return a context
    /// that the application has released.
    object: Weak<T>,
    /// Present while `references` is above zero.
    owner: Option<Arc<T>>,
    references: cl_uint,
}

impl<T> Entry<T> {
    fn empty() -> Self {
        Entry { object: Weak::new(), owner: None, references: 0 }
    }
}

/// The slots of one object type.
pub struct Table<T: 'static> {
    chunks: [OnceLock<Box<[Slot<T>]>>; 24],
    spare: Mutex<Spare<T>>,
}

struct Spare<T: 'static> {
    chunks_used: usize,
    slots: VecDeque<&'static Slot<T>>,
}

impl<T> Table<T> {
    /// An empty table.
    pub const fn empty() -> Self {
        let spare = Mutex::new(Spare { chunks_used: 0, slots: VecDeque::new() });
        Table { chunks: [const { OnceLock::new() }; 24], spare }
    }

    fn find(&self, handle: *mut c_void) -> Option<&Slot<T>> {
        self.chunks.iter().map_while(OnceLock::get).find_map(|chunk| {
            let offset = handle.addr().wrapping_sub(chunk.as_ptr().addr());
            chunk.get(offset / size_of::<Slot<T>>()).filter(|_| offset.is_multiple_of(size_of::<Slot<T>>()))
        })
    }

    fn take(&'static self) -> &'static Slot<T> {
        let mut spare = self.spare.lock();
        if spare.slots.len() <= QUARANTINE {
            let dispatch = DISPATCH_TABLE.load(Ordering::Acquire);
            let slot = |_| Slot { dispatch: AtomicPtr::new(dispatch), entry: Mutex::new(Entry::empty()) };
            let index = spare.chunks_used;
            let chunk = self.chunks[index].get_or_init(|| (0..FIRST_CHUNK << index).map(slot).collect());
            spare.chunks_used += 1;
            chunk.iter().rev().for_each(|slot| spare.slots.push_front(slot));
        }
        spare.slots.pop_front().expect("the table has just grown")
    }
}

/// An object's place in its table. It is empty until the application is given the object.
pub struct Handle<T: Object>(OnceLock<&'static Slot<T>>);

impl<T: Object> Default for Handle<T> {
    fn default() -> Self {
        Handle(OnceLock::new())
    }
}

impl<T: Object> Drop for Handle<T> {
    fn drop(&mut self) {
        if let Some(&slot) = self.0.get() {
            *slot.entry.lock() = Entry::empty();
            T::table().spare.lock().slots.push_back(slot);
        }
    }
}

/// Something that applications name by a handle. Implement it with [`object!`](crate::object).
pub trait Object: Sized + Send + Sync + 'static {
    /// The error code for a bad handle.
    const INVALID: cl_int;
    /// What to call the type in the log.
    const NAME: &'static str;

    /// The table of this type's handles.
    fn table() -> &'static Table<Self>;

    /// The object's `handle` field.
    fn handle_field(&self) -> &Handle<Self>;

    /// The object that a handle names. Any value may be passed.
    #[inline]
    fn from_handle(handle: *mut c_void) -> Result<Arc<Self>> {
        let object = Self::table().find(handle).and_then(|slot| slot.entry.lock().object.upgrade());
        object.ok_or_else(|| invalid::<Self>(handle))
    }

    /// Gives the application one more reference to the object.
    fn into_handle(self: Arc<Self>) -> *mut c_void {
        let slot = *self.handle_field().0.get_or_init(|| Self::table().take());
        let mut entry = slot.entry.lock();
        entry.references = entry.references.saturating_add(1);
        if entry.owner.is_none() {
            entry.object = Arc::downgrade(&self);
            entry.owner = Some(self);
        }
        ptr::from_ref(slot).cast_mut().cast()
    }

    /// The object's handle, with no new reference; null if the application never had one.
    fn handle(&self) -> *mut c_void {
        self.handle_field().0.get().map_or(ptr::null_mut(), |&slot| ptr::from_ref(slot).cast_mut().cast())
    }

    /// The number of references that the application holds, or one if only other objects hold it.
    fn reference_count(&self) -> cl_uint {
        self.handle_field().0.get().map_or(0, |slot| slot.entry.lock().references).max(1)
    }

    /// `clRetain*`.
    fn retain(handle: *mut c_void) -> Result<()> {
        Self::from_handle(handle)?.into_handle();
        Ok(())
    }

    /// `clRelease*`.
    fn release(handle: *mut c_void) -> Result<()> {
        let slot = Self::table().find(handle).ok_or_else(|| invalid::<Self>(handle))?;
        let mut entry = slot.entry.lock();
        entry.references = entry.references.checked_sub(1).ok_or_else(|| invalid::<Self>(handle))?;
        let last = if entry.references == 0 { entry.owner.take() } else { None };
        // Dropping the object locks the slot again, and may run the application's callbacks.
        drop(entry);
        drop(last);
        Ok(())
    }
}

#[cold]
fn invalid<T: Object>(handle: *mut c_void) -> Error {
    Error::new(T::INVALID, format!("{handle:p} is not a live {}", T::NAME))
}

/// Implements [`Object`] for a struct with a field `handle: Handle<Self>`.
#[macro_export]
macro_rules! object {
    ($type:ty, $invalid:expr, $name:literal) => {
        impl $crate::Object for $type {
            const INVALID: i32 = $invalid;
            const NAME: &'static str = $name;

            #[inline]
            fn table() -> &'static $crate::Table<Self> {
                static TABLE: $crate::Table<$type> = $crate::Table::empty();
                &TABLE
            }

            fn handle_field(&self) -> &$crate::Handle<Self> {
                &self.handle
            }
        }
    };
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Default)]
    struct Thing {
        handle: Handle<Thing>,
    }
    object!(Thing, -38, "thing");

    #[test]
    fn only_live_handles_are_found() {
        let handles: Vec<_> = (0..3 * FIRST_CHUNK).map(|_| Arc::<Thing>::default().into_handle()).collect();
        for &handle in &handles {
            assert_eq!(Thing::from_handle(handle).unwrap().handle(), handle);
            assert!(Thing::from_handle(handle.wrapping_byte_add(8)).is_err());
            Thing::release(handle).unwrap();
            assert_eq!(Thing::release(handle).unwrap_err().code(), -38);
        }
        let fresh: Vec<_> = (0..3 * FIRST_CHUNK).map(|_| Arc::<Thing>::default().into_handle()).collect();
        assert!(!fresh.contains(handles.last().unwrap()));
        assert!(Thing::from_handle(ptr::null_mut()).is_err());
    }
}
