// The process machine, for the host. Few files should include this, as all of it is inline.
#pragma once

#include "design/machine/builtins.hpp"
#include "design/machine/real_functions.hpp"
#include "kernels/device/launch.hpp"
#include "kernels/machine/host_platform.hpp"
#include "kernels/machine/live_host.hpp"
#include "kernels/machine/tables.hpp"
#include "state/image/invocation.hpp"
#include "support/error.hpp"
#include "support/text/memory_file.hpp"

#include <optional>
#include <string>
#include <string_view>

#define MACHINE_ON_HOST

namespace replay::machine {

inline constexpr u32 stride = 1;

/// The files that a design may read.
class Files {
public:
    virtual ~Files() = default;

    /// All of one that the instruction names. Nothing if there is none. Throws Error for a path that is not allowed.
    virtual std::optional<std::string_view> contents(const std::string& name, u32 pc) = 0;
};

/// Where an instance's sparse memories are, and where its ring entries go.
class Platform {
public:
    virtual ~Platform() = default;

    /// For reading and writing, until the call of the machine ends. Null if there is no room.
    virtual u32* heap_page(u32 number) = 0;
    /// Words are counted as if the memory lay whole in an image.
    virtual u32 read_sparse(u32 memory, u64 word) = 0;
    virtual void write_sparse(u32 memory, u64 word, u32 data, u32 mask) = 0;
    /// False if it cannot.
    virtual bool clear_sparse(u32 memory) = 0;
    /// How many more may be written.
    virtual u64 free_pages() = 0;
    /// The entry is as in text_word. Returns whether the ring has passed its limit.
    virtual bool emit(u32 site, const u32* entry) = 0;

    /// So many words of the logged calls of host code, until the next call. Null if they are not at hand.
    virtual const u32* logged(u64 position, u32 count) = 0;

    LiveHost* host = nullptr;
    /// Null in a compiled lane.
    Files* files = nullptr;
    /// Null in any other.
    kernels::RunBundles native_bundles = nullptr;

    // For following what threads do.
    bool notes_writes = false;
    /// `bit` is negative if the word does not lie in the variable itself.
    virtual void note_write(u32 /*pc*/, u32 /*variable*/, i64 /*bit*/, u32 /*word*/) {}
    virtual void note_text(u32 /*pc*/, u32 /*site*/, std::string_view /*text*/) {}
};

} // namespace replay::machine

// Device code is these files too, in this order.
// clang-format off
#include "design/machine/value_text.inc"
#include "kernels/machine/reals.inc"
#include "kernels/machine/real_text.inc"
#include "kernels/machine/distributions.inc"
#include "kernels/machine/core.inc"
#include "kernels/machine/heap.inc"
#include "kernels/machine/threads.inc"
#include "kernels/machine/places.inc"
#include "kernels/machine/arithmetic.inc"
#include "kernels/machine/call.inc"
#include "kernels/machine/strings.inc"
#include "kernels/machine/numbers.inc"
#include "kernels/machine/sending.inc"
#include "kernels/machine/pieces.inc"
#include "kernels/machine/printing.inc"
#include "kernels/machine/lists.inc"
#include "kernels/machine/entries.inc"
#include "kernels/machine/files.inc"
#include "kernels/machine/scanning.inc"
#include "kernels/machine/memory_files.inc"
#include "kernels/machine/host_calls.inc"
#include "kernels/machine/library.inc"
#include "kernels/machine/bundles.inc"
#include "kernels/machine/run.inc"
// clang-format on
