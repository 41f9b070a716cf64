// Any valid stream would do for reading, but the size decides whether a value moves out of line.
// So the search below visits the same candidates as the server's and gives the same bytes.
#include <algorithm>
#include <array>

#include "heapfile/base/pglz.h"

namespace walkit {
namespace {

struct EarlierCopy {
    std::size_t distance = 0;
    std::size_t length = 0;
};

/// Hash chains over the positions of the last 4 kB.
class CopyFinder {
public:
    static constexpr std::size_t shortest = 3;
    static constexpr std::size_t longest = 273;

    explicit CopyFinder(Bytes input)
        : input_(input),
          buckets_(std::clamp<std::size_t>(std::bit_floor(input.size()) * 8, 512, newest_.size())) {
        std::fill_n(newest_.begin(), buckets_, 0);
    }

    void remember(std::size_t position) {
        std::uint32_t& newest = newest_[bucket(position)];
        older_[position % older_.size()] = newest;
        newest = static_cast<std::uint32_t>(position + 1);
    }

    EarlierCopy find(std::size_t position) const {
        const Bytes wanted = input_.subspan(position, std::min(longest, input_.size() - position));
        EarlierCopy best;
        std::size_t good_enough = 128;  // Falls with every candidate, which bounds the search.
        for (std::size_t link = newest_[bucket(position)]; link != 0 && position + 1 - link < reach;
             link = older_[(link - 1) % older_.size()]) {
            const auto differs =
                std::mismatch(wanted.begin(), wanted.end(), &input_[link - 1]).first;
            const auto length = static_cast<std::size_t>(differs - wanted.begin());
            if (length > best.length) {
                best = {position + 1 - link, length};
            }
            if (best.length >= good_enough) {
                break;
            }
            good_enough -= good_enough / 10;
        }
        return best;
    }

private:
    static constexpr std::size_t reach = 0x0FFF;

    std::size_t bucket(std::size_t position) const {
        // Bytes count as signed, as they do in a server built for x86.
        const auto at = [&](std::size_t ahead) {
            return static_cast<std::size_t>(static_cast<std::int8_t>(input_[position + ahead]));
        };
        const bool near_end = input_.size() - position < 4;
        return (near_end ? at(0) : at(0) << 6 ^ at(1) << 4 ^ at(2) << 2 ^ at(3)) & (buckets_ - 1);
    }

    // Links are positions plus one; 0 ends a chain.
    std::array<std::uint32_t, 8192> newest_;
    std::array<std::uint32_t, 4096> older_;
    Bytes input_;
    std::size_t buckets_;
};

void append_copy_tag(ByteVector& out, EarlierCopy copy) {
    const std::size_t surplus = copy.length - CopyFinder::shortest;
    out.push_back(
        static_cast<Byte>((copy.distance >> 8 << 4) | std::min<std::size_t>(surplus, 15)));
    out.push_back(static_cast<Byte>(copy.distance));
    if (surplus >= 15) {
        out.push_back(static_cast<Byte>(surplus - 15));
    }
}

}  // namespace

bool pglz_compress(Bytes in, ByteVector& out) {
    if (in.size() < 32) {
        return false;
    }
    const std::size_t start = out.size();
    const std::size_t worthwhile = in.size() * 3 / 4;
    // Input that has shown no repetition in its first kilobyte is taken to have none.
    std::size_t budget = std::min<std::size_t>(worthwhile, 1024);
    CopyFinder finder(in);
    std::size_t control = 0;
    std::size_t position = 0;
    for (std::size_t item = 0; position < in.size() && out.size() - start < budget; ++item) {
        if (item % 8 == 0) {
            control = out.size();
            out.push_back(0);
        }
        const EarlierCopy copy = finder.find(position);
        std::size_t covered = 1;
        if (copy.length >= CopyFinder::shortest) {
            out[control] |= static_cast<Byte>(1 << item % 8);
            append_copy_tag(out, copy);
            covered = copy.length;
            budget = worthwhile;
        } else {
            out.push_back(in[position]);
        }
        for (; covered > 0; --covered) {
            finder.remember(position++);
        }
    }
    if (position < in.size() || out.size() - start >= worthwhile) {
        out.resize(start);
        return false;
    }
    return true;
}

}  // namespace walkit
