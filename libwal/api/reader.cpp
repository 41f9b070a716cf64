#include <wal/reader.h>

#include "heapfile/base/json_writer.h"
#include "heapfile/base/rapid_json.h"
#include "heapfile/io/bucket/bucket_file_system.h"
#include "heapfile/source/json_fields.h"
#include "libwal/api/boundary.h"
#include "libwal/api/source_bodies.h"
#include "libwal/api/wording.h"
#include "libwal/archive/requested_log.h"
#include "libwal/dump/record_text.h"
#include "libwal/log/batch_chain.h"
#include "libwal/rmgr/heap/heap_records.h"
#include "libwal/rmgr/registry.h"

namespace wal {

struct Record::Body {
    mutable walkit::RecordText text;  ///< It keeps scratch space.
    const walkit::Record* record = nullptr;

    const walkit::BlockRef& block(std::size_t index) const {
        if (index >= record->blocks.size()) {
            throw UsageError(
                fmt::format("the {} has no block at index {}", record_label(*record), index));
        }
        return record->blocks[index];
    }

    /// Runs work that decodes the record, and names the record in its errors.
    template <class Work>
    auto decode(const Work& work) const {
        try {
            return work();
        } catch (walkit::Error& error) {
            error.add_context(record_label(*record));
            throw_published(error);
        }
    }
};

Lsn Record::lsn() const noexcept {
    return published(body_->record->lsn);
}

Lsn Record::end_lsn() const noexcept {
    return published(body_->record->end_lsn);
}

Lsn Record::previous_lsn() const noexcept {
    return published(body_->record->previous);
}

Xid Record::xid() const noexcept {
    return published(body_->record->xid);
}

std::uint32_t Record::total_length() const noexcept {
    return body_->record->total_length;
}

std::uint8_t Record::manager_id() const noexcept {
    return raw(body_->record->rmgr);
}

std::uint8_t Record::info() const noexcept {
    return body_->record->info;
}

Bytes Record::main_data() const noexcept {
    return body_->record->main_data;
}

std::string Record::manager() const {
    return rmgr_name(body_->record->rmgr);
}

std::string Record::type() const {
    return record_type_name(body_->record->version, body_->record->rmgr, info());
}

std::string Record::text() const {
    walkit::TextBuffer line;
    body_->decode([&] { body_->text.write(*body_->record, line); });
    return std::string(line.view().substr(0, line.view().size() - 1));
}

std::string Record::fields() const {
    const walkit::Record& record = *body_->record;
    walkit::TextBuffer line;
    body_->decode([&] {
        walkit::JsonWriter json(line);
        json.begin_object();
        if (const auto* known = walkit::RecordTypeIndex::of(record.version).find(record)) {
            known->write_fields(record, json);
        }
        json.end_object();
    });
    return std::string(line.view().substr(0, line.view().size() - 1));
}

std::optional<std::string> Record::field(std::string_view name) const {
    rapidjson::Document object;
    object.Parse<rapidjson::kParseFullPrecisionFlag>(fields().c_str());
    const rapidjson::Value* value = walkit::find_json(object, std::string(name).c_str());
    if (value == nullptr) {
        return std::nullopt;
    }
    if (value->IsString()) {
        return std::string(value->GetString(), value->GetStringLength());
    }
    rapidjson::StringBuffer json;
    rapidjson::Writer<rapidjson::StringBuffer> writer(json);
    value->Accept(writer);
    return json.GetString();
}

std::size_t Record::block_count() const noexcept {
    return body_->record->blocks.size();
}

Block Record::block(std::size_t index) const {
    const walkit::BlockRef& ref = body_->block(index);
    return {ref.id,         published(ref.locator), static_cast<Fork>(ref.fork),
            raw(ref.block), ref.will_init,          ref.data};
}

bool Record::copy_image(std::size_t index, std::span<std::uint8_t, page_size> page) const {
    const walkit::BlockRef& ref = body_->block(index);
    if (ref.has_image()) {
        body_->decode([&] { restore_image(ref, walkit::Page(page.data())); });
    }
    return ref.has_image();
}

std::optional<MultiInsert> Record::multi_insert() const {
    const walkit::Record& record = *body_->record;
    if (record.rmgr != walkit::RmgrId::heap2 ||
        (record.info & walkit::heap_opcode::mask) != walkit::heap2_opcode::multi_insert) {
        return std::nullopt;
    }
    return body_->decode([&] {
        const auto logged = walkit::HeapMultiInsert::decode(record);
        const walkit::BlockRef& page = record.block(0);
        MultiInsert insert{published(page.locator), raw(page.block), logged.flags};
        for (const walkit::OffsetNumber offset : logged.offsets) {
            insert.offsets.push_back(offset);
        }
        walkit::Cursor in(page.data);
        while (!page.data.empty() && insert.tuples.size() < logged.tuple_count) {
            const auto tuple = walkit::LoggedTuple::decode_in_batch(in);
            insert.tuples.push_back(
                {tuple.infomask2, tuple.infomask, tuple.header_length, tuple.body});
        }
        in.expect_end();
        return insert;
    });
}

struct Reader::Body {
    explicit Body(const walkit::LogRequest& request)
        : requested(*fs, request),
          current{walkit::RecordText(requested.log().format().version, {})} {
        seek(requested.range().start);
    }

