#include "frontend/peripherals/flash_image.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cstring>
#include <elf.h>
#include <numeric>
#include <strings.h>

namespace replay {

namespace {

constexpr std::string_view white_space = " \t\r\n\f\v";

std::optional<std::uint64_t> parse_hex(std::string_view digits) {
    std::uint64_t value = 0;
    const auto read = std::from_chars(digits.data(), digits.data() + digits.size(), value, 16);
    return read.ec == std::errc() && read.ptr == digits.data() + digits.size() ? std::optional(value) : std::nullopt;
}

bool is_hex_file(const std::filesystem::path& path) {
    constexpr std::array extensions{".hex", ".ihex", ".mcs", ".mem", ".vmem", ".vh"};
    return std::ranges::any_of(extensions,
                               [&](const char* each) { return strcasecmp(path.extension().c_str(), each) == 0; });
}

class Loader {
public:
    Loader(const Setting& table, std::uint64_t size)
        : file_(table.at("image")), size_(size), base_(table.integer_or("base", 0, 0, INT64_MAX)),
          offset_(table.integer_or("offset", 0, 0, size - 1)) {}

    std::string load() && {
        bytes_ = is_hex_file(file_.path()) ? file_.file_text() : file_.file_bytes();
        if (bytes_.starts_with(ELFMAG))
            load_elf();
        else if (!is_hex_file(file_.path()))
            place(base_, bytes_);
        else if (const std::size_t first = bytes_.find_first_not_of(white_space); first != npos && bytes_[first] == ':')
            load_intel_hex();
        else
            load_verilog_hex();
        if (content_.empty()) file_.fail("{} holds no data", file_.path().string());
        return std::move(content_);
    }

private:
    static constexpr std::size_t npos = std::string::npos;

    void place(std::uint64_t address, std::string_view data) {
        if (data.empty()) return;
        if (address < base_ || address - base_ > size_ || address - base_ + offset_ + data.size() > size_)
            file_.fail(
                "{} has data from {:#x} to {:#x}, outside the flash's {:#x} bytes; check 'base', 'offset' and 'size'",
                file_.path().string(), address, address + data.size() - 1, size_);
        const std::size_t start = address - base_ + offset_;
        if (content_.size() < start + data.size()) content_.resize(start + data.size(), erased_byte);
        content_.replace(start, data.size(), data);
    }

    std::string_view elf_bytes(std::uint64_t offset, std::uint64_t count) const {
        if (offset > bytes_.size() || count > bytes_.size() - offset)
            file_.fail("the ELF file {} is cut short", file_.path().string());
        return std::string_view(bytes_).substr(offset, count);
    }

    template <typename Record>
    Record elf_record(std::uint64_t offset) const {
        Record record;
        std::memcpy(&record, elf_bytes(offset, sizeof record).data(), sizeof record);
        return record;
    }

    /// Sections say what is loaded, since a segment may also hold the file's own headers. Segments say where: initial
    /// data is stored at its physical address and copied to RAM.
    template <typename Header, typename Segment, typename Section>
    void load_segments() {
        const auto header = elf_record<Header>(0);
        for (std::uint64_t i = 0; i < header.e_phnum; ++i) {
            const auto segment = elf_record<Segment>(header.e_phoff + i * header.e_phentsize);
            if (segment.p_type != PT_LOAD || segment.p_filesz == 0) continue;
            if (header.e_shnum == 0) place(segment.p_paddr, elf_bytes(segment.p_offset, segment.p_filesz));
            for (std::uint64_t k = 0; k < header.e_shnum; ++k) {
                const auto section = elf_record<Section>(header.e_shoff + k * header.e_shentsize);
                const std::uint64_t into = std::uint64_t{section.sh_offset} - segment.p_offset;
                if ((section.sh_flags & SHF_ALLOC) != 0 && section.sh_type != SHT_NOBITS && into < segment.p_filesz)
                    place(segment.p_paddr + into, elf_bytes(section.sh_offset, section.sh_size));
            }
        }
    }

    void load_elf() {
        const std::string_view identity = elf_bytes(0, EI_NIDENT);
        if (identity[EI_DATA] != ELFDATA2LSB)
            file_.fail("{} is big-endian; convert it with objcopy -O binary", file_.path().string());
        if (identity[EI_CLASS] == ELFCLASS64)
            load_segments<Elf64_Ehdr, Elf64_Phdr, Elf64_Shdr>();
        else
            load_segments<Elf32_Ehdr, Elf32_Phdr, Elf32_Shdr>();
    }

