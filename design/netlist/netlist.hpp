// The word-level netlist: a whole simulation, with its clocks, inputs and peripherals, as plain data.
//
// While it is being built, cells may come in any order and form loops through Op::wire. A finished netlist has no
// wires, and every cell's arguments come before it. It keeps dead logic: each user takes the cones that it needs.
//
// A cycle does this:
//   1. Every Input takes its value, all at once. Settle.
//   2. The outputs are added to the history.
//   3. At each time within the cycle at which clocks change, they do so at once. Settle.
// To settle is to repeat this round until it changes nothing:
//   a. Go through the latches in order, each transparent one taking its data, until a pass changes nothing.
//   b. Find the triggers whose net has an edge since the last round. Read the data of their flops, writes, emits and
//      tallies, and of every asynchronous load that is active.
//   c. Commit all that was read.
// In the first round after clocks change, b comes before a, so a flop sees a latch as it was before the edge.
// If something never settles, the instance fails there, and its registers go back to the start of that cycle.
//
// A design may also have Processes. runtime/interp/time_steps.cpp then defines its cycle.
#pragma once

#include "design/machine/bytecode.hpp"
#include "state/image/layout.hpp"
#include "state/image/live_link.hpp"
#include "state/image/ring_entries.hpp"
#include "state/image/tables.hpp"
#include "support/bits.hpp"

