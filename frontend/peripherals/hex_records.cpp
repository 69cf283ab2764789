#include "frontend/peripherals/hex_records.hpp"

#include "support/error.hpp"
#include "support/text/source_line.hpp"

#include <algorithm>
#include <array>
#include <charconv>

namespace replay {
namespace {

using PlaceData = std::function<void(std::uint64_t, std::string_view)>;

class RecordLines {
public:
    RecordLines(std::string_view text, const std::string& file) : rest_(text), place_{file, 1} {}

    /// The next word outside comments, or nothing at the end of the file. DOS marks that with ^Z.
    std::string_view next() {
        while (true) {
            take(rest_.find_first_not_of(" \t\r\n\f\v\x1a"));
            if (rest_.starts_with("/*"))
                take(std::min(rest_.find("*/", 2), rest_.size()) + 2);
            else if (rest_.starts_with("//") || rest_.starts_with('#') || rest_.starts_with(';'))
                take(rest_.find_first_of("\r\n"));
            else
                return take(rest_.find_first_of(" \t\r\n\f\v\x1a/", 1));
        }
    }

    [[noreturn]] void fail(std::string_view cause) const { throw Error("{}: {}", place_, cause); }

    /// The first byte counts all but `uncounted` of them, and they add up to `sum`.
    std::string bytes(std::string_view digits, std::size_t uncounted, std::uint8_t sum, std::string_view format) const {
        std::string record;
        for (std::size_t at = 0; at + 1 < digits.size(); at += 2) {
            std::uint8_t byte = 0;
            if (std::from_chars(&digits[at], &digits[at] + 2, byte, 16).ptr != &digits[at] + 2) break;
            record += static_cast<char>(byte);
            sum -= byte;
        }
        if (record.empty() || digits.size() != 2 * record.size() ||
            record.size() != static_cast<std::uint8_t>(record[0]) + uncounted)
            fail(std::format("this is not {}", format));
        if (sum != 0) fail("the checksum is wrong");
        return record;
    }

private:
    std::string_view take(std::size_t count) {
        const std::string_view taken = rest_.substr(0, count);
        place_.line += static_cast<std::uint32_t>(std::ranges::count(taken, '\n'));
        rest_.remove_prefix(taken.size());
        return taken;
    }

    std::string_view rest_;
    SourceLine place_;
};

std::uint64_t big_endian(std::string_view bytes) {
    std::uint64_t value = 0;
    for (const unsigned char byte : bytes) value = value << 8 | byte;
    return value;
}

/// A record is a length, two bytes of address, a type, data and a checksum. Files may be joined end to end.
bool read_intel_hex(RecordLines& lines, std::string_view word, const PlaceData& place) {
    enum : std::uint8_t { data, end, segment_base, segment_start, linear_base, linear_start };
    std::uint64_t upper = 0;
    bool ended = false;
    for (; !word.empty() && (!ended || word[0] == ':'); word = lines.next()) {
        const std::string record = lines.bytes(word[0] == ':' ? word.substr(1) : "", 5, 0, "a record of Intel HEX");
        const std::string_view content = std::string_view(record).substr(4, record.size() - 5);
        const auto type = static_cast<std::uint8_t>(record[3]);
        ended = type == end;
        if (type == data)
            place(upper + big_endian(record.substr(1, 2)), content);
        else if (type == end)
            upper = 0;
        else if ((type == segment_base || type == linear_base) && content.size() == 2)
            upper = big_endian(content) << (type == linear_base ? 16 : 4);
        else if (type != segment_start && type != linear_start)
            lines.fail("Intel HEX has no such record");
    }
    return ended;
}

/// A record is S, a type, a length, an address, data and a checksum. Types 1 to 3 hold data, 5 and 6 count those, and
/// 7 to 9 give the entry point. Writers end a file with either of the last two kinds.
bool read_s_records(RecordLines& lines, std::string_view word, const PlaceData& place) {
    constexpr std::array<std::size_t, 10> address_bytes{2, 2, 3, 4, 0, 2, 3, 4, 3, 2};
    std::uint64_t data_records = 0;
    bool ended = false;
    for (; !word.empty(); word = lines.next()) {
        const std::size_t type =
            word.size() > 2 && (word[0] | ' ') == 's' ? static_cast<std::size_t>(word[1] - '0') : 4;
        if (type >= address_bytes.size() || type == 4) lines.fail("this is not an S-record");
        const std::string record = lines.bytes(word.substr(2), 1, 0xff, "an S-record");
        const std::size_t start = 1 + address_bytes[type];
        if (record.size() <= start) lines.fail("this S-record is too short for its address");
        const std::uint64_t address = big_endian(record.substr(1, address_bytes[type]));
        if (type >= 1 && type <= 3) {
            place(address, std::string_view(record).substr(start, record.size() - start - 1));
            ++data_records;
        } else if ((type == 5 || type == 6) && address != data_records) {
            lines.fail(std::format("this counts {} data records, and there are {}", address, data_records));
        }
        ended = type >= 5;
        if (ended) data_records = 0;
    }
    return ended;
}

} // namespace

bool starts_with_hex_record(std::string_view text) {
    constexpr std::size_t least_digits = 9;
    const std::string_view word = RecordLines(text, {}).next();
    return word.size() > least_digits && (word[0] == ':' || (word[0] | ' ') == 's') &&
           word.find_first_not_of("0123456789abcdefABCDEF", 1) > least_digits;
}

void read_hex_records(std::string_view text, const std::string& file, const PlaceData& place) {
    RecordLines lines(text, file);
    const std::string_view first = lines.next();
    if (!(first.starts_with(':') ? read_intel_hex : read_s_records)(lines, first, place))
        lines.fail("the file ends before its end record");
}

} // namespace replay
