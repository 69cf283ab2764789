#pragma once

#include "hosts/vpi/signals.hpp"

namespace replay::vpi {

/// The tree of a design's objects, which grows as the testbench walks it. Each function gives null if there is none.
class Objects {
public:
    /// Both must last.
    Objects(const VpiHierarchy& hierarchy, Signals& signals);

    /// From a scope, or with null from above the roots.
    Object* by_name(std::string_view path, Object* from);
    Object* by_index(Object& parent, std::int64_t index);
    /// Those of a scope or a struct, or with null the roots.
    std::vector<Object*> children(Object* parent);

private:
    const std::vector<Item>& items_of(const Object& parent) const;
    Object* child(Object& parent, std::string_view name);
    Object* child(Object& parent, const Item& item);
    static Object* adopt(Object& parent, const std::string& key, Object child);

    const VpiHierarchy& hierarchy_;
    Signals& signals_;
    VpiHierarchy::Scope roots_;
    Object root_;
    std::map<const std::vector<Item>*, std::unordered_map<std::string_view, const Item*>> names_;
};

/// Its vpiType, and the name of that.
std::pair<PLI_INT32, const char*> kind_of(const Object& object);

} // namespace replay::vpi
