// The text that is compiled for a model: the platform, the user's device code, and a kernel that gives the launches'
// arguments as the compiler lays them out.
#pragma once

#include "models/kernel/description.hpp"

namespace replay::kernel_model {

/// The program's symbols are these, then the kernel of each step that has one, the variable of each region that is one,
/// and each constant.
enum class Helper : std::uint8_t { fill, copy, digest, find, mark, describe };
inline constexpr std::size_t helpers = 6;

/// Throws Error for a backend that runs no C++.
Platform platform_of(std::string_view backend);

GpuSource program_for(const Description& description, Platform platform);

/// Calls `compile`, and adds to an Error what the platform lacks of the source's headers.
void explain_compilation(const Description& description, Platform platform, const std::function<void()>& compile);

/// An argument or a constant, as its kernel takes it.
struct Value {
    /// Where it has an address, the cycle, the seed or the instance.
    struct Slot {
        Argument::Kind kind{};
        std::uint32_t region = 0;
        std::size_t offset = 0;
        unsigned type = 0; ///< As in device/interface.hpp.
    };
    std::vector<char> bytes;
    std::vector<Slot> slots;
};

struct Values {
    std::vector<std::vector<Value>> arguments; ///< By step.
    std::vector<Value> constants;
};

/// The room that Helper::describe needs.
std::size_t described_words(const Recipe& recipe);
/// From what it wrote. Throws Error, with the place, if a value does not suit its type.
Values described_values(const Description& description, std::span<const Word> words);

} // namespace replay::kernel_model
