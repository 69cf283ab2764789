#include "hosts/verilator/printer.hpp"

#include "design/netlist/reserved_names.hpp"
#include "hosts/harness/recordings.hpp"
#include "models/rtl/design_model.hpp"

#include <cstdio>

namespace replay::verilator {

void Printer::prepare(const Model& model) {
    model_ = &model;
    netlist_ = netlist_of(model);
    warnings_.emplace(model.outputs(), 1, *this);
}

void Printer::print(std::string_view text) {
    if (!events_.empty()) return void(events_.back().printed += text);
    std::fwrite(text.data(), 1, text.size(), stdout);
    if (design_.flushes != 0) std::fflush(stdout);
}

std::string Printer::given_name(const std::string& file) const {
    const auto found = std::ranges::find(netlist_->files, file);
    return found == netlist_->files.end() ? file : design_.files[found - netlist_->files.begin()];
}

std::string Printer::heading(std::string_view kind, const SourceLine& place) const {
    return std::format("[{}] {}: {}:{}: ", harness_.time(harness_.model), kind,
                       std::filesystem::path(place.file).filename().string(), place.line);
}

/// Under a harness, the front end gives these tasks an entry among the warnings: the name, a blank, and the text.
bool Printer::take_task(const RingEntry& entry) {
    const Emit& emit = netlist_->emits[entry.site];
    if (netlist_->rings[emit.ring].name != warning_ring) return false;
    const std::string text = model_->outputs().text(entry);
    const std::string_view name = is_in_task_ ? "" : std::string_view(text).substr(0, text.find_first_of(" \n"));
    const SourceLine place = netlist_->source(emit.origin);
    if (name == "$finish") {
        has_seen_finish_ = true;
        events_.push_back({REPLAY_FINISH, given_name(place.file), static_cast<int>(place.line)});
        return true;
    }
    if (name == "$info" || name == "$warning") {
        print(heading(name == "$info" ? "-Info" : "%Warning", place));
    } else if (name == "$error" || name == "$fatal") {
        has_seen_error_ = true;
        print(heading(name == "$error" ? "%Error" : "%Fatal", place) + "Assertion failed in ");
    } else if (!is_in_task_) {
        return false;
    }
    print(std::string_view(text).substr(is_in_task_ ? 0 : name.size() + 1));
    is_in_task_ = !text.ends_with('\n');
    return true;
}

void Printer::receive(const RingEntries& entries) {
    const ModelOutputs& outputs = model_->outputs();
    for (std::size_t i = 0; i < entries.size(); ++i) {
        const RingEntry entry = entries[i];
        if (outputs.printed(outputs.ring_of(entry)))
            print(outputs.text(entry));
        else if (!take_task(entry))
            warnings_->check(entry);
    }
}

void Printer::receive_early(const RingEntries& entries) {
    receive(entries);
    for (std::size_t i = 0; i < entries.size() && on_other_entry; ++i)
        if (!model_->outputs().printed(model_->outputs().ring_of(entries[i]))) return on_other_entry();
}

void Printer::warn(const std::string& line) { std::fprintf(stderr, "%%Warning: %s\n", line.c_str()); }

void Printer::error_output(std::string_view bytes) { std::fwrite(bytes.data(), 1, bytes.size(), stderr); }

bool Printer::wants_stop() const {
    return netlist_ != nullptr && netlist_->boundary->setup.driver == HostDriver::none &&
           recordings::caught_signal() != 0;
}

void Printer::add_ending(Status status, const EndReport& report) {
    warnings_->finish();
    Event event{REPLAY_STOP, given_name(report.source.file), static_cast<int>(report.source.line)};
    if (status == Status::finished) {
        event.kind = REPLAY_FINISH;
        if (report.reason != "$finish") return;
    } else if (report.reason.starts_with("assertion")) {
        const std::string_view label = std::string_view(report.reason).substr(report.reason.find(' ') + 1);
        if (!has_seen_error_ && netlist_->boundary->setup.driver == HostDriver::harness)
            print(std::format("{}Assertion failed in TOP.{}{}{}{}{}: 'assert' failed.\n",
                              heading("%Error", report.source), netlist_->top, report.scope.empty() ? "" : ".",
                              report.scope, label == report.reason ? "" : ".", label == report.reason ? "" : label));
    } else if (!report.reason.starts_with('$')) {
        event.kind = REPLAY_FATAL;
        event.text = "the simulation has failed by " + report.reason;
    }
    events_.push_back(std::move(event));
}

void Printer::report() {
    while (!events_.empty()) {
        const Event event = std::move(events_.front());
        events_.pop_front();
        harness_.report(harness_.model, event.kind, event.file.c_str(), event.line, event.text.c_str());
        std::fwrite(event.printed.data(), 1, event.printed.size(), stdout);
    }
}

} // namespace replay::verilator
