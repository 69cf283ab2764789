// The columns of a sweep's table that make each row a test: `name`, `plusargs`, `+KEY`, `load:MEMORY` and `file:NAME`.
#pragma once

#include "frontend/verilog/frontend.hpp"

namespace replay {

/// Reads a file that the user has named for a load or a test. Throws Error if it cannot.
Invocation::Given read_given_file(const std::filesystem::path& file, const OnRead& on_read);

/// Has the design's processes look for their files in that file's folder, as far as a design file may keep it.
void search_beside(const std::filesystem::path& file, Netlist& netlist);

class TestColumns {
public:
    /// Its rows replace the Invocation's tests. Their paths start from the table's folder.
    TestColumns(const std::filesystem::path& table, Invocation& invocation, OnRead on_read);

    /// False if the heading is of no such column.
    bool claim(const std::string& heading, std::size_t position, const SourceLine& place);
    bool empty() const { return columns_.empty(); }
    void add_row(const std::vector<std::string>& cells, const SourceLine& place);

private:
    enum class Kind : std::uint8_t { name, plusargs, value, load, file };
    struct Column {
        Kind kind;
        std::string target;
        std::size_t position;
    };
    std::uint32_t given(const std::string& cell, const SourceLine& place);

    std::filesystem::path folder_;
    Invocation& invocation_;
    OnRead on_read_;
    std::vector<Column> columns_;
    std::map<std::string, std::uint32_t> given_; ///< By the cell that names it.
    std::map<std::string, std::uint32_t> names_; ///< As files' names, each with its line.
};

/// Of a table that has no other columns.
void read_test_table(const std::filesystem::path& table, Invocation& invocation, const OnRead& on_read);

} // namespace replay
