#pragma once

#include "runtime/model/model.hpp"
#include "state/file/catalog.hpp"

namespace replay {

/// The host's ends of a model's live links: standard input, and TCP servers on loopback. It knows no protocol.
class LiveLinks {
public:
    /// Says on standard error where it listens. A terminal is in raw mode until this object is destroyed.
    explicit LiveLinks(const std::vector<LiveLink>& links);
    ~LiveLinks();
    LiveLinks(const LiveLinks&) = delete;
    LiveLinks& operator=(const LiveLinks&) = delete;

    /// Whether anything can still arrive.
    bool is_open() const;
    /// One entry for each byte that has arrived. It never waits.
    std::vector<LiveEntry> poll();
    bool replies_to(std::uint32_t ring) const;
    /// Queues bytes for the links that this ring answers. They go out with send() or the next poll().
    void reply(std::uint32_t ring, std::string_view bytes);
    void send();

    class End;

private:
    std::vector<std::unique_ptr<End>> ends_;
};

} // namespace replay