    [[noreturn]] void fail_at_word(std::string_view cause) const {
        const auto line = 1 + std::ranges::count(std::string_view(bytes_).substr(0, position_), '\n');
        throw Error("{}:{}: {}", file_.path().string(), line, cause);
    }

    /// The next word outside comments, or nothing at the end of the file.
    std::string_view next_word() {
        const std::string_view text = bytes_;
        while ((position_ = text.find_first_not_of(white_space, position_)) != npos) {
            if (text.substr(position_).starts_with("//")) {
                position_ = text.find('\n', position_);
            } else if (text.substr(position_).starts_with("/*")) {
                const std::size_t end = text.find("*/", position_ + 2);
                if (end == npos) fail_at_word("this comment is not closed");
                position_ = end + 2;
            } else {
                const std::size_t start = position_;
                position_ = std::min(text.find_first_of(" \t\r\n\f\v/", start + 1), text.size());
                return text.substr(start, position_ - start);
            }
        }
        position_ = text.size();
        return {};
    }

    /// Words are little-endian, as wide as the widest in the file, and counted by the addresses.
    void load_verilog_hex() {
        const auto digits_of = [](std::string_view word) {
            std::string digits(word);
            std::erase(digits, '_');
            return digits;
        };
        std::size_t word_bytes = 1;
        for (std::string_view word; !(word = next_word()).empty();) {
            const std::string digits = digits_of(word.substr(word[0] == '@' ? 1 : 0));
            if (digits.size() > 16 || !parse_hex(digits))
                fail_at_word("expected a hex word of at most 16 digits, or @ADDRESS");
            if (word[0] != '@') word_bytes = std::max(word_bytes, std::bit_ceil((digits.size() + 1) / 2));
        }
        position_ = 0;
        std::uint64_t index = 0;
        for (std::string_view word; !(word = next_word()).empty();) {
            const std::uint64_t value = *parse_hex(digits_of(word.substr(word[0] == '@' ? 1 : 0)));
            if (word[0] == '@' && value > INT64_MAX / word_bytes) fail_at_word("this address is too large");
            if (word[0] == '@')
                index = value;
            else
                place(index++ * word_bytes, {reinterpret_cast<const char*>(&value), word_bytes});
        }
    }

    /// Length, address (two bytes), type, data and checksum.
    std::vector<std::uint8_t> intel_record(std::string_view word) const {
        std::vector<std::uint8_t> record;
        for (std::size_t at = 1; at + 1 < word.size(); at += 2)
            if (const auto byte = parse_hex(word.substr(at, 2))) record.push_back(static_cast<std::uint8_t>(*byte));
        if (word[0] != ':' || word.size() != 1 + 2 * record.size() || record.empty() || record.size() != record[0] + 5U)
            fail_at_word("this is not a record of Intel HEX");
        if (std::accumulate(record.begin(), record.end(), 0U) % 256 != 0) fail_at_word("the checksum is wrong");
        return record;
    }

    void load_intel_hex() {
        enum : std::uint8_t { data, end, segment_base, segment_start, linear_base, linear_start };
        std::uint64_t upper = 0;
        for (std::string_view word; !(word = next_word()).empty();) {
            const std::vector<std::uint8_t> record = intel_record(word);
            const auto pair_at = [&](std::size_t at) { return std::uint64_t{record[at]} << 8 | record[at + 1]; };
            const std::uint8_t type = record[3];
            if (type == end) return;
            if (type == data)
                place(upper + pair_at(1), {reinterpret_cast<const char*>(&record[4]), record[0]});
            else if ((type == segment_base || type == linear_base) && record[0] == 2)
                upper = pair_at(4) << (type == linear_base ? 16 : 4);
            else if (type != segment_start && type != linear_start)
                fail_at_word("Intel HEX has no such record");
        }
        fail_at_word("the file ends before its end record");
    }

    const Setting& file_;
    std::uint64_t size_;
    std::uint64_t base_;
    std::uint64_t offset_;
    std::string bytes_;
    std::size_t position_ = 0;
    std::string content_;
};

} // namespace

std::string read_flash_image(const Setting& table, std::uint64_t size) {
    return table.find("image") ? Loader(table, size).load() : std::string();
}

} // namespace replay
