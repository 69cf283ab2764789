// The process IR: what a Verilog design says, with names looked up, parameters applied and every width explicit.
//
// There is one Module for each distinct module body. All behaviour in it is a Process: a block, a continuous
// assignment, a gate or a port connection. A process runs a Function, which is basic blocks of typed instructions.
// Nothing here depends on how it will be run, so x and z, `===`, `if` against `?:`, delays and waits are all kept.
//
//     always @(posedge clk)      0: %0 = load clk             wait posedge %0 -> 1
//       if (en) q <= q + 1;      1: %1 = load en              branch %1 -> 2, else 3
//                                2: %2 = load q; %3 = constant 1; %4 = operate add %2 %3; defer q, %4     jump 3
//                                3:                           again
//
// Blocks are in source order. So every edge leads forward, except the one that closes a loop, which leaves the last
// block of that loop. A value is used only in blocks that its own block dominates, and never outside its loop.
#pragma once

#include "design/machine/builtins.hpp"
#include "design/netlist/boundary.hpp"
#include "design/netlist/netlist.hpp"

namespace replay::process {

using ValueId = std::uint32_t; ///< Index into Function::instructions.
using BlockId = std::uint32_t;

/// `value` is 0 where a bit is x or z. `x` and `z` are empty if no bit is.
struct Constant {
    Bits value;
    Bits x;
    Bits z;
};

/// The way from one instance to another: up to an ancestor, and then down by indices into Module::children.
struct Route {
    bool to_packages = false;
    std::uint32_t up = 0;
    std::vector<std::uint32_t> down;
};

/// Any type is one run of bits, in which the right bound of each dimension is the least significant. A string or a
/// container is a handle of 32 bits there, which starts on a word, and is 0 while it is empty.
struct Shape {
    std::vector<Dimension> unpacked; ///< The outermost first.
    std::uint32_t element_width = 0; ///< Of what lies within all of those.

    static std::uint32_t count(const Dimension& range) {
        return static_cast<std::uint32_t>(std::abs(std::int64_t{range.left} - range.right) + 1);
    }
    std::uint64_t elements() const {
        std::uint64_t total = 1;
        for (const Dimension& range : unpacked) total *= count(range);
        return total;
    }
    std::uint64_t width() const { return elements() * element_width; }
    /// As a memory, an array has an entry for each index of its first dimension.
    std::uint32_t depth() const { return count(unpacked[0]); }
    std::uint32_t entry_width() const { return static_cast<std::uint32_t>(width() / depth()); }
};

enum class NetKind : std::uint8_t { none, wire, wired_and, wired_or, trireg };

/// The weakest first. A top-level inout's value from outside gives way to the design's own drivers, but not to pulls.
enum class Strength : std::uint8_t { high_impedance, small, medium, weak, large, pull, outside, strong, supply };

/// A net or a static variable.
struct Variable {
    std::string name; ///< Below its module.
    Origin origin;
    Shape shape;
    NetKind net = NetKind::none;
    Strength charge = Strength::medium; ///< Of a trireg.
    // Of an element, as for a Signal.
    BitNumbering numbering;
    bool is_signed = false;
    std::vector<Dimension> packed;
    TypeRef type;
    std::optional<std::uint32_t> start; ///< Index into Module::constants: each element's value, unless that is all x.

