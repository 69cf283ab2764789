// The public interface of the library. docs/guide/cpp.md describes it.
//
// Every failure is a std::runtime_error whose text names the cause. Names of signals are as on the command line:
// "cpu.pc", "ram.mem[12]", "pc[7:4]". Instances have their global numbers. A Design, a State and a Recording are cheap
// to copy and safe from many threads; a Simulator takes one call at a time.
#pragma once

#include "replay/observer.hpp"
#include "replay/shard.hpp"

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace replay {

struct Access; ///< How the library's own code reaches what is private here.

std::string_view version();

/// From now on, every GPU backend of this process takes its device of this number. At first that is 0.
void use_device(unsigned number);

/// It hears nothing, and never wants to stop.
Observer& no_observer();

/// What a name stands for.
struct SignalType {
    enum class Kind : std::uint8_t { bits, unsigned_integer, signed_integer, real, text };

    std::uint32_t width = 0;
    std::vector<std::uint64_t> shape; ///< Of a whole memory or region; empty for one value.
    /// A design has `real` too, and `text` for what only State::text() reads. Kernels' regions have the rest.
    Kind kind = Kind::bits;
    /// Of an enum of up to 64 bits.
    std::vector<std::pair<std::string, std::uint64_t>> enumerators{};

    std::size_t words() const { return (std::size_t{width} + 31) / 32; }
};

/// The values of a signal, by instance and then by entry.
struct Values {
    SignalType type;
    std::vector<std::uint32_t> words; ///< `type.words()` for each value, the least significant first.

    std::size_t size() const { return words.size() / type.words(); }
    /// Throws if the signal has more than 64 bits.
    std::uint64_t at(std::size_t index) const;
};

/// The instances that ended for one cause.
struct EndedInstances {
    bool failed = false;
    std::string reason; ///< "$finish", "assertion a_ready".
    std::string source; ///< "file:line", if that is known.
    std::uint64_t count = 0;
    std::uint64_t cycle = 0;    ///< In which the earliest of them ended.
    std::uint64_t instance = 0; ///< That one.
};

/// A compiled design, or a model with its own kernels.
class Design {
public:
    /// Hears of each file that loading reads, on another thread. It may throw.
    using OnRead = std::function<void(const std::filesystem::path&)>;

    /// What runs of a design start from. None of it needs new code to be compiled.
    struct Arguments {
        std::vector<std::string> plusargs{}; ///< With or without their plus signs.
        /// Memories and the files to put into them after time zero, in order.
        std::vector<std::pair<std::string, std::filesystem::path>> loads{};
        std::filesystem::path table{}; ///< A CSV file with a row for each instance.
        /// Files and folders outside the current folder that a design from a design file may read and write.
        std::vector<std::filesystem::path> allowed{};
    };

    struct Hdl {
        std::string top{};                 ///< Without one, every root module runs.
        std::vector<std::string> clocks{}; ///< Each "PORT" or "PORT:PERIOD[:PHASE]". The first counts the cycles.
        std::vector<std::filesystem::path> files{};
        std::vector<std::filesystem::path> file_lists{};
        std::vector<std::filesystem::path> include_dirs{};
        std::vector<std::filesystem::path> library_dirs{};
        std::map<std::string, std::string> defines{};
        std::map<std::string, std::string> parameters{};
    };

    /// Whether the file is for load(), and not HDL. Throws if it is neither.
    static bool is_whole_design(const std::filesystem::path& file);
    /// From a sim.toml, a model.toml or a design file.
    static Design load(const std::filesystem::path& file, Observer& observer = no_observer(),
                       const OnRead& on_read = {});
    static Design compile(const Hdl& hdl, Observer& observer = no_observer(), const OnRead& on_read = {});

    // The same two with arguments.
    static Design load(const std::filesystem::path& file, const Arguments& arguments,
                       Observer& observer = no_observer(), const OnRead& on_read = {});
    static Design compile(const Hdl& hdl, const Arguments& arguments, Observer& observer = no_observer(),
                          const OnRead& on_read = {});
    /// This design for other runs. Plusargs or a table replace its own, and a load those of the same memory.
    Design with(const Arguments& arguments, Observer& observer = no_observer()) const;

    /// Writes a design file. It replaces no file of another kind.
    void save(const std::filesystem::path& file) const;

    /// Equal for two designs exactly when the states of one fit the other.
    std::string fingerprint() const;
    /// Equal only if they also behave alike.
    std::string logic_digest() const;
    bool has_own_kernels() const;
    /// Of its compilation. Loading a design file, or resuming a run, tells the observer of them again.
    std::vector<std::string> warnings() const;
    std::vector<std::string> signals() const;
    /// Those that the configuration does not drive, and so may be set.
    std::vector<std::string> inputs() const;
    SignalType type_of(std::string_view name) const;
    /// The names of the vectors and enums within a struct, such as "request.header.valid".
    std::vector<std::string> members_of(std::string_view name) const;

private:
    friend Access;
    struct Data;
    std::shared_ptr<const Data> data_;
    Design() = default;
};

/// Some instances at one cycle.
class State {
public:
    const Design& design() const;
    std::uint64_t cycle() const;
    std::uint64_t first_instance() const;
    std::uint32_t instances() const;

    /// Of the first instance, unless another is named. Throws if the signal has more than 64 bits, or is a memory.
    std::uint64_t get(std::string_view name, std::optional<std::uint64_t> instance = {}) const;
    /// Of all instances, unless one is named.
    Values read(std::string_view name, std::optional<std::uint64_t> instance = {},
                Observer& observer = no_observer()) const;
    /// A testbench's string, or a container as `%p` prints it. Of the first instance, unless another is named.
    std::string text(std::string_view name, std::optional<std::uint64_t> instance = {}) const;
    /// As `replay info` gives it for a run that stops here.
    std::string digest(Observer& observer = no_observer()) const;

private:
    friend Access;
    struct Data;
    std::shared_ptr<const Data> data_;
    State() = default;
};

/// Instances of a design that go on when they are told to.
class Simulator {
public:
    struct Options {
        std::string backend = "auto";
        std::uint32_t instances = 0; ///< Of all shards. 0 is 1, or one for each row of the design's table.
        std::uint64_t seed = 0;
        std::string init = "zero";
        std::optional<Shard> shard{};
    };

    /// The observer must outlive it.
    explicit Simulator(const Design& design);
    Simulator(const Design& design, const Options& options, Observer& observer = no_observer());
    /// Goes on with a run from its last checkpoint, and appends to its file. Only a model with its own kernels needs
    /// its design. `allowed` is as in Design::Arguments.
    static Simulator resume(const std::filesystem::path& file, const std::string& backend = "auto",
                            const std::optional<Design>& design = {}, Observer& observer = no_observer(),
                            const std::vector<std::filesystem::path>& allowed = {});

    Simulator(Simulator&&) noexcept;
    Simulator& operator=(Simulator&&) noexcept;
    /// Ends the recording and the waveform, and tells the observer if that fails.
    ~Simulator();

    const Design& design() const;
    std::uint64_t cycle() const;
    std::uint64_t first_instance() const;
    std::uint32_t instances() const;
    std::uint32_t running() const;
    /// Failures first, and then the earliest first.
    std::vector<EndedInstances> endings();
    /// A line for each script, input file or schedule of a peripheral that has not got to its end. The observer is
    /// warned of those that are left when the simulator is destroyed.
    std::vector<std::string> unfinished();

    /// Goes on for so many cycles, or until all instances have ended or the observer wants to stop.
    void step(std::uint64_t cycles = 1);

    /// As those of State. They show the effect of what has been set.
    std::uint64_t get(std::string_view name, std::optional<std::uint64_t> instance = {});
    Values read(std::string_view name, std::optional<std::uint64_t> instance = {});

    /// Sets an input, a register or a memory as the next cycle starts, in all instances unless one is named. An input
    /// then keeps the value.
    void set(std::string_view name, std::uint64_t value, std::optional<std::uint64_t> instance = {});
    /// `words` are laid out as in Values, for one instance or for each.
    void write(std::string_view name, std::span<const std::uint32_t> words, std::optional<std::uint64_t> instance = {});

    /// Of all instances, unless one is named. It includes what has been set.
    State capture(std::optional<std::uint64_t> instance = {});
    /// Takes a state of as many instances, or copies a state of one into each. Nothing changes if it throws, as it does
    /// while a recording or a waveform is being written.
    void restore(const State& state);
    /// Copies a state of one instance, which must be at the simulator's cycle, into this one.
    void restore(const State& state, std::uint64_t instance);

    /// Starts a run file at this cycle. `every` is the checkpoint interval, or 0 for the default. Until the recording
    /// ends, SIGTERM, SIGHUP and SIGINT commit it before they end the process, unless the program handles them itself.
    void record(const std::filesystem::path& file, std::uint64_t every = 0, bool replace = false);
    void end_recording();

    /// Starts a VCD or FST file of the signals that these names or globs select, or of all.
    void write_waveform(const std::filesystem::path& file, const std::vector<std::string>& names = {},
                        std::optional<std::uint64_t> instance = {});
    /// The file appears only now.
    void end_waveform();

private:
    class Data;
    explicit Simulator(std::unique_ptr<Data> data);
    std::unique_ptr<Data> data_;
};

/// A run file, as of its last commit when it was opened.
class Recording {
public:
    /// A model with its own kernels needs its design for all but reading checkpoints and logs.
    explicit Recording(const std::filesystem::path& file, const std::optional<Design>& design = {},
                       Observer& observer = no_observer());

    const Design& design() const;
    std::uint64_t first_cycle() const;
    std::uint64_t last_cycle() const;
    std::uint64_t first_instance() const;
    std::uint32_t instances() const;
    std::vector<std::uint64_t> checkpoints() const;
    /// Of the last checkpoint, as `replay info` gives them.
    std::string digest() const;
    std::string history() const;
    std::vector<EndedInstances> endings() const;
    /// As `replay log` prints a ring or a table. By default, it is what the run printed.
    std::string log(const std::string& ring = {}, std::optional<std::uint64_t> instance = {},
                    Observer& observer = no_observer()) const;

    /// Of all instances, unless one is named. A state of over 256 MiB is not held, but found again for each use.
    State at(std::uint64_t cycle, std::optional<std::uint64_t> instance = {}, const std::string& backend = "auto",
             Observer& observer = no_observer()) const;

    struct Search {
        std::string expression{};
        std::optional<std::uint64_t> from{};
        std::optional<std::uint64_t> to{}; ///< It is searched too.
        std::optional<std::uint64_t> instance{};
        Shard shard{}; ///< Of the intervals.
        std::string backend = "auto";
    };
    /// The expression holds at every cycle from `first` to `last`.
    struct Found {
        std::uint64_t instance = 0;
        std::uint64_t first = 0;
        std::uint64_t last = 0;
    };
    /// The first cycle alone, in the first instance in which the expression holds then.
    std::optional<Found> find(const Search& search, Observer& observer = no_observer()) const;
    /// By instance, and then by cycle.
    void find_all(const Search& search, const std::function<void(const Found&)>& found,
                  Observer& observer = no_observer()) const;

    /// An interval whose re-execution does not give what was recorded.
    struct Unrepeated {
        std::uint64_t from = 0;
        std::uint64_t to = 0;
        std::uint64_t instance = 0;
    };
    /// Checks the file's bytes, re-executes a shard of its intervals, and returns the earliest that differs.
    std::optional<Unrepeated> verify(Shard shard = {}, const std::string& backend = "auto",
                                     Observer& observer = no_observer()) const;

    struct BisectOptions {
        std::string backend = "auto";
        bool exhaustive = false;
        std::vector<std::string> only{}; ///< Globs, as are the next.
        std::vector<std::string> ignore{};
    };
    struct Bisection {
        struct Signal {
            std::string name;
            std::string a; ///< "0x1f".
            std::string b;
            std::string source;
            std::string instance_source{};      ///< Within a library cell: where that is instantiated.
            std::vector<std::string> members{}; ///< Those of a struct that differ.
        };
        std::optional<std::uint64_t> cycle; ///< The first whose state differs. Nothing if the sides agree.
        std::uint64_t instance = 0;
        std::vector<Signal> signals;
        std::optional<std::uint64_t> observable_cycle;
        std::string cause;                ///< "file:line" in b, if that is known.
        std::vector<std::string> caveats; ///< What limits the result, in words.
    };
    /// Side a is this run. Side b is its re-execution on another backend, a second run, or a design run as it was.
    /// Throws Error if nothing differs, but an output or a ring could not be compared.
    Bisection bisect() const;
    Bisection bisect(const BisectOptions& options, Observer& observer = no_observer()) const;
    Bisection bisect(const Recording& b) const;
    Bisection bisect(const Recording& b, const BisectOptions& options, Observer& observer = no_observer()) const;
    Bisection bisect(const Design& b) const;
    Bisection bisect(const Design& b, const BisectOptions& options, Observer& observer = no_observer()) const;

private:
    friend Access;
    struct Data;
    std::shared_ptr<const Data> data_;
};

/// Joins the shards of a sweep, given in any order, into the run that they make together.
void merge(const std::vector<std::filesystem::path>& shards, const std::filesystem::path& file, bool replace = false,
           Observer& observer = no_observer());

} // namespace replay
