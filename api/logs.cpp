#include "api/logs.hpp"

#include "replay/rerun/run_tables.hpp"
#include "replay/run/ring_warnings.hpp"
#include "replay/run/written_files.hpp"
#include "support/error.hpp"
#include "support/files.hpp"
#include "support/text/csv.hpp"
#include "support/text/json.hpp"
#include "support/text/printable.hpp"
#include <fstream>

namespace replay {
namespace {

std::vector<std::string> column_values(const TableHeading& heading, std::span<const Word> key) {
    std::vector<std::string> values;
    std::uint64_t offset = heading.key_bits();
    for (const TableColumn& column : heading.columns) {
        offset -= column.width;
        const Bits value(column.width, key, offset);
        values.push_back(value.low64() < column.labels.size() ? column.labels[value.low64()] : value.hex());
    }
    return values;
}

class LogWriter {
public:
    LogWriter(const Run& run, const LogRequest& request, const std::function<void(std::string_view)>& print,
              Observer& observer)
        : run_(run), outputs_(run.model().outputs()), request_(request), print_(print), observer_(observer) {}

    void write_cover() const {
        const std::vector<Counter> points = outputs_.cover_points();
        const std::vector<std::uint64_t> counts = cover_counts(run_, request_.instance, observer_);
        if (!request_.json) print_("name,source,count\n");
        for (std::size_t i = 0; i < points.size(); ++i) {
            const std::string source = points[i].source.text();
            print_(request_.json ? json_line({{"name", points[i].name}, {"source", source}, {"count", counts[i]}})
                                 : std::format("{},{},{}\n", csv_field(points[i].name), csv_field(source), counts[i]));
        }
    }

    void write_table(std::uint32_t number) const {
        const TableHeading& heading = outputs_.tables()[number];
        const Table table = read_table(run_, number, request_.instance, observer_);
        if (!request_.json) {
            for (const TableColumn& column : heading.columns) print_(csv_field(column.name) + ",");
            print_("count\n");
        }
        for (std::size_t row = 0; row < table.size(); ++row)
            write_row(heading, column_values(heading, table.key(row)), table.count(row));
    }

    void write_entries() {
        const std::vector<bool> wanted = wanted_rings();
        for (std::uint32_t ring = 0; ring < wanted.size(); ++ring) {
            if (wanted[ring] && !request_.json && !request_.name.empty()) print_(printable(outputs_.heading(ring)));
        }
        if (!request_.instance && !request_.json && run_.instances() > 1)
            observer_.note(std::format("this log interleaves {} instances; --instance picks one", run_.instances()));
        std::vector<bool> has_entries(wanted.size());
        RingWarnings warnings(outputs_, run_.instances(), observer_);
        for (const Checkpoint& checkpoint : run_.file().checkpoints()) {
            if (observer_.wants_stop()) throw Error("interrupted");
            run_.file().for_each_entry(checkpoint, [&](const RingEntry& entry) {
                has_entries[outputs_.ring_of(entry)] = true;
                if (request_.instance.value_or(entry.instance) != entry.instance || !wanted[outputs_.ring_of(entry)])
                    return;
                if (request_.json) return add_json(entry);
                print_(outputs_.text(entry));
                warnings.check(entry);
            });
        }
        write_joined();
        warnings.finish();
        if (!request_.name.empty()) return;
        const std::string others = other_logs(
            [&](std::uint32_t ring) { return !wanted[ring] && (has_entries[ring] || !outputs_.is_implicit(ring)); },
            outputs_.file_ring() && has_entries[*outputs_.file_ring()]);
        if (!others.empty()) observer_.note("these logs are printed only if named: " + others);
    }

    /// False if no instance has written a file of that name.
    bool write_file() const {
        if (!written_names(run_, first(), count()).contains(request_.name)) return false;
        if (request_.json) throw Error("{} is a file that the design wrote, so it has no --json", request_.name);
        if (count() > 1) throw Error("each instance has its own {}; --instance picks one", request_.name);
        const TemporaryFolder folder;
        const std::filesystem::path path = folder.path() / "file";
        const auto normal = [](const std::string& name) { return std::filesystem::path(name).lexically_normal(); };
        const auto place = [&](std::uint64_t, const std::string& name) {
            return normal(name) == normal(request_.name) ? std::optional(path) : std::nullopt;
        };
        WrittenFiles{place}.rebuild(run_, first(), 1);
        std::ifstream file(path, std::ios::binary);
        for (std::string piece(1 << 16, '\0'); file.read(piece.data(), std::ssize(piece)).gcount() > 0;)
            print_(std::string_view(piece).substr(0, static_cast<std::size_t>(file.gcount())));
        return true;
    }

private:
    std::uint64_t first() const { return request_.instance.value_or(run_.first_instance()); }
    std::uint32_t count() const { return request_.instance ? 1 : run_.instances(); }

