// A simulation with its own kernels, as model.toml gives it.
#pragma once

#include "models/kernel/source.hpp"
#include "runtime/gpu/driver.hpp"
#include "runtime/model/user_kernels.hpp"

namespace replay::kernel_model {

enum class Arithmetic : std::uint8_t { strict, contract, fast };
inline constexpr std::array<std::string_view, 3> arithmetic_names{"strict", "contract", "fast"};

struct Region {
    Element array; ///< Its offset means nothing.
    bool scratch = false;
};

/// A region that is logged at the end of a cycle: as one entry, or as an entry for each of its first rows.
struct Ring {
    std::string name;
    std::uint32_t region = 0;
    std::vector<std::string> fields;
    bool printed = false;
};

/// What a run file keeps.
struct Outline {
    std::vector<Region> regions;
    std::vector<Ring> rings;
    std::vector<SourcePart> parts;
    std::uint64_t cycle_words = 1; ///< The sizes of the regions that each launch takes, summed over a cycle.
    // No part covers these.
    Arithmetic arithmetic = Arithmetic::strict;
    bool poisons = false;

    Digest digest() const;
};

inline constexpr std::uint64_t most_image_words = std::uint64_t{1} << 31;
inline constexpr std::size_t most_axes = 8;

bool is_outline(std::string_view start);
std::string encode_outline(const Outline& outline);
/// Throws Error unless the bytes are valid.
Outline decode_outline(std::string_view bytes);

struct Argument {
    enum class Kind : std::uint8_t { whole, real, region, cycle, seed, instance, list };
    Kind kind{};
    std::int64_t whole = 0; ///< Also a region's index.
    double real = 0;
    std::vector<Argument> items; ///< The members of a struct, or the entries of an array.
};

/// Calls `visit` for each argument within this one that is no list, in order.
void for_each_leaf(const Argument& argument, const std::function<void(const Argument&)>& visit);

struct Step {
    enum class Kind : std::uint8_t { kernel, clear, copy, swap };
    Kind kind{};
    std::string name;
    SourceLine place;
    std::uint64_t every = 1;
    std::string kernel; ///< As C++ names it.
    LaunchShape shape;
    std::vector<Argument> arguments;
    std::vector<std::uint32_t> regions; ///< All that it names. A copy goes from the first to the second.
};

/// The value of a `__constant__` variable.
struct Constant {
    std::string variable; ///< With its namespaces.
    SourceLine place;
    Argument value;
};

/// What it takes to run the model, and comes only from the user's own files.
struct Recipe {
    struct Storage {
        std::vector<Word> initial; ///< Empty unless a file gives it.
        std::string variable;      ///< The `__device__` or `__constant__` variable that is the region, if one is.
    };
    struct Logging {
        std::uint64_t every = 1;
        std::optional<std::uint32_t> count; ///< The region that says how many rows to log.
    };

    std::filesystem::path file;
    Source source;
    std::uint32_t warp_size = 0;  ///< 0 for each device's own.
    std::vector<Storage> storage; ///< By region.
    std::vector<Logging> logging; ///< By ring.
    std::vector<Constant> constants;
    std::vector<Step> steps;
    std::size_t init_steps = 0; ///< The first so many run once, before cycle 0. The others make a cycle.
};

struct Description {
    Outline outline;
    std::shared_ptr<const Recipe> recipe; ///< Null for a model from a run file.
};

/// What an outline keeps of the .npy file that gives a region its initial words.
SourcePart array_part(const std::filesystem::path& file, const std::string& region, std::span<const Word> words);

using OnRead = std::function<void(const std::filesystem::path&)>;
/// Nothing if the file describes no kernels, as a sim.toml does not. Throws Error, with the place, for any mistake.
std::optional<Description> read_description(const std::filesystem::path& file, const OnRead& on_read);

} // namespace replay::kernel_model
