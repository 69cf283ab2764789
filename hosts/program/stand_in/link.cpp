#include "hosts/program/stand_in/link.hpp"

#include "support/signal_handlers.hpp"

#include <csignal>
#include <cstdlib>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <unistd.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace replay::program {
namespace {

/// A scheduler signals all of a job's processes at once, and this one must live until its state is saved.
void postpone_signal(int signal) {
    Channel& channel = Link::get()->channel();
    if (channel.owner == getpid() && channel.may_die == 0) {
        channel.signal = signal;
        return;
    }
    std::signal(signal, SIG_DFL);
    std::raise(signal);
}

} // namespace

Link::Link(int file, Channel* channel)
    : file_(file), channel_(channel), is_gone_([this] {
          require_listener();
          return false;
      }) {}

Link* Link::get() {
    static Link* const link = []() -> Link* {
        const char* path = std::getenv(channel_variable);
        const int file = path != nullptr ? open(path, O_RDWR | O_CLOEXEC) : -1;
        if (file < 0 || lseek(file, 0, SEEK_END) != sizeof(Channel)) return nullptr;
        void* memory = mmap(nullptr, sizeof(Channel), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
        return memory != MAP_FAILED ? new Link(file, static_cast<Channel*>(memory)) : nullptr;
    }();
    return link;
}

bool Link::claim() {
    if (int none = 0; !channel_->owner.compare_exchange_strong(none, getpid())) {
        ++channel_->others;
        return false;
    }
    swap_handlers(std::array{SIGINT, SIGTERM, SIGHUP}, SIG_DFL, postpone_signal);
    return true;
}

void Link::require_listener() const {
    if (flock(file_, LOCK_SH | LOCK_NB) == 0) std::raise(SIGKILL);
}

void Link::log_data(std::string_view bytes) {
    constexpr std::size_t piece = 1 << 20;
    for (std::size_t at = 0; at < bytes.size(); at += piece) log(Kind::data, bytes.substr(at, piece));
}

std::string Link::ask(Kind kind, std::string_view question) {
    channel_->questions.send(kind, question, {}, is_gone_);
    Entry answer;
    channel_->answers.receive(answer, is_gone_);
    if (answer.kind != kind) throw Error("{}", answer.bytes);
    return std::move(answer.bytes);
}

void Link::end(Kind kind, std::string_view bytes) {
    log(kind, bytes);
    std::_Exit(2);
}

std::uint64_t digest_of(std::string_view bytes, std::uint64_t seed) {
    return XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed);
}

} // namespace replay::program
