#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace replay {

/// By the names that a design gives them. One that was looked for and missing has no contents.
using FileContents = std::map<std::string, std::optional<std::string>>;

/// This before a name stands for the question whether that file can be written. The answer is stored as a file is: it
/// is missing if all is well, and otherwise one byte with the error's number.
inline constexpr char write_check = '\4';

/// What a run starts from, besides its design. It shapes the first images, and no code.
struct Invocation {
    /// A file that the user has named.
    struct Given {
        std::string name;
        std::string contents;
        bool operator==(const Given&) const = default;
    };
    /// Gives one of those to a memory after time zero, or to the design when it opens that name.
    struct Use {
        std::string target;
        std::uint32_t given = 0;
        bool operator==(const Use&) const = default;
    };
    /// A row of a sweep's table. Its plusargs come before those of the whole run, and its loads after.
    struct Test {
        std::string name;
        std::vector<std::string> plusargs;
        std::vector<Use> loads;
        std::vector<Use> files;
        bool operator==(const Test&) const = default;
    };
    /// A name under which a process may read a file. It is empty if nothing is known of it.
    struct Read {
        // In the pattern, these stand for any digits,
        static constexpr char decimal = '\1';
        static constexpr char hexadecimal = '\2';
        static constexpr char plusarg = '\3'; ///< and a pair of these for the rest of a plusarg that starts so.

        std::string pattern;
        std::string source; ///< The source file that reads it.
        auto operator<=>(const Read&) const = default;
    };

    std::vector<std::string> plusargs; ///< Without their plus signs.
    FileContents files;
    std::vector<Given> given;
    std::vector<Use> loads;
    std::vector<Test> tests; ///< By instance.
    std::vector<Read> reads;
    std::vector<std::string> folders; ///< In which files are looked for before the current one.

    bool operator==(const Invocation&) const = default;
    bool empty() const { return *this == Invocation{}; }
    const Test* test_of(std::uint64_t instance) const { return instance < tests.size() ? &tests[instance] : nullptr; }
    /// In the order in which the instance searches them.
    std::vector<std::string> plusargs_of(std::uint64_t instance) const;
    /// Adds a given file, and returns its index.
    std::uint32_t give(Given file);
    /// Removes the given files that nothing uses.
    void drop_unused();
};

/// The test's name, or "instance-3" if it has none. `invocation` may be null.
std::string test_name(const Invocation* invocation, std::uint64_t instance);

/// Without a leading "./", as the machine asks for it.
std::string plain_file_name(std::string_view name);

/// A test's name with `_` for all that is unfit for a file's.
std::string as_file_name(std::string name);

} // namespace replay
