#include "hosts/program/stand_in/followed.hpp"

#include "models/program/launch_loads.hpp"

#include <algorithm>

namespace replay::program {

std::uint64_t Followed::Answer::key_of(std::string_view arguments, Grid blocks) const {
    std::vector<std::uint32_t> values;
    values.reserve(pieces.size());
    for (const Parameter& piece : pieces) values.push_back(steering_value(arguments, piece));
    return digest_of(raw(values), uses_blocks ? digest_of(raw(blocks)) : 0);
}

const Followed::Answer* Followed::answer_for(Link& link, std::string_view arguments, Grid blocks) {
    constexpr std::size_t most_answers = 256;
    auto found = std::ranges::find_if(
        answers_, [&](const Answer& one) { return one.launches.contains(one.key_of(arguments, blocks)); });
    if (found == answers_.end()) {
        // A kernel that was in doubt once is rehearsed wherever it runs.
        if (has_failed_) return nullptr;
        const FollowHead head{code_, blocks, name_.size()};
        const std::string bytes = link.ask(Kind::follow, std::string(raw(head)).append(name_).append(arguments));
        has_failed_ = bytes.empty();
        if (has_failed_) return nullptr;
        found = std::ranges::find(answers_, bytes, &Answer::bytes);
        if (found == answers_.end()) {
            if (answers_.size() == most_answers) answers_.pop_back();
            found = answers_.emplace(answers_.begin());
            Cursor cursor(found->bytes = bytes);
            found->uses_blocks = cursor.take<std::uint64_t>() != 0;
            found->pieces = cursor.take_all<Parameter>();
            found->is_loaded = bytes_within(found->pieces, arguments.size());
        }
        found->launches.insert(found->key_of(arguments, blocks));
    }
    answers_.splice(answers_.begin(), answers_, found);
    return &*found;
}

bool Followed::may_load(Link& link, std::string_view arguments, Grid blocks, std::span<const std::uint32_t> offsets) {
    const Answer* const answer = answer_for(link, arguments, blocks);
    return answer == nullptr || std::ranges::any_of(offsets, [&](std::uint32_t at) { return answer->is_loaded[at]; });
}

std::vector<bool> bytes_within(std::span<const Parameter> ranges, std::size_t size) {
    std::vector<bool> is_within(size);
    for (const Parameter& one : ranges)
        for (std::size_t at = one.offset; at < std::min<std::size_t>(one.offset + one.size, size); ++at)
            is_within[at] = true;
    return is_within;
}

} // namespace replay::program
