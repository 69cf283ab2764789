#pragma once

#include "models/program/entries.hpp"
#include "runtime/drivers/native/driver.hpp"

#include <optional>
#include <utility>

namespace replay::program {

using Address = std::uint64_t;

inline void* pointer_to(Address address) { return reinterpret_cast<void*>(address); }
inline Address address_of(const void* pointer) { return reinterpret_cast<Address>(pointer); }

/// What the stand-in needs of the real driver. Nothing that it calls is intercepted. Results are the driver's own.
class Vendor {
public:
    virtual ~Vendor() = default;

    struct Extent {
        Address address = 0;
        std::size_t size = 0;
    };

    virtual const DriverApi& api() = 0;
    /// This thread's context, or for HIP a token of its device. Null if it has none.
    virtual void* context() = 0;
    /// For a thread of the stand-in's own.
    virtual void enter(void* context) = 0;
    /// Of this thread.
    virtual int device_number() = 0;
    virtual std::string architecture() = 0; ///< "sm_90", "gfx942".
    virtual int synchronize() = 0;
    virtual bool is_capturing(void* stream) = 0;
    virtual bool is_host(Address address) = 0;
    /// Whether kernels can use the host's memory without its being pinned.
    virtual bool uses_pageable_memory() = 0;

    /// The program may ask for the last error of any call, so ours must leave none.
    virtual void forget_error() {}

    virtual std::string kernel_name(void* kernel) = 0;
    /// Whether the first is the driver's own handle of the second, as a graph's nodes have.
    virtual bool is_function_of(void* /*function*/, void* /*kernel*/) { return false; }
    /// Nothing if the driver does not tell.
    virtual std::optional<std::vector<Parameter>> parameters(void* kernel) = 0;
    virtual std::optional<Extent> variable(void* module, const std::string& name) = 0;
};

/// Throws Error unless the result is 0. `doing` follows "could not".
inline void require(int result, std::string_view doing) {
    if (result != 0) throw Error("could not {} (error {} of the driver)", doing, result);
}

} // namespace replay::program
