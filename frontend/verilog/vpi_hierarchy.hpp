// The declarations of a design, as a VPI testbench finds them by name. No file keeps these.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace replay {

struct VpiHierarchy {
    /// Something with a name in a scope, or a member of a struct.
    struct Item {
        enum class Kind : std::uint8_t { scope, net, variable, parameter };
        std::string name; ///< With its index, if it is one of a generate loop or of an array of instances.
        Kind kind = Kind::variable;
        std::uint32_t index = 0;          ///< Of its Scope, or else of its Type.
        std::uint64_t offset = 0;         ///< A member's, in bits.
        std::vector<std::uint32_t> value; ///< A parameter's, unless it is a string.
        std::string text;
    };

    /// Its bits lie as in a process::Shape.
    struct Type {
        enum class Kind : std::uint8_t {
            scalar,
            vector, ///< Any other packed type.
            byte,
            shortint,
            int_,
            longint,
            integer,
            real,
            string,
            array, ///< Unpacked, as is the next.
            structure,
        };
        Kind kind = Kind::scalar;
        std::uint64_t width = 1;
        bool is_signed = false;
        bool has_four_states = true;
        bool has_handles = false;
        // Of an array or a vector.
        std::int32_t left = 0;
        std::int32_t right = 0;
        std::uint32_t element = 0;
        std::vector<Item> members;
    };

    /// Instances that are alike share one.
    struct Scope {
        enum class Kind : std::uint8_t { module, generate, block, package };
        Kind kind = Kind::module;
        std::string definition;
        std::string file;
        std::vector<Item> items;
    };

    std::vector<Type> types; ///< The first is a bit.
    std::vector<Scope> scopes;
    std::vector<Item> roots; ///< Modules and packages.
    /// The signals that the testbench can write, and that nothing else changes.
    std::vector<std::string> inputs;
};

} // namespace replay
