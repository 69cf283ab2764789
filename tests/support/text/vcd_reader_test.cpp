#include "support/text/vcd_reader.hpp"

#include "support/files.hpp"

#include <algorithm>
#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <random>

namespace replay {
namespace {

using Catch::Matchers::ContainsSubstring;

const std::string header = "$scope module top $end $var wire 1 ! a $end\n$var wire 70 $end b [69:0] $end\n"
                           "$var real 64 long_code r $end $upscope $end $enddefinitions $end\n";

/// Each change as "TIME CODE DIGITS", with 70 digits as unpack() gives them.
std::vector<std::string> changes_of(const std::string& text) {
    const TemporaryFolder folder;
    write_file(folder.path() / "dump.vcd", text);
    VcdReader vcd(folder.path() / "dump.vcd");
    std::vector<std::string> changes;
    while (const std::optional<VcdChange> change = vcd.next()) {
        std::vector<Word> ones(3);
        std::vector<Word> known(3);
        change->unpack(ones, known);
        const Bits value(70, ones);
        const Bits sure(70, known);
        std::string& line = changes.emplace_back(std::format("{} {} ", change->time, change->code));
        for (std::uint32_t bit = 70; bit-- > 0;) line += "x?01"[(sure.bit(bit) ? 2 : 0) + (value.bit(bit) ? 1 : 0)];
    }
    return changes;
}

} // namespace

TEST_CASE("values of any length are extended and cut as the standard says, wherever the buffer ends") {
    std::mt19937 random(1);
    std::string text = header;
    std::vector<std::string> expected;
    for (int time = 0; text.size() < 600'000; ++time) {
        std::string digits(1 + random() % 80, '0');
        const std::size_t kinds = random() % 2 == 0 ? 2 : 4;
        for (char& digit : digits) digit = "01xz"[random() % kinds];
        text += std::format("#{}\nr1.5 long_code\nb{}{}$end\n", time, digits, std::string(1 + random() % 200, ' '));
        std::ranges::replace(digits, 'z', 'x');
        digits.insert(0, 70, digits[0] == 'x' ? 'x' : '0');
        expected.push_back(std::format("{} 1 {}", time, digits.substr(digits.size() - 70)));
    }
    CHECK(changes_of(text) == expected);
}

TEST_CASE("a dump beyond the reader's limits is refused") {
    CHECK_THROWS_WITH(changes_of("$var wire 16777217 ! a $end"), ContainsSubstring("over 16777216 bits"));
    CHECK_THROWS_WITH(changes_of("$var wire 1 ! " + std::string(5000, 'a') + " $end"), ContainsSubstring("4096 bytes"));
    std::string deep;
    for (int i = 0; i < 5000; ++i) deep += "$scope module $end ";
    CHECK_THROWS_WITH(changes_of(deep), ContainsSubstring("4096 bytes"));
    CHECK_THROWS_WITH(changes_of(header + std::string(18'000'000, 'b')), ContainsSubstring(":4: a word is too long"));
    CHECK_THROWS_WITH(changes_of(header + "#18446744073709551616"), ContainsSubstring("whole number"));
    CHECK_THROWS_WITH(changes_of(header + "#5 #4"), ContainsSubstring("backwards"));
    CHECK_THROWS_WITH(changes_of(header + "b012 !"), ContainsSubstring("not binary"));
    CHECK_THROWS_WITH(changes_of(header + "1?"), ContainsSubstring("no $var declares"));
}

TEST_CASE("damaged dumps give changes or an Error") {
    const std::string sound =
        header + "#0 $dumpvars x! b1x0 $end $end\n#5 1! $comment 0! $end $dumpoff x! $end #9 $dumpon 0 ! $end\n";
    REQUIRE(changes_of(sound).size() == 5);
    std::mt19937 random(2);
    int refused = 0;
    for (int trial = 0; trial < 400; ++trial) {
        std::string text = sound;
        text[random() % text.size()] = static_cast<char>(random());
        if (trial % 2 == 0) text.erase(random() % text.size(), random() % 40);
        try {
            changes_of(text);
        } catch (const Error&) {
            ++refused;
        }
    }
    CHECK(refused > 100);
    CHECK(refused < 400);
}

} // namespace replay
