// What a design knows of the host code round it: DPI functions, a C++ harness, or a VPI testbench.
// docs/internals/host-code.md says how the two sides talk, and how that is logged.
#pragma once

#include "state/image/host_driver.hpp"

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace replay {

/// A type as C sees it is a row of these, each before the types within it. Design files store the kinds: only append.
struct DpiType {
    enum class Kind : std::uint32_t {
        none,
        signed_integer, ///< Of `size` bits: 8, 16, 32 or 64, as is the next.
        unsigned_integer,
        real,
        shortreal,
        chandle,
        string,
        bit,
        logic,
        bit_vector, ///< Of `size` bits, as is the next. In an open array, 0 stands for the width that the call gives.
        logic_vector,
        array,      ///< Of `size` elements of the next type.
        structure,  ///< Of the next `size` types.
        open_array, ///< Of `size` unpacked dimensions of the next type. Only a whole argument is one.
    };
    Kind kind = Kind::none;
    std::uint32_t size = 0;

    bool operator==(const DpiType&) const = default;
};
using DpiTypes = std::span<const DpiType>;

/// The rows of the first type. Empty if they are not valid.
DpiTypes first_type(DpiTypes rows);

struct DpiArgument {
    std::vector<DpiType> type;
    bool is_read = true; ///< By the callee: an input or an inout.
    bool is_written = false;

    bool operator==(const DpiArgument&) const = default;
};

struct DpiRoutine {
    std::string name; ///< In C.
    bool is_export = false;
    bool is_task = false;
    bool is_context = false;
    DpiType result;
    std::vector<DpiArgument> arguments;

    /// Stands for it in the log. It follows only from the above, so an edited design has the same.
    std::uint64_t key() const;
};

/// The same for a scope, by its hierarchical name,
std::uint64_t scope_key(std::string_view scope);
/// and for an export of that scope.
std::uint64_t export_key(const DpiRoutine& routine, std::string_view scope);

/// The first two words of a message to the host are the key of an import, or one of these.
namespace host_message {
inline constexpr std::uint64_t returned = 1; ///< From an export. The token of its caller follows, and then its results.
inline constexpr std::uint64_t request = 2;  ///< The design has seen that a harness wants to call an export.
} // namespace host_message

/// The first word of a reply to those is the token of an import that calls an export, or one of these.
namespace host_reply {
inline constexpr std::uint32_t done = 0;
inline constexpr std::uint32_t unused = UINT32_MAX - 2;
inline constexpr std::uint32_t finish = UINT32_MAX - 1; ///< The code has called exit(0),
inline constexpr std::uint32_t failure = UINT32_MAX;    ///< or with another status.
} // namespace host_reply

/// Where a harness has a port, in its block of inputs or of outputs.
struct HarnessPin {
    std::string name;
    std::uint32_t width = 0;
    std::uint32_t offset = 0; ///< In bytes.

    /// Those of the smallest integer that holds it, or of whole words beyond 64 bits.
    std::uint32_t bytes() const;
};

/// Inputs that a design gets only under a harness, and only if it needs them.
inline constexpr std::string_view final_pin = "$host.final";     ///< Its rise runs the final blocks, and ends it.
inline constexpr std::string_view end_pin = "$host.end";         ///< It has this one if it has none of those.
inline constexpr std::string_view request_pin = "$host.request"; ///< Each change sends host_message::request.

/// Something that a VPI testbench can do to `count` neighbouring parts of a variable or a net.
struct VpiSlot {
    /// Design files store these numbers: only append.
    enum class Access : std::uint8_t { watch, write, write_string, force };
    std::string name; ///< As a Signal's.
    Access access = Access::watch;
    std::uint64_t offset = 0; ///< In bits, as is the next. A watch is of the whole, and has neither.
    std::uint32_t width = 0;
    std::uint32_t count = 0;

    bool operator==(const VpiSlot&) const = default;
};

/// All of the host's side that decides how sources are compiled. Sources that stand in for a run's design take its.
struct HostSetup {
    HostDriver driver = HostDriver::none;
    /// Of a harness. If there are any, the design takes these and no others.
    std::vector<HarnessPin> inputs;
    /// Of a VPI testbench. The log names these by their numbers. If there are none, the front end picks some.
    std::vector<VpiSlot> reach;
    std::string timescale; ///< Of sources that have none, such as "1ns/1ps". It may be empty.
    // The host's build has given these, so the user need not know them. They stand in for those that Sources lack.
    std::string top;
    std::map<std::string, std::string> defines;
    std::map<std::string, std::string> parameters;
    std::vector<std::string> folders; ///< Of modules and include files. Only those within the current one count.

    /// A build that runs a testbench with no driver gives a timescale.
    bool is_from_build() const { return driver != HostDriver::none || !timescale.empty(); }
};

/// Whether a HostSetup may hold this name or value. It may be a stranger's, so it must spell no code, and no path that
/// leaves the current folder.
bool is_plain_setting(std::string_view text);

struct Boundary {
    struct Export {
        std::uint32_t routine = 0;
        std::string scope;
    };

    HostSetup setup;
    std::vector<DpiRoutine> routines; ///< The imports that statements call, and all exports.
    std::vector<std::string> scopes;  ///< Of the context imports that can be called.
    std::vector<Export> exports;      ///< Those that can be called.
    std::vector<HarnessPin> outputs;
    std::uint32_t precision = 0; ///< The unit of a harness's time, as a power of ten of femtoseconds.
    std::uint32_t unit = 0;      ///< The same for the top module's unit of time.
};

/// An unpacked array that is no memory has a signal for each element, and as a port a pin: "a[1][0]".
struct IndexedName {
    std::string_view array;
    std::vector<std::int64_t> indices;

    auto operator<=>(const IndexedName&) const = default;
};
IndexedName split_indices(std::string_view name);

/// The words of a block with these pins.
std::uint32_t block_words(std::span<const HarnessPin> pins);

/// An entry of the stream of a harness's inputs. It holds for its cycle and for every second one after that, up to the
/// next entry for those, so a clock that merely turns takes none.
namespace harness_word {
inline constexpr std::uint32_t stamp = 0; ///< Twice the cycle, plus one.
inline constexpr std::uint32_t time = 1;  ///< Two words, in ticks, as is the next. It is for cycles 0 and 1,
inline constexpr std::uint32_t step = 3;  ///< and grows by this in two cycles.
inline constexpr std::uint32_t inputs = 5;
} // namespace harness_word

/// Whether all that it holds is in range, and each name of a routine is one of C.
bool is_valid(const Boundary& boundary);

} // namespace replay
