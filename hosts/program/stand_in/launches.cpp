#include "hosts/program/stand_in/agent.hpp"

namespace replay::program {
namespace {

constexpr std::uint64_t watched_launches = 3;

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

} // namespace

[[gnu::hot]] void Agent::describe_launch(const Kernel& kernel, const Shape& shape, void** parameters, void** extra,
                                         std::string& entry) {
    entry.assign(sizeof(Launch) + kernel.argument_bytes, '\0');
    const char* const packed = parameters == nullptr ? packed_arguments(extra) : nullptr;
    const std::size_t packed_bytes = packed != nullptr ? packed_size(extra) : 0;
    thread_local std::vector<std::uint64_t> identified; // The shape, and then each plain argument.
    constexpr std::size_t shape_words = (sizeof shape + 7) / 8;
    identified.assign(shape_words + kernel.parameters.size(), 0);
    std::memcpy(identified.data(), &shape, sizeof shape);
    for (std::size_t i = 0; i < kernel.parameters.size(); ++i) {
        const auto [offset, size] = kernel.parameters[i];
        const void* given = parameters != nullptr           ? parameters[i]
                            : offset + size <= packed_bytes ? packed + offset
                                                            : nullptr;
        if (given == nullptr) continue;
        // Copies of a constant size need no call.
        char* const to = &entry[sizeof(Launch) + offset];
        size == 8 ? std::memcpy(to, given, 8) : size == 4 ? std::memcpy(to, given, 4) : std::memcpy(to, given, size);
        if (!kernel.signature.arguments[i].is_plain) continue;
        std::uint64_t& value = identified[shape_words + i];
        size >= 8 ? std::memcpy(&value, to, 8) : size == 4 ? std::memcpy(&value, to, 4) : std::memcpy(&value, to, size);
        if (is_host_address(value)) value = 1;
    }
    const std::uint64_t identity = digest_of(raw(identified), kernel.id);
    const Launch head{.call = {.thread = thread_name(), .identity = identity},
                      .kernel = kernel.id,
                      .code = kernel.code,
                      .shape = shape};
    raw(head).copy(entry.data(), sizeof head);
}

void Agent::log_kernel(Kernel& kernel) {
    if (std::exchange(kernel.is_logged, true)) return;
    const KernelHead head{kernel.id, kernel.parameters.size()};
    link_.log(Kind::kernel, std::string(raw(head)).append(raw(kernel.parameters)), kernel.mangled);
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

[[gnu::hot]] int Agent::run(Lock& lock, const Pending& pending, std::string& entry) {
    Kernel& kernel = pending.kernel;
    log_kernel(kernel);
    const Player::Turn turn = take_turn(lock, Kind::launch, entry);
    if (pending.parameters != nullptr) name_host_memory(kernel, entry);
    const InPlace in_place = look_in_place();
    int result = 0;
    if (turn.is_skipped) {
        const auto recorded = turn.recorded->head<Launch>();
        if (link_.plan().checks_code && recorded.code != kernel.code && player_->was_on(device_text_))
            player_->refuse(*turn.recorded, Kind::launch, entry, launches_);
        if (recorded.call.result != 0) return pending.real();
        const bool checks = link_.plan().structs != Structs::trust;
        if (checks && pending.parameters != nullptr)
            doubt(Sender::key_of(recorded), check_arguments(pending, *turn.recorded, entry, is_rehearsing()));
        if (is_rehearsing()) require(pending.real(), "repeat a launch to test the program's arguments");
        if (checks && pending.parameters == nullptr)
            doubt(Sender::key_of(recorded), check_nodes(pending, *turn.recorded));
        check_in_place(in_place, *turn.recorded, entry);
    } else {
        const bool may_wait = is_ours() && can_wait() && !is_faulted_;
        log_in_place(in_place);
        const auto launch = [&] {
            if (may_wait && !doubts_.empty() && pending.parameters != nullptr) settle(pending, entry);
            if (may_wait && (turn.state.is_probe != 0 || is_in_window() || wants_sample(kernel)))
                return run_probed(pending, entry, turn.recorded);
            const int own = pending.real();
            std::memcpy(&entry[offsetof(Call, result)], &own, sizeof own);
            link_.log(Kind::launch, entry);
            return own;
        };
        result = may_wait && kernel.launches < watched_launches && !is_limited_
                     ? run_watched(kernel, std::string_view(entry).substr(sizeof(Launch)), launch)
                     : launch();
    }
    has_waited_ = false;
    if (result == 0) ++kernel.launches, ++launches_;
    return result;
}

[[gnu::hot]] void Agent::after_launch(Lock& lock) {
    constexpr std::size_t most_unprinted = 64 << 10;
    const Plan& plan = link_.plan();
    if (device_output::has_text()) log_printed();
    if (unprinted_.size() > most_unprinted) print();
    if (player_->is_skipping()) return;
    if (plan.wants_sites && launches_ > plan.from) {
        const std::uint64_t launch = launches_ - 1;
        lock.unlock(); // A thread that waits for it may hold Python's own.
        const std::string stack = call_stack();
        lock.lock();
        link_.log(Kind::site, raw(launch), stack);
    }
    if (launches_ >= plan.to && !plan.goes_on) {
        if (const Region* region = region_of(plan.shown.region)) {
            require(vendor_.synchronize(), "finish the launch");
            for (std::uint64_t at = plan.shown.offset, end = std::min(at + plan.shown_size, region->size); at < end;
                 at += chunk_bytes)
                link_.log_data(workshop_->download({region->address + at, std::min(chunk_bytes, end - at)}));
        }
        link_.end(Kind::end);
    }
    if (plan.every != 0 && launches_ % plan.every == 0) await_checkpoint(lock);
}

[[gnu::hot]] int Agent::launch(RealCall real, void* handle, const Shape& shape, void* stream, void**& parameters,
                               void**& extra) {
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

    // A loop of short launches would spend a twentieth of its time on it.
    constexpr std::uint64_t many = 1000;
    if (kernel->launches > many && !kernel->signature.has_structs()) keep_stack();

    thread_local std::string entry;
    describe_launch(*kernel, shape, parameters, extra, entry);
    const auto pointers = [this, kernel] {
        return pointers_in(*kernel, std::string_view(entry).substr(sizeof(Launch)));
    };
    const int result = run(*held, {*kernel, real, pointers, &parameters, &extra}, entry);
    if (result == 0) after_launch(*held);
    return result;
}

} // namespace replay::program
