//! The optimiser against real parts: glslang, the SPIR-V tools and lavapipe.

mod bad_input;
mod carried;
mod compiled;
mod flags;
mod generate;
mod meanings;
mod scale;
mod tools;
mod vulkan;
