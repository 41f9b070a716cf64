#include "heapfile/check/index/other_methods.h"

#include <utility>

#include "heapfile/index/brin_page.h"
#include "heapfile/index/gin_page.h"
#include "heapfile/index/gist_page.h"
#include "heapfile/index/hash_page.h"
#include "heapfile/index/page_kind.h"
#include "heapfile/index/spgist_page.h"
#include "heapfile/page/checksum.h"

namespace walkit {
namespace {

class PointerCheck {
public:
    PointerCheck(ForkFile& file, bool has_checksums, PageKind kind, const ItemMarks& marks,
                 IndexFaultList& faults)
        : file_(file),
          block_count_(file.block_count()),
          has_checksums_(has_checksums),
          kind_(kind),
          marks_(marks),
          faults_(faults) {}

    void check_hash(WorkerPool& pool) {
        with_page(BlockNumber{0}, [&](PageView page) {
            const auto meta = metapage_data<HashMeta>(page);
            require_metapage(meta.magic == hash_magic && meta.version == HashMeta().version &&
                             meta.max_bucket < block_count_);
        });
        for_all_pages(pool, [&](PageView page, BlockNumber block) {
            const auto special = special_area<HashSpecial>(page);
            if ((special.flags & (hash_flag::bucket | hash_flag::overflow)) != 0) {
                require_link(special.next);
                follow_items(page, block);
            }
        });
    }

    void check_gist(WorkerPool& pool) {
        with_page(gist_root_block, [](PageView /*page*/) {});
        for_all_pages(pool, [&](PageView page, BlockNumber block) {
            const auto special = special_area<GistSpecial>(page);
            if ((special.flags & gist_flag::deleted) != 0) {
                return;
            }
            if ((special.flags & gist_flag::leaf) != 0) {
                follow_items(page, block);
                return;
            }
            for (OffsetNumber item = 1; item <= page.item_count(); ++item) {
                require_link(IndexTuple(page.item(item)).address().block);
            }
        });
    }

    void check_spgist(WorkerPool& pool) {
        with_page(BlockNumber{0}, [&](PageView page) {
            require_metapage(metapage_data<SpgistMeta>(page).magic == spgist_magic);
        });
        for_all_pages(pool, [&](PageView page, BlockNumber block) {
            const auto flags = special_area<SpgistSpecial>(page).flags;
            if ((flags & (spgist_flag::leaf | spgist_flag::deleted)) != spgist_flag::leaf) {
                return;
            }
            for (OffsetNumber item = 1; item <= page.item_count(); ++item) {
                Cursor in(page.item(item));
                if (spgist_state(page.item(item)) == SpgistState::live) {
                    in.skip(spgist_leaf_field::address);
                    follow_addresses({block, item}, in.read_bytes(ItemPointer::stored_size));
                }
            }
        });
    }

    // Summaries may outlive the heap blocks that they cover, so only the range map is followed.
    void check_brin() {
        BrinMeta meta;
        with_page(BlockNumber{0}, [&](PageView page) {
            const auto found = metapage_data<BrinMeta>(page);
            require_metapage(found.magic == brin_magic && found.version == 1 &&
                             found.pages_per_range > 0 &&
                             raw(found.last_range_map_page) < block_count_);
            meta = found;
        });
        for (std::uint32_t index = 0; index < raw(meta.last_range_map_page); ++index) {
            with_page(BlockNumber{index + 1}, [&](PageView page) {
                if (special_area<BrinSpecial>(page).type != BrinPageType::range_map) {
                    throw DataError("it is not a page of the range map");
                }
                for (std::size_t slot = 0; slot < brin_ranges_per_map_page; ++slot) {
                    check_summary(ItemPointer::load_from(page.data() + page_header_size +
                                                         slot * ItemPointer::stored_size),
                                  (index * brin_ranges_per_map_page + slot) * meta.pages_per_range);
                }
            });
        }
    }

