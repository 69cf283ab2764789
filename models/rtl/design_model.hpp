#pragma once

#include "design/netlist/placed_design.hpp"
#include "runtime/model/model.hpp"
#include "support/file_access.hpp"

namespace replay {

/// The model of a finished netlist. Its kind is "design", and its stored form is the design file.
std::shared_ptr<const Model> make_design_model(Netlist netlist);
std::shared_ptr<const Model> make_design_model(std::shared_ptr<const PlacedDesign> design);
/// It reaches what `access` lets it, and reads no file ahead.
std::shared_ptr<const Model> make_design_model(std::shared_ptr<const PlacedDesign> design, FileAccess access);

/// The same for a run that is about to start, so it reads the files that the Invocation calls for, but for `fixed`.
std::shared_ptr<const Model> start_design_model(Netlist netlist, FileAccess access, FileContents fixed,
                                                const std::function<void(const std::string&)>& warn);

/// What a design may reach if it comes from a design file or a run file.
FileAccess untrusted_access(const Netlist& netlist);

/// These are null unless the model is a design's.
const PlacedDesign* placed_design_of(const Model& model);
const Netlist* netlist_of(const Model& model);
const FileAccess* access_of(const Model& model);

} // namespace replay
