#pragma once

#include "runtime/backend_traits.hpp"
#include "runtime/engine.hpp"
#include "state/image/widening.hpp"

#include "state/file/file_log.hpp"
#include <filesystem>

namespace replay {

class HostLink;

/// Some bits of a signal of the model's Probe, or of an entry, counted from 0, if that signal is a memory.
struct Tap {
    std::uint32_t signal = 0;
    std::uint64_t entry = 0;
    std::uint32_t offset = 0;
    std::uint32_t width = 0;
    Widening widening; ///< Of those bits.
};

/// How lanes lie on threads.
enum class Schedule : std::uint8_t {
    fastest,
    batch, ///< A thread for each.
    intra, ///< Each spread over many threads of a GPU.
};

struct EngineOptions {
    std::string backend; ///< Not the automatic one: see Executor::choose_backend().
    Schedule schedule = Schedule::fastest;
    std::uint32_t lanes = 1;
    /// Indices of layout elements. If there are any, the outputs' digest in the history sums these elements' values at
    /// the end of every cycle instead. Two tracking engines that start from equal state then differ in that digest
    /// from the first cycle at which they differ in those elements, even if the difference heals.
    std::vector<std::uint32_t> tracked;
    /// If there are any, that digest takes these bits in place of the outputs, and none of their names. So two models
    /// can be compared on what they have in common.
    std::vector<Tap> taps;
    bool tracks_taps = false;        ///< Whether it takes them at the end of the cycle instead, beside `tracked`.
    bool keep_entries = true;        ///< If not, ring entries only enter the history and never stop a lane.
    std::uint32_t ring_words = 0;    ///< The room in the rings before a lane stops to be drained; 0 for the default.
    bool keep_tables = false;        ///< If not, trace tables stay empty and cost nothing.
    std::uint32_t table_records = 0; ///< The room in a table's buffer before it is reduced; 0 for the default.
    std::size_t image_bytes = 0;     ///< What a lane is expected to take with its sparse memories, if that is known.
    FetchFile fetch_file;
    HostLink* host = nullptr; ///< For a single lane. It must outlive the engine's batches.
    /// Gives images like those that the lanes will run, for code that has yet to be tuned. With several, the work is
    /// long enough to repay tuning it well. It is called only while the engine is in use.
    std::function<Images()> moments;
};

/// Work that is about to be done, for choosing a backend.
struct Workload {
    std::uint32_t lanes = 1;
    std::uint64_t cycles = 0; ///< For each lane.
    std::string other_than;   ///< A backend not to choose.
    Schedule schedule = Schedule::fastest;
    std::string recorded_on; ///< The backend whose work this repeats or continues, if there is one.
    bool keep_tables = false;
    std::size_t image_bytes = 0; ///< As in EngineOptions.
};

/// Puts a model on a backend.
class Executor {
public:
    virtual ~Executor() = default;

    /// The available backend that should finish first, compile time included.
    virtual std::string choose_backend(const Workload& work) const = 0;
    /// The lanes that keep a backend busy, for work that can be cut into cohorts of any size. More would gain nothing.
    virtual std::uint32_t filling_lanes(const std::string& backend) const = 0;
    /// Compiles if need be. The engine may outlive the model. Throws Error if the backend is unavailable.
    virtual std::unique_ptr<Engine> make_engine(const EngineOptions& options) const = 0;
    /// Compiles into the cache for "cpu" or "cuda:sm_90", with no device, and copies source and objects to
    /// `emit_folder` if that is set.
    virtual void precompile(const std::string& target, Schedule schedule,
                            const std::filesystem::path& emit_folder) const = 0;
};

} // namespace replay
