#include "hosts/vpi/journal.hpp"

#include "design/process/vpi/messages.hpp"
#include "support/compression.hpp"
#include "support/error.hpp"

#include <cstring>
#include <utility>

namespace replay::vpi {

void Journal::add(const Turn& turn) {
    tail_.insert(tail_.end(), {turn.event, static_cast<Word>(turn.time), static_cast<Word>(turn.time >> word_bits),
                               static_cast<Word>(turn.commands.size()),
                               static_cast<Word>(2 * turn.watches.size() + (turn.unwatches ? 1 : 0))});
    tail_.insert(tail_.end(), turn.commands.begin(), turn.commands.end());
    tail_.insert(tail_.end(), turn.watches.begin(), turn.watches.end());
    constexpr std::size_t chunk_words = 1 << 16;
    if (tail_.size() < chunk_words) return;
    const std::string frame = compress(std::as_bytes(std::span(tail_)));
    const std::uint64_t length = frame.size();
    if (!file_) file_.emplace();
    file_->write(size_, std::string(reinterpret_cast<const char*>(&length), sizeof length) + frame);
    size_ += sizeof length + length;
    tail_.clear();
}

void Journal::rewind() {
    position_ = at_ = 0;
    chunk_.clear();
    has_played_tail_ = false;
    early_.clear();
    advance();
}

void Journal::advance() {
    if (at_ == chunk_.size() && position_ < size_) {
        std::uint64_t length = 0;
        file_->read(position_, {reinterpret_cast<char*>(&length), sizeof length});
        const std::string bytes = decompress(file_->read(position_ + sizeof length, length), SIZE_MAX).value();
        position_ += sizeof length + length;
        chunk_.resize(bytes.size() / sizeof(Word));
        std::memcpy(chunk_.data(), bytes.data(), bytes.size());
        at_ = 0;
    } else if (at_ == chunk_.size() && !std::exchange(has_played_tail_, true)) {
        chunk_ = tail_;
        at_ = 0;
    }
    if (at_ == chunk_.size()) return next_.reset();
    const Word* const head = &chunk_[at_];
    const Word* const commands = head + 5;
    const Word* const watches = commands + head[3];
    const Word* const end = watches + head[4] / 2;
    next_ = {
        head[0], head[1] | std::uint64_t{head[2]} << word_bits, {commands, watches}, {watches, end}, head[4] % 2 != 0};
    at_ += static_cast<std::size_t>(end - head);
}

void Journal::play(Turn& turn) {
    const auto is_watch = [](Word event) { return event >= vpi_event::first_slot; };
    const auto take = [&] {
        const std::uint64_t time = next_->time;
        // A turn that went beyond the reach is in two parts.
        do {
            turn.commands.insert(turn.commands.end(), next_->commands.begin(), next_->commands.end());
            turn.watches.insert(turn.watches.end(), next_->watches.begin(), next_->watches.end());
            advance();
        } while (next_ && next_->event == vpi_event::again);
        if (next_ && next_->time != time) early_.clear();
    };
    const auto is_missed = [&] {
        if (!is_watch(next_->event)) return false;
        return next_->time == turn.time ? !is_watch(turn.event) : next_->time < turn.time && next_->commands.empty();
    };
    while (next_ && is_missed()) take();
    if (next_ && next_->event == turn.event && next_->time == turn.time) {
        turn.unwatches = next_->unwatches;
        take();
    } else if (next_ && is_watch(turn.event) && turn.time <= next_->time) {
        if (turn.time == next_->time) early_.insert(turn.event);
    } else {
        throw Error("the design went another way when it was compiled again, to reach more of its signals");
    }
    while (next_ && next_->time == turn.time && early_.erase(next_->event) != 0) take();
}

} // namespace replay::vpi
