// The hooks of the calls that allocate and map memory.
#pragma once

#include "hosts/program/stand_in/cuda/driver.hpp"

namespace replay::program::cuda {

HOOK(allocate, cuMemAlloc_v2)(RealCall real, CUdeviceptr* address, std::size_t size) {
    return agent().allocate(real, address_at(address), size);
}

HOOK(allocate_pitched, cuMemAllocPitch_v2)(RealCall real, CUdeviceptr* address, std::size_t* pitch, std::size_t width,
                                           std::size_t height) {
    if (pitch == nullptr) return real();
    *pitch = pitch_for(width);
    return agent().allocate(real, address_at(address), *pitch * height);
}

HOOK(allocate_in_order, cuMemAllocAsync)(RealCall real, CUdeviceptr* address, std::size_t size, CUstream stream) {
    return agent().allocate(real, address_at(address), size, named_stream(real, stream));
}

HOOK(allocate_from_pool, cuMemAllocFromPoolAsync)(RealCall real, CUdeviceptr* address, std::size_t size,
                                                  CUmemoryPool /*pool*/, CUstream stream) {
    return allocate_in_order(real, address, size, stream);
}

HOOK(allocate_managed, cuMemAllocManaged)(RealCall real, CUdeviceptr* address, std::size_t size) {
    return agent().allocate_managed(real, address_at(address), size);
}

HOOK(release, cuMemFree_v2)(RealCall real, CUdeviceptr address) { return agent().release(real, address); }

HOOK(release_in_order, cuMemFreeAsync)(RealCall real, CUdeviceptr address, CUstream stream) {
    return agent().release(real, address, stream_of(real, stream));
}

HOOK(get_range, cuMemGetAddressRange_v2)(RealCall real, CUdeviceptr* base, std::size_t* size, CUdeviceptr address) {
    return agent().get_range(real, address_at(base), size, address);
}

HOOK(reserve, cuMemAddressReserve)(RealCall real, CUdeviceptr* result, std::size_t size, std::size_t alignment,
                                   CUdeviceptr wanted) {
    return agent().reserve(real, address_at(result), size, alignment, wanted);
}

HOOK(unreserve, cuMemAddressFree)(RealCall real, CUdeviceptr address, std::size_t size) {
    return agent().unreserve(real, {address, size});
}

HOOK(make_texture, cuTexObjectCreate)(RealCall real, CUtexObject* /*made*/, const CUDA_RESOURCE_DESC* over,
                                      const CUDA_TEXTURE_DESC* how) {
    if (over == nullptr || how == nullptr) return real();
    std::vector<std::uint64_t> settings = texture_settings(*over, *how);
    settings.push_back(how->flags);
    const bool is_array = over->resType < CU_RESOURCE_TYPE_LINEAR;
    if (!is_array) settings.insert(settings.end(), {over->res.linear.format, over->res.linear.numChannels});
    return agent().make_texture(real, is_array ? 0 : over->res.linear.devPtr, settings);
}

HOOK(destroy_texture, cuTexObjectDestroy)(RealCall real) { return agent().in_turn(real); }

HOOK(create, cuMemCreate)(RealCall real, CUmemGenericAllocationHandle* memory) {
    return if_done(real, [&] { agent().created(*memory); });
}

HOOK(map, cuMemMap)(RealCall real, CUdeviceptr address, std::size_t size, std::size_t /*offset*/,
                    CUmemGenericAllocationHandle memory) {
    return if_done(real, [&] { agent().mapped({address, size}, memory); });
}

HOOK(set_access, cuMemSetAccess)(RealCall real, CUdeviceptr address, std::size_t size) {
    return if_done(real, [&] { agent().made_accessible({address, size}); });
}

HOOK(unmap, cuMemUnmap)(RealCall real, CUdeviceptr address, std::size_t size) {
    return agent().unmap(real, {address, size});
}

HOOK(allocate_pinned, cuMemAllocHost_v2, cuMemHostAlloc)(RealCall real, void** memory, std::size_t size) {
    return if_done(real, [&] { agent().pinned({address_of(*memory), size}); });
}

HOOK(pin, cuMemHostRegister_v2)(RealCall real, void* memory, std::size_t size) {
    return if_done(real, [&] { agent().pinned({address_of(memory), size}); });
}

HOOK(get_mapping, cuMemHostGetDevicePointer_v2)(RealCall real, CUdeviceptr* result, void* memory) {
    return if_done(real, [&] { agent().asked_for_mapping(address_of(memory), *result); });
}

HOOK(unpin, cuMemFreeHost, cuMemHostUnregister)(RealCall real, void* memory) {
    agent().unpinned(address_of(memory));
    return real();
}

LIMIT("uses managed memory", cuLibraryGetManaged);
LIMIT("writes to surfaces", cuSurfObjectCreate);
LIMIT("copies between CUDA arrays and device memory", cuMemcpyDtoA_v2, cuMemcpyAtoD_v2);
LIMIT("makes batches of 3D copies", cuMemcpy3DBatchAsync, cuMemcpy3DBatchAsync_v2);
LIMIT("uses several GPUs or contexts", cuMemcpy3DPeer, cuMemcpy3DPeerAsync, cuLaunchCooperativeKernelMultiDevice);
LIMIT("shares memory with other processes, which needs --driver-addresses", cuIpcGetMemHandle);
LIMIT("shares memory with other processes", cuIpcOpenMemHandle, cuIpcOpenMemHandle_v2, cuMemImportFromShareableHandle,
      cuMemPoolImportPointer);
LIMIT("shares memory with a graphics API", cuImportExternalMemory, cuGraphicsMapResources);
LIMIT("has streams that wait for values in memory", cuStreamWaitValue32, cuStreamWaitValue32_v2, cuStreamWaitValue64,
      cuStreamWaitValue64_v2, cuStreamBatchMemOp, cuStreamBatchMemOp_v2);
LIMIT("launches kernels through the API of CUDA 3", cuLaunch, cuLaunchGrid, cuLaunchGridAsync);
LIMIT("decompresses in hardware", cuMemBatchDecompressAsync);

} // namespace replay::program::cuda
