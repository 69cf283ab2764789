#pragma once

#include "state/image/image.hpp"
#include "state/image/ring_entries.hpp"
#include "state/image/tables.hpp"

#include "state/file/catalog.hpp"
#include <array>
#include <functional>
#include <string>

namespace replay {

class DirectLane;
class Snapshot;

/// A position in an engine. It says nothing of the instance or cycle of the image that stands there.
enum class Lane : std::uint32_t {};

/// What produced a stretch of a run.
struct EngineInfo {
    std::string backend;
    std::string device;
    std::string schedule;
    std::string build;              ///< The compiler and its flags.
    bool spreads_instances = false; ///< Whether each lane has many threads.
    bool aborts_on_fault = false;   ///< Whether a kernel's fault may end the process, as it does under ROCm.
    bool operator==(const EngineInfo&) const = default;
};

struct BatchResult {
    std::uint64_t cycles = 0;  ///< Simulated in this batch, summed over the lanes.
    std::uint32_t running = 0; ///< Lanes that have neither finished nor failed.
    Cycle slowest = never;     ///< The lowest cycle among running lanes short of their stop; `never` if there is none.
    std::optional<Cycle> slowest_at_work; ///< The same among the lanes that had their turn, if not all had.
    std::uint32_t mid_cycle = 0; ///< Lanes that stand within a cycle. Only the engine of runtime/machine/ sees any.
};

/// The start of an image: enough for cycle_of(), instance_of(), status_of() and the cause.
using Identity = std::array<Word, image_word::outputs_digest>;

/// Advances lanes, each an image with its own cycle and its own stop. All engines of a model give the same bytes.
class Engine {
public:
    Engine(std::shared_ptr<const Layout> layout, std::uint32_t lanes) : layout_(std::move(layout)), lanes_(lanes) {}
    virtual ~Engine() = default;
    Engine(const Engine&) = delete;
    Engine& operator=(const Engine&) = delete;

    const std::shared_ptr<const Layout>& layout() const { return layout_; }
    std::uint32_t lanes() const { return lanes_; }
    virtual EngineInfo info() const = 0;

    /// Replaces the lanes from `first` on. Images of another design are refused before anything changes.
    void load(const Images& images, Lane first = {});
    Images capture(Lane first, std::uint32_t count);
    Images capture() { return capture({}, lanes_); }

    /// `values` has `words` words, from that offset in the image, of each lane from `first` on.
    virtual void read_words(Lane first, std::size_t offset, std::size_t words, std::span<Word> values);
    /// It passes over lanes that have ended. See ImageMaker::settles_with() for what may have to follow.
    virtual void write_words(Lane first, std::size_t offset, std::size_t words, std::span<const Word> values);

    /// The same two for any element, sparse or not, whose words are counted from its start.
    void read_element(Lane first, const Element& element, std::uint64_t word, std::size_t words,
                      std::span<Word> values);
    void write_element(Lane first, const Element& element, std::uint64_t word, std::size_t words,
                       std::span<const Word> values);
    /// About the most that the image of a lane takes on the host.
    virtual std::size_t image_bytes() const { return layout_->image_bytes(); }

    using MakeImages = std::function<Images(std::uint32_t first, std::uint32_t count)>;
    /// Replaces every lane, a few at a time. It calls `make` from several threads at once.
    void load_all(const MakeImages& make);
    /// Of every lane. It may cost far less than a capture.
    virtual std::vector<Identity> identities();

    using TakeSnapshot = std::function<void(std::unique_ptr<Snapshot>)>;
    /// Hands over all lanes, in one part or more. Pages that the last call gave too may be left out, so one writer must
    /// read the parts of every call. A part may hold the engine's spare memory: the next waits until it is destroyed.
    virtual void snapshot(const TakeSnapshot& take);

    /// The next snapshot is for a new writer, and leaves out nothing that an earlier one gave.
    virtual void forget_snapshots() {}

    /// No lane will be used until it is loaded again, so the engine may give up memory meanwhile.
    virtual void rest() {}

    /// One stop for each lane. They start at cycle 0, so a lane that was never loaded does not run.
    virtual void set_stops(std::span<const Cycle> stops) = 0;
    virtual void set_stop(Cycle stop) { set_stops(std::vector(lanes_, stop)); }

    /// Gives all lanes the live entries. They must outlive the engine's batches, and may grow between those.
    virtual void feed(LiveInput live) = 0;

    /// One batch: each running lane goes on for up to `cycles`, less if it reaches its stop, ends, might overfill
    /// the rings, or needs more of a long input. The rings are drained into `entries`, in order for each lane but not
    /// between lanes.
    virtual BatchResult advance(std::uint32_t cycles, RingEntries& entries) = 0;

    /// Null unless it runs a design for a harness, on the CPU. The lane must be past all logged inputs.
    virtual DirectLane* direct_lane() { return nullptr; }

    /// What all lanes have counted since the last call, whatever was loaded meanwhile. See EngineOptions::keep_tables.
    /// An engine that wraps another must pass this on.
    virtual Tables take_tables() { return {}; }

    // The two halves of load() and capture(), for an engine that wraps this one. They check nothing.

    virtual void write_lanes(std::uint32_t first, std::span<const Word> images) = 0;
    virtual void read_lanes(std::uint32_t first, std::span<Word> images) = 0;
    /// Whether several threads may be in those two at once, on different lanes.
    virtual bool transfers_in_parallel() const { return false; }
    /// Only an engine with sparse memories needs these. With `starts_over`, all other lanes are about to be replaced
    /// too.
    virtual void write_memories(std::uint32_t /*first*/, std::span<const SparseMemory> /*memories*/,
                                bool /*starts_over*/) {}
    virtual void read_memories(std::uint32_t /*first*/, std::span<SparseMemory> /*memories*/) {}

protected:
    virtual void read_sparse(Lane first, const Element& element, std::uint64_t word, std::size_t words,
                             std::span<Word> values);
    virtual void write_sparse(Lane first, const Element& element, std::uint64_t word, std::size_t words,
                              std::span<const Word> values);

private:
    std::shared_ptr<const Layout> layout_;
    std::uint32_t lanes_;
};

} // namespace replay
