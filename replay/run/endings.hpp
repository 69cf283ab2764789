#pragma once

#include "replay/run/run.hpp"

#include <map>

namespace replay {

/// The instances that ended for one cause.
struct EndGroup {
    Status status{};
    EndReport report;
    std::uint64_t instances = 0;
    Cycle cycle;                ///< The cycle in which the earliest of them ended.
    std::uint64_t instance = 0; ///< That one.
    /// They count as failed, but were only unfinished at `cycle`, and can go on.
    bool is_timeout = false;

    /// The cycle that the earliest of them stands at.
    Cycle reached() const { return is_timeout ? cycle : cycle + 1; }
};

/// The cycle in which an instance that no longer runs has ended. It reads only the image's identity.
Cycle ending_cycle(std::span<const Word> image);

/// Whether the model has a statement that finishes or fails an instance.
bool has_ending_site(const Model& model);

/// Groups the instances that no longer run by their cause.
class Endings {
public:
    explicit Endings(const Model& model) : model_(model) {}

    void add(const Images& images);
    /// It reads only the image's identity.
    void add(std::span<const Word> image);

    /// The cycle that the last of them reached.
    Cycle furthest() const { return furthest_; }
    /// Failures first, and then the earliest first.
    std::vector<EndGroup> sorted() const;

private:
    const Model& model_;
    std::map<std::pair<Status, Word>, EndGroup> by_cause_;
    Cycle furthest_;
};

/// The groups at a run's last checkpoint, sorted.
std::vector<EndGroup> endings_of(const Run& run);

} // namespace replay
