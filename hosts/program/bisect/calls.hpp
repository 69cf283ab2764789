#pragma once

#include "hosts/program/bisect/comparer.hpp"

namespace replay::program {

/// How two paired calls differ, in words.
struct CallDifference {
    std::string certain;
    bool is_other_call = false;
    bool is_only_moved = false; ///< Whether it is only in the addresses of buffers.
    std::string in_struct;      ///< It may be padding.
};

std::string member_text(const Signature& signature, const ChangedMember& member);

/// With a tolerance, real numbers within it are equal, and so are all uploads, of which only digests are known.
CallDifference compare_calls(const Step& a, const Step& b, const Names& names_a, const Names& names_b,
                             const Aligner& aligner, const std::optional<Tolerance>& tolerance);

} // namespace replay::program
