#include "libwal/dump/dump.h"

#include "heapfile/base/interrupt.h"

namespace walkit {
namespace {

class Dump {
public:
    Dump(RequestedLog& log, const DumpOptions& options, WorkerPool& pool,
         std::span<const std::unique_ptr<DumpReport>> reports)
        : log_(&log),
          options_(&options),
          pool_(&pool),
          reports_(reports),
          selections_(pool.size()),
          remaining_(options.limit),
          position_(options.range.start) {}

    LogEnd run() {
        return log_->read_to_end(options_->follow, [this] { return scan(); });
    }

private:
    LogEnd scan() {
        const ScanHandlers handlers{[this](std::span<const Record> records, std::size_t worker) {
                                        prepare(records, worker);
                                    },
                                    [this](std::span<const Record> records, std::size_t worker) {
                                        return consume(records, worker);
                                    }};
        const Log& log = log_->log();
        const Lsn stop = options_->range.end;
        const bool resuming = last_record_ != Lsn::invalid;
        const Lsn start = resuming ? log.format().record_start(position_) : position_;
        const ScanRange range{position_, stop, resuming, last_record_};
        LogEnd end = start < stop ? scan_log(log, range, *pool_, handlers) : LogEnd{};
        // What lies beyond the range, or could only begin a record that ends there, is no concern.
        const Lsn needed =
            std::min(end.position + record_header_size, page_start(end.position) + wal_page_size);
        if (end.kind == LogEnd::Kind::stopped || needed > stop) {
            end = LogEnd{};
        }
        end.last_record = last_record_;
        end.last_end = position_;
        return end;
    }

    std::span<const Record> within_range(std::span<const Record> records) const {
        const LogFormat& format = log_->log().format();
        while (!records.empty() && stored_end(records.back(), format) > options_->range.end) {
            records = records.first(records.size() - 1);
        }
        return records;
    }

    void prepare(std::span<const Record> records, std::size_t worker) {
        records = within_range(records);
        std::vector<const Record*>& selected = selections_[worker];
        selected.resize(records.size());
        const bool passes_all = options_->filter.passes_all();
        std::size_t count = 0;
        for (const Record& record : records) {
            if (passes_all || options_->filter.matches(record)) {
                selected[count++] = &record;
            }
        }
        selected.resize(std::min<std::uint64_t>(count, options_->limit));
        prepare_reports({records, selected, worker});
    }

    void prepare_reports(const RecordRun& run) {
        for (const std::unique_ptr<DumpReport>& report : reports_) {
            report->prepare(run);
        }
    }

    bool consume(std::span<const Record> records, std::size_t worker) {
        RecordRun run{within_range(records), selections_[worker], worker};
        bool go_on = run.all.size() == records.size();
        if (run.all.empty()) {
            return go_on;
        }
        if (run.selected.size() >= remaining_) {
            run.selected = run.selected.first(remaining_);
            run.all = {run.all.data(), run.selected.back() + 1};
            prepare_reports(run);
            go_on = false;
        }
        remaining_ -= run.selected.size();
        if (last_record_ == Lsn::invalid && options_->on_first_record) {
            options_->on_first_record(run.all.front().lsn);
        }
        last_record_ = run.all.back().lsn;
        position_ = run.all.back().end_lsn;
        for (const std::unique_ptr<DumpReport>& report : reports_) {
            go_on = report->consume(run) && go_on;
        }
        return go_on && !interrupted();
    }

    RequestedLog* log_;
    const DumpOptions* options_;
    WorkerPool* pool_;
    std::span<const std::unique_ptr<DumpReport>> reports_;
    PerWorker<std::vector<const Record*>> selections_;
    std::uint64_t remaining_;
    Lsn last_record_{};
    Lsn position_;
};

}  // namespace

LogEnd dump_log(RequestedLog& log, const DumpOptions& options, WorkerPool& pool,
                std::span<const std::unique_ptr<DumpReport>> reports) {
    return Dump(log, options, pool, reports).run();
}

}  // namespace walkit
