// The log of a GPU program. Its host code cannot be saved, so all that crosses between that code and the GPU is logged.
// An entry is a struct, and for some kinds a tail of bytes. A *call* is something that the program did, and must do
// again when it is resumed. The other entries are facts about the call before or after them.
//
// The stand-in compiles this file too, and run files store these structs as they are.
#pragma once

#include "support/error.hpp"

#include <array>
#include <compare>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace replay::program {

enum class Kind : std::uint32_t {
    launch,   ///< Launch, and the bytes of its arguments, or of those nodes of a graph whose structs are new.
    allocate, ///< Region.
    release,  ///< Region.
    upload,   ///< Transfer, and its bytes if they are few and some word of them looks like an address of the host.
    download, ///< Transfer. `data` entries follow.
    change,   ///< Transfer: a copy within the device, a fill, or an edit of a graph.
    timer,    ///< Answer: the time between two events.
    room,     ///< Answer: the free and the total memory.
    turn,     ///< Answer: a call whose result depends on the order of the threads' calls, as a new handle does.
    poll,     ///< Answer: whether a stream or an event is done. A program may ask more or less often.

    device = 32, ///< The vendor, the device's name and its architecture, a line each.
    kernel,      ///< KernelHead, its Parameters and its mangled name.
    variable,    ///< Region, and its name.
    data,        ///< Bytes.
    state,       ///< State, and a RegionDigest for each region that is not all zeros, before the next call.
    effect,      ///< Effect of the launch before, and values.
    limit,       ///< Why the run cannot be resumed, as words that follow "the program".
    printed,     ///< Which of the program's waits since its last call shows it, from 1, and what kernels have printed.
    reworded,    ///< Reworded.
    in_place,    ///< InPlace, for the launches from here on.
    pageable,    ///< Zones of the host's memory that is not pinned, whose addresses may be on the device from here on.

    // Only between the stand-in and `replay`. See hosts/program/channel.hpp.
    site = 64, ///< A launch's number and its call stack.
    member,    ///< ChangedMember of the launch before. Its attempts 1 and 2 have the recorded bytes and its own.
    checkpoint,
    mismatch,
    failure,
    clear,
    restore,
    rehearse,
    doubt,
    restored,
    end,
    compile,
    examine,
    follow,
};

constexpr bool is_call(Kind kind) { return kind < Kind::device; }

/// How every call starts.
struct Call {
    std::uint32_t thread = 0; ///< The same in every run: it is made of the thread's place among its parent's children.
    std::int32_t result = 0;
    std::uint64_t identity = 0; ///< A digest of all that must be the same when the call is made again.
};

/// Its identity leaves out structs that are passed by value, since their padding holds whatever the stack did.
struct Launch {
    Call call;
    std::uint64_t kernel = 0;
    std::uint64_t code = 0;               ///< A digest of the kernel's machine code, or 0.
    std::array<std::uint32_t, 7> shape{}; ///< The grid, the block, and the bytes of shared memory.
    /// For a graph: whether a resumed program gave its nodes other bytes than the log has, while it was skipping.
    std::uint32_t has_other_nodes = 0;
};

struct KernelHead {
    std::uint64_t id = 0;
    std::uint64_t parameters = 0;
};

struct Parameter {
    std::uint32_t offset = 0;
    std::uint32_t size = 0;
};

/// An allocation or a variable. A variable's `call.identity` is `initial` without the words that look like addresses.
struct Region {
    static constexpr std::uint64_t named = std::uint64_t{1} << 63;

    Call call;
    std::uint64_t key = 0; ///< Allocations count from 1. A variable has `named`, and a digest of its name.
    std::uint64_t address = 0;
    std::uint64_t size = 0;
    std::uint64_t initial = 0; ///< The digest of a variable as it was loaded. For an allocation, 1 if memory ran out.
};

struct Place {
    std::uint64_t region = 0; ///< 0 for the host.
    std::uint64_t offset = 0;

    auto operator<=>(const Place&) const = default;
};

struct Transfer {
    Call call;
    Place to;
    Place from;
    std::uint64_t size = 0;
    std::uint64_t content = 0;   ///< The digest of what crossed, or the value of a fill.
    std::uint64_t placeless = 0; ///< For an upload, the same with each pointer as an offset in its region.
};

