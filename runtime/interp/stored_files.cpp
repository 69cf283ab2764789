#include "runtime/interp/stored_files.hpp"

namespace replay::interp {

std::optional<std::string_view> StoredFiles::contents(const std::string& name, std::uint32_t pc) {
    if (const auto known = netlist_.invocation.files.find(name); known != netlist_.invocation.files.end())
        return known->second;
    return fetch ? fetch(name, netlist_.files[netlist_.processes->origins[pc].file]) : std::nullopt;
}

} // namespace replay::interp
