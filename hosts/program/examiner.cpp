#include "hosts/program/examiner.hpp"

#include "hosts/program/channel.hpp"
#include "models/program/launch_loads.hpp"

namespace replay::program {

std::string Examiner::examine(const std::string& image, const std::string& architecture, bool keeps) {
    const CodeObject object = read_code_object(image, architecture);
    std::string answer(raw(std::uint64_t{object.kernels.size()}));
    for (const auto& [name, kernel] : object.kernels) {
        if (keeps && !kernel.text.empty()) image_of_[{kernel.code, name}] = images_.size();
        const std::vector<Parameter> loads = kernel.loads.value_or(std::vector<Parameter>());
        const ExaminedKernel head{.code = kernel.code,
                                  .has_parameters = kernel.has_parameters ? 1U : 0U,
                                  .parameters = static_cast<std::uint32_t>(kernel.parameters.size()),
                                  .has_loads = kernel.loads ? 1U : 0U,
                                  .loads = static_cast<std::uint32_t>(loads.size()),
                                  .name_size = name.size()};
        answer.append(raw(head)).append(raw(kernel.parameters)).append(raw(loads)).append(name);
    }
    if (keeps) images_.push_back(image);
    answer += object.limit + '\0';
    for (const std::string& name : object.variables) answer += name + '\0';
    return answer;
}

std::string Examiner::follow(std::string_view question, const std::string& architecture) {
    Cursor cursor(question);
    const auto head = cursor.take<FollowHead>();
    const Key key(head.code, cursor.bytes(head.name_size));
    const auto image = image_of_.find(key);
    if (image == image_of_.end()) return {};
    const auto [known, is_new] = followed_.try_emplace(key);
    if (is_new) known->second = read_code_object(images_[image->second], architecture).kernels.at(key.second);
    const auto loads = loads_of_launch(known->second.text, known->second.base, cursor.rest(), head.blocks);
    return loads ? std::string(raw(std::uint64_t{loads->uses_blocks ? 1U : 0U})).append(raw(loads->pieces)) : "";
}

} // namespace replay::program
