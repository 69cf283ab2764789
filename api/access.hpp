// What lies behind the public classes.
#pragma once

#include "replay/replay.hpp"
#include "replay/run/endings.hpp"
#include "state/image/signals.hpp"

#include <mutex>

namespace replay {

struct Design::Data {
    std::shared_ptr<const Model> model;
    mutable std::once_flag digested;
    mutable Digest logic;
};

struct State::Data {
    Design design;
    Cycle cycle;
    std::uint64_t first_instance = 0;
    std::uint32_t instances = 1;
    std::optional<Images> images;    ///< Without them, they are sought in `run` on `backend`.
    std::vector<Assignment> waiting; ///< What had been set, and is not in the images.
    std::shared_ptr<const Run> run;  ///< Null unless the instances come from one.
    std::string backend;

    using Visit = std::function<void(Images&)>;
    /// Copies of some instances, a few at a time.
    void for_each(std::uint64_t first, std::uint32_t count, Observer& observer, const Visit& visit) const;
};

struct Access {
    using StateData = State::Data;

    static Design design(std::shared_ptr<const Model> model);
    static const std::shared_ptr<const Model>& model(const Design& design) { return design.data_->model; }
    static const Digest& logic(const Design& design);
    static State state(State::Data data);
    static const State::Data& data(const State& state) { return *state.data_; }
};

/// Passes on what it hears, and ends the work by throwing once the other wants to stop.
class Stoppable : public Observer {
public:
    explicit Stoppable(Observer& other) : other_(other) {}
    void note(const std::string& line) override { other_.note(line); }
    void warn(const std::string& line) override { other_.warn(line); }
    void chose_backend(const std::string& backend) override { other_.chose_backend(backend); }
    void progress(std::string_view task, double done, double total) override;

private:
    Observer& other_;
};

/// Throws Error if it names one that is not available.
const std::string& checked_backend(const std::string& backend);

/// The place of an instance among consecutive ones, and their number: all of them if none is named.
struct Picked {
    std::uint32_t index = 0;
    std::uint32_t count = 1;
};
Picked pick_instances(std::uint64_t first, std::uint32_t count, std::optional<std::uint64_t> instance);

/// Throws the Error that Design::save() would for a file of another kind.
void require_room_for_design(const std::filesystem::path& file);

/// Gives a run with its own kernels their source. Throws Error if `source` is not the run's.
void attach_source(Run& run, const Model& source);

std::vector<EndedInstances> public_endings(std::span<const EndGroup> groups);

} // namespace replay
