#![no_main]

siftdb_fuzz::fuzz!(Pack);
