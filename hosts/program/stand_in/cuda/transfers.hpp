// The hooks of the calls that copy, fill and tell the host something.
#pragma once

#include "hosts/program/stand_in/cuda/driver.hpp"

namespace replay::program::cuda {

inline Address address_in(CUdeviceptr address) { return address; }
inline Address address_in(const void* pointer) { return address_of(pointer); }

HOOK(copy, cuMemcpy, cuMemcpyAsync, cuMemcpyHtoD_v2, cuMemcpyHtoDAsync_v2, cuMemcpyDtoH_v2, cuMemcpyDtoHAsync_v2,
     cuMemcpyDtoD_v2,
     cuMemcpyDtoDAsync_v2)(RealCall real, auto to, auto from, std::size_t size, CUstream stream = nullptr) {
    return agent().copy(real, {.to = {address_in(to)}, .from = {address_in(from)}, .width = size},
                        stream_of(real, stream));
}

HOOK(copy_between, cuMemcpyPeer, cuMemcpyPeerAsync)(RealCall real, CUdeviceptr to, CUcontext /*its*/, CUdeviceptr from,
                                                    CUcontext /*other*/, std::size_t size, CUstream stream = nullptr) {
    return copy(real, to, from, size, stream);
}

HOOK(copy_to_array, cuMemcpyHtoA_v2, cuMemcpyHtoAAsync_v2)(RealCall real, CUarray /*to*/, std::size_t /*offset*/,
                                                           const void* from, std::size_t size,
                                                           CUstream stream = nullptr) {
    return agent().copy(real, to_array({.from = {address_of(from)}, .width = size}), stream_of(real, stream));
}

template <typename Described>
Copy copy_of(const Described& given) {
    if (given.srcMemoryType == CU_MEMORYTYPE_ARRAY || given.dstMemoryType == CU_MEMORYTYPE_ARRAY) {
        const Address other = given.srcMemoryType == CU_MEMORYTYPE_ARRAY ? given.dstDevice : given.srcDevice;
        if (given.srcMemoryType != CU_MEMORYTYPE_HOST && given.dstMemoryType != CU_MEMORYTYPE_HOST &&
            given.srcMemoryType != given.dstMemoryType && !driver().is_host(other))
            agent().limit("copies between CUDA arrays and device memory");
        else if (given.srcMemoryType != CU_MEMORYTYPE_ARRAY)
            return to_array(
                pitched_copy(given, 0, given.srcMemoryType == CU_MEMORYTYPE_HOST ? address_of(given.srcHost) : other));
        return {};
    }
    return pitched_copy(given, given.dstMemoryType == CU_MEMORYTYPE_HOST ? address_of(given.dstHost) : given.dstDevice,
                        given.srcMemoryType == CU_MEMORYTYPE_HOST ? address_of(given.srcHost) : given.srcDevice);
}

HOOK(copy_pitched, cuMemcpy2D_v2, cuMemcpy2DUnaligned_v2, cuMemcpy2DAsync_v2, cuMemcpy3D_v2,
     cuMemcpy3DAsync_v2)(RealCall real, const auto* given, CUstream stream = nullptr) {
    return given != nullptr ? agent().copy(real, copy_of(*given), stream_of(real, stream)) : real();
}

HOOK(copy_batch, cuMemcpyBatchAsync_v2)(RealCall real, CUdeviceptr* to, CUdeviceptr* from, std::size_t* sizes,
                                        std::size_t count, void* /*attributes*/, void* /*indices*/,
                                        std::size_t /*kinds*/, CUstream stream) {
    std::vector<Copy> copies;
    for (std::size_t i = 0; i < count; ++i) copies.push_back({.to = {to[i]}, .from = {from[i]}, .width = sizes[i]});
    return agent().copy(real, copies, stream_of(real, stream));
}

HOOK(copy_batch_12, cuMemcpyBatchAsync)(RealCall real, CUdeviceptr* to, CUdeviceptr* from, std::size_t* sizes,
                                        std::size_t count, void* attributes, void* indices, std::size_t kinds,
                                        void* /*failed*/, CUstream stream) {
    return copy_batch(real, to, from, sizes, count, attributes, indices, kinds, stream);
}

HOOK(fill_pitched, cuMemsetD2D8_v2, cuMemsetD2D16_v2, cuMemsetD2D32_v2, cuMemsetD2D8Async, cuMemsetD2D16Async,
     cuMemsetD2D32Async)(RealCall real, CUdeviceptr to, std::size_t pitch, auto value, std::size_t width,
                         std::size_t height, CUstream stream = nullptr) {
    return agent().fill(real, {.to = {to, pitch}, .width = width * sizeof value, .height = height}, value,
                        stream_of(real, stream));
}

HOOK(fill, cuMemsetD8_v2, cuMemsetD16_v2, cuMemsetD32_v2, cuMemsetD8Async, cuMemsetD16Async,
     cuMemsetD32Async)(RealCall real, CUdeviceptr to, auto value, std::size_t count, CUstream stream = nullptr) {
    return fill_pitched(real, to, 0, value, count, 1, stream);
}

HOOK(write_value, cuStreamWriteValue32, cuStreamWriteValue32_v2, cuStreamWriteValue64,
     cuStreamWriteValue64_v2)(RealCall real, CUstream stream, CUdeviceptr to, auto value) {
    return fill(real, to, value, 1, stream);
}

HOOK(call_host, cuLaunchHostFunc, cuStreamAddCallback)(RealCall real) {
    agent().added_host_function();
    return real();
}

// What the host is told

HOOK(wait, cuCtxSynchronize, cuCtxSynchronize_v2, cuStreamSynchronize, cuEventSynchronize)(RealCall real) {
    return agent().wait(real);
}

HOOK(get_time, cuEventElapsedTime, cuEventElapsedTime_v2)(RealCall real, float* time) {
    return agent().answer(real, Kind::timer, std::array{bytes_at(time)});
}

HOOK(get_room, cuMemGetInfo_v2)(RealCall real, std::size_t* free, std::size_t* total) {
    return agent().answer(real, Kind::room, std::array{bytes_at(free), bytes_at(total)});
}

HOOK(poll_event, cuEventQuery)(RealCall real, CUevent event) {
    return agent().poll(real, [&] { return REAL(cuEventSynchronize)(event); });
}

HOOK(poll_stream, cuStreamQuery)(RealCall real, CUstream stream) {
    return agent().poll(real, [&] { return driver().api().synchronize(stream_of(real, stream)); });
}

} // namespace replay::program::cuda
