#include "hosts/harness/harness_trace.hpp"

#include "design/netlist/signal_table.hpp"
#include "models/rtl/design_model.hpp"
#include "replay/waveform/wave_writer.hpp"

namespace replay {
namespace {

/// The ports, and then all within the top module, named from the outermost scope on.
std::vector<Selection> traced_signals(const Model& model, const TracedModel::Options& options) {
    const Netlist& netlist = *netlist_of(model);
    std::set<std::string_view> ports;
    for (const auto* pins : {&netlist.boundary->setup.inputs, &netlist.boundary->outputs})
        for (const HarnessPin& pin : *pins) ports.insert(pin.name);
    std::vector<Selection> signals;
    const auto add = [&](Selection signal, const std::string& scope) {
        signal.name.insert(0, scope);
        if (options.is_wanted(options.name + '.' + signal.name)) signals.push_back(std::move(signal));
    };
    const std::vector<Element>& all = model.probe()->signals();
    if (std::ranges::all_of(all, &Element::is_generated)) return signals;
    for (Selection& signal : select_signals(all, std::array{std::string("*")}, options.deepest_array).selections) {
        if (has_handles(signal.type) || signal.name.find(".$") != std::string::npos) continue;
        if (ports.contains(signal.name)) add(signal, "");
        add(std::move(signal), netlist.top + '.');
    }
    return signals;
}

/// The evaluator follows every cell whose arguments change, so the others become constants.
void keep_only(Netlist& netlist, std::span<const NetId> nets) {
    std::vector<bool> is_needed(netlist.cells.size());
    for (const NetId net : nets) is_needed[index_of(net)] = true;
    const auto zeros = static_cast<std::uint32_t>(netlist.constants.size());
    netlist.constants.emplace_back(std::ranges::max_element(netlist.cells, {}, &Cell::width)->width);
    for (std::size_t i = netlist.cells.size(); i-- > 0;) {
        Cell& cell = netlist.cells[i];
        if (!is_needed[i]) cell = {Op::constant, cell.width, zeros};
        for (const NetId argument : cell.args) is_needed[index_of(argument)] = true;
    }
}

} // namespace

TracedModel::TracedModel(const Model& model, const Word* inputs, const Options& options, WaveFile& file,
                         std::size_t first)
    : file_(file), first_(first), block_(inputs) {
    Netlist netlist = *netlist_of(model);
    const std::vector<HarnessPin>& pins = netlist.boundary->setup.inputs;
    const SignalTable table(netlist);
    Builder builder(netlist);
    std::map<NetId, const HarnessPin*> pin_of_net;
    for (const HarnessPin& pin : pins)
        if (const Element* signal = find_element(table.signals, pin.name))
            pin_of_net[table.read(builder, {static_cast<std::uint32_t>(signal - table.signals.data())})] = &pin;

    const std::vector<Selection> signals = traced_signals(model, options);
    std::vector<NetId> nets;
    for (const std::size_t index : declare_signals(file, *model.probe(), options.name, signals, true, first)) {
        const Selection& signal = signals[index];
        const NetId net = builder.slice(table.read(builder, signal.ref), signal.offset, signal.width);
        if (const auto pin = pin_of_net.find(net); pin != pin_of_net.end())
            inputs_.push_back({static_cast<std::uint32_t>(variables_.size()), 8 * pin->second->offset});
        else
            nets.push_back(net);
        variables_.push_back({Bits(signal.width), net});
    }
    keep_only(netlist, nets);
    design_ = std::make_unique<PlacedDesign>(std::move(netlist));
    nets_.emplace(*design_).evaluator().report_changes(changed_);
    for (const NetId net : nets) nets_->add(net);
    first_of_net_.assign(design_->netlist.cells.size(), none);
    for (std::uint32_t i = 0; i < variables_.size(); ++i)
        if (!pin_of_net.contains(variables_[i].net))
            variables_[i].next_of_net = std::exchange(first_of_net_[index_of(variables_[i].net)], i);
}

void TracedModel::update(std::uint32_t variable, std::span<const Word> words) {
    const Bits& value = variables_[variable].value;
    // Bits can be replaced only by allocating.
    auto* const held = const_cast<Word*>(value.words().data()); // NOLINT(cppcoreguidelines-pro-type-const-cast)
    Word difference = 0;
    for (std::size_t i = 0; i < words.size(); ++i) difference |= std::exchange(held[i], words[i]) ^ words[i];
    if (difference != 0 && has_written_) file_.change(first_ + variable, value);
}

void TracedModel::dump(HarnessRun* run) {
    for (const auto [variable, bit] : inputs_) {
        const std::uint32_t width = variables_[variable].value.width();
        if (width <= word_bits) {
            const Word value = block_[bit / word_bits] >> bit % word_bits & low_mask(width);
            update(variable, {&value, 1});
            continue;
        }
        scratch_.assign(block_ + bit / word_bits, block_ + bit / word_bits + words_for(width));
        scratch_.back() &= low_mask(width - (scratch_.size() - 1) * word_bits);
        update(variable, scratch_);
    }
    if (run != nullptr) {
        interp::Evaluator& nets = nets_->look(*run);
        nets.propagate();
        for (const NetId net : changed_)
            for (std::uint32_t i = first_of_net_[index_of(net)]; i != none; i = variables_[i].next_of_net)
                update(i, nets.value(net).words);
        changed_.clear();
    }
    if (std::exchange(has_written_, true)) return;
    for (std::size_t i = 0; i < variables_.size(); ++i) file_.change(first_ + i, variables_[i].value);
}

} // namespace replay
