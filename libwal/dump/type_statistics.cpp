#include "libwal/dump/type_statistics.h"

#include "libwal/dump/record_text.h"

namespace walkit {
namespace {

constexpr std::size_t types_per_manager = 16;

/// By RmgrId, then by the high half of the info byte. It grows only if extensions wrote records.
using VolumeByType = std::vector<Volume>;

std::size_t type_slot(const Record& record) {
    // A transaction record's top bit only says that more flags follow.
    const unsigned mask = record.rmgr == RmgrId::transaction ? 0x70 : 0xF0;
    return raw(record.rmgr) * types_per_manager + ((record.info & mask) >> 4);
}

class TypeStatistics final : public DumpReport {
public:
    TypeStatistics(PgVersion version, std::size_t workers, TypeGrouping grouping, OutputForm form,
                   Output output)
        : version_(version),
          grouping_(grouping),
          form_(form),
          output_(std::move(output)),
          drafts_(workers) {}

    void prepare(const RecordRun& run) override {
        VolumeByType& draft = drafts_[run.worker];
        draft.assign(builtin_rmgr_count * types_per_manager, {});
        for (const Record* record : run.selected) {
            const std::size_t slot = type_slot(*record);
            if (slot >= draft.size()) [[unlikely]] {
                draft.resize(slot + 1);
            }
            draft[slot].add(*record);
        }
    }

    bool consume(const RecordRun& run) override {
        const VolumeByType& draft = drafts_[run.worker];
        for (std::size_t slot = 0; slot < draft.size(); ++slot) {
            volumes_[slot] += draft[slot];
        }
        if (start_ == Lsn::invalid) {
            start_ = run.all.front().lsn;
        }
        if (!run.selected.empty()) {
            end_ = run.selected.back()->end_lsn;
        }
        return true;
    }

    void finish() override {
        TextBuffer out;
        if (form_ == OutputForm::json) {
            write_json(out);
        } else if (version_ < PgVersion::v15) {
            if (start_ != Lsn::invalid) {
                write_table(out);
            }
        } else if (end_ != Lsn::invalid) {
            out.put("WAL statistics between ", start_, " and ", end_, ":\n");
            write_table(out);
        }
        output_(out.view());
    }

private:
    struct Row {
        std::string manager;
        std::string type;  ///< Empty when grouped by manager.
        Volume volume;
    };

    std::vector<Row> rows() const {
        std::vector<Row> rows;
        for (std::size_t id = 0; id <= UINT8_MAX; ++id) {
            const auto rmgr = static_cast<RmgrId>(id);
            Volume sum;
            for (std::size_t type = 0; type < types_per_manager; ++type) {
                const Volume& volume = volumes_[id * types_per_manager + type];
                sum += volume;
                if (grouping_ == TypeGrouping::record_type && volume.records > 0) {
                    const auto info = static_cast<std::uint8_t>(type << 4);
                    rows.push_back(
                        {rmgr_name(rmgr), record_type_name(version_, rmgr, info), volume});
                }
            }
            if (grouping_ == TypeGrouping::manager &&
                (id < builtin_rmgr_count || sum.records > 0)) {
                rows.push_back({rmgr_name(rmgr), "", sum});
            }
        }
        return rows;
    }

    void write_json(TextBuffer& out) const {
        JsonWriter json(out);
        for (const Row& row : rows()) {
            json.begin_object();
            json.field("rmgr", std::string_view(row.manager));
            if (!row.type.empty()) {
                json.field("type", std::string_view(row.type));
            }
            write_volume(row.volume, json);
            json.end_object();
        }
    }

    /// In the order of the table's columns.
    static std::array<std::uint64_t, 4> figures(const Volume& volume) {
        return {volume.records, volume.bytes - volume.image_bytes, volume.image_bytes,
                volume.bytes};
    }

    void write_table(TextBuffer& out) const {
        constexpr std::array<std::string_view, 4> titles{"N", "Record size", "FPI size",
                                                         "Combined size"};
        out.format("{:<27}", "Type");
        for (const std::string_view title : titles) {
            out.format(" {:>20} {:>8}", title, "(%)");
        }
        out.format("\n{:<27}", "----");
        for (const std::string_view title : titles) {
            out.format(" {:>20} {:>8}", std::string(title.size(), '-'), "---");
        }
        out.put('\n');

        Volume total;
        for (const Volume& volume : volumes_) {
            total += volume;
        }
        const auto totals = figures(total);
        for (const Row& row : rows()) {
            out.format("{:<27}", row.type.empty() ? row.manager : row.manager + '/' + row.type);
            for (std::size_t column = 0; column < totals.size(); ++column) {
                const std::uint64_t figure = figures(row.volume)[column];
                out.format(" {:20} ({:6.2f})", figure, percentage(figure, totals[column]));
            }
            out.put('\n');
        }

        const auto share = [&](std::uint64_t bytes) {
            return fmt::format("[{:.2f}%]", percentage(bytes, total.bytes));
        };
        out.format("{0:>48}{0:>30}{0:>30}{0:>30}\n", "--------");
        out.format("{:<27} {:20}{:30} {:<9}{:20} {:<9}{:20} [100%]\n", "Total", totals[0],
                   totals[1], share(totals[1]), totals[2], share(totals[2]), totals[3]);
    }

    PgVersion version_;
    TypeGrouping grouping_;
    OutputForm form_;
    Output output_;
    PerWorker<VolumeByType> drafts_;
    VolumeByType volumes_ = VolumeByType((UINT8_MAX + 1) * types_per_manager);
    Lsn start_{};
    Lsn end_{};
};

}  // namespace

std::unique_ptr<DumpReport> make_type_statistics(PgVersion version, std::size_t workers,
                                                 TypeGrouping grouping, OutputForm form,
                                                 Output output) {
    return std::make_unique<TypeStatistics>(version, workers, grouping, form, std::move(output));
}

}  // namespace walkit
