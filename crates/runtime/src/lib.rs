//! OpenCL's objects and their rules.
