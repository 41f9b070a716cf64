#include "libwal/api/call.h"
#include "libwal/api/row_content.h"
#include "libwal/api/source_bodies.h"
#include "libwal/api/wording.h"
#include "libwal/rows/changes/row_image.h"
#include "libwal/rows/row_text.h"

namespace wal {

struct Change::Body {
    const walkit::RowChange* change = nullptr;
    std::string_view table;
    const Row* old_row = nullptr;
    const Row* new_row = nullptr;
};

namespace {

static_assert(walkit::raw(Change::Kind::insert) == raw(walkit::ChangeKind::insert) &&
              walkit::raw(Change::Kind::update) == raw(walkit::ChangeKind::update) &&
              walkit::raw(Change::Kind::remove) == raw(walkit::ChangeKind::remove) &&
              walkit::raw(Change::Kind::truncate) == raw(walkit::ChangeKind::truncate));

/// Turns the reader's batches into calls of the handler.
class ChangeFeed {
public:
    ChangeFeed(walkit::ChangeReader& reader, Call& call,
               const std::function<void(const Change&)>& handler)
        : images_(reader), call_(&call), handler_(&handler) {}

    void feed(const walkit::ChangeBatch& batch) {
        const walkit::TableVersion* described = nullptr;
        for (const walkit::RowChange& change : batch.changes) {
            if (std::exchange(described, change.version) != change.version) {
                describe(*change.version);
            }
            images_.load(change);
            const BodyOf<Change> body{&change, table_,
                                      change.has_old() ? fill(old_, images_.old_row) : nullptr,
                                      change.has_new() ? fill(new_, images_.new_row) : nullptr};
            call_->hand_over([&] { (*handler_)(Bodies::make<Change>(&body)); });
        }
    }

private:
    /// A name that has no sure form in UTF-8 keeps its other bytes as \xNN.
    std::string utf8_name(std::string_view name) {
        try {
            return std::string(utf8_.value().convert(name));
        } catch (const walkit::DataError&) {
            return walkit::valid_utf8(name);
        }
    }

    void describe(const walkit::TableVersion& version) {
        if (std::exchange(encoding_, version.encoding.name) != version.encoding.name) {
            utf8_.emplace(version.encoding);
        }
        table_ = utf8_name(version.name);
        RowContent& row = old_.body.content;
        row = {};
        if (version.table == nullptr) {
            row.unknown_because = without_flags(version.unknown_because);
        } else {
            row.cells.reserve(version.columns.size());
            for (const std::size_t column : version.columns) {
                row.cells.push_back({utf8_name(version.table->columns[column].name)});
            }
        }
        new_.body.content = row;
    }

    const Row* fill(RowHolder& row, walkit::RowImage& image) {
        std::size_t index = 0;
        for (RowContent::Cell& cell : row.body.content.cells) {
            try {
                const auto text = image.text(image.version().columns[index++]);
                cell.state = text ? RowContent::State::text : RowContent::State::null;
                cell.text = utf8_.value().convert(text.value_or(""));
            } catch (const walkit::DataError& error) {
                cell.state = RowContent::State::unavailable;
                cell.text = without_flags(error.what());
            }
        }
        return &row.view;
    }

