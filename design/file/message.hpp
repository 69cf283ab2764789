// A netlist as the Cap'n Proto message of schemas/design.capnp.
#pragma once

#include "design/netlist/netlist.hpp"

namespace replay {

std::string write_message(const Netlist& netlist);

/// Rows that consist of words, as those words.
template <typename Row>
std::span<const Word> words_of_rows(const std::vector<Row>& rows) {
    static_assert(std::has_unique_object_representations_v<Row> && alignof(Row) == sizeof(Word));
    return {reinterpret_cast<const Word*>(rows.data()), rows.size() * sizeof(Row) / sizeof(Word)};
}

/// Throws Error if the message is malformed. What it holds is not validated.
Netlist read_message(const std::string& bytes);

} // namespace replay
