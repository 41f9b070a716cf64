// The check says where to look, and the pages themselves say what to replace. All of a table and
// its indexes is compared with the rebuilt copy, because a finding in one is often the fault of
// another.
#include "libwal/prove/mend.h"

#include "heapfile/cluster/directory_lock.h"
#include "heapfile/cluster/fork_file.h"
#include "heapfile/inspect/cluster_position.h"
#include "heapfile/inspect/relation_names.h"
#include "heapfile/io/files.h"
#include "heapfile/page/checksum.h"
#include "libwal/prove/logged_pages.h"
#include "libwal/prove/page_choice.h"
#include "libwal/prove/rebuilt_cluster.h"
#include "libwal/prove/recovered_check.h"
#include "libwal/prove/relation_families.h"

namespace walkit {
namespace {

/// Bounds on the pages that are held in memory, and on the notes about pages left alone.
constexpr std::size_t most_held_pages = 8192;
constexpr std::size_t most_page_notes = 20;

class Mending {
public:
    Mending(const DataDirectory& cluster, const MendOptions& options, WorkerPool& pool)
        : cluster_(cluster),
          options_(options),
          pool_(pool),
          patches_(cluster.fs(), cluster.root(), options.check.memory / 4) {
        if (!options.backup.empty()) {
            rebuilt_.emplace(cluster, options, pool);
        }
    }

    MendResult run() {
        found_ = check(patches_.fs());
        MendResult result{.findings_before = found_.finding_count()};
        require_blocks_in_file();
        if (rebuilt_) {
            mend_from_backup();
        } else {
            mend_from_images();
        }
        try_doubtful_pages();
        result.mended = patches_.runs();
        require_tablespace_links();
        if (!options_.dry_run && !patches_.empty()) {
            result.saved_in = patches_.save_old_bytes();
            patches_.write();
            found_ = check(Patches(cluster_.fs(), cluster_.root(), 0).fs());
        }
        result.report = std::move(found_);
        if (result.report.finding_count() != 0 || !options_.blocks.empty()) {
            result.report.notes.insert(result.report.notes.end(), notes_.begin(), notes_.end());
        }
        return result;
    }

private:
    struct DoubtfulPage {
        Patches::Target target;
        std::uint32_t block;
        ByteVector content;
    };

    /// A cluster that crashed is checked as its recovery would leave it.
    FindingReport check(FileSystem& fs) {
        ReportOptions options = options_.check;
        options.memory /= 2;
        if (families_ && !checks_all_again_) {
            options.takes = [&](const Locator& locator) { return suspects_.contains(locator); };
        }
        std::optional<ClusterAsOf> recovered;
        std::optional<StoredRelations> stored;
        if (ClusterPosition::of(cluster_).is_consistent()) {
            stored = StoredRelations::in_directory(fs, cluster_.root());
        } else {
            recovered.emplace(fs,
                              RecoveryOptions{.data_directory = cluster_.root(),
                                              .timeline = {TimelineChoice::Kind::current},
                                              .jobs = pool_.size(),
                                              .memory = options.memory},
                              OverlayOptions{.gives_up_pages = true, .tracks_lengths = true});
            recovered->replay_all();
        }
        CheckResult checked = recovered ? check_recovered_cluster(*recovered, options)
                                        : check_cluster(*stored, std::nullopt, options, pool_);
        const DataDirectory& directory =
            recovered ? recovered->directory() : stored->cluster.value();
        families_.emplace(directory);
        note_suspects(checked.report, directory);
        for (const auto& [locator, harm] : checked.harm) {
            for (const BlockNumber block : harm.main_blocks) {
                blamed_.insert({locator, Fork::main, block});
            }
        }
        return std::move(checked.report);
    }

    void note_suspects(const FindingReport& report, const DataDirectory& directory) {
        RelationNames names({&directory});
        RelationWishes choice(options_.check.relations, names);
        for (const Subject& subject : report.subjects) {
            const bool is_chosen = subject.locator && !options_.check.relations.empty() &&
                                   choice.includes(*subject.locator, subject.path);
            // A finding about pg_xact or pg_control may rest on the pages of any relation.
            checks_all_again_ = checks_all_again_ || !subject.locator;
            // A lost folder is one finding, and the relations that it held have none.
            if (!subject.locator ||
                (subject.findings.count == 0 && !subject.is_missing && !is_chosen)) {
                continue;
            }
            if (is_chosen) {
                chosen_.insert(*subject.locator);
            }
            for (const Locator& member : families_.value().family_of(*subject.locator)) {
                suspects_.insert(member);
                names_[member] = names.name_of(member).value_or(cluster_.relative_path(member));
            }
        }
    }

