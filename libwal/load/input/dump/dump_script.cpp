#include "libwal/load/input/dump/dump_script.h"

#include <utility>

#include "heapfile/base/ascii.h"
#include "heapfile/base/error.h"
#include "heapfile/base/shell_word.h"
#include "libwal/load/input/dump/dump_statements.h"

namespace walkit {
namespace {

/// Room for a COPY of the most columns with the longest names. The rest of a statement is dropped.
constexpr std::size_t max_kept_statement = 256 << 10;
constexpr std::size_t max_dollar_tag = 70;

bool is_name_character(char character) {
    return is_letter(character) || is_digit(character) || character == '_' ||
           (character & 0x80) != 0;
}

class DumpScript final : public PgDump {
public:
    DumpScript(const std::string& path, DumpBytes bytes, const TextEncoding& encoding)
        : bytes_(std::move(bytes)), statements_(path, encoding) {
        if (bytes_.peek(3).starts_with("\xEF\xBB\xBF")) {
            bytes_.consume(3);
        }
    }

    std::vector<DumpedTable> listed_tables() const override { return {}; }

    std::optional<DumpedTable> next_table() override {
        if (unread_) {
            const std::unique_ptr<InputStream> rows = take_rows();
            for (ByteVector ignored(64 << 10); rows->read_next(ignored) != 0;) {
            }
        }
        while (read_statement()) {
            if (text_.starts_with("INSERT INTO ")) {
                statements_.refuse_inserts();
            }
            if (!text_.starts_with("COPY ")) {
                statements_.note(text_);
                continue;
            }
            unread_ = statements_.parse_copy(text_);
            has_rows_ = true;
            take_through("\n");
            return unread_;
        }
        if (awaits_closing_) {
            throw DataError(R"(the dump "{}" is cut short: it lacks pg_dump's closing comment)",
                            statements_.path());
        }
        return std::nullopt;
    }

    InputSource open_rows() override { return statements_.recoded(take_rows()); }
    const DumpExtras& extras() const override { return statements_.extras(); }

    std::string large_object_command(std::string_view database) const override {
        return fmt::format(
            R"(awk '/^-- (Data for )?Name: / {{ on = /Type: BLOB|Name: LARGE OBJECT/ }} on && !/^\\/')"
            " < {} | psql -d {}",
            bytes_.is_file() ? shell_word(statements_.path()) : "DECOMPRESSED_DUMP",
            shell_word(database));
    }

private:
    std::unique_ptr<InputStream> take_rows() {
        const std::string name = statements_.describe(unread_.value_or(DumpedTable()));
        unread_.reset();
        at_line_start_ = true;
        return open_copy_rows(bytes_, name);
    }

    void take(std::size_t count) {
        const std::string_view taken = bytes_.peek().substr(0, count);
        text_ += taken.substr(0, max_kept_statement - text_.size());
        bytes_.consume(taken.size());
    }

    /// False if the dump ends first.
    bool take_through(std::string_view end) {
        for (;;) {
            const std::string_view ahead = bytes_.peek(end.size());
            if (const std::size_t at = ahead.find(end); at != std::string_view::npos) {
                take(at + end.size());
                return true;
            }
            if (ahead.size() < end.size() || ahead.empty()) {
                take(ahead.size());
                return false;
            }
            take(ahead.size() - end.size() + 1);
        }
    }

    /// Puts the next statement that starts a line into text_. One that is indented lies inside a
    /// rule or a function's body.
    bool read_statement() {
        for (;;) {
            const std::string_view ahead = bytes_.peek(2);
            if (ahead.empty()) {
                return false;
            }
            text_.clear();
            if (is_space(ahead[0])) {
                at_line_start_ = ahead[0] == '\n';
                bytes_.consume(1);
            } else if (ahead.starts_with("--") || ahead[0] == '\\') {
                take_through("\n");
                at_line_start_ = true;
                note_line(trim(text_));
            } else {
                take_statement();
                if (std::exchange(at_line_start_, false)) {
                    return true;
                }
            }
        }
    }

    void note_line(std::string_view line) {
        if (line == "-- PostgreSQL database dump" ||
            line == "-- PostgreSQL database dump complete") {
            awaits_closing_ = !line.ends_with("complete");
        } else if (line.starts_with("\\connect ")) {
            if (has_rows_ && line != connection_) {
                throw DataError(R"("{}" holds several databases; dump each by itself)",
                                statements_.path());
            }
            connection_ = line;
        }
    }

    /// "$tag$", or nothing if `ahead` starts with some other dollar sign.
    static std::string find_dollar_quote(std::string_view ahead, char before) {
        std::size_t end = 1;
        while (end < ahead.size() && end < max_dollar_tag && is_name_character(ahead[end])) {
            ++end;
        }
        const bool opens = !is_name_character(before) && before != '$' && end < ahead.size() &&
                           ahead[end] == '$' && !is_digit(ahead[1]);
        return std::string(ahead.substr(0, opens ? end + 1 : 0));
    }

    void take_statement() {
        const std::uint64_t start = bytes_.position();
        for (char before = ' ';;) {
            const std::string_view ahead = bytes_.peek(max_dollar_tag + 1);
            if (ahead.empty()) {
                throw DataError(
                    R"("{}" is cut short or is no dump: the SQL that starts at byte {} never ends)",
                    statements_.path(), start);
            }
            const char character = ahead[0];
            // pg_dump doubles the quotes in strings, whatever it does to backslashes.
            std::string closing;
            if (character == '\'' || character == '"') {
                closing = character;
            } else if (character == '$') {
                closing = find_dollar_quote(ahead, before);
            } else if (ahead.starts_with("--")) {
                closing = "\n";
            }
            take(std::max<std::size_t>(closing.size(), 1));
            if (character == ';') {
                return;
            }
            before = closing.empty() || !take_through(closing) ? character : ' ';
        }
    }

    DumpBytes bytes_;
    DumpStatements statements_;
    std::string text_;
    std::optional<DumpedTable> unread_;
    std::string connection_;
    bool at_line_start_ = true;
    bool awaits_closing_ = false;
    bool has_rows_ = false;
};

}  // namespace

std::unique_ptr<PgDump> open_dump_script(const std::string& path, DumpBytes bytes,
                                         const TextEncoding& encoding) {
    return std::make_unique<DumpScript>(path, std::move(bytes), encoding);
}

}  // namespace walkit
