#include "models/load.hpp"

#include "design/file/design_file.hpp"
#include "models/kernel/kernel_model.hpp"
#include "models/program/recording.hpp"
#include "models/rtl/design_model.hpp"
#include "support/error.hpp"

namespace replay {

std::shared_ptr<const Model> load_model(std::string_view kind, std::string_view stored_form) {
    if (kind == kernel_model_kind) return load_kernel_model(stored_form);
    if (kind == program::model_kind)
        throw Error(
            "this is a recording of a program, which only resume, verify, bisect, find, info, log and show take");
    if (kind != "design") throw Error("this version of replay does not know models of the kind '{}'", kind);
    return make_design_model(decode_design(stored_form));
}

} // namespace replay
