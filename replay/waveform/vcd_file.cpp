#include "replay/waveform/wave_file.hpp"

#include <array>
#include <bit>
#include <charconv>
#include <cstring>
#include <format>
#include <fstream>
#include <utility>

namespace replay {
namespace {

class VcdFile : public WaveFile {
public:
    VcdFile(const std::filesystem::path& path, unsigned exponent) : file_(path, std::ios::binary) {
        constexpr std::array units{"fs", "ps", "ns", "us", "ms", "s"};
        file_ << "$version " << wave_writer_name << " $end\n";
        file_ << "$timescale 1" << std::string(exponent % 3, '0') << units.at(exponent / 3) << " $end\n";
    }

    void enter_scope(const std::string& name) override { file_ << "$scope module " << not_keyword(name) << " $end\n"; }
    void leave_scope() override { file_ << "$upscope $end\n"; }

    void declare(const std::string& name, std::size_t variable, std::uint32_t width, const DataType* /*enumeration*/,
                 DataType::Kind kind) override {
        // Letters only, so that no code can read as a keyword or a time.
        std::string code;
        for (std::size_t rest = variable; code.empty() || rest > 0; rest /= 52)
            code += static_cast<char>(rest % 52 < 26 ? 'a' + rest % 52 : 'A' + rest % 52 - 26);
        constexpr std::array types{"wire", "real", "event", "string"};
        file_ << "$var " << types.at(static_cast<std::size_t>(kind)) << ' ' << (kind > DataType::Kind::real ? 1 : width)
              << ' ' << code << ' ' << not_keyword(name) << " $end\n";
        if (variable < variables_.size()) return;
        Variable& added = variables_.emplace_back(Variable{.kind = kind});
        added.code_size = static_cast<std::uint8_t>((code + '\n').copy(added.code.data(), added.code.size()));
    }

    void set_time(std::uint64_t time) override {
        if (times_ == 0) put("$enddefinitions $end\n");
        if (times_ == 1) put("$end\n");
        constexpr std::size_t longest = 22;
        char* next = room_for(longest);
        *next++ = '#';
        next = std::to_chars(next, next + longest, time).ptr;
        *next++ = '\n';
        used_ = static_cast<std::size_t>(next - buffer_.data());
        if (times_++ == 0) put("$dumpvars\n");
    }

    void change(std::size_t variable, const Bits& value) override {
        const DataType::Kind kind = variables_[variable].kind;
        if (kind == DataType::Kind::bits) return void(put_bits(variable, value));
        if (kind == DataType::Kind::event) put("1");
        if (kind == DataType::Kind::real) put(std::format("r{} ", std::bit_cast<double>(value.low64())));
        if (kind == DataType::Kind::string) put('s' + escaped(value) + ' ');
        put({variables_[variable].code.data(), variables_[variable].code_size});
    }

    void change_in_part(std::size_t variable, const Bits& value, const Bits& unknown) override {
        char* const lowest = put_bits(variable, value);
        for (std::uint32_t bit = 0; bit < unknown.width(); ++bit)
            if (unknown.bit(bit)) *(lowest - bit) = 'x';
    }

    void flush() override {
        file_.write(buffer_.data(), static_cast<std::streamsize>(std::exchange(used_, 0)));
        file_.flush();
    }

    bool close() override {
        if (times_ == 1) put("$end\n");
        flush();
        file_.close();
        return !file_.fail();
    }

private:
    struct Variable {
        std::array<char, 8> code{}; ///< With the end of its line.
        std::uint8_t code_size = 0;
        DataType::Kind kind{};
    };

    /// A few more bytes may be overwritten.
    char* room_for(std::size_t bytes) {
        constexpr std::size_t slack = 32;
        if (used_ + bytes + slack > buffer_.size()) {
            flush();
            buffer_.resize(std::max(buffer_.size(), bytes + slack));
        }
        return buffer_.data() + used_;
    }

    void put(std::string_view text) {
        text.copy(room_for(text.size()), text.size());
        used_ += text.size();
    }

    /// Returns where the least significant digit is.
    char* put_bits(std::size_t variable, const Bits& value) {
        const std::uint32_t width = value.width();
        char* next = room_for(width);
        if (width != 1) *next++ = 'b';
        const auto* const bytes = reinterpret_cast<const unsigned char*>(value.words().data());
        for (std::uint32_t left = width, count = (width - 1) % 8 + 1; left != 0; left -= std::exchange(count, 8)) {
            // The product has bit 7 - i of the byte at the top of its byte i.
            const std::uint64_t byte = (bytes[(left - 1) / 8] << (8 - count)) & 0xff;
            const std::uint64_t digits = (byte * 0x8040201008040201 >> 7 & 0x0101010101010101) | 0x3030303030303030;
            std::memcpy(next, &digits, sizeof digits);
            next += count;
        }
        char* const lowest = next - 1;
        if (width != 1) *next++ = ' ';
        std::memcpy(next, variables_[variable].code.data(), sizeof(Variable::code));
        used_ = static_cast<std::size_t>(next - buffer_.data()) + variables_[variable].code_size;
        return lowest;
    }

    /// As GTKWave and Surfer read a string, which must be one word.
    static std::string escaped(const Bits& letters) {
        std::string text;
        for (std::uint32_t end = letters.width(); end >= 8; end -= 8) {
            const std::uint64_t letter = letters.slice(end - 8, 8).low64();
            if (letter > ' ' && letter <= '~' && letter != '\\')
                text += static_cast<char>(letter);
            else if (letter != 0)
                text += std::format("\\{:03o}", letter);
        }
        return text;
    }

    /// An escaped identifier of the design may hold the word that ends a declaration.
    static std::string not_keyword(std::string name) {
        for (std::size_t at = name.find("$end"); at != std::string::npos; at = name.find("$end")) name[at] = '_';
        return name;
    }

    std::ofstream file_;
    std::vector<Variable> variables_;
    std::uint64_t times_ = 0;
    std::vector<char> buffer_ = std::vector<char>(256 << 10); ///< Of the changes, which follow all declarations.
    std::size_t used_ = 0;
};

} // namespace

std::unique_ptr<WaveFile> create_vcd(const std::filesystem::path& path, unsigned exponent) {
    return std::make_unique<VcdFile>(path, exponent);
}

} // namespace replay
