// The routines of each type, by the file that has them.
#pragma once

#include "heapfile/types/type.h"

namespace walkit {

// integers.cpp
extern const TypeRoutines boolean_routines, int2_routines, int4_routines, int8_routines,
    oid_routines, xid_routines, xid8_routines, lsn_routines, tid_routines;
// floats.cpp
extern const TypeRoutines float4_routines, float8_routines, vector_routines;
// decimals.cpp
extern const TypeRoutines numeric_routines, money_routines;
// strings.cpp
extern const TypeRoutines text_routines, varchar_routines, bpchar_routines, name_routines,
    single_char_routines, citext_routines, refcursor_routines, node_tree_routines, xml_routines;
// binary.cpp
extern const TypeRoutines bytea_routines, mcv_list_routines, uuid_routines, bit_routines;
// times.cpp
extern const TypeRoutines date_routines, time_routines, timetz_routines, timestamp_routines,
    timestamptz_routines;
// interval.cpp
extern const TypeRoutines interval_routines;
// network.cpp
extern const TypeRoutines inet_routines, cidr_routines, macaddr_routines;
// geometric.cpp
extern const TypeRoutines point_routines, lseg_routines, path_routines, box_routines,
    polygon_routines, line_routines, circle_routines;
// jsonb.cpp and jsonpath.cpp
extern const TypeRoutines json_routines, jsonb_routines, jsonpath_routines;
// tsvector.cpp and tsquery.cpp
extern const TypeRoutines tsvector_routines, tsquery_routines;
// named.cpp
extern const TypeRoutines enum_routines, object_name_routines, aclitem_routines;
// system.cpp
extern const TypeRoutines int2vector_routines, oidvector_routines, snapshot_routines,
    ndistinct_routines, dependencies_routines;
// ../extensions
extern const TypeRoutines hstore_routines, ltree_routines, geometry_routines, geography_routines;
// ../containers
extern const TypeRoutines array_routines, range_routines, multirange_routines, composite_routines;

}  // namespace walkit
