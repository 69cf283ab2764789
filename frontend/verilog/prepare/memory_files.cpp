#include "frontend/verilog/prepare/memory_files.hpp"

#include "support/files.hpp"
#include "support/text/memory_file.hpp"

#include <slang/ast/expressions/AssignmentExpressions.h>
#include <slang/ast/types/Type.h>

namespace replay {
namespace {

namespace fs = std::filesystem;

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

std::vector<Load::Run> read_rows(const fs::path& path, Radix radix, const Shape& shape,
                                 std::vector<std::string>& warnings) {
    const auto width = static_cast<std::uint32_t>(shape.word_width);
    std::map<std::int64_t, std::string> rows;
    const auto store = [&](std::int64_t address, std::uint64_t word_in_row, const MemoryWord& word) {
        std::string& row = rows.try_emplace(address, shape.word_offsets.size() * width, 'x').first->second;
        const Bits value = word.value(width);
        for (std::uint32_t bit = 0; bit < width; ++bit)
            row[shape.word_offsets[word_in_row] + width - 1 - bit] = value.bit(bit) ? '1' : '0';
    };
    warnings = load_memory_file(path, {radix, width, shape.first, shape.last, shape.word_offsets.size()}, store);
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
    std::vector<std::string> warnings;
    const Radix radix = call.getSubroutineName() == "$readmemh" ? Radix::hexadecimal : Radix::binary;
    std::vector<Load::Run> rows = read_rows(file, radix, shape, warnings);
    for (const std::string& warning : warnings) rewrite_.warn(location, std::format("'{}' {}", file_name, warning));
    if (is_initial && loads_.takes(memory)) return loads_.add(statement, scope_of(call), memory, std::move(rows));
    std::string text;
    for (const Load::Run& row : rows) text += std::format("@{:x} {}\n", row.address, row.digits);
    const auto [copy, added] = copies_.try_emplace(text, std::format("memory{}.txt", copies_.size()));
    if (added) write_file(rewrite_.folder / copy->second, text);
    rewrite_.replacements[&statement] +=
        {"if (", rewrite_.is_instance(scope_of(call)), std::format(") $readmemb(\"{}\",", copy->second), memory, ");"};
}

} // namespace replay
