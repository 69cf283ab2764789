// Runs a process of the IR on terms.
//
// One executor serves twice. Given constants, it is a plain interpreter, and runs initial blocks. Given signals, it
// takes every arm of a branch and joins the results with multiplexers, unrolls loops and inlines calls, and so makes
// logic. It always goes on with the earliest block that a path is waiting at. As blocks are in source order, that
// finishes each arm before its join, and each turn of a loop before the next.
#pragma once

#include "design/process/diagnostics.hpp"
#include "design/process/execute/paths.hpp"
#include "design/process/execute/selects.hpp"
#include "support/text/memory_file.hpp"

namespace replay::process {

/// An Event, evaluated.
struct Sense {
    Term value;
    Edge edge = Edge::change;
    Term enable = always;
};

/// What a process finds outside itself.
class Surroundings {
public:
    /// Whose view of a variable is wanted, for bits that the process has not assigned.
    enum class View : std::uint8_t {
        others,      ///< What every other process sees.
        blocking,    ///< What its blocking assignments would replace.
        partial,     ///< The same, on those paths that have not assigned what other paths have.
        nonblocking, ///< What its nonblocking assignments would replace.
    };

    virtual ~Surroundings() = default;

    virtual bool is_memory(std::uint32_t variable) const = 0;
    virtual Value read(const Span& bits, View view, bool wants_z) = 0;
    /// False leaves it to the executor, which keeps the write on its path.
    virtual bool write(const Span& bits, const Value& value, bool is_deferred) = 0;
    virtual Term read_entry(std::uint32_t variable, const Term& entry, View view) = 0;
    /// The mask includes the condition of the path.
    virtual void write_entry(std::uint32_t variable, const Term& entry, const Value& data, const Term& mask,
                             bool is_deferred) = 0;
    /// As Code::clear.
    virtual bool clear(std::uint32_t /*variable*/) { return false; }
    /// Any of Code::time, past, attempt, after_edge, print, format and strobe. Throws Refusal.
    virtual Term act(const Instruction& instruction, std::span<const Term> operands, const Term& enable) = 0;
    /// Whether the process may go on at once.
    virtual bool suspend(const Exit& exit, std::vector<Sense> events, const Term& delay) = 0;
    virtual void load_file(const std::string& name, const MemoryLoad& load, const Origin& origin,
                           const StoreWord& store) = 0;
    /// In its place, where each word is an entry of a memory: the one at its address plus `bias`. False declines.
    virtual bool load_entries(std::uint32_t /*variable*/, std::int64_t /*bias*/, const std::string& /*name*/,
                              const MemoryLoad& /*load*/, const Origin& /*origin*/) {
        return false;
    }
};

/// Why an instruction cannot be run here.
struct Refusal {
    std::string text;
};

/// Thrown for a process that only the machine can run.
struct Declined {};

/// Ends a path that only the machine can take, if Options::drops_paths allows that.
struct Dropped {};

/// Ends the run of a process early.
struct Halt {};

class Executor {
public:
    struct Options {
        bool is_time_zero = false;
        bool is_clocked = false;
        bool stores_z = true;
        /// Whether a path ends, and counts for nothing, where it would do more than to compute and to assign registers.
        bool drops_paths = false;
        std::uint64_t most_turns = 0; ///< Of all its loops together.
    };

    Executor(const Module& module, Terms& terms, Surroundings& surroundings, Diagnostics& diagnostics, Options options);

    /// Runs a function that has no arguments to its end, or to the first error that leaves no way on. Throws Declined.
    void run(std::uint32_t function);
    /// The same from within Surroundings::act(), on the path that has come there.
    void run_nested(std::uint32_t function) { call(function, {}, {}); }
    /// One bit: whether the process takes a path that has been dropped. If all have been, run() throws Dropped.
    Term dropped() const { return dropped_; }
    /// Whether it has so far only read.
    bool is_at_start() const { return is_at_start_; }
    void
    for_each_write(const std::function<void(std::uint32_t variable, bool is_deferred, const Segment&)>& visit) const;

private:
    /// A Place, evaluated.
    struct Location {
        const Shape* shape = nullptr;
        std::uint32_t index = 0; ///< Of a variable, or the region of a local.
        bool is_local = false;
        std::vector<Select> path;
    };
    struct Frame {
        const Function& function;
        std::span<const Value> arguments;
        std::span<const Location> references;
        std::uint32_t first_region = 0;
        std::vector<Value> values;
        std::map<BlockId, std::vector<Path>> waiting;
    };

    // executor.cpp
    void call(std::uint32_t function, std::span<const Value> arguments, std::span<const Location> references);
    /// Whether it may go on to the block's exit.
    bool run_block(Frame& frame, BlockId at);
    bool is_plain(const Frame& frame, const Instruction& instruction) const;
    /// The next block, or nothing if the path has been divided among those that are waiting.
    std::optional<BlockId> leave(Frame& frame, const Exit& exit);
    std::optional<BlockId> branch(Frame& frame, const Exit& exit);
    void count_turn(bool is_conditional);
    Value execute(Frame& frame, const Instruction& instruction);
    Value act(Frame& frame, const Instruction& instruction);
    void refuse(const Origin& origin, std::string text);

    // accesses.cpp
    Location locate(const Frame& frame, std::uint32_t place) const;
    void add_selects(const Frame& frame, std::span<const Step> steps, std::vector<Select>& path) const;
    Region region(const Location& location, bool is_deferred) const;
    Value before(const Region& region, std::uint64_t offset, std::uint32_t width, bool is_partial);
    bool is_memory(const Location& location) const;
    Value load(const Location& location, const Instruction& instruction);
    Value load_memory(const Location& location, Surroundings::View view);
    void store(const Location& location, Value value, bool is_deferred);
    void store_memory(const Location& location, const Value& value, bool is_deferred);
    void store_entry(const Location& location, const Term& entry, std::vector<PartWrite> parts, bool is_deferred);
    void load_file(const Frame& frame, const Instruction& instruction);

    const Module& module_;
    Terms& terms_;
    Surroundings& surroundings_;
    Diagnostics& diagnostics_;
    Options options_;
    Values values_;
    Selects selects_;
    Assignments assignments_;
    Paths paths_;

    Path path_;
    Term dropped_ = never;
    std::vector<Value> results_;
    std::map<std::pair<std::uint32_t, std::uint32_t>, std::uint32_t> first_regions_; ///< By function and depth.
    std::uint32_t next_region_;
    std::uint64_t first_work_;
    std::uint32_t depth_ = 0;
    std::uint64_t turns_ = 0;
    bool wants_z_ = false;
    bool is_at_start_ = true;
    bool has_refused_ = false;
};

} // namespace replay::process
