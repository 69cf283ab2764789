// A call may be skipped only if the GPU would do just what it did. That is certain where all the bytes that it can read
// are the recorded ones. Any other call is *in doubt*, and is settled by doing the work: the program is *rehearsed*
// from the checkpoint before that call to the one after, and its downloads, its kernels' text and then all its memory
// must be the recorded ones. So whatever the bytes were, the recording holds what this program computes.
//
// Work that has been skipped cannot be made up for, so the choice falls at each checkpoint. The program is rehearsed
//
//   - until a little after the first call of each Sender in each process that added to the log, to see whether its
//     bytes repeat;
//   - until the last call before the next checkpoint of each Sender whose bytes have not;
//   - from a call in doubt to the next checkpoint;
//   - and for good once kernels can reach memory that is not pinned (pageable.hpp).
//
// A call in doubt outside a rehearsal stops the resume. An uploaded word in doubt stays in memory, where any kernel may
// read it. So the rehearsal lasts for as long as it lies there, and the program goes on with its own word.
#include "hosts/program/stand_in/agent.hpp"

#include <algorithm>
#include <ranges>

namespace replay::program {
namespace {

/// A kernel's threads print in any order.
std::uint64_t digest_of_lines(std::string_view text) {
    std::uint64_t sum = 0;
    for (const auto line : std::views::split(text, '\n')) sum += digest_of(std::string_view(line.begin(), line.end()));
    return sum;
}

} // namespace

void Agent::doubt(std::uint64_t sender, const std::string& mismatch) {
    if (mismatch.empty() || !proves()) return;
    const bool has_state = is_rehearsing();
    if (proof_.calls++ == 0) proof_.first = mismatch;
    if (!has_state) fail_proof(Evidence::not_rehearsed);
    if (unsteady_.empty()) link_.log(Kind::doubt, mismatch);
    unsteady_.insert(sender);
}

void Agent::fail_proof(Evidence::What what) {
    const Evidence evidence{what, launches_, proof_.calls};
    link_.end(Kind::mismatch, proof_.first.replace(offsetof(MismatchHead, evidence), sizeof evidence, raw(evidence)));
}

/// Their identities are equal, so they can differ only in words that look like addresses.
void Agent::check_upload(const Entry& recorded, const Transfer& made, std::string_view bytes) {
    const std::vector<Address> theirs = recorded.tail<Transfer>().empty()
                                            ? without_addresses(bytes)
                                            : Cursor(recorded.tail<Transfer>()).take<Address>(bytes.size() / 8);
    if (raw(theirs) == bytes) return;
    doubt(Sender::key_of(made), mismatch_of(recorded, Kind::upload, raw(made), launches_));
    for (std::size_t i = 0; i < theirs.size(); ++i) {
        const Reworded word{{made.to.region, made.to.offset + 8 * i}, theirs[i], word_at(bytes, 8 * i)};
        if (word.was != word.now) own_words_[word.place] = word;
    }
}

/// From here on the recording has the word of an earlier resume.
void Agent::reword(const Reworded& word) {
    Reworded& own = own_words_.try_emplace(word.place, word.place, word.was, word.was).first->second;
    own.was = word.now;
    const Entry upload{Kind::upload, std::string(raw(Transfer{.to = word.place, .size = sizeof word.now}))};
    if (own.was != own.now) doubt(sizeof word.now, mismatch_of(upload, Kind::upload, upload.bytes, launches_));
}

void Agent::check_text() {
    if (proof_.calls > 0 && digest_of_lines(proof_.own_text) != digest_of_lines(proof_.recorded_text))
        fail_proof(Evidence::text);
}

/// It forgets the program's own words that have been overwritten or released.
void Agent::check_memory(std::span<const RegionDigest> recorded) {
    const auto address_of_word = [&](const Place& place) -> Address {
        const Region* region = region_of(place.region);
        return region != nullptr && region->size >= 8 && place.offset <= region->size - 8
                   ? region->address + place.offset
                   : 0;
    };
    std::erase_if(own_words_, [&](const auto& one) {
        const Address address = address_of_word(one.first);
        return one.second.was == one.second.now || address == 0 ||
               workshop_->download({address, 8}) != raw(one.second.now);
    });
    for (const auto& [place, word] : own_words_) workshop_->upload(address_of_word(place), raw(word.was));
    std::unordered_map<std::uint64_t, std::uint64_t> differences;
    for (const RegionDigest& one : digests_of(workshop_->scan(regions_))) differences[one.key] = one.digest;
    for (const auto& [place, word] : own_words_) workshop_->upload(address_of_word(place), raw(word.now));
    for (const RegionDigest& one : recorded) differences[one.key] -= one.digest;

    for (const auto& [address, region] : regions_.all()) {
        if (differences[region.key] == 0) continue;
        // A variable that has come since the checkpoint, or with other addresses, is as good while it is untouched.
        const Region* variable = player_->variable(region.key);
        const bool is_new =
            (region.key & Region::named) != 0 && (variable == nullptr || variable->initial != region.initial);
        if (!is_new || digest_of(workshop_->download({address, region.size})) != region.initial)
            fail_proof(Evidence::memory);
    }
}

void Agent::reach_checkpoint(const Entry& rehearse) {
    Cursor cursor(rehearse.bytes);
    const auto head = cursor.take<RehearsalHead>();
    rehearsed_until_ = pageable_.is_reached() && proves() ? Plan::never : std::max(rehearsed_until_, head.until);
    for (const Sender& sender : cursor.take<Sender>(head.senders))
        if (unsteady_.contains(sender.key)) rehearsed_until_ = std::max(rehearsed_until_, sender.until);

    const bool has_memory = proof_.calls > 0;
    if (has_memory) {
        require(vendor_.synchronize(), "finish the launches that test the program's arguments");
        log_printed();
        check_text();
        check_memory(cursor.take_all<RegionDigest>());
    }
    if (head.is_last != 0)
        for (const auto& [place, word] : std::exchange(own_words_, {})) link_.log(Kind::reworded, raw(word));
    proof_ = own_words_.empty() ? Proof() : Proof{.calls = 1, .first = proof_.first};
    link_.wish_for_memory(!has_memory && (head.is_last != 0 || is_rehearsing()));
}

} // namespace replay::program
