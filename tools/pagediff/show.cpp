#include "tools/pagediff/show.h"

#include "heapfile/base/error.h"
#include "heapfile/check/page_check.h"
#include "heapfile/inspect/relation_names.h"

namespace walkit {
namespace {

struct ShownField {
    std::string name;
    /// For elements of an array: the first and the last of a run with one value.
    std::optional<std::pair<std::uint32_t, std::uint32_t>> run;
    std::string value;

    std::string label() const {
        if (!run) {
            return name;
        }
        return run->first == run->second ? fmt::format("{} {}", name, run->first)
                                         : fmt::format("{} {}-{}", name, run->first, run->second);
    }
};

std::vector<ShownField> shown_fields(const PageFields& page, OffsetNumber item) {
    std::vector<PageField> fields;
    page.describe(item, fields);
    std::vector<ShownField> shown;
    for (const PageField& field : fields) {
        if (field.format == Format::bytes && all_zero(field.bytes(page.page())) &&
            field.name.find("padding") != std::string::npos) {
            continue;
        }
        std::string value = page.text(field);
        ShownField* last = shown.empty() ? nullptr : &shown.back();
        if (field.index && last != nullptr && last->run && last->name == field.name &&
            last->value == value) {
            last->run->second = *field.index;
        } else {
            shown.push_back(
                {field.index ? std::string(field.name) : field.label(),
                 field.index ? std::optional(std::pair(*field.index, *field.index)) : std::nullopt,
                 std::move(value)});
        }
    }
    return shown;
}

void show_as_text(const PageFields& page, BlockNumber block, const Findings& damage,
                  TextBuffer& out) {
    out.put("block ", block, ": ", page.kind_name(), " page\n");
    for (const Finding& finding : damage.listed) {
        out.put("  damaged: ", to_string(finding), '\n');
    }
    for (OffsetNumber item = 0; item <= page.item_count(); ++item) {
        if (item != 0) {
            out.put("item ", item, '\n');
        }
        for (const ShownField& field : shown_fields(page, item)) {
            out.put("  ", printable(field.label()), ": ", printable(field.value), '\n');
        }
    }
}

void write_fields(const PageFields& page, OffsetNumber item, JsonWriter& json) {
    json.begin_array("fields");
    for (const ShownField& field : shown_fields(page, item)) {
        json.begin_object();
        json.field("name", field.name);
        if (field.run) {
            json.field("first", field.run->first);
            json.field("last", field.run->second);
        }
        json.field("value", field.value);
        json.end_object();
    }
    json.end_array();
}

void show_as_json(const PageFields& page, BlockNumber block, const Findings& damage,
                  TextBuffer& out) {
    JsonWriter json(out);
    json.begin_object();
    json.field("type", "page");
    json.field("block", block);
    json.field("kind", page.kind_name());
    json.begin_array("damage");
    for (const Finding& finding : damage.listed) {
        json.value(to_string(finding));
    }
    json.end_array();
    write_fields(page, 0, json);
    json.begin_array("items");
    for (OffsetNumber item = 1; item <= page.item_count(); ++item) {
        json.begin_object();
        json.field("item", item);
        write_fields(page, item, json);
        json.end_object();
    }
    json.end_array();
    json.end_object();
}

}  // namespace

bool show_file(FileSystem& fs, const StoredRelations& stored, Fork fork,
               std::span<const BlockNumber> blocks, ShowAs style, TextBuffer& out) {
    const auto& [locator, relation] = *stored.relations.begin();
    const auto& [segment, file] = *relation[fork].segments.begin();
    const std::uint32_t first_held = segment * blocks_per_segment;
    if (file.size == 0) {
        throw Error(R"("{}" is empty)", file.path);
    }
    std::vector<BlockNumber> shown(blocks.begin(), blocks.end());
    const std::uint32_t usual = fork == Fork::visibility ? file.block_count() : 1;
    for (std::uint32_t index = 0; blocks.empty() && index < usual; ++index) {
        shown.push_back(BlockNumber{first_held + index});
    }
    for (const BlockNumber block : shown) {
        if (raw(block) < first_held || raw(block) - first_held >= file.block_count()) {
            throw Error(R"("{}" has no block {}: it holds blocks {} to {})", file.path, block,
                        first_held, first_held + file.block_count() - 1);
        }
    }
    const DataDirectory* cluster = stored.cluster ? &*stored.cluster : nullptr;
    RelationNames names({cluster});
    PageContext context{fork};
    names.complete(locator, context);
    if (const auto name = names.name_of(locator); name && style == ShowAs::text) {
        out.put(printable(*name), '\n');
    }

    const std::unique_ptr<File> opened = fs.open(file.path, OpenMode::read);
    bool is_sound = true;
    for (const BlockNumber block : shown) {
        context.block = block;
        PageBuffer buffer;
        const std::size_t size =
            opened->read(std::uint64_t{raw(context.block) - first_held} * page_size, buffer.bytes);
        Findings damage;
        const PageFindings place{&damage, fork, context.block, ""};
        if (size < page_size) {
            place.add(Problem::damaged_file, 0,
                      fmt::format("the file ends {} bytes into the page", size));
        }
        check_page_structure(buffer.page(), cluster != nullptr && cluster->control().has_checksums,
                             place);
        is_sound = is_sound && damage.count == 0;
        (style == ShowAs::json ? show_as_json : show_as_text)(PageFields(buffer.page(), context),
                                                              context.block, damage, out);
    }
    return is_sound;
}

}  // namespace walkit
