#pragma once

#include "design/process/ir.hpp"

#include <set>
#include <unordered_map>

namespace replay::process {

/// Finds a design's variables by their names, and tells what changes them.
class VpiVariables {
public:
    /// The larger includes the smaller.
    enum class Writers : std::uint8_t { none, time_zero, procedural, continuous };

    struct Found {
        Route route; ///< From the top.
        std::uint32_t module = 0;
        std::uint32_t index = 0;
        bool is_in_root = false;
    };

    explicit VpiVariables(const Design& design);

    /// By the name of its Signal.
    std::optional<Found> find(std::string_view name);
    /// In any instance of the module. It may say more than there are, and leaves out initializers.
    Writers writers(std::uint32_t module, std::uint32_t index) const;

    /// What nearly all testbenches keep to, and costs the design little: they write what nothing else does, and watch
    /// ports.
    std::vector<VpiSlot> usual_reach() const;

private:
    void note(std::uint32_t module, std::uint32_t index, Writers writers);
    /// Where a variable that only stands for another leads. Nothing if that depends on the instance.
    std::optional<std::pair<std::uint32_t, std::uint32_t>> target(std::uint32_t module, std::uint32_t index) const;
    void add_usual(std::uint32_t module, const std::string& path, bool is_root, std::vector<VpiSlot>& reach) const;

    const Design& design_;
    std::vector<std::vector<Writers>> writers_;
    std::unordered_map<std::string, Writers> by_name_; ///< Through upward names.
    std::map<std::uint32_t, std::unordered_map<std::string, std::uint32_t>> names_;
};

} // namespace replay::process
