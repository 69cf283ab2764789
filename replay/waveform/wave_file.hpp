#pragma once

#include "state/image/data_type.hpp"

#include <filesystem>
#include <memory>

namespace replay {

/// What both formats name as their writer.
inline constexpr std::string_view wave_writer_name = "replay wave";

/// A waveform in some format. All declarations come before the first time. Names have no white space, except for one
/// blank before a variable's bit range.
class WaveFile {
public:
    virtual ~WaveFile() = default;
    virtual void enter_scope(const std::string& name) = 0;
    virtual void leave_scope() = 0;
    /// Variables are numbered from 0 as they first come, and may have several names. An enum's names go in if the
    /// format has room for them. The kind is no container's. A string changes to its letters, and an event whenever it
    /// is triggered.
    virtual void declare(const std::string& name, std::size_t variable, std::uint32_t width,
                         const DataType* enumeration, DataType::Kind kind) = 0;
    virtual void set_time(std::uint64_t time) = 0;
    virtual void change(std::size_t variable, const Bits& value) = 0;
    /// With x for the bits of `unknown`, if the format's writer has that.
    virtual void change_in_part(std::size_t variable, const Bits& value, const Bits& /*unknown*/) {
        change(variable, value);
    }
    /// Writes what it holds, if the format can be read unfinished.
    virtual void flush() {}
    /// Returns whether all was written.
    virtual bool close() = 0;
};

/// The unit of time is 10^`exponent` femtoseconds.
std::unique_ptr<WaveFile> create_vcd(const std::filesystem::path& path, unsigned exponent);
std::unique_ptr<WaveFile> create_fst(const std::filesystem::path& path, unsigned exponent);

} // namespace replay
