// A model is a simulation as a pure function from image to image. All that records, re-executes and compares runs
// works through this interface, and knows nothing of any one kind of model.
#pragma once

#include "runtime/model/executor.hpp"
#include "runtime/model/image_maker.hpp"
#include "runtime/model/inputs.hpp"
#include "runtime/model/outputs.hpp"
#include "runtime/model/probe.hpp"
#include <filesystem>

namespace replay {

class Explainer;
class Sampling;
class Stepping;
class UserKernels;

struct ModelTraits {
    /// Roughly the operations in one cycle. It is at least 1, and depends on the model alone.
    std::uint64_t cycle_cost = 1;
    /// The default checkpoint interval, for a model that knows better than its cost tells. Otherwise 0.
    std::uint64_t own_interval = 0;
    /// The simulated time of one cycle, or 0 for a model that has no time.
    std::uint64_t cycle_femtoseconds = 0;
    /// Whether sound backends may give different results, as they do in floating point. A run then keeps to its own.
    bool backends_may_differ = false;
    /// Whether the reference backend can run it, and so stand in for another while that one compiles.
    bool is_interpretable = true;
    /// Whether a run file holds all that it takes to run the model.
    bool is_stored_whole = true;
    /// Whether an instance can finish or fail.
    bool can_end = true;
    /// Whether a cycle can fault on the device, and take the device's copy of the state with it.
    bool can_fault = false;
    /// If the model only counts cycles until a timer is due: where the image has that time, in two words. Otherwise 0.
    std::size_t timer_word = 0;
    std::uint64_t timer_ticks_per_cycle = 1;
    /// Whether it is a testbench with threads that outlive time zero.
    bool has_threads = false;
};

/// Its calls, and those of its parts, are safe from many threads.
class Model : public std::enable_shared_from_this<Model> {
public:
    virtual ~Model() = default;

    /// With stored_form(), what load_model() needs to make this model again.
    virtual std::string kind() const = 0;
    virtual std::string stored_form() const = 0;
    virtual const std::shared_ptr<const Layout>& layout() const = 0;
    virtual Digest logic_digest() const = 0;
    /// What a line said when the model was made. Empty if that is not known. It reads no file.
    virtual std::string source_text(const SourceLine& /*source*/) const { return {}; }
    /// Whether this file has the contents of a dump or an array that the model was made from. Those sources are of
    /// kinds that we write too, and a command that has only a run file does not know where they lie.
    virtual bool was_made_from(const std::filesystem::path& /*file*/) const { return false; }
    /// What compiling it warned of.
    virtual std::span<const std::string> warnings() const { return {}; }

    // The parts that every model has.
    virtual const ModelTraits& traits() const = 0;
    virtual const ModelInputs& inputs() const = 0;
    virtual const ModelOutputs& outputs() const = 0;
    virtual const ImageMaker& images() const = 0;
    virtual const Executor& executor() const = 0;

    // The optional parts. Ask for one in order to use it, and ask traits() how a model behaves.
    virtual const Probe* probe() const { return nullptr; }
    virtual const Explainer* explainer() const { return nullptr; }
    virtual const Sampling* sampling() const { return nullptr; }
    virtual const Stepping* stepping() const { return nullptr; }
    virtual const UserKernels* user_kernels() const { return nullptr; }
};

} // namespace replay
