// A run's metadata in memory. schemas/run.capnp describes each field.
#pragma once

#include "state/heap.hpp"
#include "state/pages.hpp"
#include "state/ring_entries.hpp"

namespace replay {

inline constexpr std::uint32_t most_instances = 1U << 28;

struct RunSetup {
    std::string model_kind;
    Extent model;
    Digest fingerprint;
    std::uint64_t seed = 0;
    std::string init;
    std::uint64_t first_instance = 0;
    std::uint32_t instances = 1;
};

struct Stretch {
    Cycle from;
    std::uint64_t interval = 1;
    std::string backend;
    std::string device;
    std::string schedule;
    std::string build;
};

struct Injection {
    Cycle cycle;
    std::string element;
    std::uint64_t entry = 0;
    std::uint32_t bit = 0;
    bool operator==(const Injection&) const = default;
};

struct LiveEntry {
    std::uint32_t ring = 0;
    InputEntry entry;
};

/// All that entered a run from outside.
struct InputLog {
    std::vector<Injection> injections;
    std::vector<LiveEntry> live;
};

struct Checkpoint {
    Cycle cycle;
    std::uint64_t page_table = 0;
    Extent entries;
    std::uint32_t running = 0;
    std::uint32_t failed = 0;
    ImageDigests digests;
};

struct Catalog {
    std::optional<RunSetup> setup;
    std::vector<Stretch> stretches;
    InputLog inputs;
    std::vector<Checkpoint> checkpoints;
};

std::string encode_catalog(const Catalog& catalog);

/// Adds an encoded catalog to the sum of those before it. Returns false if it is not valid or does not follow them.
bool add_catalog(Catalog& sum, std::string_view bytes);

} // namespace replay
