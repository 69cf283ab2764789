#include "replay/waveform/wave_file.hpp"

#include <array>
#include <bit>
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
        if (variable < codes_.size()) return;
        kinds_.push_back(kind);
        codes_.push_back(code + '\n');
    }

    void set_time(std::uint64_t time) override {
        if (times_ == 0) file_ << "$enddefinitions $end\n";
        if (times_ == 1) file_ << "$end\n";
        file_ << '#' << time << '\n';
        if (times_++ == 0) file_ << "$dumpvars\n";
    }

    void change(std::size_t variable, const Bits& value) override {
        if (kinds_[variable] == DataType::Kind::bits) return change_in_part(variable, value, {});
        if (kinds_[variable] == DataType::Kind::event) line_ = "1";
        if (kinds_[variable] == DataType::Kind::real) line_ = std::format("r{} ", std::bit_cast<double>(value.low64()));
        if (kinds_[variable] == DataType::Kind::string) line_ = 's' + escaped(value) + ' ';
        end_line(variable);
    }

    void change_in_part(std::size_t variable, const Bits& value, const Bits& unknown) override {
        const std::uint32_t width = value.width();
        line_.assign(width == 1 ? 1 : width + 1, 'b');
        char* digit = line_.data() + line_.size();
        for (std::uint32_t bit = 0; bit < width; ++bit) *--digit = static_cast<char>('0' + value.bit(bit));
        for (std::uint32_t bit = 0; bit < unknown.width(); ++bit)
            if (unknown.bit(bit)) line_[line_.size() - 1 - bit] = 'x';
        if (width != 1) line_ += ' ';
        end_line(variable);
    }

    bool close() override {
        if (times_ == 1) file_ << "$end\n";
        file_.close();
        return !file_.fail();
    }

private:
    void end_line(std::size_t variable) {
        line_ += codes_[variable];
        if (file_.rdbuf()->sputn(line_.data(), std::ssize(line_)) != std::ssize(line_))
            file_.setstate(std::ios::badbit);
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
    std::vector<std::string> codes_;
    std::vector<DataType::Kind> kinds_;
    std::uint64_t times_ = 0;
    std::string line_;
};

} // namespace

std::unique_ptr<WaveFile> create_vcd(const std::filesystem::path& path, unsigned exponent) {
    return std::make_unique<VcdFile>(path, exponent);
}

} // namespace replay
