// Calls the settings of the public API that no example does, for tests/oracle/test_api_jobs.py:
//     api_driver JOB [SETTING=VALUE]...
#include <wal/wal.h>

#include <iostream>
#include <map>

namespace {

std::multimap<std::string, std::string> settings;

template <class Apply>
void with(const std::string& name, const Apply& apply) {
    for (auto [setting, last] = settings.equal_range(name); setting != last; ++setting) {
        apply(setting->second);
    }
}

std::string value_of(const std::string& name) {
    const auto found = settings.find(name);
    return found == settings.end() ? "" : found->second;
}

std::chrono::system_clock::time_point time_of(const std::string& microseconds) {
    return std::chrono::system_clock::time_point(
        std::chrono::microseconds(std::stoll(microseconds)));
}

wal::Archive archive() {
    wal::Archive made;
    with("wal", [&](const std::string& path) { made.path(path); });
    with("restore", [&](const std::string& command) { made.restore_command(command); });
    made.on_warning([](std::string_view text) { std::cerr << "warning: " << text << '\n'; });
    return made;
}

wal::Source source(const std::string& name = "source") {
    wal::Source made(value_of(name));
    with("stanza", [&](const std::string& stanza) { made.stanza(stanza); });
    with("map", [&](const std::string& from) { made.map_tablespace(from, value_of("to")); });
    with("timeline", [&](const std::string& text) {
        made.target_timeline(static_cast<std::uint32_t>(std::stoul(text)));
    });
    with(name + "_backup", [&](const std::string& backup) { made.backup(backup); });
    made.archive(archive());
    return made;
}

wal::Target target() {
    wal::Target made;
    with("lsn", [&](const std::string& text) { made.lsn(wal::parse_lsn(text)); });
    with("time", [&](const std::string& text) { made.time(time_of(text)); });
    with("name", [&](const std::string& text) { made.name(text); });
    return made;
}

int changes_seen = 0;

/// Cancels at the report that "cancel" numbers, or once "enough" changes have come.
bool go_on(const wal::Progress& progress) {
    static int reports = 0;
    std::cerr << "progress " << static_cast<int>(progress.step) << ' ' << progress.done << ' '
              << progress.total << '\n';
    return std::to_string(++reports) != value_of("cancel") &&
           std::to_string(changes_seen) != value_of("enough");
}

void print(const wal::Row& row) {
    if (!row.is_complete()) {
        row.value(0);  // It throws, also for a row with no known columns.
    }
    for (std::size_t column = 0; column < row.size(); ++column) {
        std::cout << (column == 0 ? "" : "|") << row.value(row.name(column)).value_or("NULL");
    }
    std::cout << std::endl;
}

void print(const wal::Report& report) {
    for (const std::string& part : report.unchecked()) {
        std::cerr << "unchecked: " << part << '\n';
    }
    for (const wal::Finding& finding : report.findings()) {
        std::cout << finding.problem() << ' ' << finding.subject();
        if (finding.block()) {
            std::cout << ' ' << finding.relation().value().filenode << ' '
                      << static_cast<int>(finding.fork().value()) << ' ' << finding.block().value();
        }
        std::cout << '\n';
    }
}

void run_rows() {
    wal::Rows rows(source(), "postgres", value_of("table"));
    std::vector<std::string> columns;
    with("column", [&](const std::string& name) { columns.push_back(name); });
    rows.target(target()).columns(columns).jobs(3).memory(16 << 20).on_progress(go_on);
    rows.run([](const wal::Row& row) {
        with("throw", [](const std::string& text) { throw std::domain_error(text); });
        print(row);
    });
}

void run_changes() {
    wal::Changes changes(source());
    changes.database("postgres").follow(settings.contains("enough")).on_progress(go_on);
    with("table", [&](const std::string& name) { changes.table(name); });
    with("xid",
         [&](const std::string& text) { changes.xid(static_cast<wal::Xid>(std::stoul(text))); });
    with("start", [&](const std::string& text) { changes.start(wal::parse_lsn(text)); });
    with("end", [&](const std::string& text) { changes.end(wal::parse_lsn(text)); });
    with("since", [&](const std::string& text) { changes.since(time_of(text)); });
    with("until", [&](const std::string& text) { changes.until(time_of(text)); });
    changes.run([](const wal::Change& change) {
        ++changes_seen;
        std::cout << change.commit_time().time_since_epoch().count() << ' ';
        print(*(change.old_row() != nullptr ? change.old_row() : change.new_row()));
    });
    std::cerr << "end " << to_string(changes.end_lsn()) << '\n';
}

void run(std::string_view job) {
    if (job == "rows") {
        run_rows();
    } else if (job == "changes") {
        run_changes();
    } else if (job == "read") {
        wal::Reader reader(archive(), wal::parse_lsn(value_of("start")));
        while (const wal::Record* record = reader.next()) {
            std::cout << record->text() << '\n';
        }
    } else if (job == "check") {
        wal::Check check(source());
        with("relation", [&](const std::string& name) { check.relation(name); });
        check.quick(settings.contains("quick"));
        print(check.online(settings.contains("online")).on_progress(go_on).run());
    } else if (job == "compare") {
        wal::Compare compare(source(), source("other"));
        with("relation", [&](const std::string& name) { compare.relation(name); });
        compare.online(settings.contains("online"));
        print(compare.exact(settings.contains("exact")).on_progress(go_on).run());
    } else if (job == "prove") {
        wal::Prove prove(source());
        with("max_age", [&](const std::string& text) {
            prove.max_age(std::chrono::seconds(std::stoi(text)));
        });
        print(prove.target(target()).on_progress(go_on).run());
        std::cerr << "end " << to_string(prove.end_lsn().value_or(wal::Lsn{})) << '\n';
    } else {
        wal::Replay replay(value_of("source"));
        replay.archive(wal::Archive().path(value_of("wal"))).sync(false).on_progress(go_on).run();
    }
}

int fail(std::string_view kind, const std::exception& error) {
    std::cerr << kind << ": " << error.what() << '\n';
    return 2;
}

}  // namespace

int main(int argc, char** argv) try {
    for (int index = 2; index < argc; ++index) {
        const std::string word = argv[index];
        settings.emplace(word.substr(0, word.find('=')), word.substr(word.find('=') + 1));
    }
    run(argc > 1 ? argv[1] : "");
    return 0;
} catch (const wal::DamageError& error) {
    return fail("DamageError", error);
} catch (const wal::IoError& error) {
    return fail("IoError", error);
} catch (const wal::UsageError& error) {
    return fail("UsageError", error);
} catch (const wal::Cancelled& error) {
    return fail("Cancelled", error);
} catch (const wal::Error& error) {
    return fail("Error", error);
} catch (const std::exception& error) {
    return fail("other", error);
}
