//! Vulkan devices, memory, pipelines and submission.
