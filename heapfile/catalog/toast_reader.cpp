#include "heapfile/catalog/toast_reader.h"

#include <algorithm>

#include "heapfile/base/cursor.h"
#include "heapfile/base/error.h"
#include "heapfile/heap/heap_page.h"
#include "heapfile/heap/toast.h"
#include "heapfile/page/checksum.h"

namespace walkit {
namespace {

constexpr std::uint32_t toast_blocks_per_read = 32;

/// The server reads a value's chunks whatever became of them, unless they never counted.
template <class Visit>
void visit_chunks(PageView page, Visit visit) {
    for (OffsetNumber offset = 1; offset <= page.item_count(); ++offset) {
        if (page.line_pointer(offset).state != ItemState::normal) {
            continue;
        }
        const TupleView tuple = tuple_at(page, offset);
        if (tuple.xmin() != Xid::invalid &&
            (!tuple.has(infomask::xmin_invalid) || tuple.is_frozen())) {
            visit(ToastChunk::decode(tuple));
        }
    }
}

}  // namespace

ToastChunk ToastChunk::decode(TupleView tuple) {
    Cursor in(tuple.column_data());
    ToastChunk chunk{in.read<Oid>(), in.read<std::uint32_t>()};
    const Varlena data = read_varlena(in.read_rest());
    if (data.form != VarlenaForm::plain || tuple.column_count() != 3) {
        throw DataError("a row of a TOAST table is not a chunk");
    }
    chunk.data = data.payload;
    return chunk;
}

ToastAssembly::ToastAssembly(const ToastPointer& pointer, ByteVector& out)
    : value_(pointer.value),
      size_(pointer.stored_size_and_method & max_varlena_size),
      out_(&out),
      seen_((size_ + toast_chunk_size - 1) / toast_chunk_size),
      lacking_(seen_.size()) {
    out.clear();
}

void ToastAssembly::add(const ToastChunk& chunk) {
    const std::size_t at = std::size_t{chunk.number} * toast_chunk_size;
    if (chunk.number >= seen_.size() ||
        chunk.data.size() != std::min(toast_chunk_size, size_ - at)) {
        throw DataError("TOAST value {} has {} bytes, so it cannot have a chunk {} of {} bytes",
                        value_, size_, chunk.number, chunk.data.size());
    }
    // Grown as chunks come, so that a damaged pointer costs no memory.
    out_->resize(std::max(out_->size(), at + chunk.data.size()));
    if (!seen_[chunk.number]) {
        copy_bytes(out_->data() + at, chunk.data);
        seen_[chunk.number] = true;
        --lacking_;
    } else if (!std::ranges::equal(chunk.data, Bytes(*out_).subspan(at, chunk.data.size()))) {
        throw DataError("TOAST value {} has two different chunks {}", value_, chunk.number);
    }
}

std::string ToastAssembly::describe_lack() const {
    return fmt::format("TOAST value {} lacks {} of its {} chunks", value_, lacking_, seen_.size());
}

Bytes ToastSource::expand(const AttributeValue& value) {
    if (value.form == VarlenaForm::compressed) {
        return expanded_ = decompress_value(value.payload);
    }
    const auto pointer = Cursor(value.payload).read<ToastPointer>();
    ToastAssembly assembly(pointer, fetched_);
    collect(pointer, assembly);
    if (!assembly.is_whole()) {
        throw DataError("{}{}", assembly.describe_lack(), explain_lack());
    }
    if (fetched_.size() + long_varlena_header_size == pointer.plain_size) {
        return fetched_;
    }
    expanded_ = decompress_value(fetched_);
    if (expanded_.size() + long_varlena_header_size != pointer.plain_size) {
        throw DataError("TOAST value {} does not have the size that its row says", pointer.value);
    }
    return expanded_;
}

ToastDirectory::ToastDirectory(FileSystem& fs, std::string path, bool has_checksums,
                               SpillSpace& space, WorkerPool& pool)
    : file_(fs, std::move(path), has_checksums, Access::read_only), has_checksums_(has_checksums) {
    constexpr std::uint32_t blocks_per_bucket = 1 << 15;
    constexpr std::uint32_t blocks_per_task = 16 * toast_blocks_per_read;
    const std::uint32_t blocks = file_.block_count();
    if (!file_.exists()) {
        damage_ = fmt::format(R"("{}" is missing)", file_.path());
    }
    buckets_.reserve(blocks / blocks_per_bucket + 1);
    for (std::uint32_t index = 0; index <= blocks / blocks_per_bucket; ++index) {
        buckets_.push_back({Spool(space)});
    }
    pool.run((std::size_t{blocks} + blocks_per_task - 1) / blocks_per_task,
             [&](std::size_t task, std::size_t /*worker*/) {
                 const auto first = static_cast<std::uint32_t>(task * blocks_per_task);
                 scan_blocks(BlockNumber{first}, std::min(blocks_per_task, blocks - first));
             });
    pool.run(buckets_.size(),
             [&](std::size_t index, std::size_t /*worker*/) { sort_bucket(buckets_[index]); });
}

void ToastDirectory::scan_blocks(BlockNumber first, std::uint32_t count) {
    ByteVector buffer(toast_blocks_per_read * page_size);
    std::vector<Extent> extents;
    std::string damage;
    Lsn newest{};
    for (std::uint32_t index = 0; index < count; ++index) {
        const BlockNumber block = first + index;
        if (index % toast_blocks_per_read == 0) {
            file_.read_pages(
                block, MutableBytes(buffer).first(std::min(toast_blocks_per_read, count - index) *
                                                  page_size));
        }
        const PageView page(&buffer[index % toast_blocks_per_read * page_size]);
        const std::vector<Extent>::size_type before = extents.size();
        const Extent last_before = extents.empty() ? Extent{} : extents.back();
        try {
            if (const auto fault = find_page_fault(page, block, has_checksums_)) {
                throw DataError("{}", *fault);
            }
            visit_chunks(page, [&](const ToastChunk& chunk) {
                Extent* const last = extents.empty() ? nullptr : &extents.back();
                if (last != nullptr && last->value == chunk.value &&
                    last->first + last->blocks >= block) {
                    last->blocks = raw(block) - raw(last->first) + 1;
                } else {
                    extents.push_back({chunk.value, block, 1});
                }
            });
            newest = std::max(newest, page.lsn());
        } catch (const DataError& error) {
            extents.resize(before);
            if (before > 0) {
                extents.back() = last_before;
            }
            if (damage.empty()) {
                damage = fmt::format(R"("{}", block {}: {})", file_.path(), block, error.what());
            }
        }
    }
    const std::scoped_lock lock(mutex_);
    for (const Extent& extent : extents) {
        buckets_[raw(extent.value) % buckets_.size()].extents.append(bytes_of(extent));
    }
    damage_ = damage_.empty() ? damage : damage_;
    newest_lsn_ = std::max(newest_lsn_, newest);
}

void ToastDirectory::sort_bucket(Bucket& bucket) {
    std::vector<Extent> extents(bucket.extents.size() / sizeof(Extent));
    const MutableBytes bytes(reinterpret_cast<Byte*>(extents.data()), bucket.extents.size());
    bucket.extents.read(0, bytes);
    std::ranges::sort(extents, {}, &Extent::value);
    bucket.extents.clear();
    bucket.extents.append(bytes);
    for (std::size_t index = 0; index < extents.size(); index += group_size) {
        bucket.fences.push_back(extents[index].value);
    }
}

void ToastDirectory::collect(Oid value, ToastAssembly& assembly, ByteVector& buffer) const {
    const Bucket& bucket = buckets_[raw(value) % buckets_.size()];
    // The value may begin in the group before the first that starts with it.
    std::size_t group = std::ranges::lower_bound(bucket.fences, value) - bucket.fences.begin();
    for (group -= group > 0 ? 1 : 0; group < bucket.fences.size() && bucket.fences[group] <= value;
         ++group) {
        std::array<Byte, group_size * sizeof(Extent)> bytes;
        const std::uint64_t offset = group * bytes.size();
        const MutableBytes part = MutableBytes(bytes).first(
            std::min<std::uint64_t>(bytes.size(), bucket.extents.size() - offset));
        bucket.extents.read(offset, part);
        for (const Extent extent : PackedArray<Extent>(part)) {
            if (extent.value == value) {
                collect_extent(extent, assembly, buffer);
            }
        }
    }
}

void ToastDirectory::collect_extent(const Extent& extent, ToastAssembly& assembly,
                                    ByteVector& buffer) const {
    buffer.resize(toast_blocks_per_read * page_size);
    for (std::uint32_t done = 0; done < extent.blocks; done += toast_blocks_per_read) {
        const std::uint32_t count = std::min(toast_blocks_per_read, extent.blocks - done);
        file_.read_pages(extent.first + done, MutableBytes(buffer).first(count * page_size));
        for (std::uint32_t index = 0; index < count; ++index) {
            visit_chunks(PageView(&buffer[index * page_size]), [&](const ToastChunk& chunk) {
                if (chunk.value == extent.value) {
                    assembly.add(chunk);
                }
            });
        }
    }
}

void ToastReader::collect(const ToastPointer& pointer, ToastAssembly& assembly) {
    if (directory_ != nullptr) {
        directory_->collect(pointer.value, assembly, buffer_);
    }
}

std::string ToastReader::explain_lack() const {
    if (directory_ == nullptr) {
        return ": there is no TOAST table to read it from";
    }
    return directory_->damage().empty() ? "" : "; " + directory_->damage();
}

}  // namespace walkit
