#include "kernels/machine/device_source.hpp"

#include <string_view>

namespace replay {

std::string_view machine_source(std::string_view file_name);

std::string machine::device_source() {
    std::string text;
    for (const char* file :
         {"bytecode.hpp", "builtins.hpp", "real_functions.hpp", "tables.hpp", "device_platform.inc", "lane.inc"})
        text += machine_source(file);
    // The rest are those that the host includes, in its order.
    const std::string_view host = machine_source("host.hpp");
    for (std::size_t end = host.find(".inc\""); end != std::string_view::npos; end = host.find(".inc\"", end + 1)) {
        const std::size_t start = host.rfind('/', end) + 1;
        text += machine_source(host.substr(start, end + 4 - start));
    }
    return text += machine_source("serve_lane.inc");
}

} // namespace replay
