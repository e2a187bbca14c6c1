//! The optimiser against real parts: glslang, the SPIR-V tools and lavapipe.

mod bad_input;
mod carried;
mod compiled;
mod current_tools;
mod flags;
mod folding;
mod generate;
mod guards;
mod inlined;
mod meanings;
mod protected;
mod scale;
mod tools;
mod vulkan;
