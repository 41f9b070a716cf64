// What a Row shows. It is filled before the caller's handler runs, which so never waits for a read.
#pragma once

#include <wal/rows.h>

#include "libwal/api/boundary.h"

namespace wal {

struct RowContent {
    enum class State : std::uint8_t { text, null, unavailable };
    struct Cell {
        std::string name;
        State state = State::null;
        std::string text;  ///< The value, or why it is unavailable.
    };

    std::vector<Cell> cells;
    std::string unknown_because;  ///< Why there are no cells, if the table is not known.
};

struct Row::Body {
    RowContent content;
};

/// A Row, and the content that it shows.
struct RowHolder {
    BodyOf<Row> body;
    Row view = Bodies::make<Row>(&body);
};

}  // namespace wal