    /// Some pages of a file that is lost or cut short would hide that the others are missing.
    void require_blocks_in_file() const {
        if (options_.blocks.empty()) {
            return;
        }
        if (chosen_.size() != 1) {
            throw UsageError("--block needs --relation to name one relation");
        }
        const Locator& locator = *chosen_.begin();
        const std::uint32_t count =
            ForkFile(cluster_, locator, Fork::main, Access::read_only).block_count();
        if (raw(*options_.blocks.rbegin()) >= count) {
            throw Error(
                "nothing was mended: {} has {}, so it has no block {}; without --block, lost pages "
                "are put back",
                names_.at(locator), counted(count, "block"), *options_.blocks.rbegin());
        }
    }

    /// A folder in the place of a lost link would put the tablespace on the wrong disk.
    void require_tablespace_links() const {
        for (const Locator& locator : changed_) {
            if (locator.tablespace != default_tablespace &&
                locator.tablespace != global_tablespace &&
                !cluster_.fs().exists(cluster_.tablespace_link(locator.tablespace))) {
                throw Error(
                    R"(nothing was mended: "{}" is missing or leads nowhere; make it a link to the )"
                    "folder that is to hold the tablespace",
                    cluster_.tablespace_link(locator.tablespace));
            }
        }
    }

    bool may_write(const PageId& page) const {
        return !options_.blocks.empty()
                   ? is_forced(page)
                   : options_.check.relations.empty() || chosen_.contains(page.locator);
    }
    bool is_forced(const PageId& page) const {
        return page.fork == Fork::main && options_.blocks.contains(page.block) &&
               chosen_.contains(page.locator);
    }

    /// Mended catalogs can show more damage, so this goes on until nothing new is suspect.
    void mend_from_backup() {
        for (bool has_seen_catalogs = !options_.check.relations.empty();;) {
            std::vector<Locator> next;
            std::ranges::set_difference(suspects_, examined_, std::back_inserter(next));
            const bool turns_to_catalogs = next.empty();
            if (turns_to_catalogs) {
                if (found_.finding_count() == 0 || std::exchange(has_seen_catalogs, true)) {
                    return;
                }
                next = rebuilt_->find_catalogs();
            }
            rebuilt_->replay(next);
            const std::uint64_t earlier_changes = changes_;
            if (turns_to_catalogs) {
                RelationNames names({&rebuilt_->as_of().directory()});
                for (const Locator& locator : next) {
                    names_[locator] =
                        names.name_of(locator).value_or(cluster_.relative_path(locator));
                }
            }
            for (const Locator& locator : next) {
                if (examined_.insert(locator).second) {
                    examine_relation(locator);
                }
            }
            if (turns_to_catalogs) {
                examine_other_files();
            }
            if (changes_ != earlier_changes) {
                found_ = check(patches_.fs());
            }
        }
    }

    Patches::Target target_of(const Locator& locator, Fork fork, std::uint32_t segment) const {
        const auto name = names_.find(locator);
        return {cluster_.relative_path(locator, fork, segment),
                name != names_.end() ? name->second : cluster_.relative_path(locator),
                segment * blocks_per_segment};
    }

    void examine_relation(const Locator& locator) {
        ClusterAsOf& as_of = rebuilt_->as_of();
        const DataDirectory& rebuilt = as_of.directory();
        const std::string name = target_of(locator, Fork::main, 0).name;
        if (rebuilt.fs().exists(rebuilt.relation_path(locator, Fork::init))) {
            note(fmt::format(
                "{} is unlogged, so no backup has its rows; TRUNCATE gives it new files", name));
            examine_file(locator, Fork::init, 0);
            return;
        }
        if (!as_of.has_origin(locator)) {
            note(fmt::format("the backup lacks the files of {}", name));
            return;
        }
        for (const Fork fork : {Fork::main, Fork::visibility, Fork::free_space}) {
            for (std::uint32_t segment = 0; examine_file(locator, fork, segment); ++segment) {
            }
        }
    }

