#include "kernels/lower/effects.hpp"

#include "design/netlist/history.hpp"
#include "kernels/device/launch.hpp"
#include "kernels/lower/operations.hpp"
#include "state/image/image.hpp"

#include <array>
#include <ranges>

namespace replay::kernels {

Effects::Effects(Machine& machine, const PlacedDesign& design, std::span<const std::uint32_t> tracked, bool keep_tables)
    : machine_(machine), as_(machine.assembler()), design_(design), digest_(machine.add_slot()),
      status_(machine.add_slot()), cause_(machine.add_slot()), stuck_(machine.add_slot()),
      tallies_(machine, design.netlist, keep_tables) {
    if (!tracked.empty()) tracked_.resize(design.map.layout->elements().size());
    for (const std::uint32_t element : tracked) tracked_[element] = true;
    for (const Emit& emit : design.netlist.emits) {
        as_.program().sites.push_back(
            {.count_offset = static_cast<Word>(image_word::ring_count(emit.ring)),
             .key = history::key(emit.format),
             .payload_words = emit.payload ? static_cast<Word>(words_for(design.netlist.width(*emit.payload))) : 0});
    }
}

void Effects::begin_cycle(const Value& digest) {
    machine_.set(digest_, digest);
    machine_.set(status_, {as_.word(static_cast<Word>(Status::running)), word_bits});
    machine_.set(cause_, {as_.word(0), word_bits});
    machine_.set(stuck_, {as_.flag(false), 1});
    tallies_.begin_cycle();
}

void Effects::set_status(Ref status, Ref cause) {
    machine_.set(status_, {status, word_bits});
    machine_.set(cause_, {cause, word_bits});
}

Ref Effects::salt(Word key) const {
    const std::vector<Ref> cycle = to_words(as_, machine_[machine_.cycle]);
    const Ref low = as_.op(Code::multiply, cycle[0], history::stamp_low);
    return as_.op(Code::add, as_.op(Code::add, low, as_.op(Code::multiply, cycle[1], history::stamp_high)), key);
}

void Effects::add_word(Ref condition, Ref word, Ref salt, Code sign) {
    const std::vector<Ref> sums = to_words(as_, digest());
    const Ref low = as_.op(Code::mix_low, word, salt);
    const Ref high = as_.op(Code::mix_high, word, low);
    // A plain sum, whose terms many threads can add in any order.
    const auto term = [&](Ref mixed) { return as_.select(condition, as_.op(sign, as_.word(0), mixed), as_.word(0)); };
    const std::array next{as_.op(Code::add, sums[0], term(low)), as_.op(Code::add, sums[1], term(high))};
    machine_.set(digest_, {next, 2 * word_bits});
}

void Effects::add_value(Ref condition, const Value& value, Word key) {
    for (const Ref word : to_words(as_, value)) {
        add_word(condition, word, salt(key));
        key += history::index_step;
    }
}

void Effects::add_outputs(Ref condition) {
    if (!tracked_.empty() && !design_.tracks_outputs) return;
    Value packed;
    for (const std::uint32_t output : design_.netlist.outputs)
        packed.append(machine_.value(design_.netlist.signals[output].net));
    add_value(as_.both(condition, as_.invert(stuck())), packed, history::outputs_key(design_.netlist));
}

bool Effects::tracks(const Element& element) const {
    return !tracked_.empty() && tracked_[&element - design_.map.layout->elements().data()];
}

void Effects::add_tracked_registers(Ref condition) {
    for (std::uint32_t reg = 0; reg < design_.map.registers.size(); ++reg) {
        const Element& element = *design_.map.registers[reg];
        if (tracks(element)) add_value(condition, machine_[static_cast<Slot>(reg)], history::key(element.name));
    }
}

void Effects::emit(const Fired& fired, const Fired& prints) {
    const Ref running = as_.invert(as_.test(status()));
    tallies_.count(fired, running);
    std::vector<Firing> firings;
    for (std::uint32_t site = 0; site < design_.netlist.emits.size(); ++site) {
        const Emit& emit = design_.netlist.emits[site];
        const Ref edge = (emit.ending == Ending::none ? prints : fired)(emit.trigger);
        if (emit.when_settled || as_.possible(edge) == 0) continue;
        fire({site, as_.both(as_.both(edge, running), machine_.flag(emit.enable))}, firings);
    }
    end(firings);
}

Effects::Watched Effects::watch() {
    Watched watched;
    for (std::uint32_t site = 0; site < design_.netlist.emits.size(); ++site) {
        const Emit& emit = design_.netlist.emits[site];
        if (!emit.when_settled) continue;
        watched[site] = Value(machine_.flag(emit.enable), 1);
        if (emit.payload && emit.ending == Ending::none) watched[site].append(machine_.value(*emit.payload));
    }
    return watched;
}

void Effects::emit_settled(const Watched& before, Ref has_settled, Ref cycle_starts) {
    const Ref running = as_.both(has_settled, as_.invert(as_.test(status())));
    const Ref first = as_.possible(cycle_starts) != 0
                          ? as_.both(cycle_starts, as_.invert(lower_any(as_, machine_[machine_.cycle])))
                          : cycle_starts;
    std::vector<Firing> firings;
    for (const auto& [site, now] : watch()) {
        const bool ends = design_.netlist.emits[site].ending != Ending::none;
        const Ref due = ends ? as_.flag(true) : as_.either(first, as_.invert(lower_equal(as_, now, before.at(site))));
        fire({site, as_.both(as_.both(due, running), to_flag(as_, now))}, firings);
    }
    end(firings);
}

void Effects::fire(const Firing& firing, std::vector<Firing>& firings) {
    const auto [site, happens] = firing;
    if (as_.possible(happens) == 0) return;
    const Emit& emit = design_.netlist.emits[site];
    const std::vector<Ref> stamp = to_words(as_, machine_[machine_.cycle]);
    Args args{happens, stamp[0], stamp[1]};
    if (emit.payload) {
        for (const Ref word : to_words(as_, machine_.value(*emit.payload))) args.push_back(word);
    }
    as_.effect(Code::emit, site, std::move(args));
    machine_.count_ring_words(entry_header_words + as_.program().sites[site].payload_words);
    firings.push_back(firing);
}

// No site waits for those before it, so a thousand assertions need not be looked at in turn.
void Effects::end(std::span<const Firing> firings) {
    for (const auto& [ending, status] :
         {std::pair(Ending::finish, Status::finished), std::pair(Ending::failure, Status::failed)}) {
        Ref any = as_.flag(false);
        Ref first = cause();
        for (const auto& [site, happens] : std::views::reverse(firings)) {
            if (design_.netlist.emits[site].ending != ending) continue;
            any = as_.either(any, happens);
            first = as_.select(happens, as_.word(site), first);
        }
        const Ref before = to_word(as_, machine_[status_]);
        machine_.set(status_, {as_.select(any, as_.word(static_cast<Word>(status)), before), word_bits});
        machine_.set(cause_, {as_.select(any, first, cause()), word_bits});
    }
}

void Effects::write(std::uint32_t memory, std::span<const PortWrite> ports) {
    const Element& element = *design_.map.memories[memory];
    for (EntryWrite& entry : machine_.memories().writes(memory, ports)) {
        for (WordWrite& write : entry.words) {
            write.enabled = as_.both(write.enabled, as_.invert(stuck()));
            if (tracks(element)) add_change(memory, entry.page, write);
            if (!entry.page) machine_.store(memory, write);
        }
        if (entry.page) machine_.store(memory, entry);
    }
}

void Effects::add_change(std::uint32_t memory, std::optional<Ref> page, const WordWrite& write) {
    Memories& memories = machine_.memories();
    const Ref before = page ? memories.page(memory, *page).load(write.index)
                            : as_.load(Code::load, memories.base(memory), write.index);
    const Ref number =
        page ? to_word(as_, memories.page(memory, *page).number_of(write.index).slice(0, word_bits)) : write.index;
    const Ref flipped = as_.both(as_.op(Code::bit_xor, before, write.data), write.mask);
    const Ref step = as_.op(Code::multiply, number, history::index_step);
    const Ref word_salt = as_.op(Code::add, salt(history::key(design_.map.memories[memory]->name)), step);
    add_word(write.enabled, as_.op(Code::bit_xor, before, flipped), word_salt);
    add_word(write.enabled, before, word_salt, Code::subtract);
}

void Effects::fail_to_settle(Ref condition, Ref cause) {
    const Ref first = as_.both(condition, as_.invert(stuck()));
    machine_.set(cause_, {as_.select(first, cause, this->cause()), word_bits});
    machine_.set(stuck_, {as_.either(stuck(), condition), 1});
}

Ref Effects::status() const {
    return as_.select(stuck(), as_.word(static_cast<Word>(Status::unsettled)), to_word(as_, machine_[status_]));
}

} // namespace replay::kernels
