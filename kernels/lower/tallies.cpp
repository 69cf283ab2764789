#include "kernels/lower/tallies.hpp"

#include "kernels/lower/operations.hpp"

#include <algorithm>

namespace replay::kernels {
namespace {

/// Every checkpoint reads all of a table's counters, so only a table with few keys has them.
constexpr std::uint64_t most_counters = 1024;

} // namespace

const Bits* Tallies::constant_key(const Tally& tally) const {
    const Cell& key = netlist_.cell(tally.key);
    return key.op == Op::constant ? &netlist_.constants[key.index] : nullptr;
}

std::uint32_t Tallies::counters_for(std::uint32_t table) const {
    const std::uint64_t bits = netlist_.tables[table].key_bits();
    if (bits > word_bits) return 0;
    std::uint64_t keys = 1;
    std::uint64_t tallies = 0;
    for (const Tally& tally : netlist_.tallies) {
        if (tally.table != table) continue;
        const Bits* key = constant_key(tally);
        keys = std::max(keys, key != nullptr ? key->low64() + 1 : std::uint64_t{1} << bits);
        ++tallies;
    }
    return keys <= std::max(most_counters, tallies) ? static_cast<std::uint32_t>(keys) : 0;
}

void Tallies::begin_batch() {
    if (!wanted_) return;
    Program& program = as_.program();
    first_site_ = static_cast<std::uint32_t>(program.sites.size());
    for (std::uint32_t table = 0; table < netlist_.tables.size(); ++table) {
        program.tables.push_back({.key_words = netlist_.tables[table].key_words(), .counters = counters_for(table)});
        program.sites.push_back({.table = table});
    }
    for (std::uint32_t i = 0; i < netlist_.tallies.size(); ++i) {
        const Tally& tally = netlist_.tallies[i];
        if (constant_key(tally) != nullptr && program.tables[tally.table].counters != 0)
            hits_.emplace(i, Hits{machine_.add_slot(), Carried(as_, {as_.word(0), word_bits})});
    }
}

void Tallies::begin_cycle() {
    for (const auto& [tally, hits] : hits_) machine_.set(hits.in_cycle, {as_.word(0), word_bits});
}

void Tallies::count(const std::function<Ref(const Trigger&)>& fired, Ref running) {
    for (std::uint32_t i = 0; wanted_ && i < netlist_.tallies.size(); ++i) {
        const Tally& tally = netlist_.tallies[i];
        const Ref edge = fired(tally.trigger);
        if (as_.possible(edge) == 0) continue;
        const Ref happens = as_.both(as_.both(edge, running), machine_.flag(tally.enable));
        if (as_.possible(happens) == 0) continue;
        if (const auto hits = hits_.find(i); hits != hits_.end()) {
            const Slot slot = hits->second.in_cycle;
            machine_.set(slot, {as_.op(Code::add, to_word(as_, machine_[slot]), as_.spread(happens)), word_bits});
        } else {
            add(tally, happens, as_.word(1), machine_.value(tally.key));
            machine_.count_record(tally.table);
        }
    }
}

void Tallies::end_cycle() {
    for (const auto& [tally, hits] : hits_) {
        const Ref gained = to_word(as_, machine_[hits.in_cycle]);
        const Ref before = to_word(as_, hits.in_batch.get(as_));
        Ref sum = as_.op(Code::add, before, gained);
        // A batch has under 2^32 cycles, so only a point that is hit several times in one can overflow.
        if (as_.possible(gained) > 1) {
            const Ref wrapped = as_.op(Code::less, sum, gained);
            add_hits(tally, wrapped, before);
            sum = as_.select(wrapped, gained, sum);
        }
        hits.in_batch.set(as_, {sum, word_bits});
    }
}

void Tallies::end_batch() {
    for (const auto& [tally, hits] : hits_) {
        const Ref sum = to_word(as_, hits.in_batch.get(as_));
        add_hits(tally, as_.test(sum), sum);
    }
    std::vector<TableShape>& tables = as_.program().tables;
    for (std::uint32_t table = 0; table < tables.size(); ++table)
        tables[table].records_per_cycle = machine_.records(table);
}

void Tallies::add_hits(std::uint32_t tally, Ref happens, Ref weight) {
    const Tally& point = netlist_.tallies[tally];
    add(point, happens, weight, constant_value(as_, *constant_key(point)));
}

void Tallies::add(const Tally& tally, Ref happens, Ref weight, const Value& key) {
    Args args{happens};
    if (as_.program().tables[tally.table].counters != 0) args.push_back(weight);
    for (const Ref word : to_words(as_, key)) args.push_back(word);
    as_.effect(Code::emit, first_site_ + tally.table, std::move(args));
}

} // namespace replay::kernels
