// A user's CUDA or HIP source, with its own headers in place, and the device code that is taken from it.
#pragma once

#include "support/text/source_line.hpp"
#include <filesystem>
#include <functional>
#include <map>
#include <set>
#include <span>
#include <string>
#include <vector>

namespace replay::kernel_model {

struct Token {
    enum class Kind : std::uint8_t { name, literal, sign };
    Kind kind{};
    std::string_view text;
    bool in_directive = false;
    bool starts_directive = false;

    bool operator==(std::string_view other) const { return text == other; }
};

/// As C++ is cut up before its macros are expanded. A sign is one character, or "::".
std::vector<Token> tokens_of(std::string_view text);

struct Source {
    struct File {
        std::string name;
        std::string text; ///< Without carriage returns or a byte-order mark.
    };
    struct Library {
        std::string header;
        SourceLine place;
    };

    /// One text, whose #line directives name the user's files. It includes no standard header.
    std::string text;
    std::vector<File> files;
    std::vector<Library> libraries; ///< Headers that come with a vendor's toolkit, and that the CPU lacks.
    bool is_hip = false;
    std::vector<std::pair<std::string, std::string>> defines; ///< The model's macros, with their values.

    /// Of a position in the text.
    SourceLine place_of(std::size_t offset) const;
    /// The places at which the text goes on in a file, by their positions.
    std::map<std::size_t, SourceLine> starts;
};

/// `on_read` hears of each file before it is read.
Source read_source(const std::filesystem::path& file, std::span<const std::filesystem::path> include_dirs,
                   const std::function<void(const std::filesystem::path&)>& on_read);

/// A directive after which the compiler takes the next line to be this one.
std::string line_directive(const SourceLine& place);

enum class Platform : std::uint8_t { cpu, cuda, hip };

struct DeviceCode {
    struct Variable {
        std::string qualified;
        bool is_constant = false;
    };

    /// The source without its host code. What the platform cannot run is an assertion that fails, in its own line.
    std::string text;
    std::map<std::string, SourceLine> kernels; ///< The place of each, by its name without namespaces.
    std::map<std::string, Variable> variables; ///< Those in device memory that are not const, likewise.
    std::vector<SourceLine> prints;            ///< The places at which device code calls printf.
};

/// `bound` are the variables that the model gives a value, or keeps as a region. Any others that need it are refused.
/// `named` is other C++ that is compiled with it, and may name its constants. Throws Error if brackets do not pair up.
DeviceCode device_code(const Source& source, Platform platform, const std::set<std::string>& bound,
                       std::string_view named = {});

} // namespace replay::kernel_model
