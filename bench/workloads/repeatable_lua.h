// Lua seeds string hashes and sort pivots from the time and from addresses, and picks a row of its string
// cache by address. Any of these would change the call counts from run to run.
#pragma once

#define luai_makeseed(L) 1
#define l_randomizePivot() (~0u)
#define STRCACHE_N 1
#define STRCACHE_M 2
