#pragma once

#include "runtime/engine.hpp"
#include "state/image/live_link.hpp"

#include <filesystem>
#include <functional>
#include <string_view>

namespace replay {

class Explainer;

/// What state with no initial value starts as.
enum class Init : std::uint8_t { zero, ones, random };

/// Some bits of a signal of the model's Probe, or of an entry, counted from 0, if that signal is a memory.
struct Tap {
    std::uint32_t signal = 0;
    std::uint64_t entry = 0;
    std::uint32_t offset = 0;
    std::uint32_t width = 0;
};

/// How lanes lie on a GPU.
enum class Schedule : std::uint8_t {
    fastest,
    batch, ///< A thread for each.
    intra, ///< Each spread over many threads.
};

struct EngineOptions {
    std::string backend; ///< Not "auto": see Model::choose_backend.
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
};

/// Work that is about to be done, for choosing a backend.
struct Workload {
    std::uint32_t lanes = 1;
    std::uint64_t cycles = 0; ///< For each lane.
    std::string other_than;   ///< A backend not to choose.
    Schedule schedule = Schedule::fastest;
    std::string recorded_on; ///< The backend whose work this repeats or continues, if there is one.
    bool keep_tables = false;
};

/// Why an instance no longer runs.
struct EndReport {
    std::string reason; ///< "$finish", "assertion a_ready", "a loop that does not settle: a, b".
    std::string scope;  ///< The module instance, if one is known.
    std::string source; ///< "file:line", if one is known.
};

/// How the entries of a model's rings read. Rings are numbered as in the layout.
class RingText {
public:
    virtual ~RingText() = default;
    /// Throws Error if no site of the model makes such an entry. The other calls take only entries that pass.
    virtual std::uint32_t ring_of(const RingEntry& entry) const = 0;
    /// Whether the ring goes to standard output during a run.
    virtual bool printed(std::uint32_t ring) const = 0;
    virtual std::string heading(std::uint32_t ring) const = 0;
    virtual std::string text(const RingEntry& entry) const = 0;
    virtual std::string json(const RingEntry& entry) const = 0;
    /// Empty unless the entry reports trouble.
    virtual std::string warning(const RingEntry& entry) const = 0;
};

/// One signal of a Probe, or one entry, counted from 0, if that signal is a memory.
struct SignalRef {
    std::uint32_t signal = 0;
    std::uint64_t entry = 0;
};

/// The capability to read any named signal, stored or not.
class Probe {
public:
    virtual ~Probe() = default;
    /// In the order of their names. Their offsets mean nothing.
    virtual const std::vector<Element>& signals() const = 0;
    /// Indices of the signals that the outputs' digest covers.
    virtual std::vector<std::uint32_t> outputs() const = 0;
    virtual std::string top() const = 0;
    virtual std::uint64_t tick_femtoseconds() const = 0;

    /// The bit at which an image has the value, if it is there in one piece.
    virtual std::optional<std::uint64_t> stored_at(const SignalRef& /*ref*/) const { return std::nullopt; }

    /// For each input ring, the live entries of the run.
    using LiveInput = std::span<const std::vector<InputEntry>>;
    virtual std::vector<Bits> read(ConstImage image, LiveInput live, std::span<const SignalRef> refs) const = 0;
    /// The same for many images, at the cost of a copy for a signal that is stored. `row` gets each image's values end
    /// to end, each in whole words.
    using Row = std::function<void(ConstImage image, std::span<const Word> values)>;
    virtual void read_each(const Images& images, LiveInput live, std::span<const SignalRef> refs,
                           const Row& row) const = 0;

    /// Advances the image to `stop` at the interpreter's speed. `sample` gets the settled values at the start and after
    /// every change of inputs or clocks; when a time comes twice, the later values stand.
    using Sample = std::function<void(std::uint64_t ticks, std::span<const Bits> values)>;
    virtual void trace(Image image, LiveInput live, Cycle stop, std::span<const SignalRef> refs,
                       const Sample& sample) const = 0;
};

class Model;

/// The capability to watch an expression over a model's signals, at the points between cycles that Probe::read() sees.
class Watch {
public:
    virtual ~Watch() = default;
    /// It takes the same images, but keeps up only the state that the expression depends on, and no emit ends a lane in
    /// it. Its engines' only entries say whether the expression holds at their cycle, in one word. There is one for the
    /// cycle at which a lane starts a batch, and at least one for each change.
    virtual const Model& model() const = 0;
    /// Whether it holds in each image as it stands.
    virtual std::vector<bool> holds(const Images& images, Probe::LiveInput live) const = 0;
};

/// A cover point. Its index is its key in the table of cover points.
struct Counter {
    std::string name;
    std::string source;
    std::optional<std::uint32_t> element; ///< In a design from before there were tables, this holds its count.
};

class Sampling; // runtime/model/sampling.hpp
class Stepping; // runtime/model/stepping.hpp

/// A simulation as a pure function from image to image. Its calls are safe from many threads.
class Model {
public:
    virtual ~Model() = default;

