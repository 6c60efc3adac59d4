// Tells FLIP's files in a directory from the user's, without the heap or libc.
#pragma once

namespace flip::runtime {

bool HoldsOnlyOwnEntries(long directory);

// Gives the run that has `from` the empty directory `to`, and moves its files there. Both hold the run's id
// afterwards. Returns 0 or the negated error number.
long MoveOwnEntries(long from, long to);

}  // namespace flip::runtime