    /// False if neither side has such a file.
    bool examine_file(const Locator& locator, Fork fork, std::uint32_t segment) {
        const DataDirectory& rebuilt = rebuilt_->as_of().directory();
        const Patches::Target target = target_of(locator, fork, segment);
        const auto own = patches_.fs().try_open(cluster_.path(target.path), OpenMode::read);
        const auto theirs = rebuilt.fs().try_open(rebuilt.path(target.path), OpenMode::read);
        const std::uint64_t own_size = own ? own->size() : 0;
        const bool is_map = fork == Fork::visibility || fork == Fork::free_space;
        const std::uint64_t rebuilt_size = theirs && !is_map ? theirs->size() : 0;
        if (!own && theirs && !is_map && segment == 0 && may_write({locator, fork, {}})) {
            patches_.create(target);
            note_change(locator);
        }
        const std::uint32_t kept = rebuilt_->as_of().length_change(locator).kept;
        PageBuffer own_page;
        PageBuffer rebuilt_page;
        for (std::uint64_t at = 0; at < std::max(own_size, rebuilt_size); at += page_size) {
            own_page.page().zero();
            rebuilt_page.page().zero();
            if (at < own_size) {
                own->read(at, own_page.page().bytes());
            }
            if (theirs) {
                theirs->read(at, rebuilt_page.page().bytes());
            }
            const BlockNumber block{target.first_block +
                                    static_cast<std::uint32_t>(at / page_size)};
            const bool is_lost = at + page_size > own_size && at < rebuilt_size;
            decide(locator, {fork, block, own_page.page(), is_lost,
                             cluster_.control().has_checksums, rebuilt_page.page(),
                             rebuilt.control().has_checksums, raw(block) >= kept, rebuilt_->end()});
        }
        return own || theirs;
    }

    void decide(const Locator& locator, const PageRivals& rivals) {
        using Action = PageChoice::Action;
        const PageId id{locator, rivals.fork, rivals.block};
        if (!may_write(id) ||
            (!rivals.is_lost && std::ranges::equal(rivals.own.bytes(), rivals.rebuilt.bytes()))) {
            return;
        }
        const PageChoice choice = choose_page(rivals);
        const bool is_sound =
            !find_page_fault(rivals.rebuilt, id.block, rivals.rebuilt_has_checksums);
        if (choice.action == Action::keep) {
            return;
        }
        const Patches::Target target =
            target_of(locator, id.fork, raw(id.block) / blocks_per_segment);
        const std::uint32_t block = raw(id.block) % blocks_per_segment;
        ByteVector content(rivals.rebuilt.bytes().begin(), rivals.rebuilt.bytes().end());
        if (is_sound && rivals.own_has_checksums) {
            set_checksum(Page(content.data()), id.block);
        }
        const bool is_obeyed = is_forced(id) && is_sound && !rivals.rebuilt.is_new();
        if (choice.action == Action::replace || is_obeyed) {
            patches_.put(target, block, content,
                         choice.action == Action::replace ? choice.cause : "as asked");
            note_change(locator);
        } else if (choice.action == Action::give_up) {
            note(fmt::format("{}, block {} was left: {}", target.name, id.block, choice.cause));
        } else if (id.fork != Fork::main || blamed_.contains(id)) {
            hold({target, block, std::move(content)});
        } else {
            note(fmt::format(
                "{}, block {} differs from the rebuilt page, and either may be right; --relation "
                "with --block puts the rebuilt one in",
                target.name, id.block));
        }
    }

    void examine_other_files() {
        const DataDirectory& rebuilt = rebuilt_->as_of().directory();
        std::vector<std::string> paths;
        for (const char* folder : {"pg_xact", "pg_multixact/offsets", "pg_multixact/members"}) {
            for (const DirectoryEntry& entry : rebuilt.fs().list(rebuilt.path(folder))) {
                paths.push_back(join_path(folder, entry.name));
            }
        }
        for (const DatabaseDirectory& database : rebuilt.database_directories()) {
            const std::string folder = parent_path(
                rebuilt.relative_path({database.tablespace, database.database, Oid::invalid}));
            paths.push_back(join_path(folder, "pg_filenode.map"));
            paths.push_back(join_path(folder, "PG_VERSION"));
        }
        // Replay makes a lost status file anew, without what it held before.
        for (const LostStatus& lost : find_status_files_lost_at_start(rebuilt_->as_of())) {
            note(fmt::format("in the backup, {}", to_string(lost)));
            std::erase(paths, lost.file);
        }
        for (const std::string& path : paths) {
            examine_other_file(path, rebuilt);
        }
    }

    void examine_other_file(const std::string& path, const DataDirectory& rebuilt) {
        constexpr std::size_t longest = 1 << 20;
        const ByteVector theirs =
            try_read_file(rebuilt.fs(), rebuilt.path(path), longest).value_or(ByteVector());
        const ByteVector own =
            try_read_file(patches_.fs(), cluster_.path(path), longest).value_or(ByteVector());
        const auto block_of = [](Bytes file, std::size_t at) {
            const Bytes rest = file.subspan(std::min(at, file.size()));
            return rest.first(std::min<std::size_t>(rest.size(), page_size));
        };
        for (std::uint32_t block = 0; block * page_size < theirs.size(); ++block) {
            const Bytes content = block_of(theirs, block * page_size);
            const PageChoice choice =
                choose_status_block(block_of(own, block * page_size), content);
            if (choice.action == PageChoice::Action::replace) {
                patches_.put({path, path}, block, content, choice.cause);
                ++changes_;
                checks_all_again_ = true;
            } else if (choice.action == PageChoice::Action::doubt) {
                hold({{path, path}, block, {content.begin(), content.end()}});
                checks_all_again_ = true;
            }
        }
    }

