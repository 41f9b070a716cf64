#include <wal/reader.h>

#include "libwal/api/boundary.h"
#include "libwal/archive/requested_log.h"
#include "libwal/dump/record_text.h"
#include "libwal/log/batch_chain.h"
#include "libwal/rmgr/heap/heap_records.h"

namespace wal {

struct Record::Body {
    mutable walkit::RecordText text;  ///< It keeps scratch space.
    const walkit::Record* record = nullptr;

    const walkit::BlockRef& block(std::size_t index) const {
        if (index >= record->blocks.size()) {
            throw Error(
                fmt::format("the {} has no block at index {}", record_label(*record), index));
        }
        return record->blocks[index];
    }

    /// Runs work that decodes the record, and names the record in its errors.
    template <class Work>
    auto decode(const Work& work) const {
        try {
            return work();
        } catch (const walkit::Error& error) {
            throw Error(fmt::format("{}: {}", record_label(*record), error.what()));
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
        chain.emplace(requested.log(),
                      walkit::ScanRange{.start = skip_unused_pages(requested.log(), lsn)});
        unread = {};
    }

    /// False at the clean end of the log.
    bool read_batch() {
        const std::optional<walkit::LogStretch> stretch = chain->next_stretch();
        if (!stretch) {
            const std::optional<walkit::LogEnd> end = chain->finish();
            if (end && end->kind == walkit::LogEnd::Kind::damaged) {
                throw Error(end->describe());
            }
            return !end;
        }
        batch.read(requested.log(), *stretch);
        chain->join(batch);
        unread = batch.records();
        return true;
    }

    std::unique_ptr<walkit::FileSystem> fs = walkit::local_file_system();
    walkit::RequestedLog requested;
    std::optional<walkit::BatchChain> chain;
    walkit::RecordBatch batch;
    std::span<const walkit::Record> unread;
    Record::Body current;
    Record view{current};
};

Reader::Reader(const std::string& path, std::uint32_t timeline) {
    walkit::LogRequest request{.wal = {.paths = {path}}};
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
    while (body_->unread.empty()) {
        if (!guarded([&] { return body_->read_batch(); })) {
            return nullptr;
        }
    }
    body_->current.record = &body_->unread.front();
    body_->unread = body_->unread.subspan(1);
    return &body_->view;
}

}  // namespace wal