    bool has_handles = false;
    bool is_event = false; ///< Only the machine can wait for it.
    bool is_port = false;
    bool is_scratch = false; ///< Declared in a block, or counts a loop. It matters only if a value left in it is read.
    bool in_subroutine = false;
    bool in_module = true; ///< As opposed to an interface or a package.
    /// If set, this only stands for the variable `target` of the module there, and has no more than its shape.
    std::optional<Route> elsewhere;
    std::uint32_t target = 0;
};

/// Selects `length` of `count` elements. The first has the number `index + bias`, counted from the lower bound.
struct Step {
    /// The last two go through a handle, to the one element of `stride` bits that `index` gives.
    enum class Kind : std::uint8_t { fixed, element, entry };
    std::optional<ValueId> index;
    bool is_signed = false;
    std::int64_t bias = 0;
    std::uint32_t count = 0;
    std::uint32_t length = 1;
    std::uint64_t stride = 1; ///< An element's bits.
    bool ascending = false;   ///< The lower bound is the most significant.
    Kind kind = Kind::fixed;
    std::uint32_t key = 0; ///< For an entry, as Builtin::entry takes it.
};

/// What can be read or assigned. Outside its bounds it reads as x and ignores writes.
struct Place {
    enum class Root : std::uint8_t {
        variable,  ///< Index into Module::variables.
        local,     ///< Index into Function::locals.
        reference, ///< The caller's place for the n-th `ref` argument.
    };
    Root root = Root::variable;
    std::uint32_t index = 0;
    std::vector<Step> steps;
};

/// Which bits a comparison of four-state values leaves out.
enum class Match : std::uint8_t {
    identical, ///< None, as `===`.
    label,     ///< None, as `case`.
    ignore_z,  ///< `casez`.
    ignore_xz, ///< `casex`.
    wildcard,  ///< Those that are x or z on the right, as `==?`.
};

/// Operands are in brackets. "Place", "message" and so on mean the one that Instruction::index names.
enum class Code : std::uint8_t {
    constant,   ///< Of the module.
    load,       ///< From the place.
    sample,     ///< The same, as it was before the process woke. Within a strobe, it is a plain load.
    store,      ///< (value) to the place.
    defer,      ///< (value, delay in Module::delay_unit if any): a nonblocking store.
    select,     ///< (value): the steps of the place, applied to it.
    concat,     ///< (parts...), the least significant first.
    replicate,  ///< (value)
    resize,     ///< (value), extended with its sign if `is_signed`.
    two_state,  ///< (value), with 0 for x and z.
    buffer,     ///< (value), with x for z.
    operate,    ///< (a) or (a, b): Instruction::op, from Op::bit_not to Op::parity.
    any,        ///< (value): one bit, its truth.
    power,      ///< (base, exponent). `is_signed` is of the base, and `index` is 1 for a signed exponent.
    match,      ///< (a, b): one bit, never x. `index` is a Match.
    choose,     ///< (condition, if true, if false), as `?:`.
    count_ones, ///< (value)
    ceil_log2,  ///< (value)
    is_unknown, ///< (value)
    time,       ///< In units of 10^index femtoseconds, or of the design's precision if that is `at_precision`.
    past,       ///< (value, gate) at the last edge of the process's clock. The text names it.
    attempt,    ///< (value): the same, but it starts at 0.
    after_edge, ///< (value) once the assignments of this edge have taken effect.
    argument,   ///< The n-th value that the caller passed.
    call,       ///< (arguments...), with the call.
    result,     ///< The n-th value that the last call gave.
    give,       ///< (values...) to the caller.
    print,      ///< (a value for each part that takes one...), with the message.
    format,     ///< The same, but the text is the result. With a width of 0, it is added to the machine's text.
    strobe,     ///< Calls the function once the time step has settled.
    load_file,  ///< (name, first address, last address), with the file.
    clear,      ///< One bit: whether it sets the place, a whole memory, to zeros, as `<=` does if `is_signed`.
    refuse,     ///< Stands for a construct that has no translation. The text says so, if it is ever reached.
    renew,      ///< Starts the life of the local that is the place. Threads that were forked keep the one before.

    // Only the machine runs the rest.
    builtin,      ///< (operands...): `index` is a machine::Builtin. Logic passes over one that `is_signed`.
    address,      ///< The place, for a builtin, in `place_bits`. `is_signed` if that may write there.
    scope,        ///< 64 bits: scope_key() of the message's scope.
    serve_export, ///< (token): calls Design::export_server.
    fork,         ///< (arguments...): a new thread makes the call. `is_signed` if it is the first of its statement.
    disable,      ///< Ends the block or task that is the message's scope, in whichever threads run it.
    disable_fork, ///< Ends the thread's descendants.
    force,        ///< With the override.
    release,      ///< The same, which has no source.
};

inline constexpr std::uint32_t at_precision = 100;
inline constexpr std::uint32_t place_bits = 256;

struct Instruction {
    Code code = Code::constant;
    Op op = Op::constant;
    bool is_signed = false;
    // Where a z in the result could go. Nothing else needs to know of one.
    bool is_stored = false;
    bool is_compared = false;
    std::uint32_t width = 0; ///< 0 if there is no result.
    std::uint32_t index = 0;
    std::vector<ValueId> operands;
    Origin origin;