    void seek(walkit::Lsn lsn) {
        rest = {.start = skip_unused_pages(requested.log(), lsn)};
        chain.reset();
        unread = {};
    }

    /// Nothing once there are unread records; otherwise why there are none.
    std::optional<walkit::LogEnd> read_on() {
        if (!chain) {
            chain.emplace(requested.log(), rest);
        }
        while (unread.empty()) {
            if (const std::optional<walkit::LogStretch> stretch = chain->next_stretch()) {
                batch.read(requested.log(), *stretch);
                chain->join(batch);
                unread = batch.records();
            } else if (std::optional<walkit::LogEnd> end = chain->finish()) {
                return end;
            }
        }
        rest = {unread.back().end_lsn, walkit::Lsn::max, true, unread.back().lsn};
        return std::nullopt;
    }

    std::optional<walkit::LogEnd> wait_for_records(std::chrono::milliseconds patience) {
        using std::chrono::steady_clock;
        const steady_clock::time_point began = steady_clock::now();
        int looks = 0;
        walkit::Lsn obstacle{};
        return requested.read_to_end(true, [&] {
            std::optional<walkit::LogEnd> end = read_on();
            if (!end) {
                return walkit::LogEnd();
            }
            chain.reset();  // The log is opened anew before the next look.
            end->last_record = rest.previous;
            end->last_end = rest.start;
            looks = std::exchange(obstacle, end->position) == end->position ? looks + 1 : 1;
            // read_to_end gives up at damage that it sees twice, unless the file is still arriving.
            const int least_looks = end->kind == walkit::LogEnd::Kind::damaged ? 3 : 2;
            const auto waited =
                std::chrono::duration_cast<std::chrono::milliseconds>(steady_clock::now() - began);
            return looks >= least_looks && waited >= patience ? walkit::LogEnd() : *end;
        });
    }

    /// `read` gives what read_on does, and is called if no record is unread.
    template <class Read>
    const Record* take(const Read& read) {
        if (unread.empty()) {
            const std::optional<walkit::LogEnd> end = guarded(read);
            if (end && end->kind == walkit::LogEnd::Kind::damaged) {
                throw DamageError(without_flags(end->describe()));
            }
        }
        if (unread.empty()) {
            return nullptr;
        }
        current.record = &unread.front();
        unread = unread.subspan(1);
        return &view;
    }

    std::unique_ptr<walkit::FileSystem> local = walkit::local_file_system();
    std::unique_ptr<walkit::FileSystem> fs = walkit::with_buckets(*local);
    walkit::RequestedLog requested;
    walkit::ScanRange rest;  ///< What follows the unread records.
    std::optional<walkit::BatchChain> chain;
    walkit::RecordBatch batch;
    std::span<const walkit::Record> unread;
    Record::Body current;
    Record view{current};
};

Reader::Reader(const std::string& path, std::uint32_t timeline)
    : Reader(Archive().path(path), Lsn{}, timeline) {}

Reader::Reader(const Archive& archive, Lsn start, std::uint32_t timeline) {
    walkit::LogRequest request{.wal = Bodies::of(archive).location};
    if (request.wal.empty()) {
        throw UsageError("the archive has neither a path nor a restore command");
    }
    if (start != Lsn{}) {
        request.start = internal(start);
    } else if (request.wal.restore_command) {
        throw UsageError("a restore command cannot list its files, so reading needs a start");
    }
    if (timeline != 0) {
        request.timeline = walkit::TimelineId{timeline};
    }
    body_ = guarded([&] { return std::make_unique<Body>(request); });
}

Reader::Reader(Reader&& other) noexcept = default;
Reader& Reader::operator=(Reader&& other) noexcept = default;
Reader::~Reader() = default;

LogFormat Reader::format() const noexcept {
    return published(body_->requested.log().format());
}

void Reader::seek(Lsn lsn) {
    guarded([&] { body_->seek(std::max(internal(lsn), body_->requested.range().start)); });
}

const Record* Reader::next() {
    return body_->take([&] { return body_->read_on(); });
}

const Record* Reader::follow(std::chrono::milliseconds patience) {
    return body_->take([&] { return body_->wait_for_records(patience); });
}

}  // namespace wal
