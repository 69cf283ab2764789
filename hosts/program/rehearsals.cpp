#include "hosts/program/rehearsals.hpp"

#include "models/program/trace.hpp"

#include <algorithm>
#include <map>
#include <unordered_set>

namespace replay::program {
namespace {

/// Goes through a log, and gathers the Senders from one checkpoint to the next.
class Planner {
public:
    Planner(std::uint64_t margin, std::size_t processes) : margin_(margin), later_margin_(margin / processes) {}

    void take(const Entry& entry) {
        has_calls_ = has_calls_ || (is_call(entry.kind) && entry.kind != Kind::poll);
        // Each resume is another process, with other stale bytes.
        if (entry.kind == Kind::device) seen_in_process_.clear();
        if (entry.kind == Kind::kernel) names_.take(entry);
        if (entry.kind == Kind::state && entry.head<State>().is_checkpoint != 0) digests_ = entry.tail<State>();
        if (entry.kind == Kind::reworded || entry.kind == Kind::pageable) until_ = std::max(until_, launches_ + 1);
        if (entry.kind == Kind::in_place) take(entry.head<InPlace>());
        if (entry.kind == Kind::upload && !entry.tail<Transfer>().empty())
            add(Sender::key_of(entry.head<Transfer>()), launches_ + 1);
        if (entry.kind != Kind::launch || entry.head<Call>().result != 0) return;
        ++launches_;
        if (in_place_ != InPlace()) add(Sender::of_host_memory, launches_);
        // Only a graph's first launch has the arguments of its nodes.
        const std::uint64_t key = Sender::key_of(entry.head<Launch>());
        const Signature& signature = names_.signature_of(entry);
        const bool is_graph = signature.arguments.empty();
        if (seen_.contains(key) || (is_graph ? !entry.tail<Launch>().empty() : signature.has_structs()))
            add(key, launches_);
    }

    /// Adds what has been taken to the last rehearsal, and starts one for this mark.
    void reach(std::size_t mark) {
        if (!std::exchange(has_calls_, false) && !rehearsals_.empty())
            rehearsals_.pop_back();
        else if (!rehearsals_.empty()) {
            Rehearsal& last = rehearsals_.back();
            last.head = {.until = until_, .senders = senders_.size()};
            for (const auto& [key, until] : senders_) last.tail.insert(0, raw(Sender{key, until}));
        }
        senders_.clear();
        rehearsals_.push_back({.mark = mark, .tail = digests_});
    }

    std::vector<Rehearsal> finish() {
        rehearsals_.back().head.is_last = 1;
        return std::move(rehearsals_);
    }

private:
    void take(const InPlace& now) {
        const bool is_lost = now.digest == InPlace::unknown && in_place_.digest != InPlace::unknown;
        if (is_lost || now.namings > in_place_.namings) until_ = std::max(until_, launches_ + 1);
        in_place_ = now;
    }

    void add(std::uint64_t key, std::uint64_t until) {
        if (seen_in_process_.insert(key).second)
            until_ = std::max(until_, until + (seen_.insert(key).second ? margin_ : later_margin_));
        senders_[key] = until;
    }

    std::uint64_t margin_;
    std::uint64_t later_margin_; ///< However often a run was resumed, these add up to one margin.
    Names names_;
    std::uint64_t launches_ = 0;
    std::uint64_t until_ = 0;
    bool has_calls_ = false;
    InPlace in_place_;
    std::string digests_;
    std::unordered_set<std::uint64_t> seen_;
    std::unordered_set<std::uint64_t> seen_in_process_;
    std::map<std::uint64_t, std::uint64_t> senders_;
    std::vector<Rehearsal> rehearsals_;
};

} // namespace

std::vector<Rehearsal> plan_rehearsals(const Recording& recording, std::size_t last) {
    // A first launch often finds zeros, on which a factor has no effect, and a stack that is still clean.
    Planner planner(recording.marks()[last].directory.launches / 100, recording.file().stretches().size());
    Recording::Reader reader(recording, 0);
    Entry entry;
    for (std::size_t mark = 0; mark <= last; ++mark) {
        for (reader.extend_to(mark); reader.next(entry);) planner.take(entry);
        if (mark == 0 || mark == last || recording.marks()[mark].has_memory) planner.reach(mark);
    }
    return planner.finish();
}

} // namespace replay::program
