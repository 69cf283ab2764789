// What a vpiHandle points to.
#pragma once

#include "design/netlist/netlist.hpp"
#include "frontend/verilog/vpi_hierarchy.hpp"
#include "hosts/include/vpi_user.h"

#include <unordered_map>

namespace replay::vpi {

using Item = VpiHierarchy::Item;
using Type = VpiHierarchy::Type;
struct Object;

/// A letter for each bit, the most significant first, or else the letters of a string. A bit is 0, 1, x, z or `unset`.
using Value = std::string;
/// Of an input that has not been written. It reads as 0, but writing a 0 is a change.
inline constexpr char unset = 'u';

struct Handle {
    enum class Kind : std::uint8_t { object, iterator, callback, range, bound };
    Kind kind;
};

struct Iterator : Handle {
    std::vector<Handle*> items;
    std::size_t next = 0;
};

struct Bound : Handle {
    std::int32_t value = 0;
};

struct Range : Handle {
    Bound left{{Kind::bound}};
    Bound right{{Kind::bound}};
};

struct Callback;
using CallbackKey = std::pair<std::uint64_t, std::uint64_t>; ///< When it is due, and a serial number.
using Callbacks = std::map<CallbackKey, Callback>;

struct Callback : Handle {
    s_cb_data data{};
    PLI_INT32 format = vpiSuppressVal;
    Callbacks* queue = nullptr; ///< Null while it is called for the last time.
    CallbackKey key;
    Value last; ///< Of the object whose change it waits for.
};

/// A whole net or variable.
struct Variable {
    std::string name; ///< In the netlist.
    const Type* type = nullptr;
    std::vector<const Type*> arrays; ///< Its unpacked dimensions, the outermost first.
    std::uint32_t element_width = 0;

    // Where the present design has it.
    std::optional<std::uint32_t> memory;
    std::unordered_map<std::uint64_t, NetId> elements; ///< Those of any other array that have been read.
    NetId net{};
    std::optional<NetId> floating;
    /// The input that it is, or that it is another name for. Only the testbench changes that, so it needs no watch.
    Variable* input = nullptr;
    std::vector<Variable*> aliases; ///< Of an input: its other names.

    Value unknown; ///< Empty, or for each bit of an input the letter that the design's 0 stands for, or a null.
    std::vector<const Object*> forced;
    Callbacks callbacks;
    /// What callbacks had last seen that were removed before they heard of a change. Their successors start from there.
    std::map<const Object*, Value> unheard;
    std::uint64_t unheard_at = 0;
    std::optional<std::uint32_t> watch; ///< Its slot.
};

/// A scope, a variable, a parameter, or a part of one. It lasts as long as the testbench.
struct Object : Handle {
    /// Where a command finds it.
    struct Part {
        std::uint32_t slot = 0;
        std::uint32_t number = 0;
        std::uint64_t offset = 0; ///< A write is of all that has this offset and width, which may be more.
        std::uint32_t width = 0;
    };

    const Item* item = nullptr; ///< Of the whole that it is a part of.
    std::string name;
    std::string full_name;
    std::string path; ///< Of a scope: what the netlist's names in it start with.
    const VpiHierarchy::Scope* scope = nullptr;
    const Type* type = nullptr;
    Variable* variable = nullptr;
    std::uint64_t offset = 0;
    bool is_bit = false;
    Range range{{Kind::range}};
    std::unordered_map<std::string, std::unique_ptr<Object>> children; ///< By name, or by index in brackets.

    std::optional<Part> written;
    std::optional<Part> forced;
    std::size_t queued = 0; ///< Where its last inertial write was put.

    bool has_value() const { return type != nullptr && type->kind < Type::Kind::array; }
    bool is_string() const { return type->kind == Type::Kind::string; }
    std::uint32_t width() const { return static_cast<std::uint32_t>(type->width); }
};

inline std::uint32_t size_of(const Type& array) {
    return static_cast<std::uint32_t>(std::abs(std::int64_t{array.left} - array.right) + 1);
}

inline vpiHandle to_handle(Handle* handle) { return reinterpret_cast<vpiHandle>(handle); }
inline Handle* from_handle(vpiHandle handle) { return reinterpret_cast<Handle*>(handle); }

} // namespace replay::vpi
