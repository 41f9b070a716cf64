#include "libwal/api/boundary.h"
#include "libwal/api/report_content.h"
#include "libwal/api/wording.h"

namespace wal {

struct Finding::Body {
    FindingContent content;
};

struct Report::Body {
    ReportContent content;  ///< Its findings have moved to `bodies`.
    std::vector<BodyOf<Finding>> bodies;
    std::vector<Finding> views;
};

void ReportContent::add(const walkit::FindingReport& report) {
    finding_count += report.finding_count();
    summary = report.verdict();
    for (const std::string& text : report.unchecked) {
        unchecked.push_back(without_flags(text));
    }
    for (const std::string& text : report.notes) {
        notes.push_back(without_flags(text));
    }
    for (const walkit::Subject& subject : report.subjects) {
        for (const walkit::Finding& finding : subject.findings.listed) {
            FindingContent& added = findings.emplace_back(
                FindingContent{subject.name, problem_name(finding.problem), to_string(finding)});
            if (subject.locator) {
                added.relation = published(*subject.locator);
                added.fork = static_cast<Fork>(finding.fork);
            }
            if (finding.problem != walkit::Problem::differs) {
                added.text = without_flags(added.text);  // It may quote an error.
            }
            if (finding.block) {
                added.block = raw(*finding.block);
            }
        }
    }
}

Report published(ReportContent content) {
    auto body = std::make_unique<BodyOf<Report>>();
    content.findings.resize(std::min(content.findings.size(), most_listed_findings));
    body->bodies.reserve(content.findings.size());  // The views point into it.
    body->views.reserve(content.findings.size());
    for (FindingContent& finding : content.findings) {
        body->bodies.push_back({std::move(finding)});
        body->views.push_back(Bodies::make<Finding>(&body->bodies.back()));
    }
    content.findings = {};
    body->content = std::move(content);
    return Bodies::make<Report>(std::move(body));
}

Report published(const walkit::FindingReport& report) {
    ReportContent content;
    content.add(report);
    return published(std::move(content));
}

std::string_view Finding::subject() const noexcept {
    return body_->content.subject;
}

std::string_view Finding::problem() const noexcept {
    return body_->content.problem;
}

std::string_view Finding::text() const noexcept {
    return body_->content.text;
}

std::optional<Relation> Finding::relation() const noexcept {
    return body_->content.relation;
}

std::optional<Fork> Finding::fork() const noexcept {
    return body_->content.fork;
}

std::optional<std::uint32_t> Finding::block() const noexcept {
    return body_->content.block;
}

Report::Report(std::unique_ptr<Body> body) : body_(std::move(body)) {}
Report::Report(Report&& other) noexcept = default;
Report& Report::operator=(Report&& other) noexcept = default;
Report::~Report() = default;

std::uint64_t Report::finding_count() const noexcept {
    return body_->content.finding_count;
}

std::span<const Finding> Report::findings() const noexcept {
    return body_->views;
}

std::span<const std::string> Report::unchecked() const noexcept {
    return body_->content.unchecked;
}

std::span<const std::string> Report::notes() const noexcept {
    return body_->content.notes;
}

std::string_view Report::summary() const noexcept {
    return body_->content.summary;
}

}  // namespace wal
