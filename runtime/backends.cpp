#include "runtime/backends.hpp"

#include "support/error.hpp"

namespace replay {

std::vector<BackendStatus> list_backends() {
    return {{.name = "interp", .available = true, .detail = "the reference interpreter"}};
}

void require_backend(const std::string& name) {
    if (name != "interp") throw Error("unknown backend '{}'", name);
}

} // namespace replay
