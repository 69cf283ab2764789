#pragma once

#include "models/program/code_object.hpp"

namespace replay::program {

/// Answers the stand-in's questions about device code. Its calls throw Error for code that cannot be read.
class Examiner {
public:
    /// `keeps` says whether a `follow` may come for its kernels.
    std::string examine(const std::string& image, const std::string& architecture, bool keeps);
    std::string follow(std::string_view question, const std::string& architecture);

private:
    using Key = std::pair<std::uint64_t, std::string>; ///< A kernel's code and its name.

    std::vector<std::string> images_; ///< Most are compressed, and few of their kernels are ever followed.
    std::map<Key, std::size_t> image_of_;
    std::map<Key, CodeObject::Kernel> followed_;
};

} // namespace replay::program
