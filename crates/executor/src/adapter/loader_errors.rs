//! Asks the Vulkan loader why drivers did not load.

use std::{ffi::c_void, sync::Mutex};

use ash::{ext, vk};

use crate::host::lock;

/// A system has a dozen drivers at most, and the loader says little of each.
const MAX_ERRORS: usize = 24;

/// The errors that the loader meets in starting Vulkan, each as a sentence. It tells them only to an instance that listens, so this starts
/// one of its own, and is for when a device is missing.
pub fn loader_errors() -> Vec<String> {
    let errors = Mutex::new(Vec::<String>::new());
    // SAFETY: this loads the system's Vulkan loader.
    let Ok(entry) = (unsafe { ash::Entry::load() }) else { return Vec::new() };
    let mut listener = vk::DebugUtilsMessengerCreateInfoEXT::default()
        .message_severity(vk::DebugUtilsMessageSeverityFlagsEXT::ERROR)
        .message_type(vk::DebugUtilsMessageTypeFlagsEXT::GENERAL)
        .pfn_user_callback(Some(listen))
        .user_data((&raw const errors).cast_mut().cast());
    let extensions = [ext::debug_utils::NAME.as_ptr()];
    let info =
        vk::InstanceCreateInfo::default().enabled_extension_names(&extensions).push_next(&mut listener);
    // SAFETY: the listener is called only within these two calls, which `errors` outlasts. The instance has no children.
    unsafe {
        if let Ok(instance) = entry.create_instance(&info, None) {
            instance.destroy_instance(None);
        }
    }
    lock(&errors).iter().map(|error| format!("the Vulkan loader says: {error}")).collect()
}

unsafe extern "system" fn listen(
    _: vk::DebugUtilsMessageSeverityFlagsEXT,
    _: vk::DebugUtilsMessageTypeFlagsEXT,
    data: *const vk::DebugUtilsMessengerCallbackDataEXT<'_>,
    errors: *mut c_void,
) -> vk::Bool32 {
    // SAFETY: the loader passes a message, and the address that `loader_errors` gave it.
    let (message, errors) = unsafe { ((*data).message_as_c_str(), &*errors.cast::<Mutex<Vec<String>>>()) };
    let (message, mut errors) =
        (message.unwrap_or_default().to_string_lossy().trim().to_owned(), lock(errors));
    // The last only sums the others up.
    if errors.len() < MAX_ERRORS && !errors.contains(&message) && !message.contains("Found no drivers") {
        errors.push(message);
    }
    vk::FALSE
}
