#include "runtime/interp/stored_files.hpp"
#include <algorithm>
#include <utility>

namespace replay::interp {

std::optional<std::string_view> StoredFiles::contents(const std::string& name, std::uint32_t pc) {
    const Invocation& invocation = netlist_.invocation;
    if (const Invocation::Test* test = invocation.test_of(instance)) {
        const auto own = std::ranges::find(test->files, name, &Invocation::Use::target);
        if (own != test->files.end()) return invocation.given[own->given].contents;
    }
    if (const auto known = invocation.files.find(name); known != invocation.files.end()) return known->second;
    if (fetch) return fetch(name, netlist_.files[netlist_.processes->origins[pc].file]);

    // Its ring follows those of the netlist.
    if (live.size() <= netlist_.input_rings.size()) return {};
    const Log<LiveEntry>& ring = live[netlist_.input_rings.size()];
    if (std::exchange(ring_, &ring) != &ring || ring.size() < entries_) {
        logged_.clear();
        entries_ = 0;
    }
    add_read_files(ring, std::exchange(entries_, ring.size()), logged_);
    const auto logged = logged_.find(name);
    if (logged == logged_.end()) return {};
    return logged->second;
}

} // namespace replay::interp
