#include "tools/cli/command.hpp"

#include "support/error.hpp"
#include "support/text/numbers.hpp"

namespace replay {

std::string Arguments::text(const std::string& name, const std::string& otherwise) const {
    return has(name) ? all(name).back() : otherwise;
}

std::optional<std::uint64_t> Arguments::number(const std::string& name, std::uint64_t least, std::uint64_t most) const {
    if (!has(name)) return std::nullopt;
    const std::optional<std::uint64_t> value = parse_count(text(name));
    if (!value) throw Error("{} takes a whole number, such as 1000 or 1e6, not '{}'", name, text(name));
    if (*value < least) throw Error("{} must be at least {}, not {}", name, least, text(name));
    if (*value > most) throw Error("{} must be at most {}, not {}", name, most, text(name));
    return value;
}

std::optional<std::uint64_t> Arguments::size(const std::string& name) const {
    if (!has(name)) return std::nullopt;
    const std::optional<std::uint64_t> bytes = parse_size(text(name));
    if (!bytes) throw Error("{} takes a size, such as 500M or 1.5G, not '{}'", name, text(name));
    return bytes;
}

} // namespace replay