    void mend_from_images() {
        std::set<PageId> wanted = blamed_;
        if (!options_.blocks.empty()) {
            wanted.clear();
        }
        for (const BlockNumber block : options_.blocks) {
            wanted.insert({*chosen_.begin(), Fork::main, block});
        }
        if (found_.finding_count() != 0) {
            note("without --from, only pages of which the WAL has an image can be mended");
        }
        // Only some pages of a lost file would hide that the others are missing.
        std::erase_if(wanted, [&](const PageId& page) {
            return raw(page.block) >=
                   ForkFile(cluster_, page.locator, page.fork, Access::read_only).block_count();
        });
        if (wanted.empty()) {
            return;
        }
        const std::size_t most = options_.check.memory / 2 / page_size;
        wanted.erase(
            std::next(wanted.begin(), static_cast<std::ptrdiff_t>(std::min(wanted.size(), most))),
            wanted.end());
        const OwnHistory history(cluster_, options_.wal, pool_);
        const ControlFile& control = cluster_.control();
        auto pages = rebuild_from_images(history.log, wanted, history.reach.last_record,
                                         control.hints_logged(), pool_);
        for (const BlockNumber block : options_.blocks) {
            if (!pages.contains({*chosen_.begin(), Fork::main, block})) {
                throw Error(
                    "nothing was mended: the WAL has no image of block {}; name a backup with "
                    "--from",
                    block);
            }
        }
        PageBuffer own;
        for (auto& [id, rebuilt] : pages) {
            ForkFile(cluster_, id.locator, id.fork, Access::read_only).read(id.block, own.page());
            decide(id.locator, {id.fork, id.block, own.page(), false, control.has_checksums,
                                rebuilt.page(), false, false, history.reach.end});
        }
        if (changes_ != 0) {
            found_ = check(patches_.fs());
        }
    }

    /// These go in only if the check then finds less.
    void try_doubtful_pages() {
        if (doubtful_.empty() || found_.finding_count() == 0) {
            return;
        }
        Patches trial(patches_.fs(), cluster_.root(), options_.check.memory / 4);
        for (const DoubtfulPage& page : doubtful_) {
            trial.put(page.target, page.block, page.content, "wrong");
        }
        if (FindingReport report = check(trial.fs());
            report.finding_count() < found_.finding_count()) {
            found_ = std::move(report);
            for (const DoubtfulPage& page : doubtful_) {
                patches_.put(page.target, page.block, page.content, "wrong");
            }
        }
    }

    void hold(DoubtfulPage page) {
        if (doubtful_.size() < most_held_pages) {
            doubtful_.push_back(std::move(page));
        }
    }
    void note_change(const Locator& locator) {
        ++changes_;
        changed_.insert(locator);
        checks_all_again_ = checks_all_again_ || !suspects_.contains(locator) ||
                            families_.value().is_catalog(locator);
    }
    void note(std::string text) {
        if (notes_.size() < most_page_notes) {
            notes_.push_back(std::move(text));
        }
    }

    const DataDirectory& cluster_;
    const MendOptions& options_;
    WorkerPool& pool_;
    Patches patches_;
    std::optional<RebuiltCluster> rebuilt_;
    FindingReport found_;
    std::optional<RelationFamilies> families_;
    std::set<Locator> chosen_;  ///< By --relation.
    std::set<Locator> suspects_;
    std::set<Locator> examined_;
    std::set<Locator> changed_;
    std::set<PageId> blamed_;  ///< By findings.
    std::map<Locator, std::string> names_;
    std::vector<DoubtfulPage> doubtful_;
    std::vector<std::string> notes_;
    std::uint64_t changes_ = 0;
    /// Something has changed on which the check of any relation rests.
    bool checks_all_again_ = false;
};

}  // namespace

MendResult mend_cluster(FileSystem& fs, const MendOptions& options, WorkerPool& pool) {
    DataDirectory cluster(fs, options.data_directory);
    std::optional<DirectoryLock> lock;
    if (!options.dry_run) {
        lock.emplace(fs, cluster.root());
        cluster.reread_control();
    } else if (const std::optional<std::string> user =
                   describe_directory_user(fs, cluster.root())) {
        throw Error("{}", *user);
    }
    if (fs.exists(cluster.path("backup_label")) || cluster.control().backup_start != Lsn::invalid) {
        throw Error(R"("{}" is a base backup; restore it with walreplay first)", cluster.root());
    }
    return Mending(cluster, options, pool).run();
}

}  // namespace walkit