#include "state/image/invocation.hpp"
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace replay {

struct Boundary;

/// The value that a cell drives: an index into Netlist::cells.
enum class NetId : std::uint32_t {};
constexpr std::uint32_t index_of(NetId net) { return static_cast<std::uint32_t>(net); }

/// Arguments have the cell's own width unless noted. No width is zero. Design files store these numbers: only append.
enum class Op : std::uint8_t {
    constant,    ///< Netlist::constants[index].
    state,       ///< Netlist::registers[index], whole.
    cycle,       ///< 64 bits: this cycle's number. Like an input, it holds until the next cycle starts.
    seed,        ///< 64 bits.
    instance,    ///< 64 bits: the global instance number.
    time,        ///< 64 bits: now, in ticks.
    read,        ///< (entry of any width, counted from 0) of Netlist::memories[index]; 0 when out of range.
    receive,     ///< (32-bit position) in Netlist::input_rings[index]: the payload, and above it a 1. All zero if there
                 ///< is no such entry, or if its cycle is still to come. A flop that holds the position steps by one.
                 ///< For a stream, (64-bit register): its words from that position on, or zeros beyond its end.
    slice,       ///< (a of any width), from bit `index` up. It lies within a.
    concat,      ///< (parts of any width...), the least significant first.
    sign_extend, ///< (a, narrower).
    bit_not,     ///< (a)
    bit_and,     ///< (a, b), as are all down to signed_remainder.
    bit_or,
    bit_xor,
    add,
    subtract,
    multiply,
    divide, ///< Dividing by zero gives 0, here and in the next three.
    remainder,
    signed_divide, ///< Truncates; the most negative number over -1 wraps.
    signed_remainder,
    shift_left,         ///< (a, unsigned count of any width), as are the next two.
    shift_right,        ///< Fills with zeros.
    signed_shift_right, ///< Fills with the sign.
    equal,              ///< One bit, from (a, b) of one width, as are the next two.
    less,
    signed_less,
    parity, ///< One bit, from (a of any width).
    mux,    ///< (one-bit select, value if 0, value if 1).
    wire,   ///< (a), or no argument while undriven. Only while building.
};

/// Where something was written. The zero value means unknown.
struct Origin {
    std::uint32_t scope = 0; ///< Index into Netlist::scopes.
    std::uint32_t file = 0;  ///< Index into Netlist::files.
    std::uint32_t line = 0;
};

struct Scope {
    std::string path; ///< Dotted, below the top module, whose own path is empty.
    std::string module;
    Origin origin; ///< Where it is instantiated.
};

struct Cell {
    Op op = Op::constant;
    std::uint32_t width = 0;
    std::uint32_t index = 0;
    std::vector<NetId> args;
    Origin origin;
};

/// A name for a net. Registers and ports have one too.
struct Signal {
    std::string name;
    NetId net{};
    BitNumbering numbering;
    Origin origin;
    // As declared. They give names their meaning, and have no part in a simulation.
    bool is_signed = false;
    std::vector<Dimension> dimensions; ///< The outermost first. Without any, `numbering` counts.
    TypeRef type;
};

/// Named state. Its bits are driven by flops, latches, an Input or a Clock, each bit by one at most.
struct Register {
    std::string name;
    Bits initial; ///< Gives the width.
    Bits defined; ///< The bits of `initial` that hold; the others follow `--init`.
    BitNumbering numbering;
    Origin origin;
};

/// The bits of a register from `offset` up, as many as the data that drives them has.
struct Target {
    std::uint32_t reg = 0;
    std::uint32_t offset = 0;
};

/// An edge of a one-bit net.
struct Trigger {
    NetId net{};
    bool rising = true;
};

/// While `active` is 1 the flop holds `value`.
struct AsyncLoad {
    NetId active{};
    NetId value{};
};

struct Flop {
    Target target;
    Trigger trigger;
    NetId data{};
    std::vector<AsyncLoad> loads; ///< The first active one wins, also over the trigger.
};

/// Transparent while `enable` is 1. A true combinational loop is cut by a latch that is always enabled.
struct Latch {
    Target target;
    NetId enable{};
    NetId data{};
};

struct WritePort {
    Trigger trigger;
    NetId entry{}; ///< Of any width, counted from 0. Out of range, nothing is written.
    NetId data{};
    NetId mask{}; ///< One enable for each bit.
};

/// Initial contents that start at some word of a memory.
struct MemoryPiece {
    std::uint64_t first_word = 0;
    std::vector<Word> initial;
    std::vector<Word> defined;
};

/// A memory that is not state is no part of the image, and its undefined bits are 0.
struct Memory {
    std::string name;
    std::uint32_t width = 0;
    std::uint64_t depth = 0;
    std::int64_t base = 0; ///< The source's address for entry 0.
    /// Packed as in an image (entry_stride). Either may be shorter than the memory: the rest is undefined.
    std::vector<Word> initial;
    std::vector<Word> defined;
    std::vector<WritePort> writes; ///< Within one round a later port wins.
    Origin origin;
    // Of an entry, as for a Signal. With unpacked dimensions, the sign is that of their elements.
    bool is_signed = false;
    std::vector<Dimension> dimensions;
    TypeRef type;
    /// Whether it costs only the pages in use. See state/image/sparse_memory.hpp. Only such a memory has the next two.
    bool is_sparse = false;
    bool is_cleared = false;         ///< Whether its undefined bits are 0, whatever `--init` says.
    std::vector<MemoryPiece> pieces; ///< Further contents, beyond `initial`, rising and apart.
    bool is_variable = false;        ///< Whether the process machine reads or writes it.

    bool is_state() const { return is_sparse || is_variable || !writes.empty(); }
};

/// How a ring's entries are shown. Design files store these numbers: only append.
enum class RingKind : std::uint8_t {
    text,     ///< Emit::format applied to the fields.
    uart,     ///< (8-bit data, framing error), shown as raw bytes.
    records,  ///< Any fields, shown as CSV.
    bytes,    ///< (8-bit data), shown as raw bytes.
    apb,      ///< (write, address, data, 2-bit response, byte strobes), shown as CSV.
    wishbone, ///< The same fields.
    flash,    ///< (4-bit event, 8-bit command, address), shown as CSV.
    files,    ///< What the process machine does to files.
};
inline constexpr RingKind last_ring_kind = RingKind::files;

struct Ring {
    std::string name;
    RingKind kind = RingKind::text;
    bool printed = false; ///< Whether it goes to standard output during a run.
};

/// What an emit does to its instance, which completes the cycle but emits nothing after that round.
enum class Ending : std::uint8_t { none, finish, failure };

/// One of the values in a payload, where the first is the least significant.
struct Field {
    std::string name;
    std::uint32_t width = 0;
    bool is_signed = false;
};

/// Appends an entry to a ring. Its index is the entries' site, and within a round sites fire in that order.
struct Emit {
    std::uint32_t ring = 0;
    Trigger trigger;
    NetId enable{};
    std::optional<NetId> payload;
    std::vector<Field> fields;
    std::string format; ///< For a text ring, in $display's language. It keys the history, so it holds no position.
    Ending ending = Ending::none;
    std::string reason; ///< For an ending: "$fatal", "assertion a_ready".
    Origin origin;
    /// In place of the trigger, it is looked at whenever the design has settled. It then fires if it is enabled, and
    /// has an ending, or its enable or payload changed other than through Op::time, or the run has just begun.
    bool when_settled = false;
    /// Only the process machine fires it, with finished text as in machine::text_word. It has no payload or fields.
    bool is_verbatim = false;
};

/// Counts its key once in a trace table. It fires when an emit with its trigger and enable would, and leaves no mark on
/// the image.
struct Tally {
    std::uint32_t table = 0;
    Trigger trigger;
    NetId enable{};
    NetId key{}; ///< As wide as the table's columns.
};

/// Two reserved names make one a stream of words instead, as state/file/stream.hpp has it.
struct InputRing {
    std::string name;
    std::uint32_t width = 0;
    std::vector<InputEntry> preset; ///< Known before the run, in order of cycle. Live entries follow them.
};

/// A register that takes `value` at the start of each cycle, and in the initial image.
struct Input {
    std::uint32_t reg = 0;
    NetId value{};
};

/// A one-bit register that starts low, first rises at `phase + half_period` ticks, and turns every half period.
struct Clock {
    std::uint32_t reg = 0;
    std::uint64_t half_period = 0;
    std::uint64_t phase = 0;
};

/// Signals that feed each other, kept for the message when they do not settle.
struct Loop {
    std::vector<std::uint32_t> registers;
    std::vector<std::uint32_t> signals;
};

/// A cover statement. Its index is its key in the table of cover points.
struct CoverPoint {
    std::string name;
    Origin origin;
};

/// A text that a peripheral's script waits for. It has come once the register, of at most 32 bits, has reached `count`.
struct ScriptWait {
    std::uint32_t reg = 0;
    std::uint32_t count = 0;
    std::string text;
};

/// The part of a design that is not logic: bytecode for the machine of docs/internals/machine.md, and its connections.
struct Processes {
    /// As the bytecode numbers them.
    struct Variable {
        enum class Home : std::uint8_t {
            own,       ///< From the address `index` of the machine's memory, each element on a word.
            registers, ///< From the register `index` on, one for each element, the least significant first.
            memory,
        };
        std::string name;
        Home home = Home::own;
        std::uint32_t index = 0;
        std::uint32_t width = 0; ///< Of an element.
        std::uint32_t count = 1;
        std::uint32_t watch = machine::none;
        bool is_reversed = false; ///< Whether a memory's entry 0 is the most significant element.
        bool has_handles = false;
    };
    /// A net that is copied into the machine's memory before each call.
    struct Input {
        NetId net{};
        std::uint32_t address = 0;
    };
    /// Calls the machine, and fires the watch, if the net has this edge while the gate is 1 and a thread waits.
    struct Sense {
        NetId net{}; ///< Of one bit, unless any change counts.
        machine::Edge edge{};
        NetId gate{};
        std::uint32_t watch = 0;
    };
    /// A register that takes a net's value whenever a time step is over.
    struct Sample {
        std::uint32_t reg = 0;
        NetId net{};
    };
    /// A thread that exists at time zero.
    struct Start {
        std::uint32_t function = 0;
        std::uint32_t flags = 0; ///< As for Code::fork.
    };

    std::vector<machine::Instruction> code;
    std::vector<Origin> origins;                  ///< Of each instruction.
    std::map<std::uint32_t, std::string> reasons; ///< For each Code::finish, as an Emit's.
    std::vector<machine::Function> functions;
    std::vector<machine::Operand> operands;
    std::vector<Word> constants;
    std::vector<machine::Scope> scopes;
    std::vector<Variable> variables;
    std::vector<Start> starts;
    std::vector<Input> inputs;
    std::vector<Sense> senses;
    std::vector<Sample> samples;
    /// If set, it is the machine's time, in place of the time at which the cycle stands.
    std::optional<NetId> time;

    /// Two memories of words. The first is dense and has whole pages. The second is sparse, cleared, and has twice
    /// machine::heap_limit.
    std::uint32_t memory = 0;
    std::uint32_t heap = 0;
    /// The first of those holds the fixed words and the senses' bits, then the watches, then own variables and fixed
    /// frames, and from `arena`, a multiple of 4, blocks.
    std::uint32_t watches = 0;
    std::uint32_t watch_count = 0;
    std::uint32_t arena = 0;

    // Verbatim emits.
    std::uint32_t display_site = 0;
    std::uint32_t warning_site = 0;
    std::uint32_t file_site = 0;

    std::uint32_t precision = 0; ///< As in machine::Tables, like the next two.
    bool runs_dry = false;
    bool watches_boxes = false;
    bool lasts = true;            ///< If not, all threads end at time zero, and engines need no machine.
    bool is_busy = false;         ///< Whether a thread is expected to run in nearly every cycle.
    bool clocks_are_late = false; ///< Whether clocks turn with nonblocking assignments.
};

struct Netlist {
    std::string top;
    std::uint64_t tick_femtoseconds = 1'000'000;
    std::vector<std::string> files{""};
    /// The text of the lines that origins name, by file and line, so that a report needs to open no source file.
    std::map<std::pair<std::uint32_t, std::uint32_t>, std::string> lines;
    std::string stimulus_stamp; ///< stamp_of() the VCD that drives the inputs, if one does.
    std::vector<Scope> scopes{Scope{}};

    std::vector<Cell> cells;
    std::vector<Bits> constants;
    std::vector<Signal> signals;

    std::vector<Register> registers;
    std::vector<Flop> flops;
    std::vector<Latch> latches; ///< Each after those that feed it, as far as loops allow.
    std::vector<Memory> memories;
    std::vector<Loop> loops;
    std::vector<CoverPoint> covers;

    std::vector<Clock> clocks; ///< At least one. The first has phase 0, and its period is a cycle.
    std::vector<Input> inputs;
    std::vector<std::uint32_t> outputs; ///< Indices into `signals`, in the order of their names.
    std::vector<Ring> rings;            ///< In the order of their names.
    std::vector<Emit> emits;
    std::vector<TableHeading> tables;
    std::vector<Tally> tallies;
    std::vector<InputRing> input_rings;
    std::vector<LiveLink> live_links;
    std::optional<Processes> processes;
    std::shared_ptr<const Boundary> boundary; ///< Null unless the design has host code.
    Invocation invocation;

    // For telling the user. They have no part in a simulation.
    std::vector<std::string> warnings;    ///< Of the compilation.
    std::vector<ScriptWait> script_waits; ///< Those of one script are in its order.
    Cycle end_of_dump = never;            ///< The first cycle that the VCD stimulus does not cover.

    /// Whether the process machine has a part after time zero.
    bool runs_processes() const { return processes && processes->lasts; }
    const Cell& cell(NetId net) const { return cells[index_of(net)]; }
    std::uint32_t width(NetId net) const { return cell(net).width; }
    SourceLine source(const Origin& origin) const {
        return origin.line == 0 ? SourceLine() : SourceLine{files[origin.file], origin.line};
    }
};

} // namespace replay
