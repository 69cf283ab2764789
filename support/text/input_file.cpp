#include "support/text/input_file.hpp"

#include "support/error.hpp"
#include "support/text/numbers.hpp"

#include <cerrno>
#include <cstring>
#include <fstream>

namespace replay {
namespace {

enum class Content : std::uint8_t { bytes, text, start_of_text };

std::string read_checked(const std::filesystem::path& path, const InputKind& kind, Content content) {
    std::ifstream file(path, std::ios::binary);
    if (!file) throw Error("cannot read {}: {}", path.string(), std::strerror(errno));
    if (is_directory(path)) throw Error("cannot read {}: it is a folder", path.string());
    const auto check_size = [&](std::uint64_t size) {
        if (size > kind.most_bytes)
            throw Error("{} is too large for {}, which may have {}", path.string(), kind.noun,
                        size_text(kind.most_bytes));
    };
    if (is_regular_file(path)) check_size(file_size(path));

    std::string bytes;
    std::string buffer(std::size_t{64} << 10, '\0');
    do {
        file.read(buffer.data(), static_cast<std::streamsize>(buffer.size()));
        const std::string_view part(buffer.data(), static_cast<std::size_t>(file.gcount()));
        if (content != Content::bytes && part.find('\0') != part.npos)
            throw Error("{} is not UTF-8 text, as {} must be", path.string(), kind.noun);
        check_size(bytes.size() + part.size()); // A pipe has no size.
        bytes += part;
    } while (file && content != Content::start_of_text);
    if (file.bad()) throw Error("cannot read {}: {}", path.string(), std::strerror(errno));
    return bytes;
}

} // namespace

std::string read_input_bytes(const std::filesystem::path& path, const InputKind& kind) {
    return read_checked(path, kind, Content::bytes);
}

std::string read_input_text(const std::filesystem::path& path, const InputKind& kind) {
    std::string text = read_checked(path, kind, Content::text);
    text.erase(0, text.size() - without_byte_order_mark(text).size());
    return text;
}

void check_input_text(const std::filesystem::path& path, const InputKind& kind) {
    if (is_regular_file(path)) read_checked(path, kind, Content::start_of_text);
}

std::string_view without_byte_order_mark(std::string_view text) {
    return text.substr(text.starts_with("\xEF\xBB\xBF") ? 3 : 0);
}

} // namespace replay