    /// Whether it only moves the bits of these operands, so that a z among them stays one.
    std::span<const ValueId> wired() const {
        if (code == Code::choose) return std::span(operands).subspan(1);
        return code >= Code::select && code <= Code::resize ? std::span(operands) : std::span<const ValueId>();
    }
};

enum class Edge : std::uint8_t { change, rising, falling };

struct Event {
    ValueId value = 0;
    Edge edge = Edge::change;
    std::optional<ValueId> enable; ///< `iff`.
};

struct Exit {
    enum class Kind : std::uint8_t {
        /// To the target of the operand that is true, and otherwise to the last target. No two are true together.
        /// With no operands, it is a jump.
        branch,
        /// For one of the events. With none, for a change of anything that it reads from there on. With a 64-bit
        /// operand, so many times.
        wait,
        until, ///< Until its operand, which is worked out again whenever something that it reads changes, is true.
        delay, ///< For as many of Module::delay_unit as the operand says. With a `number`, that is never 0.
        join,  ///< Until `number` threads of the last fork statement have ended, or without one, all its children.
        yield, ///< Until the machine::Region `number` of this time step.
        again, ///< The process starts over.
        stop,
    };
    Kind kind = Kind::stop;
    std::vector<ValueId> operands;
    std::vector<BlockId> targets;
    std::vector<Event> events;
    Origin origin;
    /// The blocks from this one on do nothing but work out the events, or the condition.
    std::optional<BlockId> first;
    std::optional<std::uint32_t> number;
    /// A one-bit variable that a continuous process gives a condition, so that logic can watch for it in the machine's
    /// place. For `until` it is the operand. A wait for one event has no effect while it is false.
    std::optional<std::uint32_t> summary;

    bool suspends() const { return kind > Kind::branch && kind < Kind::again; }
};

/// The instructions up to `end`, from where those of the block before it end.
struct Block {
    ValueId end = 0;
    Exit exit;
};

struct Call {
    std::uint32_t function = 0;
    std::vector<std::uint32_t> references; ///< Indices into Function::places.
    bool is_detached = false;              ///< For a fork: the thread is nobody's child.
};

/// What `force` or a procedural `assign` does to some bits, which only constants select.
struct Override {
    std::uint32_t place = 0;
    std::uint32_t source = 0; ///< A variable as wide as the place, which a continuous process gives the value.
    bool is_assign = false;   ///< It gives way to a force, and `deassign` ends it.
    bool is_deposit = false;  ///< An assign to driven bits. It also ends when their driver changes.
};

/// A named block or a task in which a thread may be while another runs.
struct NamedScope {
    std::uint32_t message = 0; ///< Whose scope it is.
    BlockId first = 0;
    BlockId end = 0; ///< Where a thread goes on when it is disabled.
};

/// A $readmem statement.
struct FileLoad {
    std::uint32_t place = 0;
    std::vector<Step> dimensions; ///< Of that place. Each bias is the negated lower bound.
    bool is_hex = true;
};

struct Function {
    std::vector<Instruction> instructions;
    std::vector<Block> blocks; ///< The first is the entry, and only the last stops or starts over.
    std::vector<Place> places;
    std::vector<Call> calls;
    std::vector<FileLoad> files;
    std::vector<Shape> locals; ///< Automatic variables.
    std::vector<Override> overrides;
    std::vector<NamedScope> scopes;
};

/// Text, and then something to format.
struct MessagePart {
    enum class Kind : std::uint8_t {
        none,
        value, ///< By `specifier`.
        path,  ///< The message's scope, by `specifier`.
        time,  ///< A value in units of 10^exponent femtoseconds, as $timeformat says.
        fixed, ///< The same, in units of 10^unit femtoseconds with `decimals` digits after the point.
    };
    std::string text;
    Kind kind = Kind::none;
    std::string specifier;
    bool is_signed = false;
    std::uint32_t exponent = 0;
    std::uint32_t unit = 0;
    std::uint32_t decimals = 0;
    std::optional<std::uint32_t> columns;
};

struct Message {
    enum class Kind : std::uint8_t {
        print,
        warning, ///< From the simulator, such as of a `unique` violation.
        cover,   ///< It has no text. `reason` is its label.
    };
    Kind kind = Kind::print;
    std::vector<MessagePart> parts;
    Ending ending = Ending::none;
    bool halts = false; ///< Whether the process goes no further.
    std::string reason;
    Route route;       ///< To the instance of the statement,
    std::string scope; ///< and its scope within that.
};

struct Process {
    enum class Kind : std::uint8_t {
        initializer, ///< Of a declaration. It runs before every initial block.
        initial,
        always,        ///< It has its own waits.
        combinational, ///< It runs whenever something that it reads changes.
        continuous,    ///< The same, and it drives nets.
        final,
    };
    Kind kind = Kind::always;
    std::uint32_t function = 0;
    Origin origin;
    Strength zero = Strength::strong;
    Strength one = Strength::strong;
    std::optional<std::uint32_t> passes;     ///< Index into Module::switches.
    std::vector<std::uint32_t> reset_arrays; ///< The arrays that an asynchronous control loads.
    bool in_program = false;
    bool lists_more = false;   ///< Its `@*` stands for variables that only branches with no translation read, too.
    bool is_primitive = false; ///< It keeps a primitive's state. Its `defer` is a store where that could be told.
    /// Of a continuous process that only copies a variable after a delay: the function that does so, as an `always`
    /// block would. `function` then leaves the delay out, for where nothing can observe it.
    std::optional<std::uint32_t> timed;
    std::optional<std::uint64_t> longest_delay; ///< Of that function, if it is constant.
};

/// Bits of a variable.
struct Span {
    std::uint32_t variable = 0;
    std::uint64_t offset = 0;
    std::uint64_t width = 0;

