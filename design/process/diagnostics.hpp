#pragma once

#include "design/process/ir.hpp"

#include <set>
#include <tuple>

namespace replay::process {

/// For what only logic can do, in a process that the machine must run.
inline constexpr std::string_view no_past_in_machine =
    "this needs a clock; use it in a clocked block, or in a property that has one";

/// Gathers all that is wrong with a design, so that one compilation reports it all. Each text counts once at a line.
class Diagnostics {
public:
    explicit Diagnostics(const Design& design) : design_(design) {}

    /// What is being worked on, for the report of a crash.
    Origin at;

    /// An empty text stands for the consequence of an error that is known already.
    void error(const Origin& origin, std::string text);
    /// Any further error at a line that has one now would only follow from that.
    void close_lines();
    /// A warning whose text differs from line to line has a `topic`, such as "undriven nets".
    void warn(const Origin& origin, const std::string& text, const std::string& topic = {});

    void clear() {
        errors_.clear();
        warnings_.clear();
    }

    const Design& design() const { return design_; }
    bool has_errors() const { return !errors_.empty(); }
    /// Where it has that error, each as `place` gives it.
    std::set<std::string> places_of(std::string_view error) const;
    /// There must be one.
    std::pair<Origin, std::string> first_error() const;
    /// Throws one Error with all of them, in the order of their lines, each above its line of source.
    void check() const;
    /// Repeats of one text or topic are summed up.
    std::vector<std::string> warnings() const;
    /// "file:line".
    std::string place(const Origin& origin) const;

private:
    using Entry =
        std::tuple<std::string, std::uint32_t, std::string, std::uint32_t>; ///< File, line, text, file's index.

    Entry entry(const Origin& origin, std::string text) const;

    const Design& design_;
    std::set<Entry> errors_;
    std::set<std::pair<std::uint32_t, std::uint32_t>> closed_lines_;
    std::map<std::pair<bool, std::string>, std::set<Entry>> warnings_; ///< By whether it is a topic, and that or text.
};

} // namespace replay::process
