#include "runtime/host/host_link.hpp"

#include "support/error.hpp"

#include <algorithm>

namespace replay {
namespace {

[[noreturn]] void refuse_exchange() { throw Error("the design and its host code do not fit each other"); }

class LoggedExchange final : public Exchange {
public:
    explicit LoggedExchange(const Log<LiveEntry>& ring) : ring_(ring), size_(stream_size(ring)) {}

    bool has_more() const { return position_ < size_; }

    std::span<const Word> take(std::size_t count) override {
        if (count > size_ - position_) refuse_exchange();
        words_.resize(count);
        position_ += reader_.read(ring_, position_, words_);
        return words_;
    }

    std::optional<Word> logged_word() override {
        Word word = 0;
        reader_.read(ring_, position_ + given.size(), {&word, 1});
        return word;
    }

    /// Moves on by the reply.
    bool is_as_logged() { return given.size() <= size_ - position_ && std::ranges::equal(take(given.size()), given); }

private:
    const Log<LiveEntry>& ring_;
    std::uint64_t size_;
    std::uint64_t position_ = 0;
    StreamReader reader_;
    std::vector<Word> words_;
};

RingEntries entries_from(const RingEntries& all, std::size_t first) {
    RingEntries rest;
    for (std::size_t i = first; i < all.size(); ++i) rest.append(all[i]);
    return rest;
}

} // namespace

void HostLink::repeat(const Log<LiveEntry>& logged) {
    LoggedExchange exchange(logged);
    code_.begin_repeating();
    try {
        for (std::uint64_t number = 1; exchange.has_more(); ++number) {
            exchange.given.clear();
            code_.answer(exchange);
            if (!exchange.is_as_logged())
                throw Error("{} does not answer as it did in the recording, at call {} of the run, so its state cannot "
                            "be brought back. It must be the same code, with the same files, and give no address, time "
                            "or unseeded random number to the design",
                            code_.last_answerer(), number);
        }
    } catch (...) {
        code_.end_repeating();
        throw;
    }
    code_.end_repeating();
    first = unread_ = calls_.start = stream_size(logged);
}

RingEntries HostLink::take_unshown(const RingEntries& entries) {
    const std::size_t shown = std::min(shown_, entries.size());
    shown_ -= shown;
    return entries_from(entries, shown);
}

std::span<const Word> HostLink::take(std::size_t count) {
    if (count > calls_.end() - unread_) refuse_exchange();
    unread_ += count;
    return std::span(calls_.words).subspan(unread_ - count - calls_.start, count);
}

void HostLink::show_entries() {
    if (drain_) drain_();
    if (entries_ == nullptr || entries_->size() <= shown_) return;
    show_(entries_from(*entries_, shown_));
    shown_ = entries_->size();
}

void HostLink::answer(const machine::Caller& by) {
    show_entries();
    if (unread_ < calls_.start) refuse_exchange();
    given.clear();
    caller = &by;
    code_.answer(*this);
    if (unread_ != calls_.end()) refuse_exchange();
    send(given.data(), static_cast<Word>(given.size()));
    unread_ = calls_.end();
}

const Word* HostLink::reply(machine::u64 position, Word count, const machine::Caller& by) {
    try {
        if (!failure_ && position == calls_.end()) answer(by);
        if (!failure_ && (position < calls_.start || position + count > calls_.end())) refuse_exchange();
    } catch (...) {
        failure_ = std::current_exception();
    }
    if (!failure_) return calls_.words.data() + (position - calls_.start);
    if (by.may_throw) std::rethrow_exception(failure_);
    return nullptr;
}

} // namespace replay
