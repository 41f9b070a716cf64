#include "heapfile/source/stored_piece.h"

#include <algorithm>
#include <numeric>
#include <tuple>

#include "heapfile/base/error.h"
#include "heapfile/base/resource_limits.h"
#include "heapfile/base/worker_pool.h"
#include "heapfile/io/bucket/bucket_file_system.h"
#include "heapfile/io/streams.h"

namespace walkit {
namespace {

constexpr std::uint64_t longest_piece_run = 4 << 20;
/// Less than another request costs, and little enough not to fetch tables that nobody wants.
constexpr std::uint64_t widest_piece_gap = 16 << 10;
/// These threads mostly wait for the network.
constexpr std::size_t remote_piece_readers = 32;

struct PieceRun {
    std::vector<std::size_t> members;
    std::uint64_t offset;
    std::uint64_t length;
};

std::vector<PieceRun> join_neighbours(std::span<const StoredPiece> pieces) {
    std::vector<std::size_t> order(pieces.size());
    std::iota(order.begin(), order.end(), 0);
    std::sort(order.begin(), order.end(), [&](std::size_t left, std::size_t right) {
        return std::tie(pieces[left].path, pieces[left].offset) <
               std::tie(pieces[right].path, pieces[right].offset);
    });
    std::vector<PieceRun> runs;
    for (const std::size_t index : order) {
        const StoredPiece& piece = pieces[index];
        PieceRun* const last = runs.empty() ? nullptr : &runs.back();
        const std::uint64_t distance = last != nullptr ? piece.offset - last->offset : 0;
        if (last != nullptr && !piece.is_whole_file &&
            pieces[last->members[0]].path == piece.path &&
            std::max({distance, piece.length, last->length}) < longest_piece_run &&
            distance <= last->length + widest_piece_gap) {
            last->members.push_back(index);
            last->length = std::max(last->length, distance + piece.length);
        } else {
            runs.push_back({{index}, piece.offset, piece.length});
        }
    }
    std::stable_sort(runs.begin(), runs.end(), [](const PieceRun& left, const PieceRun& right) {
        return left.length > right.length;
    });
    return runs;
}

}  // namespace

std::shared_ptr<const File> open_stored_file(FileSystem& fs, const std::string& path) {
    std::shared_ptr<const File> file = fs.try_open(path, OpenMode::read);
    if (!file) {
        throw DataError("\"{}\" is missing from the backup", path);
    }
    return file;
}

void for_each_piece(FileSystem& fs, std::span<const StoredPiece> pieces, std::size_t jobs,
                    const std::function<void(std::size_t index, const PieceOpener&)>& visit) {
    const std::vector<PieceRun> runs = join_neighbours(pieces);
    if (runs.empty()) {
        return;
    }
    const bool is_far = is_bucket_path(pieces[0].path);
    WorkerPool pool(std::min(
        runs.size(), is_far ? std::max(jobs, affordable_threads(remote_piece_readers)) : jobs));
    pool.run(runs.size(), [&](std::size_t task, std::size_t /*worker*/) {
        const PieceRun& run = runs[task];
        std::optional<ByteVector> fetched;
        for (const std::size_t index : run.members) {
            const StoredPiece& piece = pieces[index];
            visit(index, [&] {
                if (run.members.size() == 1) {
                    std::shared_ptr<const File> file = open_stored_file(fs, piece.path);
                    file->will_read(piece.offset, piece.length);
                    return stream_of_extent(std::move(file), piece.offset,
                                            piece.is_whole_file ? UINT64_MAX : piece.length);
                }
                if (!fetched) {
                    const std::shared_ptr<const File> file = open_stored_file(fs, piece.path);
                    file->will_read(run.offset, run.length);
                    ByteVector bytes(run.length);
                    bytes.resize(file->read(run.offset, bytes));
                    fetched = std::move(bytes);
                }
                const Bytes rest =
                    Bytes(*fetched).subspan(std::min(piece.offset - run.offset, fetched->size()));
                return stream_of_bytes(rest.first(std::min(piece.length, rest.size())), piece.path);
            });
        }
    });
}

}  // namespace walkit
