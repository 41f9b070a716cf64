#include "heapfile/compare/page_diff.h"

#include <algorithm>
#include <bitset>

#include "heapfile/inspect/heap_fields.h"
#include "heapfile/inspect/index_fields.h"

namespace walkit {
namespace {

constexpr std::string_view absent = "absent";

bool is_utf8_continuation(char character) {
    return (static_cast<Byte>(character) & 0xC0) == 0x80;
}

/// Cuts two long values down to the place where they first differ.
void keep_first_difference(PageDifference& difference) {
    constexpr std::size_t longest = 64;
    constexpr std::size_t lead_in = 16;
    std::string& a = difference.a;
    std::string& b = difference.b;
    if (a.size() <= longest && b.size() <= longest) {
        return;
    }
    const std::size_t shared =
        std::mismatch(a.begin(), a.end(), b.begin(), b.end()).first - a.begin();
    // An even start keeps hexadecimal digits in pairs.
    std::size_t start = shared > longest / 2 ? (shared - lead_in) & ~std::size_t{1} : 0;
    while (start > 0 && is_utf8_continuation(a[start])) {
        --start;
    }
    for (std::string* text : {&a, &b}) {
        std::size_t end = start + longest / 2 + lead_in;
        while (end < text->size() && is_utf8_continuation((*text)[end])) {
            ++end;
        }
        *text = fmt::format("{}{}{}", start > 0 ? "..." : "", text->substr(start, end - start),
                            end < text->size() ? "..." : "");
    }
}

/// Initialised on the primary, for a change that then did not happen.
bool was_never_logged(PageView page) {
    return page.lsn() == Lsn::invalid && page.flags() == 0 && page.has_sound_bounds() &&
           page.lower() == page_header_size && page.upper() == page.special();
}

class PageComparison {
public:
    PageComparison(PageView a, PageView b, MaskProfile profile, const PageContext& context)
        : a_(a, context), b_(b, context), profile_(profile), context_(&context) {}

    std::vector<PageDifference> run() && {
        if (a_.kind_name() != b_.kind_name()) {
            differences_.push_back({0, std::string(page_kind_field), std::string(a_.kind_name()),
                                    std::string(b_.kind_name())});
            if (!all_zero(a_.page().bytes()) && !all_zero(b_.page().bytes())) {
                a_.describe_header(a_fields_);
                b_.describe_header(b_fields_);
                compare_fields(0);
            }
            return std::move(differences_);
        }
        if (context_->fork == Fork::visibility) {
            compare_maps();
            return std::move(differences_);
        }
        compare_part(0);
        for (OffsetNumber item = 1; item <= std::max(a_.item_count(), b_.item_count()); ++item) {
            if (item > a_.item_count() || item > b_.item_count()) {
                note_lone_item(item);
            } else if (a_.page().line_pointer(item) != b_.page().line_pointer(item) ||
                       as_text(a_.storage(item)) != as_text(b_.storage(item))) {
                compare_part(item);
            }
        }
        if (!hides(profile_, Mask::unused_space)) {
            compare_unused_space();
        }
        return std::move(differences_);
    }

private:
    /// Some masks apply only to certain pairs of values.
    bool is_hidden(const PageField& field, OffsetNumber item) const {
        if (!hides(profile_, field.mask)) {
            return false;
        }
        switch (field.mask) {
            case Mask::sequence_reserve:
                return differ_by_reserve(a_.page(), b_.page(), context_->sequence_step);
            case Mask::hint_bits:
                return !hints_contradict(a_.storage(item), b_.storage(item));
            case Mask::old_metapage:
                return has_metapage_length_of_some_release(a_.page(), a_.kind()) &&
                       has_metapage_length_of_some_release(b_.page(), b_.kind());
            default:
                return true;
        }
    }

    /// A map has 32,672 fields, so only those that differ are described.
    void compare_maps() {
        a_.describe_header(a_fields_);
        b_.describe_header(b_fields_);
        compare_fields(0);
        const Byte* const a = a_.page().data();
        const Byte* const b = b_.page().data();
        constexpr std::uint32_t word = sizeof(std::uint64_t);
        for (std::uint32_t at = page_header_size; at < page_size; at += word) {
            if (load<std::uint64_t>(a + at) == load<std::uint64_t>(b + at)) {
                continue;
            }
            a_fields_.clear();
            FieldList list(a_fields_);
            const auto first = static_cast<std::uint32_t>((at - page_header_size) * 4);
            describe_visibility_map(context_->block, first, first + word * 4, list);
            for (const PageField& field : a_fields_) {
                if (!same_value(field, a_.page(), field, b_.page())) {
                    note_difference(0, field, field);
                }
            }
        }
    }

    void compare_part(OffsetNumber item) {
        a_.describe(item, a_fields_);
        // What decides the layout is never masked, so if B agrees in all the rest, it has A's.
        const bool agrees =
            std::all_of(a_fields_.begin(), a_fields_.end(), [&](const PageField& field) {
                return is_hidden(field, item) || same_value(field, a_.page(), field, b_.page());
            });
        if (!agrees) {
            b_.describe(item, b_fields_);
            compare_fields(item);
        }
    }

