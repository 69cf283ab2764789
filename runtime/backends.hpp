#pragma once

#include <string>
#include <vector>

namespace replay {

struct BackendStatus {
    std::string name;
    bool available = false;
    std::string detail; ///< The device, or why there is none.
};

/// Every backend that has a name, looked for on this machine.
std::vector<BackendStatus> list_backends();

/// Throws Error if there is no backend of this name.
BackendStatus find_backend(const std::string& name);

/// Throws Error with the reason if this backend is unknown or unavailable.
void require_backend(const std::string& name);

} // namespace replay
