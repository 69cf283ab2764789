#include "frontend/peripherals/flash_image.hpp"

#include "frontend/peripherals/hex_records.hpp"
#include "support/files.hpp"
#include "support/text/memory_file.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <elf.h>

namespace replay {

namespace {

bool has_any_extension(const std::filesystem::path& path, std::initializer_list<const char*> extensions) {
    return std::ranges::any_of(extensions, [&](const char* each) { return has_extension(path, each); });
}

/// Code and data have control bytes, or many that are not ASCII.
bool looks_like_text(std::string_view bytes) {
    const auto is_control = [](unsigned char byte) {
        return byte < '\t' || (byte > '\r' && byte < ' ') || byte == 0xff;
    };
    const auto is_ascii = [](unsigned char byte) { return byte < 0x80; };
    return std::ranges::none_of(bytes, is_control) &&
           static_cast<std::size_t>(std::ranges::count_if(bytes, is_ascii)) > bytes.size() / 4 * 3;
}

class Loader {
public:
    Loader(const Setting& table, std::uint64_t size)
        : file_(table.at("image")), format_(table.find("format")), size_(size),
          base_(table.integer_or("base", 0, 0, INT64_MAX)), offset_(table.integer_or("offset", 0, 0, size - 1)),
          bytes_(file_.file_bytes({"a flash image", 1 << 30})), text_(without_byte_order_mark(bytes_)) {}

    std::string load() && {
        if (format_ == nullptr)
            load_by_content();
        else if (format_->text() == "binary")
            place(base_, bytes_);
        else if (format_->text() == "readmemh")
            load_verilog_hex();
        else
            format_->fail(R"('format' must be "binary" or "readmemh"; other formats are known by their content)");
        if (content_.empty()) file_.fail("{} holds no data", file_.path().string());
        return std::move(content_);
    }

private:
    void load_by_content() {
        const std::filesystem::path path = file_.path();
        if (bytes_.empty()) return;
        if (bytes_.starts_with(ELFMAG)) return load_elf();
        if (starts_with_hex_record(text_))
            return read_hex_records(text_, path.string(), [&](auto address, auto data) { place(address, data); });
        const bool is_words = has_any_extension(path, {".hex", ".ihex", ".mcs", ".mem", ".memh", ".vmem", ".vh"});
        const bool is_records = has_any_extension(path, {".ihx", ".srec", ".s19", ".s28", ".s37", ".mot"});
        if ((is_words || is_records) && text_.find('\0') != text_.npos)
            file_.fail(R"({} is not UTF-8 text; to load its bytes as they are, set format = "binary")", path.string());
        if (is_words || (text_.starts_with('@') && looks_like_text(text_))) return load_verilog_hex();
        if (is_records || looks_like_text(text_))
            file_.fail(R"({} is text, but not Intel HEX or S-records; if it is the right file, set format = )"
                       R"("readmemh" for hex words, or "binary" for its bytes as they are)",
                       path.string());
        place(base_, bytes_);
    }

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

    /// The size of the widest word, rounded up to a power of two.
    std::size_t bytes_in_a_word(MemoryFileReader reader) const {
        std::size_t digits = 1;
        std::size_t words = 0;
        bool only_bits = true;
        while (reader.next()) {
            if (reader.address()) continue;
            const std::string& word = reader.word().digits;
            if (word.size() > 16 || !reader.word().unknown(64).is_zero())
                throw Error("{}: expected a hex word of at most 16 digits, or @ADDRESS", reader.place());
            digits = std::max(digits, word.size());
            only_bits = only_bits && word.find_first_not_of("01") == word.npos;
            words += word.find('1') != word.rfind('1') ? 1 : 0;
        }
        if (only_bits && digits >= 8 && words > 1 && format_ == nullptr)
            file_.fail(R"({} has only the digits 0 and 1, like a file for $readmemb; if it is hex, set format = )"
                       R"("readmemh")",
                       reader.place().file);
        return std::bit_ceil((digits + 1) / 2);
    }

    /// Words are little-endian, as wide as the widest in the file, and counted by the addresses.
    void load_verilog_hex() {
        MemoryFileReader reader(text_, file_.path().string(), Radix::hexadecimal);
        const std::size_t word_bytes = bytes_in_a_word(reader);
        for (std::uint64_t index = 0; reader.next();) {
            if (reader.address()) {
                index = *reader.address();
                if (index > INT64_MAX / word_bytes) throw Error("{}: this address is too large", reader.place());
            } else {
                const std::uint64_t value = reader.word().value(64).low64();
                place(index++ * word_bytes, {reinterpret_cast<const char*>(&value), word_bytes});
            }
        }
    }

    const Setting& file_;
    const Setting* format_;
    std::uint64_t size_;
    std::uint64_t base_;
    std::uint64_t offset_;
    std::string bytes_;
    std::string_view text_;
    std::string content_;
};

} // namespace

std::string read_flash_image(const Setting& table, std::uint64_t size) {
    return table.find("image") ? Loader(table, size).load() : std::string();
}

} // namespace replay
