#include "design/process/link/blocking_clocks.hpp"

#include <unordered_set>

namespace replay::process {

const BlockingClocks::Clocks& BlockingClocks::behind(const Term& net) {
    const auto [entry, added] = behind_.try_emplace(net.net);
    Clocks& known = entry->second;
    if (!added) return known;
    Clocks found;
    std::unordered_set<std::uint32_t> seen{Term::no_net};
    for (std::vector<Term> pending{net}; !pending.empty();) {
        const Term term = pending.back();
        pending.pop_back();
        if (!seen.insert(term.net).second) continue;
        for (const NetId argument : terms_.cell(term).args) pending.push_back(terms_.term(argument));
        const auto pieces = terms_.op(term) == Op::state ? pieces_.find(terms_.cell(term).index) : pieces_.end();
        if (pieces == pieces_.end()) continue;
        for (const auto& [offset, piece] : pieces->second) {
            for (const Term& clock : sources_.clocks(writer(*piece))) {
                found.insert(clock.net);
                pending.push_back(clock);
            }
        }
    }
    // A clock that leads back to itself has no order to keep.
    if (!found.contains(net.net)) known = std::move(found);
    return known;
}

Term BlockingClocks::replaced(const Term& source, const Clocks& clocks) {
    const auto pieces = pieces_.find(terms_.cell(source).index);
    if (pieces == pieces_.end()) return source;
    Term whole = source;
    for (const auto& [offset, piece] : pieces->second)
        if (clocks.contains(sources_.clocks(writer(*piece))[0].net))
            whole = terms_.with_part(whole, offset, sources_.early(*piece));
    return whole;
}

Term BlockingClocks::seen_by(const Thread& thread, const Term& value) {
    if (!hierarchy_.logic(thread).is_clocked) return value;
    const std::vector<Term> own = sources_.clocks(thread);
    if (pieces_.empty()) return value;
    Clocks clocks;
    for (const Term& clock : own) {
        const Clocks& more = behind(clock);
        clocks.insert(more.begin(), more.end());
    }
    for (const Term& clock : own) clocks.erase(clock.net);
    if (clocks.empty()) return value;
    const auto replace = [this, clocks](const Term& source, const Term& entry) {
        if (terms_.op(source) == Op::state) return replaced(source, clocks);
        return entry ? terms_.source(terms_.op(source), source.width, terms_.cell(source).index, entry) : source;
    };
    return views_.try_emplace(clocks, terms_, replace).first->second(value);
}

} // namespace replay::process
