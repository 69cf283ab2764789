#pragma once

#include "state/image/host_driver.hpp"
#include "state/image/layout.hpp"
#include "state/image/live_link.hpp"
#include "state/image/ring_entries.hpp"

#include "state/image/invocation.hpp"
#include <algorithm>

namespace replay {

class FileAccess;

/// The ways into a model from outside. It points into the model.
struct ModelInputs {
    struct Ring {
        std::string name;
        std::span<const InputEntry> preset; ///< The entries that are known before a run. Live ones follow them.
    };
    /// An input that nothing drives, and the elements that hold its value now and in the next cycle.
    struct Free {
        std::string name; ///< A port, or a range of its bits.
        const Element* held = nullptr;
        const Element* next = nullptr;
    };
    /// A step of a peripheral's script, file or schedule. It is done once the counter, of one word, has reached
    /// `count`.
    struct Goal {
        std::string peripheral;
        const Element* counter = nullptr;
        std::uint32_t count = 0;
        std::string
            awaited; ///< The text that a script waits for. Empty if the counter counts entries of an input ring.
    };

    /// Of a design with processes.
    struct Files {
        // The last two rings, which the design does not receive. See state/file/file_log.hpp.
        std::uint32_t read_ring = 0;    ///< The files that it has read, but for those of its Invocation.
        std::uint32_t written_ring = 0; ///< What was done to files before the run's first checkpoint.
        const FileAccess* access = nullptr;
    };

    /// Of a design with host code. Its rings are streams: see state/file/stream.hpp.
    struct Host {
        HostDriver driver = HostDriver::none;
        std::optional<std::uint32_t> inputs_ring; ///< From a harness.
        std::optional<std::uint32_t> calls_ring;  ///< Between the process machine and host code.
        std::size_t calls_position = 0;           ///< Where the image has that, in two words.

        bool is_needed() const { return driver != HostDriver::none || calls_ring; }
        bool is_stream(std::size_t ring) const { return ring == inputs_ring || ring == calls_ring; }
    };

    std::vector<Ring> rings;
    std::vector<Free> free;
    std::vector<LiveLink> live_links;
    std::uint64_t table_rows = 0; ///< Of the table that gives each instance its inputs; 0 if there is none.
    std::vector<Goal> goals;
    Cycle end_of_dump = never;              ///< The first cycle that a VCD stimulus does not cover.
    const Invocation* invocation = nullptr; ///< Every design has one.
    std::optional<Files> files;
    Host host;

    bool holds_files(std::uint32_t ring) const { return files && ring >= files->read_ring; }
    /// The rings before those.
    std::size_t received_rings() const { return files ? files->read_ring : rings.size(); }
    std::optional<std::uint32_t> find_ring(std::string_view name) const {
        const auto found = std::ranges::find(rings, name, &Ring::name);
        return found == rings.end() ? std::nullopt : std::optional(static_cast<std::uint32_t>(found - rings.begin()));
    }
};

} // namespace replay
