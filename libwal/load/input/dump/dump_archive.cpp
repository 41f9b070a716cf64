#include "libwal/load/input/dump/dump_archive.h"

#include <array>
#include <map>
#include <set>

#include "heapfile/base/error.h"
#include "heapfile/base/shell_word.h"
#include "heapfile/io/decompress.h"
#include "heapfile/io/files.h"
#include "libwal/load/input/dump/dump_statements.h"
#include "libwal/load/input/dump/dump_tar.h"

namespace walkit {
namespace {

/// The second number of an archive's version.
namespace archive_minor {
constexpr Byte oldest = 12;            // From PostgreSQL 9.0.
constexpr Byte access_methods = 14;    // From 12.
constexpr Byte compression_kind = 15;  // From 16.
constexpr Byte relation_kinds = 16;    // From 17.
constexpr Byte newest = 16;
}  // namespace archive_minor

constexpr Byte custom_format = 1;
constexpr Byte tar_format = 3;  // Also what toc.dat says.
constexpr Byte directory_format = 5;
constexpr Byte rows_block = 1;
constexpr Byte large_objects_block = 3;
constexpr Byte offset_is_unknown = 1;
constexpr Byte offset_is_known = 2;
/// Definitions may be of any length, and are cut here. Those that matter are far shorter.
constexpr std::size_t max_kept_text = 256 << 10;

/// A sign byte, then the magnitude, low byte first.
class ArchiveNumbers {
public:
    explicit ArchiveNumbers(DumpBytes& bytes) : bytes_(bytes) {}

    std::uint64_t take_unsigned(std::size_t size) {
        std::uint64_t value = 0;
        for (std::size_t at = 0; at < size; ++at) {
            value |= std::uint64_t{bytes_.take_byte()} << (8 * at);
        }
        return value;
    }
    std::int64_t take_integer() {
        const bool is_negative = bytes_.take_byte() != 0;
        const auto value = static_cast<std::int64_t>(take_unsigned(sizeof(std::int32_t)));
        return is_negative ? -value : value;
    }
    std::uint64_t take_length() {
        const std::int64_t length = take_integer();
        if (length < 0) {
            refuse("a length is negative");
        }
        return static_cast<std::uint64_t>(length);
    }
    /// A negative length stands for no text at all.
    std::optional<std::string> take_text() {
        const std::int64_t length = take_integer();
        if (length < 0) {
            return std::nullopt;
        }
        std::string text;
        const auto kept = std::min<std::size_t>(length, max_kept_text);
        while (text.size() < kept) {
            const std::string_view piece = bytes_.peek_at_most(kept - text.size());
            text += piece;
            bytes_.consume(piece.size());
        }
        bytes_.skip(length - kept);
        return text;
    }
    void skip_texts(int count) {
        for (; count > 0; --count) {
            take_text();
        }
    }
    [[noreturn]] void refuse(std::string_view cause) const {
        throw DataError(R"(the dump "{}" is damaged before byte {}: {})", bytes_.name(),
                        bytes_.position(), cause);
    }

private:
    DumpBytes& bytes_;
};

/// A block's content: pieces, each after its length, until an empty one.
class BlockStream final : public InputStream {
public:
    BlockStream(DumpBytes& bytes, std::string name) : bytes_(bytes), name_(std::move(name)) {}

    const std::string& path() const override { return name_; }

    std::size_t read_next(MutableBytes out) override {
        std::size_t filled = 0;
        while (filled < out.size() && has_more()) {
            const std::string_view piece =
                bytes_.peek_at_most(std::min<std::uint64_t>(left_, out.size() - filled));
            copy_bytes(out.data() + filled, as_bytes(piece));
            bytes_.consume(piece.size());
            left_ -= piece.size();
            filled += piece.size();
        }
        return filled;
    }

    void skip() {
        for (; has_more(); left_ = 0) {
            bytes_.skip(left_);
        }
    }

private:
    bool has_more() {
        if (left_ == 0 && !has_ended_) {
            left_ = ArchiveNumbers(bytes_).take_length();
            has_ended_ = left_ == 0;
        }
        return !has_ended_;
    }

    DumpBytes& bytes_;
    std::string name_;
    std::uint64_t left_ = 0;
    bool has_ended_ = false;
};

class DumpArchive final : public PgDump {
public:
    DumpArchive(FileSystem& fs, const std::string& path, DumpBytes bytes,
                const TextEncoding& encoding, std::unique_ptr<DumpTar> tar = nullptr)
        : fs_(fs),
          tar_(std::move(tar)),
          bytes_(std::move(bytes)),
          in_(bytes_),
          statements_(path, encoding) {
        read_header();
        for (std::uint64_t count = in_.take_length(); count > 0; --count) {
            read_entry();
        }
    }

