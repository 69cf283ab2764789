#include "support/text/csv.hpp"

#include "support/error.hpp"
#include "support/text/printable.hpp"

#include <algorithm>

namespace replay {

std::string csv_field(std::string_view text) {
    std::string field = text.find_first_of("=+-@") == 0 ? "'" : "";
    for (const char c : printable(text)) field.append(c == '"' ? 2 : 1, c);
    return field.find_first_of(",\"\n") == std::string::npos ? field : '"' + field + '"';
}

CsvRows::CsvRows(std::string_view text, std::string file) : rest_(text), file_(std::move(file)) {
    if (const std::size_t first = text.find_first_of(",;\t"); first != text.npos) separator_ = text[first];
    if (std::vector<std::string> hint; text.starts_with(std::string("sep=") + separator_)) next(hint); // Excel's.
}

bool CsvRows::next(std::vector<std::string>& cells) {
    while (!rest_.empty()) {
        cells.clear();
        row_line_ = line_;
        row_has_quotes_ = false;
        while (read_cell(cells.emplace_back())) {
        }
        while (!cells.empty() && cells.back().empty()) cells.pop_back();
        if (!cells.empty() || row_has_quotes_) return true;
    }
    return false;
}

bool CsvRows::take(char letter) {
    if (!rest_.starts_with(letter)) return false;
    rest_.remove_prefix(1);
    return true;
}

bool CsvRows::read_cell(std::string& cell) {
    while (take(' ')) {
    }
    if (take('"')) read_quoted(cell);
    const auto is_end = [&](char letter) { return letter == separator_ || letter == '\n' || letter == '\r'; };
    const auto length = static_cast<std::size_t>(std::ranges::find_if(rest_, is_end) - rest_.begin());
    cell += rest_.substr(0, length);
    rest_.remove_prefix(length);
    cell.erase(cell.find_last_not_of(" \t") + 1);
    cell.erase(0, cell.find_first_not_of(" \t"));
    if (take(separator_)) return true;
    take('\r');
    take('\n');
    ++line_;
    return false;
}

void CsvRows::read_quoted(std::string& cell) {
    row_has_quotes_ = true;
    while (true) {
        const std::size_t quote = rest_.find('"');
        if (quote == rest_.npos) throw Error("{}: a quotation mark is never closed", place());
        cell += rest_.substr(0, quote);
        rest_.remove_prefix(quote + 1);
        if (!take('"')) break;
        cell += '"';
    }
    line_ += static_cast<std::uint32_t>(std::ranges::count(cell, '\n'));
}

} // namespace replay
