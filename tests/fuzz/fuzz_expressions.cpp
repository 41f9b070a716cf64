#include <deque>

#include "heapfile/catalog/expression/expression_compiler.h"
#include "heapfile/io/tar_reader.h"
#include "heapfile/types/builtin_types.h"
#include "tests/fuzz/targets.h"

namespace walkit {
namespace {

constexpr Oid template_database{1};

DataDirectory unpack_fixture_catalogs(MemoryFileSystem& fs) {
    TarBytes tar(local_file_system()->open(WALKIT_NEWEST_FIXTURE, OpenMode::read));
    TarHeaders headers(tar);
    // The members are in the order of their folders, and the first folder is a cluster.
    for (auto member = headers.next(); member && member->name.starts_with("base/");
         member = headers.next()) {
        if (member->kind == FileKind::regular) {
            ByteVector content(member->size);
            tar.fill(content);
            fs.put("/" + member->name, content);
        }
    }
    return {fs, "/base"};
}

/// Functions, operators, collations and domains are looked up in a real server's catalogs.
class FixtureCatalogs {
public:
    ExpressionCompiler& compiler_for(PgVersion version) {
        std::optional<ExpressionCompiler>& compiler = compilers_.at(release_index(version));
        if (!compiler) {
            compiler.emplace(catalog_, template_database, types_, collations_,
                             ExpressionSettings{{.version = version},
                                                Timestamp{765'432'100'123'456},
                                                TimeZone::find("Europe/Berlin")});
        }
        return *compiler;
    }

private:
    MemoryFileSystem fs_;
    DataDirectory directory_ = unpack_fixture_catalogs(fs_);
    Catalog catalog_{directory_, OnDamage::fail};
    TypeCatalog types_{directory_, catalog_, template_database};
    CollationCatalog collations_{catalog_, template_database};
    std::array<std::optional<ExpressionCompiler>, releases.size()> compilers_;
};

}  // namespace

void fuzz_expressions(Cursor in) {
    static FixtureCatalogs catalogs;
    static const std::vector<ColumnRow> columns(16);
    const PgVersion version = read_version(in);
    const Expression expression =
        catalogs.compiler_for(version).compile(in.read_c_string(), columns);

    // Each payload has an allocation of its own, so that a sanitizer sees a read past its end.
    std::deque<ByteVector> payloads;
    std::vector<AttributeValue> row(columns.size());
    for (const std::size_t column : expression.columns) {
        attempt([&] {
            const DeclaredType declared = parse_type_name(in.read_c_string(), version);
            const std::string_view text = in.read_c_string();
            if (find_invalid_text(text, CharacterWidth::utf8) == std::string_view::npos) {
                ByteVector buffer;
                const Bytes payload =
                    declared.type->input(text, declared.modifier, {.version = version}, buffer);
                row.at(column) = {payloads.emplace_back(payload.begin(), payload.end()), false};
            }
        });
    }
    Evaluation evaluation;
    evaluation.row = row;
    attempt([&] {
        if (const Datum result = expression.evaluate(evaluation)) {
            routine::output_of(*expression.type, *result);
        }
    });
}

}  // namespace walkit
