#include "support/text/csv.hpp"

namespace replay {

std::string csv_field(std::string_view text) {
    std::string field = text.find_first_of("=+-@") == 0 ? "'" : "";
    for (const char c : text) field.append(c == '"' ? 2 : 1, c);
    return field.find_first_of(",\"\r\n") == std::string::npos ? field : '"' + field + '"';
}

} // namespace replay
