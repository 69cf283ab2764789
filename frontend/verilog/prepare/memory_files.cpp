#include "frontend/verilog/prepare/memory_files.hpp"

#include "support/error.hpp"
#include "support/files.hpp"

#include <charconv>
#include <slang/ast/expressions/AssignmentExpressions.h>
#include <slang/ast/types/Type.h>

namespace replay {
namespace {

namespace fs = std::filesystem;

/// The words and @addresses of a memory file.
class Tokens {
public:
    explicit Tokens(const fs::path& path) : bytes_(read_file(path)), rest_(bytes_), place_{path.string(), 1} {
        if (rest_.starts_with("\xEF\xBB\xBF")) rest_.remove_prefix(3);
    }

    const Place& place() const { return place_; }

    /// Without underscores. Empty at the end.
    std::string next() {
        std::string token;
        while (!rest_.empty()) {
            const std::size_t gap = gap_length();
            if (!token.empty() && (gap > 0 || rest_[0] == '@')) break;
            if (gap == 0 && rest_[0] != '_') token += rest_[0];
            const std::string_view passed = rest_.substr(0, std::max<std::size_t>(gap, 1));
            place_.line += static_cast<std::uint32_t>(std::ranges::count(passed, '\n'));
            rest_.remove_prefix(passed.size());
        }
        return token;
    }

private:
    std::size_t gap_length() const {
        if (rest_.starts_with("//")) return rest_.find_first_of("\r\n");
        if (rest_.starts_with("/*")) return std::min(rest_.find("*/", 2), rest_.size()) + 2;
        return std::isspace(static_cast<unsigned char>(rest_[0])) != 0 ? 1 : 0;
    }

