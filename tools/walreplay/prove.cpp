#include "tools/walreplay/prove.h"

#include <charconv>
#include <mutex>

#include "heapfile/base/ascii.h"
#include "heapfile/base/json_writer.h"
#include "heapfile/base/timestamp.h"
#include "heapfile/io/console.h"
#include "heapfile/io/files.h"
#include "libwal/prove/proof.h"
#include "tools/common/messages.h"
#include "tools/common/report_output.h"
#include "tools/common/shard.h"
#include "tools/common/source_options.h"
#include "tools/common/wal_options.h"

namespace walkit {
namespace {

constexpr std::size_t listed_in_text = 100;
constexpr std::size_t listed_in_json = 100'000;

/// "90s", "1h 30min", "2 days".
std::chrono::seconds parse_age(const std::string& text) {
    constexpr std::array<std::pair<std::string_view, std::int64_t>, 5> units{
        {{"seconds", 1}, {"minutes", 60}, {"hours", 3600}, {"days", 86400}, {"weeks", 604800}}};
    const std::string lower = to_lower(text);
    std::int64_t total = 0;
    std::string_view rest = trim(lower);
    do {
        std::uint32_t count = 0;
        const auto [end, error] = std::from_chars(rest.data(), rest.data() + rest.size(), count);
        rest = trim(rest.substr(end - rest.data()));
        const std::string_view name = rest.substr(0, rest.find_first_of("0123456789 "));
        const auto unit = std::ranges::find_if(
            units, [&](const auto& known) { return known.first.starts_with(name); });
        if (error != std::errc() || name.empty() || unit == units.end() || total > INT32_MAX) {
            throw UsageError(R"(--max-age takes a time such as 90s, 15min, 1h30m or 2d, not "{}")",
                             text);
        }
        total += count * unit->second;
        rest = trim(rest.substr(name.size()));
    } while (!rest.empty());
    return std::chrono::seconds(total);
}

class ProofOutput {
public:
    ProofOutput(const CommandLine& line, FileSystem& fs)
        : line_(line), fs_(fs), backup_(line.required("pgdata")), shard_(read_shard(line)) {
        if (const std::optional<std::string> path = line.value("metrics")) {
            const std::optional<FileStatus> old = fs.status(*path, Links::follow);
            if (!fs.exists(parent_path(*path)) || (old && old->kind != FileKind::regular)) {
                throw UsageError(R"(--metrics needs a file to write, and "{}" cannot be one)",
                                 *path);
            }
        }
    }

    const std::optional<Shard>& shard() const { return shard_; }

    void warn(const std::string& text) {
        const std::scoped_lock lock(mutex_);
        warnings_.push_back(text);
        tell("walreplay", "warning: " + text);
    }

    /// `proof` is null after trouble, which `message` then names.
    ExitStatus finish(const Proof* proof, std::string_view message = "") const {
        const ExitStatus status = proof == nullptr ? ExitStatus::trouble
                                  : proof->holds() ? ExitStatus::fine
                                                   : ExitStatus::finding;
        // Stdout may be a pipe that closes early, so the file comes first.
        if (const std::optional<std::string> path = line_.value("metrics")) {
            replace_file(fs_, *path, as_bytes(metrics(proof, status)));
        }
        TextBuffer out;
        if (line_.has("json")) {
            put_json(proof, status, message, out);
        } else if (proof != nullptr) {
            put_text(*proof, out);
        }
        write_stdout(out.view());
        return status;
    }

private:
    double seconds() const {
        return std::chrono::duration<double>(std::chrono::steady_clock::now() - started_).count();
    }
    std::optional<std::string> shard_text() const {
        return shard_ ? std::optional(fmt::format("{}/{}", shard_->index + 1, shard_->count))
                      : std::nullopt;
    }

    void put_text(const Proof& proof, TextBuffer& out) const {
        constexpr std::array<std::string_view, 3> words{"not checked", "ok", "FAILED"};
        std::string failed;
        for (const ProofStep* step : proof.steps()) {
            out.format("{:<9} {:<12} {}\n", step->name, words.at(raw(step->outcome)),
                       printable(step->summary));
            for (const std::string& detail : step->details) {
                out.put("  ", printable(detail), '\n');
            }
            if (step->outcome == ProofStep::Outcome::failed) {
                failed += fmt::format("{}{}", failed.empty() ? "" : ", ", step->name);
            }
        }
        if (proof.report && proof.report->finding_count() != 0) {
            out.put('\n');
            write_text(*proof.report, listed_in_text, out);
        } else if (proof.report) {
            for (const std::string& reason : proof.report->unchecked) {
                out.put("not checked: ", printable(reason), '\n');
            }
        }
        out.put('\n');
        if (proof.span && proof.check.outcome == ProofStep::Outcome::passed) {
            out.put("recoverable from ", proof.span->first_time, " (", proof.span->first, ") to ",
                    proof.span->last_time, " (", proof.span->last, ")\n");
        }
        const std::string subject =
            printable(backup_) +
            (proof.backup_name ? ", backup " + printable(*proof.backup_name) : "") +
            (shard_ ? fmt::format(", shard {}", shard_text().value()) : "");
        if (proof.holds()) {
            out.format("proved: {}, in {:.1f} s\n", subject, seconds());
        } else {
            out.format("NOT PROVED: {} (failed: {})\n", subject, failed);
        }
    }

