// A file list is words separated by white space, with "quotes", //, /* */ and # comments, and $VAR, ${VAR} and $(VAR).
#pragma once

#include "support/text/source_line.hpp"

#include <filesystem>
#include <vector>

namespace replay {

struct ListWord {
    std::string text;
    SourceLine place;
};

std::vector<ListWord> read_list_words(const std::filesystem::path& list);

/// The values of "+option+a+b".
std::vector<std::string> plus_values(const std::string& word);

} // namespace replay
