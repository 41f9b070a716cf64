#include "heapfile/catalog/catalog_file.h"
#include "heapfile/catalog/row_cutter.h"
#include "heapfile/catalog/toast_reader.h"
#include "libwal/rows/row_text.h"
#include "tests/fuzz/targets.h"

namespace walkit {
namespace {

void write_in_all_formats(std::string_view text, const TextEncoding& encoding) {
    TextBuffer out;
    put_copy_text(text, out);
    require(out.view().find_first_of("\t\n\r") == std::string_view::npos,
            "a value stays in its field");
    put_csv_field(text, true, out);
    out.clear();
    Utf8Writer(encoding).put_json_string(text, out);
    require(find_invalid_text(out.view(), CharacterWidth::utf8) == std::string_view::npos,
            "JSON is UTF-8");
}

}  // namespace

void fuzz_tables(Cursor in) {
    const TextEncoding encoding = find_encoding(in.read<Byte>() % 32).value_or(utf8_encoding);
    std::vector<ColumnRow> columns(in.read<Byte>());
    for (ColumnRow& column : columns) {
        const auto layout = in.read<Byte>();
        column.length = static_cast<std::int16_t>(layout / 4 == 0 ? -1 : layout / 4);
        column.alignment = static_cast<std::uint8_t>(1 << layout % 4);
    }
    const PageView page(in.read_bytes(page_size).data());
    MemoryFileSystem fs;
    fs.put("/toast", in.read_rest());

    WorkerPool pool(1);
    SpillSpace space(2 << 20);
    const ToastDirectory directory(fs, "/toast", false, space, pool);
    ToastReader toast(&directory);
    const RowCutter cutter(columns);
    std::vector<AttributeValue> values(columns.size());
    visit_tuples(page, BlockNumber{0}, [&](TupleView tuple, ItemPointer /*place*/) {
        attempt([&] {
            cutter.cut(tuple, values);
            for (std::size_t index = 0; index < values.size(); ++index) {
                if (!values[index].is_null && columns[index].length == -1) {
                    write_in_all_formats(as_text(toast.payload_of(values[index])), encoding);
                }
            }
        });
    });
}

}  // namespace walkit