    bool operator==(const Span&) const = default;
};

/// Says that a continuous process, which copies one bit of a net, stands for more than its code can tell.
struct Switch {
    enum class Kind : std::uint8_t {
        one_way, ///< It passes on the strength too.
        two_way, ///< The same, and another does so in the other direction.
        delayed, ///< It should pass on the strength, but has only its own.
        probe,   ///< It gives the letters of `%v`.
    };
    static constexpr std::uint32_t text_bits = 24;

    Kind kind = Kind::one_way;
    Span from;
    std::uint32_t is_on = 0; ///< A variable.
    bool is_resistive = false;
};

/// Two names for the same bits, as a port makes of two nets.
struct Alias {
    Span inner;
    Span outer;
};

struct Child {
    std::string name;
    std::uint32_t module = 0;
    Origin origin;
    std::uint32_t processes_before = 0; ///< Those of its parent that come earlier in the source.
};

struct Module {
    std::string name;
    std::vector<Variable> variables;
    std::vector<Constant> constants;
    std::vector<std::string> texts;
    std::vector<Message> messages;
    std::vector<Function> functions;
    std::vector<Process> processes;
    std::vector<Alias> aliases;
    std::vector<Switch> switches;
    std::vector<Child> children;
    std::map<std::string, std::string> settings; ///< The string parameters of a built-in module.
    /// In femtoseconds: the finest precision of all sources. 64 bits of femtoseconds would be only five hours.
    std::uint64_t delay_unit = 1;

    /// Nothing if that many do not fit.
    std::optional<std::uint64_t> femtoseconds(std::optional<std::uint64_t> delay) const {
        return delay && *delay <= UINT64_MAX / delay_unit ? std::optional(*delay * delay_unit) : std::nullopt;
    }
};

enum class Direction : std::uint8_t { input, output, inout };

struct TopPort {
    std::uint32_t variable = 0;
    Direction direction = Direction::input;
};

/// As $timeformat sets it.
struct TimeFormat {
    std::uint32_t exponent = 0;
    std::uint32_t decimals = 0;
    std::string suffix;
    std::uint32_t columns = 20;

    bool operator==(const TimeFormat&) const = default;
};

struct Design {
    /// The first holds the variables of packages.
    std::vector<Module> modules;
    std::uint32_t top = 0;       ///< If there are several roots, it has no name, and they are its children.
    std::vector<TopPort> ports;  ///< In the order of their names.
    std::uint32_t precision = 0; ///< The finest of any module, as a power of ten of femtoseconds.
    std::optional<TimeFormat> time_format;
    bool time_format_varies = false; ///< If so, only the machine can print a time.
    Boundary boundary;               ///< Linking adds its scopes.
    /// The function of the first root that receives the key of an export, and calls that.
    std::optional<std::uint32_t> export_server;
    // As in a Netlist. The scope of every Origin here is 0.
    std::vector<std::string> files{""};
    std::map<std::pair<std::uint32_t, std::uint32_t>, std::string> lines;
};

/// Time is then the harness's, so nothing is known of it.
inline bool has_harness(const Design& design) { return design.boundary.setup.driver == HostDriver::harness; }
/// It may read anything at any time.
inline bool has_vpi(const Design& design) { return design.boundary.setup.driver == HostDriver::vpi; }

constexpr std::uint64_t power_of_ten(std::uint32_t exponent) {
    return exponent == 0 ? 1 : 10 * power_of_ten(exponent - 1);
}

/// "a.b", or either alone if the other is empty.
inline std::string join_path(const std::string& outer, std::string_view inner) {
    return outer + (outer.empty() || inner.empty() ? "" : ".") + std::string(inner);
}

} // namespace replay::process
