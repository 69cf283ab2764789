#include "replay/waveform/wave_file.hpp"
#include "state/file/file.hpp"
#include "support/error.hpp"

#ifdef REPLAY_HAS_FST
#include <cstring>
#include <deque>
#include <fstcpp/fstcpp_writer.h>
#include <map>
#endif

namespace replay {

#ifdef REPLAY_HAS_FST

namespace {

class FstFile : public WaveFile {
public:
    FstFile(const std::filesystem::path& path, unsigned exponent) : path_(path) {
        constexpr int femtoseconds = -15;
        writer_.open(path.string());
        writer_.setWriter(wave_writer_name);
        writer_.setTimecale(static_cast<std::int8_t>(femtoseconds + static_cast<int>(exponent)));
    }

    void enter_scope(const std::string& name) override {
        writer_.setScope(fst::Hierarchy::ScopeType::VCD_MODULE, name, "");
    }
    void leave_scope() override { writer_.upscope(); }

    void declare(const std::string& name, std::size_t variable, std::uint32_t width, const DataType* enumeration,
                 DataType::Kind kind) override {
        using enum fst::Hierarchy::VarType;
        if (kind == DataType::Kind::string) width = string_bits;
        if (kind == DataType::Kind::event) width = 1;
        kinds_.resize(std::max(kinds_.size(), variable + 1), kind);
        handles_.resize(kinds_.size());
        if (width > fst::VariableInfo::kMaxSupportedBitwidth) throw Error("{} is too wide for FST; write VCD", name);
        if (enumeration != nullptr && !enumeration->enumerators.empty())
            writer_.emitEnumTableRef(table_of(*enumeration));
        handles_[variable] = writer_.createVar(kind == DataType::Kind::real    ? VCD_REAL
                                               : kind == DataType::Kind::event ? VCD_EVENT
                                                                               : VCD_WIRE,
                                               fst::Hierarchy::VarDirection::IMPLICIT, width, name, handles_[variable]);
    }

    void set_time(std::uint64_t time) override { writer_.emitTimeChange(time); }

    void change(std::size_t variable, const Bits& value) override {
        if (kinds_[variable] == DataType::Kind::string) {
            Bits letters(string_bits);
            const std::uint32_t kept = std::min(value.width(), string_bits);
            letters.insert(0, value.slice(value.width() - kept, kept));
            writer_.emitValueChange(handles_[variable], letters.words().data());
        } else if (kinds_[variable] == DataType::Kind::event)
            writer_.emitValueChange(handles_[variable], std::uint64_t{1});
        else if (value.width() <= 64)
            writer_.emitValueChange(handles_[variable], value.low64());
        else
            writer_.emitValueChange(handles_[variable], value.words().data());
    }

    bool close() override {
        writer_.close();
        // The library reports no failure. It writes the header last, and only if its stream is still good.
        return File::open_to_read(path_).read(0, 256).find(wave_writer_name) != std::string::npos;
    }

private:
    /// The library writes no values of varying length, so a string is a vector of its first letters.
    static constexpr std::uint32_t string_bits = 8 * 128;

    fst::EnumHandle table_of(const DataType& type) {
        const auto [table, added] = tables_.try_emplace(&type);
        if (!added) return table->second;
        std::vector<std::pair<const char*, const char*>> entries;
        std::deque<std::string> values;
        for (const auto& [name, value] : type.enumerators) {
            std::string& digits = values.emplace_back();
            for (std::uint32_t bit = value.width(); bit-- > 0;) digits += value.bit(bit) ? '1' : '0';
            entries.emplace_back(name.c_str(), digits.c_str());
        }
        return table->second = writer_.createEnumTable(std::format("enum{}", tables_.size()).c_str(), 0, entries);
    }

    std::filesystem::path path_;
    fst::Writer writer_;
    std::vector<fst::Handle> handles_;
    std::vector<DataType::Kind> kinds_;
    std::map<const DataType*, fst::EnumHandle> tables_;
};

} // namespace

std::unique_ptr<WaveFile> create_fst(const std::filesystem::path& path, unsigned exponent) {
    return std::make_unique<FstFile>(path, exponent);
}

#else

std::unique_ptr<WaveFile> create_fst(const std::filesystem::path& /*path*/, unsigned /*exponent*/) {
    throw Error("this program was built without FST, which needs Verilator's fstcpp, LZ4 and zlib; write VCD");
}

#endif

} // namespace replay