    std::vector<DumpedTable> listed_tables() const override {
        std::vector<DumpedTable> tables;
        tables.reserve(waiting_.size());
        for (const auto& [id, entry] : waiting_) {
            tables.push_back(entry.table);
        }
        return tables;
    }

    std::optional<DumpedTable> next_table() override {
        if (waiting_.empty()) {
            read_rest();
            return std::nullopt;
        }
        const auto next = waiting_.find(is_custom_ ? find_next_block()
                                        : tar_     ? find_next_member()
                                                   : waiting_.begin()->first);
        current_ = std::move(next->second);
        waiting_.erase(next);
        return current_.table;
    }

    InputSource open_rows() override {
        const std::string name = statements_.describe(current_.table);
        is_in_block_ = false;
        return statements_.recoded(open_copy_rows(
            is_custom_ ? open_decompressed(std::make_unique<BlockStream>(bytes_, name), codec_)
                       : open_table_file(name),
            name));
    }

    const DumpExtras& extras() const override { return statements_.extras(); }

    std::string large_object_command(std::string_view database) const override {
        return fmt::format(
            "pg_restore -l {0} | grep -E '^[0-9]+; [0-9]+ [0-9]+ (BLOB|[A-Z ]+ - LARGE OBJECT)' | "
            "pg_restore -L /dev/stdin -d {1} {0}",
            (tar_ ? !tar_->is_compressed() : bytes_.is_file()) ? shell_word(statements_.path())
                                                               : "DECOMPRESSED_DUMP",
            shell_word(database));
    }

private:
    struct Entry {
        DumpedTable table;
        std::string file;
    };

    void read_header() {
        if (!bytes_.peek(5).starts_with("PGDMP")) {
            throw DataError(R"("{}" is not an archive of pg_dump's)", bytes_.name());
        }
        bytes_.consume(5);
        const Byte major = bytes_.take_byte();
        minor_ = bytes_.take_byte();
        if (major != 1 || minor_ < archive_minor::oldest || minor_ > archive_minor::newest) {
            throw DataError(
                R"("{}" has the archive version {}.{}, and walload reads 1.{} to 1.{}; pipe it )"
                "through pg_restore -a -f -",
                bytes_.name(), major, minor_, archive_minor::oldest, archive_minor::newest);
        }
        bytes_.skip(1);
        const Byte integer_size = bytes_.take_byte();
        offset_size_ = bytes_.take_byte();
        if (integer_size != sizeof(std::int32_t) || offset_size_ > sizeof(std::uint64_t)) {
            in_.refuse("its numbers have an impossible size");
        }
        const Byte format = bytes_.take_byte();
        is_custom_ = format == custom_format;
        if (!is_custom_ && format != tar_format && format != directory_format) {
            in_.refuse("its format is unknown");
        }
        if (!is_custom_ && bytes_.name() == statements_.path()) {
            throw DataError(R"("{}" is a part of a dump; name its folder)", bytes_.name());
        }
        read_compression();
        constexpr int fields_of_a_date = 7;
        for (int field = 0; field < fields_of_a_date; ++field) {
            in_.take_integer();
        }
        in_.skip_texts(3);  // The database, and the releases of the server and of pg_dump.
    }

    void read_compression() {
        static constexpr std::array codecs{Codec::none, Codec::zlib, Codec::lz4, Codec::zstd};
        if (minor_ < archive_minor::compression_kind) {
            codec_ = in_.take_integer() == 0 ? Codec::none : Codec::zlib;
        } else if (const Byte kind = bytes_.take_byte(); kind < codecs.size()) {
            codec_ = codecs.at(kind);
        } else {
            in_.refuse("its compression is unknown");
        }
    }

    void read_entry() {
        const std::int64_t id = in_.take_integer();
        const bool has_data = in_.take_integer() != 0;
        in_.skip_texts(3);  // Two oids and a name.
        const std::string kind = in_.take_text().value_or("");
        in_.take_integer();  // The section.
        const std::string definition = in_.take_text().value_or("");
        in_.skip_texts(1);  // How to drop it.
        const std::string copy = in_.take_text().value_or("");
        in_.skip_texts(minor_ >= archive_minor::access_methods ? 3 : 2);  // Where it belongs.
        if (minor_ >= archive_minor::relation_kinds) {
            in_.take_integer();
        }
        in_.skip_texts(2);         // The owner, and whether rows have oids.
        while (in_.take_text()) {  // What it depends on.
        }
        std::string file;
        if (is_custom_) {
            read_offset();
        } else {
            file = in_.take_text().value_or("");
        }

        if (kind == "TABLE DATA" && has_data) {
            if (copy.empty()) {
                statements_.refuse_inserts();
            }
            if (!waiting_.emplace(id, Entry{statements_.parse_copy(copy), file}).second) {
                in_.refuse("two entries have one number");
            }
        } else if (kind.starts_with("BLOB")) {
            statements_.note_large_objects();
        } else if (kind == "ENCODING" || kind == "SEQUENCE SET" ||
                   kind == "MATERIALIZED VIEW DATA") {
            statements_.note(definition);
        }
    }

