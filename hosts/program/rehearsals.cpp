#include "hosts/program/rehearsals.hpp"

#include "models/program/trace.hpp"

#include <unordered_set>

namespace replay::program {

std::vector<Rehearsal> plan_rehearsals(const Recording& recording, std::size_t last) {
    // A first launch often finds zeros, on which a factor has no effect.
    const std::uint64_t margin = recording.marks()[last].directory.launches / 100;
    std::vector<Rehearsal> rehearsals;
    Names names;
    std::unordered_set<std::uint64_t> seen;
    std::uint64_t launches = 0;
    Recording::Reader reader(recording, last);
    for (Entry entry; reader.next(entry);) {
        if (entry.kind == Kind::kernel) names.take(entry);
        if (entry.kind != Kind::launch || entry.head<Call>().result != 0) continue;
        ++launches;
        const auto launch = entry.head<Launch>();
        // A graph's name leaves out the template arguments of its kernels, which its code does not.
        if (entry.tail<Launch>().empty() || !seen.insert(launch.kernel ^ launch.code).second) continue;
        const Signature& signature = names.signature_of(entry);
        if (!signature.arguments.empty() && !signature.has_structs()) continue;
        const std::size_t mark = recording.mark_before(launches - 1);
        if (rehearsals.empty() || rehearsals.back().until < recording.marks()[mark].directory.launches)
            rehearsals.push_back({.mark = mark});
        rehearsals.back().until = launches + margin;
    }
    return rehearsals;
}

} // namespace replay::program
