// Linked ahead of libzstd, this makes a `replay` whose frames are valid and yet hold their bytes as they are (RFC
// 8878).
#include "state/file/records.hpp"

#include <zstd.h>

// NOLINTNEXTLINE(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
std::size_t ZSTD_compressCCtx(ZSTD_CCtx* /*context*/, void* to, std::size_t room, const void* from, std::size_t size,
                              int /*level*/) {
    using replay::bytes_of_value;
    std::string frame("\x28\xb5\x2f\xfd\xa0");
    frame += bytes_of_value(static_cast<std::uint32_t>(size));
    std::string_view rest(static_cast<const char*>(from), size);
    do {
        const std::string_view block = rest.substr(0, ZSTD_BLOCKSIZE_MAX);
        rest.remove_prefix(block.size());
        frame.append(bytes_of_value(block.size() << 3 | (rest.empty() ? 1 : 0)).substr(0, 3)).append(block);
    } while (!rest.empty());
    return frame.copy(static_cast<char*>(to), room);
}
