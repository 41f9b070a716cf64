// What pg_waldump prints for Heap and Heap2. Release 16 reworded nearly all of it.
#include "libwal/rmgr/heap/flag_names.h"
#include "libwal/rmgr/heap/heap_prune.h"
#include "libwal/rmgr/heap/heap_records.h"

namespace walkit {
namespace {

bool has_colon_style(const Record& record) {
    return record.version >= PgVersion::v16;
}

UpperHex two_digits(std::uint8_t flags) {
    return {flags, 2};
}

/// "A B ", before 16.
void put_flag_words(TextBuffer& out, std::uint8_t bits, std::span<const FlagName> names) {
    for (const FlagName& flag : names) {
        if ((bits & flag.mask) != 0) {
            out.put(flag.name, ' ');
        }
    }
}

/// "[A, B]".
void put_flag_list(TextBuffer& out, std::uint8_t bits, std::span<const FlagName> names) {
    out.put('[');
    const std::size_t start = out.size();
    for (const FlagName& flag : names) {
        if ((bits & flag.mask) != 0) {
            out.put(out.size() == start ? "" : ", ", flag.name);
        }
    }
    out.put(']');
}

template <class T>
void put_element(TextBuffer& out, T number) {
    out.put(number);
}

void put_element(TextBuffer& out, Redirect redirect) {
    out.put(redirect.from, "->", redirect.to);
}

/// ", label: [1, 2]".
template <class T>
void put_list(TextBuffer& out, std::string_view label, PackedArray<T> elements) {
    out.put(", ", label, ": [");
    for (const T element : elements) {
        put_element(out, element);
        out.put(", ");
    }
    out.truncate(out.size() - (elements.empty() ? 0 : 2));
    out.put(']');
}

template <class T>
void put_list_if_any(TextBuffer& out, std::string_view label, PackedArray<T> elements) {
    if (!elements.empty()) {
        put_list(out, label, elements);
    }
}

void put_freeze_plans(TextBuffer& out, FreezePlans plans) {
    out.put(", plans: [");
    std::string_view separator;
    while (const std::optional<FreezePlan> plan = plans.next()) {
        out.put(separator, "{ xmax: ", plan->xmax, ", infomask: ", plan->infomask,
                ", infomask2: ", plan->infomask2, ", ntuples: ", plan->offsets.size());
        put_list(out, "offsets", plan->offsets);
        out.put(" }");
        separator = ", ";
    }
    out.put(']');
}

/// A delete or a lock, from 16.
template <class Decoded>
void put_new_xmax(TextBuffer& out, const Decoded& change) {
    out.put("xmax: ", change.xmax, ", off: ", change.offset, ", infobits: ");
    put_flag_list(out, change.infobits, xmax_infobit_names);
    out.put(", flags: 0x", two_digits(change.flags));
}

void describe_prune_before_16(const HeapPrune& prune, PgVersion version, TextBuffer& out) {
    const Xid xid = prune.conflict_xid.value_or(Xid::invalid);
    if (prune.layout == HeapPrune::Layout::freeze) {
        out.put("cutoff xid ", xid, " ntuples ", prune.plan_count);
    } else if (prune.layout == HeapPrune::Layout::vacuum) {
        out.put("nunused ", prune.unused_count);
    } else if (version == PgVersion::v13) {
        out.put("remxid ", xid);
    } else {
        out.put("latestRemovedXid ", xid, " nredirected ", prune.redirect_count, " ndead ",
                prune.dead_count);
    }
}

void describe_prune_in_16(const HeapPrune& prune, bool has_data, TextBuffer& out) {
    if (prune.layout == HeapPrune::Layout::freeze) {
        out.put(", nplans: ", prune.plan_count);
        if (has_data) {
            put_freeze_plans(out, prune.frozen);
        }
        return;
    }
    if (prune.layout == HeapPrune::Layout::vacuum) {
        out.put("nunused: ", prune.unused_count);
    } else {
        out.put(", nredirected: ", prune.redirect_count, ", ndead: ", prune.dead_count);
        if (has_data) {
            out.put(", nunused: ", prune.unused_count);
            put_list(out, "redirected", prune.redirected);
            put_list(out, "dead", prune.dead);
        }
    }
    if (has_data) {
        put_list(out, "unused", prune.unused);
    }
}

void describe_combined_prune(const HeapPrune& prune, bool has_data, TextBuffer& out) {
    out.put(", isCatalogRel: ", prune.is_catalog.value_or(false) ? 'T' : 'F');
    if (!has_data) {
        return;
    }
    out.put(", nplans: ", prune.plan_count, ", nredirected: ", prune.redirect_count,
            ", ndead: ", prune.dead_count, ", nunused: ", prune.unused_count);
    if (prune.plan_count > 0) {
        put_freeze_plans(out, prune.frozen);
    }
    put_list_if_any(out, "redirected", prune.redirected);
    put_list_if_any(out, "dead", prune.dead);
    put_list_if_any(out, "unused", prune.unused);
}

}  // namespace

void HeapInsert::describe(const Record& record, TextBuffer& out) const {
    if (has_colon_style(record)) {
        out.put("off: ", offset, ", flags: 0x", two_digits(flags));
    } else {
        out.put("off ", offset, " flags 0x", two_digits(flags));
    }
}

void HeapMultiInsert::describe(const Record& record, TextBuffer& out) const {
    if (!has_colon_style(record)) {
        out.put(tuple_count, " tuples flags 0x", two_digits(flags));
        return;
    }
    out.put("ntuples: ", tuple_count, ", flags: 0x", two_digits(flags));
    if (!record.block(0).data.empty()) {
        put_list_if_any(out, "offsets", offsets);
    }
}

void HeapVisible::describe(const Record& record, TextBuffer& out) const {
    if (has_colon_style(record)) {
        out.put("snapshotConflictHorizon: ", conflict_horizon, ", flags: 0x", two_digits(flags));
    } else {
        out.put("cutoff xid ", conflict_horizon, " flags 0x", two_digits(flags));
    }
}

void HeapDelete::describe(const Record& record, TextBuffer& out) const {
    if (has_colon_style(record)) {
        put_new_xmax(out, *this);
    } else {
        out.put("off ", offset, " flags 0x", two_digits(flags), ' ');
        put_flag_words(out, infobits, xmax_infobit_names);
    }
}

void HeapUpdate::describe(const Record& record, TextBuffer& out) const {
    if (has_colon_style(record)) {
        out.put("old_xmax: ", old_xmax, ", old_off: ", old_offset, ", old_infobits: ");
        put_flag_list(out, old_infobits, xmax_infobit_names);
        out.put(", flags: 0x", two_digits(flags), ", new_xmax: ", new_xmax,
                ", new_off: ", new_offset);
    } else {
        out.put("off ", old_offset, " xmax ", old_xmax, " flags 0x", two_digits(flags), ' ');
        put_flag_words(out, old_infobits, xmax_infobit_names);
        out.put("; new off ", new_offset, " xmax ", new_xmax);
    }
}

void HeapLock::describe(const Record& record, TextBuffer& out) const {
    if (has_colon_style(record)) {
        put_new_xmax(out, *this);
    } else {
        out.put("off ", offset, record.rmgr == RmgrId::heap ? ": xid " : ": xmax ", xmax,
                ": flags 0x", two_digits(flags), ' ');
        put_flag_words(out, infobits, xmax_infobit_names);
    }
}

void HeapConfirm::describe(const Record& record, TextBuffer& out) const {
    out.put(has_colon_style(record) ? "off: " : "off ", offset);
}

void HeapInplace::describe(const Record& record, TextBuffer& out) const {
    out.put(has_colon_style(record) ? "off: " : "off ", offset);
    invalidations.describe(record.version, out);
}

void HeapTruncate::describe(const Record& record, TextBuffer& out) const {
    if (has_colon_style(record)) {
        out.put("flags: ");
        put_flag_list(out, flags, truncate_flag_names);
        out.put(", nrelids: ", relations.size());
        put_list(out, "relids", relations);
        return;
    }
    constexpr std::array<FlagName, 2> words{
        {{truncate_flag::cascade, "cascade"}, {truncate_flag::restart_sequences, "restart_seqs"}}};
    put_flag_words(out, flags, words);
    out.put("nrelids ", relations.size(), " relids");
    for (const Oid relation : relations) {
        out.put(' ', relation);
    }
}

void HeapNewCommandId::describe(const Record& record, TextBuffer& out) const {
    if (has_colon_style(record)) {
        out.put("rel: ", locator, ", tid: ", tuple.block, '/', tuple.offset, ',');
    } else {
        out.put("rel ", locator, "; tid ", tuple.block, '/', tuple.offset, ';');
    }
    out.put(" cmin: ", cmin, ", cmax: ", cmax, ", combo: ", combo);
}

void HeapCleanupInfo::describe(const Record& /*record*/, TextBuffer& out) const {
    out.put("remxid ", conflict_horizon);
}

void HeapPrune::describe(const Record& record, TextBuffer& out) const {
    if (!has_colon_style(record)) {
        describe_prune_before_16(*this, record.version, out);
        return;
    }
    if (conflict_xid) {
        out.put("snapshotConflictHorizon: ", *conflict_xid);
    }
    const bool has_data = !record.block(0).data.empty();
    if (layout == Layout::combined) {
        describe_combined_prune(*this, has_data, out);
    } else {
        describe_prune_in_16(*this, has_data, out);
    }
}

}  // namespace walkit
