#include "replay/record/extra_checkpoints.hpp"

#include "support/error.hpp"
#include "support/text/numbers.hpp"

#include <cstdlib>
#include <utility>

namespace replay {

ExtraCheckpoints::Seconds ExtraCheckpoints::usual_unsaved_time() {
    const char* text = std::getenv("REPLAY_UNSAVED_SECONDS");
    const std::optional<std::uint64_t> seconds = text == nullptr || *text == 0 ? 3 : parse_count(text);
    if (!seconds) throw Error("REPLAY_UNSAVED_SECONDS takes a whole number, not '{}'", text);
    return Seconds(*seconds);
}

bool ExtraCheckpoints::is_due(Seconds now, const CheckpointCost& last) const {
    return may_be_due(now) && now - saved_ >= cost_multiple * last.time &&
           (may_be_provisional_ || is_kept(now, last.bytes));
}

void ExtraCheckpoints::note_extra(Seconds now, Cycle cycle, const CheckpointCost& last) {
    if (is_kept(now, last.bytes)) return note_regular(now);
    saved_ = now;
    provisional_.push_back(cycle);
    provisional_bytes_ += last.bytes;
}

std::vector<Cycle> ExtraCheckpoints::take_superseded(std::uint64_t file_size) {
    // The last checkpoint has to stay, so dropping only a few would gain little.
    constexpr std::size_t fewest = 4;
    if (provisional_.size() < fewest ||
        provisional_bytes_ < std::max(limits_.provisional_bytes, static_cast<double>(file_size) / 2))
        return {};
    provisional_bytes_ = 0;
    // The last may stay this time, and then goes the next.
    return std::exchange(provisional_, {provisional_.back()});
}

} // namespace replay