    // A crash can leave pages that nothing leads to and that vacuum never cleans, so only what a
    // search could reach is followed.
    void check_gin(WorkerPool& pool) {
        constexpr std::int32_t newest_version = 2;
        BlockNumber pending = BlockNumber::invalid;
        with_page(BlockNumber{0}, [&](PageView page) {
            const auto meta = metapage_data<GinMeta>(page);
            require_metapage((special_area<GinSpecial>(page).flags & gin_flag::meta) != 0 &&
                             meta.version >= 0 && meta.version <= newest_version);
            pending = meta.head;
        });
        walk_gin(pending, gin_flag::list,
                 [&](PageView page, BlockNumber block) { follow_items(page, block); });
        std::vector<BlockNumber> posting_trees;
        walk_gin(BlockNumber{1}, 0, [&](PageView page, BlockNumber block) {
            for (OffsetNumber item = 1; item <= page.item_count(); ++item) {
                follow_gin_entry({block, item}, IndexTuple(page.item(item)), posting_trees);
            }
        });
        pool.run(posting_trees.size(), [&](std::size_t tree, std::size_t /*worker*/) {
            walk_gin(posting_trees[tree], gin_flag::data, [&](PageView page, BlockNumber block) {
                const auto special = special_area<GinSpecial>(page);
                if ((special.flags & gin_flag::compressed) == 0) {
                    follow_addresses({block},
                                     page.slice(gin_content_position,
                                                special.max_offset * ItemPointer::stored_size));
                    return;
                }
                Cursor in(page.slice(gin_content_position, page.lower() - gin_content_position));
                while (!in.at_end()) {
                    follow_gin_segment({block}, in);
                }
            });
        });
    }

private:
    using PageVisitor = std::function<void(PageView, BlockNumber)>;

    static void require_metapage(bool is_sound) {
        if (!is_sound) {
            throw DataError("it is not a sound metapage of its index method");
        }
    }

    void require_link(BlockNumber target) const {
        if (target != BlockNumber::invalid && raw(target) >= block_count_) {
            throw DataError("it links to block {}, but the file has only {}", target,
                            counted(block_count_, "block"));
        }
    }

    void require_own_page(PageView page, BlockNumber block) const {
        if (const std::optional<std::string> fault = find_page_fault(page, block, has_checksums_)) {
            throw UnreadablePage("{}", *fault);
        }
        if (page.is_new()) {
            throw DataError(
                "the index needs this page, but it is all zeros or past the file's end");
        }
        if (page_kind(page) != kind_) {
            throw DataError("it is not a {} page", page_kind_name(kind_));
        }
    }

    void with_page(BlockNumber block, const std::function<void(PageView)>& use) {
        PageBuffer buffer;
        try {
            file_.read(block, buffer.page());
            faults_.require_unchanged(block, buffer.page(), has_checksums_);
            require_own_page(buffer.page(), block);
            use(buffer.page());
        } catch (const DataError& error) {
            faults_.add_broken({block}, error);
        }
    }

    void for_all_pages(WorkerPool& pool, const PageVisitor& visit) {
        constexpr std::uint32_t step = 32;
        std::vector<ByteVector> buffers(pool.size());
        pool.run((std::size_t{block_count_} + step - 1) / step,
                 [&](std::size_t task, std::size_t worker) {
                     const auto first = static_cast<BlockNumber>(task * step);
                     buffers[worker].resize(std::min(step, block_count_) * page_size);
                     const std::size_t count = file_.read_pages(first, buffers[worker]);
                     for (std::uint32_t index = 0; index < count; ++index) {
                         const PageView page(&buffers[worker][index * page_size]);
                         try {
                             if (!page.is_new()) {
                                 faults_.require_unchanged(first + index, page, has_checksums_);
                                 require_own_page(page, first + index);
                                 visit(page, first + index);
                             }
                         } catch (const SkippedPage&) {
                             // No other page is reached through this one.
                         } catch (const DataError& error) {
                             faults_.add_broken({first + index}, error);
                         }
                     }
                 });
    }

    void follow_addresses(IndexPlace place, Bytes addresses) {
        for (std::size_t at = 0; at < addresses.size(); at += ItemPointer::stored_size) {
            faults_.follow_entry(marks_, place, ItemPointer::load_from(&addresses[at]));
        }
    }

