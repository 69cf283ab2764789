#pragma once

#include "hosts/program/channel.hpp"

#include <memory>

namespace replay::program {

/// The stand-in's end of the Channel. If `replay` has gone, any call ends the process: nothing would record it.
class Link {
public:
    /// Null unless the program runs under `replay`.
    static Link* get();

    Channel& channel() const { return *channel_; }
    const Plan& plan() const { return channel_->plan; }
    /// Whether this is the first process to ask.
    bool claim();
    void require_listener() const;

    void log(Kind kind, std::string_view head, std::string_view tail = {}) {
        channel_->log.send(kind, head, tail, is_gone_);
    }
    /// As `data` entries.
    void log_data(std::string_view bytes);
    void send_pages(std::string_view bytes) { channel_->pages.write(bytes, is_gone_); }
    void receive_recorded(Entry& entry) { channel_->recorded.receive(entry, is_gone_); }
    /// Answers a `rehearse`.
    void wish_for_memory(bool wants) { channel_->wishes.send(wants ? Kind::restore : Kind::end, {}, {}, is_gone_); }
    /// Throws the Error that `replay` met.
    std::string ask(Kind kind, std::string_view question);
    /// Logs the last entry, and ends the program.
    [[noreturn]] void end(Kind kind, std::string_view bytes = {});

private:
    Link(int file, Channel* channel);

    int file_;
    Channel* channel_;
    std::function<bool()> is_gone_;
};

std::uint64_t digest_of(std::string_view bytes, std::uint64_t seed = 0);

} // namespace replay::program
