#include "replay/waveform/wave_writer.hpp"

#include "support/error.hpp"
#include "support/output_file.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <map>
#include <numeric>

namespace replay {
namespace {

struct Variable {
    std::vector<std::string> scopes;
    std::string name;
    const Selection* selection = nullptr;
};

std::string without_blanks(std::string name) {
    std::ranges::replace_if(name, [](unsigned char c) { return c <= ' '; }, '_');
    return name.empty() ? "_" : name;
}

Variable variable_of(const Probe& probe, const std::string& top, const Selection& selection) {
    Variable variable{.scopes = {without_blanks(top)}, .selection = &selection};
    std::size_t start = 0;
    for (std::size_t dot = 0; (dot = selection.name.find('.', start)) != std::string::npos; start = dot + 1)
        variable.scopes.push_back(without_blanks(selection.name.substr(start, dot - start)));
    variable.name = without_blanks(selection.name.substr(start));

    if (selection.kind() >= DataType::Kind::list) variable.name += ".size [31:0]";
    if (selection.kind() != DataType::Kind::bits) return variable;
    const Element& signal = probe.signals()[selection.ref.signal];
    if (selection.width == signal.width && signal.width > 1) {
        variable.name += std::format(" [{}:{}]", signal.numbering.number(signal.width - 1, signal.width),
                                     signal.numbering.number(0, signal.width));
    } else if (selection.width > 1 && !selection.name.ends_with(']')) {
        const BitNumbering numbering = numbering_of(selection.dimensions, selection.width);
        variable.name += std::format(" [{}:{}]", numbering.number(selection.width - 1, selection.width),
                                     numbering.number(0, selection.width));
    }
    return variable;
}

bool starts_as_fst(std::string_view start) {
    using namespace std::string_view_literals;
    // A header block of 329 bytes, or a block that wraps the whole file in gzip.
    return start.starts_with("\0\0\0\0\0\0\0\x01\x49"sv) || start.starts_with("\xfe\0\0\0"sv);
}

bool starts_as_vcd(std::string_view start) {
    start.remove_prefix(std::min(start.find_first_not_of(" \t\r\n\xef\xbb\xbf"), start.size()));
    return std::ranges::any_of(std::array{"$date", "$version", "$timescale", "$comment", "$scope", "$var"},
                               [&](const char* keyword) { return start.starts_with(keyword); });
}

bool is_our_waveform(std::string_view start) {
    return starts_as_fst(start) ? start.find(wave_writer_name) != start.npos
                                : start.starts_with(std::format("$version {} $end", wave_writer_name));
}

} // namespace

const OutputKind waveform_file{
    .name = "a waveform",
    .matches = [](std::string_view start) { return starts_as_vcd(start) || starts_as_fst(start); },
    .can_be_written_again = is_our_waveform};

std::vector<std::size_t> declare_signals(WaveFile& wave, const Probe& probe, const std::string& top,
                                         const std::vector<Selection>& signals, bool shares, std::size_t first) {
    std::vector<Variable> variables;
    for (const Selection& selection : signals) {
        // Only the members of such a struct can be drawn.
        if (!has_handles(selection.type) || selection.kind() != DataType::Kind::bits)
            variables.push_back(variable_of(probe, top, selection));
    }
    std::ranges::stable_sort(variables, {}, &Variable::scopes);

    std::vector<std::size_t> declared;
    std::vector<std::string> open;
    std::map<std::tuple<std::uint64_t, std::uint64_t, std::uint32_t, std::uint32_t>, std::size_t> known;
    for (const Variable& variable : variables) {
        const auto shared = static_cast<std::size_t>(std::ranges::mismatch(open, variable.scopes).in1 - open.begin());
        for (; open.size() > shared; open.pop_back()) wave.leave_scope();
        while (open.size() < variable.scopes.size()) wave.enter_scope(open.emplace_back(variable.scopes[open.size()]));
        const Selection& signal = *variable.selection;
        const DataType::Kind kind = signal.kind();
        std::size_t number = declared.size();
        if (shares && kind == DataType::Kind::bits) {
            const std::tuple key(probe.identity_of(signal.ref.signal), signal.ref.entry, signal.offset, signal.width);
            number = known.try_emplace(key, number).first->second;
        }
        wave.declare(variable.name, first + number, signal.width, signal.enumeration(),
                     kind >= DataType::Kind::list ? DataType::Kind::bits : kind);
        if (number == declared.size()) declared.push_back(static_cast<std::size_t>(&signal - signals.data()));
    }
    for (; !open.empty(); open.pop_back()) wave.leave_scope();
    return declared;
}

WaveWriter::WaveWriter(const Model& model, const std::vector<Selection>& signals, const std::filesystem::path& file,
                       bool force, bool shares)
    : probe_(*model.probe()), name_(file.string()), file_(absolute(file)), force_(force), folder_(file_.parent_path()),
      units_in_tick_(model.probe()->tick_femtoseconds()) {
    if (model.was_made_from(file)) refuse_to_replace(file, a_source);
    require_replaceable(file, waveform_file, force);
    const bool is_fst = has_extension(file, ".fst");
    if (!is_fst && !has_extension(file, ".vcd"))
        throw Error("the name of a waveform must end in .vcd or .fst, unlike {}", file.string());
    // Both formats count time in a power of ten.
    constexpr unsigned largest_exponent = 17;
    unsigned exponent = 0;
    for (; units_in_tick_ % 10 == 0 && exponent < largest_exponent; units_in_tick_ /= 10) ++exponent;
    wave_ = (is_fst ? create_fst : create_vcd)(folder_.path() / "draft", exponent);
    order_ = declare_signals(*wave_, probe_, probe_.top(), signals, shares, 0);
    for (const std::size_t index : order_) {
        if (signals[index].kind() >= DataType::Kind::string)
            drawn_.push_back(static_cast<std::uint32_t>(signals_.size()));
        signals_.push_back(signals[index]);
    }
}

void WaveWriter::sample(std::uint64_t ticks, std::span<const Bits> values, std::span<const std::uint32_t> changed,
                        ConstImage image) {
    if (!held_.empty() && ticks != ticks_) release();
    ticks_ = ticks;
    held_.resize(values.size());
    for (const std::uint32_t i : changed) {
        if (signals_[i].width == values[i].width())
            held_[i] = values[i];
        else
            held_[i] = signals_[i].of(values[i]);
    }
    for (const std::uint32_t i : drawn_) held_[i] = probe_.drawn(image, signals_[i].kind(), signals_[i].of(values[i]));
    due_.insert(due_.end(), changed.begin(), changed.end());
}

WaveFile& WaveWriter::at(std::uint64_t ticks) {
    wave_->set_time(ticks * units_in_tick_);
    return *wave_;
}

void WaveWriter::release() {
    WaveFile& wave = at(ticks_);
    const bool is_first = written_.empty();
    if (is_first) {
        written_ = held_;
        due_.resize(held_.size());
        std::iota(due_.begin(), due_.end(), 0);
    } else {
        due_.insert(due_.end(), drawn_.begin(), drawn_.end());
    }
    for (const std::uint32_t i : due_) {
        if (!is_first && written_[i] == held_[i]) continue;
        written_[i] = held_[i];
        // What an event holds as a window starts is of an earlier time, unless that is time zero.
        if (is_first && signals_[i].kind() == DataType::Kind::event && (ticks_ != 0 || held_[i].is_zero())) continue;
        wave.change(i, held_[i]);
    }
    due_.clear();
}

void WaveWriter::finish() {
    if (!held_.empty()) release();
    require_replaceable(file_, waveform_file, force_); // The name may have been taken meanwhile.
    if (!wave_->close() || std::rename((folder_.path() / "draft").c_str(), file_.c_str()) != 0)
        throw Error("cannot write {}: {}", name_, std::strerror(errno));
}

} // namespace replay
