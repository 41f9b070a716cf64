// Describes a page of any kind, sound or not, as named fields.
#pragma once

#include "heapfile/catalog/core_rows.h"
#include "heapfile/index/page_kind.h"
#include "heapfile/inspect/field.h"

namespace walkit {

class TypeCatalog;

inline constexpr std::string_view all_visible_field = "PD_ALL_VISIBLE";

/// What a page does not say about itself.
struct PageContext {
    Fork fork = Fork::main;
    BlockNumber block{};
    /// Without them, a row's data or a B-tree's key is one field.
    std::span<const ColumnRow> columns;
    /// A sequence's increment. Without it, any that explains a difference is accepted.
    std::optional<std::int64_t> sequence_step;
    /// Without them, only built-in types are known.
    const TypeCatalog* types = nullptr;
};

/// Bytes that no field covers are unused space.
class PageFields {
public:
    PageFields(PageView page, const PageContext& context);

    PageView page() const { return page_; }
    const PageContext& context() const { return *context_; }
    PageKind kind() const { return kind_; }
    /// "heap", "visibility map", "B-tree".
    std::string_view kind_name() const;
    /// 0 on pages without line pointers.
    OffsetNumber item_count() const { return item_count_; }
    /// The bytes of an item; empty if it has none, or if they are not on the page.
    Bytes storage(OffsetNumber item) const;

    /// Replaces `fields` with an item's, or for item 0 with all that belong to no item.
    void describe(OffsetNumber item, std::vector<PageField>& fields) const;
    void describe_header(std::vector<PageField>& fields) const;
    /// In full, however long.
    std::string text(const PageField& field) const;

private:
    bool is_map() const;
    void describe_body(FieldList& list) const;
    void describe_item(OffsetNumber item, FieldList& list) const;

    PageView page_;
    const PageContext* context_;
    PageKind kind_;
    OffsetNumber item_count_ = 0;
};

}  // namespace walkit
