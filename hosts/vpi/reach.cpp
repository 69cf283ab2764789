#include "hosts/vpi/reach.hpp"

#include "support/error.hpp"

#include <algorithm>
#include <utility>

namespace replay::vpi {

void Reach::use(const std::vector<VpiSlot>& slots) {
    for (const VpiSlot& slot : slots) number_of(slot);
    compiled_ = slots_.size();
}

std::uint32_t Reach::number_of(const VpiSlot& slot) {
    const auto [entry, added] = numbers_.try_emplace({slot.name, slot.access, slot.offset, slot.width, slot.count},
                                                     static_cast<std::uint32_t>(slots_.size()));
    if (added) slots_.push_back(slot);
    return entry->second;
}

std::uint32_t Reach::to_watch(Variable& variable) {
    if (!variable.watch) variable.watch = number_of({variable.name});
    return *variable.watch;
}

const Object::Part& Reach::to_write(Object& object) {
    if (object.written) return *object.written;
    const Variable& variable = *object.variable;
    const auto access = object.is_string() ? VpiSlot::Access::write_string : VpiSlot::Access::write;
    const std::uint32_t width = variable.element_width;
    // The handles beside it must not pass through the log.
    if (variable.type->has_handles && object.width() != width)
        return object.written.emplace(Object::Part{number_of({variable.name, access, object.offset, object.width(), 1}),
                                                   0, object.offset, object.width()});
    const auto count = static_cast<std::uint32_t>(variable.type->width / width);
    const auto element = static_cast<std::uint32_t>(object.offset / width);
    return object.written.emplace(Object::Part{number_of({variable.name, access, 0, width, count}), element,
                                               std::uint64_t{element} * width, width});
}

const Object::Part& Reach::to_force(Object& object) {
    if (object.forced) return *object.forced;
    const Variable& variable = *object.variable;
    constexpr std::uint64_t most_elements = 4096;
    if (variable.type->has_handles) throw Error("a string cannot be forced, nor what lies beside one");
    if (variable.type->width / variable.element_width > most_elements)
        throw Error("an array of over {} elements cannot be forced; write it instead", most_elements);
    // Its neighbours of the same size come with it.
    constexpr std::uint64_t group = 16;
    const std::uint32_t width = object.width();
    const std::uint64_t number = object.offset / width % group;
    const std::uint64_t first = object.offset - number * width;
    const auto count = static_cast<std::uint32_t>(std::min(group, (variable.type->width - first) / width));
    return object.forced.emplace(Object::Part{number_of({variable.name, VpiSlot::Access::force, first, width, count}),
                                              static_cast<std::uint32_t>(number), object.offset, width});
}

void Reach::add_guesses(Objects& objects, const std::string& top) {
    const VpiSlot last = slots_.back();
    const std::size_t most = slots_.size() + std::exchange(guesses_, 4 * guesses_ + 4);
    const std::string path = top.empty() ? last.name : top + '.' + last.name;
    Object* const scope = objects.by_name(path.substr(0, path.rfind('.')), nullptr);
    if (scope == nullptr || scope->scope == nullptr) return;
    std::vector<Object*> all = objects.children(scope);
    std::ranges::rotate(all, std::ranges::find(all, path, &Object::full_name));
    for (Object* const object : all) {
        if (slots_.size() >= most) break;
        if (object->variable == nullptr || !object->has_value() || object->is_string()) continue;
        if (last.access == VpiSlot::Access::watch) to_watch(*object->variable);
        if (last.access == VpiSlot::Access::write) to_write(*object);
        if (last.access == VpiSlot::Access::force) to_force(*object);
    }
}

} // namespace replay::vpi