    /// A text that takes several entries is one object.
    void add_json(const RingEntry& entry) {
        if (entry.site != start_.site || entry.instance != start_.instance || entry.cycle != start_.cycle)
            write_joined();
        const bool is_continued = outputs_.is_continued(entry);
        if (joined_.empty() && !is_continued) return print_(outputs_.json(entry) + "\n");
        start_ = entry;
        start_ring_ = outputs_.ring_of(entry);
        joined_ += outputs_.text(entry);
        if (!is_continued) write_joined();
    }

    void write_joined() {
        if (joined_.empty()) return;
        print_(json_line({{"cycle", start_.cycle.value},
                          {"instance", start_.instance},
                          {"ring", run_.layout().rings()[start_ring_]},
                          {"text", std::exchange(joined_, {})}}));
    }

    void write_row(const TableHeading& heading, const std::vector<std::string>& values, std::uint64_t count) const {
        if (request_.json) {
            Json json{{"table", heading.name}, {"count", count}};
            for (std::size_t i = 0; i < values.size(); ++i) json["fields"][heading.columns[i].name] = values[i];
            return print_(json_line(json));
        }
        std::string line;
        for (const std::string& value : values) line += csv_field(value) + ",";
        print_(line + std::to_string(count) + "\n");
    }

    std::string other_logs(const std::function<bool(std::uint32_t ring)>& is_listed, bool with_files) const {
        const std::vector<std::string>& rings = run_.layout().rings();
        std::string others;
        const auto add = [&](const std::string& name) { others += (others.empty() ? "" : ", ") + name; };
        for (std::uint32_t ring = 0; ring < rings.size(); ++ring)
            if (ring != outputs_.file_ring() && is_listed(ring)) add(rings[ring]);
        std::ranges::for_each(table_names(run_.model()), add);
        if (with_files) std::ranges::for_each(written_names(run_, first(), count()), add);
        return others;
    }

    std::vector<bool> wanted_rings() const {
        const std::string& name = request_.name;
        const std::vector<std::string>& rings = run_.layout().rings();
        if (!name.empty() && std::ranges::count(rings, name) == 0) {
            const std::string others = other_logs([](std::uint32_t) { return true; }, true);
            throw Error("{} has no {} named '{}'; it has: {}", run_.name(),
                        outputs_.file_ring() ? "ring, table or written file" : "ring or table", name,
                        others.empty() ? "none" : others);
        }
        std::vector<bool> wanted(rings.size());
        for (std::uint32_t ring = 0; ring < rings.size(); ++ring)
            wanted[ring] = name.empty() ? outputs_.printed(ring) : rings[ring] == name;
        return wanted;
    }

    const Run& run_;
    const ModelOutputs& outputs_;
    const LogRequest& request_;
    const std::function<void(std::string_view)>& print_;
    Observer& observer_;
    std::string joined_;
    RingEntry start_; ///< Of that text. Its payload is gone.
    std::uint32_t start_ring_ = 0;
};

} // namespace

void write_log(const Run& run, const LogRequest& request, const std::function<void(std::string_view)>& print,
               Observer& observer) {
    if (request.instance) run.require_instance(*request.instance);
    LogWriter writer(run, request, print, observer);
    const std::optional<std::uint32_t> table = find_table(run.model(), request.name);
    if (request.name == cover_table && std::ranges::count(run.layout().rings(), cover_table) == 0)
        writer.write_cover();
    else if (table && request.name != cover_table)
        writer.write_table(*table);
    else if (request.name.empty() || std::ranges::count(shown_rings(run.model()), request.name) != 0 ||
             !writer.write_file())
        writer.write_entries();
}

} // namespace replay
