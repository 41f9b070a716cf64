#include "heapfile/base/resource_limits.h"
#include "heapfile/cluster/directory_lock.h"
#include "heapfile/compare/relation_diff.h"
#include "libwal/api/call.h"
#include "libwal/api/report_content.h"
#include "libwal/api/source_bodies.h"
#include "libwal/prove/online.h"
#include "libwal/prove/stopped_check.h"

namespace wal {
namespace {

/// Throws UsageError for the settings that a check or a comparison would otherwise ignore.
walkit::RecoveryOptions options_to_inspect(Call& call, const SourceSettings& source, bool online) {
    if (!source.mappings.empty() || source.options.timeline_is_chosen) {
        throw UsageError("a check or a comparison takes no mapped tablespace and no timeline");
    }
    if (online && (source.choice.name || source.choice.stanza)) {
        throw UsageError("online() is for data directories, which have no backups to choose from");
    }
    return call.prepare(source.options, {});
}

/// A cluster with no server, whose files are about to be read.
struct StoppedCluster {
    StoppedCluster(Call& call, const SourceSettings& source, const walkit::ReportOptions& wanted)
        : options(options_to_inspect(call, source, false)),
          // A damaged file of a plain backup is to be a finding, and no error of its manifest.
          opened(
              open_source(call.fs(), {source.choice.name, source.choice.stanza, false}, options)) {
        if (const auto user = describe_directory_user(opened.fs(), options.data_directory)) {
            throw walkit::Error("{}, or use online()", *user);
        }
        if (opened.backup() != nullptr && wanted.relations.empty()) {
            opened.fs().will_open({&options.data_directory, 1});
        }
    }

    walkit::StoredRelations list() const {
        return walkit::StoredRelations::in_directory(opened.fs(), options.data_directory);
    }

    walkit::RecoveryOptions options;
    walkit::OpenedSource opened;
};

std::uint64_t stored_bytes(const walkit::StoredRelations& stored) {
    std::uint64_t pages = 0;
    for (const auto& [locator, relation] : stored.relations) {
        for (const walkit::StoredFork& fork : relation.forks) {
            pages += fork.block_count();
        }
    }
    return pages * page_size;
}

walkit::FindingReport check_source(Call& call, const SourceSettings& source,
                                   const walkit::ReportOptions& options, walkit::WorkerPool& pool) {
    const StoppedCluster cluster(call, source, options);
    if (auto report = report_damaged_control(cluster.opened.fs(), cluster.options.data_directory)) {
        return std::move(*report);
    }
    const walkit::StoredRelations stored = cluster.list();
    if (options.relations.empty()) {
        call.expect_reads(stored_bytes(stored));
    }
    return check_stopped_cluster(stored, {.wal = cluster.options.wal}, options, pool).report;
}

}  // namespace

struct Check::Body {
    SourceSettings source;
    walkit::ReportOptions options{.limit = most_listed_findings};
    bool online = false;
    RunSettings settings;
};

Check::Check(const Source& source) : body_(std::make_unique<Body>()) {
    body_->source = Bodies::of(source).settings;
}

Check::Check(Check&& other) noexcept = default;
Check& Check::operator=(Check&& other) noexcept = default;
Check::~Check() = default;

Check& Check::relation(const std::string& name) {
    body_->options.relations.push_back(name);
    return *this;
}

Check& Check::quick(bool on) {
    body_->options.quick = on;
    return *this;
}

Check& Check::online(bool on) {
    body_->online = on;
    return *this;
}

Check& Check::jobs(std::size_t count) {
    body_->settings.jobs = count;
    return *this;
}

Check& Check::memory(std::uint64_t bytes) {
    body_->settings.memory = bytes;
    return *this;
}

Check& Check::on_warning(MessageHandler handler) {
    body_->settings.on_warning = std::move(handler);
    return *this;
}

Check& Check::on_progress(ProgressHandler handler) {
    body_->settings.on_progress = std::move(handler);
    return *this;
}

Report Check::run() {
    Call call(body_->settings, Call::Access::reads);
    walkit::ReportOptions& options = body_->options;
    options.memory = walkit::affordable_memory(body_->settings.memory);
    walkit::FindingReport report;
    call.run([&] {
        walkit::WorkerPool pool(body_->settings.threads());
        if (body_->online) {
            const walkit::RecoveryOptions live = options_to_inspect(call, body_->source, true);
            report = check_online(call.fs(), live.data_directory, live.wal, options, pool);
        } else {
            report = check_source(call, body_->source, options, pool);
        }
    });
    if (options.quick) {
        report.unchecked.emplace_back("rows, TOAST values and indexes, which quick() leaves out");
    }
    return published(report);
}

struct Compare::Body {
    SourceSettings a;
    SourceSettings b;
    walkit::ReportOptions options{.limit = most_listed_findings};
    walkit::MaskProfile profile = walkit::MaskProfile::standby;
    bool online = false;
    RunSettings settings;
};

Compare::Compare(const Source& a, const Source& b) : body_(std::make_unique<Body>()) {
    body_->a = Bodies::of(a).settings;
    body_->b = Bodies::of(b).settings;
}

Compare::Compare(Compare&& other) noexcept = default;
Compare& Compare::operator=(Compare&& other) noexcept = default;
Compare::~Compare() = default;

Compare& Compare::exact(bool on) {
    body_->profile = on ? walkit::MaskProfile::exact : walkit::MaskProfile::standby;
    return *this;
}

Compare& Compare::relation(const std::string& name) {
    body_->options.relations.push_back(name);
    return *this;
}

Compare& Compare::online(bool on) {
    body_->online = on;
    return *this;
}

Compare& Compare::jobs(std::size_t count) {
    body_->settings.jobs = count;
    return *this;
}

Compare& Compare::on_warning(MessageHandler handler) {
    body_->settings.on_warning = std::move(handler);
    return *this;
}

Compare& Compare::on_progress(ProgressHandler handler) {
    body_->settings.on_progress = std::move(handler);
    return *this;
}

Report Compare::run() {
    if (body_->online && body_->profile == walkit::MaskProfile::exact) {
        throw UsageError("hint bits make running clusters differ, so exact() needs stopped ones");
    }
    Call call(body_->settings, Call::Access::reads);
    const walkit::ReportOptions& options = body_->options;
    walkit::FindingReport report;
    call.run([&] {
        walkit::WorkerPool pool(body_->settings.threads());
        if (body_->online) {
            const walkit::RecoveryOptions a = options_to_inspect(call, body_->a, true);
            const walkit::RecoveryOptions b = options_to_inspect(call, body_->b, true);
            report =
                compare_online(call.fs(), a.data_directory, b.data_directory, a.wal, options, pool);
            return;
        }
        // Each is read through its own view, so two backups of one repository stay apart.
        const StoppedCluster a(call, body_->a, options);
        const StoppedCluster b(call, body_->b, options);
        const walkit::StoredRelations in_a = a.list();
        const walkit::StoredRelations in_b = b.list();
        if (options.relations.empty()) {
            call.expect_reads(stored_bytes(in_a) + stored_bytes(in_b));
        }
        report = compare_relations(call.fs(), in_a, in_b, body_->profile, options, pool);
    });
    return published(report);
}

}  // namespace wal
