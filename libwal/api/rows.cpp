#include <algorithm>

#include "heapfile/base/rapid_json.h"
#include "libwal/api/call.h"
#include "libwal/api/row_content.h"
#include "libwal/api/source_bodies.h"
#include "libwal/rows/export/export.h"

namespace wal {
namespace {

const RowContent::Cell& cell_at(const RowContent& row, std::size_t column) {
    if (!row.unknown_because.empty()) {
        throw Error("the row is unavailable: " + row.unknown_because);
    }
    if (column >= row.cells.size()) {
        throw UsageError(fmt::format("the row has no column at index {}", column));
    }
    return row.cells[column];
}

/// Takes a line of the export's JSON apart: one object, whose values are strings and nulls.
class RowParser : public rapidjson::BaseReaderHandler<rapidjson::UTF8<>, RowParser> {
public:
    explicit RowParser(RowContent& row) : row_(&row) {}

    void parse(std::string_view line) {
        rapidjson::MemoryStream in(line.data(), line.size());
        count_ = 0;
        if (reader_.Parse(in, *this).IsError()) {
            throw std::logic_error("the export wrote a row that is not JSON");
        }
    }

    // NOLINTBEGIN(readability-identifier-naming): RapidJSON chooses these names.
    bool Key(const char* text, rapidjson::SizeType size, bool /*copy*/) {
        if (++count_ > row_->cells.size()) {
            row_->cells.push_back({std::string(text, size)});
        }
        return true;
    }
    bool String(const char* text, rapidjson::SizeType size, bool /*copy*/) {
        row_->cells[count_ - 1].state = RowContent::State::text;
        row_->cells[count_ - 1].text.assign(text, size);
        return true;
    }
    bool Null() {
        row_->cells[count_ - 1].state = RowContent::State::null;
        return true;
    }
    static bool StartObject() { return true; }
    static bool EndObject(rapidjson::SizeType /*members*/) { return true; }
    static bool Default() { return false; }
    // NOLINTEND(readability-identifier-naming)

private:
    RowContent* row_;
    std::size_t count_ = 0;
    rapidjson::Reader reader_;
};

}  // namespace

std::size_t Row::size() const noexcept {
    return body_->content.cells.size();
}

std::string_view Row::name(std::size_t column) const {
    return cell_at(body_->content, column).name;
}

std::optional<std::size_t> Row::find(std::string_view column_name) const noexcept {
    const std::vector<RowContent::Cell>& cells = body_->content.cells;
    const auto found = std::ranges::find(cells, column_name, &RowContent::Cell::name);
    return found == cells.end() ? std::nullopt : std::optional<std::size_t>(found - cells.begin());
}

std::optional<std::string_view> Row::value(std::size_t column) const {
    const RowContent::Cell& cell = cell_at(body_->content, column);
    if (cell.state == RowContent::State::unavailable) {
        throw Error("the value is unavailable: " + cell.text);
    }
    return cell.state == RowContent::State::null ? std::nullopt
                                                 : std::optional<std::string_view>(cell.text);
}

std::optional<std::string_view> Row::value(std::string_view column_name) const {
    const std::optional<std::size_t> column = find(column_name);
    if (!column && body_->content.unknown_because.empty()) {
        throw UsageError(fmt::format(R"(the row has no column "{}")", column_name));
    }
    return value(column.value_or(0));
}

bool Row::is_available(std::size_t column) const {
    return body_->content.unknown_because.empty() &&
           cell_at(body_->content, column).state != RowContent::State::unavailable;
}

bool Row::is_complete() const noexcept {
    const RowContent& row = body_->content;
    return row.unknown_because.empty() &&
           std::ranges::count(row.cells, RowContent::State::unavailable,
                              &RowContent::Cell::state) == 0;
}

struct Rows::Body {
    SourceSettings source;
    walkit::ExportRequest request;
    RunSettings settings;
    Lsn end{};
};

Rows::Rows(const Source& source, const std::string& database, const std::string& table)
    : body_(std::make_unique<Body>()) {
    body_->source = Bodies::of(source).settings;
    body_->request.database = database;
    body_->request.tables = {table};
    body_->request.format = walkit::RowFormat::json;
}

Rows::Rows(Rows&& other) noexcept = default;
Rows& Rows::operator=(Rows&& other) noexcept = default;
Rows::~Rows() = default;

Rows& Rows::target(const Target& moment) {
    body_->source.options.target = Bodies::of(moment).target;
    return *this;
}

Rows& Rows::columns(const std::vector<std::string>& names) {
    body_->request.columns = names;
    return *this;
}

Rows& Rows::jobs(std::size_t count) {
    body_->settings.jobs = count;
    return *this;
}

Rows& Rows::memory(std::uint64_t bytes) {
    body_->settings.memory = bytes;
    return *this;
}

Rows& Rows::on_shortfall(MessageHandler handler) {
    body_->settings.on_shortfall = std::move(handler);
    return *this;
}

Rows& Rows::on_warning(MessageHandler handler) {
    body_->settings.on_warning = std::move(handler);
    return *this;
}

Rows& Rows::on_progress(ProgressHandler handler) {
    body_->settings.on_progress = std::move(handler);
    return *this;
}

void Rows::run(const std::function<void(const Row&)>& handler) {
    const SourceSettings& source = body_->source;
    body_->end = {};
    require_sound(source.options.target);
    Call call(body_->settings, Call::Access::reads);
    call.run([&] {
        walkit::RecoveryOptions options = call.prepare(source.options, source.mappings);
        call.report_replay(options);
        const walkit::OpenedSource opened = open_source(call.fs(), source.choice, options);

        RowHolder row;
        RowParser parser(row.body.content);
        walkit::ExportRequest request = body_->request;
        request.note = options.warn;
        request.progress = [&](const std::string& /*table*/, std::uint64_t done,
                               std::uint64_t total) {
            call.report({Progress::Step::reading_files, done, total});
        };
        request.write = [&](std::string_view lines) {
            call.hand_over([&] {
                while (!lines.empty()) {
                    const std::size_t length = std::min(lines.find('\n'), lines.size() - 1) + 1;
                    parser.parse(lines.substr(0, length));
                    lines.remove_prefix(length);
                    handler(row.view);
                }
            });
        };
        walkit::Shortfalls shortfalls(std::bind_front(&Call::note_shortfall, &call));
        const std::optional<walkit::Reach> reach =
            export_tables(opened.fs(), options, request, shortfalls,
                          [](const walkit::TableOutcome& /*outcome*/) {});
        shortfalls.finish();
        body_->end = published(reach.value().end);
    });
}

Lsn Rows::end_lsn() const noexcept {
    return body_->end;
}

}  // namespace wal
