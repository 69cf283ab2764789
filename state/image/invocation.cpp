#include "state/image/invocation.hpp"

#include <algorithm>
#include <format>
#include <utility>

namespace replay {

std::vector<std::string> Invocation::plusargs_of(std::uint64_t instance) const {
    std::vector<std::string> all;
    if (const Test* test = test_of(instance)) all = test->plusargs;
    all.insert(all.end(), plusargs.begin(), plusargs.end());
    return all;
}

std::uint32_t Invocation::give(Given file) {
    given.push_back(std::move(file));
    return static_cast<std::uint32_t>(given.size() - 1);
}

void Invocation::drop_unused() {
    std::vector<Given> before = std::exchange(given, {});
    std::vector<std::optional<std::uint32_t>> moved(before.size());
    const auto keep = [&](std::vector<Use>& uses) {
        for (Use& use : uses) {
            std::optional<std::uint32_t>& index = moved[use.given];
            use.given = *(index = index ? *index : give(std::move(before[use.given])));
        }
    };
    keep(loads);
    for (Test& test : tests) {
        keep(test.loads);
        keep(test.files);
    }
}

std::string test_name(const Invocation* invocation, std::uint64_t instance) {
    const Invocation::Test* test = invocation != nullptr ? invocation->test_of(instance) : nullptr;
    return test != nullptr && !test->name.empty() ? test->name : std::format("instance-{}", instance);
}

std::string plain_file_name(std::string_view name) {
    while (name.size() > 2 && name.starts_with("./") && name[2] != '/') name.remove_prefix(2);
    return std::string(name);
}

std::string as_file_name(std::string name) {
    constexpr std::size_t longest = 200;
    name.resize(std::min(name.size(), longest));
    std::ranges::replace_if(name, [](unsigned char letter) { return letter < ' ' || letter == '/'; }, '_');
    if (name.starts_with('.')) name[0] = '_';
    return name;
}

} // namespace replay
