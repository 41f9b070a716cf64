#include "libwal/load/encode/chunk_parser.h"
#include "libwal/load/input/chunk_reader.h"
#include "libwal/load/target/scratch_cluster.h"
#include "tests/fuzz/targets.h"

namespace walkit {
namespace {

/// Kept inputs name a type by its place here.
constexpr std::array<std::string_view, 18> type_names{
    "smallint", "int",          "bigint",    "boolean",      "real",        "float8",
    "numeric",  "numeric(8,2)", "text",      "varchar(5)",   "char(3)",     "bytea",
    "uuid",     "date",         "timestamp", "timestamp(2)", "timestamptz", "char(3000)"};

void parse_copy_data(Bytes data, unsigned options, std::string_view type, const InputRules& rules) {
    TargetTable table = define_scratch_table(fmt::format("a {}, b text", type), rules.version);
    const Relation toast_table{.row = {.oid = first_user_oid}};
    table.toast = {&toast_table};
    const bool csv = (options & 1) != 0;
    const CopyFormat format(
        {.csv = csv,
         .header = (options & 2) != 0,
         .escape = csv && (options & 4) != 0 ? std::optional('\\') : std::nullopt,
         .never_quotes = csv && (options & 20) == 16,
         .may_be_csv = !csv && (options & 16) != 0});
    MemoryFileSystem fs;
    fs.put("/rows", data);
    const TextEncoding from =
        (options & 8) != 0 ? find_encoding("LATIN1").value_or(utf8_encoding) : utf8_encoding;
    // Small chunks, so that short inputs cross their edges.
    ChunkReader reader(open_input(fs, "/rows", from, utf8_encoding), format, utf8_encoding);
    reader.set_chunk_size(64);
    const InputLayout layout = read_input_layout(reader, table, utf8_encoding);
    const Destination destination = Destination::of_plain(table);
    const RowRecipe recipe(destination, layout.columns, rules, false);
    const auto parser = std::make_unique<ChunkParser>(recipe, reader.format());
    if ((options & 32) != 0) {
        parser->set_bad_rows_aside();
    }
    RowBatch rows(1);
    for (Chunk chunk; reader.read(chunk);) {
        reader.cut(chunk);
        for (parser->start(chunk.text); !parser->at_end();) {
            if (parser->parse({1024, 1, 0}, rows).bad_row) {
                return;
            }
        }
    }
}

}  // namespace

void fuzz_rows(Cursor in) {
    static const std::optional<TimeZone> zone = TimeZone::find("Europe/Berlin");
    const PgVersion version = read_version(in);
    const unsigned options = in.read<Byte>();
    const InputRules rules{version, utf8_encoding, static_cast<DateOrder>(options >> 6), zone};
    const std::string_view type_name = type_names.at(in.read<Byte>() % type_names.size());
    const Bytes data = in.read_rest();

    attempt([&] { parse_copy_data(data, options, type_name, rules); });
}

}  // namespace walkit
