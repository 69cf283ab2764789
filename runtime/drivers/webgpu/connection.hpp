#pragma once

#include "runtime/drivers/webgpu/protocol.hpp"
#include "support/descriptor.hpp"

#include <atomic>
#include <mutex>
#include <vector>

namespace replay::webgpu {

/// A replay-webgpu process, and the socket to it. wgpu-native aborts when its device is lost, and Vulkan drivers print
/// and crash as they like, so they get a process of their own. Any thread may call. Once the process has ended, each
/// call throws Error with the reason.
class Connection {
public:
    explicit Connection(unsigned adapter);
    ~Connection();
    Connection(const Connection&) = delete;
    Connection& operator=(const Connection&) = delete;

    /// The best first.
    const std::vector<Adapter>& adapters() const { return adapters_; }
    bool has_failed() const { return failed_; }

    /// For a request that has no reply.
    void tell(const Request& request, std::span<const std::byte> payload = {});
    void ask(const Request& request, std::span<std::byte> answer, std::span<const std::byte> payload = {});

private:
    std::unique_lock<std::mutex> take_turn();
    void send(Request request, std::span<const std::byte> payload);
    std::size_t receive_size();
    void receive(std::span<std::byte> bytes);
    int reap();
    [[noreturn]] void fail(std::string reason);
    [[noreturn]] void fail_unexplained();

    Descriptor log_; ///< All that the process prints.
    pid_t process_ = 0;
    Descriptor socket_;
    std::vector<Adapter> adapters_;
    std::mutex turnstile_; ///< Held while waiting for the next, so that no thread gets two turns before another's one.
    std::mutex mutex_;
    std::atomic<bool> failed_ = false;
    std::string failure_;
};

} // namespace replay::webgpu