    std::string bytes_;
    std::string_view rest_;
    Place place_;
};

/// `width` binary digits, with 0 for x and z.
std::string binary_word(const std::string& token, int digit_bits, std::size_t width, const Place& place) {
    std::string bits;
    for (const char& letter : token) {
        int digit = 0;
        if (std::from_chars(&letter, &letter + 1, digit, 1 << digit_bits).ec != std::errc() &&
            std::string_view("xXzZ?").find(letter) == std::string_view::npos)
            throw Error("{}: this is not a {} number", place.text(), digit_bits == 1 ? "binary" : "hexadecimal");
        for (int bit = digit_bits - 1; bit >= 0; --bit) bits += (digit >> bit & 1) != 0 ? '1' : '0';
    }
    return bits.size() >= width ? bits.substr(bits.size() - width) : std::string(width - bits.size(), '0') + bits;
}

/// An array as Yosys sees it: one row for each index of the first dimension.
struct Shape {
    std::int64_t first = 0; ///< The addresses to load, in this order.
    std::int64_t last = 0;
    std::size_t word_width = 0;
    std::vector<std::size_t> word_offsets{0}; ///< Where a row's words start in its digits, in the order of a file.
};

Shape shape_of(const ast::Type& array) {
    Shape shape{array.getFixedRange().lower(), array.getFixedRange().upper()};
    const ast::Type* type = array.getArrayElementType();
    for (; type->isUnpackedArray(); type = type->getArrayElementType()) {
        const slang::ConstantRange range = type->getFixedRange();
        std::vector<std::size_t> offsets;
        for (const std::size_t outer : shape.word_offsets)
            for (std::int32_t index = range.lower(); index <= range.upper(); ++index)
                offsets.push_back(outer + static_cast<std::size_t>(std::abs(index - range.left)) *
                                              type->getArrayElementType()->getBitstreamWidth());
        shape.word_offsets = std::move(offsets);
    }
    shape.word_width = type->getBitstreamWidth();
    return shape;
}

/// `left_over` is set if the file has more words than the memory.
std::vector<Load::Run> read_rows(const fs::path& path, int digit_bits, const Shape& shape, bool& left_over) {
    const auto [low, high] = std::minmax(shape.first, shape.last);
    std::map<std::int64_t, std::string> rows;
    std::int64_t address = shape.first;
    std::size_t word = 0;
    Tokens tokens(path);
    for (std::string token = tokens.next(); !token.empty(); token = tokens.next()) {
        if (token[0] == '@') {
            const char* end = token.data() + token.size();
            const auto [stop, error] = std::from_chars(token.data() + 1, end, address, 16);
            if (error != std::errc() || stop != end || address < low || address > high)
                throw Error("{}: {} is not an address from @{:x} to @{:x}", tokens.place().text(), token, low, high);
            word = 0;
            continue;
        }
        const std::string bits = binary_word(token, digit_bits, shape.word_width, tokens.place());
        if (address < low || address > high) {
            left_over = true;
            continue;
        }
        std::string& row = rows.try_emplace(address, shape.word_offsets.size() * bits.size(), 'x').first->second;
        row.replace(shape.word_offsets[word], bits.size(), bits);
        word = (word + 1) % shape.word_offsets.size();
        if (word == 0) address += shape.first <= shape.last ? 1 : -1;
    }
    std::vector<Load::Run> runs;
    for (auto& [row_address, row] : rows) runs.push_back({row_address, 1, std::move(row)});
    return runs;
}

} // namespace

fs::path MemoryFiles::locate(const std::string& name, slang::SourceLocation location) const {
    const fs::path source = rewrite_.design.place(location).file;
    for (const fs::path& folder : {rewrite_.design.inputs().sources.data_dir, fs::path(), source.parent_path()})
        if (is_regular_file(folder / name)) return folder / name;
    rewrite_.refuse(location,
                    std::format("there is no memory file '{}' in the current folder or beside the source", name));
}

void MemoryFiles::rewrite(const ast::CallExpression& call, const syntax::SyntaxNode& statement,
                          const std::string& file_name, bool is_initial) {
    const slang::SourceLocation location = call.sourceRange.start();
    const auto arguments = call.arguments();
    const ast::Expression& memory = arguments[1]->as<ast::AssignmentExpression>().left();
    if (!memory.type->isFixedSize()) rewrite_.refuse(location, "only an array of fixed size can be loaded from a file");
    Shape shape = shape_of(*memory.type);
    for (std::size_t i = 2; i < arguments.size(); ++i) {
        const auto address = rewrite_.integer(*arguments[i]);
        if (!address || *address < memory.type->getFixedRange().lower() ||
            *address > memory.type->getFixedRange().upper())
            rewrite_.refuse(location, "the start and end addresses must be constants within the memory");
        (i == 2 ? shape.first : shape.last) = *address;
    }

    rewrite_.replacements.try_emplace(&statement);
    rewrite_.wrap(statement, "begin", "end");
    if (file_name.empty()) return rewrite_.warn(location, "the name of the memory file is empty, so nothing is loaded");
    const fs::path file = locate(file_name, location);
    rewrite_.notes.files_read.push_back(file.string());
    bool left_over = false;
    std::vector<Load::Run> rows = read_rows(file, call.getSubroutineName() == "$readmemh" ? 4 : 1, shape, left_over);
    if (rows.empty()) rewrite_.warn(location, std::format("'{}' has no words", file_name));
    if (left_over)
        rewrite_.warn(location, std::format("'{}' has more words than the memory; the rest are ignored", file_name));
    if (is_initial && loads_.takes(memory)) return loads_.add(statement, scope_of(call), memory, std::move(rows));
    std::string text;
    for (const Load::Run& row : rows) text += std::format("@{:x} {}\n", row.address, row.digits);
    const auto [copy, added] = copies_.try_emplace(text, std::format("memory{}.txt", copies_.size()));
    if (added) write_file(rewrite_.folder / copy->second, text);
    rewrite_.replacements[&statement] +=
        {"if (", rewrite_.is_instance(scope_of(call)), std::format(") $readmemb(\"{}\",", copy->second), memory, ");"};
}

} // namespace replay
