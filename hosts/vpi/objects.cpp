#include "hosts/vpi/objects.hpp"

#include <algorithm>
#include <charconv>
#include <format>

namespace replay::vpi {

using ScopeKind = VpiHierarchy::Scope::Kind;

Objects::Objects(const VpiHierarchy& hierarchy, Signals& signals)
    : hierarchy_(hierarchy), signals_(signals), roots_{.items = hierarchy.roots}, root_{{Handle::Kind::object}} {
    root_.scope = &roots_;
}

const std::vector<Item>& Objects::items_of(const Object& parent) const {
    return parent.scope != nullptr ? parent.scope->items : parent.type->members;
}

Object* Objects::adopt(Object& parent, const std::string& key, Object child) {
    if (child.type != nullptr) {
        child.range.left.value = child.type->left;
        child.range.right.value = child.type->right;
    }
    return (parent.children[key] = std::make_unique<Object>(std::move(child))).get();
}

Object* Objects::child(Object& parent, const Item& item) {
    if (const auto known = parent.children.find(item.name); known != parent.children.end()) return known->second.get();
    Object made{{Handle::Kind::object}};
    made.item = &item;
    made.name = item.name;
    const bool in_package = parent.scope != nullptr && parent.scope->kind == ScopeKind::package;
    made.full_name = &parent == &root_ ? item.name : parent.full_name + (in_package ? "::" : ".") + item.name;
    if (item.kind == Item::Kind::scope) {
        made.scope = &hierarchy_.scopes[item.index];
        const auto is_module = [&](const Item& root) {
            return hierarchy_.scopes[root.index].kind != ScopeKind::package;
        };
        if (made.scope->kind == ScopeKind::package)
            made.path = item.name == "$unit" ? "unit::" : item.name + "::";
        else if (&parent != &root_ || std::ranges::count_if(roots_.items, is_module) > 1)
            made.path = parent.path + item.name + '.';
        return adopt(parent, item.name, std::move(made));
    }
    made.type = &hierarchy_.types[item.index];
    if (parent.scope == nullptr) {
        made.item = parent.item;
        made.name = parent.name + '.' + item.name;
        made.variable = parent.variable;
        made.offset = parent.offset + item.offset;
    } else if (item.kind != Item::Kind::parameter) {
        made.variable = signals_.find(parent.path + item.name, *made.type, hierarchy_.types);
        if (made.variable == nullptr) return nullptr;
    }
    return adopt(parent, item.name, std::move(made));
}

Object* Objects::child(Object& parent, std::string_view name) {
    const std::vector<Item>& items = items_of(parent);
    const auto [names, added] = names_.try_emplace(&items);
    if (added)
        for (const Item& item : items) names->second.emplace(item.name, &item);
    const auto found = names->second.find(name);
    return found == names->second.end() ? nullptr : child(parent, *found->second);
}

std::vector<Object*> Objects::children(Object* parent) {
    Object& from = parent != nullptr ? *parent : root_;
    std::vector<Object*> all;
    for (const Item& item : items_of(from))
        if (Object* const found = child(from, item)) all.push_back(found);
    return all;
}

Object* Objects::by_index(Object& parent, std::int64_t index) {
    const Type* const type = parent.type;
    if (type == nullptr || type->kind == Type::Kind::scalar ||
        (type->kind >= Type::Kind::real && type->kind != Type::Kind::array) ||
        index < std::min(type->left, type->right) || index > std::max(type->left, type->right))
        return nullptr;
    const std::string key = std::format("[{}]", index);
    if (const auto known = parent.children.find(key); known != parent.children.end()) return known->second.get();
    Object made{{Handle::Kind::object}};
    made.item = parent.item;
    made.name = parent.name + key;
    made.full_name = parent.full_name + key;
    made.type = &hierarchy_.types[type->element];
    made.variable = parent.variable;
    made.offset = parent.offset + static_cast<std::uint64_t>(std::abs(index - type->right)) * made.type->width;
    made.is_bit = type->kind != Type::Kind::array && made.type->kind == Type::Kind::scalar;
    return adopt(parent, key, std::move(made));
}

/// The name of a scope may end in an index, and one that was escaped may have any mark, so each end is tried in turn.
Object* Objects::by_name(std::string_view path, Object* from) {
    Object& parent = from != nullptr ? *from : root_;
    const auto go_on = [&](Object* found, std::string_view rest) -> Object* {
        if (found == nullptr || rest.empty()) return found;
        return by_name(rest.substr(rest.starts_with("::") ? 2 : rest.starts_with('.') ? 1 : 0), found);
    };
    if (path.starts_with('[')) {
        std::int64_t index = 0;
        const auto [end, error] = std::from_chars(path.data() + 1, path.data() + path.size(), index);
        path.remove_prefix(static_cast<std::size_t>(end - path.data()));
        return error == std::errc() && path.starts_with(']') ? go_on(by_index(parent, index), path.substr(1)) : nullptr;
    }
    if (path.starts_with('\\')) {
        const std::size_t end = std::min(path.find(' '), path.size());
        return go_on(child(parent, path.substr(1, end - 1)), path.substr(std::min(end + 1, path.size())));
    }
    for (std::size_t end = 0; end < path.size();) {
        end = std::min(path.find_first_of(".[:", end + 1), path.size());
        if (Object* const found = go_on(child(parent, path.substr(0, end)), path.substr(end))) return found;
    }
    return nullptr;
}

/// As in Icarus Verilog, an interface is a module, and an enum or a packed struct is what it is made of.
std::pair<PLI_INT32, const char*> kind_of(const Object& object) {
#define NAMED(kind)                                                                                                    \
    {                                                                                                                  \
        kind, #kind                                                                                                    \
    }
    if (object.scope != nullptr) {
        if (object.scope->kind == ScopeKind::package) return NAMED(vpiPackage);
        if (object.scope->kind >= ScopeKind::generate) return NAMED(vpiGenScope);
        return NAMED(vpiModule);
    }
    if (object.has_value() && object.variable == nullptr) return NAMED(vpiParameter);
    const bool is_net = object.item->kind == Item::Kind::net;
    switch (object.type->kind) {
    case Type::Kind::real: return NAMED(vpiRealVar);
    case Type::Kind::string: return NAMED(vpiStringVar);
    case Type::Kind::structure: return NAMED(vpiStructVar);
    case Type::Kind::array:
        if (is_net) return NAMED(vpiNetArray);
        return NAMED(vpiRegArray);
    case Type::Kind::byte: return NAMED(vpiByteVar);
    case Type::Kind::shortint: return NAMED(vpiShortIntVar);
    case Type::Kind::int_: return NAMED(vpiIntVar);
    case Type::Kind::longint: return NAMED(vpiLongIntVar);
    case Type::Kind::integer: return NAMED(vpiIntegerVar);
    default: break;
    }
    if (is_net && object.is_bit) return NAMED(vpiNetBit);
    if (is_net) return NAMED(vpiNet);
    if (object.is_bit) return NAMED(vpiRegBit);
    return NAMED(vpiReg);
#undef NAMED
}

} // namespace replay::vpi
