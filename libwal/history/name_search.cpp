#include "libwal/history/name_search.h"

namespace walkit {
namespace {

constexpr std::string_view in_history = "in the data directory or the WAL";

RelationSearch::Match match_of(const NamedFile& period) {
    return {{period.database, period.relation}, period.kind, period.name};
}

template <class Keep>
std::vector<const NamedFile*> periods_where(const NameHistory& names, Keep keep) {
    std::vector<const NamedFile*> periods;
    for (const std::span<const NamedFile> all : {names.files(), names.fileless()}) {
        for (const NamedFile& period : all) {
            if (keep(period)) {
                periods.push_back(&period);
            }
        }
    }
    return periods;
}

bool period_fits(const NamedFile& period, const RelationSearch& search) {
    return search.fits(period.database, period.name, period.locator);
}

std::vector<RelationSearch::Match> matches_of(const std::vector<const NamedFile*>& periods) {
    std::vector<RelationSearch::Match> matches;
    matches.reserve(periods.size());
    for (const NamedFile* period : periods) {
        matches.push_back(match_of(*period));
    }
    return matches;
}

std::vector<RelationSearch::Match> matches_ever(const NameHistory& names,
                                                const RelationSearch& search) {
    return matches_of(
        periods_where(names, [&](const NamedFile& period) { return period_fits(period, search); }));
}

std::vector<const NamedFile*> periods_of(const NameHistory& names,
                                         const std::set<RelationId>& relations) {
    return periods_where(names, [&](const NamedFile& period) {
        return relations.contains({period.database, period.relation});
    });
}

}  // namespace

std::set<Oid> choose_databases(std::span<const std::string> typed, const NameHistory& names) {
    std::set<Oid> chosen;
    DatabaseNames known;
    for (const NamedFile& file : typed.empty() ? std::span<const NamedFile>() : names.files()) {
        if (file.database != Oid::invalid) {
            known.emplace(file.name.database, file.database);
        }
    }
    for (const std::string& name : typed) {
        chosen.merge(choose_databases(name, known, in_history));
    }
    return chosen;
}

std::vector<const NamedFile*> find_periods(const NameHistory& names, const RelationSearch& search) {
    return periods_of(names, search.choose(matches_ever(names, search), in_history));
}

void add_partitions(const NameHistory& names, std::vector<const NamedFile*>& periods) {
    std::set<RelationId> relations;
    for (std::size_t known = 0; known < periods.size();) {
        known = periods.size();
        for (const NamedFile* period : periods) {
            relations.emplace(period->database, period->relation);
            if (period->kind == RelationKind::partitioned_table ||
                period->kind == RelationKind::partitioned_index) {
                for (const Oid child : names.children_of(period->database, period->relation)) {
                    relations.emplace(period->database, child);
                }
            }
        }
        periods = periods_of(names, relations);
    }
}

const NamedFile& find_relation_at(const NameHistory& names, const RelationSearch& search, Lsn end) {
    std::vector<RelationSearch::Match> matches = matches_ever(names, search);
    search.drop_outranked(matches);
    std::set<RelationId> relations;
    for (const RelationSearch::Match& match : matches) {
        relations.insert(match.id);
    }
    std::vector<const NamedFile*> named;
    std::vector<const NamedFile*> renamed;
    const NamedFile* dropped = nullptr;
    const NamedFile* later = nullptr;
    for (const NamedFile* period : periods_of(names, relations)) {
        if (!period->committed) {
            continue;
        }
        if (period->until < end) {
            dropped = dropped == nullptr || period->until > dropped->until ? period : dropped;
        } else if (period->from >= end && period->from != Lsn::invalid) {
            later = later == nullptr || period->from < later->from ? period : later;
        } else {
            (period_fits(*period, search) ? named : renamed).push_back(period);
        }
    }
    const std::vector<const NamedFile*>& existing = named.empty() ? renamed : named;
    if (existing.empty() && dropped != nullptr) {
        throw DroppedRelation(
            "{0} was dropped at {1}; use --target-lsn {1} --exclusive to stop just before",
            dropped->text, names.files_removed_at(dropped->until));
    }
    if (existing.empty() && later != nullptr) {
        throw Error("{} was created at {}, after the target, {}", later->text, later->from, end);
    }
    search.choose(matches_of(existing), fmt::format("at {}", end));
    return *existing.front();
}

}  // namespace walkit
