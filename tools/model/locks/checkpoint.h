// The checkpoint records of the locks part. They are part of the file format.
//
// A record is its kind and then numbers, and refers only to earlier records: to groups and sites by
// their position, and to locks, regions and nodes by their serial.
#pragma once

enum lock_record {
    LOCK_RECORD_TOTALS = 1,
    LOCK_RECORD_GROUP,
    LOCK_RECORD_SITE,
    LOCK_RECORD_STALL,
    LOCK_RECORD_ORDER_CYCLE,
    LOCK_RECORD_DEADLOCK,
    LOCK_RECORD_REGION,
    LOCK_RECORD_LOCK,
    LOCK_RECORD_THREAD, // The holds that follow are its own, oldest first.
    LOCK_RECORD_HOLD,
    LOCK_RECORD_NODE,
    LOCK_RECORD_EDGE,
};
