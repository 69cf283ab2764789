// replay-webgpu ADAPTER: holds a WebGPU device for replay, which starts it with a socket as its standard input.
#include "runtime/drivers/webgpu/server/device.hpp"

#include <csignal>
#include <poll.h>
#include <ranges>
#include <string>
#include <sys/resource.h>
#include <thread>
#include <unistd.h>

namespace replay::webgpu {
namespace {

void reply(std::span<const std::byte> bytes, bool failed = false) {
    const Reply header{.failed = failed, .size = bytes.size()};
    if (!send_all(STDIN_FILENO, bytes_of(header)) || !send_all(STDIN_FILENO, bytes)) _exit(0);
}

void carry_out(Device& device, const Request& request, std::span<const std::byte> payload) {
    switch (request.verb) {
    case Verb::load: {
        const std::string_view text(reinterpret_cast<const char*>(payload.data()), payload.size());
        std::vector<std::string_view> texts;
        for (const auto piece : std::views::split(text, '\0')) texts.emplace_back(piece.begin(), piece.end());
        device.load(request.number, texts[0], std::span(texts).subspan(1));
        return reply({});
    }
    case Verb::allocate: {
        const bool had_room = device.allocate(request.number, request.offset);
        return reply(bytes_of(had_room));
    }
    case Verb::release: return device.release(request.number);
    case Verb::upload: return device.upload(request.number, request.offset, payload);
    case Verb::download:
        return device.download(request.number, request.offset, request.wanted, [](auto bytes) { reply(bytes); });
    case Verb::launch:
        return device.launch(request.number, static_cast<std::uint32_t>(request.offset), request.wanted, payload);
    case Verb::free_memory: return;
    }
}

[[noreturn]] void serve(std::size_t number, std::optional<Device>& device) {
    const std::vector<FoundAdapter> adapters = find_adapters();
    std::vector<Adapter> descriptions;
    descriptions.reserve(adapters.size());
    for (const FoundAdapter& adapter : adapters) descriptions.push_back(adapter.description());
    reply(std::as_bytes(std::span(descriptions)));

    std::vector<std::byte> room;
    for (Request request{}; receive_all(STDIN_FILENO, bytes_of(request));) {
        if (room.size() < request.size) room.resize(request.size);
        const std::span payload = std::span(room).first(request.size);
        if (!receive_all(STDIN_FILENO, payload)) break;
        if (request.verb == Verb::free_memory) {
            const std::uint64_t bytes = adapters.at(number).free_memory(device ? device->allocated() : 0);
            reply(bytes_of(bytes));
            continue;
        }
        if (!device) device.emplace(adapters.at(number));
        carry_out(*device, request, payload);
    }
    _exit(0);
}

/// Even in the middle of a long compilation.
[[noreturn]] void leave_with_replay() {
    pollfd socket{.fd = STDIN_FILENO, .events = POLLRDHUP};
    while (poll(&socket, 1, -1) < 0) {
    }
    _exit(0);
}

} // namespace
} // namespace replay::webgpu

int main(int argc, char** argv) {
    using namespace replay::webgpu;
    if (argc != 2) return 2;
    // These reach a whole job, and replay still needs the device for its last checkpoint.
    for (const int number : {SIGINT, SIGTERM, SIGHUP}) std::signal(number, SIG_IGN);
    // An abort is how wgpu-native reports a lost device.
    const rlimit no_core{};
    setrlimit(RLIMIT_CORE, &no_core);

    std::optional<Device> device; // Never destroyed: releasing a device that has failed may abort too.
    try {
        std::thread(leave_with_replay).detach();
        serve(std::stoul(argv[1]), device);
    } catch (const std::exception& error) {
        reply(std::as_bytes(std::span(std::string_view(error.what()))), true);
        _exit(2);
    }
}