    /// With stored_form(), what load_model() needs to make this model again.
    virtual std::string kind() const = 0;
    virtual std::string stored_form() const = 0;

    virtual const std::shared_ptr<const Layout>& layout() const = 0;
    virtual Digest logic_digest() const = 0;
    /// Roughly the operations in one cycle. It depends on the model alone.
    virtual std::uint64_t cycle_cost() const = 0;
    /// The default checkpoint interval, for a model that knows better than its cost tells. Otherwise 0.
    virtual std::uint64_t own_interval() const { return 0; }
    /// Whether sound backends may give different results, as they do in floating point. A run then keeps to its own.
    virtual bool backends_may_differ() const { return false; }
    virtual std::vector<std::string> input_rings() const = 0;
    /// An input that nothing drives, and the elements that hold its value now and in the next cycle.
    struct FreeInput {
        std::string name; ///< A port, or a range of its bits.
        const Element* held = nullptr;
        const Element* next = nullptr;
    };
    virtual std::span<const FreeInput> free_inputs() const { return {}; }
    /// Whether an element of the layout holds a clock or an input.
    virtual bool is_driven(const Element& /*element*/) const { return false; }
    virtual std::vector<LiveLink> live_links() const { return {}; }
    /// The rows of the table that gives each instance its inputs; 0 if there is none.
    virtual std::uint64_t table_rows() const { return 0; }

    /// The images at cycle 0 of `count` instances, numbered from `first`.
    virtual Images initial_images(std::uint64_t seed, Init init, std::uint64_t first, std::size_t count) const = 0;
    /// The same as this backend computes them.
    virtual Images initial_images_on(const std::string& /*backend*/, std::uint64_t seed, Init init, std::uint64_t first,
                                     std::size_t count) const {
        return initial_images(seed, init, first, count);
    }
    /// Must follow any change to an image from outside: engines take images to be settled.
    virtual void settle(Image image) const = 0;
    /// Takes over images of `earlier`, which may be this model, whose state was carried by name or whose seed or
    /// instance number was changed. Their inputs are drawn again, and they are settled.
    virtual void adopt(Images& images, const Model& /*earlier*/) const {
        for (std::size_t i = 0; i < images.size(); ++i) settle(images[i]);
    }
    /// The input rings whose entries that are known before a run are not those of `earlier`.
    virtual std::vector<std::string> changed_presets(const Model& /*earlier*/) const { return {}; }
    virtual EndReport explain_end(ConstImage image) const = 0;

    /// The available backend that should finish first, compile time included.
    virtual std::string choose_backend(const Workload& work) const = 0;
    /// Shares the ownership of this model, if "interp" can stand in for any backend while that one compiles.
    virtual std::shared_ptr<const Model> shared_if_interpretable() const { return nullptr; }
    /// The lanes that keep a backend busy, for work that can be cut into cohorts of any size. More would gain nothing.
    virtual std::uint32_t filling_lanes(const std::string& backend) const;
    /// Compiles if need be. The engine may outlive the model. Throws Error if the backend is unavailable.
    virtual std::unique_ptr<Engine> make_engine(const EngineOptions& options) const = 0;
    /// Compiles into the cache for "cpu" or "cuda:sm_90", with no device, and copies source and objects to
    /// `emit_folder` if that is set.
    virtual void precompile(const std::string& target, Schedule schedule,
                            const std::filesystem::path& emit_folder) const = 0;

    virtual const Explainer* explainer() const { return nullptr; }
    virtual const RingText& ring_text() const = 0;
    /// By their numbers in Tables.
    virtual std::span<const TableHeading> tables() const { return {}; }
    virtual std::vector<Counter> cover_points() const { return {}; }
    virtual const Probe* probe() const { return nullptr; }
    virtual const Sampling* sampling() const { return nullptr; }
    virtual const Stepping* stepping() const { return nullptr; }
    /// What the line at a "file:line" said when the model was made. Empty if that is not known. It reads no file.
    virtual std::string source_text(std::string_view /*source*/) const { return {}; }
    /// Throws Error if the expression is not valid, or if the model has no signals.
    virtual std::unique_ptr<Watch> watch(std::string_view expression) const;
};

/// Throws Error for an unknown kind or bytes that are not valid.
std::shared_ptr<const Model> load_model(std::string_view kind, std::string_view stored_form);

} // namespace replay
