#include "libwal/rows/changes/print_changes.h"

#include <deque>

#include "heapfile/base/turns.h"
#include "libwal/rows/changes/change_lines.h"
#include "libwal/rows/changes/change_statements.h"

namespace walkit {
namespace {

constexpr std::size_t changes_per_task = 512;
/// TOAST can make a few changes any size.
constexpr std::size_t most_unwritten_text = 1 << 20;

enum class PrintStep : std::uint8_t { write };

class ChangePrinter {
public:
    ChangePrinter(ChangeReader& reader, ChangeFormat format, Shortfalls& shortfalls,
                  const std::function<void(std::string_view)>& write)
        : reader_(reader),
          format_(format),
          shortfalls_(shortfalls),
          write_(write),
          statements_(reader) {
        for (std::size_t index = 0; index < reader.pool().size(); ++index) {
            workers_.emplace_back(reader);
        }
    }

    void print(const ChangeBatch& batch) {
        if (format_ == ChangeFormat::sql) {
            print_statements(batch);
            return;
        }
        for (Worker& worker : workers_) {
            worker.lines.forget_tables();
        }
        Turns<PrintStep> turns;
        const std::span<const RowChange> changes = batch.changes;
        reader_.pool().run(
            (changes.size() + changes_per_task - 1) / changes_per_task,
            [&](std::size_t task, std::size_t worker) {
                try {
                    const std::size_t first = task * changes_per_task;
                    print_lines(
                        changes.subspan(first, std::min(changes_per_task, changes.size() - first)),
                        workers_[worker], turns, task);
                } catch (...) {
                    turns.fail(task, std::current_exception());
                    throw;
                }
            });
    }

    void finish() {
        if (unavailable_ > 0) {
            shortfalls_.add_total(
                fmt::format("{} wholly or partly unavailable", counted(unavailable_, "change")));
        }
    }

private:
    struct alignas(64) Worker {
        explicit Worker(ChangeReader& reader) : lines(reader) {}

        ChangeLines lines;
        TextBuffer out;
    };

    void count_unavailable(const RowChange& change, const std::string& why) {
        if (!why.empty()) [[unlikely]] {
            ++unavailable_;
            shortfalls_.add(fmt::format("{}: unavailable: {}", change.version->name, why));
        }
    }

    void print_lines(std::span<const RowChange> changes, Worker& worker, Turns<PrintStep>& turns,
                     std::size_t task) {
        worker.out.clear();
        for (const RowChange& change : changes) {
            count_unavailable(
                change, format_ == ChangeFormat::json
                            ? worker.lines.put_json(change, worker.out)
                            : worker.lines.put_readable(change, format_ == ChangeFormat::coloured,
                                                        worker.out));
            if (worker.out.size() > most_unwritten_text || &change == &changes.back()) {
                if (!turns.wait(PrintStep::write, task)) {
                    return;
                }
                write_(worker.out.view());
                worker.out.clear();
            }
        }
        turns.pass(PrintStep::write);
    }

    void print_statements(const ChangeBatch& batch) {
        TextBuffer& out = workers_.front().out;
        for (const RowChange& change : batch.changes) {
            count_unavailable(change, statements_.put(change, out));
            if (out.size() > most_unwritten_text) {
                write_(out.view());
                out.clear();
            }
        }
        if (batch.ends_transaction) {
            statements_.finish(out);
        }
        write_(out.view());
        out.clear();
    }

    ChangeReader& reader_;
    ChangeFormat format_;
    Shortfalls& shortfalls_;
    const std::function<void(std::string_view)>& write_;
    std::deque<Worker> workers_;
    ChangeStatements statements_;
    std::atomic<std::uint64_t> unavailable_ = 0;
};

}  // namespace

ChangeCoverage print_changes(FileSystem& fs, const RecoveryOptions& options, ChangeRequest request,
                             ChangeFormat format, Shortfalls& shortfalls,
                             const std::function<void(std::string_view)>& write) {
    if (format == ChangeFormat::sql) {
        request.type_settings = sql_type_settings();
    }
    ChangeReader reader(fs, options, request, shortfalls, false);
    ChangePrinter printer(reader, format, shortfalls, write);
    reader.run(std::bind_front(&ChangePrinter::print, &printer));
    printer.finish();
    return {std::max(reader.start().checkpoint.redo, reader.start().first_commit), reader.end()};
}

}  // namespace walkit
