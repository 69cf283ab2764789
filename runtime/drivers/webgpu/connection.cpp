#include "runtime/drivers/webgpu/connection.hpp"

#include "support/error.hpp"
#include "support/files.hpp"
#include "support/installation.hpp"

#include <cstring>
#include <spawn.h>
#include <sstream>
#include <sys/mman.h>
#include <sys/wait.h>

namespace replay::webgpu {
namespace {

/// Returns our end of the socket that is its standard input.
int start(unsigned adapter, const Descriptor& log, pid_t& process) {
    std::string program = helper_program("replay-webgpu");
    std::array<int, 2> ends{};
    if (!log || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
        throw Error("cannot run {}: {}", program, std::strerror(errno));
    Descriptor ours(ends[0]);
    const Descriptor theirs(ends[1]);

    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, theirs.number(), STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, log.number(), STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, log.number(), STDERR_FILENO);
    posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
    std::string number = std::to_string(adapter);
    const std::array<char*, 3> arguments{program.data(), number.data(), nullptr};
    const int failure = posix_spawn(&process, program.c_str(), &actions, nullptr, arguments.data(), environ);
    posix_spawn_file_actions_destroy(&actions);
    if (failure != 0) throw Error("cannot run {}: {}", program, std::strerror(failure));
    return ours.release();
}

/// The innermost cause in the first message with which wgpu-native gave up, if it did.
std::string last_words(const std::string& log) {
    std::istringstream lines(log);
    std::string line;
    while (std::getline(lines, line) && line.find("panicked at") == std::string::npos) {
    }
    std::string cause;
    while (std::getline(lines, line) && !line.starts_with("note:") && !line.starts_with("stack backtrace")) {
        if (const std::size_t start = line.find_first_not_of(' '); start != std::string::npos)
            cause = line.substr(start);
    }
    return cause;
}

} // namespace

Connection::Connection(unsigned adapter)
    : log_(memfd_create("replay-webgpu", MFD_CLOEXEC)), socket_(start(adapter, log_, process_)) {
    adapters_.resize(receive_size() / sizeof(Adapter));
    receive(std::as_writable_bytes(std::span(adapters_)));
}

Connection::~Connection() {
    if (!failed_) reap();
}

void Connection::tell(const Request& request, std::span<const std::byte> payload) {
    const std::unique_lock turn = take_turn();
    send(request, payload);
}

void Connection::ask(const Request& request, std::span<std::byte> answer, std::span<const std::byte> payload) {
    const std::unique_lock turn = take_turn();
    send(request, payload);
    if (receive_size() != answer.size()) fail("replay-webgpu is of another build than this program");
    receive(answer);
}

std::unique_lock<std::mutex> Connection::take_turn() {
    const std::scoped_lock waiting(turnstile_);
    std::unique_lock turn(mutex_);
    if (failed_) throw Error("{}", failure_);
    return turn;
}

void Connection::send(Request request, std::span<const std::byte> payload) {
    request.size = payload.size();
    if (send_all(socket_.number(), bytes_of(request)) && send_all(socket_.number(), payload)) return;
    receive_size(); // It may have said why.
    fail_unexplained();
}

std::size_t Connection::receive_size() {
    Reply reply{};
    receive(bytes_of(reply));
    if (!reply.failed) return reply.size;
    std::string reason(reply.size, '\0');
    receive(std::as_writable_bytes(std::span(reason)));
    fail(std::move(reason));
}

void Connection::receive(std::span<std::byte> bytes) {
    if (!receive_all(socket_.number(), bytes)) fail_unexplained();
}

/// The process ends as soon as it sees the socket close, whatever it is doing.
int Connection::reap() {
    shutdown(socket_.number(), SHUT_RDWR);
    int status = 0;
    while (process_ != 0 && waitpid(process_, &status, 0) < 0 && errno == EINTR) {
    }
    process_ = 0;
    return status;
}

void Connection::fail(std::string reason) {
    reap();
    failure_ = std::move(reason);
    failed_ = true;
    throw Error("{}", failure_);
}

void Connection::fail_unexplained() {
    const int status = reap();
    std::string cause = last_words(read_file(log_.path()));
    if (cause.empty()) {
        cause = WIFSIGNALED(status) ? std::format("its driver ended with signal {}", WTERMSIG(status))
                                    : std::format("its driver ended with status {}", WEXITSTATUS(status));
    }
    fail(std::format("the WebGPU device was lost: {}", cause));
}

} // namespace replay::webgpu
