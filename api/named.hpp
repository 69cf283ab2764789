#pragma once

#include "replay/replay.hpp"
#include "replay/run/assignments.hpp"
#include "runtime/model/model.hpp"
#include "state/file/catalog.hpp"

namespace replay {

/// What a user's name stands for: a signal, some of its bits, or a whole memory.
class Named {
public:
    /// Throws Error if the model has no such name.
    Named(const Model& model, std::string_view name);

    SignalType type() const;
    std::vector<std::string> members() const;
    /// Throws Error unless it is one value of up to 64 bits.
    void require_number() const;

    /// Appends its values in these images.
    void read(const Images& images, LiveInput live, std::vector<Word>& words) const;
    /// The same straight from an engine's lanes. Returns false if it is not stored there.
    bool read(Engine& engine, const LaneRange& lanes, std::span<const Assignment> waiting,
              std::vector<Word>& words) const;

    /// See State::text().
    std::string text(ConstImage image, LiveInput live) const;

    /// With no cycle, instances or values. Throws Error if it cannot be set.
    Assignment assignment() const;

private:
    const Element& signal() const { return probe_.signals()[selection_.ref.signal]; }
    void require_bits() const;
    void append(std::span<const Word> from, std::uint64_t bit, std::vector<Word>& words) const;

    const Model& model_;
    const Probe& probe_;
    Selection selection_;
    bool is_whole_memory_ = false;
};

} // namespace replay
