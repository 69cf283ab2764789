#include "models/rtl/explain/thread_log.hpp"

#include <algorithm>

namespace replay::explain {

void ThreadLog::add(const interp::HostMachine::Deed& deed, ConstImage image, Moment moment) {
    if (!is_whole()) return;
    const Netlist& netlist = design_.netlist;
    const Act act{.moment = moment, .order = count_++, .pc = deed.pc};
    if (deed.site) {
        std::vector<Act>& acts = histories_[name_of_ring(netlist.rings[netlist.emits[*deed.site].ring].name)].acts;
        // A long text takes several entries in a row.
        if (acts.empty() || acts.back().pc != act.pc || acts.back().text.size() % machine::most_entry_letters != 0)
            acts.push_back(act);
        acts.back().text += deed.text;
        return;
    }
    if (deed.variable >= netlist.processes->variables.size()) return;
    const Processes::Variable& variable = netlist.processes->variables[deed.variable];
    using enum Processes::Variable::Home;
    if (variable.home == own) return;
    // A change behind a handle does not say which element of an array has led there.
    const bool is_placed = deed.bit >= 0;
    if (!is_placed && !variable.has_handles) return;
    const std::uint64_t first = is_placed ? static_cast<std::uint64_t>(deed.bit) / variable.width : 0;
    const std::uint64_t last =
        is_placed ? (static_cast<std::uint64_t>(deed.bit) + word_bits - 1) / variable.width : UINT64_MAX;
    for (std::uint64_t i = first; i <= last && i < variable.count; ++i) {
        if (variable.home == registers)
            add_write(*design_.map.registers[variable.index + i], 0, act, image);
        else
            add_write(*design_.map.memories[variable.index], variable.is_reversed ? variable.count - 1 - i : i, act,
                      image);
    }
}

void ThreadLog::add_write(const Element& element, std::uint64_t entry, Act act, ConstImage image) {
    if (element.role == ElementRole::machine) return;
    const std::string name = entry_name(element, entry);
    History& history = histories_[name];
    if (!history.variable) history.variable = try_signal(design_.map.layout->elements(), name);
    if (!history.variable) return;
    // Reading a queue after each step of the loop that fills it would take quadratic time.
    constexpr std::uint64_t most_text_bytes = 1 << 24;
    if (has_handles(element.type) && text_bytes_ > most_text_bytes) {
        if (std::ranges::count(unread_, &history) > 0)
            history.acts.pop_back();
        else
            unread_.push_back(&history);
        history.acts.push_back(std::move(act));
        return;
    }
    read_into(act, *history.variable, image);
    text_bytes_ += act.text.size();
    if (history.acts.empty() || history.acts.back().moment != act.moment || !history.acts.back().gives_as(act))
        history.acts.push_back(std::move(act));
}

void ThreadLog::flush(ConstImage image) {
    for (History* history : unread_) read_into(history->acts.back(), *history->variable, image);
    unread_.clear();
}

void ThreadLog::add_ending(ConstImage image, Moment moment) {
    const Word cause = image[image_word::cause];
    if (status_of(image) == Status::running || status_of(image) == Status::unsettled ||
        (cause & machine::machine_cause) == 0 || histories_.contains(ending))
        return;
    const auto fault = static_cast<machine::Fault>((cause & ~machine::machine_cause) >> machine::fault_shift);
    const bool has_statement = fault != machine::Fault::no_events && fault != machine::Fault::programs_ended;
    histories_[ending].acts.push_back({.moment = moment,
                                       .order = count_++,
                                       .pc = has_statement ? cause % machine::most_instructions : machine::none,
                                       .text = status_of(image) == Status::finished ? "finished" : "failed"});
}

std::span<const ThreadLog::Act> ThreadLog::acts(const std::string& name) const {
    const auto found = histories_.find(name);
    return found == histories_.end() ? std::span<const Act>() : found->second.acts;
}

void ThreadLog::read_into(Act& act, const Selection& variable, ConstImage image) const {
    const Element& element = design_.map.layout->elements()[variable.ref.signal];
    const Bits value = variable.of(value_of(image, element, variable.ref.entry));
    act.text = probe_.text(image, variable, value, {});
    if (!has_handles(variable.type)) act.value = value;
}

std::optional<ThreadLog::Act> ThreadLog::read(const std::string& name, ConstImage image) const {
    const std::optional<Selection> variable = try_signal(design_.map.layout->elements(), name);
    if (!variable) return std::nullopt;
    Act act;
    read_into(act, *variable, image);
    return act;
}

} // namespace replay::explain
