#include "kernels/lower/machine.hpp"

#include "kernels/lower/carried.hpp"
#include "kernels/lower/operations.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

namespace replay::kernels {
namespace {

/// Counts stop here, far above what any engine accepts, so that products of them cannot wrap.
constexpr std::uint64_t count_cap = UINT32_MAX;

} // namespace

Machine::Machine(Assembler& as, const PlacedDesign& design)
    : as_(as), netlist_(design.netlist), memories_(as, design), cones_(netlist_), values_(netlist_.cells.size()) {
    state_.slots.resize(netlist_.registers.size());
    state_.stores.resize(netlist_.memories.size());
    state_.records.resize(netlist_.tables.size());
    for (Slot* slot : {&cycle, &time, &seed, &instance, &next_free, &doubt}) *slot = add_slot();
    while (pretended_.size() < netlist_.memories.size()) pretended_.push_back(add_slot());
}

const Value& Machine::value(NetId net) {
    cones_.refresh(
        net, [this](NetId stale) { values_[index_of(stale)] = compute(netlist_.cell(stale)); },
        [this](NetId select) -> std::optional<bool> {
            const std::optional<Word> known = as_.constant_of(to_flag(as_, values_[index_of(select)]));
            return known ? std::optional(*known != 0) : std::nullopt;
        });
    return values_[index_of(net)];
}

Value Machine::compute(const Cell& cell) {
    const auto argument = [&](std::size_t index) -> const Value& { return values_[index_of(cell.args[index])]; };
    switch (cell.op) {
    case Op::constant: return constant_value(as_, netlist_.constants[cell.index]);
    case Op::state: return state_.slots[cell.index];
    case Op::cycle: return (*this)[cycle];
    case Op::seed: return (*this)[seed];
    case Op::instance: return (*this)[instance];
    case Op::time: return (*this)[time];
    case Op::read:
        if (const Value& stored = (*this)[pretended_[cell.index]]; stored.width() != 0)
            set(doubt, {as_.either(to_flag(as_, (*this)[doubt]), to_flag(as_, stored)), 1});
        return memories_.read(cell.index, argument(0));
    case Op::receive: return memories_.receive(cell.index, argument(0), (*this)[cycle]);
    case Op::slice: return argument(0).slice(cell.index, cell.width);
    case Op::concat: {
        Value whole;
        for (std::size_t i = 0; i < cell.args.size(); ++i) whole.append(argument(i));
        return whole;
    }
    case Op::sign_extend: return resize(as_, argument(0), cell.width, true);
    case Op::bit_not: return lower_not(as_, argument(0));
    case Op::parity: return {lower_parity(as_, argument(0)), 1};
    case Op::mux: return lower_mux(as_, to_flag(as_, argument(0)), argument(2), argument(1));
    default: return lower_binary(as_, cell.op, argument(0), argument(1));
    }
}

Slot Machine::add_slot() {
    state_.slots.emplace_back();
    return static_cast<Slot>(state_.slots.size() - 1);
}

void Machine::set(Slot slot, Value value) {
    const auto index = static_cast<std::uint32_t>(slot);
    if (state_.slots[index] == value) return;
    state_.slots[index] = std::move(value);
    if (index < netlist_.registers.size()) cones_.change_register(index);
    if (slot == cycle) cones_.change_cycle();
    if (slot == time) cones_.change_time();
}

void Machine::store(std::uint32_t memory, const WordWrite& write) {
    if (as_.possible(write.enabled) == 0) return;
    as_.store(memories_.base(memory), write.enabled, write.index, write.data, write.mask);
    ++state_.stores[memory];
    cones_.change_memory(memory);
}

void Machine::store(std::uint32_t memory, const EntryWrite& write) {
    if (std::ranges::none_of(write.words, [&](const WordWrite& word) { return as_.possible(word.enabled) != 0; }))
        return;
    set(next_free,
        {memories_.page(memory, *write.page).store(write.words, to_word(as_, (*this)[next_free])), word_bits});
    state_.new_slots = std::min(state_.new_slots + 2 * turns_, memories_.tables().most_slots);
    ++state_.stores[memory];
    cones_.change_memory(memory);
}

void Machine::begin_prediction() {
    set(doubt, {as_.flag(false), 1});
    for (const Slot slot : pretended_) set(slot, {as_.flag(false), 1});
}

void Machine::pretend_store(std::uint32_t memory, Ref happens) {
    set(pretended_[memory], {as_.either(to_flag(as_, (*this)[pretended_[memory]]), happens), 1});
    ++state_.stores[memory];
    cones_.change_memory(memory);
}

void Machine::forget() {
    cones_.change_all();
    for (const Slot slot : pretended_) set(slot, {});
}

std::uint32_t Machine::add_notes(std::size_t count) {
    state_.notes.resize(state_.notes.size() + count);
    return static_cast<std::uint32_t>(state_.notes.size() - count);
}

void Machine::count_ring_words(std::uint64_t words) {
    state_.ring_words = std::min(state_.ring_words + words * turns_, count_cap);
}

void Machine::count_record(std::uint32_t table) {
    state_.records[table] = std::min(state_.records[table] + turns_, count_cap);
}

void Machine::restore(const Snapshot& snapshot) {
    as_.roll_back(snapshot.mark);
    state_ = snapshot.state;
    cones_.change_all();
}

void Machine::loop(std::uint64_t turns, const std::function<Ref()>& body) {
    const Snapshot before = snapshot();
    const std::uint64_t outer_turns = std::exchange(turns_, std::min(turns_ * std::min(turns, count_cap), count_cap));
    std::set<Slot> changing;
    std::set<std::uint32_t> written;
    while (true) {
        std::map<Slot, Carried> carried;
        for (const Slot slot : changing) carried.try_emplace(slot, as_, (*this)[slot]);
        as_.open(Code::loop, static_cast<Word>(std::min(turns, count_cap)));
        for (const auto& [slot, variables] : carried) set(slot, variables.get(as_));
        for (const std::uint32_t memory : written) {
            memories_.outdate(memory);
            cones_.change_memory(memory);
        }
        const Ref again = body();

        const std::size_t assumed = changing.size() + written.size();
        for (std::uint32_t i = 0; i < state_.slots.size(); ++i) {
            if (state_.slots[i] != before.state.slots[i]) changing.insert(static_cast<Slot>(i));
        }
        for (std::uint32_t i = 0; i < state_.stores.size(); ++i) {
            if (state_.stores[i] != before.state.stores[i]) written.insert(i);
        }
        if (changing.size() + written.size() != assumed) {
            restore(before);
            continue;
        }
        for (const auto& [slot, variables] : carried) variables.set(as_, (*this)[slot]);
        as_.close(Code::repeat, again);
        for (const auto& [slot, variables] : carried) set(slot, variables.get(as_));
        cones_.change_all();
        turns_ = outer_turns;
        return;
    }
}

} // namespace replay::kernels
