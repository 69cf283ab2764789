// How the structs of kernels/device/*.hpp reach WGSL. A kernel gets its argument's bytes as they are, in a uniform
// buffer. A pointer's high word is the number of a buffer, which the driver binds, and its low word an offset in that.
#pragma once

#include "kernels/device/pages.hpp"
#include "kernels/device/tables.hpp"

#include <array>
#include <cstddef>
#include <span>
#include <string_view>
#include <utility>

namespace replay::kernels::wgsl {

struct Member {
    std::string_view name; ///< With a dot if it is nested.
    std::size_t offset;
    std::size_t size;
};

enum class Access : unsigned char { read, write, atomic };

struct Binding {
    std::string_view name;
    std::size_t pointer; ///< The offset of the member that says which buffer it is.
    Access access;
};

struct Job {
    std::span<const Member> members;
    std::span<const Binding> bindings;
    std::size_t size;
};

/// What the driver puts after the argument.
struct Dispatch {
    u32 first_block;
    u32 two; ///< No compiler can know its value.
};

/// The binding of the argument, and of a word that a thread sets if its loops were cut short. Job::bindings follow.
constexpr u32 argument_binding = 0;
constexpr u32 alarm_binding = 1;
constexpr u32 first_job_binding = 2;

/// Whether WGSL, with u32 for 4 bytes and vec2<u32> for 8, lays these out as C++ does `Struct`, with none left out.
template <typename Struct>
constexpr bool lies_as(std::span<const Member> members) {
    std::size_t end = 0;
    for (const Member& member : members) {
        if ((member.size != 4 && member.size != 8) || member.offset != end || end % member.size != 0) return false;
        end += member.size;
    }
    return end == sizeof(Struct) && end % 8 == 0;
}

#define MEMBER(name)                                                                                                   \
    Member { #name, offsetof(Struct, name), sizeof(std::declval<Struct>().name) }
#define MEMBERS(Type, list, ...)                                                                                       \
    inline constexpr auto list = [] {                                                                                  \
        using Struct = Type;                                                                                           \
        return std::array{__VA_ARGS__};                                                                                \
    }();                                                                                                               \
    static_assert(lies_as<Type>(list))

// NOLINTBEGIN(bugprone-sizeof-expression): pointers are among the members.
MEMBERS(Summary, summary_members, MEMBER(cycles), MEMBER(slowest), MEMBER(running), MEMBER(ring_used),
        MEMBER(tables_full), MEMBER(waiting), MEMBER(unfinished), MEMBER(paused));
MEMBERS(TableBuffer, table_members, MEMBER(records), MEMBER(used), MEMBER(counters), MEMBER(limit), MEMBER(room),
        MEMBER(segment_shift), MEMBER(copies));
MEMBERS(Dispatch, dispatch_members, MEMBER(first_block), MEMBER(two));
MEMBERS(Launch, launch_members, MEMBER(state), MEMBER(rom), MEMBER(inputs), MEMBER(stops), MEMBER(ring),
        MEMBER(summary), MEMBER(tallies.tables), MEMBER(tallies.cycles_left), MEMBER(tallies.continues), MEMBER(lanes),
        MEMBER(cycles), MEMBER(ring_limit), MEMBER(lane_words), MEMBER(turns), MEMBER(cycle_high));
MEMBERS(Transpose, transpose_members, MEMBER(state), MEMBER(images), MEMBER(to_state), MEMBER(first), MEMBER(count),
        MEMBER(image_words), MEMBER(lane_words));
MEMBERS(Pages, pages_members, MEMBER(state), MEMBER(keys), MEMBER(places), MEMBER(sizes), MEMBER(starts),
        MEMBER(packed), MEMBER(first_slot), MEMBER(end_slot), MEMBER(lanes), MEMBER(lane_words), MEMBER(image_words),
        MEMBER(head_words), MEMBER(page_words), MEMBER(pages));
MEMBERS(Fill, fill_members, MEMBER(items), MEMBER(count), MEMBER(value));
MEMBERS(Reduction, reduction_members, MEMBER(buffer.records), MEMBER(buffer.used), MEMBER(buffer.counters),
        MEMBER(buffer.limit), MEMBER(buffer.room), MEMBER(buffer.segment_shift), MEMBER(buffer.copies), MEMBER(rows),
        MEMBER(spare), MEMBER(slots), MEMBER(row_count), MEMBER(key_words), MEMBER(size), MEMBER(slot_count),
        MEMBER(first_tile), MEMBER(tile_records), MEMBER(segment_tiles), MEMBER(run), MEMBER(unused));
// NOLINTEND(bugprone-sizeof-expression)

#undef MEMBERS
#undef MEMBER

// The ring is in the summary's buffer, and all that belongs to trace tables is in one.
inline constexpr std::array launch_bindings{Binding{"state", offsetof(Launch, state), Access::write},
                                            Binding{"rom", offsetof(Launch, rom), Access::read},
                                            Binding{"inputs", offsetof(Launch, inputs), Access::read},
                                            Binding{"stops", offsetof(Launch, stops), Access::read},
                                            Binding{"results", offsetof(Launch, summary), Access::atomic},
                                            Binding{"tables", offsetof(Launch, tallies.tables), Access::atomic}};
inline constexpr std::array transpose_bindings{Binding{"state", offsetof(Transpose, state), Access::write},
                                               Binding{"images", offsetof(Transpose, images), Access::write}};
inline constexpr std::array pages_bindings{Binding{"state", offsetof(Pages, state), Access::read},
                                           Binding{"keys", offsetof(Pages, keys), Access::write},
                                           Binding{"places", offsetof(Pages, places), Access::write},
                                           Binding{"sizes", offsetof(Pages, sizes), Access::write},
                                           Binding{"starts", offsetof(Pages, starts), Access::read},
                                           Binding{"packed_pages", offsetof(Pages, packed), Access::write}};
inline constexpr std::array fill_bindings{Binding{"items", offsetof(Fill, items), Access::write}};
inline constexpr std::array reduction_bindings{Binding{"tables", offsetof(Reduction, rows), Access::atomic}};

/// The most storage buffers that any kernel has.
constexpr u32 most_storage_buffers = 1 + launch_bindings.size();

struct Entry {
    std::string_view file; ///< In kernels/device.
    Job job;
};

constexpr Entry entry_of(std::string_view kernel) {
    if (kernel == "replay_batch") return {"entry.wgsl", {launch_members, launch_bindings, sizeof(Launch)}};
    if (kernel == "replay_transpose")
        return {"transpose.wgsl", {transpose_members, transpose_bindings, sizeof(Transpose)}};
    if (kernel == "replay_fill") return {"fill.wgsl", {fill_members, fill_bindings, sizeof(Fill)}};
    if (kernel.ends_with("_pages")) return {"pages.wgsl", {pages_members, pages_bindings, sizeof(Pages)}};
    return {"tables.wgsl", {reduction_members, reduction_bindings, sizeof(Reduction)}};
}

} // namespace replay::kernels::wgsl