    /// Pairs the fields by name. Both lists are in page order, so the search is mostly one step.
    /// A field without a partner mostly follows from a difference in some size or flag, and is
    /// reported only if nothing else is.
    void compare_fields(OffsetNumber item) {
        const std::size_t known = differences_.size();
        const PageField* lone = nullptr;
        auto next = b_fields_.cbegin();
        for (const PageField& a_field : a_fields_) {
            const auto b_field = std::find_if(next, b_fields_.cend(), [&](const PageField& field) {
                return field.index == a_field.index && field.name == a_field.name &&
                       field.is_column() == a_field.is_column();
            });
            if (b_field == b_fields_.cend()) {
                if (lone == nullptr && !is_hidden(a_field, item) &&
                    !same_value(a_field, a_.page(), a_field, b_.page())) {
                    lone = &a_field;
                }
                continue;
            }
            next = b_field + 1;
            if (!same_value(a_field, a_.page(), *b_field, b_.page()) && !is_hidden(a_field, item) &&
                !is_hidden(*b_field, item)) {
                note_difference(item, a_field, *b_field);
            }
        }
        if (lone != nullptr && differences_.size() == known) {
            note_difference(item, *lone, *lone);
        }
    }

    void note_difference(OffsetNumber item, const PageField& a_field, const PageField& b_field) {
        PageDifference& difference = differences_.emplace_back(
            PageDifference{item, a_field.label(), a_.text(a_field), b_.text(b_field)});
        if (difference.a == difference.b) {  // One value stored in two ways.
            difference.a = hexadecimal_text(a_field.bytes(a_.page()));
            difference.b = hexadecimal_text(b_field.bytes(b_.page()));
        }
        keep_first_difference(difference);
        if (a_field.format == Format::map_bits) {
            difference.heap_block = BlockNumber{a_field.index.value_or(0)};
            difference.map_bits = static_cast<std::uint8_t>(
                (a_field.stored_bits(a_.page()) ^ b_field.stored_bits(b_.page())) >>
                std::countr_zero(a_field.bits));
        }
    }

    void note_lone_item(OffsetNumber item) {
        const bool in_a = item <= a_.item_count();
        const PageFields& holder = in_a ? a_ : b_;
        holder.describe(item, a_fields_);
        const PageField& state = a_fields_.front();
        PageDifference difference{item, state.label(), state.text(holder.page()),
                                  std::string(absent)};
        if (!in_a) {
            std::swap(difference.a, difference.b);
        }
        differences_.push_back(std::move(difference));
    }

    /// Names the differing bytes that no field of either page covers.
    void compare_unused_space() {
        std::bitset<page_size> used;
        for (const PageFields* fields : {&a_, &b_}) {
            for (OffsetNumber item = 0; item <= fields->item_count(); ++item) {
                fields->describe(item, a_fields_);
                for (const PageField& field : a_fields_) {
                    for (std::size_t at = 0; at < field.length; ++at) {
                        used[field.position + at] = true;
                    }
                }
            }
        }
        for (std::size_t first = 0; first < page_size; ++first) {
            if (used[first] || a_.page().data()[first] == b_.page().data()[first]) {
                continue;
            }
            std::size_t last = first;
            for (std::size_t at = first; at < page_size && !used[at]; ++at) {
                last = a_.page().data()[at] != b_.page().data()[at] ? at : last;
            }
            const PageField gap{"unused space at byte",
                                static_cast<std::uint16_t>(first),
                                static_cast<std::uint16_t>(last - first + 1),
                                Format::bytes,
                                Mask::unused_space,
                                UINT64_MAX,
                                static_cast<std::uint32_t>(first)};
            note_difference(0, gap, gap);
            first = last;
        }
    }

    PageFields a_;
    PageFields b_;
    MaskProfile profile_;
    const PageContext* context_;
    std::vector<PageField> a_fields_;
    std::vector<PageField> b_fields_;
    std::vector<PageDifference> differences_;
};

}  // namespace

std::string to_string(const PageDifference& difference) {
    return fmt::format("{}{}: {} / {}",
                       difference.item != 0 ? fmt::format("item {}, ", difference.item) : "",
                       difference.field, difference.a, difference.b);
}

std::vector<PageDifference> compare_pages(PageView a, PageView b, MaskProfile profile,
                                          const PageContext& context) {
    if (as_text(a.bytes()) == as_text(b.bytes()) ||
        (context.fork == Fork::free_space && hides(profile, Mask::free_space_map))) {
        return {};
    }
    if (hides(profile, Mask::unused_page) && (all_zero(a.bytes()) || all_zero(b.bytes()))) {
        PageView& zeros = all_zero(a.bytes()) ? a : b;
        if (context.fork == Fork::visibility) {
            PageBuffer empty_map;
            empty_map.page().init();
            zeros = empty_map.page();
            return PageComparison(a, b, profile, context).run();
        }
        if (const PageView other = &zeros == &a ? b : a;
            was_never_logged(other) && has_line_pointers(other, page_kind(other))) {
            return {};
        }
    }
    return PageComparison(a, b, profile, context).run();
}

}  // namespace walkit
