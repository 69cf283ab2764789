#pragma once

#include "state/image/file_event.hpp"
#include "state/image/image.hpp"
#include "state/image/ring_entries.hpp"
#include "state/image/tables.hpp"

namespace replay {

/// Why an instance no longer runs.
struct EndReport {
    std::string reason; ///< "$finish", "assertion a_ready", "a loop that does not settle: a, b".
    std::string scope;  ///< The module instance, if one is known.
    SourceLine source;
};

/// A place that can end an instance, in terms that outlast an edit of the model.
struct EndSite {
    Status status{};
    Word cause = 0; ///< As an image holds it.
    EndReport report;
    std::string text; ///< What it prints.
};

/// A cover point. Its index is its key in the table of cover points.
struct Counter {
    std::string name;
    SourceLine source;
};

/// How all that leaves a model reads: ring entries, trace tables and endings. Rings are numbered as in the layout.
class ModelOutputs {
public:
    virtual ~ModelOutputs() = default;

    /// Throws Error if no site of the model makes such an entry. The other calls take only entries that pass.
    virtual std::uint32_t ring_of(const RingEntry& entry) const = 0;
    /// Whether the ring goes to standard output during a run.
    virtual bool printed(std::uint32_t ring) const = 0;
    virtual std::string heading(std::uint32_t ring) const = 0;
    virtual std::string text(const RingEntry& entry) const = 0;
    virtual std::string json(const RingEntry& entry) const = 0;

    // The rest is optional.

    /// Whether the ring exists only because something writes to it, so that a model without it counts as silent.
    virtual bool is_implicit(std::uint32_t /*ring*/) const { return false; }
    /// Empty unless the entry reports trouble.
    virtual std::string warning(const RingEntry& /*entry*/) const { return {}; }
    /// Whether its text may go on in the instance's next entry, if that is from the same site.
    virtual bool is_continued(const RingEntry& /*entry*/) const { return false; }
    /// The ring of what is written to files, and what one of its entries does.
    virtual std::optional<std::uint32_t> file_ring() const { return {}; }
    virtual std::optional<FileEvent> file_event(const RingEntry& /*entry*/) const { return {}; }
    /// By their numbers in Tables.
    virtual std::span<const TableHeading> tables() const { return {}; }
    virtual std::vector<Counter> cover_points() const { return {}; }
    /// Reads only the image's identity. Throws Error if the model has no such ending.
    virtual EndReport explain_end(std::span<const Word> image) const;
    virtual std::vector<EndSite> end_sites() const { return {}; }
};

} // namespace replay
