// A netlist as the Cap'n Proto messages of schemas/design.capnp.
//
// One message for a large design would be as large as its netlist, and new memory costs more than the work done in it.
// So the long lists are cut into pieces, which pass through a few small buffers, on several cores.
#pragma once

#include "design/netlist/netlist.hpp"

#include <functional>

namespace replay {

enum class MessageParts : std::uint8_t {
    all,
    /// Without what only shapes the first images or tells the user: the Invocation, the contents of memories, the
    /// names of nets, and places in the sources.
    code,
};

inline constexpr std::uint32_t usual_piece_items = 1 << 14;

/// What `pack` makes of each message. It is called on several threads.
std::vector<std::string> write_messages(const Netlist& netlist, MessageParts parts, std::uint32_t piece_items,
                                        const std::function<std::string(std::string_view)>& pack);

/// `message` gives each of so many, on several threads, and they have `bytes` in all. Throws Error if they are
/// malformed. What they hold is not validated.
Netlist read_messages(std::size_t count, std::size_t bytes, const std::function<std::string(std::size_t)>& message);

/// Rows that consist of words, as those words.
template <typename Row>
std::span<const Word> words_of_rows(const std::vector<Row>& rows) {
    static_assert(std::has_unique_object_representations_v<Row> && alignof(Row) == sizeof(Word));
    return {reinterpret_cast<const Word*>(rows.data()), rows.size() * sizeof(Row) / sizeof(Word)};
}

} // namespace replay
