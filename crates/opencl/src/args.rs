//! Reads and writes the pointer parameters that many calls share.

use std::slice;

use crate::prelude::*;

/// An origin or a region.
pub(crate) type Triple = *const [usize; 3];

/// Stores an optional result.
///
/// # Safety
/// `to` is null or writable.
#[inline]
pub(crate) unsafe fn store<T>(to: *mut T, value: T) {
    if !to.is_null() {
        // SAFETY: the caller's contract.
        unsafe { to.write_unaligned(value) }
    }
}

/// A list given as a count and a pointer, which must be both zero or both not; else the error is `code`.
///
/// # Safety
/// `items` is null or points to `count` values.
#[inline]
pub(crate) unsafe fn list<'a, T>(count: cl_uint, items: *const T, code: cl_int) -> Result<&'a [T]> {
    match (count, items.is_null()) {
        (0, true) => Ok(&[]),
        (0, false) => bail!(code, "a list is given, but its length is zero"),
        (_, true) => bail!(code, "a list of {count} is null"),
        // SAFETY: the caller's contract.
        (_, false) => Ok(unsafe { slice::from_raw_parts(items, count as usize) }),
    }
}

/// A source, module, binary or list that is given with its size.
///
/// # Safety
/// `from` is null or holds `size` bytes, unless that size is absurd.
pub(crate) unsafe fn bytes<'a>(from: *const c_void, size: usize, name: &str) -> Result<&'a [u8]> {
    ensure!(!from.is_null(), CL_INVALID_VALUE, "{name} is null");
    // Such a size is a negative number by mistake.
    ensure!(size <= i32::MAX as usize, CL_INVALID_VALUE, "{name} has {size} bytes, and the limit is 2 GiB");
    // SAFETY: the caller's contract.
    Ok(unsafe { slice::from_raw_parts(from.cast(), size) })
}

/// A value passed by a pointer that must not be null.
///
/// # Safety
/// `from` is null or readable.
pub(crate) unsafe fn required<T>(from: *const T, name: &str) -> Result<T> {
    ensure!(!from.is_null(), CL_INVALID_VALUE, "{name} is null");
    // SAFETY: the caller's contract.
    Ok(unsafe { from.read_unaligned() })
}

/// A list of names and values with its closing zero, or nothing for a null pointer.
///
/// # Safety
/// `list` is null or points to pairs that end at a zero name.
pub(crate) unsafe fn properties<T: Copy + Default + PartialEq>(list: *const T) -> Vec<T> {
    if list.is_null() {
        return Vec::new();
    }
    let mut end = 0;
    // SAFETY: the caller's contract covers everything up to the zero.
    unsafe {
        while *list.add(end) != T::default() {
            end += 2;
        }
        slice::from_raw_parts(list, end + 1).to_vec()
    }
}

/// The pairs of a property list. A name given twice is the error `code`.
pub(crate) fn pairs<T: Copy + PartialEq + std::fmt::LowerHex>(list: &[T], code: cl_int) -> Result<&[[T; 2]]> {
    let pairs = list.as_chunks::<2>().0;
    for (index, [name, _]) in pairs.iter().enumerate() {
        ensure!(
            pairs[..index].iter().all(|[other, _]| other != name),
            code,
            "property {name:#x} is given twice"
        );
    }
    Ok(pairs)
}

/// A callback's `user_data`, which goes back to the application on any thread.
#[derive(Clone, Copy)]
pub(crate) struct UserData(*mut c_void);

// SAFETY: the pointer is never read here, and OpenCL requires callbacks to be thread-safe.
unsafe impl Send for UserData {}
// SAFETY: as above.
unsafe impl Sync for UserData {}

impl UserData {
    pub fn new(pointer: *mut c_void) -> UserData {
        UserData(pointer)
    }

    pub fn get(self) -> *mut c_void {
        self.0
    }
}

/// Returns as much of a list as there is room for, and its full length.
///
/// # Safety
/// `to` is null or has room for `room` values; `count_ret` is null or writable.
pub(crate) unsafe fn store_list<T: Copy>(items: &[T], room: cl_uint, to: *mut T, count_ret: *mut cl_uint) {
    // SAFETY: the caller's contract.
    unsafe {
        if !to.is_null() {
            ptr::copy_nonoverlapping(items.as_ptr(), to, items.len().min(room as usize));
        }
        store(count_ret, items.len() as cl_uint);
    }
}

/// A pointer to the application's data, which must not be null.
#[inline]
pub(crate) fn host_pointer(pointer: *const c_void) -> Result<HostPointer> {
    ensure!(!pointer.is_null(), CL_INVALID_VALUE, "the data pointer is null");
    Ok(HostPointer::new(pointer))
}

/// A pointer to the application's data, which reaches `span` bytes beyond it.
pub(crate) fn host_range(pointer: *const c_void, span: usize) -> Result<HostPointer> {
    let fits = pointer.addr().checked_add(span).is_some_and(|end| end <= isize::MAX as usize);
    ensure!(fits, CL_INVALID_VALUE, "{span} bytes at {pointer:p} run past the end of memory");
    host_pointer(pointer)
}

/// A fill pattern, checked against the start and size of the range to fill.
///
/// # Safety
/// `pattern` is null or holds `bytes` bytes.
pub(crate) unsafe fn pattern<'a>(
    pattern: *const c_void,
    bytes: usize,
    start: usize,
    size: usize,
) -> Result<&'a [u8]> {
    ensure!(!pattern.is_null(), CL_INVALID_VALUE, "the pattern is null");
    ensure!(
        bytes.is_power_of_two() && bytes <= 128,
        CL_INVALID_VALUE,
        "a pattern has 1, 2, 4 ... 128 bytes, not {bytes}"
    );
    ensure!(
        (start | size).is_multiple_of(bytes),
        CL_INVALID_VALUE,
        "the range is not aligned to the {bytes}-byte pattern"
    );
    // SAFETY: the caller's contract.
    Ok(unsafe { slice::from_raw_parts(pattern.cast(), bytes) })
}

/// The callback that an object calls with its own handle as it is destroyed.
pub(crate) type Destructor = Option<unsafe extern "C" fn(*mut c_void, *mut c_void)>;

/// Binds a destructor callback to its arguments.
///
/// # Safety
/// `callback` may be called with them, on any thread.
pub(crate) unsafe fn destructor(
    callback: Destructor,
    handle: *mut c_void,
    user_data: *mut c_void,
) -> Result<impl FnOnce() + Send> {
    let Some(callback) = callback else { bail!(CL_INVALID_VALUE, "the callback is null") };
    clinker_runtime::make_room_for_callback()?;
    let (handle, user_data) = (UserData::new(handle), UserData::new(user_data));
    // SAFETY: the caller's contract.
    Ok(move || unsafe { callback(handle.get(), user_data.get()) })
}
