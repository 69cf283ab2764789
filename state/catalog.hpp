// A run's metadata in memory. schemas/run.capnp describes each field.
#pragma once

#include "state/extent.hpp"
#include "state/pages.hpp"
#include "state/ring_entries.hpp"

namespace replay {

inline constexpr std::uint32_t most_instances = 1U << 28;

struct Fork {
    std::string parent;
    Cycle cycle;
    std::optional<std::uint64_t> instance;
    std::uint64_t parent_seed = 0;
    bool redrawn = false;
    bool edited = false;
};

struct RunSetup {
    std::string model_kind;
    Extent model;
    Digest fingerprint;
    std::uint64_t seed = 0;
    std::string init;
    std::uint64_t first_instance = 0;
    std::uint32_t instances = 1;
    std::vector<Fork> forks;
};

struct Stretch {
    Cycle from;
    std::uint64_t interval = 1;
    std::string backend;
    std::string device;
    std::string schedule;
    std::string build;
    std::uint64_t max_size = 0;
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
    Extent tables;
};

struct Catalog {
    std::optional<RunSetup> setup;
    std::vector<Stretch> stretches;
    InputLog inputs;
    std::vector<Checkpoint> checkpoints;
};

std::string encode_catalog(const Catalog& catalog);

/// Nothing if it is not valid by itself.
std::optional<Catalog> decode_catalog(std::string_view bytes);

/// Whether it holds anything but checkpoints. Re-execution cannot give that back.
bool has_events(const Catalog& catalog);

/// Moves all but the checkpoints of `more` to the end of `sum`.
void add_events(Catalog& sum, Catalog& more);

} // namespace replay
