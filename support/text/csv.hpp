#pragma once

#include "support/text/source_line.hpp"

#include <string>
#include <string_view>
#include <vector>

namespace replay {

/// Quoted, with control characters escaped, and with a mark before a sign that would make a spreadsheet take it for a
/// formula.
std::string csv_field(std::string_view text);

/// The rows of RFC 4180. Cells are parted by whichever of , ; and tab comes first in the text.
class CsvRows {
public:
    /// The text must outlive the reader.
    CsvRows(std::string_view text, std::string file);

    /// Where the last row started.
    SourceLine place() const { return {file_, row_line_}; }

    /// The cells lose the blanks round them, and those that are empty at the end of the row are left out. A row with
    /// nothing but separators is skipped. One with "" is not: that is how a missing value is written in one column.
    bool next(std::vector<std::string>& cells);

private:
    bool take(char letter);
    /// Returns whether the row goes on.
    bool read_cell(std::string& cell);
    void read_quoted(std::string& cell);

    std::string_view rest_;
    std::string file_;
    char separator_ = ',';
    std::uint32_t line_ = 1;
    std::uint32_t row_line_ = 1;
    bool row_has_quotes_ = false;
};

} // namespace replay
