#include "models/rtl/explain/statements.hpp"

#include "design/machine/builtins.hpp"
#include "models/rtl/explain/edited_lines.hpp"
#include "models/rtl/explain/threads.hpp"
#include "runtime/interp/machine_reader.hpp"

#include <algorithm>
#include <format>
#include <ranges>

namespace replay::explain {
namespace {

using Act = ThreadLog::Act;
using Acts = std::array<std::span<const Act>, 2>;
using machine::Code;

/// Drops the time steps up to the last at whose end a variable is equal.
void drop_healed(Acts& acts, std::array<const Act*, 2> values) {
    for (Acts rest = acts; !rest[0].empty() || !rest[1].empty();) {
        const auto next = [&](int side) { return rest.at(side).empty() ? UINT64_MAX : rest.at(side)[0].moment.step; };
        const std::uint64_t step = std::min(next(0), next(1));
        for (const int side : {0, 1})
            for (; next(side) == step; rest.at(side) = rest.at(side).subspan(1)) values.at(side) = rest.at(side).data();
        if (values[0]->gives_as(*values[1])) acts = rest;
    }
}

void add_bits(const Netlist& netlist, NetId net, std::vector<Spot>& spots) {
    for (std::uint32_t bit = 0; bit < netlist.width(net); ++bit) spots.push_back(spot_of(netlist, net, bit));
}

/// Empty unless the instruction takes something from outside the design that may differ between the sides.
std::string_view input_of(const machine::Instruction& step, bool plusargs_differ, bool seeds_differ) {
    using enum machine::Builtin;
    if (step.code != Code::builtin) return {};
    const auto builtin = static_cast<machine::Builtin>(step.a);
    if (builtin == test_plusarg || builtin == value_plusarg) return plusargs_differ ? "a plusarg" : "";
    if (builtin == urandom || builtin == random_below || builtin == shuffle)
        return seeds_differ ? "a random number, which follows the seed" : "";
    if (builtin >= host_send) return builtin >= host_receive ? "host code" : "";
    return builtin == scan || builtin == at_end || builtin >= read_letter ? "a file" : "";
}

} // namespace

SourceLine Statements::source(int side, std::uint32_t pc) const {
    const Netlist& netlist = names_.netlist(side);
    return netlist.processes && pc < netlist.processes->code.size() ? netlist.source(netlist.processes->origins[pc])
                                                                    : SourceLine();
}

std::optional<Statements::Parting> Statements::parting(const std::string& name, Moment end,
                                                       std::array<std::uint32_t, 2> orders) const {
    Acts acts;
    std::array<std::optional<Act>, 2> before;
    for (const int side : {0, 1}) {
        const CycleTrace& trace = names_.trace(side);
        if (!trace.log().is_whole()) return std::nullopt;
        const std::span<const Act> all = trace.log().acts(name);
        acts.at(side) = {all.begin(), std::ranges::partition_point(all, [&](const Act& act) {
                             return act.moment < end && act.order < orders.at(side);
                         })};
    }
    if (acts[0].empty() && acts[1].empty()) return std::nullopt;
    for (const int side : {0, 1})
        before.at(side) = names_.trace(side).log().read(name, names_.trace(side).first_image());
    if (before[0].has_value() != before[1].has_value()) return std::nullopt;

    const bool is_variable = before[0].has_value();
    std::array<const Act*, 2> last{};
    for (const int side : {0, 1})
        if (is_variable) last.at(side) = acts.at(side).empty() ? &*before.at(side) : &acts.at(side).back();
    if (is_variable && last[0]->value.width() != last[1]->value.width()) return std::nullopt;
    if (is_variable) drop_healed(acts, {&*before[0], &*before[1]});
    while (!acts[0].empty() && !acts[1].empty() && acts[0][0].gives_as(acts[1][0]) &&
           (!is_variable || acts[0][0].moment.step == acts[1][0].moment.step))
        acts = {acts[0].subspan(1), acts[1].subspan(1)};
    if (acts[0].empty() && acts[1].empty()) return std::nullopt;

    const int first = acts[1].empty() || (!acts[0].empty() && acts[0][0].moment < acts[1][0].moment) ? 0 : 1;
    const Act& lead = acts.at(first)[0];
    Parting found{.name = name, .orders = {lead.order, lead.order}, .moment = lead.moment, .link = {.name = name}};
    if (!is_variable || !last[0]->text.empty()) found.link.texts = {{"none", "none"}};
    for (const int side : {0, 1}) {
        if (!acts.at(side).empty() && acts.at(side)[0].moment.step == lead.moment.step) {
            found.pcs.at(side) = acts.at(side)[0].pc;
            found.orders.at(side) = acts.at(side)[0].order;
        }
        if (!is_variable) {
            if (!acts.at(side).empty())
                found.link.texts->at(side) =
                    name == ThreadLog::ending ? acts.at(side)[0].text : interp::string_literal(acts.at(side)[0].text);
            continue;
        }
        const std::vector<Element>& elements = names_.trace(side).design().map.layout->elements();
        const Element& declared = elements[try_signal(elements, name)->ref.signal];
        (side == 0 ? found.link.a : found.link.b) = last.at(side)->value;
        (side == 0 ? found.link.source : found.link.source_b) = declared.source;
        found.link.numbering = declared.numbering;
        if (found.link.texts) found.link.texts->at(side) = last.at(side)->text;
    }
    return found;
}

std::optional<Statements::Parting> Statements::parting_of_threads(Moment end) const {
    const CycleTrace& a = names_.trace(0);
    const CycleTrace& b = names_.trace(1);
    const std::optional<ThreadParting> thread =
        parted_thread({&a.design(), &b.design()}, {a.last_image(), b.last_image()});
    if (!thread) return std::nullopt;
    return Parting{.pcs = thread->pcs, .orders = {UINT32_MAX, UINT32_MAX}, .moment = end, .link = thread->difference};
}

/// The instructions that may have led to one: those before it, those after it, and then the functions that call or are
/// called.
std::vector<std::uint32_t> Statements::around(int side, std::uint32_t pc) const {
    const Processes& all = processes(side);
    std::multimap<std::uint32_t, std::uint32_t> calls;
    for (std::uint32_t at = 0; at < all.code.size(); ++at)
        if (all.code[at].code == Code::call || all.code[at].code == Code::fork) calls.emplace(all.code[at].a, at);
    const auto end_of = [&](std::uint32_t function) {
        return function + 1 < all.functions.size() ? all.functions[function + 1].first
                                                   : static_cast<std::uint32_t>(all.code.size());
    };
    std::vector<std::uint32_t> found;
    std::set<std::uint32_t> seen;
    std::vector<std::pair<std::uint32_t, bool>> starts{{pc, true}}; // With whether its callers count.
    for (std::size_t i = 0; i < starts.size(); ++i) {
        const auto [start, goes_up] = starts[i];
        const std::uint32_t function = interp::function_at(all, start);
        if (!seen.insert(function).second) continue;
        const std::uint32_t first = all.functions[function].first;
        for (std::uint32_t at = start, left = end_of(function) - first; left > 0; --left) {
            found.push_back(at);
            if (all.code[at].code == Code::call) starts.emplace_back(end_of(all.code[at].a) - 1, false);
            at = (at == first ? end_of(function) : at) - 1;
        }
        for (auto [call, end] = calls.equal_range(function); goes_up && call != end; ++call)
            starts.emplace_back(call->second, true);
    }
    return found;
}

std::array<std::vector<std::uint32_t>, 2> Statements::around(const Parting& at, bool on_its_line) const {
    std::array<std::vector<std::uint32_t>, 2> found;
    for (const int side : {0, 1}) {
        const SourceLine line = source(side, at.pcs.at(side));
        if (line.empty()) continue;
        found.at(side) = around(side, at.pcs.at(side));
        if (on_its_line) std::erase_if(found.at(side), [&](std::uint32_t pc) { return source(side, pc) != line; });
    }
    return found;
}

/// A nonblocking assignment has read its value some rounds before it writes it.
Statements::Lead Statements::search_logic(int side, std::vector<Spot> spots, const Parting& at) {
    const Netlist& netlist = names_.netlist(side);
    std::erase_if(spots, [&](const Spot& spot) {
        return spot.kind == Spot::Kind::reg && std::ranges::count(netlist.clocks, spot.index, &Clock::reg) > 0;
    });
    constexpr int most_moments = 64;
    const std::vector<Moment> moments = names_.trace(side).moments();
    auto moment = std::ranges::upper_bound(moments, at.moment);
    for (int left = most_moments; !spots.empty() && moment != moments.begin() && left > 0; --left)
        if (search_(side, spots, *--moment)) return {.is_logic = true};
    return {};
}

Statements::Lead Statements::search_variable(int side, const Processes::Variable& variable, const Parting& at) {
    using enum Processes::Variable::Home;
    const Netlist& netlist = names_.netlist(side);
    std::vector<std::string> written;
    std::vector<Spot> spots;
    for (const Processes::Input& input : processes(side).inputs)
        if (variable.home == own && input.address - variable.index < variable.count * words_for(variable.width))
            add_bits(netlist, input.net, spots);
    for (std::uint32_t reg = variable.index; variable.home == registers && reg < variable.index + variable.count;
         ++reg) {
        const std::string& name = written.emplace_back(netlist.registers[reg].name);
        if (!names_.trace(0).log().acts(name).empty() || !names_.trace(1).log().acts(name).empty()) continue;
        for (std::uint32_t bit = 0; bit < variable.width; ++bit)
            spots.push_back({.kind = Spot::Kind::reg, .index = reg, .bit = bit});
    }
    for (int of = 0; variable.home == memory && of < 2; ++of) {
        const std::string start = netlist.memories[variable.index].name + '[';
        const auto& histories = names_.trace(of).log().histories();
        for (auto each = histories.lower_bound(start); each != histories.end() && each->first.starts_with(start);
             ++each)
            written.push_back(each->first);
    }
    for (const std::string& name : written) {
        if (visited_.contains(name)) continue;
        if (std::optional<Parting> earlier = parting(name, {at.moment.step, at.moment.round + 1}, at.orders))
            return {std::move(earlier)};
    }
    return variable.has_handles ? Lead() : search_logic(side, std::move(spots), at);
}

Statements::Lead Statements::search_reads(const Parting& at, bool on_its_line) {
    const std::array near = around(at, on_its_line);
    for (const int side : {1, 0}) {
        std::set<std::pair<bool, std::uint32_t>> seen;
        for (const std::uint32_t pc : near.at(side)) {
            const machine::Instruction& step = processes(side).code[pc];
            const bool waits = step.code == Code::watch;
            if ((!waits && step.code != Code::load && step.code != Code::variable_place) ||
                !seen.emplace(waits, step.a).second)
                continue;
            for (const Processes::Variable& variable : waits
                                                           ? std::span(processes(side).variables)
                                                           : std::span(processes(side).variables).subspan(step.a, 1)) {
                if (waits && (variable.watch == machine::none || step.a - variable.watch > 2)) continue;
                if (Lead lead = search_variable(side, variable, at)) return lead;
            }
            std::vector<Spot> spots;
            for (const Processes::Sense& sense : processes(side).senses) {
                if (!waits || sense.watch != step.a) continue;
                for (const NetId net : {sense.net, sense.gate}) add_bits(names_.netlist(side), net, spots);
            }
            if (Lead lead = search_logic(side, std::move(spots), at)) return lead;
        }
    }
    return {};
}

bool Statements::blame_edit(const Parting& at, bool on_its_line) {
    const std::array near = around(at, on_its_line);
    std::array<SourceLine, 2> lines;
    for (const int side : {0, 1}) {
        std::map<std::uint32_t, std::set<std::uint32_t>> by_file;
        const auto edited = std::ranges::find_if(near.at(side), [&](std::uint32_t pc) {
            const Origin& origin = processes(side).origins[pc];
            const auto [file, is_new] = by_file.try_emplace(origin.file);
            if (is_new) file->second = edited_lines(names_.netlist(side), names_.netlist(1 - side), origin.file);
            return file->second.contains(origin.line);
        });
        if (edited != near.at(side).end()) lines.at(side) = source(side, *edited);
    }
    if (lines[0].empty() && lines[1].empty()) return false;
    Cause& cause = found_.cause;
    cause.kind = Cause::Kind::logic;
    cause.source = lines[0];
    cause.source_b = lines[1];
    if (!on_its_line) cause.detail = "that is the nearest edited line of its thread";
    return true;
}

bool Statements::blame_input(const Parting& at, bool on_its_line) {
    const std::array images{names_.trace(0).first_image(), names_.trace(1).first_image()};
    const auto plusargs = [&](int side) {
        return names_.netlist(side).invocation.plusargs_of(instance_of(images.at(side)));
    };
    const bool plusargs_differ = plusargs(0) != plusargs(1);
    const bool seeds_differ = read64(images[0], image_word::seed) != read64(images[1], image_word::seed);
    const std::array near = around(at, on_its_line);
    for (const int side : {1, 0}) {
        for (const std::uint32_t pc : near.at(side)) {
            const std::string_view input = input_of(processes(side).code[pc], plusargs_differ, seeds_differ);
            if (input.empty()) continue;
            Cause& cause = found_.cause;
            cause.kind = Cause::Kind::input;
            cause.source = cause.source_b = source(side, pc);
            cause.detail =
                std::format("{} reads {}",
                            on_its_line ? cause.source.text() : std::format("its thread, at {},", cause.source), input);
            return true;
        }
    }
    return false;
}

void Statements::conclude(const Parting& at) {
    Cause& cause = found_.cause;
    const CycleTrace& a = names_.trace(0);
    const CycleTrace& b = names_.trace(1);
    cause.threads_differed = parted_thread({&a.design(), &b.design()}, {a.first_image(), b.first_image()}).has_value();
    if (blame_edit(at, false) || blame_input(at, false)) return;
    cause.source = source(0, at.pcs[0]);
    cause.source_b = source(1, at.pcs[1]);
    const bool is_same = a.netlist().processes && b.netlist().processes && same_bytecode(processes(0), processes(1));
    cause.kind = is_same ? Cause::Kind::unseen : Cause::Kind::logic;
    if (is_same)
        cause.detail = "all that its thread reads by name is equal, which leaves automatic variables, the state of "
                       "$random and files";
}

bool Statements::follow(Parting parting) {
    while (true) {
        visited_.insert(parting.name);
        std::vector<Difference>& chain = found_.cause.chain;
        if (!parting.name.empty())
            chain.back().assigned =
                parting.pcs[1] != machine::none ? source(1, parting.pcs[1]) : source(0, parting.pcs[0]);
        if (chain.size() == 1) {
            found_.ticks = names_.trace(0).ticks(parting.moment);
            found_.edge.reset();
        }
        Lead lead = search_reads(parting, true);
        const bool is_blamed = !lead && (blame_edit(parting, true) || blame_input(parting, true));
        if (!lead && !is_blamed) lead = search_reads(parting, false);
        if (lead.is_logic) return true;
        if (!lead) {
            if (!is_blamed) conclude(parting);
            found_.cause.is_statement = true;
            return false;
        }
        parting = std::move(*lead.parting);
        chain.push_back(parting.link);
    }
}

} // namespace replay::explain
