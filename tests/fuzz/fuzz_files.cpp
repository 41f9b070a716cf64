#include <algorithm>

#include "heapfile/base/crc32c.h"
#include "heapfile/base/pglz.h"
#include "heapfile/base/timestamp.h"
#include "heapfile/catalog/catalog_file.h"
#include "heapfile/catalog/qualified_name.h"
#include "heapfile/catalog/row_values.h"
#include "heapfile/cluster/backup_label.h"
#include "heapfile/cluster/relation_map.h"
#include "heapfile/cluster/replication_origins.h"
#include "heapfile/cluster/status/two_phase.h"
#include "heapfile/types/time/typed_time.h"
#include "libwal/load/target/scratch_cluster.h"
#include "libwal/load/target/server_settings.h"
#include "libwal/log/timeline.h"
#include "tests/fuzz/targets.h"

namespace walkit {
namespace {

void parse_control(Bytes bytes, PgVersion version) {
    ByteVector file(bytes.begin(), bytes.end());
    if (const std::size_t crc_at = version >= PgVersion::v18 ? 292 : 288; file.size() >= 296) {
        store(&file[crc_at], crc32c(bytes.first(crc_at)));
    }
    ControlFile::decode(file).encode();
}

void parse_history(Bytes bytes, PgVersion /*version*/) {
    TimelineHistory::parse(TimelineId{9}, as_text(bytes)).timeline_at(Lsn{1 << 24});
}

void parse_backup_files(Bytes bytes, PgVersion version) {
    attempt([&] { BackupLabel::parse(as_text(bytes)); });
    parse_tablespace_map(as_text(bytes), version);
}

void parse_relation_map(Bytes bytes, PgVersion version) {
    RelationMap::decode(seal_relation_map(bytes, version), version);
}

void parse_prepared_state(Bytes bytes, PgVersion version) {
    PreparedState::decode(bytes, version);
}

void parse_origins(Bytes bytes, PgVersion version) {
    ByteVector file(bytes.begin(), bytes.end());
    append_value(file, crc32c(bytes));
    MemoryFileSystem fs;
    fs.put("/data/pg_logical/replorigin_checkpoint", file);
    ReplicationOrigins(make_empty_cluster(fs, version)).advance(1, Lsn{1});
}

void parse_configuration(Bytes bytes, PgVersion version) {
    MemoryFileSystem fs;
    fs.put("/data/postgresql.conf", bytes);
    fs.put("/data/postmaster.opts", bytes);
    read_configured_settings(make_empty_cluster(fs, version));
}

/// Each tuple is taken for a row of every catalog, and cut up by the columns met before it.
void parse_catalog_page(Bytes bytes, PgVersion version) {
    const auto buffer = std::make_unique<PageBuffer>();
    buffer->page().write(0, bytes.first(std::min(bytes.size(), page_size)));
    std::vector<ColumnRow> columns;
    visit_tuples(buffer->page(), BlockNumber{}, [&](TupleView tuple, ItemPointer /*address*/) {
        attempt([&] { DatabaseRow::decode(tuple, version); });
        attempt([&] { NamespaceRow::decode(tuple, version); });
        attempt([&] { ClassRow::decode(tuple, version); });
        attempt([&] { columns.push_back(ColumnRow::decode(tuple, version)); });
        attempt([&] {
            const RowValues values(tuple, columns);
            for (const ColumnRow& column : columns) {
                attempt([&] { values.get_name(column.name); });
                attempt([&] { values.get_text_array(column.name); });
            }
        });
    });
}

void parse_pglz(Bytes bytes, PgVersion /*version*/) {
    Cursor in(bytes);
    ByteVector out(in.read<std::uint16_t>());
    pglz_decompress(in.read_rest(), out);
}

void parse_typed_text(Bytes bytes, PgVersion /*version*/) {
    const std::string_view text = as_text(bytes);
    parse_lsn(text);
    parse_locator(text);
    parse_relation_file_name(text);
    require(printable(text).find('\x1b') == std::string::npos, "no escape reaches a terminal");
    attempt([&] { to_string(parse_time(text)); });
    attempt([&] { NamePattern(text).matches({"shop", "public", "t"}); });
    attempt([&] { define_scratch_table(text, PgVersion::newest); });
}

}  // namespace

void fuzz_files(Cursor in) {
    // Kept inputs name a parser by its place here.
    static constexpr std::array parsers{
        parse_control,        parse_history,   parse_backup_files,  parse_relation_map,
        parse_prepared_state, parse_origins,   parse_configuration, parse_catalog_page,
        parse_pglz,           parse_typed_text};
    const PgVersion version = read_version(in);
    const auto parser = parsers.at(in.read<Byte>() % parsers.size());
    parser(in.read_rest(), version);
}

}  // namespace walkit
