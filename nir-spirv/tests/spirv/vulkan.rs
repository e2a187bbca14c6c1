//! Running a compute shader on lavapipe.

#![allow(unsafe_code, reason = "Vulkan is a C API")]

use std::sync::{LazyLock, Mutex, PoisonError};

use ash::{Device, Entry, vk};
use nir_spirv::Module;

const ADVICE: &str = "install the package mesa-vulkan-drivers, for lavapipe";

struct Lavapipe {
    /// Keeps the loader in memory.
    _entry: Entry,
    device: Device,
    memory_type: u32,
    queue: Mutex<vk::Queue>,
}

static LAVAPIPE: LazyLock<Lavapipe> = LazyLock::new(|| {
    // SAFETY: each structure outlives the call that reads it, and nothing made here is destroyed.
    unsafe {
        let entry = Entry::load().expect(ADVICE);
        let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_3);
        let instance = entry.create_instance(&vk::InstanceCreateInfo::default().application_info(&application), None);
        let instance = instance.expect(ADVICE);
        let is_lavapipe =
            |&it: &_| instance.get_physical_device_properties(it).vendor_id == vk::VendorId::MESA.as_raw() as u32;
        let physical =
            instance.enumerate_physical_devices().expect(ADVICE).into_iter().find(is_lavapipe).expect(ADVICE);
        let queues = [vk::DeviceQueueCreateInfo::default().queue_priorities(&[1.0])];
        let wide = vk::PhysicalDeviceFeatures::default().shader_int16(true).shader_int64(true).shader_float64(true);
        let mut narrow = vk::PhysicalDeviceVulkan12Features::default().shader_int8(true).shader_float16(true);
        let info =
            vk::DeviceCreateInfo::default().queue_create_infos(&queues).enabled_features(&wide).push_next(&mut narrow);
        let device = instance.create_device(physical, &info, None).map_err(code).unwrap();
        let mapped = vk::MemoryPropertyFlags::HOST_VISIBLE | vk::MemoryPropertyFlags::HOST_COHERENT;
        let types = instance.get_physical_device_memory_properties(physical).memory_types;
        let memory_type = types.iter().position(|it| it.property_flags.contains(mapped)).unwrap() as u32;
        Lavapipe { _entry: entry, queue: Mutex::new(device.get_device_queue(0, 0)), device, memory_type }
    }
});

fn code(result: vk::Result) -> i32 {
    result.as_raw()
}

/// Runs one workgroup, with `words` as the storage buffer at binding 0, and returns what that then holds.
pub fn run(module: &Module, words: &[u32]) -> Vec<u32> {
    // SAFETY: the tests pass valid modules that stay inside their buffer.
    unsafe { dispatch(&LAVAPIPE, module.words(), words) }.map_err(code).expect("a Vulkan call failed")
}

unsafe fn dispatch(lavapipe: &Lavapipe, code: &[u32], words: &[u32]) -> Result<Vec<u32>, vk::Result> {
    let (device, size, kind) = (&lavapipe.device, size_of_val(words) as u64, vk::DescriptorType::STORAGE_BUFFER);
    // SAFETY: each structure outlives the call that reads it, and the queue is idle before anything is read or destroyed.
    unsafe {
        let info = vk::BufferCreateInfo::default().size(size).usage(vk::BufferUsageFlags::STORAGE_BUFFER);
        let buffer = device.create_buffer(&info, None)?;
        let info =
            vk::MemoryAllocateInfo::default().allocation_size(device.get_buffer_memory_requirements(buffer).size);
        let memory = device.allocate_memory(&info.memory_type_index(lavapipe.memory_type), None)?;
        device.bind_buffer_memory(buffer, memory, 0)?;
        let mapped = device.map_memory(memory, 0, size, vk::MemoryMapFlags::empty())?.cast::<u32>();
        mapped.copy_from(words.as_ptr(), words.len());

        let stage = vk::ShaderStageFlags::COMPUTE;
        let bindings =
            [vk::DescriptorSetLayoutBinding::default().descriptor_type(kind).descriptor_count(1).stage_flags(stage)];
        let info = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings);
        let set_layouts = [device.create_descriptor_set_layout(&info, None)?];
        let layout =
            device.create_pipeline_layout(&vk::PipelineLayoutCreateInfo::default().set_layouts(&set_layouts), None)?;
        let shader = device.create_shader_module(&vk::ShaderModuleCreateInfo::default().code(code), None)?;
        let stage = vk::PipelineShaderStageCreateInfo::default().stage(stage).module(shader).name(c"main");
        let infos = [vk::ComputePipelineCreateInfo::default().stage(stage).layout(layout)];
        let pipeline =
            device.create_compute_pipelines(vk::PipelineCache::null(), &infos, None).map_err(|(_, error)| error)?[0];

        let sizes = [vk::DescriptorPoolSize::default().ty(kind).descriptor_count(1)];
        let set_pool = device
            .create_descriptor_pool(&vk::DescriptorPoolCreateInfo::default().max_sets(1).pool_sizes(&sizes), None)?;
        let info = vk::DescriptorSetAllocateInfo::default().descriptor_pool(set_pool).set_layouts(&set_layouts);
        let sets = device.allocate_descriptor_sets(&info)?;
        let buffers = [vk::DescriptorBufferInfo::default().buffer(buffer).range(size)];
        let write = vk::WriteDescriptorSet::default().dst_set(sets[0]).descriptor_type(kind).buffer_info(&buffers);
        device.update_descriptor_sets(&[write], &[]);

        let command_pool = device.create_command_pool(&vk::CommandPoolCreateInfo::default(), None)?;
        let info = vk::CommandBufferAllocateInfo::default().command_pool(command_pool).command_buffer_count(1);
        let commands = device.allocate_command_buffers(&info)?;
        device.begin_command_buffer(commands[0], &vk::CommandBufferBeginInfo::default())?;
        device.cmd_bind_pipeline(commands[0], vk::PipelineBindPoint::COMPUTE, pipeline);
        device.cmd_bind_descriptor_sets(commands[0], vk::PipelineBindPoint::COMPUTE, layout, 0, &sets, &[]);
        device.cmd_dispatch(commands[0], 1, 1, 1);
        let visible = vk::MemoryBarrier::default()
            .src_access_mask(vk::AccessFlags::SHADER_WRITE)
            .dst_access_mask(vk::AccessFlags::HOST_READ);
        let (from, to) = (vk::PipelineStageFlags::COMPUTE_SHADER, vk::PipelineStageFlags::HOST);
        device.cmd_pipeline_barrier(commands[0], from, to, vk::DependencyFlags::empty(), &[visible], &[], &[]);
        device.end_command_buffer(commands[0])?;
        let queue = lavapipe.queue.lock().unwrap_or_else(PoisonError::into_inner);
        device.queue_submit(*queue, &[vk::SubmitInfo::default().command_buffers(&commands)], vk::Fence::null())?;
        device.queue_wait_idle(*queue)?;
        let result = std::slice::from_raw_parts(mapped, words.len()).to_vec();

        device.destroy_command_pool(command_pool, None);
        device.destroy_descriptor_pool(set_pool, None);
        device.destroy_pipeline(pipeline, None);
        device.destroy_shader_module(shader, None);
        device.destroy_pipeline_layout(layout, None);
        device.destroy_descriptor_set_layout(set_layouts[0], None);
        device.destroy_buffer(buffer, None);
        device.free_memory(memory, None);
        Ok(result)
    }
}
