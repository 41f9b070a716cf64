#include "libwal/dump/record_list.h"

#include "heapfile/base/error.h"

namespace walkit {
namespace {

class RecordList final : public DumpReport {
public:
    RecordList(RecordListOptions options, Output output)
        : options_(std::move(options)),
          output_(std::move(output)),
          types_(&RecordTypeIndex::of(options_.version)),
          drafts_(options_.workers) {
        for (int id = 0; id <= UINT8_MAX; ++id) {
            manager_names_.push_back(rmgr_name(static_cast<RmgrId>(id)));
        }
    }

    void prepare(const RecordRun& run) override {
        Draft& draft = drafts_[run.worker];
        draft.lines.clear();
        draft.complaints.clear();
        RecordText& text =
            draft.text ? *draft.text : draft.text.emplace(options_.version, options_.style);
        std::optional<JsonWriter> json;
        if (options_.form == OutputForm::json) {
            json.emplace(draft.lines);
        }
        for (const Record* record : run.selected) {
            const std::size_t line_start = draft.lines.size();
            try {
                if (json) {
                    write_json(*record, nullptr, *json);
                } else {
                    text.write(*record, draft.lines);
                }
            } catch (const DataError& error) {
                draft.lines.truncate(line_start);
                if (json) {
                    write_json(*record, error.what(), json.emplace(draft.lines));
                } else {
                    text.write_malformed(*record, error.what(), draft.lines);
                }
                draft.complaints.push_back(
                    fmt::format("{} is malformed: {}", record_label(*record), error.what()));
            }
        }
    }

    bool consume(const RecordRun& run) override {
        const Draft& draft = drafts_[run.worker];
        output_(draft.lines.view());
        for (const std::string& complaint : draft.complaints) {
            options_.on_malformed(complaint);
        }
        return true;
    }

private:
    struct Draft {
        std::optional<RecordText> text;
        TextBuffer lines;
        std::vector<std::string> complaints;
    };

    void write_json(const Record& record, const char* malformed, JsonWriter& json) const {
        const RecordType* type = types_->find(record);
        json.begin_object();
        json.field("lsn", record.lsn);
        json.field("end_lsn", record.end_lsn);
        json.field("prev_lsn", record.previous);
        json.field("xid", record.xid);
        json.field("rmgr", std::string_view(manager_names_[raw(record.rmgr)]));
        if (type != nullptr) {
            json.field("type", type->name);
        } else {
            json.field("type", std::string_view(
                                   record_type_name(record.version, record.rmgr, record.info)));
        }
        json.field("bytes", record.total_length);
        json.field("image_bytes", record.image_bytes());
        if (record.top_level_xid != Xid::invalid) {
            json.field("top_level_xid", record.top_level_xid);
        }
        if (record.origin != 0) {
            json.field("origin", record.origin);
        }
        json.begin_object("fields");
        if (type != nullptr && malformed == nullptr) {
            type->write_fields(record, json);
        }
        json.end_object();
        if (malformed != nullptr) {
            json.field("malformed", malformed);
        }
        json.begin_array("blocks");
        for (const BlockRef& ref : record.blocks) {
            write_json(ref, record.lsn, json);
        }
        json.end_array();
        json.end_object();
    }

    void write_json(const BlockRef& ref, Lsn lsn, JsonWriter& json) const {
        json.begin_object();
        json.field("id", ref.id);
        json.field("relation", ref.locator);
        if (options_.style.namer) {
            const std::string_view name = options_.style.namer(ref.locator, lsn);
            json.field("name", name.empty() ? std::nullopt : std::optional(name));
        }
        json.field("fork", ref.fork);
        json.field("block", ref.block);
        json.field("will_init", ref.will_init);
        json.field("data_bytes", ref.data.size());
        if (ref.has_image()) {
            json.begin_object("image");
            json.field("bytes", ref.image.size());
            json.field("hole_offset", ref.hole_offset);
            json.field("hole_length", ref.hole_length);
            json.field("compression", compression_name(ref.compression));
            json.field("apply", ref.apply_image);
            json.end_object();
        } else {
            json.field("image", std::nullopt);
        }
        json.end_object();
    }

    RecordListOptions options_;
    Output output_;
    const RecordTypeIndex* types_;
    std::vector<std::string> manager_names_;
    PerWorker<Draft> drafts_;
};

}  // namespace

std::unique_ptr<DumpReport> make_record_list(RecordListOptions options, Output output) {
    return std::make_unique<RecordList>(std::move(options), std::move(output));
}

}  // namespace walkit
