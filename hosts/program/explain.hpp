// Puts what the stand-in has reported into words.
#pragma once

#include "hosts/program/session.hpp"

namespace replay::program {

/// What a `mismatch` says, in words.
std::string mismatch_text(const Entry& mismatch, const Recording& recording, Names made);
/// And a `doubt`.
std::string doubt_text(const Entry& doubt, const Recording& recording);

/// The line of the program from which a `site` was launched, and then those of its callers. With no debugging
/// information, their functions.
std::vector<SourceLine> places_of_site(const std::string& site, const std::string& kernel);

} // namespace replay::program
