#include <wal/load.h>

#include "libwal/api/boundary.h"
#include "libwal/api/call.h"
#include "libwal/load/load.h"

namespace wal {

struct Load::Body {
    walkit::LoadOptions options;
    RunSettings settings;
    bool freeze = false;
    walkit::LoadSummary summary;
};

Load::Load(const std::string& data_directory, const std::string& database, const std::string& table)
    : body_(std::make_unique<Body>()) {
    body_->options.data_directory = data_directory;
    body_->options.database = database;
    body_->options.table = table;
}

Load::Load(Load&& other) noexcept = default;
Load& Load::operator=(Load&& other) noexcept = default;
Load::~Load() = default;

Load& Load::file(const std::string& path) {
    body_->options.inputs.push_back({path});
    return *this;
}

Load& Load::freeze(bool on) {
    body_->freeze = on;
    return *this;
}

Load& Load::columns(const std::string& list) {
    body_->options.columns = list;
    return *this;
}

Load& Load::csv(bool on) {
    body_->options.copy.csv = on;
    return *this;
}

Load& Load::header(bool on) {
    body_->options.copy.header = on;
    return *this;
}

Load& Load::delimiter(char character) {
    body_->options.copy.delimiter = character;
    return *this;
}

Load& Load::null(const std::string& text) {
    body_->options.copy.null = text;
    return *this;
}

Load& Load::quote(char character) {
    body_->options.copy.quote = character;
    return *this;
}

Load& Load::escape(char character) {
    body_->options.copy.escape = character;
    return *this;
}

Load& Load::encoding(const std::string& name) {
    body_->options.encoding = name;
    return *this;
}

Load& Load::time_zone(const std::string& name) {
    body_->options.time_zone = name;
    return *this;
}

Load& Load::jobs(std::size_t count) {
    body_->settings.jobs = count;
    return *this;
}

Load& Load::sync(bool on) {
    body_->settings.sync = on;
    return *this;
}

Load& Load::on_warning(std::function<void(std::string_view)> handler) {
    body_->settings.on_warning = std::move(handler);
    return *this;
}

Load& Load::on_progress(ProgressHandler handler) {
    body_->settings.on_progress = std::move(handler);
    return *this;
}

void Load::run() {
    walkit::LoadOptions& options = body_->options;
    const RunSettings& settings = body_->settings;
    body_->summary = {};
    if (options.inputs.empty()) {
        throw UsageError("a load needs a file");
    }
    for (walkit::LoadInput& input : options.inputs) {
        input.freeze = body_->freeze;
    }
    Call call(settings, Call::Access::writes);
    call.run([&] {
        options.jobs = settings.threads();
        options.progress = [&](const walkit::LoadSummary& so_far) {
            call.report({Progress::Step::reading_files, so_far.input_bytes});
        };
        body_->summary = load_rows(call.fs(), options);
        for (const std::string& warning : body_->summary.warnings) {
            call.warn(warning);
        }
    });
}

std::uint64_t Load::rows() const noexcept {
    return body_->summary.rows;
}

}  // namespace wal
