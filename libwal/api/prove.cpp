#include "libwal/api/call.h"
#include "libwal/api/report_content.h"
#include "libwal/api/source_bodies.h"
#include "libwal/api/wording.h"
#include "libwal/prove/proof.h"

namespace wal {
namespace {

ReportContent content_of(const walkit::Proof& proof) {
    using Outcome = walkit::ProofStep::Outcome;
    ReportContent content;
    const auto fail = [&](std::string_view step, std::string text) {
        content.findings.push_back({std::string(step), "failed_step", std::move(text)});
        ++content.finding_count;
    };
    for (const walkit::ProofStep* step : proof.steps()) {
        const std::string text = without_flags(step->summary);
        if (step->outcome == Outcome::failed) {
            fail(step->name, text);
            for (const std::string& detail : step->details) {
                fail(step->name, without_flags(detail));
            }
        } else {
            (step->outcome == Outcome::passed ? content.notes : content.unchecked)
                .push_back(fmt::format("{}: {}", step->name, text));
        }
    }
    if (proof.report) {
        content.add(*proof.report);
    }
    if (!proof.holds() && content.finding_count == 0) {
        fail(proof.check.name, without_flags(proof.check.summary));
    }
    content.summary = fmt::format("{}: {}", proof.holds() ? "proved" : "not proved",
                                  proof.holds() ? content.summary : content.findings.at(0).text);
    return content;
}

}  // namespace

struct Prove::Body {
    SourceSettings source;
    std::optional<std::chrono::seconds> max_age;
    RunSettings settings;
    std::optional<walkit::RecoverableSpan> span;
};

Prove::Prove(const Source& source) : body_(std::make_unique<Body>()) {
    body_->source = Bodies::of(source).settings;
}

Prove::Prove(Prove&& other) noexcept = default;
Prove& Prove::operator=(Prove&& other) noexcept = default;
Prove::~Prove() = default;

Prove& Prove::target(const Target& moment) {
    body_->source.options.target = Bodies::of(moment).target;
    return *this;
}

Prove& Prove::max_age(std::chrono::seconds age) {
    body_->max_age = age;
    return *this;
}

Prove& Prove::jobs(std::size_t count) {
    body_->settings.jobs = count;
    return *this;
}

Prove& Prove::memory(std::uint64_t bytes) {
    body_->settings.memory = bytes;
    return *this;
}

Prove& Prove::on_warning(MessageHandler handler) {
    body_->settings.on_warning = std::move(handler);
    return *this;
}

Prove& Prove::on_progress(ProgressHandler handler) {
    body_->settings.on_progress = std::move(handler);
    return *this;
}

Report Prove::run() {
    const SourceSettings& source = body_->source;
    body_->span.reset();
    require_sound(source.options.target);
    Call call(body_->settings, Call::Access::reads);
    walkit::Proof proof;
    call.run([&] {
        proof = prove_backup(call.fs(), {.recovery = call.prepare(source.options, source.mappings),
                                         .backup_choice = source.choice,
                                         .max_age = body_->max_age,
                                         .limit = most_listed_findings});
    });
    using Outcome = walkit::ProofStep::Outcome;
    if (proof.check.outcome == Outcome::passed && proof.manifest.outcome != Outcome::failed) {
        body_->span = proof.span;
    }
    return published(content_of(proof));
}

std::optional<Lsn> Prove::start_lsn() const noexcept {
    return body_->span ? std::optional(published(body_->span->first)) : std::nullopt;
}

std::optional<Lsn> Prove::end_lsn() const noexcept {
    return body_->span ? std::optional(published(body_->span->last)) : std::nullopt;
}

}  // namespace wal
