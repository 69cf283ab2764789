#include "tools/cli/live_links.hpp"

#include "support/error.hpp"
#include "tools/cli/console.hpp"

#include <arpa/inet.h>
#include <array>
#include <cerrno>
#include <cstring>
#include <netinet/tcp.h>
#include <poll.h>
#include <termios.h>
#include <unistd.h>

namespace replay {

class LiveLinks::End {
public:
    explicit End(LiveLink link) : link(std::move(link)) {}
    virtual ~End() = default;
    End(const End&) = delete;
    End& operator=(const End&) = delete;

    virtual bool is_open() const = 0;
    virtual std::string receive() = 0;
    virtual void send() { unsent.clear(); }

    LiveLink link;
    std::string unsent;
};

namespace {

/// What can be read without waiting; nothing once the stream has ended.
std::optional<std::string> read_available(int descriptor) {
    pollfd ready{.fd = descriptor, .events = POLLIN};
    if (poll(&ready, 1, 0) <= 0) return "";
    std::array<char, 4096> bytes{};
    const ssize_t got = read(descriptor, bytes.data(), bytes.size());
    if (got > 0) return std::string(bytes.data(), static_cast<std::size_t>(got));
    if (got < 0 && (errno == EAGAIN || errno == EINTR)) return "";
    return std::nullopt;
}

class Terminal : public LiveLinks::End {
public:
    explicit Terminal(const LiveLink& link) : End(link) {
        termios modes{};
        if (!in_foreground() || tcgetattr(STDIN_FILENO, &modes) != 0) return;
        saved_ = modes;
        // Signals stay on, so that Ctrl-C still commits and stops.
        modes.c_lflag &= ~static_cast<tcflag_t>(ICANON | ECHO | IEXTEN);
        modes.c_iflag &= ~static_cast<tcflag_t>(ICRNL | INLCR | IGNCR | IXON);
        modes.c_cc[VMIN] = 1;
        modes.c_cc[VTIME] = 0;
        tcsetattr(STDIN_FILENO, TCSANOW, &modes);
        console().note(std::format("{}: what you type goes to the design; Ctrl-C stops the run", link.name));
    }
    ~Terminal() override {
        if (saved_ && in_foreground()) tcsetattr(STDIN_FILENO, TCSANOW, &*saved_);
    }

    bool is_open() const override { return open_; }

    std::string receive() override {
        if (!in_foreground()) return "";
        const std::optional<std::string> bytes = read_available(STDIN_FILENO);
        open_ = bytes.has_value();
        return bytes.value_or("");
    }

private:
    /// The system stops a background job that touches its terminal.
    static bool in_foreground() {
        const pid_t group = tcgetpgrp(STDIN_FILENO);
        return group < 0 || group == getpgrp();
    }

    std::optional<termios> saved_;
    bool open_ = true;
};

class Socket {
public:
    explicit Socket(int descriptor) : descriptor_(descriptor) {}
    ~Socket() { close(descriptor_); }
    Socket(const Socket&) = delete;
    Socket& operator=(const Socket&) = delete;

    int descriptor() const { return descriptor_; }
    void enable(int level, int option) const {
        const int on = 1;
        setsockopt(descriptor_, level, option, &on, sizeof on);
    }

private:
    int descriptor_;
};

/// Serves one client at a time.
class Server : public LiveLinks::End {
public:
    explicit Server(const LiveLink& link)
        : End(link), listener_(socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)) {
        listener_.enable(SOL_SOCKET, SO_REUSEADDR);
        sockaddr_in address{.sin_family = AF_INET, .sin_port = htons(link.port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
        auto* generic = reinterpret_cast<sockaddr*>(&address);
        socklen_t size = sizeof address;
        if (bind(listener_.descriptor(), generic, size) != 0 || listen(listener_.descriptor(), 4) != 0 ||
            getsockname(listener_.descriptor(), generic, &size) != 0)
            throw Error("{} cannot listen on 127.0.0.1:{}: {}", link.name, link.port, std::strerror(errno));
        console().note(std::format("{}: listening on 127.0.0.1:{}", link.name, ntohs(address.sin_port)));
    }

    bool is_open() const override { return true; }

    std::string receive() override {
        if (!client_sends_) accept_client();
        if (!client_sends_) return "";
        const std::optional<std::string> bytes = read_available(client_->descriptor());
        // A client that has said all it will may still wait for replies, so it stays until another comes.
        client_sends_ = bytes.has_value();
        // A client that waits to have one small packet acknowledged before the next would lose 40 ms on each.
        client_->enable(IPPROTO_TCP, TCP_QUICKACK);
        return bytes.value_or("");
    }

    void send() override {
        if (unsent.empty()) return;
        const ssize_t put = client_ ? ::send(client_->descriptor(), unsent.data(), unsent.size(), MSG_NOSIGNAL) : -1;
        if (put >= 0)
            unsent.erase(0, static_cast<std::size_t>(put));
        else if (!client_ || (errno != EAGAIN && errno != EINTR))
            unsent.clear();
    }

private:
    void accept_client() {
        const int accepted = accept4(listener_.descriptor(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC);
        if (accepted < 0) return;
        client_.emplace(accepted).enable(IPPROTO_TCP, TCP_NODELAY);
        client_sends_ = true;
        unsent.clear();
    }

    Socket listener_;
    std::optional<Socket> client_;
    bool client_sends_ = false;
};

} // namespace

LiveLinks::LiveLinks(const std::vector<LiveLink>& links) {
    for (const LiveLink& link : links) {
        if (link.kind == LiveLink::Kind::terminal)
            ends_.push_back(std::make_unique<Terminal>(link));
        else
            ends_.push_back(std::make_unique<Server>(link));
    }
}

LiveLinks::~LiveLinks() = default;

bool LiveLinks::is_open() const { return std::ranges::any_of(ends_, &End::is_open); }

std::vector<LiveEntry> LiveLinks::poll() {
    send();
    std::vector<LiveEntry> entries;
    for (const auto& end : ends_) {
        if (!end->is_open()) continue;
        for (const char byte : end->receive())
            entries.push_back(
                {.ring = end->link.input_ring, .entry = {.payload = Bits(8, static_cast<unsigned char>(byte))}});
    }
    return entries;
}

bool LiveLinks::replies_to(std::uint32_t ring) const {
    return std::ranges::any_of(ends_, [&](const auto& end) { return end->link.reply_ring == ring; });
}

void LiveLinks::reply(std::uint32_t ring, std::string_view bytes) {
    for (const auto& end : ends_) {
        if (end->link.reply_ring == ring) end->unsent += bytes;
    }
}

void LiveLinks::send() {
    for (const auto& end : ends_) end->send();
}

} // namespace replay
