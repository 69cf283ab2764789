// The hooks of the calls that allocate and map memory.
#pragma once

#include "hosts/program/stand_in/hip/driver.hpp"

namespace replay::program::hip {

HOOK(allocate, hipMalloc, hipExtMallocWithFlags)(RealCall real, void** address, std::size_t size) {
    return agent().allocate(real, address_at(address), size);
}

HOOK(allocate_pitched, hipMallocPitch, hipMemAllocPitch)(RealCall real, void** address, std::size_t* pitch,
                                                         std::size_t width, std::size_t height) {
    if (pitch == nullptr) return real();
    *pitch = pitch_for(width);
    return agent().allocate(real, address_at(address), *pitch * height);
}

HOOK(allocate_3d, hipMalloc3D)(RealCall real, hipPitchedPtr* made, hipExtent extent) {
    if (made == nullptr) return real();
    *made = {nullptr, 0, extent.width, extent.height};
    return allocate_pitched(real, &made->ptr, &made->pitch, extent.width, extent.height * extent.depth);
}

HOOK(allocate_in_order, hipMallocAsync)(RealCall real, void** address, std::size_t size, hipStream_t stream) {
    return agent().allocate(real, address_at(address), size, named_stream(real, stream));
}

HOOK(allocate_from_pool, hipMallocFromPoolAsync)(RealCall real, void** address, std::size_t size, hipMemPool_t /*pool*/,
                                                 hipStream_t stream) {
    return allocate_in_order(real, address, size, stream);
}

HOOK(allocate_managed, hipMallocManaged)(RealCall real, void** address, std::size_t size) {
    return agent().allocate_managed(real, address_at(address), size);
}

HOOK(release, hipFree)(RealCall real, void* address) {
    agent().unpinned(address_of(address));
    return agent().release(real, address_of(address));
}

HOOK(release_in_order, hipFreeAsync)(RealCall real, void* address, hipStream_t stream) {
    return agent().release(real, address_of(address), stream_of(real, stream));
}

HOOK(get_range, hipMemGetAddressRange)(RealCall real, void** base, std::size_t* size, void* address) {
    return agent().get_range(real, address_at(base), size, address_of(address));
}

HOOK(reserve, hipMemAddressReserve)(RealCall real, void** result, std::size_t size, std::size_t alignment,
                                    void* wanted) {
    return agent().reserve(real, address_at(result), size, alignment, address_of(wanted));
}

HOOK(unreserve, hipMemAddressFree)(RealCall real, void* address, std::size_t size) {
    return agent().unreserve(real, {address_of(address), size});
}

HOOK(destroy_texture, hipDestroyTextureObject)(RealCall real) { return agent().in_turn(real); }

HOOK(create, hipMemCreate)(RealCall real, hipMemGenericAllocationHandle_t* memory) {
    return if_done(real, [&] { agent().created(address_of(*memory)); });
}

HOOK(map, hipMemMap)(RealCall real, void* address, std::size_t size, std::size_t /*offset*/,
                     hipMemGenericAllocationHandle_t memory) {
    return if_done(real, [&] { agent().mapped({address_of(address), size}, address_of(memory)); });
}

HOOK(set_access, hipMemSetAccess)(RealCall real, void* address, std::size_t size) {
    return if_done(real, [&] { agent().made_accessible({address_of(address), size}); });
}

HOOK(unmap, hipMemUnmap)(RealCall real, void* address, std::size_t size) {
    return agent().unmap(real, {address_of(address), size});
}

HOOK(allocate_pinned, hipHostMalloc, hipHostAlloc, hipMallocHost, hipMemAllocHost)(RealCall real, void** memory,
                                                                                   std::size_t size) {
    return if_done(real, [&] { agent().pinned({address_of(*memory), size}); });
}

HOOK(pin, hipHostRegister)(RealCall real, void* memory, std::size_t size) {
    return if_done(real, [&] { agent().pinned({address_of(memory), size}); });
}

HOOK(get_mapping, hipHostGetDevicePointer)(RealCall real, void** result, void* memory) {
    return if_done(real, [&] { agent().asked_for_mapping(address_of(memory), address_of(*result)); });
}

HOOK(unpin, hipHostFree, hipFreeHost, hipHostUnregister)(RealCall real, void* memory) {
    agent().unpinned(address_of(memory));
    return real();
}

HOOK(make_texture, hipCreateTextureObject)(RealCall real, hipTextureObject_t* /*made*/, const hipResourceDesc* over,
                                           const hipTextureDesc* how) {
    if (over == nullptr || how == nullptr) return real();
    std::vector<std::uint64_t> settings = texture_settings(*over, *how);
    settings.push_back(digest_of(raw(std::array<int, 3>{how->readMode, how->normalizedCoords, how->sRGB})));
    const bool is_array = over->resType < hipResourceTypeLinear;
    if (!is_array) settings.push_back(digest_of(raw(over->res.linear.desc)));
    return agent().make_texture(real, is_array ? 0 : address_of(over->res.linear.devPtr), settings);
}

LIMIT("uses managed memory", hipLibraryGetManaged);
LIMIT("writes to surfaces", hipCreateSurfaceObject);
LIMIT("copies between arrays and device memory", hipMemcpyDtoA, hipMemcpyAtoD);
LIMIT("makes batches of copies", hipMemcpyBatchAsync, hipMemcpy3DBatchAsync);
LIMIT("uses several GPUs or contexts", hipMemcpy3DPeer, hipMemcpy3DPeerAsync, hipLaunchCooperativeKernelMultiDevice,
      hipExtLaunchMultiKernelMultiDevice, hipModuleLaunchCooperativeKernelMultiDevice);
LIMIT("shares memory with other processes, which needs --driver-addresses", hipIpcGetMemHandle);
LIMIT("shares memory with other processes", hipIpcOpenMemHandle, hipMemImportFromShareableHandle,
      hipMemPoolImportPointer);
LIMIT("shares memory with a graphics API", hipImportExternalMemory, hipGraphicsMapResources);
LIMIT("has streams that wait for values in memory", hipStreamWaitValue32, hipStreamWaitValue64, hipStreamBatchMemOp);
LIMIT("launches kernels through hipLaunchByPtr or a HIP library", hipLaunchByPtr, hipLibraryGetKernel);
LIMIT("redirects a graph's copy", hipGraphExecMemcpyNodeSetParamsFromSymbol, hipGraphExecMemcpyNodeSetParams1D);

} // namespace replay::program::hip
