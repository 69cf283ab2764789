#include "hosts/program/stand_in/agent.hpp"

#include <sys/uio.h>
#include <unistd.h>

namespace replay::program {
namespace {

constexpr const char* writes_to_host = "has kernels that write to mapped host memory";

/// Both vendors take the arguments packed too, as the value after the key 1 in a list of keys and values.
const char* packed_arguments(void** extra) {
    if (extra == nullptr) return nullptr;
    if (address_of(extra[0]) == 1) return static_cast<const char*>(extra[1]);
    return address_of(extra[0]) == 2 && address_of(extra[2]) == 1 ? static_cast<const char*>(extra[3]) : nullptr;
}

std::size_t packed_size(void** extra) {
    void* const size = address_of(extra[0]) == 2 ? extra[1] : address_of(extra[2]) == 2 ? extra[3] : nullptr;
    return size != nullptr ? *static_cast<const std::size_t*>(size) : 0;
}

std::uint64_t digest_of_ranges(std::span<const Vendor::Extent> ranges) {
    std::uint64_t digest = 0;
    for (const Vendor::Extent& range : ranges)
        digest = digest_of({static_cast<const char*>(pointer_to(range.address)), range.size}, digest);
    return digest;
}

} // namespace

bool is_readable(Address address) {
    char byte = 0;
    const iovec to{&byte, 1};
    const iovec from{pointer_to(address), 1};
    return process_vm_readv(getpid(), &to, 1, &from, 1, 0) == 1;
}

/// Appends the arguments to `bytes`, and returns the launch's identity.
std::uint64_t Agent::pack(const Kernel& kernel, const Shape& shape, void** parameters, void** extra,
                          std::string& bytes) {
    const std::size_t start = bytes.size();
    bytes.resize(start + kernel.argument_bytes);
    const char* const packed = parameters == nullptr ? packed_arguments(extra) : nullptr;
    const std::size_t packed_bytes = packed != nullptr ? packed_size(extra) : 0;
    std::uint64_t identity = digest_of(raw(shape), kernel.id);
    for (std::size_t i = 0; i < kernel.parameters.size(); ++i) {
        const auto [offset, size] = kernel.parameters[i];
        const void* given = parameters != nullptr           ? parameters[i]
                            : offset + size <= packed_bytes ? packed + offset
                                                            : nullptr;
        if (given == nullptr) continue;
        std::memcpy(&bytes[start + offset], given, size);
        if (!kernel.signature.arguments[i].is_plain) continue;
        std::uint64_t value = 0;
        std::memcpy(&value, given, std::min<std::size_t>(size, sizeof value));
        identity = digest_of(raw(is_host_address(value) ? 1 : value), identity);
    }
    return identity;
}

std::vector<Pointer> Agent::pointers_in(const Kernel& kernel, std::string_view arguments) const {
    const Plan& plan = link_.plan();
    std::vector<Pointer> pointers;
    for (std::size_t offset = 0; offset + 8 <= arguments.size(); offset += 8) {
        const Address address = word_at(arguments, offset);
        if (regions_.find(address) == nullptr) continue;
        const std::uint32_t argument = kernel.signature.argument_at(offset);
        const NumberType type = plan.type.is_known() ? plan.type : kernel.signature.type_behind(argument);
        pointers.push_back({address, argument, plan.wants_nonfinite && type.numeric == Numeric::real ? type.width : 0});
    }
    return pointers;
}

/// A kernel may read the host's memory, which the program makes again on a resume, but must not write it. A pointer in
/// a struct may be a stale one in its padding, so there a kernel's first launches are watched.
std::vector<Vendor::Extent> Agent::pinned_to_watch(const Kernel& kernel, std::string_view arguments) {
    constexpr std::size_t largest_watched = 16 << 20;
    constexpr std::uint64_t watched_launches = 3;
    constexpr std::size_t page = 4096;
    if (is_limited_ || (pinned_.empty() && kernel.launches >= watched_launches)) return {};
    std::vector<Vendor::Extent> watched;
    const auto watch = [&](Address address, const Pinned& block) {
        if (kernel.launches < watched_launches && captures_ == 0)
            watched.push_back({address, std::min(block.size, largest_watched)});
    };
    for (std::size_t offset = 0; offset + 8 <= arguments.size(); offset += 8) {
        const Address address = word_at(arguments, offset);
        if (!is_host_address(address)) continue;
        const std::uint32_t number = kernel.signature.argument_at(offset);
        const Argument argument = number > 0 ? kernel.signature.arguments[number - 1] : Argument();
        if (argument.is_plain && argument.is_const) continue;
        auto found = pinned_.upper_bound(address);
        if (found == pinned_.begin() || (--found, address - found->first >= found->second.size)) {
            // Some machines let a kernel use what malloc gave.
            if (argument.is_pointer && kernel.launches < watched_launches && is_readable(address))
                watch(address, {.size = page - address % page});
            continue;
        }
        if (argument.is_plain || found->second.is_mapped) note_limit(writes_to_host);
        watch(found->first, found->second);
    }
    if (kernel.launches < watched_launches) {
        for (const auto& [address, block] : pinned_)
            if (block.is_mapped) watch(address, block);
    }
    return watched;
}

int Agent::run(Lock& lock, const Pending& pending, std::string& entry) {
    Kernel& kernel = pending.kernel;
    if (!std::exchange(kernel.is_logged, true)) {
        const KernelHead head{kernel.id, kernel.parameters.size()};
        link_.log(Kind::kernel, std::string(raw(head)).append(raw(kernel.parameters)), kernel.mangled);
    }
    const Player::Turn turn = take_turn(lock, Kind::launch, entry);
    int result = 0;
    if (turn.is_skipped) {
        const auto recorded = turn.recorded->head<Launch>();
        if (link_.plan().checks_code && recorded.code != kernel.code && player_->was_on(device_text_))
            player_->refuse(*turn.recorded, Kind::launch, entry, launches_);
        if (recorded.call.result != 0) return pending.real();
        if (pending.parameters != nullptr && !link_.plan().trusts_structs) doubt(pending, *turn.recorded, entry);
    } else {
        const bool may_wait = is_ours() && can_wait() && !is_faulted_;
        const auto watched = pinned_to_watch(kernel, std::string_view(entry).substr(sizeof(Launch)));
        std::optional<std::uint64_t> before;
        if (may_wait && !watched.empty()) attempt([&] { before = digest_of_ranges(watched); });
        if (may_wait && !doubts_.empty() && pending.parameters != nullptr) settle(pending, entry);
        if (may_wait && (turn.state.is_probe != 0 || is_in_window() || wants_sample(kernel))) {
            result = run_probed(pending, entry, turn.recorded);
        } else {
            result = pending.real();
            std::memcpy(&entry[offsetof(Call, result)], &result, sizeof result);
            link_.log(Kind::launch, entry);
        }
        if (before && attempt([] {}) && digest_of_ranges(watched) != *before) note_limit(writes_to_host);
    }
    if (result == 0) ++kernel.launches, ++launches_;
    return result;
}

void Agent::after_launch(Lock& lock) {
    const Plan& plan = link_.plan();
    if (player_->is_skipping()) return;
    if (plan.wants_sites && launches_ > plan.from) {
        const std::uint64_t launch = launches_ - 1;
        lock.unlock(); // A thread that waits for it may hold Python's own.
        const std::string stack = call_stack();
        lock.lock();
        link_.log(Kind::site, raw(launch), stack);
    }
    if (launches_ >= plan.to && !plan.goes_on) {
        const auto found = by_key_.find(plan.shown.region);
        if (const Region* region = found != by_key_.end() ? regions_.find(found->second) : nullptr) {
            require(vendor_.synchronize(), "finish the launch");
            for (std::uint64_t at = plan.shown.offset, end = std::min(at + plan.shown_size, region->size); at < end;
                 at += chunk_bytes)
                link_.log_data(workshop_->download({region->address + at, std::min(chunk_bytes, end - at)}));
        }
        link_.end(Kind::end);
    }
    if (plan.every != 0 && launches_ % plan.every == 0) await_checkpoint(lock);
}

int Agent::launch(RealCall real, void* handle, const Shape& shape, void* stream, void**& parameters, void**& extra) {
    handover_.before_launch();
    std::optional<Lock> held = enter(stream);
    if (!held || handle == nullptr) return real();
    Kernel* kernel = modules_.known(handle);
    if (kernel == nullptr) kernel = modules_.kernel(handle, link_, architecture_, finder());
    if (kernel == nullptr) return real();
    if (kernel->is_delay) {
        is_delayed_ = !player_->is_skipping();
        return is_delayed_ ? real() : 0;
    }

    thread_local std::string entry;
    entry.assign(sizeof(Launch), '\0');
    const Launch head{.call = {.thread = thread_name(), .identity = pack(*kernel, shape, parameters, extra, entry)},
                      .kernel = kernel->id,
                      .code = kernel->code,
                      .shape = shape};
    raw(head).copy(entry.data(), sizeof head);
    const auto pointers = [this, kernel] { return pointers_in(*kernel, std::string_view(entry).substr(sizeof head)); };
    const int result = run(*held, {*kernel, real, pointers, &parameters, &extra}, entry);
    if (result == 0) after_launch(*held);
    return result;
}

void Agent::instantiated(void* executable, const Graph& graph) {
    const std::optional<Lock> held = enter();
    if (!held) return;
    Executable made;
    std::string names;
    std::uint64_t code = 0;
    NumberType likely;
    for (const Graph::Node& node : graph.kernels) {
        const Kernel* kernel = modules_.kernel(node.kernel, link_, architecture_, finder());
        if (kernel == nullptr) continue;
        std::string arguments;
        made.identity += pack(*kernel, node.shape, node.parameters, node.extra, arguments);
        pinned_to_watch(*kernel, arguments);
        for (const Pointer& pointer : pointers_in(*kernel, arguments))
            made.pointers.push_back({pointer.address, 0, pointer.real_width});
        code += kernel->code;
        if (!likely.is_known()) likely = kernel->signature.likely;
        const std::string name = kernel->signature.name.substr(0, kernel->signature.name.find('<'));
        if (names.size() < 200 && names.find(name) == std::string::npos) names += (names.empty() ? "" : ", ") + name;
    }
    for (const Copy& copy : graph.copies) {
        if (regions_.find(copy.to.address) == nullptr || regions_.find(copy.from.address) == nullptr)
            made.copies.push_back(copy);
    }
    // The name is all that the log keeps of the nodes, so it says their type as a declaration would.
    const char* type = !likely.is_known()   ? ""
                       : likely.width == 64 ? "<double>"
                       : likely.width == 32 ? "<float>"
                                            : "<__half>";
    made.kernel = std::make_unique<Kernel>(std::format("graph{} of {}", type, names.empty() ? "copies" : names),
                                           std::vector<Parameter>());
    made.kernel->code = code;
    executables_[executable] = std::move(made);
}

void Agent::edited_graph(const Graph& change) {
    std::optional<Lock> held = enter();
    if (!held) return;
    for (const Copy& copy : change.copies)
        if (regions_.find(copy.to.address) == nullptr) note_limit("redirects a graph's copy to the host");
    for (const Graph::Node& node : change.kernels) {
        const Kernel* kernel = modules_.kernel(node.kernel, link_, architecture_, finder());
        if (kernel == nullptr) continue;
        std::string arguments;
        Transfer edit{.content = pack(*kernel, node.shape, node.parameters, node.extra, arguments)};
        edit.call = {.thread = thread_name(), .identity = edit.content};
        if (!take_turn(*held, Kind::change, raw(edit)).is_skipped) link_.log(Kind::change, raw(edit));
    }
}

int Agent::launch_graph(RealCall real, void* executable, void* stream) {
    handover_.before_launch();
    std::optional<Lock> held = enter(stream);
    const auto found = held ? executables_.find(executable) : executables_.end();
    if (!held || found == executables_.end()) return real();
    const Executable& graph = found->second;
    std::string entry(raw(Launch{.call = {.thread = thread_name(), .identity = graph.identity},
                                 .kernel = graph.kernel->id,
                                 .code = graph.kernel->code}));
    const auto pointers = [&] {
        std::vector<Pointer> live = graph.pointers;
        std::erase_if(live, [&](const Pointer& one) { return regions_.find(one.address) == nullptr; });
        return live;
    };
    const int result = run(*held, {*graph.kernel, real, pointers}, entry);
    if (result != 0) return result;
    if (!graph.copies.empty()) transfer(*held, [] { return 0; }, graph.copies, stream);
    after_launch(*held);
    return 0;
}

} // namespace replay::program
