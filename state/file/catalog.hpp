// A run's metadata in memory. schemas/run.capnp describes each field.
#pragma once

#include "state/file/extent.hpp"
#include "state/file/log.hpp"
#include "state/image/pages.hpp"
#include "state/image/ring_entries.hpp"
#include <map>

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
    std::uint32_t shard = 0;
    std::uint32_t shards = 0;
    std::uint32_t all_instances = 0;
};

struct Stretch {
    Cycle from;
    std::uint64_t interval = 1;
    std::string backend;
    std::string device;
    std::string schedule;
    std::string build;
    std::uint64_t max_size = 0;
    bool is_default = false;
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
    bool operator==(const LiveEntry&) const = default;
};

struct Assignment {
    Cycle cycle;
    std::string element;
    std::uint64_t entry = 0;
    std::uint32_t entries = 1;
    std::uint32_t offset = 0;
    std::uint32_t width = 0;
    std::uint32_t instances = 1;
    std::uint64_t first_instance = 0;
    std::vector<Word> values;

    std::size_t words_each() const { return entries * words_for(width); }
    bool has_instance(std::uint64_t instance) const { return instance - first_instance < instances; }
    std::span<const Word> values_of(std::uint64_t instance) const {
        const std::size_t index = values.size() == words_each() ? 0 : instance - first_instance;
        return std::span(values).subspan(index * words_each(), words_each());
    }
    /// What it gives one of its instances, for `count` others.
    Assignment copied(std::uint64_t instance, std::uint64_t first, std::uint32_t count) const;
    /// What it gives all its other instances, in up to two parts.
    std::vector<Assignment> without(std::uint64_t instance) const;
    bool operator==(const Assignment&) const = default;
};

/// So that one fits in a record.
inline constexpr std::size_t most_assigned_words = std::size_t{1} << 26;

inline std::size_t bytes_in_record(const Assignment& one) { return sizeof one + one.values.size() * sizeof(Word); }
inline std::size_t bytes_in_record(const LiveEntry& one) { return sizeof one + one.entry.payload.words().size_bytes(); }

/// For each input ring, the entries that follow its preset ones. Rings past the end have none.
using LiveInput = std::span<const Log<LiveEntry>>;

/// All that entered a run from outside.
struct InputLog {
    std::vector<Injection> injections;
    Log<LiveEntry> live;
    Log<Assignment> assignments; ///< A reader has them in the order of their cycles.

    std::size_t size() const { return injections.size() + live.size() + assignments.size(); }
    void append(const InputLog& more);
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
    /// Of a sum: for each element that is set, an assignment to the last entry and all the bits that any reaches.
    std::map<std::string, Assignment> reach;
};

std::string encode_catalog(const Catalog& catalog);

/// Nothing if it is not valid by itself.
std::optional<Catalog> decode_catalog(std::string_view bytes);

/// Whether it holds anything but checkpoints. Re-execution cannot give that back.
bool has_events(const Catalog& catalog);

/// Moves all but the checkpoints of `more` to the end of `sum`, which calls `load` to have its inputs again.
void add_events(Catalog& sum, Catalog& more, const std::function<Catalog()>& load);

} // namespace replay
