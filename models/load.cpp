#include "runtime/model/model.hpp"

#include "design/file/design_file.hpp"
#include "models/kernel/kernel_model.hpp"
#include "models/rtl/design_model.hpp"
#include "state/image/pages.hpp"
#include "support/error.hpp"
#include "support/parallel.hpp"

namespace replay {

std::uint32_t Model::filling_lanes(const std::string& backend) const {
    // A large GPU holds up to this many threads at once.
    if (backend != "interp" && backend != "cpu") return images_within(*layout(), std::size_t{2} << 30, 1U << 18);
    // Several vectors for each core even out their loads, and still fit its cache.
    constexpr std::uint32_t lanes_per_core = 256;
    return images_within(*layout(), std::size_t{512} << 20, std::uint64_t{lanes_per_core} * usable_cores());
}

std::unique_ptr<Watch> Model::watch(std::string_view /*expression*/) const {
    throw Error("a model of the kind '{}' has no signals to watch", kind());
}

std::shared_ptr<const Model> load_model(std::string_view kind, std::string_view stored_form) {
    if (kind == kernel_model_kind) return load_kernel_model(stored_form);
    if (kind != "design") throw Error("this version of replay does not know models of the kind '{}'", kind);
    return make_design_model(decode_design(stored_form));
}

} // namespace replay
