#pragma once

#include "design/process/ir.hpp"
#include "frontend/verilog/prepare/parsed_design.hpp"

#include <deque>

namespace replay {

/// Turns slang's locations into a design's files and lines.
class Origins {
public:
    Origins(const ParsedDesign& parsed, process::Design& design) : parsed_(parsed), design_(design) {}

    Origin of(slang::SourceLocation location);
    /// Gives the design the text of every line so far. That can wait until slang's tree has freed its memory.
    void keep_lines();

private:
    /// A line, as offsets into its buffer.
    struct KnownLine {
        slang::BufferID buffer;
        std::size_t begin = 0;
        std::size_t end = 0;
        Origin origin;
    };

    const ParsedDesign& parsed_;
    process::Design& design_;
    std::map<std::string, std::uint32_t> files_;
    std::deque<std::pair<Origin, slang::SourceLocation>> seen_;
    std::vector<std::vector<bool>> is_seen_{{}}; ///< By file and line.
    KnownLine last_;
};

} // namespace replay
