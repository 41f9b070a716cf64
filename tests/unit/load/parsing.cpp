#include <random>

#include "heapfile/base/error.h"
#include "heapfile/types/builtin_types.h"
#include "heapfile/types/stored_value.h"
#include "heapfile/types/varlena.h"
#include "libwal/load/input/chunk_reader.h"
#include "libwal/load/input/row_splitter.h"
#include "tests/unit/catch.h"

namespace walkit {
namespace {

using Rows = std::vector<std::vector<std::optional<std::string>>>;

class TextStream final : public InputStream {
public:
    explicit TextStream(std::string_view text) : rest_(text) {}

    const std::string& path() const override { return name_; }
    std::size_t read_next(MutableBytes out) override {
        const std::string_view taken = rest_.substr(0, out.size());
        copy_bytes(out.data(), as_bytes(taken));
        rest_.remove_prefix(taken.size());
        return taken.size();
    }

private:
    std::string name_ = "text";
    std::string_view rest_;
};

/// Nothing if the text is refused.
std::optional<Rows> read_rows(std::string_view text, const CopyOptions& options,
                              std::size_t chunk_size) {
    ChunkReader reader({.stream = std::make_unique<TextStream>(text)}, CopyFormat(options),
                       utf8_encoding);
    reader.set_chunk_size(chunk_size);
    const auto splitter = std::make_unique<RowSplitter>();
    Rows rows;
    try {
        for (Chunk chunk; reader.read(chunk);) {
            reader.cut(chunk);
            for (splitter->start(chunk.text, reader.format(), utf8_encoding);
                 !splitter->at_end();) {
                auto& row = rows.emplace_back();
                for (const Field field : splitter->next_row()) {
                    row.push_back(is_null(field) ? std::nullopt
                                                 : std::optional<std::string>(field));
                }
            }
        }
    } catch (const DataError&) {
        return std::nullopt;
    }
    return rows;
}

std::string random_text(std::mt19937& random, std::string_view alphabet, std::size_t longest) {
    std::string text(random() % longest, ' ');
    for (char& character : text) {
        character = alphabet[random() % alphabet.size()];
    }
    return text;
}

}  // namespace

TEST_CASE("Rows are the same wherever the chunks are cut") {
    const std::vector<std::pair<CopyOptions, std::string_view>> dialects{
        {{}, "ab\t\t\n\n\\\\N"},
        {{.csv = true}, "ab,,\n\n\"\""},
        {{.csv = true, .escape = '\\'}, "ab,\n\n\"\"\\"},
        {{.csv = true}, "abcd,\r\n\n\""}};
    std::mt19937 random(1);
    for (const auto& [options, alphabet] : dialects) {
        int readable = 0;
        for (int trial = 0; trial < 300; ++trial) {
            const std::string text = random_text(random, alphabet, 40);
            CAPTURE(text);
            const std::optional<Rows> whole = read_rows(text, options, 4096);
            readable += whole ? 1 : 0;
            for (const std::size_t chunk_size : {1, 2, 3, 7}) {
                REQUIRE(read_rows(text, options, chunk_size) == whole);
            }
        }
        CHECK(readable > 30);
    }
    CHECK(read_rows("a,\"b\n\"\"\",\r\n\"\"", {.csv = true}, 2) ==
          Rows{{"a", "b\n\"", std::nullopt}, {""}});
}

TEST_CASE("The vector scan and the portable one both find exactly the marks") {
    std::mt19937 random(2);
    MarkedBytes marks;
    for (int trial = 0; trial < 500; ++trial) {
        const std::string alphabet = std::string(random() % 200, 'x') + ",\n\r\"\\" +
                                     (trial % 3 == 0 ? "\xE9" : "") +
                                     std::string(trial % 5 == 0 ? 1 : 0, '\0');
        const std::string text = random_text(random, alphabet, 300);
        for (const auto scan : {&MarkedBytes::scan, &MarkedBytes::scan_portable}) {
            const bool plain = (marks.*scan)(text, {',', '\n', '\r', '"', '\\'});
            REQUIRE(plain ==
                    (text.find_first_of(std::string_view("\xE9\0", 2)) == std::string::npos));
            bool all_found = true;
            for (std::size_t at = 0; at <= text.size(); ++at) {
                all_found =
                    all_found &&
                    marks.next(at) == std::min(text.find_first_of(",\n\r\"\\", at), text.size());
            }
            REQUIRE(all_found);
        }
    }
}

TEST_CASE("A compressed value expands to itself") {
    std::mt19937 random(3);
    int compressed = 0;
    for (int trial = 0; trial < 200; ++trial) {
        const std::string text =
            random_text(random, std::string_view("a\xFFxyz").substr(0, 1 + trial % 5), 10000);
        ByteVector payload;
        if (compress_value(as_bytes(text),
                           trial % 2 == 0 ? ToastCompression::pglz : ToastCompression::lz4,
                           payload)) {
            ++compressed;
            REQUIRE(as_text(decompress_value(payload)) == text);
        } else {
            REQUIRE(payload.empty());
        }
    }
    CHECK(compressed > 100);
}

TEST_CASE("Damaged values give no text") {
    const Type& text = *find_builtin_type(type_oid::text, PgVersion::newest);
    const Type& numeric = *find_builtin_type(type_oid::numeric, PgVersion::newest);
    const Type& integer = *find_builtin_type(type_oid::int4, PgVersion::newest);
    CHECK(stored_value_text(text, ByteVector{0x07, 'h', 'i'}) == "hi");
    CHECK_FALSE(stored_value_text(text, ByteVector{0x09, 'h', 'i'}));
    CHECK_FALSE(stored_value_text(text, ByteVector{0x04, 0, 0, 0}));
    CHECK_FALSE(stored_value_text(text, ByteVector{0x26, 0, 0, 0, 0xFF, 0xFF, 0xFF, 0x3F, 0}));
    CHECK_FALSE(stored_value_text(numeric, ByteVector{0x0B, 0x00, 0x80, 0xFF, 0x7F}));
    CHECK_FALSE(stored_value_text(integer, ByteVector{1, 2, 3}));
}

}  // namespace walkit
