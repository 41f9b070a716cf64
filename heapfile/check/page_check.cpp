#include "heapfile/check/page_check.h"

#include <algorithm>

#include "heapfile/heap/heap_page.h"
#include "heapfile/heap/visibility_map.h"
#include "heapfile/index/page_kind.h"
#include "heapfile/page/checksum.h"

namespace walkit {
namespace {

std::optional<std::string> find_heap_item_fault(PageView page, LinePointer pointer) {
    if (pointer.state == ItemState::redirect) {
        if (pointer.offset == 0 || pointer.offset > page.item_count() ||
            page.line_pointer(pointer.offset).state == ItemState::unused) {
            return fmt::format("redirects to item {}, which is not in use", pointer.offset);
        }
    } else if (pointer.state == ItemState::normal) {
        if (pointer.length < tuple_header_size) {
            return fmt::format("has {} bytes, too few for a tuple", pointer.length);
        }
        const TupleView tuple(page.slice(pointer.offset, pointer.length));
        const std::size_t nulls =
            tuple.has(infomask::has_nulls) ? (tuple.column_count() + 7) / 8 : 0;
        if (tuple.header_length() < tuple_header_size + nulls ||
            tuple.header_length() > pointer.length || tuple.header_length() % 8 != 0) {
            return fmt::format("has an impossible header length of {}", tuple.header_length());
        }
    }
    return std::nullopt;
}

std::optional<std::string> find_item_fault(PageView page, PageKind kind, LinePointer pointer) {
    if (pointer.has_storage()) {
        if (pointer.state == ItemState::unused || pointer.state == ItemState::redirect) {
            return fmt::format("holds nothing, but has a length of {}", pointer.length);
        }
        if (pointer.offset < page.upper() || pointer.offset % 8 != 0 ||
            std::size_t{pointer.offset} + pointer.length > page.special()) {
            return fmt::format("cannot lie at byte {} with a length of {}", pointer.offset,
                               pointer.length);
        }
    }
    if (kind == PageKind::heap || kind == PageKind::sequence) {
        return find_heap_item_fault(page, pointer);
    }
    if (pointer.state != ItemState::unused && !pointer.has_storage()) {
        return "is in use, but has no length";
    }
    return std::nullopt;
}

/// Which of a page's 8-byte cells its items take.
class TakenCells {
public:
    /// False if some were taken already. The item lies on the page.
    bool take(LinePointer pointer) {
        bool were_free = true;
        std::size_t cell = pointer.offset / 8;
        for (std::size_t left = max_align(pointer.length) / 8; left != 0;) {
            const std::size_t count = std::min(left, 64 - cell % 64);
            const std::uint64_t bits = UINT64_MAX >> (64 - count) << cell % 64;
            were_free = were_free && (words_[cell / 64] & bits) == 0;
            words_[cell / 64] |= bits;
            cell += count;
            left -= count;
        }
        return were_free;
    }

private:
    std::array<std::uint64_t, page_size / 8 / 64> words_{};
};

OffsetNumber first_overlapped_item(PageView page, LinePointer pointer) {
    OffsetNumber item = 1;
    for (;; ++item) {  // It overlaps itself at the latest.
        const LinePointer other = page.line_pointer(item);
        if (other.has_storage() && other.offset < pointer.offset + pointer.length &&
            pointer.offset < other.offset + other.length) {
            return item;
        }
    }
}

bool check_line_pointers(PageView page, PageKind kind, const PageFindings& out) {
    bool is_sound = true;
    TakenCells cells;
    const OffsetNumber count = page.item_count();
    for (OffsetNumber item = 1; item <= count; ++item) {
        const LinePointer pointer = page.line_pointer(item);
        std::optional<std::string> fault = find_item_fault(page, kind, pointer);
        if (!fault && pointer.has_storage() && !cells.take(pointer)) {
            fault = fmt::format("overlaps item {}", first_overlapped_item(page, pointer));
        }
        if (fault) {
            out.add(Problem::damaged_page, item, *fault);
            is_sound = false;
        }
    }
    return is_sound;
}

}  // namespace

void PageFindings::add(Problem problem, OffsetNumber item, std::string_view detail) const {
    findings->add({.problem = problem,
                   .fork = fork,
                   .block = block,
                   .item = item,
                   .detail = fmt::format("{}{}", side, detail)});
}

bool check_page_structure(PageView page, bool has_checksums, const PageFindings& out) {
    std::optional<std::string> fault = find_page_fault(page, out.block, has_checksums);
    if (!fault && !page.is_new()) {  // The server reads such pages, and then stumbles.
        constexpr std::uint16_t size_and_version = page_size | 4;
        const auto stored = page.get<std::uint16_t>(page_field::size_and_version);
        if (stored != size_and_version) {
            fault = fmt::format("the page's size and version are 0x{:04X}", stored);
        } else if (!page.has_sound_bounds()) {
            fault = fmt::format("pd_lower is {}, inside the header", page.lower());
        }
    }
    if (fault) {
        out.add(Problem::damaged_page, 0, *fault);
        return false;
    }
    const PageKind kind = page_kind(page);
    const bool is_map = out.fork == Fork::visibility || out.fork == Fork::free_space;
    return is_map || !has_line_pointers(page, kind) || check_line_pointers(page, kind, out);
}

void check_hints(PageView page, TupleClaims& claims, const PageFindings& out) {
    for (OffsetNumber item = 1; item <= page.item_count(); ++item) {
        if (page.line_pointer(item).state == ItemState::normal) {
            if (const auto wrong = claims.find_wrong_hint(tuple_at(page, item))) {
                out.add(Problem::wrong_hint, item, *wrong);
            }
        }
    }
}

WrongBits check_visibility(PageView page, std::uint8_t map_bits, TupleClaims& claims,
                           const PageFindings& out) {
    WrongBits wrong;
    const auto note = [&](Problem problem, OffsetNumber item, std::uint8_t bits,
                          std::string detail) {
        wrong.map_bits |= bits;
        ++wrong.finding_count;
        out.findings->add({.problem = problem,
                           .block = out.block,
                           .item = item,
                           .detail = std::move(detail),
                           .map_bits = bits});
    };
    const bool has_flag = page.has(PageFlag::all_visible);
    const bool is_frozen = (map_bits & visibility_bit::all_frozen) != 0;
    const bool is_visible = (map_bits & visibility_bit::all_visible) != 0;
    if (is_visible && !has_flag) {
        note(Problem::visible_without_flag, 0, map_bits,
             fmt::format("the map says {}, but the page lacks PD_ALL_VISIBLE",
                         is_frozen ? "all-frozen" : "all-visible"));
    }
    if (map_bits == 0 && !has_flag) {
        return wrong;
    }
    for (OffsetNumber item = 1; item <= page.item_count(); ++item) {
        const ItemState state = page.line_pointer(item).state;
        std::optional<std::string> reason;
        if (state == ItemState::dead) {
            reason = "is dead";
        } else if (state == ItemState::normal) {
            reason = claims.why_not_all_visible(tuple_at(page, item), has_flag);
        }
        if (reason) {
            wrong.page_flag = has_flag;
            note(Problem::tuple_not_visible, item, map_bits,
                 fmt::format("marked all-visible, but {}", *reason));
        } else if (is_frozen && state == ItemState::normal) {
            if (const auto unfrozen = TupleClaims::why_not_frozen(tuple_at(page, item))) {
                note(Problem::tuple_not_frozen, item, visibility_bit::all_frozen,
                     fmt::format("marked all-frozen, but {}", *unfrozen));
            }
        }
    }
    return wrong;
}

}  // namespace walkit
