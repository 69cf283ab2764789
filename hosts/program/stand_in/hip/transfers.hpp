// The hooks of the calls that copy, fill and tell the host something.
#pragma once

#include "hosts/program/stand_in/hip/driver.hpp"

namespace replay::program::hip {

HOOK(copy, hipMemcpyHtoD, hipMemcpyHtoDAsync, hipMemcpyDtoH, hipMemcpyDtoHAsync, hipMemcpyDtoD,
     hipMemcpyDtoDAsync)(RealCall real, void* to, const void* from, std::size_t size, hipStream_t stream = nullptr) {
    return agent().copy(real, {.to = {address_of(to)}, .from = {address_of(from)}, .width = size},
                        stream_of(real, stream));
}

HOOK(copy_of_kind, hipMemcpy, hipMemcpyAsync, hipMemcpyWithStream)(RealCall real, void* to, const void* from,
                                                                   std::size_t size, hipMemcpyKind /*kind*/,
                                                                   hipStream_t stream = nullptr) {
    return copy(real, to, from, size, stream);
}

HOOK(copy_between, hipMemcpyPeer, hipMemcpyPeerAsync)(RealCall real, void* to, int /*its*/, const void* from,
                                                      int /*other*/, std::size_t size, hipStream_t stream = nullptr) {
    return copy(real, to, from, size, stream);
}

/// Makes the variable a region. Null if it is none.
inline char* place_of_symbol(const void* symbol) {
    std::pair<void*, std::string> name;
    std::optional<Vendor::Extent> range;
    agent().with_modules([&](Modules&) {
        if (const auto found = runtime().names.find(symbol); found != runtime().names.end()) {
            name = found->second;
            range = runtime().variable(name.first, name.second);
        }
    });
    if (range) agent().found_variable(name.first, name.second, *range);
    return range ? static_cast<char*>(pointer_to(range->address)) : nullptr;
}

HOOK(get_symbol, hipGetSymbolAddress)(RealCall real, void** /*address*/, const void* symbol) {
    return if_done(real, [&] { place_of_symbol(symbol); });
}

HOOK(copy_to_symbol, hipMemcpyToSymbol, hipMemcpyToSymbolAsync)(RealCall real, const void* symbol, const void* from,
                                                                std::size_t size, std::size_t offset,
                                                                hipMemcpyKind /*kind*/, hipStream_t stream = nullptr) {
    char* const place = place_of_symbol(symbol);
    return place != nullptr ? copy(real, place + offset, from, size, stream) : real();
}

HOOK(copy_from_symbol, hipMemcpyFromSymbol,
     hipMemcpyFromSymbolAsync)(RealCall real, void* to, const void* symbol, std::size_t size, std::size_t offset,
                               hipMemcpyKind /*kind*/, hipStream_t stream = nullptr) {
    const char* const place = place_of_symbol(symbol);
    return place != nullptr ? copy(real, to, place + offset, size, stream) : real();
}

HOOK(copy_2d, hipMemcpy2D, hipMemcpy2DAsync)(RealCall real, void* to, std::size_t to_pitch, const void* from,
                                             std::size_t from_pitch, std::size_t width, std::size_t height,
                                             hipMemcpyKind /*kind*/, hipStream_t stream = nullptr) {
    return agent().copy(real, {{address_of(to), to_pitch}, {address_of(from), from_pitch}, width, height},
                        stream_of(real, stream));
}

/// `other` is the side that is no array.
inline Copy copy_with_array(const void* other, const Copy& if_on_host = {}) {
    if (other == nullptr || runtime().is_host(address_of(other))) return if_on_host;
    agent().limit("copies between arrays and device memory");
    return {};
}

HOOK(copy_rows_to_array, hipMemcpy2DToArray,
     hipMemcpy2DToArrayAsync)(RealCall real, hipArray_t /*to*/, std::size_t /*x*/, std::size_t /*y*/, const void* from,
                              std::size_t pitch, std::size_t width, std::size_t height, hipMemcpyKind /*kind*/,
                              hipStream_t stream = nullptr) {
    const Copy rows = to_array({.from = {address_of(from), pitch}, .width = width, .height = height});
    return agent().copy(real, copy_with_array(from, rows), stream_of(real, stream));
}

HOOK(copy_row_to_array, hipMemcpyHtoA, hipMemcpyHtoAAsync)(RealCall real, hipArray_t to, std::size_t x,
                                                           const void* from, std::size_t size,
                                                           hipStream_t stream = nullptr) {
    return copy_rows_to_array(real, to, x, 0, from, size, size, 1, hipMemcpyDefault, stream);
}

HOOK(copy_to_array, hipMemcpyToArray)(RealCall real, hipArray_t to, std::size_t x, std::size_t /*y*/, const void* from,
                                      std::size_t size) {
    return copy_row_to_array(real, to, x, from, size);
}

HOOK(copy_from_array, hipMemcpyFromArray, hipMemcpy2DFromArray, hipMemcpy2DFromArrayAsync)(RealCall real, void* to) {
    copy_with_array(to);
    return real();
}

inline Copy copy_of(const hipMemcpy3DParms& given) {
    if (given.srcArray != nullptr) return copy_with_array(given.dstPtr.ptr);
    const auto rows = [](const hipPitchedPtr& memory, const hipPos& at) {
        const std::size_t slice = memory.pitch * memory.ysize;
        return Rows{address_of(memory.ptr) + at.z * slice + at.y * memory.pitch + at.x, memory.pitch, slice};
    };
    Copy copy{rows(given.dstPtr, given.dstPos), rows(given.srcPtr, given.srcPos), given.extent.width,
              given.extent.height, given.extent.depth};
    if (given.dstArray == nullptr) return copy;
    // With an array, the width counts its elements.
    hipChannelFormatDesc bits{};
    quietly([&] { return REAL(hipGetChannelDesc)(&bits, given.dstArray); });
    copy.width *= static_cast<std::size_t>(bits.x + bits.y + bits.z + bits.w) / 8;
    return copy_with_array(given.srcPtr.ptr, to_array(copy));
}

inline Copy copy_of(const auto& given) {
    const void* const to = given.dstMemoryType == hipMemoryTypeHost ? given.dstHost : given.dstDevice;
    const void* const from = given.srcMemoryType == hipMemoryTypeHost ? given.srcHost : given.srcDevice;
    if (given.srcMemoryType == hipMemoryTypeArray) return copy_with_array(to);
    if (given.dstMemoryType == hipMemoryTypeArray)
        return copy_with_array(from, to_array(pitched_copy(given, 0, address_of(from))));
    return pitched_copy(given, address_of(to), address_of(from));
}

HOOK(copy_pitched, hipMemcpy3D, hipMemcpy3DAsync, hipMemcpyParam2D, hipMemcpyParam2DAsync, hipDrvMemcpy2DUnaligned,
     hipDrvMemcpy3D, hipDrvMemcpy3DAsync)(RealCall real, const auto* given, hipStream_t stream = nullptr) {
    return given != nullptr ? agent().copy(real, copy_of(*given), stream_of(real, stream)) : real();
}

HOOK(fill_pitched, hipMemsetD2D8, hipMemsetD2D16, hipMemsetD2D32, hipMemsetD2D8Async, hipMemsetD2D16Async,
     hipMemsetD2D32Async)(RealCall real, void* to, std::size_t pitch, auto value, std::size_t width, std::size_t height,
                          hipStream_t stream = nullptr) {
    return agent().fill(real, {.to = {address_of(to), pitch}, .width = width * sizeof value, .height = height},
                        static_cast<std::make_unsigned_t<decltype(value)>>(value), stream_of(real, stream));
}

HOOK(fill, hipMemsetD8, hipMemsetD16, hipMemsetD32, hipMemsetD8Async, hipMemsetD16Async,
     hipMemsetD32Async)(RealCall real, void* to, auto value, std::size_t count, hipStream_t stream = nullptr) {
    return fill_pitched(real, to, 0, value, count, 1, stream);
}

HOOK(fill_bytes, hipMemset, hipMemsetAsync)(RealCall real, void* to, int value, std::size_t size,
                                            hipStream_t stream = nullptr) {
    return fill(real, to, static_cast<unsigned char>(value), size, stream);
}

HOOK(fill_2d, hipMemset2D, hipMemset2DAsync)(RealCall real, void* to, std::size_t pitch, int value, std::size_t width,
                                             std::size_t height, hipStream_t stream = nullptr) {
    return fill_pitched(real, to, pitch, static_cast<unsigned char>(value), width, height, stream);
}

HOOK(fill_3d, hipMemset3D, hipMemset3DAsync)(RealCall real, hipPitchedPtr to, int value, hipExtent extent,
                                             hipStream_t stream = nullptr) {
    return fill_2d(real, to.ptr, to.pitch, value, extent.width, extent.height * extent.depth, stream);
}

HOOK(write_value, hipStreamWriteValue32, hipStreamWriteValue64)(RealCall real, hipStream_t stream, void* to,
                                                                auto value) {
    return fill(real, to, value, 1, stream);
}

HOOK(call_host, hipLaunchHostFunc, hipStreamAddCallback)(RealCall real) {
    agent().added_host_function();
    return real();
}

// What the host is told

HOOK(wait, hipDeviceSynchronize, hipCtxSynchronize, hipStreamSynchronize, hipEventSynchronize)(RealCall real) {
    return agent().wait(real);
}

HOOK(get_time, hipEventElapsedTime)(RealCall real, float* time) {
    return agent().answer(real, Kind::timer, std::array{bytes_at(time)});
}

HOOK(get_room, hipMemGetInfo)(RealCall real, std::size_t* free, std::size_t* total) {
    return agent().answer(real, Kind::room, std::array{bytes_at(free), bytes_at(total)});
}

HOOK(poll_event, hipEventQuery)(RealCall real, hipEvent_t event) {
    return agent().poll(real, [&] { return REAL(hipEventSynchronize)(event); });
}

HOOK(poll_stream, hipStreamQuery)(RealCall real, hipStream_t stream) {
    return agent().poll(real, [&] { return runtime().api().synchronize(stream_of(real, stream)); });
}

} // namespace replay::program::hip