    walkit::ChangeImages images_;
    Call* call_;
    const std::function<void(const Change&)>* handler_;
    std::string_view encoding_;
    std::optional<walkit::Utf8Writer> utf8_;
    std::string table_;
    RowHolder old_;
    RowHolder new_;
};

}  // namespace

Change::Kind Change::kind() const noexcept {
    return static_cast<Kind>(body_->change->head.kind);
}

std::string_view Change::table() const noexcept {
    return body_->table;
}

Lsn Change::lsn() const noexcept {
    return published(body_->change->head.lsn);
}

Xid Change::xid() const noexcept {
    return published(body_->change->commit.xid);
}

Lsn Change::commit_lsn() const noexcept {
    return published(body_->change->commit.lsn);
}

std::chrono::sys_time<std::chrono::microseconds> Change::commit_time() const noexcept {
    return published(body_->change->commit.time);
}

const Row* Change::old_row() const noexcept {
    return body_->old_row;
}

const Row* Change::new_row() const noexcept {
    return body_->new_row;
}

struct Changes::Body {
    SourceSettings source;
    walkit::ChangeRequest request;
    RunSettings settings;
    Lsn start{};
    Lsn end{};
};

Changes::Changes(const Source& source) : body_(std::make_unique<Body>()) {
    body_->source = Bodies::of(source).settings;
}

Changes::Changes(Changes&& other) noexcept = default;
Changes& Changes::operator=(Changes&& other) noexcept = default;
Changes::~Changes() = default;

Changes& Changes::database(const std::string& name) {
    body_->request.databases.push_back(name);
    return *this;
}

Changes& Changes::table(const std::string& name) {
    body_->request.tables.push_back(name);
    return *this;
}

Changes& Changes::xid(Xid transaction) {
    body_->request.xids.push_back(internal(transaction));
    return *this;
}

Changes& Changes::start(Lsn position) {
    body_->request.start = internal(position);
    return *this;
}

Changes& Changes::end(Lsn position) {
    body_->request.end = internal(position);
    return *this;
}

Changes& Changes::since(std::chrono::system_clock::time_point time) {
    body_->request.window.since = internal(time);
    return *this;
}

Changes& Changes::until(std::chrono::system_clock::time_point time) {
    body_->request.window.until = internal(time);
    return *this;
}

Changes& Changes::follow(bool on) {
    body_->request.follow = on;
    return *this;
}

Changes& Changes::jobs(std::size_t count) {
    body_->settings.jobs = count;
    return *this;
}

Changes& Changes::memory(std::uint64_t bytes) {
    body_->settings.memory = bytes;
    return *this;
}

Changes& Changes::on_shortfall(MessageHandler handler) {
    body_->settings.on_shortfall = std::move(handler);
    return *this;
}

Changes& Changes::on_warning(MessageHandler handler) {
    body_->settings.on_warning = std::move(handler);
    return *this;
}

Changes& Changes::on_progress(ProgressHandler handler) {
    body_->settings.on_progress = std::move(handler);
    return *this;
}

void Changes::run(const std::function<void(const Change&)>& handler) {
    const SourceSettings& source = body_->source;
    walkit::ChangeRequest request = body_->request;
    body_->start = body_->end = {};
    if ((request.end && request.start > request.end) ||
        (request.window.until && request.window.since > request.window.until)) {
        throw UsageError("the range ends before it starts");
    }
    Call call(body_->settings, Call::Access::reads);
    call.run([&] {
        walkit::RecoveryOptions options = call.prepare(source.options, source.mappings);
        call.report_replay(options);
        // Among several backups, one from before the changes has the most of their old values.
        if (request.start) {
            options.target = {.kind = walkit::RecoveryTarget::Kind::lsn, .lsn = *request.start};
        } else if (request.window.since) {
            options.target = {.kind = walkit::RecoveryTarget::Kind::time,
                              .time = *request.window.since};
        }
        const walkit::OpenedSource opened = open_source(call.fs(), source.choice, options);
        request.note = options.warn;
        walkit::Shortfalls shortfalls(std::bind_front(&Call::note_shortfall, &call));
        walkit::ChangeReader reader(opened.fs(), options, request, shortfalls, false);
        ChangeFeed feed(reader, call, handler);
        reader.run(std::bind_front(&ChangeFeed::feed, &feed));
        shortfalls.finish();
        body_->start =
            published(std::max(reader.start().checkpoint.redo, reader.start().first_commit));
        body_->end = published(std::min(reader.end(), request.end.value_or(walkit::Lsn::max)));
    });
}

Lsn Changes::start_lsn() const noexcept {
    return body_->start;
}

Lsn Changes::end_lsn() const noexcept {
    return body_->end;
}

}  // namespace wal