    void put_json(const Proof* proof, ExitStatus status, std::string_view message,
                  TextBuffer& out) const {
        constexpr std::array<std::string_view, 3> outcomes{"proved", "not_proved", "failed"};
        {
            JsonWriter json(out);
            json.begin_object();
            json.field("type", "proof");
            json.field("outcome", outcomes.at(static_cast<std::size_t>(status)));
            json.field("backup", backup_);
            json.field("shard", shard_text());
            if (proof == nullptr) {
                json.field("error", message);
            } else {
                put_json_fields(*proof, json);
            }
            json.array("warnings", warnings_);
            json.field("seconds", seconds());
            json.end_object();
        }
        if (proof != nullptr && proof->report) {
            write_json(*proof->report, out);
        }
    }

    static void put_json_fields(const Proof& proof, JsonWriter& json) {
        json.field("backup_name", proof.backup_name);
        for (const ProofStep* step : proof.steps()) {
            json.begin_object(step->name);
            json.field("outcome", outcome_name(step->outcome));
            json.field("message", step->summary);
            json.array("details", step->details);
            if (step == &proof.manifest && step->outcome != ProofStep::Outcome::not_checked) {
                json.field("files", proof.files_verified);
                json.field("bytes", proof.bytes_verified);
            } else if (step == &proof.wal && proof.replayed) {
                json.field("start_lsn", proof.replayed->start);
                json.field("end_lsn", proof.replayed->reach.end);
                json.field("timeline", proof.replayed->timeline);
                json.field("records", proof.replayed->reach.records);
                json.field("last_commit_time", proof.replayed->reach.last_commit_time);
            }
            json.end_object();
        }
        if (!proof.span) {
            json.field("recoverable", std::nullopt);
            return;
        }
        json.begin_object("recoverable");
        json.field("first_lsn", proof.span->first);
        json.field("last_lsn", proof.span->last);
        json.field("first_time", proof.span->first_time);
        json.field("last_time", proof.span->last_time);
        json.end_object();
    }

    static std::string label_value(std::string_view text) {
        std::string value;
        for (const char character : valid_utf8(text)) {
            value += character == '"' || character == '\\' || character == '\n' ? "\\" : "";
            value += character == '\n' ? 'n' : character;
        }
        return value;
    }

    /// A figure that is not known is left out.
    std::string metrics(const Proof* proof, ExitStatus status) const {
        const std::string labels =
            fmt::format(R"(backup="{}"{})", label_value(backup_),
                        shard_ ? fmt::format(R"(,shard="{}")", shard_text().value()) : "");
        std::string text;
        const auto declare = [&](std::string_view name, std::string_view help) {
            text += fmt::format("# HELP walkit_prove_{0} {1}\n# TYPE walkit_prove_{0} gauge\n",
                                name, help);
        };
        const auto gauge = [&](std::string_view name, std::string_view help, auto value) {
            declare(name, help);
            text += fmt::format("walkit_prove_{}{{{}}} {}\n", name, labels, value);
        };
        gauge("status", "The exit status: 0 proved, 1 not proved, 2 trouble.",
              static_cast<int>(status));
        gauge("run_timestamp_seconds", "When the run ended.", to_unix_seconds(current_time()));
        gauge("duration_seconds", "How long the run took.", seconds());
        if (proof == nullptr) {
            return text;
        }
        declare("step_passed", "Whether a step that was taken passed.");
        for (const ProofStep* step : proof->steps()) {
            if (step->outcome != ProofStep::Outcome::not_checked) {
                text +=
                    fmt::format("walkit_prove_step_passed{{{},step=\"{}\"}} {}\n", labels,
                                step->name, step->outcome == ProofStep::Outcome::passed ? 1 : 0);
            }
        }
        if (proof->span) {
            gauge("recoverable_from_timestamp_seconds", "The earliest time that can be recovered.",
                  to_unix_seconds(proof->span->first_time));
            gauge("recoverable_to_timestamp_seconds", "The latest time that can be recovered.",
                  to_unix_seconds(proof->span->last_time));
        }
        if (proof->report) {
            gauge("findings", "What the check found.", proof->report->finding_count());
            gauge("checked_pages", "The pages that the check read.", proof->report->pages_read);
            gauge("unchecked", "The things that the check could not judge.",
                  proof->report->unchecked.size());
        }
        return text;
    }

    const CommandLine& line_;
    FileSystem& fs_;
    std::string backup_;
    std::optional<Shard> shard_;
    std::chrono::steady_clock::time_point started_ = std::chrono::steady_clock::now();
    std::mutex mutex_;
    std::vector<std::string> warnings_;
};

}  // namespace

void refuse_proof_options(const CommandLine& line) {
    for (const Option& option : {max_age_option, metrics_option, shard_option}) {
        if (line.has(option.name)) {
            throw UsageError("--{} needs --prove", option.name);
        }
    }
}

ExitStatus run_proof(const CommandLine& line, FileSystem& fs, RecoveryOptions recovery) {
    for (const std::string_view other :
         {"promote", "finish", "relation", "block", "output", "dry-run", "check-images", "list"}) {
        line.require_at_most_one({"prove", other});
    }
    ProofOutput output(line, fs);
    ProofRequest request{.recovery = std::move(recovery),
                         .backup_choice = backup_choice_from(line),
                         .limit = line.has("json") ? listed_in_json : listed_in_text};
    request.recovery.warn = [&](const std::string& text) { output.warn(text); };
    request.recovery.wal.warn = once_each(request.recovery.warn);
    if (const std::optional<Shard> shard = output.shard()) {
        request.owns = [part = *shard](std::uint64_t number) { return part.owns(number); };
    }
    std::optional<Proof> proof;
    try {
        if (const std::optional<std::string> age = line.value("max-age")) {
            request.max_age = parse_age(*age);
        }
        proof = prove_backup(fs, std::move(request));
    } catch (const std::exception& error) {
        // An earlier run's metrics must not go on saying that all is well.
        output.finish(nullptr, error.what());
        throw;
    }
    return output.finish(&*proof);
}

}  // namespace walkit