/// A resumed program has uploaded another word than the recorded one, which has had no effect so far. From here on the
/// memory holds its own.
struct Reworded {
    Place place;
    std::uint64_t was = 0;
    std::uint64_t now = 0;
};

/// The host's memory that kernels can read with no copy. It is all zeros while there is none.
struct InPlace {
    static constexpr std::uint64_t unknown = 1;

    std::uint64_t namings = 0; ///< It changes when they can reach more of it.
    std::uint64_t digest = 0;

    bool operator==(const InPlace&) const = default;
};

struct Answer {
    Call call;
    std::array<std::uint64_t, 2> values{};
};

struct State {
    std::uint32_t is_checkpoint = 0;
    std::uint32_t is_probe = 0; ///< If so, the next call is a launch, and all its effects follow that.
};

struct RegionDigest {
    std::uint64_t key = 0;
    std::uint64_t digest = 0;
};

/// What a launch changed in one *buffer*: the part of a region from a pointer among its arguments up to the next.
/// The offsets after `buffer` count bytes from there.
struct Effect {
    static constexpr std::uint64_t none = UINT64_MAX;

    Place buffer;
    std::uint64_t first = 0;
    std::uint64_t end = 0;
    std::uint64_t digest = 0;       ///< Of the words that changed, and their places.
    std::uint64_t values_from = 0;  ///< Where the tail starts.
    std::uint64_t nonfinite = none; ///< The first NaN or infinity that it wrote, if that was asked for.
    std::uint32_t argument = 0;     ///< From 1, or 0 if none points here.
    std::uint32_t attempt = 0;      ///< Above 0 for a repetition of the launch that gave another result.
};

/// Four bytes of a struct among a launch's arguments, which are not as recorded and change its result.
struct ChangedMember {
    std::uint64_t offset = 0;
    std::array<std::uint64_t, 2> words{}; ///< The aligned words that hold them: the recorded one, and the program's.
};

/// Memory is scanned and saved in chunks, and those that are all zeros are left out.
inline constexpr std::uint64_t chunk_bytes = 256 << 10;

struct Chunk {
    Place place;
    std::uint32_t size = 0;
    std::uint32_t has_changed = 0; ///< Since the checkpoint before.
};

template <typename T>
    requires std::has_unique_object_representations_v<T>
std::string_view raw(const T& value) {
    return {reinterpret_cast<const char*>(&value), sizeof value};
}

template <typename T>
std::string_view raw(const std::vector<T>& values) {
    return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)};
}

/// Takes values from the front of bytes that may come from anywhere.
class Cursor {
public:
    explicit Cursor(std::string_view bytes) : rest_(bytes) {}

    std::string_view rest() const { return rest_; }
    std::string_view bytes(std::uint64_t count) {
        if (count > rest_.size()) throw Error("an entry of the program's log is cut short");
        const std::string_view taken = rest_.substr(0, count);
        rest_.remove_prefix(count);
        return taken;
    }
    template <typename T>
    T take() {
        T value;
        std::memcpy(&value, bytes(sizeof value).data(), sizeof value);
        return value;
    }
    template <typename T>
    std::vector<T> take(std::uint64_t count) {
        std::vector<T> values;
        while (values.size() < count) values.push_back(take<T>());
        return values;
    }
    template <typename T>
    std::vector<T> take_all() {
        return take<T>(rest_.size() / sizeof(T));
    }

private:
    std::string_view rest_;
};

struct Entry {
    Kind kind = Kind::end;
    std::string bytes;

    template <typename T>
    T head() const {
        return Cursor(bytes).take<T>();
    }
    template <typename T>
    std::string_view tail() const {
        Cursor cursor(bytes);
        cursor.take<T>();
        return cursor.rest();
    }
};

/// Whether a word lies where Linux puts a process's heap, libraries and stacks, which differs from run to run.
constexpr bool is_host_address(std::uint64_t word) { return word >> 40 >= 0x55 && word >> 40 <= 0x7f; }

/// The aligned word of some arguments that holds this byte. Bytes past their end are zeros.
inline std::uint64_t word_at(std::string_view arguments, std::size_t offset) {
    std::uint64_t word = 0;
    if (offset / 8 * 8 < arguments.size()) arguments.copy(reinterpret_cast<char*>(&word), 8, offset / 8 * 8);
    return word;
}

} // namespace replay::program