    void read_offset() {
        const Byte state = bytes_.take_byte();
        const std::uint64_t offset = in_.take_unsigned(offset_size_);
        // pg_dump cannot fill them in when it writes to a pipe.
        knows_offsets_ = knows_offsets_ && state != offset_is_unknown;
        if (state == offset_is_known) {
            block_offsets_.insert(offset);
        }
    }

    /// Returns the number of an entry that is waiting, and stands at its rows.
    std::int64_t find_next_block() {
        if (is_in_block_) {
            skip_block(rows_block);
        }
        for (;;) {
            const Byte kind = bytes_.take_byte();
            const std::int64_t id = in_.take_integer();
            if (kind == rows_block && waiting_.contains(id)) {
                is_in_block_ = true;
                return id;
            }
            if (kind != large_objects_block) {
                in_.refuse("a block is not in the table of contents");
            }
            skip_block(kind);
        }
    }

    void skip_block(Byte kind) {
        const auto next = block_offsets_.lower_bound(bytes_.position());
        if (knows_offsets_ && next != block_offsets_.end()) {
            bytes_.skip(*next - bytes_.position());
        } else if (kind == rows_block) {
            BlockStream(bytes_, "").skip();
        } else {
            while (in_.take_integer() != 0) {
                BlockStream(bytes_, "").skip();
            }
        }
    }

    /// The same in a tar file.
    std::int64_t find_next_member() {
        while (const std::optional<std::string> name = tar_->next_member()) {
            for (const auto& [id, entry] : waiting_) {
                if (entry.file == *name) {
                    return id;
                }
            }
        }
        const Entry& lacking = waiting_.begin()->second;
        throw DataError(R"({}: their file "{}" is missing)", statements_.describe(lacking.table),
                        lacking.file);
    }

    /// If the dump is compressed as a whole, the checksum of its rows comes at the very end.
    void read_rest() {
        if (tar_) {
            while (tar_->next_member()) {
            }
        } else if (!bytes_.is_file()) {
            while (!bytes_.peek().empty()) {
                bytes_.consume(bytes_.peek().size());
            }
        }
    }

    std::unique_ptr<InputStream> open_table_file(const std::string& name) const {
        if (tar_) {
            return tar_->open_member();
        }
        if (current_.file.empty() || current_.file.find('/') != std::string::npos) {
            throw DataError("{}: toc.dat names no file for them in its own folder", name);
        }
        const std::string stem = join_path(statements_.path(), current_.file);
        for (const char* suffix : {"", ".gz", ".lz4", ".zst"}) {
            if (std::unique_ptr<File> file = fs_.try_open(stem + suffix, OpenMode::read)) {
                return open_decompressed(std::move(file));
            }
        }
        throw DataError(R"({}: their file "{}" is missing)", name, stem);
    }

    FileSystem& fs_;
    std::unique_ptr<DumpTar> tar_;  ///< Null in the other formats.
    DumpBytes bytes_;
    ArchiveNumbers in_;
    DumpStatements statements_;
    Byte minor_ = 0;
    Byte offset_size_ = 0;
    bool is_custom_ = false;
    Codec codec_ = Codec::none;
    std::map<std::int64_t, Entry> waiting_;
    Entry current_;
    std::set<std::uint64_t> block_offsets_;
    bool knows_offsets_ = true;
    bool is_in_block_ = false;  ///< Its rows were announced and not opened.
};

}  // namespace

std::unique_ptr<PgDump> open_dump_archive(FileSystem& fs, const std::string& path, DumpBytes bytes,
                                          const TextEncoding& encoding) {
    return std::make_unique<DumpArchive>(fs, path, std::move(bytes), encoding);
}

std::unique_ptr<PgDump> open_tar_dump(FileSystem& fs, const std::string& path,
                                      const TextEncoding& encoding) {
    auto tar = std::make_unique<DumpTar>(fs.open(path, OpenMode::read));
    tar->next_member();
    DumpBytes contents(InputSource{.stream = tar->open_member()});
    return std::make_unique<DumpArchive>(fs, path, std::move(contents), encoding, std::move(tar));
}

}  // namespace walkit
