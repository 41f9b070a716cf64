#include "libwal/load/write/catalog_index.h"

#include "heapfile/index/btree_insertion.h"
#include "libwal/rmgr/btree/btree_records.h"

namespace walkit {
namespace {

class CatalogTree final : public EditableBtree {
public:
    CatalogTree(PageEditor& pages, const Locator& index) : pages_(pages), index_(index) {}

    PageId id_of(BlockNumber block) const { return {index_, Fork::main, block}; }
    Page page(BlockNumber block) override { return pages_.page(id_of(block)); }
    BlockNumber extend() override { return pages_.extend(index_).block; }

private:
    PageEditor& pages_;
    Locator index_;
};

}  // namespace

void insert_into_catalog_index(PageEditor& pages, const Locator& index, const CatalogKey& key,
                               ItemPointer row, Xid xid) {
    CatalogTree tree(pages, index);
    SystemIndexKey columns(key);
    BtreeInsertion insertion;
    try {
        insertion = columns.insert(tree, key, row);
    } catch (const DataError& error) {
        throw DataError("the catalog index {} cannot be extended: {}; run REINDEX SYSTEM first",
                        index, error.what());
    }
    std::vector<PageId> changed;
    changed.reserve(insertion.changed.size());
    for (const BlockNumber block : insertion.changed) {
        changed.push_back(tree.id_of(block));
    }
    if (!insertion.plain_offset) {
        pages.log_images(xid, changed);
        return;
    }
    const PageEditor::Change change{changed.front(), insertion.tuple};
    pages.log({.rmgr = RmgrId::btree,
               .info = btree_opcode::insert_leaf,
               .xid = xid,
               .main_data = bytes_of(*insertion.plain_offset)},
              {&change, 1});
}

}  // namespace walkit
