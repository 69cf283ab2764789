#include "hosts/program/stand_in/agent.hpp"

namespace replay::program {
namespace {

/// Visits the host's side of a copy in as few pieces as it can.
template <typename Visit>
void for_each_row(const Copy& copy, const Rows& rows, const Visit& visit) {
    for (std::size_t z = 0; z < copy.depth; ++z) {
        for (std::size_t y = 0; y < copy.height; ++y)
            visit(std::span(static_cast<char*>(pointer_to(rows.address + z * rows.slice_pitch + y * rows.pitch)),
                            copy.width));
    }
}

std::uint64_t digest_of_rows(const Copy& copy, const Rows& rows) {
    std::uint64_t digest = 0;
    for_each_row(copy, rows, [&](std::span<char> row) { digest = digest_of({row.data(), row.size()}, digest); });
    return digest;
}

/// The bytes of an upload that is as small as a struct, or none.
std::string_view struct_in(const Copy& copy) {
    constexpr std::size_t largest_struct = 4096;
    if (copy.is_to_array || copy.width > largest_struct || copy.width % 8 != 0 || copy.height * copy.depth != 1)
        return {};
    return {static_cast<const char*>(pointer_to(copy.from.address)), copy.width};
}

/// An address in the host's memory differs from run to run, so in a struct those are left to check_upload().
/// Returns whether it holds a pointer to pinned memory.
bool digest_upload(const Copy& copy, const Regions& regions, const HostMemory& host, Pageable& pageable,
                   Transfer& transfer) {
    Pageable::Search search(pageable);
    if (struct_in(copy).empty()) {
        // Each piece is searched while it is still in the cache.
        constexpr std::size_t piece = 16 << 10;
        bool has_pointer = false;
        for_each_row(copy, copy.from, [&](std::span<char> row) {
            for (std::size_t at = 0; at < row.size(); at += piece) {
                const std::string_view bytes = std::string_view(row.data(), row.size()).substr(at, piece);
                transfer.content = transfer.placeless = digest_of(bytes, transfer.content);
                has_pointer = has_pointer || host.is_named_in(bytes);
                search.add(bytes);
            }
        });
        return has_pointer;
    }
    std::vector<Address> words = without_addresses(struct_in(copy));
    transfer.content = digest_of(raw(words));
    for (Address& word : words)
        if (const Region* region = regions.find(word)) word -= region->address + 1;
    transfer.placeless = digest_of(raw(words));
    search.add(struct_in(copy));
    return host.is_named_in(struct_in(copy));
}

void identify(Transfer& transfer, const Copy& copy) {
    const std::array<std::uint64_t, 4> shape{copy.height, copy.depth, transfer.to.region != 0 ? copy.to.pitch : 0,
                                             transfer.from.region != 0 ? copy.from.pitch : 0};
    transfer.call = {.thread = thread_name(), .identity = digest_of(raw(transfer), digest_of(raw(shape)))};
}

} // namespace

/// A flag or a count may have taken the lower part of a stale address.
std::vector<Address> without_addresses(std::string_view bytes) {
    auto words = Cursor(bytes).take_all<Address>();
    const Address near = address_of(&words) >> 36;
    for (Address& word : words) {
        if (!is_host_address(word) || near - (word >> 36) >= 16) continue;
        const auto lower = static_cast<std::uint32_t>(word);
        word = lower < 1 << 24 && !is_readable(word) ? lower : lower % 8;
    }
    return words;
}

/// The kind is `end` for a copy that does not concern the device's memory, or that the driver will refuse.
Transfer Agent::describe(const Copy& copy, Kind& kind, bool& names_host) {
    bool is_valid = copy.width * copy.height * copy.depth > 0;
    const auto place_of = [&](const Rows& rows) {
        const Region* region = regions_.find(rows.address);
        const Address last = rows.address + (copy.depth - 1) * rows.slice_pitch + (copy.height - 1) * rows.pitch;
        is_valid =
            is_valid && rows.address != 0 && (region == nullptr || regions_.find(last + copy.width - 1) != nullptr);
        // Memory of the arena that is no region has been released.
        is_valid = is_valid && (region != nullptr || !Arena::holds(rows.address));
        return region != nullptr ? Place{region->key, rows.address - region->address} : Place{};
    };
    Transfer transfer{.to = copy.is_to_array ? Place() : place_of(copy.to),
                      .from = place_of(copy.from),
                      .size = copy.width * copy.height * copy.depth};
    kind = transfer.from.region == 0 ? Kind::upload : transfer.to.region == 0 ? Kind::download : Kind::change;
    // Another device's memory, for one, is no region and cannot be read by the host either.
    if (is_valid && ((transfer.to.region == 0 && !copy.is_to_array && !vendor_.is_host(copy.to.address)) ||
                     (transfer.from.region == 0 && !vendor_.is_host(copy.from.address)))) {
        if (is_ours()) note_limit("copies device memory whose allocation was not seen");
        kind = Kind::change;
    }
    if (!is_valid || (transfer.to.region == 0 && transfer.from.region == 0 && !copy.is_to_array)) kind = Kind::end;
    names_host = kind == Kind::upload && digest_upload(copy, regions_, host_, pageable_, transfer);
    identify(transfer, copy);
    return transfer;
}

/// A download is waited for even if it is asynchronous, since its bytes are logged in the order of the calls.
int Agent::transfer(Lock& lock, RealCall real, std::span<const Copy> copies, void* stream) {
    std::optional<int> result;
    bool is_skipped = false;
    for (const Copy& copy : copies) {
        Kind kind{};
        bool names_host = false;
        Transfer transfer = describe(copy, kind, names_host);
        if (kind == Kind::end) continue;
        const Player::Turn turn = take_turn(lock, kind, raw(transfer));
        handover_.note_copy();
        if (names_host)
            for_each_row(copy, copy.from, [&](std::span<char> row) { host_.name_all_in({row.data(), row.size()}); });
        std::string_view small_struct = kind == Kind::upload ? struct_in(copy) : std::string_view();
        if (turn.is_skipped) {
            if (turn.recorded->head<Call>().result != 0 || copy.is_to_array) continue;
            is_skipped = true;
            if (!small_struct.empty() && proves()) check_upload(*turn.recorded, transfer, small_struct);
            // Later trials need the tables of pointers and the constants, which are small.
            constexpr std::size_t small = 64 << 10;
            if (!result &&
                (is_rehearsing() || (rehearsed_until_ > 0 && kind == Kind::upload && transfer.size <= small)))
                result = real();
            if (kind != Kind::download) continue;
            // A real copy must not arrive after the logged bytes. A graph's own has been counted as a launch already.
            if (is_rehearsing() || (rehearsed_until_ > 0 && launches_ == rehearsed_until_))
                vendor_.api().synchronize(stream);
            if (proof_.calls > 0 && digest_of_rows(copy, copy.to) != turn.recorded->head<Transfer>().content)
                fail_proof(Evidence::download);
            std::string_view left;
            for_each_row(copy, copy.to, [&](std::span<char> row) {
                while (!row.empty()) {
                    if (left.empty()) left = player_->data();
                    const std::size_t count = left.copy(row.data(), row.size());
                    left.remove_prefix(count);
                    row = row.subspan(count);
                }
            });
            continue;
        }
        if (!result) result = real();
        transfer.call.result = *result != 0 || kind != Kind::download ? *result : vendor_.api().synchronize(stream);
        const bool has_data = kind == Kind::download && transfer.call.result == 0;
        if (has_data) transfer.content = digest_of_rows(copy, copy.to);
        if (!small_struct.empty() && digest_of(small_struct) == transfer.content) small_struct = {};
        link_.log(kind, raw(transfer), small_struct);
        if (has_data)
            for_each_row(copy, copy.to, [&](std::span<char> row) { link_.log_data({row.data(), row.size()}); });
    }
    return result ? *result : is_skipped ? 0 : real();
}

int Agent::copy(RealCall real, std::span<const Copy> copies, void* stream) {
    std::optional<Lock> held = enter(stream);
    if (!held) return real();
    await_host_functions(*held, copies, stream);
    const int result = transfer(*held, real, copies, stream);
    // A blocking copy is one on the default stream.
    if (address_of(stream) <= 2) note_wait();
    return result;
}

int Agent::fill(RealCall real, const Copy& target, std::uint64_t value, void* stream) {
    std::optional<Lock> held = enter(stream);
    const Region* region = held ? regions_.find(target.to.address) : nullptr;
    if (region == nullptr) return real();
    Transfer transfer{.to = {region->key, target.to.address - region->address},
                      .size = target.width * target.height * target.depth,
                      .content = value};
    identify(transfer, target);
    const Player::Turn turn = take_turn(*held, Kind::change, raw(transfer));
    name_word(value);
    if (turn.is_skipped) return turn.recorded->head<Call>().result == 0 && !is_rehearsing() ? 0 : real();
    transfer.call.result = real();
    link_.log(Kind::change, raw(transfer));
    return transfer.call.result;
}

/// Autotuners choose kernels by these, so a program that follows a log is told what the recorded one was.
int Agent::answer(RealCall real, Kind kind, std::span<const std::span<std::byte>> values) {
    std::optional<Lock> held = enter();
    if (!held || std::ranges::count(values, nullptr, &std::span<std::byte>::data) > 0) return real();
    Answer answer{.call = {.thread = thread_name()}};
    const Player::Turn turn = take_turn(*held, kind, raw(answer));
    answer.call.result = real();
    is_delayed_ = is_delayed_ && kind != Kind::timer;
    if (turn.recorded != nullptr) answer = turn.recorded->head<Answer>();
    for (std::size_t i = 0; i < values.size() && answer.call.result == 0; ++i) {
        if (turn.recorded == nullptr) {
            std::memcpy(&answer.values.at(i), values[i].data(), values[i].size());
            // The stand-in gives its spare memory back when the program needs it.
            if (kind == Kind::room && i == 0) answer.values[0] += probe_spare_->size() + checkpoint_spare_->size();
        }
        std::memcpy(values[i].data(), &answer.values.at(i), values[i].size());
    }
    if (!turn.is_skipped) link_.log(kind, raw(answer));
    return answer.call.result;
}

int Agent::in_turn(RealCall real) {
    std::optional<Lock> entered = enter();
    Lock held = entered ? std::move(*entered) : lock();
    const Answer answer{.call = {.thread = thread_name()}};
    if (entered && !take_turn(held, Kind::turn, raw(answer)).is_skipped) link_.log(Kind::turn, raw(answer));
    return real();
}

int Agent::make_texture(RealCall real, Address memory, const std::vector<std::uint64_t>& settings) {
    std::optional<Lock> held = enter();
    if (!held) return real();
    const Region* region = regions_.find(memory);
    const Place place = region != nullptr ? Place{region->key, memory - region->address} : Place();
    const Answer answer{.call = {.thread = thread_name(), .identity = digest_of(raw(settings), digest_of(raw(place)))}};
    if (!take_turn(*held, Kind::turn, raw(answer)).is_skipped) link_.log(Kind::turn, raw(answer));
    name_word(memory);
    return real();
}

/// Allocators reuse memory by these answers. A loop that spins on one is logged only as it starts and ends.
int Agent::poll(RealCall real, RealCall wait) {
    constexpr int not_ready = 600; // Both vendors' number.
    constexpr std::uint64_t most_logged = 64;
    std::optional<Lock> held = enter();
    if (!held || captures_ > 0) return real();
    Answer answer{.call = {.thread = thread_name()}};
    const Player::Turn turn = take_turn(*held, Kind::poll, raw(answer));
    const int recorded = turn.recorded != nullptr ? turn.recorded->head<Call>().result : -1;
    answer.call.result = recorded == not_ready ? not_ready : recorded == 0 ? wait() : real();
    if (!turn.is_skipped && (answer.call.result != not_ready || ++failed_polls_ <= most_logged))
        link_.log(Kind::poll, raw(answer));
    if (answer.call.result == 0) check_for_writes();
    return answer.call.result;
}

} // namespace replay::program
