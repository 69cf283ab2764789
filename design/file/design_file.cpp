// A design file is, with numbers in little-endian order:
//
//   8 bytes    "RPLYDSGN"
//   4 bytes    the format's version
//   16 bytes   XXH3-128 of the rest, the low half first
//   the rest   zstd frames, each holding a Cap'n Proto message (schemas/design.capnp), of at most 2 GiB in all
#include "design/file/design_file.hpp"

#include "design/file/frames.hpp"
#include "design/netlist/contents.hpp"
#include "design/passes/limits.hpp"
#include "design/passes/validate.hpp"
#include "support/compression.hpp"
#include "support/error.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <new>

namespace replay {

namespace {

constexpr std::string_view magic = "RPLYDSGN";
constexpr std::uint32_t format_version = 2;
constexpr std::size_t max_message_bytes = std::size_t{1} << 31;

struct [[gnu::packed]] Header {
    std::uint32_t version;
    std::uint64_t checksum_low;
    std::uint64_t checksum_high;
};
static_assert(sizeof(Header) == 20 && std::endian::native == std::endian::little);

/// A design that an earlier release reads rightly stays open to it.
std::uint32_t version_needed(const Netlist& netlist) {
    const auto is_new = [](const Memory& memory) { return memory.is_sparse || memory.is_variable; };
    return netlist.processes || netlist.boundary || !netlist.invocation.empty() ||
                   std::ranges::any_of(netlist.memories, is_new)
               ? 2
               : 1;
}

Netlist decode_body(std::string_view frames, const Header& header) {
    if (Digest::of(frames) != Digest{header.checksum_high, header.checksum_low})
        throw Error("its checksum does not match");
    std::optional<Netlist> netlist = read_frames(frames, max_message_bytes);
    if (!netlist) throw Error("it does not decompress, or to more than the limit of 2 GiB");
    validate(*netlist);
    return std::move(*netlist);
}

} // namespace

std::string encode_design(const Netlist& netlist) {
    const std::string bytes = write_frames(netlist);
    const std::optional<Frames> frames = split_frames(bytes, max_message_bytes);
    if (!frames) throw Error("the design with its data is larger than the limit of 2 GiB");
    const Digest checksum = Digest::of(bytes);
    const Header header{frames->each.size() > 1 ? 2 : version_needed(netlist), checksum.low, checksum.high};
    return std::string(magic).append(reinterpret_cast<const char*>(&header), sizeof header) + bytes;
}

Digest code_digest(const Netlist& netlist) {
    const auto digest = [](std::string_view message) { return Digest::of(message).hex(); };
    std::string digests;
    for (const std::string& one : write_messages(netlist, MessageParts::code, usual_piece_items, digest))
        digests += one;
    for (auto memory = netlist.memories.begin(); const ReadOnlyForm& form : read_only_forms(netlist)) {
        digests += ' ' + std::to_string(form.depth) + ' ';
        if (form.is_folded)
            for (const auto* words : {&memory->initial, &memory->defined})
                digests += Digest::of(std::as_bytes(std::span(*words))).hex();
        ++memory;
    }
    return Digest::of(digests);
}

bool is_design_file(std::string_view bytes) { return bytes.starts_with(magic); }

void require_design_file(std::string_view start, std::uint64_t size) {
    if (!is_design_file(start)) throw Error("not a design file");
    // zstd adds under 1% to what it cannot compress.
    if (size > max_message_bytes + max_message_bytes / 100)
        throw Error("the design file is damaged: it is larger than the limit of 2 GiB");
}

Netlist decode_design(std::string_view bytes) {
    require_design_file(bytes, bytes.size());
    Header header{};
    if (bytes.size() < magic.size() + sizeof header) throw Error("the design file is damaged: it is cut short");
    std::memcpy(&header, bytes.data() + magic.size(), sizeof header);
    if (header.version == 0) throw Error("the design file is damaged: its format version is 0");
    if (const std::uint32_t version = header.version; version > format_version)
        throw Error("the design file has format version {}, and this program reads up to {}; it needs a newer replay",
                    version, format_version);
    try {
        return decode_body(bytes.substr(magic.size() + sizeof header), header);
    } catch (const std::bad_alloc&) {
        throw Error("the design file unpacks to more than this process has memory for");
    } catch (const TooLarge& cause) {
        throw Error("the design file is too large: {}", cause.what());
    } catch (const Error& cause) {
        throw Error("the design file is damaged: {}", cause.what());
    }
}

} // namespace replay
