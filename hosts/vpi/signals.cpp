#include "hosts/vpi/signals.hpp"

#include "hosts/vpi/values.hpp"
#include "models/rtl/design_model.hpp"
#include "support/error.hpp"

#include <algorithm>
#include <utility>

namespace replay::vpi {
namespace {

/// A larger input reads back 0 for an x or a z.
constexpr std::uint64_t most_unknown_bits = 1 << 16;

/// Copies the letters that are not null, where the two values overlap. Each has the offset of its last letter.
void overlay(Value& value, std::uint64_t offset, std::string_view other, std::uint64_t other_offset) {
    const std::uint64_t end = offset + value.size();
    const std::uint64_t other_end = other_offset + other.size();
    for (std::uint64_t bit = std::max(offset, other_offset); bit < std::min(end, other_end); ++bit)
        if (const char letter = other[other_end - 1 - bit]) value[end - 1 - bit] = letter;
}

} // namespace

void Signals::use(std::shared_ptr<const Model> model, const VpiHierarchy& hierarchy) {
    evaluator_.reset();
    look_at(nullptr, {}, now_);
    nets_.clear();
    memories_.clear();
    input_names_.clear();
    design_ = placed_design_of(*model);
    model_ = std::move(model);
    for (const Signal& signal : netlist().signals) nets_.emplace(signal.name, signal.net);
    for (std::uint32_t i = 0; i < netlist().memories.size(); ++i) memories_.emplace(netlist().memories[i].name, i);
    inputs_ = {hierarchy.inputs.begin(), hierarchy.inputs.end()};
    for (const std::string& name : hierarchy.inputs)
        if (const auto net = nets_.find(name); net != nets_.end()) input_names_.emplace(net->second, name);
    for (auto& [name, variable] : variables_)
        if (!locate(variable)) throw Error("'{}' has gone from the design while the test ran", name);
    for (auto& [name, variable] : variables_) join_alias(variable);
}

Variable* Signals::find(const std::string& name, const Type& type, std::span<const Type> types) {
    if (const auto known = variables_.find(name); known != variables_.end()) return &known->second;
    Variable found{.name = name, .type = &type};
    const Type* element = &type;
    for (; element->kind == Type::Kind::array; element = &types[element->element]) found.arrays.push_back(element);
    found.element_width = static_cast<std::uint32_t>(element->width);
    if (!locate(found)) return nullptr;
    Variable& variable = variables_.emplace(name, std::move(found)).first->second;
    join_alias(variable);
    if (variable.input == &variable && variable.arrays.empty() && type.has_four_states &&
        type.width <= most_unknown_bits) {
        const Cell& cell = netlist().cell(variable.net);
        if (cell.op == Op::state && netlist().registers[cell.index].defined.is_zero())
            variable.unknown.assign(type.width, unset);
    }
    return &variable;
}

bool Signals::locate(Variable& variable) {
    const auto memory = memories_.find(variable.name);
    const auto floating = nets_.find(std::format("$floating({})", variable.name));
    variable.memory = memory == memories_.end() ? std::nullopt : std::optional(memory->second);
    variable.floating = floating == nets_.end() ? std::nullopt : std::optional(floating->second);
    variable.elements.clear();
    variable.aliases.clear();
    const std::optional<NetId> net = element_net(variable, 0);
    variable.net = net.value_or(NetId{});
    return variable.memory || (net && netlist().width(*net) == variable.element_width);
}

/// An alias counts only if its input has been found before. Otherwise it is watched like any other net.
void Signals::join_alias(Variable& variable) {
    variable.input = inputs_.contains(variable.name) ? &variable : nullptr;
    const auto name = input_names_.find(variable.net);
    if (variable.input != nullptr || !variable.arrays.empty() || name == input_names_.end()) return;
    if (const auto input = variables_.find(name->second); input != variables_.end())
        (variable.input = &input->second)->aliases.push_back(&variable);
}

std::optional<NetId> Signals::element_net(const Variable& variable, std::uint64_t element) const {
    std::string indices;
    for (auto array = variable.arrays.rbegin(); array != variable.arrays.rend(); element /= size_of(**array++)) {
        const auto position = static_cast<std::int64_t>(element % size_of(**array));
        const std::int64_t index = (*array)->right + ((*array)->left > (*array)->right ? position : -position);
        indices.insert(0, std::format("[{}]", index));
    }
    const auto found = nets_.find(variable.name + indices);
    return found == nets_.end() ? std::nullopt : std::optional(found->second);
}

void Signals::look_at(const Word* image, SparseWord sparse_word, std::uint64_t now) {
    image_ = {image, image == nullptr ? 0 : design_->map.layout->words()};
    sparse_word_ = std::move(sparse_word);
    now_ = now;
    is_bound_ = false;
    expected_.clear();
}

interp::Evaluator& Signals::evaluator() {
    if (!evaluator_) evaluator_.emplace(*design_).sparse_word = std::ref(sparse_word_);
    if (!std::exchange(is_bound_, true)) {
        evaluator_->bind(ConstImage(image_), {});
        evaluator_->set_time(now_);
    }
    return *evaluator_;
}

std::span<const Word> Signals::words_of(NetId net) {
    const Cell& cell = netlist().cell(net);
    if (cell.op == Op::state) return image_.subspan(design_->map.registers[cell.index]->offset);
    return evaluator().value(net).words;
}

void Signals::read_design(Variable& variable, std::uint64_t offset, Value& value) {
    if (variable.memory) {
        const Memory& memory = netlist().memories[*variable.memory];
        const std::uint64_t position = offset / memory.width;
        const bool is_reversed = variable.type->left < variable.type->right;
        entry_.assign(words_for(memory.width), 0);
        evaluator().read(*variable.memory, is_reversed ? memory.depth - 1 - position : position, entry_);
        return spell_bits(entry_, offset % memory.width, value.size(), value.data());
    }
    NetId net = variable.net;
    if (const std::uint64_t element = offset / variable.element_width; element != 0) {
        const auto [known, added] = variable.elements.try_emplace(element);
        if (added) known->second = element_net(variable, element).value();
        net = known->second;
    }
    spell_bits(words_of(net), offset % variable.element_width, value.size(), value.data());
    if (!variable.floating) return;
    Value floating(value.size(), '0');
    spell_bits(words_of(*variable.floating), offset, floating.size(), floating.data());
    for (std::size_t i = 0; i < value.size(); ++i)
        if (floating[i] == '1') value[i] = 'z';
}

void Signals::read(Variable& variable, std::uint64_t offset, std::uint32_t width, Value& value) {
    value.assign(width, 'x');
    if (image_.empty()) return;
    read_design(variable, offset, value);
    const Variable& own = variable.input != nullptr ? *variable.input : variable;
    if (own.forced.empty()) overlay(value, offset, own.unknown, 0);
    for (const Expected& write : expected_)
        if ((write.variable == &variable || write.variable == &own) && !variable.type->has_handles)
            overlay(value, offset, write.value, write.offset);
}

void Signals::read(const Object& object, Value& value) {
    if (object.variable == nullptr) {
        value = object.is_string() ? object.item->text : Value(object.width(), '0');
        if (!object.is_string()) spell_bits(object.item->value, object.offset, value.size(), value.data());
        return;
    }
    if (object.variable->type->has_handles)
        for (auto write = expected_.rbegin(); write != expected_.rend(); ++write)
            if (write->variable == object.variable && write->offset == object.offset &&
                (object.is_string() || write->value.size() == object.width()))
                return void(value = write->value);
    read(*object.variable, object.offset, object.width(), value);
    if (!object.is_string()) return;
    entry_.clear();
    append_bits(value, entry_);
    value = letters_of(entry_[0]);
}

void Signals::expect(const Object& object, const Value& value) {
    Variable& variable = *object.variable;
    expected_.push_back({&variable, object.offset, value});
    const auto is_unknown = [](char letter) { return letter > '1'; };
    if (variable.input != &variable || variable.type->has_handles || variable.type->width > most_unknown_bits ||
        (variable.unknown.empty() && std::ranges::none_of(value, is_unknown)))
        return;
    variable.unknown.resize(variable.type->width);
    std::ranges::transform(value, variable.unknown.end() - static_cast<std::ptrdiff_t>(object.offset + value.size()),
                           [&](char letter) { return is_unknown(letter) ? letter : '\0'; });
    if (std::ranges::none_of(variable.unknown, is_unknown)) variable.unknown.clear();
}

std::string Signals::letters_of(Word handle) const {
    const Element& dense = *design_->map.memories[netlist().processes->memory];
    const Element& heap = *design_->map.memories[netlist().processes->heap];
    const auto word = [&](Word address) {
        return address < dense.depth ? image_[dense.offset + address] : sparse_word_(heap.sparse_index, address);
    };
    std::string letters(handle == 0 ? 0 : word(handle + machine::string_word::length), '\0');
    for (Word i = 0; i < letters.size(); ++i)
        letters[i] = static_cast<char>(word(handle + machine::string_word::letters + i / 4) >> i % 4 * 8);
    return letters;
}

std::uint64_t Signals::machine_word(const Word* image, Word word) const {
    return read64({image + design_->map.memories[netlist().processes->memory]->offset + word, 2}, 0);
}

std::uint64_t Signals::next_event() const {
    std::uint64_t next = machine_word(image_.data(), machine::word::timer);
    for (const Clock& clock : netlist().clocks) {
        const std::uint64_t turns = now_ < clock.phase ? 0 : (now_ - clock.phase) / clock.half_period;
        // That one only counts cycles.
        if (netlist().registers[clock.reg].name != "$clock")
            next = std::min(next, clock.phase + (turns + 1) * clock.half_period);
    }
    return next;
}

} // namespace replay::vpi