    void follow_items(PageView page, BlockNumber block) {
        for (OffsetNumber item = 1; item <= page.item_count(); ++item) {
            faults_.follow_entry(marks_, {block, item}, IndexTuple(page.item(item)).address());
        }
    }

    void check_summary(ItemPointer address, std::uint64_t first_heap_block) {
        if (address.offset == 0) {
            return;
        }
        with_page(address.block, [&](PageView page) {
            if (special_area<BrinSpecial>(page).type != BrinPageType::regular ||
                Cursor(page.item(address.offset)).read<std::uint32_t>() != first_heap_block) {
                throw DataError(
                    "item {} is not the summary from heap block {} on, as the range map says",
                    address.offset, first_heap_block);
            }
        });
    }

    /// Goes down the left edge of a tree, and along its leaves. `role` is the flag that the pages
    /// have: of a posting tree, of the pending list, or none for the entry tree.
    void walk_gin(BlockNumber next, std::uint16_t role, const PageVisitor& visit) {
        constexpr std::uint16_t roles =
            gin_flag::data | gin_flag::list | gin_flag::meta | gin_flag::deleted;
        while (next != BlockNumber::invalid) {
            const BlockNumber block = std::exchange(next, BlockNumber::invalid);
            with_page(block, [&](PageView page) {
                const auto special = special_area<GinSpecial>(page);
                if ((special.flags & roles) != role || gin_pages_met_++ >= block_count_) {
                    throw DataError("it is not the kind of page that the link to it calls for");
                }
                if (role == gin_flag::list || (special.flags & gin_flag::leaf) != 0) {
                    next = special.right_link;
                    visit(page, block);
                } else {
                    next = role == gin_flag::data
                               ? GinDownlink::load_from(page.data() + gin_content_position).child
                               : IndexTuple(page.item(1)).address().block;
                }
            });
        }
    }

    void follow_gin_segment(IndexPlace place, Cursor& in) {
        for (const ItemPointer address : decode_gin_segment(read_gin_segment(in))) {
            faults_.follow_entry(marks_, place, address);
        }
    }

    /// The address field has the root of a posting tree, or the place and length of a list.
    void follow_gin_entry(IndexPlace place, IndexTuple entry, std::vector<BlockNumber>& trees) {
        constexpr OffsetNumber has_tree = 0xFFFF;
        constexpr std::uint32_t is_compressed = 1U << 31;
        const ItemPointer layout = entry.address();
        if (layout.offset == has_tree) {
            trees.push_back(layout.block);
        } else if (layout.offset != 0) {
            Cursor in(entry.bytes());
            in.skip(raw(layout.block) & ~is_compressed);
            if ((raw(layout.block) & is_compressed) != 0) {
                follow_gin_segment(place, in);
            } else {
                follow_addresses(place, in.read_bytes(layout.offset * ItemPointer::stored_size));
            }
        }
    }

    ForkFile& file_;
    std::uint32_t block_count_;
    bool has_checksums_;
    PageKind kind_;
    const ItemMarks& marks_;
    IndexFaultList& faults_;
    std::atomic<std::uint64_t> gin_pages_met_ = 0;
};

}  // namespace

bool check_index_pointers(Oid method, ForkFile& file, bool has_checksums, const ItemMarks& marks,
                          IndexFaultList& faults, WorkerPool& pool) {
    const auto check_of = [&](PageKind kind) {
        return PointerCheck(file, has_checksums, kind, marks, faults);
    };
    if (method == access_method::hash) {
        check_of(PageKind::hash).check_hash(pool);
    } else if (method == access_method::gin) {
        check_of(PageKind::gin).check_gin(pool);
    } else if (method == access_method::gist) {
        check_of(PageKind::gist).check_gist(pool);
    } else if (method == access_method::spgist) {
        check_of(PageKind::spgist).check_spgist(pool);
    } else if (method == access_method::brin) {
        check_of(PageKind::brin).check_brin();
    } else {
        return false;
    }
    return true;
}

}  // namespace walkit
