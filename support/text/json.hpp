// The JSON library is slow to compile, so include this in few files.
#pragma once

#include "support/text/source_line.hpp"

#include <nlohmann/json.hpp>

namespace replay {

using Json = nlohmann::json;

/// With a newline. Names and paths need not be UTF-8.
inline std::string json_line(const Json& json) {
    return json.dump(-1, ' ', false, Json::error_handler_t::replace) + "\n";
}

template <typename AnyJson>
void to_json(AnyJson& json, const SourceLine& source) {
    json = source.text();
}

template <typename AnyJson>
void from_json(const AnyJson& json, SourceLine& source) {
    source = SourceLine::parse(json.template get<std::string>());
}

} // namespace replay
