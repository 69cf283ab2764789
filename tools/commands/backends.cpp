#include "tools/common.hpp"
#include "tools/console.hpp"
#include "tools/json_reports.hpp"

#include <format>

namespace replay {
namespace {

Exit list(const Arguments& arguments) {
    const std::vector<BackendStatus> backends = list_backends();
    if (arguments.has("--json")) {
        console().print(backends_json(backends));
        return Exit::success;
    }
    for (const BackendStatus& backend : backends) {
        console().print(std::format("{:8}{:13}{}\n", backend.name, backend.available ? "available" : "unavailable",
                                    backend.detail));
    }
    return Exit::success;
}

} // namespace

Command backends_command() {
    return {.name = "backends",
            .summary = "List the backends, and say why any is unavailable",
            .examples = "  replay backends",
            .options = {json_option()},
            .run = list};
}

} // namespace replay
